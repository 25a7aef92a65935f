//! `--timeout` bounds the whole run, signing in and planning included.

use std::time::Duration;

use serde_json::json;
use slackwater_rig::objects::{ours, small};
use slackwater_rig::within;

use crate::support::Case;

/// A single call is given 30 s.
const BEFORE_A_CALL_TIMES_OUT: Duration = Duration::from_secs(20);

/// AWS answers the first `answered` calls, and is silent from `first_unanswered` on.
fn assert_times_out(answered: usize, first_unanswered: &str) {
    let runs = ["apply", "destroy"].map(|command| {
        let case = Case::of(&[ours("AWSCluster", "c", small())]);
        let silence = json!({"on": "any", "effect": "hang", "skip": answered, "times": 999});
        case.account.configure(json!({"faults": [silence]}));
        let process = case.start(&format!("{command} --yes --timeout=3s"));
        (command, case, process)
    });
    for (command, case, mut process) in runs {
        let exit = within(BEFORE_A_CALL_TIMES_OUT, &format!("{command} exits"), || {
            process.exit_status()
        });
        assert_eq!(exit.code(), Some(1));
        assert!(process.log().contains("timed out after 3 s"));
        let calls = case.account.calls(0);
        let unanswered = &calls[answered..];
        assert!(
            unanswered
                .iter()
                .any(|call| call["action"] == first_unanswered),
            "{calls:?}"
        );
        assert!(calls.iter().all(|call| call["write"] == false), "{calls:?}");
    }
}

#[test]
fn apply_and_destroy_time_out_while_sts_is_silent() {
    assert_times_out(0, "sts:GetCallerIdentity");
}

#[test]
fn apply_and_destroy_time_out_while_ec2_is_silent() {
    assert_times_out(1, "ec2:DescribeVpcs");
}
