//! Elastic Load Balancing, in its two APIs. Neither can filter and neither lists tags, so a listing fetches everything,
//! keeps what was asked for, and then fetches the tags of that.

mod classic;
mod read;
mod write;

use std::collections::BTreeMap;

use slackwater_engine::{Class, Error};
use slackwater_plan::model::{Inventory, Query};
use slackwater_plan::value::Tags;

use crate::Aws;

/// The limit of DescribeTags.
const TAGGED_PER_CALL: usize = 20;
const PAGE: i32 = 400;

/// A request could not be put together from what the planner gave.
fn incomplete(error: impl ToString) -> Error {
    Error::new(Class::Invalid, error.to_string())
}

impl Aws {
    async fn with_tags<F>(
        &self,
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
        let replies = futures::future::try_join_all(
            ids.chunks(TAGGED_PER_CALL)
                .map(|ids| read_tags(ids.to_vec())),
        )
        .await?;
        let mut tags: BTreeMap<_, _> = replies.into_iter().flatten().collect();
        for id in ids {
            if let Some(slot) = wanted.tags_mut(&id.as_str().into()) {
                *slot = tags.remove(&id).unwrap_or_default();
            }
        }
        Ok(wanted)
    }
}
