//! Elastic Load Balancing, in its two APIs. Neither can filter and neither lists tags, so a listing fetches everything,
//! keeps what was asked for, and then fetches the tags of that.

mod classic_read;
mod classic_write;
mod read;
mod write;

use std::collections::BTreeMap;

use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::{Handle, Inventory, Query};
use slackwater_plan::value::Tags;

/// The limit of DescribeTags.
const TAGGED_PER_CALL: usize = 20;
const PAGE: i32 = 400;

/// The part of `all` that answers `query`, with its tags.
async fn with_tags<F>(
    all: Inventory,
    query: &Query,
    read_tags: impl Fn(Vec<String>) -> F,
) -> Result<Inventory, Error>
where
    F: Future<Output = Result<Vec<(String, Tags)>, Error>>,
{
    let mut wanted = all.answer(query);
    let ids: Vec<_> = wanted
        .resources()
        .map(|resource| resource.raw_id().to_string())
        .collect();
    let calls = ids
        .chunks(TAGGED_PER_CALL)
        .map(|ids| read_tags(ids.to_vec()));
    let mut tags: BTreeMap<_, _> = try_join_all(calls).await?.into_iter().flatten().collect();
    for id in ids {
        if let Some(slot) = wanted.tags_mut(&Handle::named(query.kind(), &id)) {
            *slot = tags.remove(&id).unwrap_or_default();
        }
    }
    Ok(wanted)
}
