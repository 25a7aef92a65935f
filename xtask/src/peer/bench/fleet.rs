//! What a settled fleet costs to check for drift, and how fast an edit gets through meanwhile.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use slackwater_rig::objects::{cluster, machine, ours};
use slackwater_rig::{Process, text, within};

use super::measure::{count_calls, cpu_seconds, peak_mib, report, report_each, resident_mib};
use super::{QUIET, RUNS, UNLIMITED, stock};
use crate::peer::{Lane, PATIENCE, Side, Stage};

const WRITES: &str = "writes among them";
const CPU: &str = "CPU seconds for them";
const RESIDENT: &str = "resident MiB after them";
const PEAK: &str = "resident MiB at most";

/// Each side starts on the same settled fleet.
pub(super) fn run(stage: &Stage, sides: &[Side], clusters: usize) {
    let lane = stage.lane("fleet");
    build(&lane, clusters);
    for &side in sides {
        let period = sync_period(side, clusters);
        let manager = checks_at_start(&lane, side, period);
        sync_periods(&lane, side, &manager, period);

        // The edits must pass a check that is under way.
        wait_for_a_call(&lane, lane.call_count());
        let first = RUNS * side as usize;
        let latencies = (first..first + RUNS)
            .map(|cluster| edit_latency(&lane, cluster))
            .collect();
        report(side, "seconds from an edited rule to AWS", latencies);
    }
}

/// Each cluster gets ten machines, three of them in the control plane.
fn build(lane: &Lane, clusters: usize) {
    let _manager = lane.start(Side::Ours, &[UNLIMITED, "--aws-call-timeout=10m"]);
    let names: Vec<_> = (0..clusters).map(|n| format!("c{n}")).collect();
    let template = lane.with_defaults(&ours("AWSCluster", "c", stock()));
    for name in &names {
        lane.create(cluster(name, template["spec"].clone()));
    }
    lane.wait_until_ready("awsclusters", PATIENCE);

    let spec = json!({
        "instanceType": "m6i.large",
        "cloudInit": {"insecureSkipSecretsManager": true},
    });
    for name in &names {
        lane.mark_provisioned(name);
        for n in 0..10 {
            lane.create(machine(name, &format!("{name}-{n}"), n < 3, spec.clone()));
        }
    }
    lane.wait_until_ready("awsmachines", PATIENCE);
    lane.calls_until_quiet(0, QUIET, PATIENCE);
}

/// Long enough for one check, unless it is throttled.
fn sync_period(side: Side, clusters: usize) -> Duration {
    let seconds_for_ten = match side {
        Side::Ours => 7,
        Side::Peer => 28,
    };
    Duration::from_secs(20 + clusters as u64 * seconds_for_ten / 10)
}

/// Exactly one check: a start queues each object once, and with nothing throttled none is tried again.
/// The last manager is left running.
fn checks_at_start(lane: &Lane, side: Side, period: Duration) -> Process {
    lane.account
        .configure(json!({"throttle": false, "seconds": {"call": 0.15}}));
    let mut runs = Vec::new();
    loop {
        let from = lane.call_count();
        let manager = lane.start(side, &[&format!("--sync-period={}s", period.as_secs())]);
        let calls = count_calls(&lane.calls_until_quiet(from, QUIET, period));
        runs.push([
            calls.answered,
            calls.writes,
            cpu_seconds(&manager),
            resident_mib(&manager),
            peak_mib(&manager),
        ]);
        if runs.len() == RUNS {
            let measures = ["calls for the check at start", WRITES, CPU, RESIDENT, PEAK];
            report_each(side, measures, runs);
            return manager;
        }
    }
}

/// All that a period costs, with the retries of what was throttled and any second visits.
fn sync_periods(lane: &Lane, side: Side, manager: &Process, period: Duration) {
    lane.account
        .configure(json!({"throttle": true, "seconds": {"call": 0.15}}));
    let mut from = lane.call_count();
    let mut cpu_before = cpu_seconds(manager);
    let busy_before = sandbox_busy_seconds(lane);
    wait_for_a_call(lane, from);

    // A period is cut just before a check begins.
    let mut period_end = Instant::now() - Duration::from_secs(3);
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        period_end += period;
        std::thread::sleep(period_end.saturating_duration_since(Instant::now()));
        let calls = lane.account.calls(from);
        let cpu = cpu_seconds(manager);
        let counts = count_calls(&calls);
        runs.push([
            counts.answered,
            counts.writes,
            counts.throttled,
            cpu - cpu_before,
            resident_mib(manager),
        ]);
        from += calls.len();
        cpu_before = cpu;
    }

    let calls = format!("calls in one sync period of {period:?}");
    let measures = [&calls, WRITES, "throttled calls besides", CPU, RESIDENT];
    report_each(side, measures, runs);
    report(side, PEAK, vec![peak_mib(manager)]);
    let busy = (sandbox_busy_seconds(lane) - busy_before) / RUNS as f64;
    report(
        side,
        "seconds that the sandbox computed in a period",
        vec![busy],
    );
}

fn sandbox_busy_seconds(lane: &Lane) -> f64 {
    let seconds = lane.account.control("busy", json!({}));
    seconds.as_f64().unwrap_or_default()
}

fn wait_for_a_call(lane: &Lane, from: usize) {
    within(PATIENCE, "a check begins", || {
        lane.account.calls(from).into_iter().next()
    });
}

fn edit_latency(lane: &Lane, cluster: usize) -> f64 {
    let from = lane.call_count();
    let started = Instant::now();
    lane.add_node_rule(&format!("c{cluster}"), 1, &["192.0.2.0/24"]);
    let is_grant = |call: &Value| text(&call["action"]).contains("Authorize");
    within(PATIENCE, "the rule arrives", || {
        lane.account.calls(from).into_iter().find(is_grant)
    });
    started.elapsed().as_secs_f64()
}
