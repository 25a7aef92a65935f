//! Time, calls, memory and CPU, against the sandbox as a model of AWS.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, ours, small};
use slackwater_rig::{Process, documents, manifest, output, text, within};

use super::{Lane, Options, PATIENCE, Side, Stage};

const RUNS: usize = 3;
const QUIET: Duration = Duration::from_secs(8);
const THROTTLING: [&str; 2] = ["RequestLimitExceeded", "Throttling"];
/// For setting a stage quickly, with the sandbox's limits lifted too.
const UNLIMITED: &str = "--aws-rate-share=100";

const WRITES: &str = "writes among them";
const CPU: &str = "CPU seconds for them";
const RESIDENT: &str = "resident MiB after them";
const PEAK: &str = "resident MiB at most";

fn model() -> Value {
    json!({"throttle": true, "seconds": {"call": 0.15, "nat": 100, "balancer": 150, "instance": 30}})
}

fn stock() -> Value {
    json!({"region": "us-east-2", "controlPlaneLoadBalancer": {"loadBalancerType": "nlb", "healthCheckProtocol": "HTTPS"}})
}

pub fn run(options: Options, clusters: usize) -> Result<()> {
    let Some(stage) = Stage::set(options, "release")? else {
        return Ok(());
    };
    let sides: Vec<_> = [Side::Ours]
        .into_iter()
        .chain(stage.options.peer.as_ref().map(|_| Side::Peer))
        .collect();
    let installer = documents(&stage.read("cases/installer.yaml")?)
        .pop()
        .context("the installer's case is empty")?["spec"]
        .take();
    // These mostly wait, so they run side by side, each in an account of its own.
    std::thread::scope(|scope| {
        let (stage, installer) = (&stage, &installer);
        for &side in sides.iter().filter(|_| stage.wants("create")) {
            scope.spawn(move || time_to_ready(stage, side, installer));
        }
        stage
            .wants("machines")
            .then(|| scope.spawn(|| hundred_machines(stage)));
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
    let side = if side == Side::Ours {
        "slackwater"
    } else {
        "peer"
    };
    println!(
        "{side:<10} {measure}: {:.2} (median of {values:.2?})",
        values[values.len() / 2]
    );
}

/// Each run has a value for each measure.
fn report_each<const N: usize>(side: Side, measures: [&str; N], runs: Vec<[f64; N]>) {
    for (column, measure) in measures.iter().enumerate() {
        report(side, measure, runs.iter().map(|run| run[column]).collect());
    }
}

fn resident_mib(process: &Process) -> f64 {
    memory_mib(process, "VmRSS:")
}

fn memory_mib(process: &Process, label: &str) -> f64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
    let kib = status.lines().find_map(|line| {
        line.strip_prefix(label)?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    });
    kib.unwrap_or(f64::NAN) / 1024.0
}

fn cpu_seconds(process: &Process) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap_or_default();
    stat.split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse().unwrap_or(f64::NAN))
        .sum::<f64>()
        / 100.0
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
    let runs: Vec<_> = std::thread::scope(|scope| {
        (0..RUNS)
            .map(|run| scope.spawn(move || once(run)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    report_each(
        side,
        [
            "installer's cluster, seconds to ready",
            "resident MiB with one cluster",
        ],
        runs,
    );
}

fn hundred_machines(stage: &Stage) {
    let once = |run: usize| {
        let lane = stage.lane(&format!("machines-{run}"));
        let _manager = lane.start(Side::Ours, &[]);
        lane.create(cluster("c", small()));
        lane.wait_until_ready("awsclusters", PATIENCE);
        lane.account.configure(model());
        let (from, started) = (lane.account.calls(0).len(), Instant::now());
        for n in 0..100 {
            lane.create(machine(
                "c",
                &format!("m{n}"),
                false,
                json!({"instanceType": "m6i.large"}),
            ));
        }
        let mut complaints = 0;
        within(PATIENCE, "the machines are ready", || {
            std::thread::sleep(Duration::from_millis(250));
            let machines = stage.kube.list(&lane.path("awsmachines"));
            let complains = |it: &&Value| {
                THROTTLING
                    .iter()
                    .any(|word| it["status"].to_string().contains(word))
            };
            complaints += machines.iter().filter(complains).count();
            machines
                .iter()
                .all(|it| it["status"]["ready"] == true)
                .then_some(())
        });
        let seconds = started.elapsed().as_secs_f64();
        [
            seconds,
            throttled(&lane.account.calls(from)) as f64,
            complaints as f64,
        ]
    };
    let measures = [
        "100 machines, seconds to ready",
        "their calls that were throttled",
        "conditions that said so",
    ];
    report_each(Side::Ours, measures, (0..RUNS).map(once).collect());
}

fn throttled(calls: &[Value]) -> usize {
    calls
        .iter()
        .filter(|call| THROTTLING.contains(&text(&call["error"])))
        .count()
}

fn settled_apply(stage: &Stage) {
    let lane = stage.lane("apply");
    let file = manifest(
        &(0..20)
            .map(|n| ours("AWSCluster", &format!("c{n}"), stock()))
            .collect::<Vec<_>>(),
    );
    let apply = |flags: &[&str]| {
        output(
            lane.account
                .command(&stage.ours)
                .args(["apply", "--yes", "-f", "-"])
                .args(flags),
            &file,
        )
    };
    apply(&[UNLIMITED]);
    lane.account
        .configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    let calls = (0..RUNS).map(|_| {
        // Lets the buckets refill that the last run drained.
        std::thread::sleep(QUIET);
        let from = lane.account.calls(0).len();
        apply(&[]);
        lane.account.calls(from).len() as f64
    });
    report(
        Side::Ours,
        "calls for apply of 20 settled clusters",
        calls.collect(),
    );
}

fn build_fleet(lane: &Lane, clusters: usize) {
    let _manager = lane.start(Side::Ours, &[UNLIMITED, "--aws-call-timeout=10m"]);
    let defaulted = |object: &Value| {
        documents(&output(
            lane.account
                .command(&lane.stage.ours)
                .args(["validate", "-o", "json", "-f", "-"]),
            &object.to_string(),
        ))
    };
    let spec = defaulted(&ours("AWSCluster", "c", stock())).remove(0)["items"][0]["spec"].take();
    (0..clusters).for_each(|n| lane.create(cluster(&format!("c{n}"), spec.clone())));
    lane.wait_until_ready("awsclusters", PATIENCE);
    for (cluster, n) in
        (0..clusters).flat_map(|cluster| (0..10).map(move |n| (format!("c{cluster}"), n)))
    {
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
    lane.calls_until_quiet(0, QUIET, PATIENCE);
}

/// Each side starts on the same settled fleet.
fn fleet(stage: &Stage, sides: &[Side], clusters: usize) {
    let lane = stage.lane("fleet");
    build_fleet(&lane, clusters);
    for &side in sides {
        // Long enough for one check, unless it is throttled.
        let period = Duration::from_secs(
            (20 + clusters * if side == Side::Ours { 7 } else { 28 } / 10) as u64,
        );
        let manager = checks_at_start(&lane, side, period);
        sync_periods(&lane, side, &manager, period);

        // The edits must pass a check that is under way.
        wait_for_a_call(&lane, lane.account.calls(0).len());
        let latencies = (0..RUNS).map(|run| edit_latency(&lane, run + RUNS * side as usize));
        report(
            side,
            "seconds from an edited rule to AWS",
            latencies.collect(),
        );
    }
}

/// Exactly one check: a start queues each object once, and with nothing throttled none is tried again.
/// The last manager is left running.
fn checks_at_start(lane: &Lane, side: Side, period: Duration) -> Process {
    lane.account
        .configure(json!({"throttle": false, "seconds": {"call": 0.15}}));
    let mut runs = Vec::new();
    loop {
        let from = lane.account.calls(0).len();
        let manager = lane.start(side, &[&format!("--sync-period={}s", period.as_secs())]);
        let [answered, writes, _] = counts(&lane.calls_until_quiet(from, QUIET, period));
        runs.push([
            answered,
            writes,
            cpu_seconds(&manager),
            resident_mib(&manager),
            memory_mib(&manager, "VmHWM:"),
        ]);
        if runs.len() == RUNS {
            report_each(
                side,
                ["calls for the check at start", WRITES, CPU, RESIDENT, PEAK],
                runs,
            );
            return manager;
        }
    }
}

/// All that a period costs, with the retries of what was throttled and any second visits.
fn sync_periods(lane: &Lane, side: Side, manager: &Process, period: Duration) {
    lane.account
        .configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    let busy = || {
        lane.account
            .control("busy", json!({}))
            .as_f64()
            .unwrap_or_default()
    };
    let (mut from, mut cpu, busy_before) =
        (lane.account.calls(0).len(), cpu_seconds(manager), busy());
    wait_for_a_call(lane, from);
    // A period is cut just before a check begins.
    let begun = Instant::now() - Duration::from_secs(3);
    let one_period = |run: usize| {
        std::thread::sleep((period * (run as u32 + 1)).saturating_sub(begun.elapsed()));
        let (calls, cpu_before) = (
            lane.account.calls(from),
            std::mem::replace(&mut cpu, cpu_seconds(manager)),
        );
        from += calls.len();
        let [answered, writes, throttled] = counts(&calls);
        [
            answered,
            writes,
            throttled,
            cpu - cpu_before,
            resident_mib(manager),
        ]
    };
    let runs = (0..RUNS).map(one_period).collect();
    let calls = format!("calls in one sync period of {period:?}");
    report_each(
        side,
        [&calls, WRITES, "throttled calls besides", CPU, RESIDENT],
        runs,
    );
    report(side, PEAK, vec![memory_mib(manager, "VmHWM:")]);
    report(
        side,
        "seconds that the sandbox computed in a period",
        vec![(busy() - busy_before) / RUNS as f64],
    );
}

fn wait_for_a_call(lane: &Lane, from: usize) {
    within(PATIENCE, "a check begins", || {
        (!lane.account.calls(from).is_empty()).then_some(())
    });
}

/// The calls that were answered, the writes among them, and those that were throttled. Prints them by action.
fn counts(calls: &[Value]) -> [f64; 3] {
    println!("{:?}", tally(calls));
    let writes = calls
        .iter()
        .filter(|call| call["write"] == true && call["error"].is_null())
        .count();
    [calls.len() - throttled(calls), writes, throttled(calls)].map(|count| count as f64)
}

fn tally(calls: &[Value]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for call in calls.iter().filter(|call| call["error"].is_null()) {
        *counts
            .entry(text(&call["action"]).rsplit(':').next().unwrap_or_default())
            .or_default() += 1;
    }
    counts
}

fn edit_latency(lane: &Lane, cluster: usize) -> f64 {
    let (from, started) = (lane.account.calls(0).len(), Instant::now());
    let rule = json!([{"description": "edit", "protocol": "tcp", "fromPort": 1, "toPort": 1, "cidrBlocks": ["192.0.2.0/24"]}]);
    lane.stage.kube.patch(
        &lane.path(&format!("awsclusters/c{cluster}")),
        json!({"spec": {"network": {"additionalNodeIngressRules": rule}}}),
    );
    within(PATIENCE, "the rule arrives", || {
        lane.account
            .calls(from)
            .iter()
            .any(|call| text(&call["action"]).contains("Authorize"))
            .then_some(())
    });
    started.elapsed().as_secs_f64()
}
