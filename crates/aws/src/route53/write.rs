//! Each write as its Route 53 call.

use aws_sdk_route53::types::{self as sdk, ChangeAction};
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{DnsWrite, Receipt, RecordPlace};

use crate::call::{done, send};
use crate::pacing::Api;
use crate::{Aws, invalid};

impl Aws {
    pub(crate) async fn write_route53(&self, api: Api, write: &DnsWrite) -> Result<Receipt, Error> {
        match write {
            DnsWrite::CreateRecord { at, claim, new } => {
                let mut created = alias_sets(at, &new.aliases())?;
                created.push(claim_set(at, claim)?);
                self.replace_sets(api, at, Vec::new(), created).await
            }
            DnsWrite::MoveRecord { at, old, new } => {
                self.replace_sets(
                    api,
                    at,
                    alias_sets(at, old)?,
                    alias_sets(at, &new.aliases())?,
                )
                .await
            }
            DnsWrite::DeleteRecord { at, claim, old } => {
                let mut deleted = alias_sets(at, old)?;
                deleted.push(claim_set(at, claim)?);
                self.replace_sets(api, at, deleted, Vec::new()).await
            }
            DnsWrite::Associate { zone, vpc } => {
                let request = self
                    .route53()
                    .associate_vpc_with_hosted_zone()
                    .hosted_zone_id(zone.to_string())
                    .vpc(self.in_region(vpc));
                send!(self, api, request)?;
                Ok(Receipt::of(&ZoneAssociation::id_of(zone, vpc).to_string()))
            }
            DnsWrite::Disassociate { zone, vpc } => {
                let request = self
                    .route53()
                    .disassociate_vpc_from_hosted_zone()
                    .hosted_zone_id(zone.to_string())
                    .vpc(self.in_region(vpc));
                done!(self, api, request)
            }
        }
    }

    /// AWS makes all of a batch's changes at once, or none.
    async fn replace_sets(
        &self,
        api: Api,
        at: &RecordPlace,
        deleted: Vec<sdk::ResourceRecordSet>,
        created: Vec<sdk::ResourceRecordSet>,
    ) -> Result<Receipt, Error> {
        let mut batch = sdk::ChangeBatch::builder();
        for (action, sets) in [
            (ChangeAction::Delete, deleted),
            (ChangeAction::Create, created),
        ] {
            for set in sets {
                let change = sdk::Change::builder()
                    .action(action.clone())
                    .resource_record_set(set);
                batch = batch.changes(change.build().map_err(invalid)?);
            }
        }
        let request = self
            .route53()
            .change_resource_record_sets()
            .hosted_zone_id(at.zone.to_string())
            .change_batch(batch.build().map_err(invalid)?);
        done!(self, api, request)
    }

    fn in_region(&self, vpc: &Id<Vpc>) -> sdk::Vpc {
        sdk::Vpc::builder()
            .vpc_id(vpc.to_string())
            .vpc_region(self.caller.region.as_str().into())
            .build()
    }
}

fn alias_sets(at: &RecordPlace, aliases: &Aliases) -> Result<Vec<sdk::ResourceRecordSet>, Error> {
    let mut sets = Vec::new();
    for (kind, alias) in aliases {
        let (zone, dns_name) = alias
            .target
            .zone_and_name()
            .ok_or_else(|| invalid("an alias has no target"))?;
        let target = sdk::AliasTarget::builder()
            .hosted_zone_id(zone)
            .dns_name(format!("{dns_name}."))
            .evaluate_target_health(alias.evaluates_health);
        let set = sdk::ResourceRecordSet::builder()
            .name(&at.name)
            .r#type(kind.name().into())
            .alias_target(target.build().map_err(invalid)?);
        sets.push(set.build().map_err(invalid)?);
    }
    Ok(sets)
}

fn claim_set(at: &RecordPlace, claim: &NameClaim) -> Result<sdk::ResourceRecordSet, Error> {
    let value = sdk::ResourceRecord::builder().value(claim.to_string());
    sdk::ResourceRecordSet::builder()
        .name(format!("{}{}", NameClaim::PREFIX, at.name))
        .r#type(sdk::RrType::Txt)
        .ttl(claim.ttl)
        .resource_records(value.build().map_err(invalid)?)
        .build()
        .map_err(invalid)
}
