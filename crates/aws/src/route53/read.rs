//! Zones, their VPCs, and their record sets in our terms.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_route53::types as sdk;
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use super::api;
use crate::call::{found, repeated_page, send};
use crate::{Aws, ids_of, merged, parents, table};

impl Aws {
    pub(crate) async fn read_hosted_zones(&self, query: &Query) -> Result<Inventory, Error> {
        let mut zones = Vec::new();
        let mut marker = None;
        loop {
            let request = self
                .route53()
                .list_hosted_zones()
                .set_marker(marker.clone());
            let page = send!(self, api(query.action()), request)?;
            zones.extend(page.hosted_zones);
            if !page.is_truncated {
                return Ok(table(zones, hosted_zone));
            }
            if page.next_marker.is_none() || page.next_marker == marker {
                return Err(repeated_page());
            }
            marker = page.next_marker;
        }
    }

    pub(crate) async fn read_zone_associations(&self, query: &Query) -> Result<Inventory, Error> {
        let read = async |zone: &Handle| {
            let request = self.route53().get_hosted_zone().id(zone.id.to_string());
            let reply = found(send!(self, api(query.action()), request))?;
            let vpcs = reply.and_then(|reply| reply.vpcs).unwrap_or_default();
            Ok::<_, Error>(table(
                vpcs.into_iter().map(|vpc| (zone.id.typed(), vpc)),
                association,
            ))
        };
        Ok(merged(try_join_all(parents(query)?.map(read)).await?))
    }

    pub(crate) async fn read_dns_records(&self, query: &Query) -> Result<Inventory, Error> {
        let mut names_by_zone = BTreeMap::<_, BTreeSet<_>>::new();
        for (zone, name) in ids_of(query)?
            .into_iter()
            .filter_map(DnsRecord::zone_and_name)
        {
            names_by_zone.entry(zone).or_default().insert(name);
        }
        let read = async |(zone, names)| {
            let sets = found(self.record_sets(query, &zone, &names).await)?.unwrap_or_default();
            let records: Table<_> = names
                .iter()
                .filter_map(|name| record(&zone, name, &sets))
                .collect();
            Ok::<_, Error>(Inventory::from(records))
        };
        Ok(merged(
            try_join_all(names_by_zone.into_iter().map(read)).await?,
        ))
    }

    /// Those of `names` and of their claims, by name.
    async fn record_sets(
        &self,
        query: &Query,
        zone: &Id<HostedZone>,
        names: &BTreeSet<&str>,
    ) -> Result<SetsByName, Error> {
        let mut sets = SetsByName::new();
        let mut start = (None, None, None);
        loop {
            let (name, kind, identifier) = start.clone();
            let request = self
                .route53()
                .list_resource_record_sets()
                .hosted_zone_id(zone.to_string())
                .set_start_record_name(name)
                .set_start_record_type(kind)
                .set_start_record_identifier(identifier);
            let page = send!(self, api(query.action()), request)?;
            for set in page.resource_record_sets {
                let name = canonical_name(&set.name);
                if names.contains(name.strip_prefix(NameClaim::PREFIX).unwrap_or(&name)) {
                    sets.entry(name).or_default().push(set);
                }
            }
            if !page.is_truncated {
                return Ok(sets);
            }
            let next = (
                page.next_record_name,
                page.next_record_type,
                page.next_record_identifier,
            );
            if next.0.is_none() || next == start {
                return Err(repeated_page());
            }
            start = next;
        }
    }
}

type SetsByName = BTreeMap<String, Vec<sdk::ResourceRecordSet>>;

/// Absent for one that another service keeps, such as Cloud Map, since nobody else can write to it.
fn hosted_zone(zone: sdk::HostedZone) -> Option<HostedZone> {
    if zone.linked_service.is_some() {
        return None;
    }
    Some(HostedZone {
        id: Id::new(zone.id.trim_start_matches("/hostedzone/")),
        tags: Tags::new(),
        name: canonical_name(&zone.name),
        private: zone.config.is_some_and(|config| config.private_zone),
    })
}

fn association((zone, vpc): (Id<HostedZone>, sdk::Vpc)) -> Option<ZoneAssociation> {
    let vpc = Id::new(vpc.vpc_id()?);
    Some(ZoneAssociation {
        id: ZoneAssociation::id_of(&zone, &vpc),
        tags: Tags::new(),
        zone,
        vpc,
    })
}

/// Absent if the name has only sets that can stand beside ours, such as MX.
fn record(zone: &Id<HostedZone>, name: &str, sets: &SetsByName) -> Option<DnsRecord> {
    let sets_of = |name: &str| sets.get(name).into_iter().flatten();
    let empty = DnsRecord::empty(zone, name);
    let mut record = empty.clone();
    let is_apex = sets_of(name).any(|set| set.r#type == sdk::RrType::Soa);
    for set in sets_of(name) {
        let kind = set.r#type.as_str();
        let address_type = [AddressType::A, AddressType::Aaaa]
            .into_iter()
            .find(|known| known.name() == kind);
        if let Some((address_type, alias)) = address_type.zip(alias(set)) {
            record.aliases.insert(address_type, alias);
        } else if address_type.is_some() || kind == "CNAME" || kind == "NS" && !is_apex {
            record.others.insert(kind.into());
        }
    }
    for set in sets_of(&format!("{}{name}", NameClaim::PREFIX))
        .filter(|set| set.r#type == sdk::RrType::Txt)
    {
        record.claim = claim(set);
        if record.claim.is_none() {
            record
                .others
                .insert(format!("TXT (under {}{name})", NameClaim::PREFIX));
        }
    }
    (record != empty).then_some(record)
}

/// Absent unless it is a plain alias, with no routing policy.
fn alias(set: &sdk::ResourceRecordSet) -> Option<Alias> {
    if set.set_identifier.is_some()
        || set.health_check_id.is_some()
        || set.traffic_policy_instance_id.is_some()
    {
        return None;
    }
    let target = set.alias_target()?;
    Some(Alias {
        target: AliasTarget::new(&target.hosted_zone_id, &target.dns_name),
        evaluates_health: target.evaluate_target_health,
    })
}

fn claim(set: &sdk::ResourceRecordSet) -> Option<NameClaim> {
    match set.resource_records() {
        [only] if set.set_identifier.is_none() => NameClaim::parse(&only.value, set.ttl?),
        _ => None,
    }
}
