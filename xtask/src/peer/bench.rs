//! Time, calls, memory and CPU, against the sandbox as a model of AWS.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, ours, small};
use slackwater_rig::{Process, documents, manifest, output, text, within};

use super::{Lane, Options, PATIENCE, Side, Stage};

const RUNS: usize = 3;
const QUIET: Duration = Duration::from_secs(8);
/// For setting a stage quickly, with the sandbox's limits lifted too.
const UNLIMITED: &str = "--aws-rate-share=100";

fn model() -> Value {
    json!({"throttle": true, "seconds": {"call": 0.15, "nat": 100, "balancer": 150, "instance": 30}})
}

fn stock() -> Value {
    json!({"region": "us-east-2", "controlPlaneLoadBalancer": {"loadBalancerType": "nlb", "healthCheckProtocol": "HTTPS"}})
}

pub fn run(options: Options, clusters: usize) -> Result<()> {
    let Some(stage) = Stage::set(options, "release")? else { return Ok(()) };
    let sides: Vec<_> = [Side::Ours].into_iter().chain(stage.options.peer.as_ref().map(|_| Side::Peer)).collect();
    let installer =
        documents(&stage.read("cases/installer.yaml")?).pop().context("the installer's case is empty")?["spec"].take();
    // These mostly wait, so they run side by side, each in an account of its own.
    std::thread::scope(|scope| {
        let (stage, installer) = (&stage, &installer);
        for &side in sides.iter().filter(|_| stage.wants("create")) {
            scope.spawn(move || time_to_ready(stage, side, installer));
        }
        stage.wants("machines").then(|| scope.spawn(|| hundred_machines(stage)));
    });
    if stage.wants("apply") {
        settled_apply(&stage);
    }
    if stage.wants("fleet") {
        fleet(&stage, &sides, clusters);
    }
    Ok(())
}

fn report(side: Side, measure: &str, mut values: Vec<f64>) {
    values.sort_by(f64::total_cmp);
    let side = if side == Side::Ours { "slackwater" } else { "peer" };
    println!("{side:<10} {measure}: {:.2} (median of {values:.2?})", values[values.len() / 2]);
}

fn resident_mib(process: &Process) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap_or(f64::NAN) / 1024.0
}

fn cpu_seconds(process: &Process) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap_or_default();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse().unwrap_or(f64::NAN)).sum::<f64>() / 100.0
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
        (started.elapsed().as_secs_f64(), resident_mib(&manager))
    };
    let runs: Vec<_> = std::thread::scope(|scope| {
        (0..RUNS)
            .map(|run| scope.spawn(move || once(run)))
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(|it| it.join().ok())
            .collect()
    });
    report(side, "installer's cluster, seconds to ready", runs.iter().map(|run| run.0).collect());
    report(side, "resident MiB with one cluster", runs.iter().map(|run| run.1).collect());
}

fn hundred_machines(stage: &Stage) {
    let lane = stage.lane("machines");
    let manager = lane.start(Side::Ours, &[]);
    lane.create(cluster("c", small()));
    lane.wait_until_ready("awsclusters", PATIENCE);
    lane.account.configure(model());
    let (from, started) = (lane.account.calls(0).len(), Instant::now());
    (0..100).for_each(|n| lane.create(machine("c", &format!("m{n}"), false, json!({"instanceType": "m6i.large"}))));
    lane.wait_until_ready("awsmachines", PATIENCE);
    report(Side::Ours, "100 machines, seconds to ready", vec![started.elapsed().as_secs_f64()]);
    let throttled = lane.account.calls(from).iter().filter(|call| call["error"] == "RequestLimitExceeded").count();
    println!(
        "{throttled} of their calls were throttled, and {} lines of the log say so",
        manager.log().matches("RequestLimitExceeded").count()
    );
}

fn settled_apply(stage: &Stage) {
    let lane = stage.lane("apply");
    let file = manifest(&(0..20).map(|n| ours("AWSCluster", &format!("c{n}"), stock())).collect::<Vec<_>>());
    let apply = |flags: &[&str]| {
        output(lane.account.command(&stage.ours).args(["apply", "--yes", "-f", "-"]).args(flags), &file)
    };
    apply(&[UNLIMITED]);
    lane.account.configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    let calls = (0..RUNS).map(|_| {
        let from = lane.account.calls(0).len();
        apply(&[]);
        lane.account.calls(from).len() as f64
    });
    report(Side::Ours, "calls for apply of 20 settled clusters", calls.collect());
}

fn build_fleet(lane: &Lane, clusters: usize) {
    let _manager = lane.start(Side::Ours, &[UNLIMITED, "--aws-call-timeout=10m"]);
    let defaulted = |object: &Value| {
        documents(&output(
            lane.account.command(&lane.stage.ours).args(["validate", "-o", "json", "-f", "-"]),
            &object.to_string(),
        ))
    };
    let spec = defaulted(&ours("AWSCluster", "c", stock())).remove(0)["items"][0]["spec"].take();
    (0..clusters).for_each(|n| lane.create(cluster(&format!("c{n}"), spec.clone())));
    lane.wait_until_ready("awsclusters", PATIENCE);
    for (cluster, n) in (0..clusters).flat_map(|cluster| (0..10).map(move |n| (format!("c{cluster}"), n))) {
        if n == 0 {
            lane.mark_provisioned(&cluster);
        }
        lane.create(machine(
            &cluster,
            &format!("{cluster}-{n}"),
            n < 3,
            json!({"instanceType": "m6i.large", "cloudInit": {"insecureSkipSecretsManager": true}}),
        ));
    }
    lane.wait_until_ready("awsmachines", PATIENCE);
    lane.calls_until_quiet(0, QUIET);
}

/// Each side starts on the same settled fleet. Its first check includes starting up, so the later ones are measured.
fn fleet(stage: &Stage, sides: &[Side], clusters: usize) {
    let lane = stage.lane("fleet");
    build_fleet(&lane, clusters);
    lane.account.configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    for &side in sides {
        // Long enough that one check ends before the next begins.
        let period = format!("--sync-period={}s", 20 + clusters * if side == Side::Ours { 1 } else { 3 } * 7 / 10);
        let manager = lane.start(side, &[&period]);
        let mut from = lane.account.calls(0).len();
        from += lane.calls_until_quiet(from, QUIET).len();
        let (cpu, busy) = (cpu_seconds(&manager), lane.account.control("busy", json!({})).as_f64().unwrap_or_default());
        let calls = lane.calls_until_quiet(from, QUIET);
        let span = calls
            .last()
            .and_then(|last| Some(last["at"].as_f64()? - calls.first()?["at"].as_f64()?))
            .unwrap_or_default();
        let busy = lane.account.control("busy", json!({})).as_f64().unwrap_or_default() - busy;
        let writes = calls.iter().filter(|call| call["write"] == true).count();
        report(side, &format!("calls for one drift check of {clusters} clusters"), vec![calls.len() as f64]);
        report(side, "writes among them", vec![writes as f64]);
        report(side, "CPU seconds for it", vec![cpu_seconds(&manager) - cpu]);
        report(side, "resident MiB with the fleet", vec![resident_mib(&manager)]);
        println!("it took {span:.0} s, of which the sandbox computed for {busy:.0} s");
        report(
            side,
            "seconds from an edited rule to AWS",
            (0..RUNS).map(|run| edit_latency(&lane, run + RUNS * side as usize)).collect(),
        );
    }
}

fn edit_latency(lane: &Lane, cluster: usize) -> f64 {
    let (from, started) = (lane.account.calls(0).len(), Instant::now());
    let rule =
        json!([{"description": "edit", "protocol": "tcp", "fromPort": 1, "toPort": 1, "cidrBlocks": ["192.0.2.0/24"]}]);
    lane.stage.kube.patch(
        &lane.path(&format!("awsclusters/c{cluster}")),
        json!({"spec": {"network": {"additionalNodeIngressRules": rule}}}),
    );
    within(PATIENCE, "the rule arrives", || {
        lane.account.calls(from).iter().any(|call| text(&call["action"]).contains("Authorize")).then_some(())
    });
    started.elapsed().as_secs_f64()
}
