//! Rules of the codebase that a test can keep.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use slackwater_rig::{output, repository};

/// The Rust and Python files below a folder.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources(&path));
        } else if path
            .extension()
            .is_some_and(|extension| extension == "rs" || extension == "py")
        {
            files.push(path);
        }
    }
    files
}

fn all_sources() -> Vec<PathBuf> {
    let folders = ["crates", "sandbox", "xtask"].map(|folder| repository().join(folder));
    let files: Vec<_> = folders.iter().flat_map(|folder| sources(folder)).collect();
    assert!(files.len() > 100);
    files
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
    for file in all_sources() {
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
    for (name, forbidden) in [
        ("plan", &["aws-", "kube", "tokio"][..]),
        ("api", &["aws-", "kube", "tokio"]),
        ("engine", &["aws-", "kube"]),
        ("lifecycle", &["aws-", "kube", "k8s-", "console"]),
    ] {
        let dependencies = tree(&format!("-p slackwater-{name} -e normal"));
        assert!(
            !dependencies.iter().any(|dependency| forbidden
                .iter()
                .any(|prefix| dependency.starts_with(prefix))),
            "{name}"
        );
    }
}

#[test]
fn the_sdk_is_built_once_however_cargo_is_called() {
    let alone = tree("-p slackwater-aws -e normal,build");
    let together = tree("--workspace -e normal,build,dev");
    let differing: Vec<_> = alone.difference(&together).collect();
    assert!(
        differing.is_empty(),
        "name the features that the workspace adds to these in crates/features: {differing:#?}"
    );
}

#[test]
fn rust_code_avoids_the_idioms_that_are_hard_to_read() {
    let idioms = [
        (concat!("|i", "t|"), "name the parameter for its type"),
        (concat!("for_", "each("), "write a for loop"),
        (concat!(".filter(|", "_|"), "write an if"),
    ];
    let mut found = Vec::new();
    for file in all_sources() {
        let text = std::fs::read_to_string(&file).unwrap();
        for (idiom, advice) in idioms {
            if text.contains(idiom) {
                found.push(format!("{}: {idiom}: {advice}", file.display()));
            }
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

/// For each top-level module of a crate, the others that it names through `crate::`.
fn imports(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for file in sources(source) {
        let top = file.strip_prefix(source).unwrap().iter().next().unwrap();
        let module = Path::new(top)
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let text = std::fs::read_to_string(&file).unwrap();
        for import in text.split("\nuse crate::").skip(1) {
            let paths = import.split(';').next().unwrap();
            let paths: Vec<_> = match paths.strip_prefix('{') {
                Some(group) => group.split(',').collect(),
                None => vec![paths],
            };
            let heads = paths
                .iter()
                .filter_map(|path| path.trim().split([':', '}']).next());
            imports
                .entry(module.clone())
                .or_default()
                .extend(heads.map(str::to_owned));
        }
    }
    imports
}

#[test]
fn the_modules_above_the_planner_import_each_other_in_no_circle() {
    for name in ["api", "lifecycle", "controller", "slackwater"] {
        let mut remaining = imports(&repository().join("crates").join(name).join("src"));
        assert!(remaining.len() > 3, "{name}");
        // What imports nothing that remains is in no circle.
        let is_free = |remaining: &BTreeMap<String, BTreeSet<String>>, module: &String| {
            remaining[module]
                .iter()
                .all(|other| other == module || !remaining.contains_key(other))
        };
        while let Some(free) = remaining
            .keys()
            .find(|module| is_free(&remaining, module))
            .cloned()
        {
            remaining.remove(&free);
        }
        assert!(
            remaining.is_empty(),
            "{name} has a circle among {remaining:?}"
        );
    }
}
