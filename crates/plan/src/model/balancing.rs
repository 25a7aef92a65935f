//! Load balancers and their parts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Address, Handle, Instance, Kind, Phase, SecurityGroup, Subnet, Vpc};
use crate::names;
use crate::value::{Id, Tags};

/// Keys of the attributes of load balancers and target groups. A classic load balancer's go by the same keys.
pub mod balancer_attribute {
    pub const CROSS_ZONE: &str = "load_balancing.cross_zone.enabled";
    pub const DELETION_PROTECTION: &str = "deletion_protection.enabled";
    pub const IDLE_TIMEOUT: &str = "idle_timeout.timeout_seconds";
    pub const PRESERVE_CLIENT_IP: &str = "preserve_client_ip.enabled";
    pub const CUT_UNHEALTHY: &str = "target_health_state.unhealthy.connection_termination.enabled";
    pub const CUT_DEREGISTERED: &str = "deregistration_delay.connection_termination.enabled";
    pub const DRAIN_DEREGISTERED: &str = "deregistration_delay.timeout_seconds";
    pub const DRAIN_UNHEALTHY: &str = "target_health_state.unhealthy.draining_interval_seconds";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BalancerKind {
    Classic,
    Network,
    Application,
    Gateway,
}

impl From<BalancerKind> for Kind {
    fn from(kind: BalancerKind) -> Self {
        match kind {
            BalancerKind::Classic => Self::ClassicBalancer,
            BalancerKind::Network | BalancerKind::Application | BalancerKind::Gateway => {
                Self::LoadBalancer
            }
        }
    }
}

impl fmt::Display for BalancerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Classic => "classic",
            Self::Network => "network",
            Self::Application => "application",
            Self::Gateway => "gateway",
        })
    }
}

pub fn scheme_name(internal: bool) -> &'static str {
    if internal {
        "internal"
    } else {
        "internet-facing"
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoadBalancer {
    /// The ARN, or a classic load balancer's name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub name: String,
    pub kind: BalancerKind,
    pub internal: bool,
    pub dualstack: bool,
    pub phase: Phase,
    pub failure: Option<String>,
    pub dns_name: String,
    /// AWS's own hosted zone for that name. Only a read tells it.
    pub dns_zone: Option<String>,
    pub subnets: BTreeSet<Id<Subnet>>,
    pub zones: BTreeSet<String>,
    pub addresses: BTreeMap<Id<Subnet>, Id<Address>>,
    pub groups: BTreeSet<Id<SecurityGroup>>,
    /// A classic load balancer's listeners, from its port to the instances'.
    pub classic_ports: BTreeMap<u16, u16>,
    pub classic_check: Option<HealthCheck>,
}

impl LoadBalancer {
    /// What to tell a user who wants it gone.
    pub(crate) fn how_to_delete(&self) -> String {
        let command = match self.kind {
            BalancerKind::Classic => "elb delete-load-balancer --load-balancer-name",
            BalancerKind::Network | BalancerKind::Application | BalancerKind::Gateway => {
                "elbv2 delete-load-balancer --load-balancer-arn"
            }
        };
        format!("delete that load balancer with `aws {command} {}`", self.id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HealthCheck {
    protocol: String,
    port: String,
    path: Option<String>,
    pub timing: CheckTiming,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckTiming {
    pub interval: i32,
    pub timeout: i32,
    pub healthy: i32,
    pub unhealthy: i32,
}

impl HealthCheck {
    /// Only HTTP and HTTPS checks have a path, and theirs defaults to `/`.
    pub fn new(protocol: &str, port: &str, path: Option<&str>, timing: CheckTiming) -> Self {
        let protocol = protocol.to_ascii_uppercase();
        let path = if protocol.starts_with("HTTP") {
            Some(path.unwrap_or("/").to_owned())
        } else {
            None
        };
        let port = match port.parse::<u16>() {
            Ok(number) => number.to_string(),
            Err(_) => port.to_owned(),
        };
        Self {
            protocol,
            port,
            path,
            timing,
        }
    }

    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// A number, or `traffic-port`.
    pub fn port(&self) -> &str {
        &self.port
    }

    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// Protocol, port and path in the form that a classic load balancer takes.
    pub fn target(&self) -> String {
        format!(
            "{}:{}{}",
            self.protocol,
            self.port,
            self.path().unwrap_or_default()
        )
    }
}

impl fmt::Display for HealthCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let CheckTiming {
            interval,
            timeout,
            healthy,
            unhealthy,
        } = self.timing;
        write!(
            f,
            "{} every {interval}s, timeout {timeout}s, up after {healthy}, down after {unhealthy}",
            self.target()
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetGroup {
    pub id: Id<Self>,
    pub tags: Tags,
    pub vpc: Id<Vpc>,
    pub name: String,
    pub port: u16,
    pub protocol: String,
    pub ipv6: bool,
    pub check: HealthCheck,
    pub balancers: BTreeSet<Id<LoadBalancer>>,
}

impl TargetGroup {
    /// Only its name tells it from one of the API's.
    pub(crate) fn is_for_an_extra_listener(&self) -> bool {
        self.name.starts_with(names::EXTRA_TARGET_PREFIX)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listener {
    pub id: Id<Self>,
    pub tags: Tags,
    pub balancer: Id<LoadBalancer>,
    pub port: u16,
    pub protocol: String,
    pub target_group: Option<Id<TargetGroup>>,
}

/// A listener of either kind of load balancer.
#[derive(Clone, Copy)]
pub(crate) struct ForwardedPort<'a> {
    pub port: u16,
    pub target_port: u16,
    /// A classic load balancer has none.
    pub group: Option<&'a TargetGroup>,
}

/// What instances are registered with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Registry {
    TargetGroup(Id<TargetGroup>),
    Classic(Id<LoadBalancer>),
}

impl Registry {
    pub fn handle(&self) -> Handle {
        match self {
            Self::TargetGroup(group) => group.handle(),
            Self::Classic(balancer) => Handle::new(Kind::ClassicBalancer, balancer),
        }
    }
}

/// An instance's place in a target group or a classic load balancer.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub id: Id<Self>,
    pub tags: Tags,
    pub registry: Registry,
    pub instance: Id<Instance>,
    pub draining: bool,
    pub health: TargetHealth,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TargetHealth {
    /// Its checks have no result yet. Those of a classic load balancer are never read.
    Unknown,
    Healthy,
    /// With AWS's reason.
    Unhealthy(String),
}

impl Target {
    /// AWS gives a target no ID, so one is made from its two ends.
    pub fn id_of(registry: &Registry, instance: &Id<Instance>) -> Id<Self> {
        Id::new(&format!("{instance:?} in {}", registry.handle().id))
    }

    pub fn new(registry: Registry, instance: Id<Instance>, draining: bool) -> Self {
        Self {
            id: Self::id_of(&registry, &instance),
            tags: Tags::new(),
            registry,
            instance,
            draining,
            health: TargetHealth::Unknown,
        }
    }
}
