//! Records the command line: what `apply` writes and prints, and each command's flags, exit codes and JSON.

use std::path::Path;

use serde_json::{Value, json};
use slackwater_rig::objects::ours;
use slackwater_rig::pin::{CRDS, FLAGS, INPUT, OUTPUT, RUNS_AFTER, RUNS_BEFORE, Recording, survey};
use slackwater_rig::{Account, output};

const BEFORE_APPLY: [&str; 18] = [
    "slackwater",
    "slackwater --version",
    "slackwater no-such-command",
    "slackwater apply -f input.yaml",
    "slackwater apply --yes -f invalid.yaml",
    "slackwater completions bash",
    "slackwater destroy --yes -f invalid.yaml",
    "slackwater fields",
    "slackwater iam",
    "slackwater plan --no-such-flag",
    "slackwater plan -f absent.yaml",
    "slackwater plan --detailed-exitcode -f input.yaml",
    "slackwater plan --detailed-exitcode -f invalid.yaml",
    "slackwater plan --detailed-exitcode --destroy -f input.yaml",
    "slackwater plan -o json -f input.yaml",
    "slackwater validate -f input.yaml",
    "slackwater validate -f invalid.yaml",
    "slackwater validate -o json -f input.yaml",
];

const AFTER_APPLY: [&str; 5] = [
    "slackwater apply --yes -o json -f output.yaml",
    "slackwater describe -o mermaid -f output.yaml",
    "slackwater destroy -f output.yaml",
    "slackwater plan --detailed-exitcode -o json -f output.yaml",
    "slackwater plan --detailed-exitcode --destroy -o json -f output.yaml",
];

/// What the controller accepts and its help does not list. With `--help` after them, only the parsing runs.
const UNLISTED: [&str; 4] = [
    "--awscluster-concurrency=5 --awsmachine-concurrency=10 --instance-state-concurrency=5 \
     --wait-infra-period=1m --max-wait-managed-resources=30m --profiler-address=localhost:6060",
    "--vmodule=a=1 --log-flush-frequency=5s --log-json-info-buffer-size=0 --log-json-split-stream \
     --log-text-info-buffer-size=0 --log-text-split-stream",
    "--disable-controllers=unmanaged --leader-elect --insecure-diagnostics=false --v=2",
    "--feature-gates=AlternativeGCStrategy=true,AutoControllerIdentityCreator=true,BootstrapFormatIgnition=true,\
     EKS=false,EKSAllowAddRoles=false,EKSEnableIAM=false,EKSFargate=false,EventBridgeInstanceState=false,\
     ExternalResourceGC=true,MachinePool=false,MachinePoolMachines=false,ROSA=false,TagUnmanagedNetworkResources=true",
];

pub fn record(binary: &Path, account: &Account, recording: &Recording, objects: &[Value]) {
    let folder = recording.folder();
    let invalid = ours("AWSCluster", "invalid", json!({"region": ["not text"]}));
    recording.save_objects(INPUT, objects);
    recording.save_objects("invalid.yaml", &[invalid]);
    recording.save_interface(FLAGS, &survey::flags(binary, account));
    recording.save_interface(CRDS, &survey::crds(binary, account));

    let mut command_lines = BEFORE_APPLY.map(str::to_owned).to_vec();
    for flags in UNLISTED {
        command_lines.push(format!("slackwater {flags} --help"));
        command_lines.push(format!("slackwater controller {flags} --help"));
    }
    let before = survey::runs(
        binary,
        account,
        folder,
        command_lines.iter().map(String::as_str),
    );
    recording.save_interface(RUNS_BEFORE, &before);

    let mut apply = account.command(binary);
    apply.args(["apply", "--yes", "-o", "yaml", "-f", INPUT]);
    recording.save(OUTPUT, &output(apply.current_dir(folder), ""));
    let after = survey::runs(binary, account, folder, AFTER_APPLY);
    recording.save_interface(RUNS_AFTER, &after);
}
