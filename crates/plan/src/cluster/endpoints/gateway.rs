//! Gateway endpoints. Each serves all of the cluster's route tables.

use std::collections::BTreeSet;

use super::{S3, find, is_ours, serves, service_name};
use crate::cluster::bucket::without_empty_name;
use crate::cluster::{ClusterIntent, Layout};
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::write::Ec2Write;

pub(super) fn ensure(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout, service: &str) {
    let owner = draft.owner;
    let mut tables: BTreeSet<_> = layout
        .subnets
        .iter()
        .filter_map(|subnet| draft.world.route_table_of(&subnet.id))
        .filter(|table| owner.owned(*table).is_some())
        .map(|table| table.id.clone())
        .collect();
    let tags = if service == S3 {
        without_empty_name(intent.tags_for(owner, "", role::COMMON))
    } else {
        super::tags(owner, intent, service)
    };

    // A table takes one endpoint for a service.
    let all = draft.snapshot.inventory.endpoints.under(&layout.vpc);
    let others: Vec<_> = all
        .filter(|other| {
            other.phase.is_live()
                && other.interfaces.is_none()
                && serves(intent, other, service)
                && !is_ours(draft, intent, other)
        })
        .collect();
    for other in &others {
        tables.retain(|table| !other.route_tables.contains(table));
        draft.keep(other.mention());
    }
    // A bucket can be reached without one, so for its sake alone nothing is put beside theirs.
    let is_listed = intent.network.endpoints.services.contains(service);
    let ours =
        find(draft, intent, layout, service, false).filter(|found| is_ours(draft, intent, found));

    let endpoint = match ours {
        None if !others.is_empty() && (tables.is_empty() || !is_listed) => return,
        Some(found) => {
            tables.retain(|table| !found.route_tables.contains(table));
            found.id.clone()
        }
        None => {
            let create = Ec2Write::CreateEndpoint {
                vpc: layout.vpc.clone(),
                service: service_name(intent, service),
                tags: tags.clone(),
            };
            draft.create(create, []).id()
        }
    };
    let handle = endpoint.handle();
    let Some(owned) = owner.owned(&handle) else {
        return;
    };
    intent.retag(draft, owned, &tags);
    if !tables.is_empty() {
        let tables = tables.into_iter().collect();
        draft.write(owned, Ec2Write::RouteToEndpoint { endpoint, tables }, []);
    }
}
