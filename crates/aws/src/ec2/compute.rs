//! EC2's instances and their parts in our types.

use aws_sdk_ec2::types as sdk;
use slackwater_plan::model::instance_attribute::*;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use super::tags_from;
use crate::nonempty;

pub(super) fn instance(instance: sdk::Instance) -> Option<Instance> {
    let state = instance
        .state()
        .and_then(|state| state.name())
        .map(|name| name.as_str());
    let mut interfaces: Vec<_> = instance.network_interfaces().iter().collect();
    interfaces.sort_by_key(|interface| interface.attachment().and_then(|it| it.device_index));
    let volume = |it: &sdk::InstanceBlockDeviceMapping| {
        Some((
            it.device_name()?.to_owned(),
            Id::new(it.ebs()?.volume_id()?),
        ))
    };
    let is_spot = instance.instance_lifecycle() == Some(&sdk::InstanceLifecycleType::Spot);
    Some(Instance {
        id: Id::new(instance.instance_id()?),
        vpc: nonempty(instance.vpc_id()).map(|id| Id::new(&id)),
        subnet: nonempty(instance.subnet_id()).map(|id| Id::new(&id)),
        state: InstanceState::ALL
            .into_iter()
            .find(|it| Some(it.name()) == state)
            .unwrap_or(InstanceState::Pending),
        reason: nonempty(instance.state_reason().and_then(|reason| reason.message())),
        zone: instance
            .placement()
            .and_then(|it| it.availability_zone())
            .unwrap_or_default()
            .to_owned(),
        instance_type: instance
            .instance_type()
            .map(|it| it.as_str())
            .unwrap_or_default()
            .to_owned(),
        image: instance.image_id().unwrap_or_default().to_owned(),
        key_name: nonempty(instance.key_name()),
        spot: is_spot,
        host: nonempty(instance.placement().and_then(|it| it.host_id())).map(|id| Id::new(&id)),
        attributes: attributes(&instance),
        interfaces: interfaces
            .into_iter()
            .filter_map(attached_interface)
            .collect(),
        root_device: instance.root_device_name().unwrap_or_default().to_owned(),
        volumes: instance
            .block_device_mappings()
            .iter()
            .filter_map(volume)
            .collect(),
        tags: tags_from(instance.tags),
    })
}

fn attributes(instance: &sdk::Instance) -> Attributes {
    let metadata = instance.metadata_options().into_iter().flat_map(|it| {
        [
            (HTTP_ENDPOINT, it.http_endpoint().map(ToString::to_string)),
            (HTTP_IPV6, it.http_protocol_ipv6().map(ToString::to_string)),
            (
                HOP_LIMIT,
                it.http_put_response_hop_limit()
                    .map(|hops| hops.to_string()),
            ),
            (HTTP_TOKENS, it.http_tokens().map(ToString::to_string)),
            (
                METADATA_TAGS,
                it.instance_metadata_tags().map(ToString::to_string),
            ),
        ]
    });
    let dns = instance.private_dns_name_options().into_iter();
    let records = dns.flat_map(|it| {
        [
            (A_RECORD, it.enable_resource_name_dns_a_record),
            (AAAA_RECORD, it.enable_resource_name_dns_aaaa_record),
        ]
    });
    let records = records.map(|(key, on)| (key, on.map(|on| on.to_string())));
    metadata
        .chain(records)
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect()
}

fn group_ids(groups: &[sdk::GroupIdentifier]) -> impl Iterator<Item = Id<SecurityGroup>> {
    groups
        .iter()
        .filter_map(|group| group.group_id())
        .map(Id::new)
}

fn attached_interface(interface: &sdk::InstanceNetworkInterface) -> Option<AttachedInterface> {
    let public = interface.association();
    Some(AttachedInterface {
        id: Id::new(interface.network_interface_id()?),
        groups: group_ids(interface.groups()).collect(),
        private_ip: nonempty(interface.private_ip_address()),
        private_dns: nonempty(interface.private_dns_name()),
        public_ip: nonempty(public.and_then(|it| it.public_ip())),
        public_dns: nonempty(public.and_then(|it| it.public_dns_name())),
        ipv6: interface
            .ipv6_addresses()
            .iter()
            .filter_map(|it| nonempty(it.ipv6_address()))
            .collect(),
    })
}

pub(super) fn interface(interface: sdk::NetworkInterface) -> Option<Interface> {
    Some(Interface {
        id: Id::new(interface.network_interface_id()?),
        vpc: Id::new(interface.vpc_id()?),
        subnet: Id::new(interface.subnet_id()?),
        groups: group_ids(interface.groups()).collect(),
        description: interface.description().unwrap_or_default().to_owned(),
        requester: nonempty(interface.requester_id().or(interface.owner_id())),
        instance: nonempty(interface.attachment().and_then(|it| it.instance_id()))
            .map(|id| Id::new(&id)),
        has_public_ip: nonempty(interface.association().and_then(|it| it.public_ip())).is_some(),
        tags: tags_from(interface.tag_set),
    })
}

pub(super) fn volume(volume: sdk::Volume) -> Option<Volume> {
    Some(Volume {
        id: Id::new(volume.volume_id()?),
        tags: tags_from(volume.tags),
    })
}

pub(super) fn host(host: sdk::Host) -> Option<Host> {
    let is_released = host
        .state()
        .is_some_and(|state| state.as_str().starts_with("released"));
    Some(Host {
        id: Id::new(host.host_id().filter(|_| !is_released)?),
        tags: tags_from(host.tags),
    })
}

pub(super) fn image(image: sdk::Image) -> Option<Image> {
    let root = image
        .block_device_mappings()
        .iter()
        .find(|mapping| mapping.device_name() == image.root_device_name());
    Some(Image {
        id: Id::new(image.image_id()?),
        tags: Tags::new(),
        created: image.creation_date().unwrap_or_default().to_owned(),
        architecture: image
            .architecture()
            .map(ToString::to_string)
            .unwrap_or_default(),
        windows: image
            .platform()
            .is_some_and(|platform| platform.as_str().eq_ignore_ascii_case("windows")),
        root_device: image.root_device_name().unwrap_or_default().to_owned(),
        root_size: root.and_then(|root| root.ebs()?.volume_size),
    })
}

pub(super) fn instance_type(info: sdk::InstanceTypeInfo) -> Option<InstanceType> {
    let gpus = info
        .gpu_info()
        .into_iter()
        .flat_map(|it| it.gpus())
        .filter(|gpu| gpu.manufacturer() == Some("NVIDIA"));
    Some(InstanceType {
        id: Id::new(info.instance_type()?.as_str()),
        tags: Tags::new(),
        architectures: info
            .processor_info()
            .into_iter()
            .flat_map(|it| it.supported_architectures())
            .map(ToString::to_string)
            .collect(),
        cpus: info.v_cpu_info()?.default_v_cpus?,
        memory_mib: info.memory_info()?.size_in_mib?,
        nvidia_gpus: gpus
            .filter_map(|gpu| gpu.count)
            .fold(0, i32::saturating_add),
    })
}
