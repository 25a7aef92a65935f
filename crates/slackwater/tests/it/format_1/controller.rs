//! The controller, given the objects that format 1 found and left in Kubernetes.

use serde_json::{Value, json};
use slackwater_rig::objects::{condition, is_ready, namespace, path};
use slackwater_rig::pin::{Front, INPUT, METRICS, NAMESPACE, OUTPUT, Recording, WEBHOOKS, survey};
use slackwater_rig::{Account, Crds, Management, Process, eventually, free_port, text};

use super::promises::{
    assert_clean_destroy, assert_kept, assert_no_write, assert_nothing_missing,
    assert_objects_lose_nothing, assert_same_tokens_and_names,
};
use super::{Replayed, recording, unbuilt_account};
use crate::support::binary;

/// The recording fixes the namespace, so the steps share one API server and take turns.
#[test]
fn its_objects_are_reconciled_without_a_write_a_hold_or_a_loss_and_deleted_cleanly() {
    let upgrade = Upgrade::start();
    let pinned = upgrade.recording.interface(WEBHOOKS);
    assert_nothing_missing(
        "the webhooks",
        &pinned,
        &survey::webhooks(&upgrade.kubernetes),
    );

    let replayed = Replayed::of(&upgrade.recording);
    upgrade.changes_nothing(&replayed.account);
    let mut controller = upgrade.applies_an_edit_without_approval(&replayed.account);
    upgrade.deletes_everything();
    assert_clean_destroy(&replayed);
    controller.kill();

    upgrade.builds_with_the_same_tokens();
}

/// Undoes the one migration: under our CRDs, an AWSCluster's map of failure domains has become a list.
fn with_zones_by_name(mut object: Value) -> Value {
    if object["kind"] == "AWSCluster" {
        let list = object["status"]["failureDomains"].take();
        let by_name = |domain: &Value| (text(&domain["name"]).to_owned(), domain.clone());
        object["status"]["failureDomains"] = list.as_array().unwrap().iter().map(by_name).collect();
    }
    object
}

struct Upgrade {
    recording: Recording,
    kubernetes: Management,
    /// As format 1 left them.
    objects: Vec<Value>,
}

impl Upgrade {
    fn start() -> Self {
        let recording = recording(Front::Controller);
        let kubernetes = Management::without_managers(Crds::Ours(binary()), "v1beta2");
        kubernetes.create("-", &namespace(NAMESPACE));
        for object in recording.objects(INPUT) {
            if object["kind"] == "Secret" {
                kubernetes.create(NAMESPACE, &object);
            }
        }
        Self {
            objects: recording.objects(OUTPUT),
            recording,
            kubernetes,
        }
    }

    fn changes_nothing(&self, account: &Account) {
        self.restore(&self.objects);
        let port = free_port();
        let diagnostics = format!("--diagnostics-address=127.0.0.1:{port}");
        let flags = ["--sync-period=2s", "--insecure-diagnostics", &diagnostics];
        let _controller = self.controller(account, &flags);
        // The second pass reads what the first has stored, and so shows that the first has ended.
        for _ in 0..2 {
            let earlier = self.last_successes(port);
            eventually(
                "the metrics show a success for each of format 1's objects",
                || {
                    assert_no_write(account);
                    self.assert_no_hold();
                    let latest = self.last_successes(port);
                    let all_advanced = latest.iter().zip(&earlier).all(|(now, then)| now > then);
                    all_advanced.then_some(())
                },
            );
        }
        assert_no_write(account);
        self.assert_no_hold();

        let get = |object| self.kubernetes.get(&path(object));
        let present: Vec<Value> = self
            .objects
            .iter()
            .map(get)
            .map(with_zones_by_name)
            .collect();
        assert_objects_lose_nothing(&self.objects, &present);
        let metrics = survey::metrics(&survey::scrape(port));
        assert_nothing_missing("the metrics", &self.recording.interface(METRICS), &metrics);
    }

    /// A take-over is held only if there is something to write, so the first pass here finds a tag replaced.
    /// The old tag goes only if format 1's record of it is understood.
    fn applies_an_edit_without_approval(&self, account: &Account) -> Process {
        let mut objects = self.objects.clone();
        let is_edited = |object: &&mut Value| {
            object["kind"] == "AWSCluster" && object["metadata"]["name"] == "nlb"
        };
        let edited = objects.iter_mut().find(is_edited).unwrap();
        edited["spec"]["additionalTags"] = json!({"owner": "finance"});
        edited["metadata"]["generation"] = 100.into();
        self.restore(&objects);

        let controller = self.controller(account, &[]);
        eventually("the tag that format 1 set is replaced", || {
            self.assert_no_hold();
            let facts = account.facts();
            let vpc_has = |tag: &str| facts.contains(&format!("Vpcs(nlb-vpc) tag {tag}"));
            (vpc_has("owner=finance") && !vpc_has("team=payments")).then_some(())
        });
        controller
    }

    fn deletes_everything(&self) {
        for kind in ["AWSMachine", "AWSCluster"] {
            let paths: Vec<String> = self.of_kinds(&[kind]).map(path).collect();
            for path in &paths {
                self.kubernetes.delete(path);
            }
            for path in &paths {
                self.kubernetes.until(path, Value::is_null);
            }
        }
    }

    /// The input has the UIDs that went into format 1's tokens.
    fn builds_with_the_same_tokens(&self) {
        let account = unbuilt_account(&self.recording);
        let mut input = self.recording.objects(INPUT);
        input.retain(|object| object["kind"] != "Secret");
        self.restore(&input);
        let _controller = self.controller(&account, &[]);
        for object in self.reconciled() {
            self.kubernetes.until(&path(object), is_ready);
        }
        assert_same_tokens_and_names(&self.recording, &account);
    }

    fn restore(&self, objects: &[Value]) {
        for object in objects {
            self.kubernetes.restore(object);
        }
    }

    fn controller(&self, account: &Account, flags: &[&str]) -> Process {
        let flags = [&["--aws-read-lag=2s"], flags].concat();
        self.kubernetes
            .provider(binary(), "controller", account, &flags)
    }

    fn of_kinds(&self, kinds: &[&str]) -> impl Iterator<Item = &Value> {
        self.objects
            .iter()
            .filter(|object| kinds.contains(&text(&object["kind"])))
    }

    fn reconciled(&self) -> impl Iterator<Item = &Value> {
        self.of_kinds(&["AWSCluster", "AWSMachine"])
    }

    /// When AWS last matched each object, in seconds since 1970, or 0 if it has not yet.
    fn last_successes(&self, port: u16) -> Vec<f64> {
        const METRIC: &str = "slackwater_last_success_timestamp_seconds";
        let scraped = survey::scrape(port);
        let last_success = |object: &Value| {
            let kind = format!("kind={}", object["kind"]);
            let name = format!("name={}", object["metadata"]["name"]);
            let sample = scraped.lines().find(|line| {
                line.starts_with(METRIC) && line.contains(&kind) && line.contains(&name)
            });
            sample.map_or(0.0, |line| {
                line.rsplit(' ').next().unwrap().parse().unwrap()
            })
        };
        self.reconciled().map(last_success).collect()
    }

    #[track_caller]
    fn assert_no_hold(&self) {
        let mut holds = Vec::new();
        for cluster in self.kubernetes.list(&format!("{NAMESPACE}/awsclusters")) {
            let hold = condition(&cluster, "TakeoverApproved");
            if hold["status"] == "False" {
                holds.push(format!("{}: {}", path(&cluster), text(&hold["message"])));
            }
        }
        assert_kept("its clusters are not held as a take-over", &holds);
    }
}
