//! The files that pin a release. `cargo xtask pin` writes them, and tests hold later versions to them.

mod interface;
pub mod survey;

use std::path::{Path, PathBuf};

pub use interface::Interface;
use serde_json::Value;

use crate::{Account, Sandbox, documents};

/// The namespace of the controller's objects.
pub const NAMESPACE: &str = "pinned";

/// The objects before the release saw them.
pub const INPUT: &str = "input.yaml";
/// The objects as the release left them.
pub const OUTPUT: &str = "output.yaml";
/// What others had written to the account before.
pub const OTHERS_WRITES: &str = "others-writes.jsonl";
/// What the release wrote to the account.
pub const WRITES: &str = "writes.jsonl";
/// Exit codes and JSON shapes before `apply`, under the arguments that gave them.
pub const RUNS_BEFORE: &str = "runs-before-apply.txt";
pub const RUNS_AFTER: &str = "runs-after-apply.txt";
pub const FLAGS: &str = "flags.txt";
pub const CRDS: &str = "crds.txt";
pub const METRICS: &str = "metrics.txt";
pub const WEBHOOKS: &str = "webhooks.txt";

/// A way to use Slackwater. Each builds its own clusters in its own account.
#[derive(Clone, Copy)]
pub enum Front {
    CommandLine,
    Controller,
}

impl Front {
    pub fn name(self) -> &'static str {
        match self {
            Self::CommandLine => "command-line",
            Self::Controller => "controller",
        }
    }
}

/// The part of a pinned release that one front made: a folder of text files.
pub struct Recording {
    front: Front,
    folder: PathBuf,
}

impl Recording {
    pub fn new(release: &Path, front: Front) -> Self {
        Self {
            front,
            folder: release.join(front.name()),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// ARNs hold the account's ID, so a replay needs the account of the recording.
    pub fn account(&self, sandbox: &Sandbox) -> Account {
        let id = match self.front {
            Front::CommandLine => "111122223333",
            Front::Controller => "444455556666",
        };
        Account {
            id: id.into(),
            region: "us-east-2".into(),
            url: sandbox.url.clone(),
        }
    }

    pub fn save(&self, file: &str, content: &str) {
        std::fs::create_dir_all(&self.folder).unwrap();
        std::fs::write(self.folder.join(file), content).unwrap();
    }

    pub fn save_objects(&self, file: &str, objects: &[Value]) {
        self.save(file, &serde_saphyr::to_string_multiple(objects).unwrap());
    }

    pub fn save_writes(&self, file: &str, writes: &[Value]) {
        let lines: String = writes.iter().map(|write| format!("{write}\n")).collect();
        self.save(file, &lines);
    }

    pub fn save_interface(&self, file: &str, interface: &Interface) {
        self.save(file, &interface.to_string());
    }

    pub fn objects(&self, file: &str) -> Vec<Value> {
        documents(&self.read(file))
    }

    pub fn writes(&self, file: &str) -> Vec<Value> {
        let content = self.read(file);
        let parse = |line| serde_json::from_str(line).unwrap();
        content.lines().map(parse).collect()
    }

    pub fn interface(&self, file: &str) -> Interface {
        Interface::parse(&self.read(file))
    }

    fn read(&self, file: &str) -> String {
        let path = self.folder.join(file);
        let content = std::fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        // An empty recording would hold a later version to nothing.
        assert!(!content.is_empty(), "{} is empty", path.display());
        content
    }
}
