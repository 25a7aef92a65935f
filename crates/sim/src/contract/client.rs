//! Makes the contract's calls, and notes each belief that fails.

use std::sync::Mutex;
use std::time::Duration;

use slackwater_engine::{Class, Cloud, Error};
use slackwater_plan::model::{Inventory, Query};
use slackwater_plan::names;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Milestone, Progress, Receipt, Write};
use tokio::time::{Instant, sleep};

pub const POLL: Duration = Duration::from_millis(500);
/// For a load balancer or a NAT gateway to come or go.
pub const LONGEST_TRANSITION: Duration = Duration::from_secs(600);

/// Whether lag or a busy account could explain `error`.
pub fn may_pass(error: &Error) -> bool {
    matches!(
        error.class,
        Class::NotYet | Class::Blocked | Class::Throttled
    )
}

pub struct Terms {
    /// Starts every name and token. Nothing in the account may have it yet.
    pub(super) name: String,
    pub(super) zone: String,
    /// How long reads and checks may trail a write.
    patience: Duration,
    failed: Mutex<Vec<String>>,
}

impl Terms {
    pub fn new(name: &str, zone: &str, patience: Duration) -> Self {
        Self {
            name: name.into(),
            zone: zone.into(),
            patience,
            failed: Mutex::default(),
        }
    }

    pub fn failed(&self) -> Vec<String> {
        self.failed.lock().unwrap().clone()
    }
}

pub(super) struct Client<'a> {
    pub cloud: &'a dyn Cloud,
    pub terms: &'a Terms,
}

impl Client<'_> {
    pub fn tags(&self) -> Tags {
        [(names::owner_key(&self.terms.name), "owned".into())].into()
    }

    pub fn believe(&self, holds: bool, belief: &str) {
        if !holds {
            let mut failed = self.terms.failed.lock().unwrap();
            failed.push(format!("We believe that {belief}."));
        }
    }

    pub async fn shows(&self, query: Query, belief: &str, holds: impl Fn(&Inventory) -> bool) {
        let holds = self.within(self.terms.patience, &query, holds).await;
        self.believe(holds, belief);
    }

    pub async fn reach(&self, milestone: Milestone) {
        let is_reached =
            |seen: &Inventory| matches!(milestone.progress(seen), Progress::Reached(_));
        let reached = self
            .within(LONGEST_TRANSITION, &milestone.query(), is_reached)
            .await;
        assert!(reached, "{milestone:?} was not reached");
    }

    async fn within(
        &self,
        patience: Duration,
        query: &Query,
        holds: impl Fn(&Inventory) -> bool,
    ) -> bool {
        let deadline = Instant::now() + patience;
        loop {
            let reply = self.cloud.read(query).await;
            let holds = reply.is_ok_and(|reply| holds(&reply.answer(query)));
            if holds || Instant::now() >= deadline {
                return holds;
            }
            sleep(POLL).await;
        }
    }

    /// Repeats the write for as long as lag could explain an error other than the `expected` one.
    async fn answer(
        &self,
        write: &Write,
        token: Option<&str>,
        expected: Option<Class>,
    ) -> Result<Receipt, Error> {
        let token = token.map(|token| format!("{}-{token}", self.terms.name));
        let deadline = Instant::now() + self.terms.patience;
        loop {
            let answer = self.cloud.write(write, token.as_deref()).await;
            let answer = answer.map_err(|error| error.in_answer_to(write));
            let is_worth_repeating = answer
                .as_ref()
                .is_err_and(|error| Some(error.class) != expected && may_pass(error));
            if !is_worth_repeating || Instant::now() >= deadline {
                return answer;
            }
            sleep(POLL).await;
        }
    }

    pub async fn send(&self, write: impl Into<Write>, token: Option<&str>) -> Receipt {
        let write = write.into();
        let result = self.answer(&write, token, None).await;
        result.unwrap_or_else(|error| panic!("{write:?}: {error}"))
    }

    pub async fn accepts(&self, write: impl Into<Write>) {
        self.send(write, None).await;
    }

    pub async fn make<T>(&self, write: impl Into<Write>) -> Id<T> {
        Id::from_raw(self.send(write, None).await.id.unwrap())
    }

    pub async fn make_with_token<T>(&self, write: impl Into<Write>, token: &str) -> Id<T> {
        Id::from_raw(self.send(write, Some(token)).await.id.unwrap())
    }

    pub async fn refuses(&self, write: impl Into<Write>, class: Class) {
        self.refuses_with(write, None, class).await;
    }

    pub async fn refuses_with(&self, write: impl Into<Write>, token: Option<&str>, class: Class) {
        let write = write.into();
        let instead = match self.answer(&write, token, Some(class)).await {
            Err(error) if error.class == class => return,
            Err(error) => format!("the answer is {error}"),
            Ok(_) => "it is accepted".into(),
        };
        self.believe(
            false,
            &format!("{write:?} is refused as {class:?}, but {instead}"),
        );
    }
}
