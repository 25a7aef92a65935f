//! When an object's work starts, waits and stops, under the controller and on the command line.

mod default_timings;
mod launch_order;
mod output;
mod queued_launches;
mod retained_identities;
mod timeouts;
mod unreadable;
mod watches;

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use slackwater_rig::facts::tag;
use slackwater_rig::{Account, Crds, Management, documents, items, manifest, output};

use crate::support::{binary, create_with_owner, worker};

/// Enough for a loaded machine, and far below the default read lag and sync period.
const PATIENCE: Duration = Duration::from_secs(60);

/// An `s3Bucket` that gets a policy.
fn bucket(name: &str) -> Value {
    json!({
        "name": name,
        "controlPlaneIAMInstanceProfile": "control-plane",
        "nodesIAMInstanceProfiles": ["nodes"],
    })
}

fn call_count(account: &Account, action: &str) -> usize {
    let calls = account.calls(0);
    calls.iter().filter(|call| call["action"] == action).count()
}

/// The machine's instance, unless it has none or that is terminated.
fn instance(account: &Account, name: &str) -> Option<Value> {
    items(&account.inventory()["Instances"])
        .iter()
        .find(|instance| tag(instance, "Name") == Some(name))
        .cloned()
}

fn our_crds() -> Vec<Value> {
    documents(&output(Command::new(binary()).arg("crds"), ""))
}

/// An API server that has only these of our CRDs, and neither webhooks nor Cluster API's managers.
fn server_with(crds: &[Value]) -> Management {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("crds.yaml"), manifest(crds)).unwrap();
    Management::without_managers(Crds::Others(folder.path()), "v1beta2")
}
