//! Reads the bastion and the bucket.

use std::net::Ipv4Addr;

use slackwater_plan::cluster::{BastionIntent, BucketIntent, ClusterIntent};
use slackwater_plan::machine::ImageChoice;
use slackwater_plan::value::Id;

use super::Source;
use crate::text::given;
use crate::types::BucketSpec;
use crate::{Findings, Gates, Path, conditions, json, schema};

const CANONICAL: &str = "099720109477";
const CANONICAL_IN_GOV_CLOUD: &str = "513442679011";
const CANONICAL_IN_CHINA: &str = "837727238323";
/// The longest that a Signature Version 4 URL can last.
const LONGEST_SIGNATURE: u64 = 7 * 24 * 3600;

pub(super) fn bastion(source: &Source) -> Option<BastionIntent> {
    let (spec, bastion) = (source.spec, &source.spec.bastion);
    let default_type = if spec.region.contains("us-east-1") {
        "t2.micro"
    } else {
        "t3.micro"
    };
    let owner = match spec.partition() {
        "aws-us-gov" => CANONICAL_IN_GOV_CLOUD,
        "aws-cn" => CANONICAL_IN_CHINA,
        _ => CANONICAL,
    };
    let pattern = "Canonical??Ubuntu??24.04??a??64?noble?image*".into();
    let ubuntu = ImageChoice::Newest {
        owner: owner.into(),
        field: "description",
        pattern,
    };
    bastion.enabled.then(|| BastionIntent {
        instance_type: given(&bastion.instance_type).unwrap_or_else(|| default_type.into()),
        image: given(&bastion.ami).map_or(ubuntu, |id| ImageChoice::Id(Id::new(&id))),
        key_name: given(spec.ssh_key_name.as_deref().unwrap_or("default")),
    })
}

pub(super) fn bucket(
    source: &Source,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<BucketIntent> {
    let (spec, path) = (source.spec.s3_bucket.as_ref()?, source.path.at("s3Bucket"));
    findings.error_if(
        !gates.ignition,
        &path,
        "it needs the feature gate BootstrapFormatIgnition",
    );
    findings.error_if(
        spec.name.parse::<Ipv4Addr>().is_ok(),
        &path.at("name"),
        "S3 refuses a name that looks like an address",
    );
    let mut readers = Vec::new();
    if spec.signed_for(&path, findings).is_none() {
        let lacks_reader = spec.control_plane_profile.is_empty() || spec.node_profiles.is_empty();
        let message = "give controlPlaneIAMInstanceProfile and nodesIAMInstanceProfiles, or presignedURLDuration";
        findings.error_if(lacks_reader, &path, message);
        readers.push((spec.control_plane_profile.clone(), "control-plane".into()));
        readers.extend(
            spec.node_profiles
                .iter()
                .flat_map(|role| ["node", "machine-pool"].map(|it| (role.clone(), it.into()))),
        );
    }
    for (role, _) in readers
        .iter()
        .filter(|(role, _)| !schema::matches(r"^[\w+=,.@/-]*$", role))
    {
        findings.error(&path, format!("{role:?} is not the name of an IAM role"));
    }
    let (region, partition) = (
        source.spec.region.clone(),
        source.spec.partition().to_owned(),
    );
    Some(BucketIntent {
        name: spec.name.clone(),
        region,
        partition,
        readers,
        configured: false,
    })
}

/// By our record or, on a cluster that has none yet, by CAPA's word.
pub(super) fn is_bucket_configured(source: &Source, intent: &ClusterIntent) -> bool {
    match &intent.tag_record.bucket {
        Some(record) => Some(&record.settings) == intent.bucket_settings().as_ref(),
        None => conditions::find(source.object, "S3BucketCreated")
            .is_some_and(|it| json::text(it, "status") == "True" && it.get("reason").is_none()),
    }
}

impl BucketSpec {
    /// How many seconds a presigned URL lasts.
    pub(crate) fn signed_for(&self, path: &Path, findings: &mut Findings) -> Option<u64> {
        let path = path.at("presignedURLDuration");
        let seconds = findings
            .take(
                &path,
                humantime::parse_duration(&given(&self.presigned_url_duration)?),
            )?
            .as_secs();
        findings.error_if(
            !(1..=LONGEST_SIGNATURE).contains(&seconds),
            &path,
            "AWS signs URLs for between a second and 7 days",
        );
        Some(seconds)
    }
}
