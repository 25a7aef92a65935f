//! The promises to users of format 1, each as a check that names it when it fails.

use serde_json::Value;
use slackwater_rig::facts::surplus;
use slackwater_rig::pin::{Interface, Recording, WRITES};
use slackwater_rig::{Account, items, text};

use super::Replayed;

/// Fields that say when or in which words something was written. They may change without any loss.
const PASSING_FIELDS: [&str; 4] = [
    "generation",
    "lastTransitionTime",
    "message",
    "observedGeneration",
];
/// The parameters by which a repeated create finds what the first one made.
const NAMING_PARAMETERS: [&str; 4] = ["ClientToken", "GroupName", "LoadBalancerName", "Name"];

#[track_caller]
pub fn assert_kept(promise: &str, breaches: &[String]) {
    assert!(
        breaches.is_empty(),
        "A promise to users of format 1 is broken: {promise}.\n  {}\n",
        breaches.join("\n  ")
    );
}

#[track_caller]
pub fn assert_no_write(account: &Account) {
    let calls = account.calls(0);
    let writes = calls.iter().filter(|call| call["write"] == true);
    let breaches: Vec<_> = writes
        .map(|call| format!("called {}", text(&call["action"])))
        .collect();
    assert_kept("an upgrade writes nothing to AWS", &breaches);
}

#[track_caller]
pub fn assert_clean_destroy(replayed: &Replayed) {
    let now = replayed.account.facts();
    let mut breaches = Vec::new();
    for fact in surplus(&now, &replayed.began_as) {
        breaches.push(format!("left behind: {fact}"));
    }
    for fact in surplus(&replayed.began_as, &now) {
        breaches.push(format!("removed: {fact}"));
    }
    assert_kept(
        "deleting its clusters leaves the account as it began",
        &breaches,
    );
}

#[track_caller]
pub fn assert_nothing_missing(what: &str, pinned: &Interface, present: &Interface) {
    let promise = format!("nothing goes missing from {what}");
    assert_kept(&promise, &pinned.missing_from(present));
}

#[track_caller]
pub fn assert_objects_lose_nothing(recorded: &[Value], present: &[Value]) {
    let lost = contents(recorded).missing_from(&contents(present));
    assert_kept("objects keep all that it stored on them", &lost);
}

fn contents(objects: &[Value]) -> Interface {
    let mut contents = Interface::default();
    for object in objects {
        let heading = format!(
            "{} {}",
            text(&object["kind"]),
            text(&object["metadata"]["name"])
        );
        add_values(&mut contents, &heading, "", object);
    }
    contents
}

fn add_values(contents: &mut Interface, heading: &str, path: &str, value: &Value) {
    // Some annotations hold JSON, which may grow too.
    if let Ok(parsed @ Value::Object(_)) = serde_json::from_str(text(value)) {
        return add_values(contents, heading, path, &parsed);
    }
    match value {
        Value::Object(fields) => {
            contents.add(heading, format!("{path} is present"));
            for (name, field) in fields {
                if !PASSING_FIELDS.contains(&name.as_str()) {
                    add_values(contents, heading, &format!("{path}.{name}"), field);
                }
            }
        }
        Value::Array(elements) => {
            for element in elements {
                let key = element["id"].as_str().unwrap_or(text(&element["type"]));
                add_values(contents, heading, &format!("{path}[{key}]"), element);
            }
        }
        _ => contents.add(heading, format!("{path} = {value}")),
    }
}

/// `account` was built from the recording's input. A run that format 1 began must be finished without duplicates, so
/// each create must have the client token, the name and the tags that it had then.
#[track_caller]
pub fn assert_same_tokens_and_names(recording: &Recording, account: &Account) {
    let recorded = creates(&recording.writes(WRITES));
    let changed = recorded.missing_from(&creates(&account.recording()));
    assert_kept(
        "the same input gives the same client tokens, names and tags",
        &changed,
    );
}

fn creates(writes: &[Value]) -> Interface {
    let mut creates = Interface::default();
    for write in writes {
        let call = text(&write["call"]);
        let is_create = [":Allocate", ":Create", ":Put", ":Run"]
            .iter()
            .any(|verb| call.contains(verb));
        if !is_create || call == "ec2:CreateTags" {
            continue;
        }
        let body = serde_json::from_str(text(&write["http"]["body"])).unwrap_or_default();
        let parameters = write.get("params").unwrap_or(&body);
        let tags = tags(parameters);
        let name_tag = tags.iter().find(|tag| tag["Key"] == "Name");
        let name = name_tag.map_or("", |tag| text(&tag["Value"]));
        let heading = format!("{call} {name}");
        for tag in &tags {
            let key = text(&tag["Key"]);
            let value = text(&tag["Value"]);
            creates.add(&heading, format!("tag {key}={value}"));
        }
        for parameter in NAMING_PARAMETERS {
            if let Some(value) = parameters[parameter].as_str() {
                creates.add(&heading, format!("{parameter} {value}"));
            }
        }
        if call.starts_with("s3:") {
            let bucket_and_key = text(&write["http"]["path"]).split('?').next().unwrap();
            creates.add(&heading, bucket_and_key.trim_end_matches('/'));
        }
    }
    creates
}

fn tags(parameters: &Value) -> Vec<&Value> {
    let specifications = items(&parameters["TagSpecifications"]);
    let holders = specifications.iter().chain([parameters]);
    holders.flat_map(|holder| items(&holder["Tags"])).collect()
}
