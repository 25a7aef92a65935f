//! A key that spoils a shared read fails only its own caller, at a bounded cost in calls.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use futures::future::join_all;
use slackwater_engine::{Batched, Cloud, Error};
use slackwater_plan::model::{Bucket, Inventory, Key, Kind, Query, Table};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, Write};
use slackwater_sim::run;

const FLEET: usize = 1000;

/// Has a bucket for each number, and refuses any listing that names a bad one.
struct Buckets {
    bad: BTreeSet<Key>,
    code: &'static str,
    calls: AtomicUsize,
}

fn name(number: usize) -> String {
    format!("bucket-{number:04}")
}

fn key(number: usize) -> Key {
    Key::Id(name(number).as_str().into())
}

#[async_trait]
impl Cloud for Buckets {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        let Query::List(_, keys) = query else {
            panic!("only listings are shared");
        };
        if !keys.is_disjoint(&self.bad) {
            return Err(Error::aws(query.kind().service(), self.code, "Refused."));
        }
        let bucket = |key: &Key| {
            let Key::Id(id) = key else {
                panic!("buckets are listed by ID");
            };
            Bucket {
                id: Id::from_raw(id.clone()),
                tags: Tags::new(),
                empty: true,
            }
        };
        Ok(keys.iter().map(bucket).collect::<Table<_>>().into())
    }

    async fn write(&self, _: &Write, _: Option<&str>) -> Result<Receipt, Error> {
        panic!("nothing is written");
    }
}

struct Tally {
    /// The buckets whose callers failed.
    failed: Vec<usize>,
    calls: usize,
}

/// Has one caller ask for each of `asked`, all at once.
fn ask(asked: impl IntoIterator<Item = usize>, bad: &[usize], code: &'static str) -> Tally {
    let buckets = Arc::new(Buckets {
        bad: bad.iter().copied().map(key).collect(),
        code,
        calls: AtomicUsize::new(0),
    });
    let cloud = Batched::new(buckets.clone());
    let callers = asked.into_iter().map(async |number| {
        let query = Query::list(Kind::Bucket, [key(number)]);
        (number, cloud.read(&query).await)
    });
    let mut failed = Vec::new();
    for (number, reply) in run(join_all(callers)) {
        match reply {
            Ok(answer) => {
                let ids: Vec<_> = answer.buckets.iter().map(|bucket| &bucket.id).collect();
                assert_eq!(ids, [&Id::new(&name(number))]);
            }
            Err(error) => {
                assert_eq!(error.code, code);
                failed.push(number);
            }
        }
    }
    Tally {
        failed,
        calls: buckets.calls.load(Ordering::Relaxed),
    }
}

#[test]
fn a_bad_key_fails_only_its_caller_and_is_found_by_halving() {
    let codes = [
        "AccessDenied",
        "ValidationError",
        "LoadBalancerNotFound",
        "FilterLimitExceeded",
    ];
    for code in codes {
        let tally = ask(0..FLEET, &[317], code);
        assert_eq!(tally.failed.len(), 1, "{code}");
        assert_eq!(tally.failed, [317], "{code}");
        assert!(tally.calls <= 21, "{code}: {} calls", tally.calls);
    }
}

#[test]
fn bad_keys_in_both_halves_are_found_by_halving_too() {
    let tally = ask(0..FLEET, &[3, 400, 900], "AccessDenied");
    assert_eq!(tally.failed.len(), 3);
    assert!(tally.calls <= 61, "{} calls", tally.calls);
}

#[test]
fn the_one_good_key_is_answered_and_costs_little_more_than_no_sharing() {
    let bad: Vec<_> = (1..FLEET).collect();
    let tally = ask(0..FLEET, &bad, "AccessDenied");
    assert_eq!(tally.failed.len(), FLEET - 1);
    assert!(tally.calls <= FLEET + 15, "{} calls", tally.calls);
}

#[test]
fn callers_with_the_same_keys_share_a_refusal() {
    let tally = ask([7; FLEET], &[7], "ValidationError");
    assert_eq!((tally.failed.len(), tally.calls), (FLEET, 1));
}

#[test]
fn an_error_that_no_key_causes_costs_one_call() {
    for code in [
        "RequestLimitExceeded",
        "ExpiredToken",
        "Unavailable",
        "InternalError",
    ] {
        let tally = ask(0..FLEET, &[317], code);
        assert_eq!((tally.failed.len(), tally.calls), (FLEET, 1), "{code}");
    }
}
