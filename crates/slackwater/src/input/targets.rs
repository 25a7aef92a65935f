//! Puts manifests together into clusters, each with its Cluster, machines and bootstrap data.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use slackwater_api::machine::BootstrapData;
use slackwater_api::{Findings, Gates, Kind, Path, admission, cluster, json, keys};
use slackwater_controller::{Subject, SubjectMachine};
use slackwater_plan::model::Confidential;

use super::manifest::{Manifest, Role};
use super::report::Severity;
use super::{Purpose, Report};

/// Manifests by namespace and a name.
type Index<'a> = BTreeMap<(String, String), &'a Manifest>;

fn key(object: &Value, name: &str) -> (String, String) {
    (json::namespace(object).to_owned(), name.to_owned())
}

pub fn assemble(
    manifests: Vec<Manifest>,
    purpose: Purpose,
    gates: &Gates,
    report: &mut Report,
) -> Vec<Subject> {
    let of = |role| {
        manifests
            .iter()
            .filter(move |manifest| manifest.role == role)
    };
    let referring_to = |role, kind: Kind| -> Index {
        let referrers = of(role)
            .filter(|it| json::text(&it.object, "spec.infrastructureRef.kind") == kind.name());
        referrers
            .map(|it| {
                (
                    key(
                        &it.object,
                        json::text(&it.object, "spec.infrastructureRef.name"),
                    ),
                    it,
                )
            })
            .collect()
    };
    let (owners, machines) = (
        referring_to(Role::Cluster, Kind::Cluster),
        referring_to(Role::Machine, Kind::Machine),
    );
    let secrets: Index = of(Role::Secret)
        .map(|it| (key(&it.object, json::name(&it.object)), it))
        .collect();
    let mut assembly = Assembly {
        purpose,
        gates,
        report,
        subjects: Vec::new(),
        by_name: BTreeMap::new(),
        homes: BTreeSet::new(),
        used: BTreeSet::new(),
    };

    let mut names = BTreeSet::new();
    let mut ours: Vec<_> = manifests
        .iter()
        .filter_map(|it| {
            if let Role::Ours(kind) = it.role {
                Some((kind, it))
            } else {
                None
            }
        })
        .collect();
    ours.sort_by_key(|(kind, _)| *kind != Kind::Cluster);
    for (kind, manifest) in ours {
        let own_key = key(&manifest.object, json::name(&manifest.object));
        if !names.insert((kind, own_key.clone())) {
            manifest.complain(
                &Path::of("metadata.name"),
                "this object is given twice",
                assembly.report,
            );
            continue;
        }
        match kind {
            Kind::Cluster => assembly.add_cluster(manifest, owners.get(&own_key).copied()),
            Kind::Machine => {
                assembly.add_machine(manifest, machines.get(&own_key).copied(), &secrets)
            }
            _ => drop(assembly.check(kind, manifest, &Value::Null)),
        }
    }
    let Assembly { subjects, used, .. } = assembly;
    let unused = manifests.iter().filter(|it| {
        !matches!(it.role, Role::Ours(_))
            && !used.contains(&(it.role, key(&it.object, json::name(&it.object))))
    });
    unused.for_each(|manifest| report.skip(manifest.label()));
    if report.errors() == 0
        && (report.checked == 0 || subjects.is_empty() && purpose != Purpose::Validation)
    {
        report.error("the files hold no AWSCluster");
    }
    subjects
}

struct Assembly<'a> {
    purpose: Purpose,
    gates: &'a Gates,
    report: &'a mut Report,
    subjects: Vec<Subject>,
    /// Positions in `subjects`, by namespace and the cluster's name.
    by_name: BTreeMap<(String, String), usize>,
    /// What a cluster is known by in AWS: its region and name, and each load balancer's.
    homes: BTreeSet<(String, String)>,
    used: BTreeSet<(Role, (String, String))>,
}

impl Assembly<'_> {
    fn check(&mut self, kind: Kind, manifest: &Manifest, owner: &Value) -> Value {
        let mut object = manifest.object.clone();
        let mut findings = admission::check(kind, &mut object, owner, self.gates);
        admission::check_name(&object, &mut findings);
        if self.purpose == Purpose::Removal {
            (findings.errors, findings.warnings) = findings
                .errors
                .into_iter()
                .partition(admission::hinders_removal);
        }
        manifest.report(&findings, self.report);
        self.report.checked += 1;
        object
    }

    fn take(&mut self, manifest: Option<&Manifest>, fields: &[&str]) -> Value {
        let Some(manifest) = manifest else {
            return Value::Null;
        };
        self.used.insert((
            manifest.role,
            key(&manifest.object, json::name(&manifest.object)),
        ));
        if manifest.is_filled(fields, self.report) {
            manifest.object.clone()
        } else {
            Value::Null
        }
    }

    fn add_cluster(&mut self, manifest: &Manifest, owner: Option<&Manifest>) {
        let cluster = self.take(
            owner,
            &[
                "metadata.name",
                "spec.paused",
                "spec.clusterNetwork.apiServerPort",
            ],
        );
        let port = json::get(&cluster, "spec.clusterNetwork.apiServerPort");
        if let Some(owner) = owner {
            let mut findings = Findings::default();
            admission::check_name(&owner.object, &mut findings);
            findings.error_if(
                !port.is_null() && !port.is_i64(),
                &Path::of("spec.clusterNetwork.apiServerPort"),
                "expected a whole number",
            );
            owner.report(&findings, self.report);
        }
        let aws_cluster = self.check(Kind::Cluster, manifest, &cluster);
        let Some(read) =
            cluster::read(&aws_cluster, &cluster, self.gates, &mut Findings::default())
        else {
            return;
        };
        for claim in read
            .claims()
            .into_iter()
            .filter(|_| json::annotation(&aws_cluster, keys::MANAGED_BY).is_none())
        {
            if !self.homes.insert((read.spec.region.clone(), claim.clone())) {
                manifest.complain(
                    &Path::of("metadata.name"),
                    &format!("another cluster in these files has {claim} too"),
                    self.report,
                );
            }
        }
        if self.purpose != Purpose::Validation
            && json::text(&aws_cluster, "spec.identityRef.kind") != Kind::ControllerIdentity.name()
        {
            let message = "with -f, credentials come from your environment and not from this identity: check the account below";
            manifest.note(
                Severity::Warning,
                &Path::of("spec.identityRef"),
                message,
                self.report,
            );
        }
        self.by_name
            .insert(key(&aws_cluster, &read.intent.name), self.subjects.len());
        self.subjects.push(Subject {
            aws_cluster,
            cluster,
            identity: Default::default(),
            machines: Vec::new(),
        });
    }

    fn add_machine(&mut self, manifest: &Manifest, owner: Option<&Manifest>, secrets: &Index) {
        let aws_machine = self.check(Kind::Machine, manifest, &Value::Null);
        let machine = self.take(owner, &["metadata", "spec"]);
        if self.purpose == Purpose::Validation {
            return;
        }
        let named = [
            Some(json::text(&machine, "spec.clusterName")),
            json::label(&aws_machine, keys::CLUSTER_NAME),
        ];
        let position = named
            .into_iter()
            .flatten()
            .find_map(|name| self.by_name.get(&key(&aws_machine, name)))
            .copied();
        let secret_name = json::text(&machine, "spec.bootstrap.dataSecretName");
        let secret = secrets.get(&key(&aws_machine, secret_name)).copied();
        let data = secret.and_then(|secret| self.bootstrap_data(secret));
        let is_to_launch = self.purpose == Purpose::Building
            && json::text(&aws_machine, "spec.providerID").is_empty();
        let lack = match (owner, position) {
            (None, _) => "no Machine in these files refers to it".into(),
            (_, None) => "its Machine's clusterName is that of no AWSCluster in these files".into(),
            _ if is_to_launch && secret.is_none() => {
                format!(
                    "its Machine's bootstrap.dataSecretName, {secret_name:?}, names no Secret in these files"
                )
            }
            (_, Some(position)) => {
                let machine = SubjectMachine {
                    aws_machine,
                    machine,
                    data,
                };
                return self
                    .subjects
                    .get_mut(position)
                    .into_iter()
                    .for_each(|subject| subject.machines.push(machine.clone()));
            }
        };
        manifest.complain(&Path::of("metadata.name"), &lack, self.report);
    }

    fn bootstrap_data(&mut self, manifest: &Manifest) -> Option<BootstrapData> {
        let secret = self.take(Some(manifest), &["data", "stringData"]);
        let field = |key: &str| match json::get(&secret, "stringData")
            .get(key)
            .and_then(Value::as_str)
        {
            Some(text) => Some(text.as_bytes().to_vec()),
            None => BASE64_STANDARD
                .decode(
                    json::get(&secret, "data")
                        .get(key)?
                        .as_str()?
                        .replace(char::is_whitespace, ""),
                )
                .ok(),
        };
        let data = field("value").map(|value| BootstrapData {
            value: Confidential::new(value),
            is_ignition: field("format").is_some_and(|it| it == b"ignition"),
        });
        if data.is_none() && !secret.is_null() {
            manifest.complain(
                &Path::default(),
                "it needs the key value, in stringData or as base64 in data",
                self.report,
            );
        }
        data
    }
}
