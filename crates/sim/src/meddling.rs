//! What others do to a cluster.

use fastrand::Rng;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Rule, Source, Traffic};
use slackwater_plan::write::{Deletable, Ec2Deletion, Ec2Write};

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
        fn ours<'a, T: Resource + Clone>(rng: &mut Rng, table: &'a Table<T>) -> Option<&'a T> {
            rng.choice(
                table
                    .iter()
                    .filter(|it| names::owners(it.tags()).next().is_some())
                    .collect::<Vec<_>>(),
            )
        }
        let world = account.truth();
        let node_group = || {
            world
                .groups
                .iter()
                .find(|group| group.name.ends_with("-node"))
        };
        let grant = |source, text: &str| {
            Some(Ec2Write::Grant {
                group: node_group()?.id.clone(),
                rules: vec![(
                    Rule {
                        traffic: Traffic::tcp(23, 23),
                        source,
                    },
                    text.into(),
                )],
            })
        };
        let mut some_rule = || {
            rng.choice(
                node_group()?
                    .ingress
                    .iter()
                    .filter(|(_, text)| *text != FOREIGN)
                    .map(|(rule, _)| rule.clone())
                    .collect::<Vec<_>>(),
            )
        };
        let write = match self {
            Self::RevokeRule => Ec2Write::Revoke {
                group: node_group()?.id.clone(),
                rules: vec![some_rule()?],
            },
            Self::RedescribeRule => Ec2Write::Redescribe {
                group: node_group()?.id.clone(),
                rules: vec![(some_rule()?, "by hand".into())],
            },
            Self::AddStrayRule => grant(Source::Cidr(Cidr::ANY_V4), "by hand")?,
            Self::AddPrefixListRule => grant(Source::PrefixList(format!("pl-{FOREIGN}")), FOREIGN)?,
            Self::DeleteNat => Ec2Write::Delete(Ec2Deletion::NatGateway(
                ours(rng, &world.nat_gateways)?.id.clone(),
            )),
            Self::DeleteListener => {
                let deletion = ours(rng, &world.listeners)?.deletion();
                return account.meddle(deletion).ok().map(drop);
            }
            Self::RemoveTag => Ec2Write::Untag {
                on: ours(rng, &world.subnets)?.handle(),
                keys: [names::ROLE.to_owned()].into(),
            },
            Self::AddTag => Ec2Write::Tag {
                on: ours(rng, &world.groups)?.handle(),
                tags: [(FOREIGN.into(), "yes".into())].into(),
            },
            Self::ChangeAttribute => Ec2Write::SetVpcAttributes {
                vpc: ours(rng, &world.vpcs)?.id.clone(),
                attributes: [(attribute::DNS_HOSTNAMES.into(), "false".into())].into(),
            },
            Self::AddPeeringRoute => {
                let table = ours(rng, &world.route_tables)
                    .filter(|table| !table.subnets.is_empty())?
                    .id
                    .clone();
                Ec2Write::SetRoute {
                    table,
                    destination: "172.16.0.0/12".parse().ok()?,
                    target: RouteTarget::Other(format!("pcx-{FOREIGN}")),
                    replace: false,
                }
            }
            Self::DeleteRoute => {
                let table = ours(rng, &world.route_tables)?;
                account.tamper(|world| {
                    drop(
                        world
                            .route_tables
                            .get_mut(&table.id)
                            .unwrap()
                            .routes
                            .remove(&Cidr::ANY_V4),
                    )
                });
                return Some(());
            }
        };
        account.meddle(write).ok().map(drop)
    }
}
