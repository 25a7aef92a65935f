//! Puts manifests together into clusters, each with its Cluster, machines, pools and bootstrap data.

mod bootstrap;
mod groups;
mod identities;
mod members;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::cluster::Claim;
use slackwater_api::view::{ClusterView, Login};
use slackwater_api::{
    CoreKind, Fault, Findings, Gates, ObjectKind, Path, admission, any_cluster, json, metadata,
    strays,
};
use slackwater_lifecycle::batch::{Given, GivenCluster};

use super::classes::Classes;
use super::manifest::{Manifest, Role};
use super::{Input, Purpose, Report};

/// A namespace, and a name in it.
type Name = (String, String);

fn name_beside(object: &Value, name: &str) -> Name {
    (metadata::namespace(object).to_owned(), name.to_owned())
}

fn name_of(object: &Value) -> Name {
    name_beside(object, metadata::name(object))
}

pub fn assemble(
    manifests: &[Manifest],
    classes: Classes,
    purpose: Purpose,
    gates: &Gates,
    report: &mut Report,
) -> Input {
    let mut assembly = Assembly::new(manifests, classes, purpose, gates, report);
    let mut ours = Vec::new();
    for manifest in manifests {
        if let Role::Ours(kind) = manifest.role {
            ours.push((kind, manifest));
        }
    }
    // Machines refer to their clusters.
    ours.sort_by_key(|(kind, _)| !kind.is_cluster());
    for (kind, manifest) in ours {
        assembly.add(kind, manifest);
    }
    if purpose.builds() {
        assembly.add_groups(manifests);
    }
    for manifest in manifests {
        assembly.pass_on_if_unused(manifest);
    }

    let input = assembly.input;
    let lacks_clusters = input.clusters.is_empty() && purpose != Purpose::Validation;
    if report.errors() == 0 && (input.checked == 0 || lacks_clusters) {
        let advice = match purpose {
            Purpose::Planning => ". If the rest is in a management cluster, add --live",
            _ => "",
        };
        report.error(&format!(
            "the files hold no AWSCluster or AWSManagedControlPlane{advice}"
        ));
    }
    input
}

struct Assembly<'a> {
    purpose: Purpose,
    gates: &'a Gates,
    report: &'a mut Report,
    /// Cluster API's objects, by the object that each refers to.
    owners: BTreeMap<(ObjectKind, Name), &'a Manifest>,
    /// A second MachinePool that refers to a pool.
    rival_owners: BTreeMap<(ObjectKind, Name), &'a Manifest>,
    by_name: BTreeMap<(Role, Name), &'a Manifest>,
    input: Input,
    /// Positions in `input.clusters`, by namespace and the cluster's name.
    positions: BTreeMap<Name, usize>,
    /// Each with its region.
    claims: BTreeSet<(String, Claim)>,
    /// Unlike claims, they hold in all regions.
    public_names: BTreeSet<String>,
    /// The name that each pool, node group and profile has in AWS, with the place in which that must be unique.
    names_in_aws: BTreeSet<(ObjectKind, String, String)>,
    used: BTreeSet<(Role, Name)>,
    classes: Classes,
    /// What was read beside that, and is printed again as it came.
    consulted: BTreeSet<ObjectName>,
}

impl<'a> Assembly<'a> {
    fn new(
        manifests: &'a [Manifest],
        classes: Classes,
        purpose: Purpose,
        gates: &'a Gates,
        report: &'a mut Report,
    ) -> Self {
        let mut owners = BTreeMap::new();
        let mut rival_owners = BTreeMap::new();
        let mut by_name = BTreeMap::new();
        for manifest in manifests {
            let object = &manifest.object;
            by_name.insert((manifest.role, name_of(object)), manifest);
            let Role::Owner(owner_kind) = manifest.role else {
                continue;
            };
            for (kind, name) in owner_kind.owned_by(object) {
                let name = name_beside(object, name);
                let earlier = owners.insert((kind, name.clone()), manifest);
                if owner_kind == CoreKind::MachinePool
                    && let Some(earlier) = earlier
                {
                    rival_owners.insert((kind, name), earlier);
                }
            }
        }
        Self {
            purpose,
            gates,
            report,
            owners,
            rival_owners,
            by_name,
            input: Input::default(),
            positions: BTreeMap::new(),
            claims: BTreeSet::new(),
            public_names: BTreeSet::new(),
            names_in_aws: BTreeSet::new(),
            used: BTreeSet::new(),
            consulted: classes.used.clone(),
            classes,
        }
    }

    fn add(&mut self, kind: ObjectKind, manifest: &Manifest) {
        let name = name_of(&manifest.object);
        // It is checked where a machine or a pool refers to it.
        if kind.is_config() && self.purpose != Purpose::Validation {
            return;
        }
        if !self.used.insert((manifest.role, name.clone())) {
            return self.complain_of_name(manifest, "this object is given twice");
        }
        let owner = self.owners.get(&(kind, name)).copied();
        match kind {
            ObjectKind::Cluster | ObjectKind::ControlPlane => {
                self.add_cluster(kind, manifest, owner)
            }
            ObjectKind::Machine => self.add_machine(manifest, owner),
            ObjectKind::Pool | ObjectKind::NodeGroup => self.add_pool(kind, manifest, owner),
            ObjectKind::FargateProfile => self.add_profile(manifest),
            // A run has no use for it, but its Cluster refers to it.
            ObjectKind::ManagedCluster => {
                let object = self.check(kind, manifest, None);
                self.input.others.push(object);
            }
            ObjectKind::ClusterTemplate
            | ObjectKind::MachineTemplate
            | ObjectKind::PoolTemplate
            | ObjectKind::ControllerIdentity
            | ObjectKind::RoleIdentity
            | ObjectKind::StaticIdentity
            | ObjectKind::ControlPlaneTemplate
            | ObjectKind::ManagedClusterTemplate
            | ObjectKind::EksConfig
            | ObjectKind::EksConfigTemplate
            | ObjectKind::NodeadmConfig
            | ObjectKind::NodeadmConfigTemplate => {
                self.check(kind, manifest, None);
            }
        }
    }

    fn pass_on_if_unused(&mut self, manifest: &Manifest) {
        let is_used = self
            .used
            .contains(&(manifest.role, name_of(&manifest.object)));
        if !is_used && !manifest.is_set_aside && !self.consulted.contains(&manifest.name()) {
            self.report.skip(manifest.label());
        }
        if manifest.role == Role::Secret || !is_used && !manifest.can_be_printed() {
            self.input.withheld.push(manifest.label());
        } else if !is_used {
            self.input.others.push(manifest.object.clone());
        }
    }

    fn add_cluster(&mut self, kind: ObjectKind, manifest: &Manifest, owner: Option<&Manifest>) {
        let mut fields = vec![
            "metadata.name",
            "spec.paused",
            "spec.clusterNetwork.apiServerPort",
        ];
        if kind == ObjectKind::ControlPlane {
            fields.push("spec.clusterNetwork.services");
        }
        let (owner, view) = owner
            .and_then(|owner| self.read_owner(owner, &fields, ClusterView::of))
            .unzip();
        let object = self.check(kind, manifest, view.as_ref());
        let Some(read) = any_cluster::read(
            kind,
            &object,
            view.as_ref(),
            self.gates,
            &mut Findings::default(),
        ) else {
            return;
        };

        let claims = if metadata::is_externally_managed(&object) {
            Vec::new()
        } else {
            read.claims()
        };
        for claim in claims {
            if !self
                .claims
                .insert((read.spec.region.clone(), claim.clone()))
            {
                self.complain_of_name(
                    manifest,
                    &format!("another cluster in these files has {claim} too"),
                );
            }
        }
        let is_public = read
            .intent
            .balancers
            .first()
            .is_some_and(|primary| !primary.internal);
        if let Some(name) = &read.intent.dns_name
            && is_public
            && !self.purpose.is_lenient()
            && !self.public_names.insert(name.clone())
        {
            self.complain_of_name(
                manifest,
                &format!("another cluster in these files has the DNS name {name} too"),
            );
        }
        if self.purpose != Purpose::Validation {
            self.add_route(manifest, &object, Login::of(&object, &read.spec));
        }

        self.positions.insert(
            name_beside(&object, &read.intent.name),
            self.input.clusters.len(),
        );
        let infrastructure = Given::new(kind, object, owner);
        self.input.clusters.push(GivenCluster::new(infrastructure));
    }

    /// Returns the object with its defaults.
    fn check(
        &mut self,
        kind: ObjectKind,
        manifest: &Manifest,
        owner: Option<&ClusterView>,
    ) -> Value {
        let mut object = manifest.object.clone();
        let mut findings = admission::check(kind, &mut object, owner, self.gates);
        admission::check_name(&object, &mut findings);
        if self.purpose.is_lenient() {
            findings.warnings.clear();
            findings.excuse(|fault: &Fault| !fault.hinders_removal());
        }
        manifest.report(&findings, self.report);
        self.input.checked += 1;
        object
    }

    /// Yields nothing if it has a fault. Variables must be set only in `fields`.
    fn read_owner<V>(
        &mut self,
        owner: &Manifest,
        fields: &[&str],
        view_of: fn(&Value) -> serde_json::Result<V>,
    ) -> Option<(Value, V)> {
        self.used.insert((owner.role, name_of(&owner.object)));
        if !owner.is_filled(fields, self.report) {
            return None;
        }
        let mut findings = Findings::default();
        admission::check_name(&owner.object, &mut findings);
        if let Role::Owner(kind) = owner.role
            && !self.purpose.is_lenient()
        {
            strays::check(kind.into(), &owner.object, &mut findings);
        }
        let port = json::get(&owner.object, "spec.clusterNetwork.apiServerPort");
        let view = if port.is_null() || port.is_i64() {
            findings.take(&Path::of("spec"), view_of(&owner.object))
        } else {
            findings.error(
                &Path::of("spec.clusterNetwork.apiServerPort"),
                "expected a whole number",
            );
            None
        };
        owner.report(&findings, self.report);
        Some((owner.object.clone(), view?))
    }

    fn complain_of_name(&mut self, manifest: &Manifest, message: &str) {
        manifest.complain(&Path::of("metadata.name"), message, self.report);
    }
}
