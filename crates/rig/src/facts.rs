//! What the sandbox holds, as sorted sentences in which names stand for IDs. It goes by AWS's own replies and shares no
//! code with the product.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{items, text};

/// Each list of the inventory with the key of its IDs, and the fields that say what a resource is.
const KINDS: [(&str, &str, &[&str]); 19] = [
    (
        "Vpcs",
        "VpcId",
        &[
            "CidrBlockAssociationSet.CidrBlock",
            "Ipv6CidrBlockAssociationSet.Ipv6CidrBlock",
        ],
    ),
    (
        "Subnets",
        "SubnetId",
        &[
            "VpcId",
            "AvailabilityZone",
            "CidrBlock",
            "Ipv6CidrBlockAssociationSet.Ipv6CidrBlock",
            "MapPublicIpOnLaunch",
            "AssignIpv6AddressOnCreation",
            "EnableDns64",
            "PrivateDnsNameOptionsOnLaunch",
        ],
    ),
    (
        "InternetGateways",
        "InternetGatewayId",
        &["Attachments.VpcId"],
    ),
    (
        "EgressOnlyInternetGateways",
        "EgressOnlyInternetGatewayId",
        &["Attachments.VpcId"],
    ),
    ("CarrierGateways", "CarrierGatewayId", &["VpcId"]),
    (
        "Addresses",
        "AllocationId",
        &["PublicIpv4Pool", "InstanceId"],
    ),
    ("NatGateways", "NatGatewayId", &["SubnetId", "State"]),
    (
        "RouteTables",
        "RouteTableId",
        &["Associations.SubnetId", "Routes"],
    ),
    ("SecurityGroups", "GroupId", &["VpcId", "Description"]),
    (
        "VpcEndpoints",
        "VpcEndpointId",
        &["ServiceName", "RouteTableIds"],
    ),
    ("Hosts", "HostId", &["AvailabilityZone"]),
    (
        "Instances",
        "InstanceId",
        &[
            "InstanceType",
            "ImageId",
            "KeyName",
            "SubnetId",
            "SecurityGroups.GroupId",
            "MetadataOptions",
        ],
    ),
    ("Volumes", "VolumeId", &["Size"]),
    ("NetworkInterfaces", "NetworkInterfaceId", &["SubnetId"]),
    (
        "LoadBalancers",
        "LoadBalancerArn",
        &[
            "Type",
            "Scheme",
            "IpAddressType",
            "AvailabilityZones.SubnetId",
            "SecurityGroups",
            "Attributes",
        ],
    ),
    (
        "TargetGroups",
        "TargetGroupArn",
        &[
            "Port",
            "IpAddressType",
            "HealthCheckProtocol",
            "HealthCheckPort",
            "HealthCheckPath",
            "HealthCheckIntervalSeconds",
            "HealthCheckTimeoutSeconds",
            "HealthyThresholdCount",
            "UnhealthyThresholdCount",
            "Attributes",
            "Targets.Target.Id",
        ],
    ),
    (
        "Listeners",
        "ListenerArn",
        &[
            "LoadBalancerArn",
            "Port",
            "Protocol",
            "DefaultActions.TargetGroupArn",
        ],
    ),
    (
        "ClassicLoadBalancers",
        "LoadBalancerName",
        &[
            "Scheme",
            "Subnets",
            "SecurityGroups",
            "ListenerDescriptions.Listener",
            "HealthCheck",
            "LoadBalancerAttributes",
            "Instances",
        ],
    ),
    ("Buckets", "Name", &["Policy.Statement.Resource", "Objects"]),
];

fn tags(row: &Value) -> impl Iterator<Item = (&str, &str)> {
    items(&row["Tags"])
        .iter()
        .chain(items(&row["TagSet"]))
        .map(|tag| (text(&tag["Key"]), text(&tag["Value"])))
}

pub fn tag<'a>(row: &'a Value, key: &str) -> Option<&'a str> {
    tags(row)
        .find(|(found, _)| *found == key)
        .map(|(_, value)| value)
}

/// A name for each ID, and for each value that AWS picks at random.
pub fn labels(inventory: &Value) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::<String, String>::new();
    for (list, id, _) in KINDS {
        for row in items(&inventory[list]) {
            let name = [&row["GroupName"], &row["LoadBalancerName"], &row["Name"]]
                .into_iter()
                .find_map(Value::as_str)
                .or(tag(row, "Name"));
            let detail = match list {
                "NatGateways" => format!(" in {}", labels[text(&row["SubnetId"])]),
                "TargetGroups" | "Listeners" => format!(":{}", row["Port"]),
                _ => String::new(),
            };
            let label = format!(
                "{}({}{detail})",
                list,
                name.unwrap_or(text(&row["CidrBlock"]))
            );
            labels.extend(
                row["PublicIp"]
                    .as_str()
                    .map(|ip| (ip.to_owned(), "an address of ours".to_owned())),
            );
            labels.extend(
                [&row["DNSName"], &row["TargetGroupName"]]
                    .into_iter()
                    .filter_map(Value::as_str)
                    .map(|it| (it.to_owned(), label.clone())),
            );
            labels.insert(text(&row[id]).to_owned(), label);
        }
    }
    labels
}

/// `value` on one line, with labels for IDs and with lists in order.
pub fn phrase(value: &Value, labels: &BTreeMap<String, String>) -> String {
    match value {
        Value::String(text) => labels
            .get(text.trim_end_matches("/32"))
            .unwrap_or(text)
            .clone(),
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| phrase(item, labels)).collect();
            items.sort();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let said = fields.iter().filter(|(_, value)| !value.is_null());
            said.map(|(key, value)| format!("{key}={}", phrase(value, labels)))
                .collect::<Vec<_>>()
                .join(" ")
        }
        other => other.to_string(),
    }
}

fn reach<'a>(value: &'a Value, path: &[&str], found: &mut Vec<&'a Value>) {
    match (value, path) {
        (Value::Null, _) => {}
        (Value::Array(items), _) => items.iter().for_each(|item| reach(item, path, found)),
        (_, []) => found.push(value),
        (_, [field, rest @ ..]) => reach(&value[field], rest, found),
    }
}

pub fn of(inventory: &Value) -> Vec<String> {
    let (labels, mut facts) = (labels(inventory), Vec::new());
    for (list, id, fields) in KINDS {
        for row in items(&inventory[list]) {
            let mut say = |fact: String| facts.push(format!("{} {fact}", labels[text(&row[id])]));
            say("exists".into());
            tags(row).for_each(|(key, value)| say(format!("tag {key}={value}")));
            for field in fields {
                let mut found = Vec::new();
                reach(row, &field.split('.').collect::<Vec<_>>(), &mut found);
                found
                    .into_iter()
                    .for_each(|value| say(format!("{field} {}", phrase(value, &labels))));
            }
            for (verb, permission) in [("from", "IpPermissions"), ("to", "IpPermissionsEgress")]
                .into_iter()
                .flat_map(|(verb, key)| items(&row[key]).iter().map(move |it| (verb, it)))
            {
                for (sources, key) in [
                    ("IpRanges", "CidrIp"),
                    ("Ipv6Ranges", "CidrIpv6"),
                    ("UserIdGroupPairs", "GroupId"),
                    ("PrefixListIds", "PrefixListId"),
                ] {
                    let ports = permission["FromPort"]
                        .as_i64()
                        .map(|from| format!(" {from}..{}", permission["ToPort"]))
                        .unwrap_or_default();
                    let rule = |it: &Value| {
                        format!(
                            "{}{ports} {verb} {} {:?}",
                            text(&permission["IpProtocol"]),
                            phrase(&it[key], &labels),
                            text(&it["Description"])
                        )
                    };
                    items(&permission[sources])
                        .iter()
                        .for_each(|source| say(rule(source)));
                }
            }
        }
    }
    facts.extend(["Secrets", "Parameters"].iter().flat_map(|list| {
        items(&inventory[list])
            .iter()
            .map(move |_| format!("{list} has one"))
    }));
    facts.sort();
    facts
}

/// The facts that `these` has more often than `those`.
pub fn surplus(these: &[String], those: &[String]) -> Vec<String> {
    let mut those = those.to_vec();
    these
        .iter()
        .filter(|fact| {
            those
                .iter()
                .position(|other| other == *fact)
                .map(|at| those.swap_remove(at))
                .is_none()
        })
        .cloned()
        .collect()
}

#[track_caller]
pub fn assert_same(found: &[String], expected: &[String]) {
    assert!(
        found == expected,
        "extra: {:#?}\nmissing: {:#?}",
        surplus(found, expected),
        surplus(expected, found)
    );
}
