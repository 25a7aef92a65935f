//! Reads the two load balancers.

use slackwater_plan::cluster::{ApiEndpoint, BalancerIntent, ListenerIntent};
use slackwater_plan::model::{
    BalancerKind, CheckTiming, HealthCheck, SecurityGroup, canonical_name,
};
use slackwater_plan::names;
use slackwater_plan::value::Id;

use super::{DEFAULT_API_PORT, Source};
use crate::text::given;
use crate::types::*;
use crate::{Findings, Path, conditions, keys, metadata};

/// Only classic load balancers have security groups there.
const REGIONS_WITHOUT_GROUPS: [&str; 3] = ["us-iso-east-1", "us-iso-west-1", "us-isob-east-1"];

pub(super) const MOST_LISTENERS: usize = 50;
/// Of a health check, in seconds.
const DEFAULT_INTERVAL: i32 = 10;
const DEFAULT_TIMEOUT: i32 = 5;

impl Source<'_> {
    /// The primary, then the secondary if there is one.
    pub(super) fn balancers(&self) -> impl Iterator<Item = (Path, &BalancerSpec)> {
        let path = self.path.at("controlPlaneLoadBalancer");
        let primary = (path, &self.spec.control_plane_load_balancer);
        std::iter::once(primary).chain(self.secondary_balancer())
    }

    fn secondary_balancer(&self) -> Option<(Path, &BalancerSpec)> {
        let spec = self.spec.secondary_control_plane_load_balancer.as_ref()?;
        Some((self.path.at("secondaryControlPlaneLoadBalancer"), spec))
    }

    pub(super) fn given_endpoint(&self) -> Option<ApiEndpoint> {
        self.read_endpoint(self.spec.control_plane_endpoint.as_ref()?)
    }

    pub(super) fn replaces_endpoint(&self) -> bool {
        let replaced = metadata::annotation(self.object, keys::REPLACE_BALANCER);
        self.spec
            .control_plane_endpoint
            .as_ref()
            .is_some_and(|endpoint| {
                !endpoint.host.is_empty() && Some(endpoint.host.as_str()) == replaced
            })
    }

    pub(super) fn read_endpoint(&self, Endpoint { host, port }: &Endpoint) -> Option<ApiEndpoint> {
        let port = u16::try_from(*port).ok().filter(|port| *port > 0);
        let mut endpoint = ApiEndpoint {
            host: given(host)?,
            port: port.unwrap_or(self.api_port),
        };
        if !endpoint.is_of_a_balancer() {
            endpoint.host = canonical_name(host);
        }
        Some(endpoint)
    }

    /// The `controlPlaneEndpoint`, if it is a load balancer's. Any other host says nothing about whether a load balancer
    /// was ever made.
    pub(super) fn endpoint_of_balancer(&self) -> Option<ApiEndpoint> {
        self.given_endpoint().filter(ApiEndpoint::is_of_a_balancer)
    }

    /// Whether the object says that it has been built.
    pub(super) fn is_in_service(&self) -> bool {
        self.endpoint_of_balancer().is_some() || conditions::is_ready(self.object)
    }
}

impl BalancerSpec {
    pub(crate) fn name_in(&self, namespace: &str, cluster: &str) -> String {
        let classic = self.load_balancer_type == BalancerType::Classic;
        given(&self.name).unwrap_or_else(|| names::load_balancer(namespace, cluster, classic))
    }
}

impl BalancerStatus {
    fn dns_name_of(&self, name: &str) -> Option<&str> {
        (self.name == name && !self.dns_name.is_empty()).then_some(&self.dns_name)
    }
}

pub(super) fn read(source: &Source, findings: &mut Findings) -> Vec<BalancerIntent> {
    let endpoint = source.endpoint_of_balancer();
    let under_our_name = source
        .given_endpoint()
        .filter(|endpoint| Some(&endpoint.host) == source.annotations.dns_name.as_ref());
    let recorded = [
        (&source.status.api_server_elb, endpoint.as_ref()),
        (&source.status.secondary, None),
    ];
    let replaceable = metadata::annotation(source.object, keys::REPLACE_BALANCER);

    let mut balancers: Vec<BalancerIntent> = Vec::new();
    for ((path, spec), (status, endpoint)) in source.balancers().zip(recorded) {
        let Some(mut balancer) = balancer(source, spec, &path, findings) else {
            continue;
        };
        if balancers.is_empty() {
            let served = endpoint.or(under_our_name.as_ref());
            balancer.endpoint_listener =
                served.and_then(|endpoint| endpoint_listener(&balancer, endpoint.port));
        }
        let host = endpoint.map(|endpoint| endpoint.host.as_str());
        let dns_name = host.or(status.dns_name_of(&balancer.name));
        balancer.must_exist = dns_name.is_some() && dns_name != replaceable;
        if balancers.iter().any(|other| other.name == balancer.name) {
            findings.error(&path.at("name"), "both load balancers have this name");
        }
        balancers.push(balancer);
    }
    check_secondary(source, findings);
    balancers
}

/// An endpoint cannot change, so its port is served even after the Cluster's `apiServerPort` has.
fn endpoint_listener(balancer: &BalancerIntent, port: u16) -> Option<ListenerIntent> {
    let mut listeners = std::iter::once(&balancer.api).chain(&balancer.extra_listeners);
    if listeners.any(|listener| listener.port == port) {
        return None;
    }
    Some(ListenerIntent {
        port,
        ..balancer.api.clone()
    })
}

fn check_secondary(source: &Source, findings: &mut Findings) {
    let Some((path, secondary)) = source.secondary_balancer() else {
        return;
    };
    let primary = &source.spec.control_plane_load_balancer;
    if secondary.name.is_empty() {
        findings.error(&path, "a secondary load balancer needs a name");
    }
    if secondary.load_balancer_type != BalancerType::Network {
        findings.error(&path.at("loadBalancerType"), "it must be nlb");
    }
    if secondary.scheme == primary.scheme {
        findings.error(&path.at("scheme"), "it must differ from the primary's");
    }
    if primary.load_balancer_type == BalancerType::Disabled {
        findings.error(&path, "there is no primary: it is disabled");
    }
}

fn balancer(
    source: &Source,
    spec: &BalancerSpec,
    path: &Path,
    findings: &mut Findings,
) -> Option<BalancerIntent> {
    check_idle_fields(spec, path, findings);
    let kind = kind(spec, path, findings)?;
    let name = spec.name_in(metadata::namespace(source.object), source.name);
    if kind != BalancerKind::Classic && name.starts_with("internal-") {
        let message = format!("AWS refuses {name}: no name may start with internal-");
        findings.error(&path.at("name"), message);
    }
    let api = api_listener(source, spec, kind, path, findings);
    let extra_groups = extra_groups(source, spec, kind, path, findings);
    findings.error_if(
        spec.additional_listeners.len() >= MOST_LISTENERS,
        &path.at("additionalListeners"),
        format!("with the API's, a load balancer takes at most {MOST_LISTENERS} listeners"),
    );
    let extra_listeners = path
        .at("additionalListeners")
        .items(&spec.additional_listeners)
        .map(|(path, listener)| extra_listener(source, listener, &path, findings))
        .collect();
    Some(BalancerIntent {
        field: path.within_spec(),
        name,
        kind,
        internal: spec.scheme == Scheme::Internal,
        must_exist: false,
        subnets: spec.subnets.clone(),
        extra_groups,
        cross_zone: spec.cross_zone_load_balancing,
        preserve_client_ip: spec.preserve_client_ip,
        api,
        endpoint_listener: None,
        extra_listeners,
    })
}

fn kind(spec: &BalancerSpec, path: &Path, findings: &mut Findings) -> Option<BalancerKind> {
    match spec.load_balancer_type {
        BalancerType::Network => Some(BalancerKind::Network),
        BalancerType::Classic => Some(BalancerKind::Classic),
        BalancerType::Application => Some(BalancerKind::Application),
        BalancerType::Disabled => None,
        BalancerType::Gateway => {
            let message = "elb asks AWS for a gateway load balancer, which cannot serve an API: use classic or nlb";
            findings.error(&path.at("loadBalancerType"), message);
            None
        }
    }
}

/// Refuses each field that is set although the type would ignore it.
fn check_idle_fields(spec: &BalancerSpec, path: &Path, findings: &mut Findings) {
    let has_timing = spec.health_check != CheckTimingSpec::default();
    let has_groups = !spec.additional_security_groups.is_empty();
    let of_nlbs = [
        ("additionalListeners", !spec.additional_listeners.is_empty()),
        ("preserveClientIP", spec.preserve_client_ip),
        ("targetGroupIPType", spec.target_group_ip_type.is_some()),
    ];
    let of_any = [
        ("name", !spec.name.is_empty()),
        ("crossZoneLoadBalancing", spec.cross_zone_load_balancing),
        ("subnets", !spec.subnets.is_empty()),
        ("healthCheckProtocol", spec.health_check_protocol.is_some()),
        ("healthCheck", has_timing),
        ("additionalSecurityGroups", has_groups),
        ("ingressRules", !spec.ingress_rules.is_empty()),
    ];
    let ignored = match spec.load_balancer_type {
        BalancerType::Network | BalancerType::Gateway => return,
        BalancerType::Classic | BalancerType::Application => of_nlbs.to_vec(),
        BalancerType::Disabled => [of_nlbs.as_slice(), &of_any].concat(),
    };
    let message = format!(
        "it has no effect with loadBalancerType {}",
        spec.load_balancer_type.as_str()
    );
    for (field, is_set) in ignored {
        if is_set {
            findings.ignored_field(&path.at(field), &message);
        }
    }
}

/// `None` where such a load balancer can have no security groups at all, not even the cluster's own.
fn extra_groups(
    source: &Source,
    spec: &BalancerSpec,
    kind: BalancerKind,
    path: &Path,
    findings: &mut Findings,
) -> Option<Vec<Id<SecurityGroup>>> {
    let path = path.at("additionalSecurityGroups");
    let ids = &spec.additional_security_groups;
    for (path, id) in path.items(ids) {
        findings.check_group_id(&path, id);
    }
    if ids.len() > 4 {
        findings.error(&path, "beside the cluster's own, AWS has room for 4");
    }
    let region = source.spec.region.as_str();
    if kind == BalancerKind::Classic || !REGIONS_WITHOUT_GROUPS.contains(&region) {
        return Some(ids.iter().map(|id| Id::new(id)).collect());
    }
    if !ids.is_empty() {
        findings.error(&path, "this region has none for this type");
    }
    None
}

fn api_listener(
    source: &Source,
    spec: &BalancerSpec,
    kind: BalancerKind,
    path: &Path,
    findings: &mut Findings,
) -> ListenerIntent {
    let protocol = spec.health_check_protocol.unwrap_or_default();
    check_api_protocol(protocol, kind, &path.at("healthCheckProtocol"), findings);
    let timing = timing(&spec.health_check, kind, &path.at("healthCheck"), findings);
    let check_port = DEFAULT_API_PORT.to_string();
    ListenerIntent {
        port: source.api_port,
        target_port: DEFAULT_API_PORT,
        ipv6: has_ipv6_targets(source, spec.target_group_ip_type, path, findings),
        check: HealthCheck::new(protocol.as_str(), &check_port, Some("/readyz"), timing),
    }
}

fn check_api_protocol(
    protocol: ApiCheckProtocol,
    kind: BalancerKind,
    path: &Path,
    findings: &mut Findings,
) {
    match protocol {
        ApiCheckProtocol::Tcp | ApiCheckProtocol::Http | ApiCheckProtocol::Https => {}
        ApiCheckProtocol::Tls | ApiCheckProtocol::Udp => {
            findings.error(path, "AWS checks health by TCP, HTTP or HTTPS");
        }
        ApiCheckProtocol::Ssl => {
            if kind != BalancerKind::Classic {
                findings.error(
                    path,
                    "AWS checks health by TCP, HTTP or HTTPS, or SSL on a classic load balancer",
                );
            }
            findings.warn(
                path,
                "SSL checks never pass against Kubernetes 1.30 or later: use TCP",
            );
        }
    }
}

fn extra_listener(
    source: &Source,
    spec: &ListenerSpec,
    path: &Path,
    findings: &mut Findings,
) -> ListenerIntent {
    if spec.port == source.api_port {
        findings.error(&path.at("port"), "the API's listener has this port");
    }
    let check = extra_listener_check(spec, &path.at("healthCheck"), findings);
    ListenerIntent {
        port: spec.port,
        target_port: spec.port,
        ipv6: has_ipv6_targets(source, spec.target_group_ip_type, path, findings),
        check,
    }
}

fn extra_listener_check(
    listener: &ListenerSpec,
    path: &Path,
    findings: &mut Findings,
) -> HealthCheck {
    let check = &listener.health_check;
    let port = given(&check.port).unwrap_or_else(|| listener.port.to_string());
    let is_port = port == "traffic-port" || port.parse::<u16>().is_ok_and(|port| port > 0);
    if !is_port {
        findings.error(&path.at("port"), "it must be a port number or traffic-port");
    }
    let protocol = check.protocol.unwrap_or_default();
    let url_path = given(&check.path);
    if let Some(url_path) = &url_path {
        let path = path.at("path");
        if !url_path.starts_with('/') || !url_path.chars().all(|c| c.is_ascii_graphic()) {
            findings.error(&path, "a path starts with / and has no spaces");
        }
        if protocol == CheckProtocol::Tcp {
            findings.error(&path, "only HTTP and HTTPS checks have a path");
        }
    }
    let timing = timing(&check.timing, BalancerKind::Network, path, findings);
    HealthCheck::new(protocol.as_str(), &port, url_path.as_deref(), timing)
}

/// `None` leaves the choice to the planner, which knows the subnets.
fn has_ipv6_targets(
    source: &Source,
    wanted: Option<IpType>,
    path: &Path,
    findings: &mut Findings,
) -> Option<bool> {
    let ipv6 = wanted? == IpType::Ipv6;
    if ipv6 && source.spec.network.vpc.ipv6.is_none() {
        findings.error(&path.at("targetGroupIPType"), "ipv6 needs network.vpc.ipv6");
    }
    Some(ipv6)
}

fn timing(
    spec: &CheckTimingSpec,
    kind: BalancerKind,
    path: &Path,
    findings: &mut Findings,
) -> CheckTiming {
    let mut interval = spec.interval_seconds.unwrap_or(DEFAULT_INTERVAL);
    let mut timeout = spec.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT);
    let longest = if kind == BalancerKind::Classic {
        interval.saturating_sub(1).min(60)
    } else {
        interval
    };
    if timeout > longest {
        let message = format!(
            "with an interval of {interval} s, AWS takes a timeout of at most {longest} s, not {timeout}"
        );
        findings.ignored_field(path, &message);
        (interval, timeout) = (DEFAULT_INTERVAL, DEFAULT_TIMEOUT);
    }
    CheckTiming {
        interval,
        timeout,
        healthy: spec.threshold_count.unwrap_or(5),
        unhealthy: spec.unhealthy_threshold_count.unwrap_or(3),
    }
}
