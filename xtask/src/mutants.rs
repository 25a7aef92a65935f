//! Shows that the simulation can fail: each safeguard is broken once, in a copy, and the tests must notice.

use std::fs;

use anyhow::{Result, ensure};
use slackwater_rig::{repository, tools};

use crate::shell::{cargo, command, run as execute};

/// What is broken, in which file of `crates/`, and the text that is replaced to break it.
pub const MUTANTS: [(&str, &str, &str, &str); 14] = [
    (
        "client tokens",
        "engine/src/step.rs",
        "cloud.write(write, token.as_deref())",
        "cloud.write(write, None)",
    ),
    (
        "looking before repeating a create",
        "engine/src/step.rs",
        "memory.doubt(write);",
        "return Ok(());",
    ),
    (
        "remembering recent writes",
        "engine/src/memory.rs",
        "view.apply(&written.write, &written.receipt)",
        "_ = (&mut view, written)",
    ),
    (
        "the flap guard",
        "engine/src/memory.rs",
        "const REPEATS_BEFORE_REST: u32 = 3;",
        "const REPEATS_BEFORE_REST: u32 = 3000;",
    ),
    (
        "doubting a NotFound on delete",
        "engine/src/step.rs",
        "if !self.may_have_deleted(write) &&",
        "if false &&",
    ),
    (
        "removing duplicate VPCs",
        "plan/src/cluster/vpc.rs",
        "if remove_duplicates(draft, chosen, &owned)",
        "if false",
    ),
    (
        "releasing spare addresses",
        "plan/src/cluster/mod.rs",
        "addresses::release_surplus(draft, self, &layout);",
        "",
    ),
    (
        "no allow-all while NAT is pending",
        "plan/src/cluster/groups.rs",
        "self.nats.is_empty()",
        "self.nats.values().all(|it| it.known().is_none())",
    ),
    (
        "keeping prefix-list rules",
        "plan/src/cluster/groups.rs",
        "(Source::PrefixList(list), _) =>",
        "(Source::PrefixList(list), _) if false =>",
    ),
    (
        "leaving a borrowed VPC alone",
        "plan/src/cluster/teardown.rs",
        "if intent.owns(vpc) {",
        "if true {",
    ),
    (
        "recording a machine's tags first",
        "api/src/machine/write_back.rs",
        "record_applied(object, intent, world, false);",
        "",
    ),
    (
        "forgetting tags only past the lag",
        "engine/src/observe.rs",
        "= self.memory.is_past_lag();",
        "= true;",
    ),
    (
        "stopping for the record",
        "engine/src/converge.rs",
        "if run.keeps_record &&",
        "if false &&",
    ),
    (
        "a subnet before a target group",
        "plan/src/cluster/listeners.rs",
        "(new), first_subnet)",
        "(new), None)",
    ),
];

pub fn run() -> Result<()> {
    let copy = tools().join("mutants");
    fs::create_dir_all(&copy)?;
    execute(command("cp", "-R Cargo.toml Cargo.lock crates xtask").arg(&copy))?;
    let test = |words: &str| {
        // Compiling takes longer than finding the first failure, so this build is not optimised.
        let mut test = cargo("test -p slackwater-sim --test faults");
        ["plan", "engine", "api", "sim"].iter().for_each(|name| {
            _ = test.args([
                "--config",
                &format!("profile.dev.package.slackwater-{name}.opt-level=0"),
            ])
        });
        test.args(words.split(' '))
            .current_dir(&copy)
            .env("CARGO_TARGET_DIR", copy.join("target"))
            .env("SLACKWATER_SEEDS", "100")
            .output()
    };
    ensure!(
        test("--quiet")?.status.success(),
        "the tests fail with nothing broken"
    );
    let mut survivors = Vec::new();
    for (safeguard, file, sound, broken) in MUTANTS {
        let (path, source) = (
            copy.join("crates").join(file),
            fs::read_to_string(repository().join("crates").join(file))?,
        );
        ensure!(source.contains(sound), "{file} no longer has {sound}");
        fs::write(&path, source.replacen(sound, broken, 1))?;
        ensure!(
            test("--no-run")?.status.success(),
            "the mutant for {safeguard} does not compile"
        );
        let report = String::from_utf8(test("--no-fail-fast")?.stdout)?;
        let catchers: Vec<_> = report
            .lines()
            .filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... FAILED"))
            .collect();
        println!(
            "{safeguard}: caught by {} tests: {}",
            catchers.len(),
            catchers.join(", ")
        );
        survivors.extend(catchers.is_empty().then_some(safeguard));
        fs::write(&path, source)?;
    }
    ensure!(
        survivors.is_empty(),
        "no test noticed the loss of: {}",
        survivors.join("; ")
    );
    Ok(())
}
