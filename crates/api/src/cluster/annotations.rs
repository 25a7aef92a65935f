//! Reads the annotations by which a cluster asks for a network that CAPA's API has no fields for.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use serde_json::Value;
use slackwater_plan::cluster::NatMode;
use slackwater_plan::model::{NameClaim, canonical_name};

use super::ControlPlane;
use crate::types::{BalancerType, ClusterSpec};
use crate::{Findings, Path, annotation, json, keys, metadata, schema, text};

const DEFAULT_NODE_PORTS: RangeInclusive<u16> = 30000..=32767;
/// The name of its claim must fit into DNS too.
const LONGEST_NAME: usize = 253 - NameClaim::PREFIX.len();
/// AWS's default quota for one VPC.
const MOST_ENDPOINTS: usize = 50;

pub(super) struct Annotations {
    /// Where they are, which differs in a template.
    pub path: Path,
    pub nat: NatMode,
    pub endpoints: BTreeSet<String>,
    pub dns_name: Option<String>,
    pub prune: bool,
    pub node_ports: RangeInclusive<u16>,
}

/// The cluster that they are for.
pub(super) struct Subject<'a> {
    pub object: &'a Value,
    pub is_template: bool,
    pub name: &'a str,
    pub spec: &'a ClusterSpec,
    pub control_plane: ControlPlane,
}

pub(super) fn read(subject: &Subject, findings: &mut Findings) -> Annotations {
    let place = if subject.is_template {
        "spec.template.metadata.annotations"
    } else {
        "metadata.annotations"
    };
    let mut reader = Reader {
        values: json::get(subject.object, place),
        path: Path::of(place),
        findings,
    };
    let prune = reader.parse(keys::PRUNE, |text| {
        text::boolean(text).ok_or("it is either true or false".into())
    });
    Annotations {
        nat: reader
            .parse(keys::NAT_GATEWAYS, nat_mode)
            .unwrap_or_default(),
        endpoints: reader
            .parse(keys::VPC_ENDPOINTS, |text| services(text, subject))
            .unwrap_or_default(),
        dns_name: reader
            .parse(keys::API_DNS_NAME, |text| dns_name(text, subject))
            .flatten(),
        prune: prune == Some(true),
        node_ports: reader
            .parse(keys::NODE_PORT_RANGE, |text| node_ports(text, subject))
            .unwrap_or(DEFAULT_NODE_PORTS),
        path: reader.path,
    }
}

struct Reader<'a> {
    values: &'a Value,
    path: Path,
    findings: &'a mut Findings,
}

impl Reader<'_> {
    /// An empty value, as a variable without one leaves it, is an absent one.
    fn parse<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let text = self.values.get(key)?.as_str()?.trim();
        if text.is_empty() {
            return None;
        }
        self.findings.take(&self.path.key(key), parse(text))
    }
}

fn nat_mode(text: &str) -> Result<NatMode, String> {
    match text.to_ascii_lowercase().as_str() {
        "per-zone" => Ok(NatMode::PerZone),
        "single" => Ok(NatMode::Single),
        "none" => Ok(NatMode::None),
        _ => Err(format!("{text:?} is not one of per-zone, single and none")),
    }
}

/// People also copy a service's whole name.
fn services(text: &str, subject: &Subject) -> Result<BTreeSet<String>, String> {
    let region = &subject.spec.region;
    let mut services = BTreeSet::new();
    for item in annotation::items(&text.to_ascii_lowercase()) {
        let service = item
            .split_once(&format!("com.amazonaws.{region}."))
            .map_or(item, |(_, service)| service);
        if service.contains("amazonaws") {
            return Err(format!(
                "{item:?} is not a service of this cluster's region: write what follows the region, such as ecr.api"
            ));
        }
        if !schema::matches(r"^[a-z0-9][-.a-z0-9]{0,99}$", service) {
            return Err(format!(
                "{item:?} is not the name of a service, such as ec2 or ecr.api"
            ));
        }
        services.insert(service.to_owned());
    }
    if services.len() > MOST_ENDPOINTS {
        return Err(format!("a VPC takes at most {MOST_ENDPOINTS} endpoints"));
    }
    Ok(services)
}

/// A template has none of its own.
fn dns_name(text: &str, subject: &Subject) -> Result<Option<String>, String> {
    if subject.control_plane == ControlPlane::Eks {
        return Err("EKS's certificate has only EKS's own name for the API".into());
    }
    if subject.spec.control_plane_load_balancer.load_balancer_type == BalancerType::Disabled {
        return Err("there is nothing to point it at: controlPlaneLoadBalancer is disabled".into());
    }
    let (cluster, namespace) = if subject.is_template {
        ("a", "a")
    } else {
        (subject.name, metadata::namespace(subject.object))
    };
    let name = canonical_name(
        &text
            .replace("{cluster}", cluster)
            .replace("{namespace}", namespace),
    );
    let is_label = |label: &str| schema::matches(r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", label);
    if !name.contains('.') || !name.split('.').all(is_label) || name.parse::<IpAddr>().is_ok() {
        return Err(format!(
            "{text:?} is not a host name such as api.example.com, without a scheme or a port"
        ));
    }
    if name.len() > LONGEST_NAME {
        return Err(format!("it has at most {LONGEST_NAME} characters"));
    }
    Ok((!subject.is_template).then_some(name))
}

fn node_ports(text: &str, subject: &Subject) -> Result<RangeInclusive<u16>, String> {
    if subject.control_plane == ControlPlane::Eks {
        return Err("EKS has no other range than 30000-32767, and no rule is made for it".into());
    }
    let port = |text: &str| text.trim().parse::<u16>().ok().filter(|port| *port > 0);
    match text
        .split_once('-')
        .and_then(|(first, last)| port(first).zip(port(last)))
    {
        Some((first, last)) if first <= last => Ok(first..=last),
        _ => Err(format!(
            "{text:?} is not a range of ports such as 30000-32767"
        )),
    }
}
