//! EKS. It lists only names, and takes a call to describe each resource.

mod cluster;
mod parts;
mod read;
mod token;
mod write;

use std::collections::HashMap;

use slackwater_plan::model::{EksState, Issue, Life};
use slackwater_plan::value::Tags;

/// The only type of identity provider that there is.
const OIDC: &str = "oidc";

fn tags_from(tags: Option<HashMap<String, String>>) -> Tags {
    tags.into_iter().flatten().collect()
}

/// An empty map is not sent.
fn map_of(tags: &Tags) -> Option<HashMap<String, String>> {
    (!tags.is_empty()).then(|| tags.clone().into_iter().collect())
}

/// A state that is new to us counts as one to wait out.
fn life(arn: Option<&str>, status: Option<&str>, issues: Vec<Issue>) -> Life {
    let state = match status.unwrap_or_default() {
        "ACTIVE" => EksState::Active,
        "CREATING" | "PENDING" => EksState::Creating,
        "CREATE_FAILED" | "FAILED" => EksState::CreateFailed,
        "DEGRADED" => EksState::Degraded,
        "UPDATE_FAILED" => EksState::UpdateFailed,
        "DELETING" => EksState::Deleting,
        "DELETE_FAILED" => EksState::DeleteFailed,
        _ => EksState::Updating,
    };
    Life {
        arn: arn.map(str::to_owned),
        state,
        issues,
    }
}

/// The SDK has a type of health for each kind, all with the same fields.
macro_rules! issues {
    ($resource:expr) => {{
        let mut issues = Vec::new();
        for issue in $resource
            .health()
            .into_iter()
            .flat_map(|health| health.issues())
        {
            issues.push(slackwater_plan::model::Issue {
                code: issue.code().map(ToString::to_string).unwrap_or_default(),
                message: issue.message().unwrap_or_default().into(),
                resources: issue.resource_ids().to_vec(),
            });
        }
        issues
    }};
}

use issues;
