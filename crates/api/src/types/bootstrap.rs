//! EKSConfig and NodeadmConfig, with their templates.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use slackwater_plan::value::Tags;

use super::Condition;

choices! {
    FileEncoding { #[default] Base64 = "base64", Gzip = "gzip", GzipBase64 = "gzip+base64" }
}

api_types! {
    #[serde(default)]
    pub struct EksConfigSpec {
        /// Shell commands that run before the node joins.
        pub pre_bootstrap_commands: Vec<String>,
        /// Shell commands that run after it.
        pub post_bootstrap_commands: Vec<String>,
        /// The command that joins, in place of `/etc/eks/bootstrap.sh`. It gets the same arguments.
        #[serde(rename = "boostrapCommandOverride")]
        pub bootstrap_command_override: String,
        /// The kubelet's flags, without their dashes.
        pub kubelet_extra_args: Tags,
        /// Such as `containerd`.
        pub container_runtime: String,
        /// The address of the cluster's DNS.
        #[serde(rename = "dnsClusterIP")]
        pub dns_cluster_ip: String,
        /// The contents of Docker's `daemon.json`.
        pub docker_config_json: String,
        /// How often the node asks EKS about its cluster.
        pub api_retry_attempts: Option<i64>,
        /// Where the pause image comes from.
        pub pause_container: Option<PauseContainer>,
        /// Whether the number of pods is limited by the instance's network interfaces.
        pub use_max_pods: Option<bool>,
        /// The range of Services in a cluster with IPv6. The default is the one that EKS has assigned.
        #[serde(rename = "serviceIPV6Cidr")]
        pub service_ipv6_cidr: String,
        #[serde(flatten)]
        pub host: HostSetup,
    }

    pub struct PauseContainer {
        /// The AWS account of its registry.
        pub account_number: String,
        /// Its tag.
        pub version: String,
    }

    #[serde(default)]
    pub struct NodeadmConfigSpec {
        /// Lines of a Bash script that runs before the node joins, and stops at the first error.
        pub pre_nodeadm_commands: Vec<String>,
        /// The kubelet's settings.
        pub kubelet: KubeletSpec,
        /// containerd's settings.
        pub containerd: ContainerdSpec,
        /// nodeadm's feature gates.
        pub feature_gates: BTreeMap<String, bool>,
        #[serde(flatten)]
        pub host: HostSetup,
    }

    #[serde(default)]
    pub struct KubeletSpec {
        /// A part of a KubeletConfiguration.
        #[schemars(schema_with = "any_object")]
        pub config: Map<String, Value>,
        /// Flags, with their dashes.
        pub flags: Vec<String>,
    }

    #[serde(default)]
    pub struct ContainerdSpec {
        /// TOML, which is merged into its configuration.
        pub config: String,
        /// A part of the OCI spec that every container starts from.
        #[schemars(schema_with = "any_object")]
        pub base_runtime_spec: Map<String, Value>,
    }

    #[serde(default)]
    pub struct HostSetup {
        /// Files to write.
        pub files: Vec<FileSpec>,
        /// Users to add.
        pub users: Vec<UserSpec>,
        /// Time synchronisation.
        pub ntp: Option<NtpSpec>,
        /// Partitions and file systems to make.
        pub disk_setup: DiskSetup,
        /// Each is the fields of a line of `/etc/fstab`.
        pub mounts: Vec<Vec<String>>,
    }

    pub struct FileSpec {
        /// Where it goes.
        pub path: String,
        /// What it holds.
        #[serde(default)]
        pub content: String,
        /// The same, from a Secret.
        pub content_from: Option<SecretSource>,
        /// How the content is encoded. By default it is plain.
        pub encoding: Option<FileEncoding>,
        /// Such as `root:root`.
        #[serde(default)]
        pub owner: String,
        /// Such as `0640`.
        #[serde(default)]
        pub permissions: String,
        /// Adds to a file that exists.
        #[serde(default)]
        pub append: bool,
    }

    pub struct SecretSource {
        /// A Secret in the same namespace.
        pub secret: SecretKey,
    }

    pub struct SecretKey {
        /// Its name.
        pub name: String,
        /// The key in it.
        pub key: String,
    }

    pub struct UserSpec {
        /// The login name.
        pub name: String,
        #[serde(flatten)]
        pub details: UserDetails,
    }

    #[serde(default)]
    pub struct UserDetails {
        /// The full name.
        pub gecos: String,
        /// The first group.
        pub primary_group: String,
        /// The other groups, with commas between them.
        pub groups: String,
        /// The home directory.
        pub home_dir: String,
        /// The login shell.
        pub shell: String,
        /// The hash of the password.
        pub passwd: String,
        /// The same, from a Secret.
        pub passwd_from: Option<SecretSource>,
        /// Whether signing in by password is off. cloud-init's default is true.
        pub lock_password: Option<bool>,
        /// Makes the account expired.
        pub inactive: Option<bool>,
        /// A rule for sudo.
        pub sudo: String,
        /// Public keys for SSH.
        pub ssh_authorized_keys: Vec<String>,
    }

    #[serde(default)]
    pub struct NtpSpec {
        /// Whether it is on.
        pub enabled: Option<bool>,
        /// The servers to ask.
        pub servers: Vec<String>,
    }

    #[serde(default)]
    pub struct DiskSetup {
        /// Partition tables.
        pub partitions: Vec<PartitionSpec>,
        /// File systems.
        pub filesystems: Vec<FilesystemSpec>,
    }

    pub struct PartitionSpec {
        /// Such as `/dev/nvme1n1`.
        pub device: String,
        /// Whether to make one partition of the whole device.
        pub layout: bool,
        /// Whether to replace a table that exists.
        pub overwrite: Option<bool>,
        /// `mbr` or `gpt`.
        #[serde(default)]
        pub table_type: String,
    }

    pub struct FilesystemSpec {
        /// Such as `/dev/nvme1n1`.
        pub device: String,
        /// Such as `ext4`.
        pub filesystem: String,
        /// Its label.
        pub label: String,
        /// `auto`, `any`, `none` or a number.
        #[serde(default)]
        pub partition: String,
        /// Whether to replace one that exists.
        pub overwrite: Option<bool>,
        /// More arguments for `mkfs`.
        #[serde(default)]
        pub extra_opts: Vec<String>,
    }

    #[serde(default)]
    pub struct BootstrapStatus {
        /// The Secret has been written.
        pub ready: bool,
        /// The same, as newer Cluster API contracts read it.
        pub initialization: Option<BootstrapInitialization>,
        /// The Secret's name.
        pub data_secret_name: String,
        /// The generation of the spec that the Secret is for.
        pub observed_generation: Option<i64>,
        /// Never set.
        pub failure_reason: String,
        /// Never set.
        pub failure_message: String,
        /// What the Secret waits for.
        pub conditions: Vec<Condition>,
    }

    #[serde(default)]
    pub struct BootstrapInitialization {
        /// The same as `ready`.
        pub data_secret_created: bool,
    }
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
