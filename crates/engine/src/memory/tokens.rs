//! What AWS has said of our client tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

#[derive(Default)]
pub(super) struct Tokens {
    /// When AWS first said that it knows a token with other parameters.
    mismatched: BTreeMap<String, Instant>,
    /// Bound by a call that surely made nothing.
    void: BTreeSet<String>,
    /// The token that has taken the place of a void one, by the first token of its write.
    substitutes: BTreeMap<String, String>,
}

impl Tokens {
    /// Notes a mismatch, and returns how long ago the first was.
    pub fn mismatched_for(&mut self, token: &str) -> Duration {
        let entry = self.mismatched.entry(token.to_owned());
        entry.or_insert_with(Instant::now).elapsed()
    }

    pub fn set_void(&mut self, token: &str, is_void: bool) {
        if is_void {
            self.void.insert(token.to_owned());
        } else {
            self.void.remove(token);
        }
    }

    /// Says whether `token` was void, and if so puts `substitute` in its place.
    pub fn replace_if_void(&mut self, first: &str, token: &str, substitute: &str) -> bool {
        let was_void = self.void.remove(token);
        if was_void {
            self.substitutes
                .insert(first.to_owned(), substitute.to_owned());
        }
        was_void
    }

    pub fn substitute_for(&self, first: &str) -> Option<String> {
        self.substitutes.get(first).cloned()
    }
}
