//! IAM's resources. They are global, so a name in one region is taken in all.

use serde_json::Value;

use super::Account;
use crate::value::{Id, Tags};

/// Its [`Attributes`](super::Attributes) have the ARN of each attached policy as a key.
#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub arn: String,
    pub description: String,
    /// Who may assume it, in the form that [`super::canonical_policy`] gives.
    pub trust: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InstanceProfile {
    /// Its name.
    pub id: Id<Self>,
    pub tags: Tags,
    pub role_arn: Option<String>,
}

/// It lets IAM accept the tokens of a cluster's service accounts.
#[derive(Clone, Debug, PartialEq)]
pub struct OidcProvider {
    /// The issuer's URL without the scheme, which is also the end of its ARN.
    pub id: Id<Self>,
    pub tags: Tags,
}

impl Account {
    pub fn oidc_provider_arn(&self, provider: &Id<OidcProvider>) -> String {
        let partition = self.caller.split(':').nth(1).unwrap_or("aws");
        format!("arn:{partition}:iam::{}:oidc-provider/{provider}", self.id)
    }
}

/// An ARN of IAM's or of STS's, taken apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Principal<'a> {
    pub partition: &'a str,
    pub account: &'a str,
    /// `role` or `user`. A session counts as its role.
    pub kind: &'a str,
    /// Without its path.
    pub name: &'a str,
}

impl<'a> Principal<'a> {
    pub fn of(arn: &'a str) -> Option<Self> {
        let parts: Vec<_> = arn.splitn(6, ':').collect();
        let ["arn", partition, "iam" | "sts", "", account, resource] = parts[..] else {
            return None;
        };
        let (kind, name) = match resource.split_once('/')? {
            ("assumed-role", session) => ("role", session.split('/').next()?),
            (kind, path) => (kind, path.rsplit('/').next()?),
        };
        Some(Self {
            partition,
            account,
            kind,
            name,
        })
    }

    /// The only form that `aws-auth` matches.
    pub fn arn_without_path(self) -> String {
        let Self {
            partition,
            account,
            kind,
            name,
        } = self;
        format!("arn:{partition}:iam::{account}:{kind}/{name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_and_its_role_are_one_principal_whatever_the_path() {
        let role = Principal::of("arn:aws:iam::111122223333:role/teams/a/admin").unwrap();
        let session = Principal::of("arn:aws:sts::111122223333:assumed-role/admin/ci");
        assert_eq!(session, Some(role));
        assert_eq!(
            role.arn_without_path(),
            "arn:aws:iam::111122223333:role/admin"
        );
        assert_eq!(Principal::of("arn:aws:s3:::bucket/key"), None);
    }
}
