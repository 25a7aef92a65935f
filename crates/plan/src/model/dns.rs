//! Route 53's zones and records. Every name here is in lower case, and has no dot at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{LoadBalancer, Vpc};
use crate::value::{Id, RawId, Tags};

/// The form in which domain names are compared.
pub fn canonical_name(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

/// `api.example.com`, then `example.com`, then `com`.
pub(crate) fn name_and_parents(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostedZone {
    pub id: Id<Self>,
    /// Never read.
    pub tags: Tags,
    pub name: String,
    pub private: bool,
}

/// Such as "private zone example.com (Z123)".
impl fmt::Display for HostedZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let visibility = if self.private { "private" } else { "public" };
        write!(f, "{visibility} zone {} ({})", self.name, self.id)
    }
}

/// It lets a VPC resolve the names of a private zone.
#[derive(Clone, Debug, PartialEq)]
pub struct ZoneAssociation {
    pub id: Id<Self>,
    pub tags: Tags,
    pub zone: Id<HostedZone>,
    pub vpc: Id<Vpc>,
}

impl ZoneAssociation {
    /// AWS gives it no ID, so one is made from its two ends.
    pub fn id_of(zone: &Id<HostedZone>, vpc: &Id<Vpc>) -> Id<Self> {
        Id::new(&format!("{zone}/{vpc}"))
    }
}

/// The record sets that decide which addresses one name has in one zone.
#[derive(Clone, Debug, PartialEq)]
pub struct DnsRecord {
    pub id: Id<Self>,
    /// Records have none.
    pub tags: Tags,
    pub zone: Id<HostedZone>,
    pub name: String,
    pub claim: Option<NameClaim>,
    pub aliases: Aliases,
    /// The types of the sets that are of no form that we write, and leave no room for ours.
    pub others: BTreeSet<String>,
}

impl DnsRecord {
    pub fn empty(zone: &Id<HostedZone>, name: &str) -> Self {
        Self {
            id: Self::id_of(zone, name),
            tags: Tags::new(),
            zone: zone.clone(),
            name: name.into(),
            claim: None,
            aliases: Aliases::new(),
            others: BTreeSet::new(),
        }
    }

    pub fn id_of(zone: &Id<HostedZone>, name: &str) -> Id<Self> {
        Id::new(&format!("{zone}/{name}"))
    }

    pub fn zone_and_name(id: &str) -> Option<(Id<HostedZone>, &str)> {
        let (zone, name) = id.split_once('/')?;
        Some((Id::new(zone), name))
    }

    pub fn points_at(&self, balancer: &LoadBalancer) -> bool {
        self.aliases.values().any(|alias| alias.target.is(balancer))
    }
}

/// Records take no tags, so a TXT record beside ours says whose they are. Its name and text are stored in users' zones,
/// and may never change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NameClaim {
    pub cluster: String,
    pub vpc: Id<Vpc>,
    /// A deletion must repeat it.
    pub ttl: i64,
}

impl NameClaim {
    /// Goes before the name that is claimed.
    pub const PREFIX: &str = "_slackwater.";

    pub fn new(cluster: &str, vpc: &Id<Vpc>) -> Self {
        Self {
            cluster: cluster.into(),
            vpc: vpc.clone(),
            ttl: 300,
        }
    }

    /// The inverse of [`fmt::Display`].
    pub fn parse(value: &str, ttl: i64) -> Option<Self> {
        let text = value.strip_prefix("\"cluster=")?.strip_suffix('"')?;
        let (cluster, vpc) = text.split_once(" vpc=")?;
        Some(Self {
            cluster: cluster.into(),
            vpc: Id::new(vpc),
            ttl,
        })
    }
}

/// The value of the TXT record.
impl fmt::Display for NameClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"cluster={} vpc={}\"", self.cluster, self.vpc)
    }
}

pub type Aliases = BTreeMap<AddressType, Alias>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AddressType {
    A,
    Aaaa,
}

impl AddressType {
    pub fn name(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::Aaaa => "AAAA",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    pub target: AliasTarget,
    pub evaluates_health: bool,
}

/// AWS's own hosted zone for a load balancer and its DNS name, joined by a slash. Like an ID, it is pending until that
/// load balancer exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AliasTarget(pub RawId);

impl AliasTarget {
    pub fn new(zone: &str, dns_name: &str) -> Self {
        Self(
            format!("{zone}/{}", canonical_name(dns_name))
                .as_str()
                .into(),
        )
    }

    /// Absent until a read has shown the load balancer.
    pub fn of(balancer: &LoadBalancer) -> Option<Self> {
        Some(Self::new(balancer.dns_zone.as_ref()?, &balancer.dns_name))
    }

    pub fn zone_and_name(&self) -> Option<(&str, &str)> {
        self.0.known()?.split_once('/')
    }

    /// AWS's console puts `dualstack.` before the name.
    pub fn is(&self, balancer: &LoadBalancer) -> bool {
        self.zone_and_name().is_some_and(|(_, name)| {
            let name = name.strip_prefix("dualstack.").unwrap_or(name);
            name.eq_ignore_ascii_case(&balancer.dns_name)
        })
    }
}

/// Its DNS name.
impl fmt::Display for AliasTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.zone_and_name() {
            Some((_, name)) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}
