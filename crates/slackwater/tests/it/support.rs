//! Running the binary.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use slackwater_rig::facts::{assert_same, surplus};
use slackwater_rig::objects::{give_owner, machine, namespace, secret};
use slackwater_rig::{
    Account, Crds, Management, Process, Sandbox, eventually, items, manifest, output,
};
use tempfile::TempDir;

pub const OFTEN: &str = "--sync-period=2s";

/// Their CRDs may be absent.
const OPTIONAL_KINDS: [&str; 7] = [
    "awsmachinepools",
    "awsmanagedclusters",
    "awsmanagedcontrolplanes",
    "awsmanagedmachinepools",
    "awsfargateprofiles",
    "eksconfigs",
    "nodeadmconfigs",
];

pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_slackwater"))
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn fails_with(&self, words: &[&str]) {
        assert!(
            self.code == 1 && words.iter().all(|word| self.err.contains(word)),
            "exit {}: {}",
            self.code,
            self.err
        );
    }
}

/// An account of its own, and a manifest.
pub struct Case {
    pub account: Account,
    pub folder: TempDir,
    pub variables: Vec<(&'static str, &'static str)>,
}

impl Case {
    pub fn of(objects: &[Value]) -> Self {
        Self::of_text(manifest(objects))
    }

    pub fn of_text(content: impl AsRef<[u8]>) -> Self {
        let case = Self {
            account: Sandbox::shared().new_account("us-east-2"),
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        };
        case.rewrite(content);
        case
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("in.yaml")
    }

    pub fn rewrite(&self, content: impl AsRef<[u8]>) {
        std::fs::write(self.file(), content).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = self.account.command(binary());
        command
            .args(words.split(' '))
            .args(["-f", "in.yaml"])
            .envs(self.variables.clone())
            .current_dir(self.folder.path());
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    pub fn start(&self, words: &str) -> Process {
        Process::start(&mut self.command(words), &self.folder.path().join("log"))
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        let ran = self.run(words);
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    }

    #[track_caller]
    pub fn writes(&self, words: &str) -> Vec<String> {
        self.account.writes_during(|| {
            self.ok(words);
        })
    }

    /// `plan` writes nothing, `apply` builds, a second `apply` writes nothing, and `destroy` leaves the account as it
    /// was. Returns what stood in between.
    #[track_caller]
    pub fn lifecycle(&self) -> Vec<String> {
        let before = self.account.facts();
        assert_eq!(self.writes("plan"), [""; 0]);
        self.ok("apply --yes --timeout 90s");
        let built = surplus(&self.account.facts(), &before);
        assert_eq!(self.writes("apply --yes --timeout 90s"), [""; 0]);
        self.ok("destroy --yes --timeout 90s");
        assert_same(&self.account.facts(), &before);
        built
    }
}

#[track_caller]
pub fn assert_has(facts: &[String], wanted: &[&str]) {
    for fact in wanted {
        assert!(
            facts.iter().any(|found| found.contains(fact)),
            "no {fact:?} in {facts:#?}"
        );
    }
}

/// One management cluster with our CRDs and webhooks serves all tests.
pub fn management() -> &'static Management {
    static SHARED: LazyLock<Management> =
        LazyLock::new(|| Management::start(Crds::Ours(binary())).with_kubeadm());
    &SHARED
}

/// Where clusters are moved to.
pub fn second_management() -> &'static Management {
    static SHARED: LazyLock<Management> =
        LazyLock::new(|| Management::start(Crds::Ours(binary())).with_kubeadm());
    &SHARED
}

/// An AWSMachine and its Machine, outside the control plane.
pub fn worker(cluster: &str, name: &str) -> [Value; 2] {
    machine(cluster, name, false, json!({"instanceType": "m6i.large"}))
}

/// Creates both objects and links them, as Cluster API's managers would. Returns the stored owner.
pub fn create_with_owner(tenant: &Tenant, [mut owned, owner]: [Value; 2]) -> Value {
    let owner = tenant.kube.create(tenant.name, &owner);
    give_owner(&mut owned, &owner);
    tenant.kube.create(tenant.name, &owned);
    owner
}

/// A namespace and an account of its own.
pub struct Tenant<'a> {
    pub kube: &'a Management,
    pub account: Account,
    pub name: &'static str,
}

impl<'a> Tenant<'a> {
    pub fn new(kube: &'a Management, name: &'static str) -> Self {
        kube.create("-", &namespace(name));
        let data = json!({"value": "#cloud-config\nsecret-token"});
        kube.create(name, &secret("bootstrap", data));
        Self {
            kube,
            account: Sandbox::shared().new_account("us-east-2"),
            name,
        }
    }

    pub fn controller(&self, flags: &[&str]) -> Process {
        let namespace = format!("--namespace={}", self.name);
        let flags = [&[namespace.as_str(), "--aws-read-lag=2s"], flags].concat();
        self.kube
            .provider(binary(), "controller", &self.account, &flags)
    }

    /// Runs the command line against the management cluster.
    pub fn run_as(&self, user: &str, words: &str) -> Ran {
        let mut command = self.account.command(binary());
        command
            .args(words.split(' '))
            .env("KUBECONFIG", self.kube.path(user));
        Ran::of(&mut command)
    }

    /// `plan --live` for these objects, in its namespace.
    pub fn plan_files(&self, user: &str, objects: &[Value], flags: &str) -> Ran {
        let file = self.kube.path(&format!("{}.yaml", self.name));
        std::fs::write(&file, manifest(objects)).unwrap();
        let words = format!("plan --live -n {} -f {} {flags}", self.name, file.display());
        self.run_as(user, words.trim_end())
    }

    pub fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.name)
    }

    pub fn create(&self, objects: &[Value]) {
        for object in objects {
            self.kube.create(self.name, object);
        }
    }

    #[track_caller]
    pub fn until(&self, rest: &str, test: impl Fn(&Value) -> bool) -> Value {
        self.kube.until(&self.path(rest), test)
    }

    /// Waits for two resyncs, and checks that they wrote nowhere.
    #[track_caller]
    pub fn assert_holds_still(&self) {
        let versions = || {
            let always =
                ["awsclusters", "awsmachines"].map(|plural| self.kube.list(&self.path(plural)));
            let others =
                OPTIONAL_KINDS.map(|plural| self.kube.get(&self.path(plural))["items"].take());
            (always, others)
        };
        self.wait_for_two_resyncs();
        let before = versions();
        let writes = self.account.writes_during(|| self.wait_for_two_resyncs());
        assert_eq!(writes, [""; 0]);
        assert_eq!(versions(), before);
    }

    /// Each resync of a cluster reads the zones once.
    pub fn wait_for_two_resyncs(&self) {
        let earlier_calls = self.account.calls(0).len();
        eventually("two resyncs have begun", || {
            let calls = self.account.calls(earlier_calls);
            let zone_reads = calls
                .iter()
                .filter(|call| call["action"] == "ec2:DescribeAvailabilityZones");
            (zone_reads.count() >= 2).then_some(())
        });
    }

    /// Cluster API marks a control plane as initialized some time after its machines run, and clusterctl does not wait.
    #[track_caller]
    pub fn wait_until_movable(&self) {
        let is_initialized = |cluster: &Value| {
            let mut conditions = items(&cluster["status"]["conditions"]).iter();
            conditions.any(|found| {
                found["type"] == "ControlPlaneInitialized" && found["status"] == "True"
            })
        };
        self.until("clusters", |list| {
            items(&list["items"]).iter().all(is_initialized)
        });
    }

    pub fn move_to(&self, target: &Management) {
        self.wait_until_movable();
        let mut clusterctl = self.kube.command("clusterctl");
        clusterctl
            .args(["move", "-n", self.name, "--to-kubeconfig"])
            .arg(target.path("admin"));
        output(&mut clusterctl, "");
    }

    #[track_caller]
    pub fn delete_cluster(&self, name: &str) {
        self.kube.delete(&self.path(&format!("clusters/{name}")));
        self.until(&format!("clusters/{name}"), Value::is_null);
    }
}
