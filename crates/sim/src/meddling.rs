//! What others do to a cluster.

use fastrand::Rng;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Traffic};
use slackwater_plan::write::{Deletable, Ec2Write, Write};

use crate::Account;
use crate::guard::FOREIGN;

/// Each must be undone, apart from the last three, which must stay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meddling {
    RevokeRule,
    RedescribeRule,
    AddStrayRule,
    DeleteRoute,
    DeleteNat,
    DeleteListener,
    RemoveTag,
    ChangeAttribute,
    AddTag,
    AddPeeringRoute,
    AddPrefixListRule,
}

impl Meddling {
    pub const UNDONE: [Self; 8] = [
        Self::RevokeRule,
        Self::RedescribeRule,
        Self::AddStrayRule,
        Self::DeleteRoute,
        Self::DeleteNat,
        Self::DeleteListener,
        Self::RemoveTag,
        Self::ChangeAttribute,
    ];
    pub const KEPT: [Self; 3] = [Self::AddTag, Self::AddPeeringRoute, Self::AddPrefixListRule];

    /// Yields nothing if the cluster lacks what it takes.
    pub fn commit(self, account: &Account, rng: &mut Rng) -> Option<()> {
        let world = &account.truth();
        let write: Write = match self {
            Self::RevokeRule => {
                let (group, rule) = pick_node_rule(rng, world)?;
                let rules = vec![rule];
                Ec2Write::Revoke { group, rules }.into()
            }
            Self::RedescribeRule => {
                let (group, rule) = pick_node_rule(rng, world)?;
                let rules = vec![(rule, "by hand".into())];
                Ec2Write::Redescribe { group, rules }.into()
            }
            Self::AddStrayRule => open_telnet(world, Source::Cidr(Cidr::ANY_V4), "by hand")?,
            Self::AddPrefixListRule => {
                open_telnet(world, Source::PrefixList(format!("pl-{FOREIGN}")), FOREIGN)?
            }
            Self::DeleteNat => pick_owned(rng, &world.nat_gateways)?.deletion(),
            Self::DeleteListener => pick_owned(rng, &world.listeners)?.deletion(),
            Self::RemoveTag => {
                let on = pick_owned(rng, &world.subnets)?.handle();
                let keys = [names::ROLE.to_owned()].into();
                Ec2Write::Untag { on, keys }.into()
            }
            Self::AddTag => {
                let on = pick_owned(rng, &world.groups)?.handle();
                let tags = [(FOREIGN.into(), "yes".into())].into();
                Ec2Write::Tag { on, tags }.into()
            }
            Self::ChangeAttribute => {
                let vpc = pick_owned(rng, &world.vpcs)?.id.clone();
                let attributes = [(attribute::DNS_HOSTNAMES.into(), "false".into())].into();
                Ec2Write::SetVpcAttributes { vpc, attributes }.into()
            }
            Self::AddPeeringRoute => peering_route(pick_owned(rng, &world.route_tables)?)?,
            Self::DeleteRoute => {
                let id = &pick_owned(rng, &world.route_tables)?.id;
                account.tamper(|world| {
                    let table = world.route_tables.get_mut(id).unwrap();
                    table.routes.remove(&Cidr::ANY_V4);
                });
                return Some(());
            }
        };
        account.meddle(write).ok()?;
        Some(())
    }
}

/// Allocates another address with the tags of the first.
pub fn add_spare_address(account: &Account) {
    let world = account.truth();
    let tags = world.addresses.iter().next().unwrap().tags.clone();
    account
        .meddle(Ec2Write::AllocateAddress { pool: None, tags })
        .unwrap();
}

fn pick_owned<'a, T: Resource + Clone>(rng: &mut Rng, table: &'a Table<T>) -> Option<&'a T> {
    let has_owner = |resource: &&T| names::owners(resource.tags()).next().is_some();
    let owned: Vec<_> = table.iter().filter(has_owner).collect();
    rng.choice(owned)
}

fn node_group(world: &Inventory) -> Option<&SecurityGroup> {
    let mut groups = world.groups.iter();
    groups.find(|group| group.name.ends_with("-node"))
}

/// One that the cluster wants, with its group.
fn pick_node_rule(rng: &mut Rng, world: &Inventory) -> Option<(Id<SecurityGroup>, Rule)> {
    let group = node_group(world)?;
    let rules = group.ingress.iter();
    let ours: Vec<_> = rules.filter(|(_, text)| *text != FOREIGN).collect();
    let (rule, _) = rng.choice(ours)?;
    Some((group.id.clone(), rule.clone()))
}

fn open_telnet(world: &Inventory, source: Source, description: &str) -> Option<Write> {
    let group = node_group(world)?.id.clone();
    let traffic = Traffic::tcp(23, 23);
    let rules = vec![(Rule { traffic, source }, description.into())];
    Some(Ec2Write::Grant { group, rules }.into())
}

/// Only a table that serves a subnet must keep it.
fn peering_route(table: &RouteTable) -> Option<Write> {
    if table.subnets.is_empty() {
        return None;
    }
    let route = Ec2Write::SetRoute {
        table: table.id.clone(),
        destination: "172.16.0.0/12".parse().unwrap(),
        target: RouteTarget::Other(format!("pcx-{FOREIGN}")),
        replace: false,
    };
    Some(route.into())
}
