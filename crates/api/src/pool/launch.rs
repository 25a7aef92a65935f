//! Reads what a pool's instances are launched with. The fields are a machine's, under the same names and rules.

use slackwater_plan::pool::{BucketDelivery, Launcher, PoolBootstrap};

use super::{Source, is_built};
use crate::machine::{self, Launchable};
use crate::types::*;
use crate::{Findings, Path, metadata};

impl LaunchTemplateSpec {
    /// CAPA writes `OnDemand` into every spec that names no market, where it outlasts a switch to spot.
    pub(super) fn has_stale_market(&self) -> bool {
        self.spot_market_options.is_some() && self.market_type == Some(MarketType::OnDemand)
    }
}

pub(super) fn read(source: &Source, findings: &mut Findings) -> Launchable {
    let path = source.path.at("awsLaunchTemplate");
    let mut template = source.spec.aws_launch_template.clone();
    check(source, &path, findings);
    if template.has_stale_market() && is_built(source.object) {
        template.market_type = None;
    }
    let options = MachineOptions {
        ami: template.ami,
        image_lookup_format: template.image_lookup_format,
        image_lookup_org: template.image_lookup_org,
        image_lookup_base_os: template.image_lookup_base_os,
        iam_instance_profile: template.iam_instance_profile,
        // A pool does not get the cluster's.
        ssh_key_name: Some(template.ssh_key_name),
        additional_security_groups: template.additional_security_groups,
        private_dns_name: template.private_dns_name,
        root_volume: template.root_volume,
        non_root_volumes: template.non_root_volumes,
        instance_metadata_options: template.instance_metadata_options,
        market_type: template.market_type,
        spot_market_options: template.spot_market_options,
        capacity_reservation_id: template.capacity_reservation_id,
        capacity_reservation_preference: template.capacity_reservation_preference,
        ..MachineOptions::default()
    };
    let spec = MachineSpec {
        instance_type: template.instance_type,
        options,
    };
    let version = source
        .around
        .machine_pool
        .and_then(|pool| pool.version.as_deref());
    machine::read_launchable(
        &spec,
        path,
        source.around.for_a_machine(),
        version,
        findings,
    )
}

fn check(source: &Source, path: &Path, findings: &mut Findings) {
    let template = &source.spec.aws_launch_template;
    if !template.name.is_empty() && template.name != metadata::name(source.object) {
        findings.warn(
            &path.at("name"),
            "it has no effect: the template is named after the pool",
        );
    }
    if template.version_number.is_some() {
        findings.warn(
            &path.at("versionNumber"),
            "it has no effect: the group launches the latest version",
        );
    }
    if source.launcher == Launcher::NodeGroup {
        return;
    }
    let mixed = source.spec.options.mixed_instances_policy.as_ref();
    findings.error_if(
        template.instance_type.is_empty() && mixed.is_none_or(|mixed| mixed.overrides.is_empty()),
        &path.at("instanceType"),
        "a pool needs this, or the overrides of a mixedInstancesPolicy",
    );
    let is_spot =
        template.spot_market_options.is_some() || template.market_type == Some(MarketType::Spot);
    findings.error_if(
        is_spot && mixed.is_some(),
        &path.at("spotMarketOptions"),
        "with a mixedInstancesPolicy, ask for spot instances in its instancesDistribution",
    );
}

/// Absent while there is no data.
pub(super) fn bootstrap(source: &Source, findings: &mut Findings) -> Option<PoolBootstrap> {
    let path = source.path.at("ignition");
    let spec = source.spec.options.ignition.as_ref();
    let ignition = spec.map(|spec| machine::read_ignition(spec, &path, source.gates, findings));
    let data = source.around.data?;
    let wants_bucket = data.is_ignition
        && spec.is_some_and(|spec| spec.storage_type == IgnitionStorage::ObjectStore);
    let mut through_bucket = None;
    if wants_bucket {
        let Some(bucket) = &source.around.placement.bucket else {
            // Data that was to be kept out of the user data must not end up there.
            findings.error(
                &path,
                "Ignition needs the cluster's s3Bucket, or storageType: UnencryptedUserData",
            );
            return None;
        };
        through_bucket = Some(BucketDelivery {
            // A fault in the duration is the cluster's to report.
            signed_for: bucket.signed_for(&Path::default(), &mut Findings::default()),
            ignition: ignition?,
        });
    }
    Some(PoolBootstrap {
        data: data.value.clone(),
        through_bucket,
    })
}
