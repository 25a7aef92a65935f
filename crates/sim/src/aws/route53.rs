//! Route 53: zones that are there from the start, and what it refuses of records and associations.

use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{DnsWrite, NewAliases};

use super::Account;

impl Account {
    /// A private one is associated with a VPC of someone else's, as AWS demands.
    pub fn add_hosted_zone(&self, name: &str, private: bool) -> Id<HostedZone> {
        let id: Id<HostedZone> = self.state().new_id(Kind::HostedZone).typed();
        self.tamper(|world| {
            world.hosted_zones.add(HostedZone {
                id: id.clone(),
                tags: Tags::new(),
                name: name.into(),
                private,
            });
            if private {
                let vpc = Id::new("vpc-elsewhere");
                world.zone_associations.add(ZoneAssociation {
                    id: ZoneAssociation::id_of(&id, &vpc),
                    tags: Tags::new(),
                    zone: id.clone(),
                    vpc,
                });
            }
        });
        id
    }
}

pub(super) fn check(world: &Inventory, write: &DnsWrite) -> Result<(), Error> {
    let refuse = |code, message| Err(Error::aws(Service::Route53, code, message));
    let refuse_batch = |message| refuse("InvalidChangeBatch", message);
    let check_target = |new: &NewAliases| {
        let is_it =
            |balancer: &LoadBalancer| AliasTarget::of(balancer).as_ref() == Some(&new.target);
        if world.balancers.iter().any(is_it) {
            return Ok(());
        }
        refuse_batch("Tried to create an alias that targets it, but that target was not found")
    };
    let associations_of = |zone| {
        world
            .zone_associations
            .iter()
            .filter(move |association| association.zone == zone)
    };
    match write {
        DnsWrite::CreateRecord { at, new, .. } => match world.dns_records.get(&at.id()) {
            Some(_) => refuse_batch("Tried to create resource record set but it already exists"),
            None => check_target(new),
        },
        DnsWrite::MoveRecord { at, old, new } => match world.dns_records.get(&at.id()) {
            Some(record) if record.aliases == *old => check_target(new),
            Some(_) | None => refuse_batch("the values provided do not match the current values"),
        },
        DnsWrite::DeleteRecord { at, claim, old } => match world.dns_records.get(&at.id()) {
            Some(record) if record.aliases == *old && record.claim.as_ref() == Some(claim) => {
                Ok(())
            }
            Some(_) | None => {
                refuse_batch("Tried to delete resource record set but it was not found")
            }
        },
        DnsWrite::Associate { zone, vpc } => {
            if associations_of(zone.clone()).any(|association| association.vpc == *vpc) {
                return refuse("ConflictingDomainExists", "It is associated already.");
            }
            Ok(())
        }
        DnsWrite::Disassociate { zone, vpc } => {
            if associations_of(zone.clone()).all(|association| association.vpc != *vpc) {
                return refuse("VPCAssociationNotFound", "It is not associated.");
            }
            if associations_of(zone.clone()).count() == 1 {
                return refuse("LastVPCAssociation", "It is the last.");
            }
            Ok(())
        }
    }
}
