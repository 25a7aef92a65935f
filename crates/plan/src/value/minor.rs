//! Kubernetes versions, as EKS counts them.

use std::fmt;
use std::str::FromStr;

/// A version without its patch level, such as 1.33.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Minor {
    major: u16,
    minor: u16,
}

#[derive(Debug, thiserror::Error)]
#[error("this is not a Kubernetes version such as v1.33")]
pub struct MinorError;

impl Minor {
    /// Each version after this one, up to and with `target`. There are none across a major version.
    pub fn steps_to(self, target: Self) -> impl Iterator<Item = Self> {
        let last = if target.major == self.major {
            target.minor
        } else {
            self.minor
        };
        (self.minor..last).map(move |minor| Self {
            minor: minor + 1,
            ..self
        })
    }
}

impl FromStr for Minor {
    type Err = MinorError;

    fn from_str(text: &str) -> Result<Self, MinorError> {
        let mut numbers = text.strip_prefix('v').unwrap_or(text).split('.');
        let mut next = || numbers.next()?.parse().ok();
        Ok(Self {
            major: next().ok_or(MinorError)?,
            minor: next().ok_or(MinorError)?,
        })
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_passes_through_each_minor_version() {
        let steps = |from: &str, to: &str| -> Vec<String> {
            let from: Minor = from.parse().unwrap();
            let steps = from.steps_to(to.parse().unwrap());
            steps.map(|step| step.to_string()).collect()
        };
        assert_eq!(steps("1.9", "v1.11.4-eks-1"), ["1.10", "1.11"]);
        assert_eq!(steps("v1.33.1", "1.33"), [""; 0]);
        assert_eq!(steps("1.33", "1.32"), [""; 0]);
        assert_eq!(steps("1.33", "2.40"), [""; 0]);
    }
}
