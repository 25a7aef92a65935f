//! A cluster as it stands, as data. Programs read these shapes, so fields may be added but never changed.

use serde_json::{Value, json};
use slackwater_api::json::set;
use slackwater_plan::model::*;
use slackwater_plan::names;

use super::describe::{ExistingRule, Spec, Standing, endpoint_type, ranges_of};

pub fn summary(standing: &Standing) -> Value {
    let exposure = standing.holdings.exposure(standing.snapshot);
    let billed = &exposure.billed;
    json!({
        "name": standing.intent.name,
        "namespace": standing.intent.namespace,
        "account": standing.account,
        "region": standing.region,
        "summary": {
            "openPorts": texts(&exposure.open_ports),
            "imdsV1": exposure.imds_v1,
            "unencryptedVolumes": exposure.unencrypted_volumes,
            "publicAddresses": exposure.public_addresses,
            "billed": {
                "total": billed.total(),
                "instances": billed.instances,
                "volumes": billed.volumes,
                "natGateways": billed.nat_gateways,
                "loadBalancers": billed.balancers,
                "publicAddresses": billed.public_addresses,
                "eksClusters": billed.eks_clusters,
                "interfaceEndpoints": billed.interface_endpoints,
            },
        },
    })
}

pub fn cluster(standing: &Standing) -> Value {
    let holdings = &standing.holdings;
    let world = standing.world();
    let (problem, pending_writes) = match &standing.spec {
        Spec::Absent => (None, None),
        Spec::Refused(problem) => (Some(problem), None),
        Spec::Planned { pending_writes, .. } => (None, Some(pending_writes)),
    };
    let vpc = |vpc: &Vpc| json!({"id": vpc.id.known(), "owned": holdings.owns_vpc, "ranges": texts(ranges_of(vpc))});
    let fields = [
        ("problem", json!(problem)),
        ("pendingWrites", json!(pending_writes)),
        ("vpc", json!(holdings.vpc.map(vpc))),
        ("subnets", holdings.subnets.iter().map(|(found, public)| subnet(standing, found, *public)).collect()),
        ("natGateways", holdings.nat_gateways.iter().copied().map(nat_gateway).collect()),
        ("loadBalancers", holdings.balancers.iter().map(|found| balancer(standing, found)).collect()),
        ("vpcEndpoints", holdings.endpoints.iter().copied().map(endpoint).collect()),
        ("dnsRecords", holdings.dns_records.iter().map(|found| dns_record(standing, found)).collect()),
        ("securityGroups", holdings.groups.iter().map(|(role, group)| json!({"role": role, "id": group.id.known(), "name": group.name})).collect()),
        ("rules", standing.rules().iter().map(rule).collect()),
        ("pools", holdings.pools.iter().copied().map(pool).collect()),
        ("machines", holdings.instances.iter().map(|found| machine(found, world)).collect()),
        ("eks", holdings.eks.map(|found| eks(found, world)).into()),
    ];
    let mut cluster = summary(standing);
    for (field, value) in fields {
        set(&mut cluster, field, value);
    }
    cluster
}

fn texts(items: impl IntoIterator<Item = impl ToString>) -> Value {
    items.into_iter().map(|item| item.to_string()).collect()
}

fn subnet(standing: &Standing, subnet: &Subnet, public: bool) -> Value {
    let routes = standing.routes(subnet).map(|(destination, route)| {
        json!({"destination": destination.to_string(), "target": route.target.to_string(), "blackhole": route.blackhole})
    });
    json!({
        "id": subnet.id.known(),
        "zone": subnet.zone,
        "public": public,
        "ranges": texts(subnet.cidr.into_iter().chain(subnet.ipv6)),
        "routes": routes.collect::<Value>(),
        "inSpec": standing.wants_subnet(subnet),
    })
}

fn nat_gateway(nat: &NatGateway) -> Value {
    json!({"id": nat.id.known(), "subnet": nat.subnet.known(), "address": nat.ip.map(|ip| ip.address())})
}

fn endpoint(endpoint: &Endpoint) -> Value {
    let interfaces = endpoint.interfaces.as_ref();
    json!({
        "id": endpoint.id.known(),
        "service": endpoint.service,
        "type": endpoint_type(endpoint),
        "subnets": texts(interfaces.into_iter().flat_map(|interfaces| &interfaces.subnets)),
        "privateDns": interfaces.map(|interfaces| interfaces.private_dns),
        "routeTables": texts(&endpoint.route_tables),
    })
}

fn dns_record(standing: &Standing, record: &DnsRecord) -> Value {
    json!({
        "name": record.name,
        "hostedZone": record.zone.known(),
        "private": standing.world().hosted_zones.get(&record.zone).map(|zone| zone.private),
        "types": texts(record.aliases.keys().map(|kind| kind.name())),
        "target": record.aliases.values().next().map(|alias| alias.target.to_string()),
    })
}

fn balancer(standing: &Standing, balancer: &LoadBalancer) -> Value {
    json!({
        "name": balancer.name,
        "type": balancer.kind.to_string(),
        "scheme": scheme_name(balancer.internal),
        "ports": standing.ports(balancer),
        "dnsName": balancer.dns_name,
        "service": balancer.tags.get(names::SERVICE),
        "inSpec": standing.wants_balancer(balancer),
    })
}

fn rule(existing: &ExistingRule) -> Value {
    let traffic = existing.rule.traffic;
    let (from_port, to_port) = traffic.ports().unzip();
    json!({
        "group": existing.role,
        "protocol": traffic.protocol(),
        "fromPort": from_port,
        "toPort": to_port,
        "source": existing.source,
        "openToAll": existing.rule.is_from_the_world(),
        "askedBy": existing.askers.as_ref().map(|askers| texts(askers.iter().map(|asker| &asker.asked_by))),
    })
}

fn pool(group: &ScalingGroup) -> Value {
    json!({
        "name": group.id.known(),
        "instances": group.active_members().count(),
        "desired": group.desired,
        "min": group.min,
        "max": group.max,
    })
}

fn machine(instance: &Instance, world: &Inventory) -> Value {
    let primary = instance.interfaces.first();
    let volumes = instance.volumes.iter().map(|(device, id)| {
        json!({"id": id.known(), "device": device, "encrypted": world.volumes.get(id).map(|volume| volume.encrypted)})
    });
    json!({
        "name": instance.name(),
        "id": instance.id.known(),
        "role": instance.tags.get(names::ROLE),
        "type": instance.instance_type,
        "image": instance.image,
        "zone": instance.zone,
        "state": instance.state.name(),
        "privateAddress": primary.and_then(|interface| interface.private_ip.as_ref()),
        "publicAddress": primary.and_then(|interface| interface.public_ip.as_ref()),
        "imdsV1": instance.allows_imds_v1(),
        "volumes": volumes.collect::<Value>(),
    })
}

fn eks(cluster: &EksCluster, world: &Inventory) -> Value {
    let node_groups = world.node_groups.iter().map(|group| {
        let Size { min, max, desired } = group.settings.size;
        json!({
            "name": group.name,
            "desired": desired,
            "min": min,
            "max": max,
            "types": texts(&group.fixed.instance_types),
            "version": group.software.version.map(|version| version.to_string()),
            "state": group.life.to_string(),
        })
    });
    let addons = world.addons.iter().map(|addon| json!({"name": addon.name, "version": addon.settings.version, "state": addon.life.to_string()}));
    let server = cluster.server.as_ref();
    json!({
        "name": cluster.id.known(),
        "state": cluster.life.to_string(),
        "version": server.map(|server| server.version.to_string()),
        "endpoint": server.map(|server| &server.url),
        "publicTo": cluster.endpoint.public.as_ref().map(texts),
        "private": cluster.endpoint.private,
        "nodeGroups": node_groups.collect::<Value>(),
        "fargateProfiles": texts(world.fargate_profiles.iter().map(|profile| &profile.name)),
        "addons": addons.collect::<Value>(),
        "accessEntries": texts(world.access_entries.iter().map(|entry| &entry.name)),
    })
}
