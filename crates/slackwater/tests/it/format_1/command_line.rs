//! The command line, given the files that format 1 read and printed.

use slackwater_rig::pin::{
    CRDS, FLAGS, Front, Interface, OUTPUT, RUNS_AFTER, RUNS_BEFORE, Recording, survey,
};
use slackwater_rig::{Account, Sandbox, documents};

use super::promises::{
    assert_clean_destroy, assert_kept, assert_no_write, assert_nothing_missing,
    assert_objects_lose_nothing, assert_same_tokens_and_names,
};
use super::{Replayed, recording, unbuilt_account};
use crate::support::{Ran, binary};

/// Returns what the command printed.
#[track_caller]
fn run(recording: &Recording, account: &Account, words: &str) -> String {
    let mut command = account.command(binary());
    command
        .args(words.split(' '))
        .current_dir(recording.folder());
    let ran = Ran::of(&mut command);
    if ran.code != 0 {
        assert_kept(&format!("`{words}` works with its files"), &[ran.err]);
    }
    ran.out
}

#[track_caller]
fn assert_same_runs(recording: &Recording, account: &Account, file: &str) {
    let pinned = recording.interface(file);
    let present = survey::runs(binary(), account, recording.folder(), pinned.headings());
    assert_nothing_missing(
        "exit codes, accepted flags and JSON shapes",
        &pinned,
        &present,
    );
}

#[test]
fn its_clusters_need_no_write_and_are_destroyed_cleanly() {
    let recording = recording(Front::CommandLine);
    let replayed = Replayed::of(&recording);
    let account = &replayed.account;

    let printed = run(
        &recording,
        account,
        "apply --yes --timeout 60s -o yaml -f output.yaml",
    );
    assert_no_write(account);
    assert_objects_lose_nothing(&recording.objects(OUTPUT), &documents(&printed));
    assert_same_runs(&recording, account, RUNS_AFTER);
    assert_no_write(account);

    run(
        &recording,
        account,
        "destroy --yes --timeout 60s -f output.yaml",
    );
    assert_clean_destroy(&replayed);
}

#[test]
fn its_input_gives_the_same_exit_codes_json_and_client_tokens() {
    let recording = recording(Front::CommandLine);
    let account = unbuilt_account(&recording);
    assert_same_runs(&recording, &account, RUNS_BEFORE);
    run(
        &recording,
        &account,
        "apply --yes --timeout 90s -f input.yaml",
    );
    assert_same_tokens_and_names(&recording, &account);
}

#[test]
fn no_command_or_flag_is_missing() {
    let pinned = recording(Front::CommandLine).interface(FLAGS);
    let account = Sandbox::shared().new_account("us-east-2");
    assert_nothing_missing(
        "commands and flags",
        &pinned,
        &survey::flags(binary(), &account),
    );
}

#[test]
fn no_field_or_column_of_a_crd_is_missing() {
    let pinned = recording(Front::CommandLine).interface(CRDS);
    let account = Sandbox::shared().new_account("us-east-2");
    let mut present = survey::crds(binary(), &account);
    // A field without a type holds all that the map did, and contract v1beta2's list besides.
    let clusters = "awsclusters.infrastructure.cluster.x-k8s.io v1beta2";
    let mut untyped = Interface::default();
    untyped.add(clusters, ".status.failureDomains any");
    assert_nothing_missing("the CRDs", &untyped, &present);
    for held in ["attributes.* string", "controlPlane boolean"] {
        present.add(clusters, format!(".status.failureDomains.*.{held}"));
    }
    assert_nothing_missing("the CRDs", &pinned, &present);
}
