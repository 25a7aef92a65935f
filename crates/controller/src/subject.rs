//! A cluster with all the objects that bear on it, wherever they came from.

use serde_json::Value;
use slackwater_api::machine::BootstrapData;
use slackwater_aws::Identity;

#[derive(Clone, Debug)]
pub struct Subject {
    pub aws_cluster: Value,
    /// Null if there is none.
    pub cluster: Value,
    pub identity: Identity,
    pub machines: Vec<SubjectMachine>,
}

#[derive(Clone, Debug)]
pub struct SubjectMachine {
    pub aws_machine: Value,
    pub machine: Value,
    pub data: Option<BootstrapData>,
}
