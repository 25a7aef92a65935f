//! EC2's instances and their parts in our types.

use aws_sdk_ec2::types as sdk;
use slackwater_plan::model::instance_attribute::*;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use super::{id_from, tags_from};
use crate::nonempty;

pub(super) fn instance(instance: sdk::Instance) -> Option<Instance> {
    let placement = instance.placement();
    let zone = placement.and_then(|placement| placement.availability_zone());
    let instance_type = instance.instance_type().map(ToString::to_string);
    let volumes = instance.block_device_mappings().iter();
    Some(Instance {
        id: Id::new(instance.instance_id()?),
        vpc: id_from(instance.vpc_id()),
        subnet: id_from(instance.subnet_id()),
        state: state(&instance).unwrap_or(InstanceState::Pending),
        reason: nonempty(instance.state_reason().and_then(|reason| reason.message())),
        client_token: nonempty(instance.client_token()),
        zone: zone.unwrap_or_default().to_owned(),
        instance_type: instance_type.unwrap_or_default(),
        image: instance.image_id().unwrap_or_default().to_owned(),
        key_name: nonempty(instance.key_name()),
        profile: nonempty(
            instance
                .iam_instance_profile()
                .and_then(|profile| profile.arn()?.rsplit('/').next()),
        ),
        spot: instance.instance_lifecycle() == Some(&sdk::InstanceLifecycleType::Spot),
        host: id_from(placement.and_then(|placement| placement.host_id())),
        attributes: attributes(&instance),
        interfaces: attached_interfaces(&instance),
        root_device: instance.root_device_name().unwrap_or_default().to_owned(),
        lasting_volumes: volumes.clone().filter_map(lasting_volume).collect(),
        volumes: volumes.filter_map(attached_volume).collect(),
        tags: tags_from(instance.tags),
    })
}

fn state(instance: &sdk::Instance) -> Option<InstanceState> {
    let name = instance.state()?.name()?.as_str();
    InstanceState::ALL
        .into_iter()
        .find(|state| state.name() == name)
}

fn attached_volume(mapping: &sdk::InstanceBlockDeviceMapping) -> Option<(String, Id<Volume>)> {
    let device = mapping.device_name()?.to_owned();
    Some((device, Id::new(mapping.ebs()?.volume_id()?)))
}

fn lasting_volume(mapping: &sdk::InstanceBlockDeviceMapping) -> Option<Id<Volume>> {
    let ebs = mapping.ebs()?;
    if ebs.delete_on_termination() == Some(true) {
        return None;
    }
    id_from(ebs.volume_id())
}

fn attached_interfaces(instance: &sdk::Instance) -> Vec<AttachedInterface> {
    let mut interfaces: Vec<_> = instance.network_interfaces().iter().collect();
    interfaces.sort_by_key(|interface| interface.attachment()?.device_index);
    interfaces
        .into_iter()
        .filter_map(attached_interface)
        .collect()
}

fn attributes(instance: &sdk::Instance) -> Attributes {
    fn set(attributes: &mut Attributes, key: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            attributes.insert(key.to_owned(), value.to_string());
        }
    }
    let mut all = Attributes::new();
    if let Some(metadata) = instance.metadata_options() {
        set(&mut all, HTTP_ENDPOINT, metadata.http_endpoint());
        set(&mut all, HTTP_IPV6, metadata.http_protocol_ipv6());
        set(&mut all, HOP_LIMIT, metadata.http_put_response_hop_limit());
        set(&mut all, HTTP_TOKENS, metadata.http_tokens());
        set(&mut all, METADATA_TAGS, metadata.instance_metadata_tags());
    }
    if let Some(dns) = instance.private_dns_name_options() {
        set(&mut all, A_RECORD, dns.enable_resource_name_dns_a_record);
        set(
            &mut all,
            AAAA_RECORD,
            dns.enable_resource_name_dns_aaaa_record,
        );
    }
    all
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
        public_ip: nonempty(public.and_then(|public| public.public_ip())),
        public_dns: nonempty(public.and_then(|public| public.public_dns_name())),
        ipv6: interface
            .ipv6_addresses()
            .iter()
            .filter_map(|address| nonempty(address.ipv6_address()))
            .collect(),
    })
}

pub(super) fn interface(interface: sdk::NetworkInterface) -> Option<Interface> {
    let attachment = interface.attachment();
    let public = interface.association();
    Some(Interface {
        id: Id::new(interface.network_interface_id()?),
        vpc: Id::new(interface.vpc_id()?),
        subnet: Id::new(interface.subnet_id()?),
        groups: group_ids(interface.groups()).collect(),
        description: interface.description().unwrap_or_default().to_owned(),
        requester: nonempty(interface.requester_id().or(interface.owner_id())),
        instance: id_from(attachment.and_then(|attachment| attachment.instance_id())),
        has_public_ip: nonempty(public.and_then(|public| public.public_ip())).is_some(),
        tags: tags_from(interface.tag_set),
    })
}

pub(super) fn volume(volume: sdk::Volume) -> Option<Volume> {
    Some(Volume {
        id: Id::new(volume.volume_id()?),
        encrypted: volume.encrypted == Some(true),
        tags: tags_from(volume.tags),
    })
}

pub(super) fn key_pair(pair: sdk::KeyPairInfo) -> Option<KeyPair> {
    Some(KeyPair {
        id: Id::new(pair.key_name()?),
        tags: Tags::new(),
    })
}

pub(super) fn host(host: sdk::Host) -> Option<Host> {
    let is_released = host
        .state()
        .is_some_and(|state| state.as_str().starts_with("released"));
    if is_released {
        return None;
    }
    Some(Host {
        id: Id::new(host.host_id()?),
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
        name: image.name().unwrap_or_default().into(),
        root_size: root.and_then(|root| root.ebs()?.volume_size),
    })
}

pub(super) fn instance_type(info: sdk::InstanceTypeInfo) -> Option<InstanceType> {
    let gpus = info
        .gpu_info()
        .into_iter()
        .flat_map(|info| info.gpus())
        .filter(|gpu| gpu.manufacturer() == Some("NVIDIA"));
    Some(InstanceType {
        id: Id::new(info.instance_type()?.as_str()),
        tags: Tags::new(),
        architectures: info
            .processor_info()
            .into_iter()
            .flat_map(|processor| processor.supported_architectures())
            .map(ToString::to_string)
            .collect(),
        cpus: info.v_cpu_info()?.default_v_cpus?,
        memory_mib: info.memory_info()?.size_in_mib?,
        nvidia_gpus: gpus
            .filter_map(|gpu| gpu.count)
            .fold(0, i32::saturating_add),
    })
}
