//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum};
use slackwater_api::GateSettings;

use crate::aws_flags::AwsFlags;
use crate::trust_flags::TrustFlags;

/// A Cluster API infrastructure provider for AWS that shows its plan before it acts.
///
/// Credentials and endpoints come from the environment, as for the AWS CLI. With flags but no command, it is the controller.
#[derive(Parser)]
#[command(
    name = "slackwater",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    arg_required_else_help = true
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub controller: slackwater_controller::Flags,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check manifests offline and report every fault
    Validate(Validate),
    /// Show what would change, and write nothing
    Plan(Plan),
    /// Show the plan, ask, and bring AWS to the spec
    Apply(Apply),
    /// Show the plan, ask, and delete all that the clusters own
    Destroy(Destroy),
    /// Show clusters as they are in AWS, and who may reach what
    Describe(Describe),
    /// Print a kubeconfig for an EKS cluster, which signs in with your own credentials
    Kubeconfig(Kubeconfig),
    /// Run as a Cluster API provider
    Controller(Box<Controller>),
    /// Print a CloudFormation template with the IAM policies and roles
    Iam(Iam),
    /// Print the read-only Kubernetes roles that plan and describe need
    Rbac {
        /// Where the Secrets of static identities are
        #[arg(long, default_value = "capa-system", value_name = "NAMESPACE")]
        controller_namespace: String,
    },
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a reference of every field, as Markdown
    Fields,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct Controller {
    #[command(flatten)]
    pub flags: slackwater_controller::Flags,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Files {
    /// Manifests: files, folders, or - for stdin. Variables such as ${NAME} come from the environment
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1.., required = true)]
    pub paths: Vec<PathBuf>,
}

/// Where clusters come from: files, or else a management cluster.
#[derive(clap::Args)]
pub struct Origin {
    /// Manifests: files, folders, or - for stdin. Without any, clusters come from the current kubeconfig
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    pub paths: Vec<PathBuf>,
    /// The Clusters, AWSClusters or AWSManagedControlPlanes to take from the management cluster [default: all]
    #[arg(conflicts_with = "paths")]
    pub names: Vec<String>,
    /// Their namespace [default: the kubeconfig's]
    #[arg(short, long, conflicts_with = "paths")]
    pub namespace: Option<String>,
    /// Take them from every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["paths", "namespace"])]
    pub all_namespaces: bool,
    /// The kubeconfig [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, conflicts_with = "paths", value_name = "PATH")]
    pub kubeconfig: Option<PathBuf>,
    /// Where the Secrets of static identities are
    #[arg(
        long,
        conflicts_with = "paths",
        default_value = "capa-system",
        value_name = "NAMESPACE"
    )]
    pub controller_namespace: String,
}

#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    pub files: Files,
    /// Print the clusters, with variables and defaults filled in
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
    /// CAPA's feature gates, such as TagUnmanagedNetworkResources=false
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "GATES"
    )]
    pub feature_gates: Vec<GateSettings>,
}

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    pub origin: Origin,
    /// Plan the removal of the clusters
    #[arg(long)]
    pub destroy: bool,
    /// With --destroy, include instances that the files do not name
    #[arg(long, requires = "destroy")]
    pub terminate_instances: bool,
    /// Exit with 0 if there is nothing to do, and with 2 if there are changes
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Print the plan as data
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Give up after this long, planning included. The next run carries on
    #[arg(long, default_value = "30m", value_parser = slackwater_api::duration::parse, value_name = "DURATION")]
    pub timeout: Duration,
}

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub consent: Consent,
    /// Afterwards print the objects as the controller would have left them. They are valid input again
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Destroy {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub consent: Consent,
    /// Also terminate the clusters' instances that the files do not name, and delete their bootstrap data and hosts
    #[arg(long)]
    pub terminate_instances: bool,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Describe {
    #[command(flatten)]
    pub origin: Origin,
    /// Draw the clusters
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Drawing>,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Kubeconfig {
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(clap::Args)]
pub struct Iam {
    /// Add what EKS needs: the controller's rights, and the roles for control planes, node groups and Fargate
    #[arg(long)]
    pub eks: bool,
    /// With --eks, also let the controller make roles and OIDC providers, for the feature gate EKSEnableIAM
    #[arg(long, requires = "eks")]
    pub eks_enable_iam: bool,
    #[command(flatten)]
    pub trust: TrustFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Drawing {
    Mermaid,
}
