//! Reads the parts of a machine's spec that go to EC2 as they are.

use slackwater_plan::model::instance_attribute::*;
use slackwater_plan::model::{Attributes, Market, VolumeOptions};
use slackwater_plan::value::Id;
use slackwater_plan::write::InstanceOptions;

use super::{OWN_TAGS, Source};
use crate::text::given;
use crate::types::*;
use crate::{Findings, Path};

pub(super) fn read(
    source: &Source,
    instance_type: String,
    findings: &mut Findings,
) -> InstanceOptions {
    let Source { spec, path, .. } = source;
    findings.check_key_name(&path.at("sshKeyName"), spec.ssh_key_name.as_deref());
    let placement = source.around.placement;
    findings.error_if(
        spec.ami.eks_lookup_type.is_some()
            && placement.eks.is_none()
            && !placement.cluster.is_empty(),
        &path.at("ami.eksLookupType"),
        "it is for a cluster whose control plane is EKS",
    );
    let has_pool = spec
        .elastic_ip_pool
        .as_ref()
        .is_some_and(|pool| !pool.public_ipv4_pool.is_empty());
    findings.error_if(
        has_pool && spec.public_ip != Some(true),
        &path.at("elasticIpPool"),
        "it needs publicIP: true",
    );
    check_placement(spec, path, findings);

    let cluster_key = &source.around.placement.ssh_key_name;
    let key_name = spec.ssh_key_name.as_ref().unwrap_or(cluster_key);
    let volumes = path
        .at("nonRootVolumes")
        .items(&spec.non_root_volumes)
        .map(|(path, spec)| {
            findings.error_if(spec.device_name.is_empty(), &path, "it needs a deviceName");
            volume(spec, &path, findings)
        });
    let sev_snp = |mode| {
        if mode == ConfidentialCompute::SevSnp {
            "enabled"
        } else {
            "disabled"
        }
    };
    // AWS puts no instance on a dedicated host in a placement group.
    let (placement_group, partition) = if spec.host_id.is_empty() {
        (
            given(&spec.placement_group_name),
            spec.placement_group_partition,
        )
    } else {
        (None, None)
    };
    InstanceOptions {
        instance_type,
        key_name: given(key_name),
        profile: given(&spec.iam_instance_profile),
        public_ip: spec.public_ip,
        interfaces: spec
            .network_interfaces
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        interface_type: spec.network_interface_type.map(|kind| kind.as_str().into()),
        volumes: volumes.collect(),
        root_volume: spec
            .root_volume
            .as_ref()
            .map(|root| volume(root, &path.at("rootVolume"), findings)),
        attributes: attributes(spec),
        hostname_type: spec
            .private_dns_name
            .as_ref()
            .and_then(|dns| dns.hostname_type)
            .map(|kind| kind.as_str().into()),
        sev_snp: spec
            .cpu_options
            .confidential_compute
            .map(|mode| sev_snp(mode).into()),
        nested_virtualization: spec
            .cpu_options
            .nested_virtualization
            .map(|switch| switch.as_str().into()),
        market: market(spec, path, findings),
        reservation: given(&spec.capacity_reservation_id),
        reservation_preference: reservation_preference(spec, path, findings),
        tenancy: spec.tenancy.map(|tenancy| tenancy.as_str().into()),
        affinity: (spec.tenancy == Some(Tenancy::Host)).then(|| spec.host_affinity.as_str().into()),
        placement_group,
        partition,
    }
}

fn volume(spec: &VolumeSpec, path: &Path, findings: &mut Findings) -> VolumeOptions {
    let iops = spec.iops.filter(|iops| *iops != 0);
    findings.error_if(
        ["io1", "io2"].contains(&spec.r#type.as_str()) && iops.is_none(),
        path,
        "io1 and io2 volumes need iops",
    );
    if let Some(throughput) = spec.throughput {
        findings.error_if(
            spec.r#type != "gp3",
            &path.at("throughput"),
            "only gp3 volumes have it",
        );
        findings.error_if(
            !(125..=2000).contains(&throughput),
            &path.at("throughput"),
            "AWS takes 125 to 2000",
        );
    }
    let key = given(&spec.encryption_key);
    VolumeOptions {
        device: spec.device_name.clone(),
        size: spec.size,
        kind: given(&spec.r#type),
        iops,
        throughput: spec.throughput,
        encrypted: key.as_ref().map(|_| true).or(spec.encrypted),
        key,
    }
}

fn attributes(spec: &MachineOptions) -> Attributes {
    let mut attributes = Attributes::new();
    if let Some(metadata) = &spec.instance_metadata_options {
        let hop_limit = metadata
            .http_put_response_hop_limit
            .unwrap_or(1)
            .to_string();
        for (key, value) in [
            (HTTP_ENDPOINT, metadata.http_endpoint.as_str()),
            (HTTP_IPV6, metadata.http_protocol_ipv6.as_str()),
            (HOP_LIMIT, &hop_limit),
            (HTTP_TOKENS, metadata.http_tokens.as_str()),
            (METADATA_TAGS, metadata.instance_metadata_tags.as_str()),
        ] {
            attributes.insert(key.into(), value.into());
        }
    }
    if let Some(dns) = &spec.private_dns_name {
        for (key, enabled) in [(A_RECORD, dns.a_record), (AAAA_RECORD, dns.aaaa_record)] {
            if let Some(enabled) = enabled {
                attributes.insert(key.into(), enabled.to_string());
            }
        }
    }
    attributes
}

fn market(spec: &MachineOptions, path: &Path, findings: &mut Findings) -> Market {
    let has_reservation = !spec.capacity_reservation_id.is_empty();
    let path = &path.at("marketType");
    let spot = spec.spot_market_options.as_ref();
    match spec
        .market_type
        .or(spot.map(|_| MarketType::Spot))
        .unwrap_or_default()
    {
        MarketType::Spot => {
            let needs_reservation = has_reservation
                || spec.capacity_reservation_preference == "CapacityReservationsOnly";
            findings.error_if(
                needs_reservation,
                path,
                "a spot instance cannot use a capacity reservation",
            );
            Market::Spot {
                max_price: spot.and_then(|spot| given(&spot.max_price)),
            }
        }
        other => {
            findings.error_if(
                spot.is_some(),
                path,
                "with spotMarketOptions it can only be Spot",
            );
            let is_block = other == MarketType::CapacityBlock;
            findings.error_if(
                is_block && !has_reservation,
                path,
                "CapacityBlock needs capacityReservationId",
            );
            if is_block {
                Market::CapacityBlock
            } else {
                Market::OnDemand
            }
        }
    }
}

fn reservation_preference(
    spec: &MachineOptions,
    path: &Path,
    findings: &mut Findings,
) -> Option<String> {
    let path = &path.at("capacityReservationPreference");
    let preference = match spec.capacity_reservation_preference.as_str() {
        "" => return None,
        "Open" => Ok("open"),
        "None" => Ok("none"),
        "CapacityReservationsOnly" => Ok("capacity-reservations-only"),
        other => Err(format!(
            "{other:?} is not one of Open, None, CapacityReservationsOnly"
        )),
    };
    let preference = findings.take(path, preference)?;
    let is_at_odds =
        !spec.capacity_reservation_id.is_empty() && preference != "capacity-reservations-only";
    findings.error_if(
        is_at_odds,
        path,
        "with capacityReservationId it can only be CapacityReservationsOnly",
    );
    Some(preference.into())
}

fn check_placement(spec: &MachineOptions, path: &Path, findings: &mut Findings) {
    let given_host = !spec.host_id.is_empty();
    let own_host = spec.dynamic_host_allocation.as_ref();
    let is_affine = spec.host_affinity == HostAffinity::Host;
    let own_path = &path.at("dynamicHostAllocation");
    let needs_host = given_host || own_host.is_some();
    if is_affine && !needs_host && spec.tenancy != Some(Tenancy::Host) {
        // CAPA once filled this in as a default, so it is in stored templates and in every machine made from them.
        findings.warn(
            &path.at("hostAffinity"),
            "it has no effect without tenancy: host",
        );
    }
    findings.error_if(
        needs_host && spec.tenancy != Some(Tenancy::Host),
        &path.at("tenancy"),
        "a machine on a dedicated host needs tenancy: host",
    );
    if let Some(host) = own_host {
        findings.error_if(given_host, own_path, "give either this or hostID");
        findings.error_if(!is_affine, own_path, "it needs hostAffinity: host");
        findings.check_tags(&own_path.at("tags"), &host.tags, OWN_TAGS);
    }
    let has_group = !spec.placement_group_name.is_empty();
    findings.error_if(
        spec.placement_group_partition.is_some() && !has_group,
        &path.at("placementGroupPartition"),
        "it needs placementGroupName",
    );
    if has_group && given_host {
        findings.warn(
            &path.at("placementGroupName"),
            "AWS puts no instance on a dedicated host in a placement group",
        );
    }
}
