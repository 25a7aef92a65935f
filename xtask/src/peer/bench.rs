//! Time, calls, memory and CPU, against the sandbox as a model of AWS.

mod fleet;
mod measure;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, ours, small};
use slackwater_rig::{documents, manifest, output, within};

use self::measure::{THROTTLING, report, report_each, resident_mib, throttled};
use super::{Options, PATIENCE, Side, Stage, all_ready, join};

const RUNS: usize = 3;
const QUIET: Duration = Duration::from_secs(8);
/// For setting a stage quickly, with the sandbox's limits lifted too.
const UNLIMITED: &str = "--aws-rate-share=100";

/// AWS's rate limits, and how long a call and each slow resource take.
fn model() -> Value {
    json!({
        "throttle": true,
        "seconds": {"call": 0.15, "nat": 100, "balancer": 150, "instance": 30},
    })
}

/// The AWSCluster of the stock template.
fn stock() -> Value {
    json!({
        "region": "us-east-2",
        "controlPlaneLoadBalancer": {"loadBalancerType": "nlb", "healthCheckProtocol": "HTTPS"},
    })
}

pub fn run(options: Options, clusters: usize) -> Result<()> {
    let Some(stage) = Stage::set(options, "release")? else {
        return Ok(());
    };
    let mut sides = vec![Side::Ours];
    if stage.options.peer.is_some() {
        sides.push(Side::Peer);
    }
    let installer = documents(&stage.read("cases/installer.yaml")?)
        .pop()
        .context("the installer's case is empty")?;
    // These mostly wait, so they run side by side, each in an account of its own.
    std::thread::scope(|scope| {
        if stage.wants("create") {
            for side in &sides {
                scope.spawn(|| time_to_ready(&stage, *side, &installer["spec"]));
            }
        }
        if stage.wants("machines") {
            scope.spawn(|| hundred_machines(&stage));
        }
    });
    if stage.wants("apply") {
        settled_apply(&stage);
    }
    if stage.wants("fleet") {
        fleet::run(&stage, &sides, clusters);
    }
    Ok(())
}

fn time_to_ready(stage: &Stage, side: Side, spec: &Value) {
    let once = |run: usize| {
        let lane = stage.lane(&format!("create-{}-{run}", side as u8));
        lane.account.configure(model());
        let manager = lane.start(side, &[]);
        std::thread::sleep(Duration::from_secs(5));
        let started = Instant::now();
        lane.create(cluster("ocp-7xk2p", spec.clone()));
        lane.wait_until_ready("awsclusters", PATIENCE);
        [started.elapsed().as_secs_f64(), resident_mib(&manager)]
    };
    let runs = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..RUNS)
            .map(|run| scope.spawn(move || once(run)))
            .collect();
        threads.into_iter().map(join).collect()
    });
    let measures = [
        "installer's cluster, seconds to ready",
        "resident MiB with one cluster",
    ];
    report_each(side, measures, runs);
}

fn hundred_machines(stage: &Stage) {
    let measures = [
        "100 machines, seconds to ready",
        "their calls that were throttled",
        "conditions that said so",
    ];
    let runs = (0..RUNS).map(|run| launch_hundred(stage, run)).collect();
    report_each(Side::Ours, measures, runs);
}

fn launch_hundred(stage: &Stage, run: usize) -> [f64; 3] {
    let lane = stage.lane(&format!("machines-{run}"));
    let _manager = lane.start(Side::Ours, &[]);
    lane.create(cluster("c", small()));
    lane.wait_until_ready("awsclusters", PATIENCE);
    lane.account.configure(model());

    let from = lane.call_count();
    let started = Instant::now();
    for n in 0..100 {
        let spec = json!({"instanceType": "m6i.large"});
        lane.create(machine("c", &format!("m{n}"), false, spec));
    }
    let mut complaints = 0;
    within(PATIENCE, "the machines are ready", || {
        std::thread::sleep(Duration::from_millis(250));
        let machines = lane.list("awsmachines");
        complaints += machines
            .iter()
            .filter(|machine| tells_of_throttling(machine))
            .count();
        all_ready(&machines).then_some(())
    });
    let seconds = started.elapsed().as_secs_f64();
    let throttled = throttled(&lane.account.calls(from));
    [seconds, throttled as f64, complaints as f64]
}

fn tells_of_throttling(object: &Value) -> bool {
    let status = object["status"].to_string();
    THROTTLING.iter().any(|code| status.contains(code))
}

fn settled_apply(stage: &Stage) {
    let lane = stage.lane("apply");
    let clusters: Vec<_> = (0..20)
        .map(|n| ours("AWSCluster", &format!("c{n}"), stock()))
        .collect();
    let file = manifest(&clusters);
    let apply = |flags: &[&str]| {
        let mut command = lane.account.command(&stage.ours);
        command.args(["apply", "--yes", "-f", "-"]).args(flags);
        output(&mut command, &file);
    };
    apply(&[UNLIMITED]);

    lane.account
        .configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    let mut calls = Vec::new();
    for _ in 0..RUNS {
        // Lets the buckets refill that the last run drained.
        std::thread::sleep(QUIET);
        let from = lane.call_count();
        apply(&[]);
        calls.push(lane.account.calls(from).len() as f64);
    }
    report(Side::Ours, "calls for apply of 20 settled clusters", calls);
}
