//! Shows that the simulation can fail: each safeguard is broken once, in a copy, and its test must notice.

mod table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use slackwater_rig::{repository, tools};

use self::table::MUTANTS;
use crate::shell::{cargo, command, run as execute};

pub struct Mutant {
    safeguard: &'static str,
    /// Under `crates/`.
    file: &'static str,
    sound: &'static str,
    broken: &'static str,
    /// A test of `sim`: its file, a space, and the start of its name.
    caught_by: &'static str,
}

#[derive(PartialEq)]
enum Verdict {
    Passed,
    Failed,
}

/// Tries the mutants whose safeguard contains `filter`.
pub fn run(filter: &str) -> Result<()> {
    let copy = tools().join("mutants");
    fs::create_dir_all(&copy)?;
    // Files that the checkout no longer has must not stay.
    execute(command("rm", "-rf").args([copy.join("crates"), copy.join("xtask")]))?;
    execute(command("cp", "-R Cargo.toml Cargo.lock crates xtask").arg(&copy))?;

    let mutants: Vec<_> = MUTANTS
        .iter()
        .filter(|mutant| mutant.safeguard.contains(filter))
        .collect();
    ensure!(
        !mutants.is_empty(),
        "no safeguard's name contains {filter:?}"
    );
    for mutant in &mutants {
        ensure!(
            mutant.test(&copy)? == Verdict::Passed,
            "{} fails with nothing broken",
            mutant.caught_by
        );
    }
    let mut survivors = Vec::new();
    for mutant in &mutants {
        let path = copy.join("crates").join(mutant.file);
        fs::write(&path, mutant.broken_source()?)?;
        if mutant.test(&copy)? == Verdict::Failed {
            println!("caught: {}", mutant.safeguard);
        } else {
            println!("NOT CAUGHT: {}", mutant.safeguard);
            survivors.push(mutant.safeguard);
        }
        fs::write(&path, fs::read(mutant.original())?)?;
    }
    ensure!(
        survivors.is_empty(),
        "no test noticed the loss of: {}",
        survivors.join("; ")
    );
    println!("All {} mutants were caught.", mutants.len());
    Ok(())
}

impl Mutant {
    fn original(&self) -> PathBuf {
        repository().join("crates").join(self.file)
    }

    fn broken_source(&self) -> Result<String> {
        let source = fs::read_to_string(self.original()).context(self.file)?;
        ensure!(
            source.matches(self.sound).count() == 1,
            "{} must have this exactly once: {}",
            self.file,
            self.sound
        );
        Ok(source.replace(self.sound, self.broken))
    }

    fn test(&self, copy: &Path) -> Result<Verdict> {
        let mut test = cargo(&format!("test -p slackwater-sim --test {}", self.caught_by));
        // Compiling takes longer than the test, so this build is not optimised.
        for name in ["plan", "engine", "api", "lifecycle", "sim"] {
            test.args([
                "--config",
                &format!("profile.dev.package.slackwater-{name}.opt-level=0"),
            ]);
        }
        test.args(["--config", "profile.dev.debug=false"]);
        let output = test
            .current_dir(copy)
            .env("CARGO_TARGET_DIR", copy.join("target"))
            .output()?;
        let report = String::from_utf8(output.stdout)?;
        if report.contains("test result: FAILED") {
            return Ok(Verdict::Failed);
        }
        ensure!(
            report.contains("test result: ok. 1 passed"),
            "{} did not run as one test:\n{report}{}",
            self.caught_by,
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Verdict::Passed)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_mutant_still_finds_its_place() {
        for mutant in super::MUTANTS {
            mutant.broken_source().unwrap();
        }
    }
}
