//! What a person does about the changes that the controller holds.

use slackwater_api::approval::Held;
use slackwater_api::{keys, metadata};

use super::{Operator, Reconciled};

impl Operator {
    pub fn require_approval(&self) {
        self.update(|object| metadata::annotate(object, keys::REQUIRE_APPROVAL, "true".into()));
    }

    /// What the conditions of all its objects list.
    pub fn held(&self) -> Vec<String> {
        let objects = self
            .keys_and_owners()
            .into_iter()
            .filter_map(|(key, _)| self.host.store.object(&key));
        objects
            .filter_map(|object| Held::of(&object))
            .flat_map(|held| held.changes)
            .collect()
    }

    pub fn approve_held(&self) {
        for (key, _) in self.keys_and_owners() {
            self.host.update(&key, |object| {
                if let Some(held) = Held::of(object) {
                    metadata::annotate(object, keys::APPROVED, held.answer);
                }
            });
        }
    }

    /// Approves whatever is held, until nothing is. Returns how often that was.
    pub async fn settle_with_approvals(&mut self) -> usize {
        for approvals in 0..10 {
            let end = self.reconcile_with_retries().await;
            if self.held().is_empty() {
                assert_eq!(end, Reconciled::Settled);
                return approvals;
            }
            self.approve_held();
        }
        panic!("it asks again and again: {:?}", self.held());
    }
}
