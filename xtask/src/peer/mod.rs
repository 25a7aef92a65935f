//! Runs Slackwater beside another provider's manager, such as CAPA's, on one API server and one sandbox.

pub mod bench;
pub mod compare;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use slackwater_rig::objects::{self, namespace, secret};
use slackwater_rig::{Account, Crds, Management, Process, Sandbox, free_port, within};

use crate::checks::isolated;
use crate::shell::{self, binary};

/// Set to the path of our binary once this process runs in a network of its own.
const INSIDE: &str = "SLACKWATER_ISOLATED_BINARY";
const PATIENCE: Duration = Duration::from_secs(1200);

#[derive(clap::Args)]
pub struct Options {
    /// The manager to compare with. Without it, Slackwater plays both parts
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// A folder with capa-v2.11.1/ and cases/
    #[arg(long, value_name = "FOLDER")]
    shared: PathBuf,
    /// Run only the parts whose names contain one of these
    #[arg(long, value_delimiter = ',', default_value = "")]
    only: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Peer,
}

struct Stage {
    options: Options,
    ours: PathBuf,
    kube: Management,
    sandbox: Sandbox,
}

/// A namespace with an account of its own.
struct Lane<'a> {
    stage: &'a Stage,
    name: String,
    account: Account,
}

impl Stage {
    /// Builds, and starts this command again in a network that has only loopback. Only that second run gets a stage.
    fn set(options: Options, profile: &str) -> Result<Option<Self>> {
        if let Some(ours) = std::env::var_os(INSIDE) {
            let kube = Management::without_managers(
                Crds::Others(&options.shared.join("capa-v2.11.1/crds")),
                "v1beta2",
            );
            let identity = objects::ours(
                "AWSClusterControllerIdentity",
                "default",
                json!({"allowedNamespaces": {}}),
            );
            kube.create("-", &identity);
            return Ok(Some(Self {
                options,
                ours: ours.into(),
                kube,
                sandbox: Sandbox::start(),
            }));
        }
        crate::tools::install_all()?;
        let mut again = Command::new(std::env::current_exe()?);
        again
            .args(std::env::args_os().skip(1))
            .env(INSIDE, binary(profile)?);
        match isolated(&again) {
            Some(mut isolated) => shell::run(isolated.current_dir(std::env::current_dir()?))?,
            None if options.peer.is_none() => shell::run(&mut again)?,
            None => bail!("a peer runs only in a network namespace, and this system gives none"),
        }
        Ok(None)
    }

    fn wants(&self, part: &str) -> bool {
        self.options.only.iter().any(|wanted| part.contains(wanted))
    }

    fn lane(&self, name: &str) -> Lane<'_> {
        self.kube.create("-", &namespace(name));
        self.kube.create(
            name,
            &secret(
                "bootstrap",
                json!({"value": "#cloud-config", "format": "cloud-config"}),
            ),
        );
        Lane {
            stage: self,
            name: name.into(),
            account: self.sandbox.new_account("us-east-2"),
        }
    }

    fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(std::fs::read_to_string(self.options.shared.join(path))?)
    }
}

impl Lane<'_> {
    fn start(&self, side: Side, flags: &[&str]) -> Process {
        let mut all = vec![
            format!("--namespace={}", self.name),
            "--feature-gates=EKS=false,MachinePool=false,BootstrapFormatIgnition=true".into(),
        ];
        let peer = self
            .stage
            .options
            .peer
            .as_ref()
            .filter(|_| side == Side::Peer);
        all.push(if peer.is_some() {
            format!("--webhook-port={}", free_port())
        } else {
            "--aws-read-lag=10s".into()
        });
        let ours_only = |flag: &&&str| peer.is_none() || !flag.starts_with("--aws-");
        let all: Vec<_> = all
            .iter()
            .map(String::as_str)
            .chain(flags.iter().filter(ours_only).copied())
            .collect();
        self.stage.kube.provider(
            peer.unwrap_or(&self.stage.ours),
            "admin",
            &self.account,
            &all,
        )
    }

    fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.name)
    }

    /// Creates an object of ours under its owner, as Cluster API would leave the two.
    fn create(&self, [mut owned, owner]: [Value; 2]) {
        objects::give_owner(&mut owned, &self.stage.kube.create(&self.name, &owner));
        self.stage.kube.create(&self.name, &owned);
    }

    fn mark_provisioned(&self, cluster: &str) {
        let status = json!({"status": {"initialization": {"infrastructureProvisioned": true}}});
        self.stage
            .kube
            .patch(&self.path(&format!("clusters/{cluster}/status")), status);
    }

    fn wait_until_ready(&self, plural: &str, patience: Duration) {
        within(
            patience,
            &format!("the {plural} of {} are ready", self.name),
            || {
                self.stage
                    .kube
                    .list(&self.path(plural))
                    .iter()
                    .all(|it| it["status"]["ready"] == true)
                    .then_some(())
            },
        );
    }

    /// Waits for calls after the first `from`, then until none has come for `quiet`, and returns them.
    /// Says so if they are still coming after `longest`.
    fn calls_until_quiet(&self, from: usize, quiet: Duration, longest: Duration) -> Vec<Value> {
        let (mut calls, started, mut last) = (Vec::new(), Instant::now(), Instant::now());
        while last.elapsed() < quiet {
            let more = self.account.calls(from + calls.len());
            if calls.is_empty() || !more.is_empty() {
                last = Instant::now();
            }
            calls.extend(more);
            if started.elapsed() > longest {
                assert!(!calls.is_empty(), "no call came in {}", self.name);
                println!(
                    "the calls in {} had not stopped after {longest:?} and {} of them",
                    self.name,
                    calls.len()
                );
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        calls
    }
}
