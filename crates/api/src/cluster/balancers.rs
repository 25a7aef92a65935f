//! Reads the two load balancers.

use slackwater_plan::cluster::{BalancerIntent, ListenerIntent};
use slackwater_plan::model::{BalancerKind, CheckTiming, HealthCheck};
use slackwater_plan::names;
use slackwater_plan::value::Id;

use super::{DEFAULT_API_PORT, Source};
use crate::text::given;
use crate::types::*;
use crate::{Findings, Path, json, keys};

pub(super) const IDLE_WITH_TYPE: &str = "it has no effect with loadBalancerType";
/// Only classic load balancers have security groups there.
const REGIONS_WITHOUT_GROUPS: [&str; 3] = ["us-iso-east-1", "us-iso-west-1", "us-isob-east-1"];

impl Source<'_> {
    /// The primary, then the secondary if there is one.
    pub(super) fn balancers(&self) -> impl Iterator<Item = (Path, &BalancerSpec)> {
        let primary = (
            self.path.at("controlPlaneLoadBalancer"),
            &self.spec.control_plane_load_balancer,
        );
        let secondary = self.spec.secondary_control_plane_load_balancer.iter();
        [primary]
            .into_iter()
            .chain(secondary.map(|spec| (self.path.at("secondaryControlPlaneLoadBalancer"), spec)))
    }
}

impl BalancerSpec {
    pub(crate) fn name_in(&self, namespace: &str, cluster: &str) -> String {
        let classic = self.load_balancer_type == BalancerType::Classic;
        given(&self.name).unwrap_or_else(|| names::load_balancer(namespace, cluster, classic))
    }
}

pub(super) fn read(source: &Source, findings: &mut Findings) -> Vec<BalancerIntent> {
    let endpoint = source
        .spec
        .control_plane_endpoint
        .as_ref()
        .map(|endpoint| endpoint.host.as_str());
    // Any other host is the user's own, and says nothing about whether a load balancer was ever made.
    let endpoint = endpoint.filter(|host| host.contains(".elb.") && host.contains(".amazonaws."));
    let recorded = [
        (&source.status.api_server_elb, endpoint),
        (&source.status.secondary, None),
    ];
    let replaceable = json::annotation(source.object, keys::REPLACE_BALANCER);

    let mut balancers: Vec<BalancerIntent> = Vec::new();
    for ((path, spec), (status, endpoint)) in source.balancers().zip(recorded) {
        let Some(mut balancer) = balancer(source, spec, &path, findings) else {
            continue;
        };
        let known_as = endpoint.or(
            (status.name == balancer.name && !status.dns_name.is_empty())
                .then_some(&status.dns_name),
        );
        balancer.must_exist = known_as.is_some() && known_as != replaceable;
        findings.error_if(
            balancers.iter().any(|other| other.name == balancer.name),
            &path.at("name"),
            "both load balancers have this name",
        );
        balancers.push(balancer);
    }
    if let Some((path, secondary)) = source.balancers().nth(1) {
        let primary = &source.spec.control_plane_load_balancer;
        findings.error_if(
            secondary.name.is_empty(),
            &path,
            "a secondary load balancer needs a name",
        );
        findings.error_if(
            secondary.load_balancer_type != BalancerType::Network,
            &path.at("loadBalancerType"),
            "it must be nlb",
        );
        findings.error_if(
            secondary.scheme == primary.scheme,
            &path.at("scheme"),
            "it must differ from the primary's",
        );
        findings.error_if(
            primary.load_balancer_type == BalancerType::Disabled,
            &path,
            "there is no primary: it is disabled",
        );
    }
    balancers
}

fn balancer(
    source: &Source,
    spec: &BalancerSpec,
    path: &Path,
    findings: &mut Findings,
) -> Option<BalancerIntent> {
    let kind = kind(spec, path, findings)?;
    let classic = kind == BalancerKind::Classic;
    let name = spec.name_in(json::namespace(source.object), source.name);
    let is_reserved = !classic && name.starts_with("internal-");
    findings.error_if(
        is_reserved,
        &path.at("name"),
        format!("AWS refuses {name}: no name may start with internal-"),
    );

    let protocol = spec.health_check_protocol.unwrap_or_default();
    let (works, choices) = match protocol {
        ApiCheckProtocol::Tls | ApiCheckProtocol::Udp => (false, "TCP, HTTP or HTTPS"),
        other => (
            classic || other != ApiCheckProtocol::Ssl,
            "TCP, HTTP or HTTPS, or SSL on a classic load balancer",
        ),
    };
    findings.error_if(
        !works,
        &path.at("healthCheckProtocol"),
        format!("AWS checks health by {choices}"),
    );
    if protocol == ApiCheckProtocol::Ssl {
        findings.warn(
            &path.at("healthCheckProtocol"),
            "SSL checks never pass against Kubernetes 1.30 or later: use TCP",
        );
    }
    let timing = timing(
        &spec.health_check,
        classic,
        &path.at("healthCheck"),
        findings,
    );
    let api = ListenerIntent {
        port: source.api_port,
        target_port: DEFAULT_API_PORT,
        ipv6: ip_type(source, spec.target_group_ip_type, path, findings),
        check: HealthCheck::new(
            protocol.as_str(),
            &DEFAULT_API_PORT.to_string(),
            Some("/readyz"),
            timing,
        ),
    };

    let groups_path = path.at("additionalSecurityGroups");
    groups_path
        .items(&spec.additional_security_groups)
        .for_each(|(path, id)| findings.check_group_id(&path, id));
    findings.error_if(
        spec.additional_security_groups.len() > 4,
        &groups_path,
        "beside the cluster's own, AWS has room for 4",
    );
    let has_groups = classic || !REGIONS_WITHOUT_GROUPS.contains(&source.spec.region.as_str());
    findings.error_if(
        !has_groups && !spec.additional_security_groups.is_empty(),
        &groups_path,
        "this region has none for this type",
    );
    let listeners = path
        .at("additionalListeners")
        .items(&spec.additional_listeners);
    Some(BalancerIntent {
        field: path.within_spec(),
        name,
        kind,
        internal: spec.scheme == Scheme::Internal,
        must_exist: false,
        subnets: spec.subnets.clone(),
        extra_groups: has_groups.then(|| {
            spec.additional_security_groups
                .iter()
                .map(|id| Id::new(id))
                .collect()
        }),
        cross_zone: spec.cross_zone_load_balancing,
        preserve_client_ip: spec.preserve_client_ip,
        api,
        extra_listeners: listeners
            .map(|(path, listener)| extra_listener(source, listener, &path, findings))
            .collect(),
    })
}

/// Also refuses each field that the type would ignore.
fn kind(spec: &BalancerSpec, path: &Path, findings: &mut Findings) -> Option<BalancerKind> {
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
        (
            "healthCheck",
            spec.health_check != CheckTimingSpec::default(),
        ),
        (
            "additionalSecurityGroups",
            !spec.additional_security_groups.is_empty(),
        ),
        ("ingressRules", !spec.ingress_rules.is_empty()),
    ];
    let (kind, ignored) = match spec.load_balancer_type {
        BalancerType::Network => (Some(BalancerKind::Network), Vec::new()),
        BalancerType::Classic => (Some(BalancerKind::Classic), of_nlbs.into()),
        BalancerType::Application => (Some(BalancerKind::Application), of_nlbs.into()),
        BalancerType::Disabled => (None, [&of_nlbs[..], &of_any].concat()),
        BalancerType::Gateway => {
            let message = "elb asks AWS for a gateway load balancer, which cannot serve an API: use classic or nlb";
            findings.error(&path.at("loadBalancerType"), message);
            (None, Vec::new())
        }
    };
    for (field, is_set) in ignored {
        findings.error_if(
            is_set,
            &path.at(field),
            format!("{IDLE_WITH_TYPE} {}", spec.load_balancer_type.as_str()),
        );
    }
    kind
}

fn extra_listener(
    source: &Source,
    spec: &ListenerSpec,
    path: &Path,
    findings: &mut Findings,
) -> ListenerIntent {
    findings.error_if(
        spec.port == source.api_port,
        &path.at("port"),
        "the API's listener has this port",
    );
    let (check, check_path) = (&spec.health_check, path.at("healthCheck"));
    let port = given(&check.port).unwrap_or_else(|| spec.port.to_string());
    let is_port = port == "traffic-port" || port.parse::<u16>().is_ok_and(|port| port > 0);
    findings.error_if(
        !is_port,
        &check_path.at("port"),
        "it must be a port number or traffic-port",
    );
    let is_path = check.path.is_empty()
        || check.path.starts_with('/') && check.path.chars().all(|c| c.is_ascii_graphic());
    findings.error_if(
        !is_path,
        &check_path.at("path"),
        "a path starts with / and has no spaces",
    );
    let protocol = check.protocol.unwrap_or_default();
    findings.error_if(
        !check.path.is_empty() && protocol == CheckProtocol::Tcp,
        &check_path.at("path"),
        "only HTTP and HTTPS checks have a path",
    );
    let timing = timing(&check.timing, false, &check_path, findings);
    ListenerIntent {
        port: spec.port,
        target_port: spec.port,
        ipv6: ip_type(source, spec.target_group_ip_type, path, findings),
        check: HealthCheck::new(
            protocol.as_str(),
            &port,
            given(&check.path).as_deref(),
            timing,
        ),
    }
}

fn ip_type(
    source: &Source,
    wanted: Option<IpType>,
    path: &Path,
    findings: &mut Findings,
) -> Option<bool> {
    let ipv6 = wanted? == IpType::Ipv6;
    findings.error_if(
        ipv6 && source.spec.network.vpc.ipv6.is_none(),
        &path.at("targetGroupIPType"),
        "ipv6 needs network.vpc.ipv6",
    );
    Some(ipv6)
}

fn timing(
    spec: &CheckTimingSpec,
    classic: bool,
    path: &Path,
    findings: &mut Findings,
) -> CheckTiming {
    let timing = CheckTiming {
        interval: spec.interval_seconds.unwrap_or(10),
        timeout: spec.timeout_seconds.unwrap_or(5),
        healthy: spec.threshold_count.unwrap_or(5),
        unhealthy: spec.unhealthy_threshold_count.unwrap_or(3),
    };
    let longest = if classic {
        60.min(timing.interval.saturating_sub(1))
    } else {
        timing.interval
    };
    let message = format!(
        "with an interval of {} s, AWS takes a timeout of at most {longest} s, not {}",
        timing.interval, timing.timeout
    );
    findings.error_if(timing.timeout > longest, path, message);
    timing
}
