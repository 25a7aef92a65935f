//! Follows packets through the account as it truly is, after every change: from a client to the API, and from each
//! machine to the API and out. It knows nothing of specs or plans.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Source, Traffic};
use tokio::time::Instant;

/// Route 53 serves an old alias for up to a minute, and a resolver keeps that answer for another.
const CACHED_FOR: Duration = Duration::from_secs(120);

/// A machine keeps the public address of one of AWS's services for this long.
const ADDRESS_CACHED_FOR: Duration = Duration::from_secs(60);

/// What must work at every moment.
#[derive(Clone, Debug)]
pub struct Promised {
    /// The cluster's endpoint.
    pub host: String,
    pub port: u16,
    /// The AWS services that machines call. Without any, they must reach the whole internet.
    pub services: Vec<&'static str>,
}

pub(crate) struct Watch {
    promised: Promised,
    /// The load balancers that the host has led to, each with the time when it stopped. That is absent while it does.
    answers: BTreeMap<String, Option<Instant>>,
    /// An endpoint that is being changed goes on serving.
    serving: BTreeSet<Id<Endpoint>>,
    /// For each service with private DNS, when it got that, unless it had it from the start. Absent before the first check.
    private_since: Option<BTreeMap<String, Option<Instant>>>,
}

type Verdict = Result<(), String>;

fn need(holds: bool, otherwise: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Watch {
    pub fn new(promised: Promised) -> Self {
        Self {
            promised,
            answers: BTreeMap::new(),
            serving: BTreeSet::new(),
            private_since: None,
        }
    }

    pub fn check(&mut self, world: &Inventory, now: Instant) {
        let ready = world
            .endpoints
            .iter()
            .filter(|endpoint| endpoint.phase == Phase::Ready);
        self.serving
            .extend(ready.map(|endpoint| endpoint.id.clone()));
        self.resolve(world, now);
        self.note_private_dns(world, now);
        if let Err(why) = self.follow_all(world, now) {
            panic!("traffic is cut: {why}");
        }
    }

    fn resolve(&mut self, world: &Inventory, now: Instant) {
        let host = &self.promised.host;
        let record = world.dns_records.iter().find(|record| record.name == *host);
        let alias = record.and_then(|record| record.aliases.get(&AddressType::A));
        let answer = alias.map_or(host.clone(), |alias| alias.target.to_string());
        for ended in self.answers.values_mut() {
            ended.get_or_insert(now);
        }
        self.answers.insert(answer, None);
        self.answers
            .retain(|_, ended| ended.is_none_or(|ended| now < ended + CACHED_FOR));
    }

    fn note_private_dns(&mut self, world: &Inventory, now: Instant) {
        let since = self.private_since.as_ref().map(|_| now);
        let known = self.private_since.get_or_insert_default();
        for endpoint in world.endpoints.iter() {
            if endpoint
                .interfaces
                .as_ref()
                .is_some_and(|interfaces| interfaces.private_dns)
            {
                known.entry(endpoint.service.clone()).or_insert(since);
            }
        }
    }

    fn follow_all(&self, world: &Inventory, now: Instant) -> Verdict {
        let running = world
            .instances
            .iter()
            .filter(|instance| instance.state == InstanceState::Running);
        let subnets: BTreeSet<_> = running
            .filter_map(|instance| instance.subnet.as_ref())
            .collect();
        need(!subnets.is_empty(), "there is no machine to watch")?;
        let subnets = subnets.iter().map(|id| world.subnets.get(id).unwrap());

        for name in self.answers.keys() {
            let balancer = world
                .balancers
                .iter()
                .find(|balancer| balancer.dns_name == *name);
            let balancer = balancer.ok_or(format!("{name} leads nowhere"))?;
            self.follow_through(world, balancer)?;
            for subnet in subnets.clone() {
                self.follow_to_api(world, subnet, balancer)?;
            }
        }
        for subnet in subnets {
            let mut switched = self
                .private_since
                .iter()
                .flat_map(BTreeMap::values)
                .flatten();
            if self.promised.services.is_empty()
                || switched.any(|since| now < *since + ADDRESS_CACHED_FOR)
            {
                public_address(world, subnet)?;
            }
            let with_endpoints = world
                .endpoints
                .iter()
                .filter_map(|endpoint| endpoint.service.split_once("us-east-2."));
            for service in self
                .promised
                .services
                .iter()
                .copied()
                .chain(with_endpoints.map(|(_, service)| service))
            {
                self.follow_to_service(world, subnet, service)?;
            }
        }
        Ok(())
    }

    /// From the load balancer to a control-plane machine.
    fn follow_through(&self, world: &Inventory, balancer: &LoadBalancer) -> Verdict {
        let name = &balancer.name;
        let port = self.promised.port;
        need(
            balancer.phase == Phase::Ready,
            format!("{name} is not ready"),
        )?;
        for subnet in &balancer.subnets {
            need(
                balancer.internal || is_public(world, subnet),
                format!("{name} is in {subnet}, which has no way to the internet"),
            )?;
        }
        let registry = if balancer.kind == BalancerKind::Classic {
            need(
                balancer.classic_ports.contains_key(&port),
                format!("{name} does not listen"),
            )?;
            Registry::Classic(balancer.id.clone())
        } else {
            let listener = world
                .listeners
                .under(&balancer.id)
                .find(|listener| listener.port == port);
            let group = listener.and_then(|listener| listener.target_group.clone());
            Registry::TargetGroup(group.ok_or(format!("{name} does not listen"))?)
        };
        let serves = |target: &Target| {
            let is_checked =
                balancer.kind == BalancerKind::Classic || target.health == TargetHealth::Healthy;
            let machine = world.instances.get(&target.instance).unwrap();
            let is_admitted = machine.interfaces.iter().any(|interface| {
                balancer.groups.iter().any(|group| {
                    admits(
                        world,
                        &interface.groups,
                        6443,
                        &Source::Group(group.clone()),
                    )
                })
            });
            target.registry == registry
                && !target.draining
                && is_checked
                && is_admitted
                && balancer.zones.contains(&machine.zone)
        };
        need(
            world.targets.iter().any(serves),
            format!("{name} has no healthy machine behind it"),
        )
    }

    fn follow_to_api(
        &self,
        world: &Inventory,
        subnet: &Subnet,
        balancer: &LoadBalancer,
    ) -> Verdict {
        if let Some(record) = world
            .dns_records
            .iter()
            .find(|record| record.name == self.promised.host)
        {
            let mut associations = world.zone_associations.iter();
            let is_visible = !world.hosted_zones.get(&record.zone).unwrap().private
                || associations.any(|association| {
                    association.zone == record.zone && association.vpc == subnet.vpc
                });
            need(is_visible, "the VPC cannot resolve the API's name")?;
        }
        let source = if balancer.internal {
            subnet.cidr.unwrap()
        } else {
            public_address(world, subnet)?
        };
        need(
            admits(
                world,
                &balancer.groups,
                self.promised.port,
                &Source::Cidr(source),
            ),
            format!(
                "{} does not admit {source}, from which machines in {} come",
                balancer.name, subnet.zone
            ),
        )
    }

    /// An endpoint with private DNS is the only way to its service.
    fn follow_to_service(&self, world: &Inventory, subnet: &Subnet, service: &str) -> Verdict {
        let endpoints = world.endpoints.iter();
        let endpoints = endpoints.filter(|endpoint| {
            endpoint.phase.is_live() && endpoint.service.ends_with(&format!("2.{service}"))
        });
        for endpoint in endpoints {
            match &endpoint.interfaces {
                Some(interfaces) if interfaces.private_dns => {
                    let is_admitted = admits(
                        world,
                        &interfaces.groups,
                        443,
                        &Source::Cidr(subnet.cidr.unwrap()),
                    );
                    let works = self.serving.contains(&endpoint.id)
                        && !interfaces.subnets.is_empty()
                        && is_admitted;
                    return need(
                        works,
                        format!("the name of {service} leads to an endpoint that does not serve"),
                    );
                }
                None if world
                    .route_table_of(&subnet.id)
                    .is_some_and(|table| endpoint.route_tables.contains(&table.id)) =>
                {
                    return Ok(());
                }
                Some(_) | None => {}
            }
        }
        public_address(world, subnet)
            .map(drop)
            .map_err(|why| format!("{service} is out of reach: {why}"))
    }
}

fn default_route<'a>(world: &'a Inventory, subnet: &Id<Subnet>) -> Option<&'a RouteTarget> {
    Some(
        &world
            .route_table_of(subnet)?
            .routes
            .get(&Cidr::ANY_V4)?
            .target,
    )
}

fn is_public(world: &Inventory, subnet: &Id<Subnet>) -> bool {
    let Some(RouteTarget::Gateway(GatewayKind::Internet, id)) = default_route(world, subnet) else {
        return false;
    };
    world
        .gateways
        .get(id)
        .is_some_and(|gateway| gateway.vpc.is_some())
}

/// Where the internet sees a private subnet's traffic come from.
fn public_address(world: &Inventory, subnet: &Subnet) -> Result<Cidr, String> {
    let zone = &subnet.zone;
    let Some(RouteTarget::Nat(id)) = default_route(world, &subnet.id) else {
        return Err(format!("machines in {zone} have no route out"));
    };
    let works = |nat: &&NatGateway| nat.phase == Phase::Ready && is_public(world, &nat.subnet);
    let nat = world.nat_gateways.get(id).filter(works);
    nat.and_then(|nat| nat.ip).ok_or(format!(
        "machines in {zone} are routed to a gateway that does not work"
    ))
}

fn admits(
    world: &Inventory,
    groups: &BTreeSet<Id<SecurityGroup>>,
    port: u16,
    source: &Source,
) -> bool {
    let mut rules = groups
        .iter()
        .flat_map(|id| world.groups.get(id).unwrap().ingress.keys());
    rules.any(|rule| {
        let is_from_it = match (&rule.source, source) {
            (Source::Cidr(admitted), Source::Cidr(source)) => admitted.contains(source),
            (admitted, source) => admitted == source,
        };
        is_from_it && rule.traffic.contains(&Traffic::tcp(port, port))
    })
}
