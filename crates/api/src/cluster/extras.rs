//! Reads the bastion and the bucket.

use std::net::Ipv4Addr;

use slackwater_plan::cluster::{BastionIntent, BucketIntent, ClusterIntent};
use slackwater_plan::machine::ImageChoice;

use super::Source;
use crate::text::given;
use crate::types::BucketSpec;
use crate::{Findings, Gates, Path, conditions, json, keys, metadata, schema};

const CANONICAL: &str = "099720109477";
const CANONICAL_IN_GOV_CLOUD: &str = "513442679011";
const CANONICAL_IN_CHINA: &str = "837727238323";
/// The longest that a Signature Version 4 URL can last.
const LONGEST_SIGNATURE: u64 = 7 * 24 * 3600;

pub(super) fn bastion(source: &Source) -> Option<BastionIntent> {
    let spec = source.spec;
    if !spec.bastion.enabled {
        return None;
    }
    let default_type = if spec.region.contains("us-east-1") {
        "t2.micro"
    } else {
        "t3.micro"
    };
    let image = match given(&spec.bastion.ami) {
        Some(id) => ImageChoice::named(&id),
        None => newest_ubuntu(spec.partition()),
    };
    Some(BastionIntent {
        instance_type: given(&spec.bastion.instance_type).unwrap_or_else(|| default_type.into()),
        image,
        key_name: given(spec.ssh_key_name.as_deref().unwrap_or("default")),
    })
}

fn newest_ubuntu(partition: &str) -> ImageChoice {
    let owner = match partition {
        "aws-us-gov" => CANONICAL_IN_GOV_CLOUD,
        "aws-cn" => CANONICAL_IN_CHINA,
        _ => CANONICAL,
    };
    ImageChoice::Newest {
        owner: owner.into(),
        field: "description",
        pattern: "Canonical??Ubuntu??24.04??a??64?noble?image*".into(),
    }
}

pub(super) fn bucket(
    source: &Source,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<BucketIntent> {
    let spec = source.spec.s3_bucket.as_ref()?;
    let path = source.path.at("s3Bucket");
    if !gates.ignition {
        findings.error(&path, "it needs the feature gate BootstrapFormatIgnition");
    }
    if spec.name.parse::<Ipv4Addr>().is_ok() {
        findings.error(
            &path.at("name"),
            "S3 refuses a name that looks like an address",
        );
    }
    let readers = match spec.signed_for(&path, findings) {
        Some(_) => Vec::new(),
        None => bucket_readers(spec, &path, findings),
    };
    Some(BucketIntent {
        name: spec.name.clone(),
        region: source.spec.region.clone(),
        partition: source.spec.partition().to_owned(),
        readers,
        configured: false,
        is_inherited: source.is_in_service()
            && metadata::finalizers(source.object).next().is_some()
            && metadata::annotation(source.object, keys::APPLIED_TAGS).is_none(),
    })
}

/// Each IAM role, with a prefix of keys that it may read. Presigned URLs need none.
fn bucket_readers(
    spec: &BucketSpec,
    path: &Path,
    findings: &mut Findings,
) -> Vec<(String, String)> {
    if spec.control_plane_profile.is_empty() || spec.node_profiles.is_empty() {
        let message = "give controlPlaneIAMInstanceProfile and nodesIAMInstanceProfiles, or presignedURLDuration";
        findings.error(path, message);
    }
    let mut readers = vec![(spec.control_plane_profile.clone(), "control-plane".into())];
    for role in &spec.node_profiles {
        readers.push((role.clone(), "node".into()));
        readers.push((role.clone(), "machine-pool".into()));
    }
    for (role, _) in &readers {
        if !schema::matches(r"^[\w+=,.@/-]*$", role) {
            findings.error(path, format!("{role:?} is not the name of an IAM role"));
        }
    }
    readers
}

/// Goes by our annotation or, on a cluster that has none yet, by the condition that CAPA set.
pub(super) fn is_bucket_configured(source: &Source, intent: &ClusterIntent) -> bool {
    if let Some(record) = &intent.tag_record.bucket {
        return Some(&record.settings) == intent.bucket_settings().as_ref();
    }
    let Some(condition) = conditions::find(source.object, "S3BucketCreated") else {
        return false;
    };
    json::text(condition, "status") == "True" && condition.get("reason").is_none()
}

impl BucketSpec {
    /// How many seconds a presigned URL lasts.
    pub(crate) fn signed_for(&self, path: &Path, findings: &mut Findings) -> Option<u64> {
        let path = path.at("presignedURLDuration");
        let text = given(&self.presigned_url_duration)?;
        let duration = findings.take(&path, humantime::parse_duration(&text))?;
        let seconds = duration.as_secs();
        if !(1..=LONGEST_SIGNATURE).contains(&seconds) {
            findings.error(&path, "AWS signs URLs for between a second and 7 days");
        }
        Some(seconds)
    }
}
