//! Records the controller beside Cluster API's managers: the objects as Kubernetes stores them, metrics and webhooks.

use std::path::Path;

use serde_json::Value;
use slackwater_rig::objects::{is_ready, namespace};
use slackwater_rig::pin::{INPUT, METRICS, NAMESPACE, OUTPUT, Recording, WEBHOOKS, survey};
use slackwater_rig::{Account, Crds, Management, eventually, free_port, items};

pub fn record(binary: &Path, account: &Account, recording: &Recording, objects: &[Value]) {
    let kubernetes = Management::start(Crds::Ours(binary));
    recording.save_interface(WEBHOOKS, &survey::webhooks(&kubernetes));
    kubernetes.create("-", &namespace(NAMESPACE));
    for object in objects {
        kubernetes.create(NAMESPACE, object);
    }
    wait_for_ours(&kubernetes, |object| {
        object["metadata"]["ownerReferences"].is_array()
    });
    let secrets = objects.iter().filter(|object| object["kind"] == "Secret");
    let input: Vec<Value> = secrets.cloned().chain(stored(&kubernetes)).collect();
    recording.save_objects(INPUT, &input);

    let port = free_port();
    let diagnostics = format!("--diagnostics-address=127.0.0.1:{port}");
    let flags = ["--insecure-diagnostics", diagnostics.as_str()];
    let _controller = kubernetes.provider(binary, "controller", account, &flags);
    wait_for_ours(&kubernetes, is_ready);
    kubernetes.until(&format!("{NAMESPACE}/machines"), |list| {
        let has_instance = |machine: &Value| machine["spec"]["providerID"].is_string();
        items(&list["items"]).iter().all(has_instance)
    });
    let output = eventually("the objects stop changing", || {
        let earlier = stored(&kubernetes);
        std::thread::sleep(std::time::Duration::from_secs(5));
        (stored(&kubernetes) == earlier).then_some(earlier)
    });
    recording.save_objects(OUTPUT, &output);
    recording.save_interface(METRICS, &survey::metrics(&survey::scrape(port)));
}

fn wait_for_ours(kubernetes: &Management, test: fn(&Value) -> bool) {
    for plural in ["awsclusters", "awsmachines"] {
        kubernetes.until(&format!("{NAMESPACE}/{plural}"), |list| {
            items(&list["items"]).iter().all(test)
        });
    }
}

/// Without the API server's bookkeeping, and without the conditions that Cluster API keeps on its own objects.
fn stored(kubernetes: &Management) -> Vec<Value> {
    let mut objects = kubernetes.list("-/awsclustercontrolleridentities");
    for plural in ["clusters", "awsclusters", "machines", "awsmachines"] {
        objects.extend(kubernetes.list(&format!("{NAMESPACE}/{plural}")));
    }
    for object in &mut objects {
        remove(object, "/metadata", &["managedFields", "resourceVersion"]);
        if object["kind"] == "Cluster" || object["kind"] == "Machine" {
            remove(object, "/status", &["conditions", "deprecated"]);
        }
    }
    objects
}

fn remove(object: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
