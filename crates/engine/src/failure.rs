//! What went wrong, put so that a person can act on it.

use std::fmt;
use std::time::Duration;

use slackwater_plan::{Area, Step};

use crate::{Class, Error};

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub area: Area,
    /// Such as "create VPC demo-vpc".
    pub attempt: String,
    /// The IAM action.
    pub action: &'static str,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Aws(Error),
    /// AWS accepted a launch, and then ended the instance for this reason.
    DiedAtLaunch(String),
    /// The write keeps succeeding and keeps being needed.
    Flapping {
        times: u32,
        lines: Vec<String>,
        pause: Duration,
    },
}

impl Failure {
    pub(crate) fn of(step: &Step, cause: Cause) -> Self {
        Self {
            area: step.area,
            attempt: step.title(),
            action: step.action(),
            cause,
        }
    }

    pub fn needs_a_person(&self) -> bool {
        match &self.cause {
            Cause::Aws(error) => error.class.needs_a_person(),
            Cause::DiedAtLaunch(_) | Cause::Flapping { .. } => true,
        }
    }

    pub fn advice(&self) -> String {
        let error = match &self.cause {
            Cause::Aws(error) => error,
            Cause::DiedAtLaunch(_) => {
                return "Check its volumes, and that these credentials may use their KMS keys"
                    .into();
            }
            // EKS accepts an update, and tells only later and elsewhere that it has failed.
            Cause::Flapping { .. } if self.action.starts_with("eks:Update") => {
                return "The update may have failed: `aws eks list-updates` and `describe-update` tell why. If not, find what \
                        else changes this resource".into();
            }
            Cause::Flapping { .. } => {
                return "Find what else changes this resource; if nothing does, report this as a bug"
                    .into();
            }
        };
        match error.class {
            Class::Denied => format!(
                "Allow {} in the IAM policy of these credentials",
                self.action
            ),
            Class::Quota => "Free some, or raise the quota in AWS Service Quotas".into(),
            Class::Credentials => "Renew or correct the AWS credentials".into(),
            Class::Unsupported | Class::Invalid => "Correct the spec".into(),
            Class::NotEmpty => "Empty it".into(),
            Class::NotYet | Class::Conflict => {
                "Waiting has not helped: check the IDs and names in the spec".into()
            }
            Class::Throttled => "Try again when the account is less busy".into(),
            Class::Cancelled => "Try again".into(),
            Class::Unavailable | Class::Uncertain | Class::Blocked | Class::TokenMismatch => {
                "Check the region, the endpoint and the network, and try again".into()
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not {} ({}): ", self.attempt, self.action)?;
        match &self.cause {
            Cause::Aws(error) => write!(f, "{}", error.to_string().trim_end_matches('.'))?,
            Cause::DiedAtLaunch(reason) => {
                write!(f, "AWS ended it at once: {}", reason.trim_end_matches('.'))?
            }
            Cause::Flapping {
                times,
                lines,
                pause,
            } => write!(
                f,
                "it is flapping: written {times} times and undone each time, so it backs off for {} min [{}]",
                pause.as_secs().div_ceil(60),
                lines.join("; ")
            )?,
        }
        write!(f, ". {}.", self.advice())
    }
}

impl std::error::Error for Failure {}
