//! What a command has to say of objects beside their plans: those that are wrong, and those that it could not compare.

use slackwater_api::catalog::ObjectName;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub level: Level,
    pub concern: Concern,
    pub object: Option<ObjectName>,
    /// It makes sense without the other fields.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The command fails.
    Error,
    /// It fails with `--strict`.
    Warning,
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Kubernetes would refuse the object, or the controller would.
    Invalid,
    /// Its kind is not served.
    Unsupported,
    /// It was not compared with AWS, or only in part.
    Uncompared,
    /// It is planned all the same.
    Advice,
}

impl Finding {
    pub fn invalid(object: ObjectName, text: String) -> Self {
        Self {
            level: Level::Error,
            concern: Concern::Invalid,
            object: Some(object),
            text,
        }
    }

    pub fn uncompared(object: ObjectName, text: String) -> Self {
        Self {
            level: Level::Warning,
            concern: Concern::Uncompared,
            object: Some(object),
            text,
        }
    }

    pub fn advice(object: Option<ObjectName>, text: String) -> Self {
        Self {
            level: Level::Warning,
            concern: Concern::Advice,
            object,
            text,
        }
    }

    pub fn at(self, level: Level) -> Self {
        Self { level, ..self }
    }
}
