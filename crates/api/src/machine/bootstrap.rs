//! Decides how bootstrap data gets to a machine, and where some may still lie.

use std::collections::BTreeMap;

use serde_json::Value;
use slackwater_plan::machine::{Bootstrap, ChunkStore, Delivery, Ignition, MachineIntent, Stored};
use slackwater_plan::model::{Confidential, Handle, Kind as Resource};
use slackwater_plan::names;

use super::Source;
use crate::text::given;
use crate::types::*;
use crate::{Findings, Gates, Path, json, keys, metadata, schema};

/// A Secret holds at most 1 MiB, which is this many of the smaller chunks.
const MOST_CHUNKS: usize = 400;

/// The content of a Machine's bootstrap Secret.
#[derive(Clone, Debug, Hash)]
pub struct BootstrapData {
    pub value: Confidential,
    pub is_ignition: bool,
}

pub(super) fn read(
    source: &Source,
    intent: &mut MachineIntent,
    gates: &Gates,
    findings: &mut Findings,
) {
    check_cloud_init(source, findings);
    let ignition = source.spec.ignition.as_ref();
    let ignition =
        ignition.map(|spec| read_ignition(spec, &source.path.at("ignition"), gates, findings));

    let mut chunks = recorded_chunks(source.object);
    // CAPA keeps no record of the object, so on deletion there may be one that no annotation names.
    let mut has_object = metadata::annotation(source.object, keys::BOOTSTRAP_OBJECT).is_some()
        || metadata::is_deleting(source.object) && ignition.is_some();

    if let Some(data) = source.around.data
        && intent.recorded.is_none()
        && !intent.pooled
    {
        let delivery = if data.is_ignition || ignition.is_some() {
            ignition_delivery(source, intent, ignition, findings)
        } else {
            cloud_init_delivery(source, intent, data)
        };
        match &delivery {
            Delivery::Chunks { store, prefix, .. } => {
                chunks.insert(prefix.clone(), store.split(&data.value).len());
            }
            Delivery::Object { .. } => has_object = true,
            Delivery::Direct { .. } => {}
        }
        intent.bootstrap = Some(Bootstrap {
            data: data.value.clone(),
            delivery,
        });
    }

    for (prefix, count) in chunks {
        let store = ChunkStore::of(&prefix);
        for index in 0..count {
            intent.stored.push(Stored {
                handle: store.chunk(&prefix, index),
                best_effort: false,
            });
        }
    }
    if has_object && let Some(bucket) = bucket(source) {
        intent.stored.push(Stored {
            handle: Handle {
                kind: Resource::Object,
                id: object_path(bucket, intent).as_str().into(),
            },
            best_effort: bucket.best_effort_delete_objects,
        });
    }
}

/// Whether the data goes into a secret or a parameter, which get the machine's tags.
pub(super) fn is_stored_with_tags(spec: &MachineOptions) -> bool {
    spec.ignition.is_none() && !spec.cloud_init.insecure_skip_secrets_manager
}

fn wants_bucket(source: &Source) -> bool {
    let ignition = source.spec.ignition.as_ref();
    ignition.is_none_or(|spec| spec.storage_type == IgnitionStorage::ObjectStore)
}

/// The bucket that Ignition data would go through.
fn bucket<'a>(source: &Source<'a>) -> Option<&'a BucketSpec> {
    if wants_bucket(source) {
        source.around.placement.bucket.as_ref()
    } else {
        None
    }
}

fn object_path(bucket: &BucketSpec, intent: &MachineIntent) -> String {
    let role = if intent.control_plane {
        names::role::CONTROL_PLANE_MACHINE
    } else {
        names::role::NODE
    };
    format!(
        "{}/{}",
        bucket.name,
        names::bootstrap_key(role, &intent.name)
    )
}

fn ignition_delivery(
    source: &Source,
    intent: &MachineIntent,
    ignition: Option<Ignition>,
    findings: &mut Findings,
) -> Delivery {
    let Some(bucket) = bucket(source) else {
        findings.error_if(
            wants_bucket(source),
            &source.path.at("ignition"),
            "Ignition needs the cluster's s3Bucket, or storageType: UnencryptedUserData",
        );
        return Delivery::Direct { compress: false };
    };
    Delivery::Object {
        object: object_path(bucket, intent),
        // A fault in the duration is the cluster's to report.
        signed_for: bucket.signed_for(&Path::default(), &mut Findings::default()),
        ignition: ignition.unwrap_or_else(|| Ignition {
            version: IgnitionVersion::V2_3.as_str().into(),
            ..Ignition::default()
        }),
    }
}

fn cloud_init_delivery(source: &Source, intent: &MachineIntent, data: &BootstrapData) -> Delivery {
    let cloud_init = &source.spec.cloud_init;
    let compress = source.spec.uncompressed_user_data == Some(false);
    if cloud_init.insecure_skip_secrets_manager {
        return Delivery::Direct { compress };
    }
    let (store, service) = match cloud_init.secure_secrets_backend.unwrap_or_default() {
        SecretBackend::SecretsManager => (ChunkStore::SecretsManager, "secretsmanager"),
        SecretBackend::ParameterStore => (ChunkStore::ParameterStore, "ssm"),
    };
    // Derived, so that a crash cannot lose it and other data cannot end up under it.
    let identity = format!("{} {} ", intent.site.cluster, intent.machine);
    let digest = names::digest([identity.as_bytes(), data.value.expose()].concat());
    Delivery::Chunks {
        store,
        prefix: store.prefix(&digest),
        endpoint: (source.around.endpoint_of)(service),
        compress,
    }
}

/// Each prefix under which the object says that data may lie, with the number of chunks.
pub(super) fn recorded_chunks(object: &Value) -> BTreeMap<String, usize> {
    let earlier = metadata::annotation(object, keys::EARLIER_BOOTSTRAP)
        .and_then(|text| serde_json::from_str(text).ok());
    let mut chunks: BTreeMap<String, usize> = earlier.unwrap_or_default();
    let count = json::parse(json::get(object, "spec.cloudInit.secretCount")).unwrap_or(0);
    chunks.insert(
        json::text(object, "spec.cloudInit.secretPrefix").into(),
        count,
    );
    chunks
        .into_iter()
        .filter(|(prefix, _)| is_our_prefix(prefix))
        .map(|(prefix, count)| (prefix, count.min(MOST_CHUNKS)))
        .collect()
}

/// The controller deletes what a prefix names.
fn is_our_prefix(prefix: &str) -> bool {
    schema::matches(r"^(aws\.|/)cluster\.x-k8s\.io/[\w-]+$", prefix)
}

fn check_cloud_init(source: &Source, findings: &mut Findings) {
    let spec = &source.spec.cloud_init;
    let path = &source.path.at("cloudInit");
    let is_al2023 = matches!(
        source.spec.ami.eks_lookup_type,
        Some(EksLookup::AmazonLinux2023 | EksLookup::AmazonLinux2023Gpu)
    );
    if is_al2023 && is_stored_with_tags(source.spec) {
        findings.warn(path, "nodeadm reads only the user data itself, so the node joins only with insecureSkipSecretsManager: true");
    }
    let has_prefix = !spec.secret_prefix.is_empty();
    findings.error_if(
        has_prefix != (spec.secret_count != 0),
        path,
        "secretPrefix and secretCount go together",
    );
    findings.error_if(
        has_prefix && !is_our_prefix(&spec.secret_prefix),
        &path.at("secretPrefix"),
        "this is not a prefix that the controller makes",
    );
    let names_a_store = has_prefix || spec.secure_secrets_backend.is_some();
    findings.error_if(
        spec.insecure_skip_secrets_manager && names_a_store,
        path,
        "with insecureSkipSecretsManager, nothing is stored",
    );
    findings.error_if(
        source.spec.ignition.is_some() && *spec != CloudInit::default(),
        path,
        "give either this or ignition",
    );
}

pub(crate) fn read_ignition(
    spec: &IgnitionSpec,
    path: &Path,
    gates: &Gates,
    findings: &mut Findings,
) -> Ignition {
    findings.error_if(
        !gates.ignition,
        path,
        "it needs the feature gate BootstrapFormatIgnition",
    );
    let version = spec.version.unwrap_or_default();
    let is_old = matches!(version, IgnitionVersion::V2_3 | IgnitionVersion::V3_0);
    findings.error_if(
        is_old && (spec.proxy.is_some() || spec.tls.is_some()),
        path,
        "proxy and tls need version 3.1 or later",
    );
    let proxy = spec.proxy.clone().unwrap_or_default();
    let authorities = spec.tls.clone().unwrap_or_default().certificate_authorities;
    // The messages leave the URLs out: they may hold passwords.
    for (field, url) in [
        ("proxy.httpProxy", &proxy.http_proxy),
        ("proxy.httpsProxy", &proxy.https_proxy),
    ] {
        findings.error_if(
            !url.is_empty() && !schema::matches(r"^https?://\S+$", url),
            &path.at(field),
            "this is not an HTTP or HTTPS URL",
        );
    }
    for (path, url) in path.at("tls.certificateAuthorities").items(&authorities) {
        findings.error_if(
            !schema::matches(r"^(https?|tftp|s3|arn|gs|data):", url),
            &path,
            "Ignition takes http, https, tftp, s3, arn, gs and data URLs",
        );
    }
    Ignition {
        version: version.as_str().into(),
        http_proxy: given(&proxy.http_proxy),
        https_proxy: given(&proxy.https_proxy),
        no_proxy: proxy.no_proxy,
        authorities,
    }
}
