//! Rules of the codebase that a test can keep.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use slackwater_rig::{output, repository};

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| {
        if path.is_dir() {
            sources(&path)
        } else {
            vec![path]
        }
    });
    all.filter(|path| path.extension().is_some_and(|it| it == "rs" || it == "py"))
        .collect()
}

/// Each crate that `selection` builds, with its features.
fn tree(selection: &str) -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([
            "tree",
            "--offline",
            "--prefix=none",
            "--no-dedupe",
            "--format={p} {f}",
        ])
        .args(selection.split(' '));
    output(cargo.current_dir(repository()), "")
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_source_file_says_what_it_is_for_and_is_short() {
    let files: Vec<_> = ["crates", "sandbox", "xtask"]
        .iter()
        .flat_map(|folder| sources(&repository().join(folder)))
        .collect();
    assert!(files.len() > 100);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(
            text.starts_with("//!") || text.starts_with("\"\"\""),
            "{} has no doc comment",
            file.display()
        );
        assert!(
            text.lines().count() <= 600,
            "{} is too long",
            file.display()
        );
    }
}

#[test]
fn the_inner_crates_know_neither_aws_nor_kubernetes() {
    for (name, strangers) in [
        ("plan", &["aws-", "kube", "tokio"][..]),
        ("api", &["aws-", "kube", "tokio"]),
        ("engine", &["aws-", "kube"]),
    ] {
        let dependencies = tree(&format!("-p slackwater-{name} -e normal"));
        assert!(
            !dependencies
                .iter()
                .any(|it| strangers.iter().any(|stranger| it.starts_with(stranger))),
            "{name}"
        );
    }
}

#[test]
fn the_sdk_is_built_once_however_cargo_is_called() {
    let (alone, together) = (
        tree("-p slackwater-aws -e normal,build"),
        tree("--workspace -e normal,build,dev"),
    );
    let differing: Vec<_> = alone.difference(&together).collect();
    assert!(
        differing.is_empty(),
        "name the features that the workspace adds to these in crates/features: {differing:#?}"
    );
}
