//! Approval in a management cluster: the annotation that asks for it, the condition that lists what is held, and the
//! annotation that answers.
//!
//! The ID of a held change depends on the object's UID and on when the condition turned false. So an answer that stays
//! in Git approves nothing once that hold is over, and nothing on a clone.

use std::collections::BTreeSet;

use serde_json::Value;
use slackwater_plan::approval::hold::Proposal;
use slackwater_plan::names;

use crate::conditions::{self, Conditions, LONGEST_MESSAGE, Verdict, WAITING_FOR_APPROVAL};
use crate::{Findings, ObjectKind, annotation, json, keys, metadata, printable, text};

pub const CHANGES_APPROVED: &str = "ChangesApproved";

const LONGEST_CHANGE: usize = 1000;
/// What the message needs beside its changes and their IDs.
const WORDS: usize = 150;

/// A value that is not plainly false counts as true, so that a typo lets nothing through.
pub fn is_required(object: &Value) -> bool {
    metadata::annotation(object, keys::REQUIRE_APPROVAL)
        .is_some_and(|value| text::boolean(value) != Some(false))
}

pub(crate) fn check(kind: ObjectKind, object: &Value, findings: &mut Findings) {
    if annotation::switch(object, keys::REQUIRE_APPROVAL, findings).is_some()
        && !kind.has_resources()
    {
        findings.warn(
            &annotation::path(keys::REQUIRE_APPROVAL),
            "it has no effect on this kind: put it on the Cluster",
        );
    }
}

/// What an object has been given leave to do.
pub struct Approvals {
    uid: String,
    /// When the present hold began. Without one, nothing can have been shown.
    since: Option<String>,
    ids: BTreeSet<String>,
}

impl Approvals {
    pub fn of(object: &Value) -> Self {
        let condition = conditions::find(object, CHANGES_APPROVED);
        let hold = condition.filter(|condition| json::text(condition, "status") == "False");
        let ids = annotation::list(object, keys::APPROVED).unwrap_or_default();
        Self {
            uid: metadata::uid(object).into(),
            since: hold.map(|hold| json::text(hold, "lastTransitionTime").into()),
            ids: ids.into_iter().map(str::to_owned).collect(),
        }
    }

    pub fn cover(&self, proposal: &Proposal) -> bool {
        self.since
            .as_ref()
            .is_some_and(|since| self.ids.contains(&self.id(since, proposal)))
    }

    /// It starts with a letter, so that YAML takes none for a number.
    fn id(&self, since: &str, proposal: &Proposal) -> String {
        format!(
            "c{:.9}",
            names::digest(format!("{} {since} {}", self.uid, proposal.identity))
        )
    }
}

/// Sets the condition, given all that is yet to be made. Returns its message, if anything is held.
pub fn show(conditions: &mut Conditions, unmade: &BTreeSet<Proposal>) -> Option<String> {
    if unmade.is_empty() {
        conditions.set(CHANGES_APPROVED, Verdict::True);
        return None;
    }
    let approvals = Approvals::of(conditions.object);
    let since = approvals.since.clone().unwrap_or(conditions.now.clone());
    let (approved, held): (Vec<_>, Vec<_>) = unmade
        .iter()
        .partition(|proposal| approvals.cover(proposal));
    if held.is_empty() {
        // It stays false, since the IDs would change with it.
        let message = "the approved changes are being made".into();
        conditions.set(CHANGES_APPROVED, Verdict::Waiting("Approved", message));
        return None;
    }

    // Those that are approved come first, so that the new value of the annotation keeps them.
    let mut ids: Vec<_> = approved
        .iter()
        .map(|proposal| approvals.id(&since, proposal))
        .collect();
    let mut room = LONGEST_MESSAGE.saturating_sub(WORDS + ids.join(",").len());
    let mut entries = Vec::new();
    for proposal in &held {
        let id = approvals.id(&since, proposal);
        let entry = format!(
            "[{id}] {:.LONGEST_CHANGE$}",
            printable::line(&proposal.text)
        );
        let Some(left) = room.checked_sub(entry.len() + id.len() + ",; ".len()) else {
            break;
        };
        room = left;
        ids.push(id);
        entries.push(entry);
    }
    let mut message = format!(
        "run `slackwater approve`, or annotate with {}={} to approve: {}",
        keys::APPROVED,
        ids.join(","),
        entries.join("; ")
    );
    if entries.len() < held.len() {
        message += &format!(
            "; {} more will be listed after these",
            held.len() - entries.len()
        );
    }
    conditions.set(
        CHANGES_APPROVED,
        Verdict::Waiting(WAITING_FOR_APPROVAL, message.clone()),
    );
    Some(message)
}

/// What the condition of an object lists.
#[derive(Debug, PartialEq)]
pub struct Held {
    pub changes: Vec<String>,
    /// The value of [`keys::APPROVED`] that approves them.
    pub answer: String,
}

impl Held {
    pub fn of(object: &Value) -> Option<Self> {
        let condition = conditions::find(object, CHANGES_APPROVED)?;
        if json::text(condition, "reason") != WAITING_FOR_APPROVAL {
            return None;
        }
        let (_, rest) = json::text(condition, "message").split_once('=')?;
        let (answer, mut entries) = rest.split_once(" to approve: ")?;
        let mut changes = Vec::new();
        for id in answer.rsplit(',') {
            if let Some((before, change)) = entries.rsplit_once(&format!("[{id}] ")) {
                changes.insert(0, change.trim_end_matches("; ").to_owned());
                entries = before;
            }
        }
        Some(Self {
            changes,
            answer: answer.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn proposals(texts: impl IntoIterator<Item = String>) -> BTreeSet<Proposal> {
        texts
            .into_iter()
            .map(|text| Proposal {
                identity: text.clone(),
                text,
            })
            .collect()
    }

    fn show_at(now: &str, object: &mut Value, unmade: &BTreeSet<Proposal>) {
        show(
            &mut Conditions {
                object,
                now: now.into(),
            },
            unmade,
        );
    }

    fn approve(object: &mut Value) {
        let answer = Held::of(object).unwrap().answer;
        metadata::annotate(object, keys::APPROVED, answer);
    }

    fn count_covered(object: &Value, unmade: &BTreeSet<Proposal>) -> usize {
        let approvals = Approvals::of(object);
        unmade
            .iter()
            .filter(|proposal| approvals.cover(proposal))
            .count()
    }

    #[test]
    fn an_answer_lasts_for_one_hold_of_one_object() {
        let mut object = json!({"metadata": {"uid": "1"}});
        let unmade = proposals(["allow a; [b] c".into(), "revoke d".into()]);
        show_at("monday", &mut object, &unmade);
        assert_eq!(
            Held::of(&object).unwrap().changes,
            ["allow a; [b] c", "revoke d"]
        );
        approve(&mut object);
        show_at("tuesday", &mut object, &unmade);
        assert_eq!(count_covered(&object, &unmade), 2);

        let mut clone = object.clone();
        json::set(&mut clone, "metadata.uid", "2");
        assert_eq!(count_covered(&clone, &unmade), 0);

        show_at("wednesday", &mut object, &BTreeSet::new());
        show_at("thursday", &mut object, &unmade);
        assert_eq!(count_covered(&object, &unmade), 0);
    }

    #[test]
    fn a_list_that_is_too_long_approves_only_what_it_shows() {
        let mut object = json!({});
        let unmade =
            proposals((0..200).map(|port| format!("allow tcp {port} from 192.0.2.0/24 in c-node")));
        show_at("monday", &mut object, &unmade);
        let shown = Held::of(&object).unwrap().changes;
        approve(&mut object);
        assert!((50..200).contains(&shown.len()), "{shown:?}");
        assert_eq!(count_covered(&object, &unmade), shown.len());
        assert!(
            shown
                .last()
                .unwrap()
                .ends_with("more will be listed after these")
        );
    }
}
