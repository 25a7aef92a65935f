//! The writes of Route 53. Those of records are batches that repeat what they replace, so AWS refuses one as a whole if
//! someone else got there first.

use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget, describe};
use crate::Line;
use crate::model::*;
use crate::value::{Id, RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DnsWrite {
    CreateRecord {
        at: RecordPlace,
        claim: NameClaim,
        new: NewAliases,
    },
    MoveRecord {
        at: RecordPlace,
        old: Aliases,
        new: NewAliases,
    },
    DeleteRecord {
        at: RecordPlace,
        claim: NameClaim,
        old: Aliases,
    },
    Associate {
        zone: Id<HostedZone>,
        vpc: Id<Vpc>,
    },
    Disassociate {
        zone: Id<HostedZone>,
        vpc: Id<Vpc>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordPlace {
    pub zone: Id<HostedZone>,
    pub name: String,
}

impl RecordPlace {
    pub fn of(record: &DnsRecord) -> Self {
        Self {
            zone: record.zone.clone(),
            name: record.name.clone(),
        }
    }

    pub fn id(&self) -> Id<DnsRecord> {
        DnsRecord::id_of(&self.zone, &self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewAliases {
    pub target: AliasTarget,
    pub ipv6: bool,
    /// How a plan refers to the target, whose DNS name may not be known yet.
    pub balancer: String,
}

impl NewAliases {
    pub fn aliases(&self) -> Aliases {
        // There is no other answer to fail over to.
        let alias = Alias {
            target: self.target.clone(),
            evaluates_health: false,
        };
        let mut aliases = Aliases::from([(AddressType::A, alias.clone())]);
        if self.ipv6 {
            aliases.insert(AddressType::Aaaa, alias);
        }
        aliases
    }

    fn describe(&self, old: &Aliases) -> Vec<Line> {
        let new = self.aliases();
        let mut lines = Vec::new();
        for kind in new.keys() {
            let before = old.get(kind).map(|alias| &alias.target);
            lines.push(Line::set(
                format!("alias {}", kind.name()),
                before,
                &self.balancer,
            ));
        }
        for (kind, alias) in old.iter().filter(|(kind, _)| !new.contains_key(kind)) {
            lines.push(Line::unset(
                format!("alias {}", kind.name()),
                Some(&alias.target),
            ));
        }
        lines
    }
}

impl ServiceWrite for DnsWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::CreateRecord { .. } | Self::MoveRecord { .. } | Self::DeleteRecord { .. } => {
                "route53:ChangeResourceRecordSets"
            }
            Self::Associate { .. } => "route53:AssociateVPCWithHostedZone",
            Self::Disassociate { .. } => "route53:DisassociateVPCFromHostedZone",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::CreateRecord { at, .. } => WriteTarget::NewNamed(at.id().handle()),
            Self::MoveRecord { at, .. } => WriteTarget::Changed(at.id().handle()),
            Self::DeleteRecord { at, .. } => WriteTarget::Deleted(at.id().handle()),
            Self::Associate { .. } => WriteTarget::New(Kind::ZoneAssociation),
            Self::Disassociate { zone, vpc } => {
                WriteTarget::Deleted(ZoneAssociation::id_of(zone, vpc).handle())
            }
        }
    }

    fn repeat(&self) -> Repeat {
        match self {
            Self::CreateRecord { .. }
            | Self::MoveRecord { .. }
            | Self::DeleteRecord { .. }
            | Self::Associate { .. }
            | Self::Disassociate { .. } => Repeat::Harmless,
        }
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateRecord { .. }
            | Self::MoveRecord { .. }
            | Self::DeleteRecord { .. }
            | Self::Associate { .. }
            | Self::Disassociate { .. } => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::CreateRecord { claim, new, .. } => {
                vec![(&mut claim.vpc).into(), Reference::Value(&mut new.target.0)]
            }
            Self::MoveRecord { new, .. } => vec![Reference::Value(&mut new.target.0)],
            Self::Associate { vpc, .. } => vec![vpc.into()],
            Self::DeleteRecord { .. } | Self::Disassociate { .. } => Vec::new(),
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        match self {
            Self::CreateRecord { at, new, .. } => {
                let mut lines = vec![Line::add(format!("in {}", describe_zone(before, &at.zone)))];
                lines.extend(new.describe(&Aliases::new()));
                let claim = format!(
                    "TXT {}{}, which says whose it is",
                    NameClaim::PREFIX,
                    at.name
                );
                lines.push(Line::add(claim));
                lines
            }
            Self::MoveRecord { old, new, .. } => new.describe(old),
            Self::Associate { zone, vpc } => vec![Line::add(format!(
                "{} resolves names by {}",
                describe::label(before, vpc),
                describe_zone(before, zone)
            ))],
            Self::DeleteRecord { .. } | Self::Disassociate { .. } => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, id: &RawId, _receipt: &Receipt) {
        match self {
            Self::CreateRecord { at, claim, new } => world.dns_records.add(DnsRecord {
                claim: Some(claim.clone()),
                aliases: new.aliases(),
                ..DnsRecord::empty(&at.zone, &at.name)
            }),
            Self::MoveRecord { at, new, .. } => {
                world
                    .dns_records
                    .update(&at.id(), |record| record.aliases = new.aliases());
            }
            Self::DeleteRecord { at, claim, .. } => delete_record(world, &at.id(), claim),
            Self::Associate { zone, vpc } => world.zone_associations.add(ZoneAssociation {
                id: id.typed(),
                tags: Tags::new(),
                zone: zone.clone(),
                vpc: vpc.clone(),
            }),
            Self::Disassociate { zone, vpc } => {
                world.remove(&ZoneAssociation::id_of(zone, vpc).handle());
            }
        }
    }
}

fn describe_zone(world: &Inventory, id: &Id<HostedZone>) -> String {
    match world.hosted_zones.get(id) {
        Some(zone) => zone.to_string(),
        None => id.handle().to_string(),
    }
}

/// What others have put under the name stays.
fn delete_record(world: &mut Inventory, id: &Id<DnsRecord>, claim: &NameClaim) {
    let Some(record) = world.dns_records.get_mut(id) else {
        return;
    };
    if record.claim.as_ref() != Some(claim) {
        return;
    }
    record.claim = None;
    record.aliases.clear();
    if record.others.is_empty() {
        world.remove(&id.handle());
    }
}
