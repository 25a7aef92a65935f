//! Reads all that a trial has made, and nothing else in the account.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use slackwater_engine::{Class, Cloud};
use slackwater_plan::model::*;
use tokio::time::sleep;

use crate::ground::{Ground, RUN};

pub async fn all(ground: &Ground) -> Inventory {
    let made = ground.ledger.made();
    let mut seen = read_each(ground, made.iter().flat_map(listings)).await;
    // AWS makes and removes those of load balancers, NAT gateways and a group's instances in its own time.
    seen.interfaces.retain(|interface| {
        let instance = interface.instance.as_ref();
        instance.is_some_and(|id| made.contains(&id.handle()))
    });
    // A deletion takes a group out of an inventory at once, though AWS lists it until its instances have ended.
    seen.scaling_groups.retain(|group| !group.deleting);
    let details: Vec<_> = seen.resources().flat_map(details).collect();
    seen.merge(read_each(ground, details).await);
    let volumes = seen.instances.iter().flat_map(|instance| &instance.volumes);
    let volumes: Vec<_> = volumes.map(|(_, id)| Query::one(&id.handle())).collect();
    seen.merge(read_each(ground, volumes).await);

    // No write waits for a listing of bootstrap data, so only whether it is there is compared.
    let data = std::mem::take(&mut seen.stored_data);
    seen.stored = data.iter().map(|data| (data.handle(), true)).collect();
    seen
}

pub async fn read_each(ground: &Ground, queries: impl IntoIterator<Item = Query>) -> Inventory {
    let read = async |query: Query| loop {
        match ground.ledger.read(&query).await {
            Ok(reply) => return reply.answer(&query),
            Err(error) if error.class == Class::Throttled => sleep(Duration::from_secs(1)).await,
            Err(error) => panic!("{}: {error}", query.action()),
        }
    };
    let mut all = Inventory::default();
    for answer in join_all(BTreeSet::from_iter(queries).into_iter().map(read)).await {
        all.merge(answer);
    }
    all
}

/// What shows a resource, and what AWS makes along with it.
fn listings(made: &Handle) -> Vec<Query> {
    let within = |kind| Query::list(kind, [Key::Parent(made.clone())]);
    match made.kind {
        Kind::Vpc => vec![
            Query::one(made),
            within(Kind::RouteTable),
            within(Kind::SecurityGroup),
            within(Kind::Interface),
        ],
        Kind::Secret | Kind::Parameter => vec![Query::list(made.kind, [Key::Owner(RUN.clone())])],
        Kind::ZoneAssociation => {
            let id = made.id.to_string();
            let zone = Handle::named(Kind::HostedZone, id.split('/').next().unwrap());
            vec![Query::list(made.kind, [Key::Parent(zone)])]
        }
        // See `details`.
        Kind::Listener | Kind::Target | Kind::Object | Kind::Refresh => Vec::new(),
        _ => vec![Query::one(made)],
    }
}

/// What can only be read resource by resource.
fn details(resource: &dyn Resource) -> Vec<Query> {
    let handle = resource.handle();
    let parts = |kind| Query::list(kind, [Key::Parent(handle.clone())]);
    let mut queries = match handle.kind {
        Kind::LoadBalancer => vec![parts(Kind::Listener)],
        Kind::TargetGroup | Kind::ClassicBalancer => vec![parts(Kind::Target)],
        Kind::ScalingGroup => vec![parts(Kind::Hook), parts(Kind::Refresh)],
        Kind::Bucket => vec![parts(Kind::Object)],
        _ => Vec::new(),
    };
    if handle.kind.attribute_read() != Read::Unread {
        queries.push(Query::Attributes(handle));
    }
    queries
}
