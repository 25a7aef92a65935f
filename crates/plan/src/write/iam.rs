//! The writes of IAM.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::describe::{tagged, tags_removed, tags_set};
use super::{Receipt, Reference, Repeat, ServiceWrite, WriteTarget};
use crate::Line;
use crate::model::*;
use crate::value::{Id, RawId, Tags};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IamWrite {
    CreateRole(Box<NewRole>),
    DeleteRole(Id<Role>),
    SetTrust {
        role: Id<Role>,
        trust: Value,
    },
    Attach {
        role: Id<Role>,
        policy: String,
    },
    Detach {
        role: Id<Role>,
        policy: String,
    },
    TagRole {
        role: Id<Role>,
        tags: Tags,
    },
    UntagRole {
        role: Id<Role>,
        keys: BTreeSet<String>,
    },
    /// Its audience is STS. IAM finds the thumbprint by itself.
    CreateProvider {
        provider: Id<OidcProvider>,
        tags: Tags,
    },
    DeleteProvider(Id<OidcProvider>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewRole {
    pub role: Id<Role>,
    /// The one that it will have. AWS is not told.
    pub arn: String,
    pub path: String,
    pub boundary: Option<String>,
    pub description: String,
    pub trust: Value,
    pub tags: Tags,
}

impl ServiceWrite for IamWrite {
    fn action(&self) -> &'static str {
        match self {
            Self::CreateRole(_) => "iam:CreateRole",
            Self::DeleteRole(_) => "iam:DeleteRole",
            Self::SetTrust { .. } => "iam:UpdateAssumeRolePolicy",
            Self::Attach { .. } => "iam:AttachRolePolicy",
            Self::Detach { .. } => "iam:DetachRolePolicy",
            Self::TagRole { .. } => "iam:TagRole",
            Self::UntagRole { .. } => "iam:UntagRole",
            Self::CreateProvider { .. } => "iam:CreateOpenIDConnectProvider",
            Self::DeleteProvider(_) => "iam:DeleteOpenIDConnectProvider",
        }
    }

    fn target(&self) -> WriteTarget {
        match self {
            Self::CreateRole(new) => WriteTarget::NewNamed(new.role.handle()),
            Self::DeleteRole(role) => WriteTarget::Deleted(role.handle()),
            Self::SetTrust { role, .. }
            | Self::TagRole { role, .. }
            | Self::UntagRole { role, .. } => WriteTarget::Changed(role.handle()),
            Self::Attach { role, .. } | Self::Detach { role, .. } => {
                WriteTarget::Configured(role.handle())
            }
            Self::CreateProvider { provider, .. } => WriteTarget::NewNamed(provider.handle()),
            Self::DeleteProvider(provider) => WriteTarget::Deleted(provider.handle()),
        }
    }

    /// Names and issuers are unique in an account.
    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    fn tags(&self) -> Option<&Tags> {
        match self {
            Self::CreateRole(new) => Some(&new.tags),
            Self::CreateProvider { tags, .. } => Some(tags),
            Self::DeleteRole(_)
            | Self::SetTrust { .. }
            | Self::Attach { .. }
            | Self::Detach { .. }
            | Self::TagRole { .. }
            | Self::UntagRole { .. }
            | Self::DeleteProvider(_) => None,
        }
    }

    fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::CreateRole(_) => Vec::new(),
            Self::DeleteRole(role)
            | Self::SetTrust { role, .. }
            | Self::Attach { role, .. }
            | Self::Detach { role, .. }
            | Self::TagRole { role, .. }
            | Self::UntagRole { role, .. } => vec![role.into()],
            // The issuer of a new cluster is pending.
            Self::CreateProvider { provider, .. } | Self::DeleteProvider(provider) => {
                vec![provider.into()]
            }
        }
    }

    fn describe(&self, before: &Inventory) -> Vec<Line> {
        match self {
            Self::CreateRole(new) => {
                let mut lines = vec![Line::add(format!("trust = {}", new.trust))];
                if let Some(boundary) = &new.boundary {
                    lines.push(Line::add(format!("boundary = {boundary}")));
                }
                tagged(lines, &new.tags)
            }
            Self::SetTrust { role, trust } => {
                let old = before.roles.get(role).map(|role| &role.trust);
                vec![Line::set("trust", old, trust)]
            }
            Self::Attach { policy, .. } => vec![Line::add(format!("policy {policy}"))],
            Self::Detach { policy, .. } => vec![Line::remove(format!("policy {policy}"))],
            Self::TagRole { role, tags } => tags_set(before, &role.handle(), tags),
            Self::UntagRole { role, keys } => tags_removed(before, &role.handle(), keys),
            Self::CreateProvider { tags, .. } => tagged([], tags),
            Self::DeleteRole(_) | Self::DeleteProvider(_) => Vec::new(),
        }
    }

    fn apply(&self, world: &mut Inventory, _id: &RawId, _receipt: &Receipt) {
        match self {
            Self::CreateRole(new) if world.roles.get(&new.role).is_some() => {}
            Self::CreateRole(new) => {
                world.roles.add(Role {
                    id: new.role.clone(),
                    tags: new.tags.clone(),
                    arn: new.arn.clone(),
                    description: new.description.clone(),
                    trust: canonical_policy(&new.trust),
                });
                world.set_default_attributes(new.role.handle(), &[]);
            }
            Self::DeleteRole(role) => world.remove(&role.handle()),
            Self::SetTrust { role, trust } => {
                let trust = canonical_policy(trust);
                world.roles.update(role, |role| role.trust = trust);
            }
            Self::Attach { role, policy } => {
                world.set_attributes(&role.handle(), &[(policy.clone(), String::new())].into());
            }
            Self::Detach { role, policy } => {
                if let Some(policies) = world.attributes.get_mut(&role.handle()) {
                    Arc::make_mut(policies).remove(policy);
                }
            }
            Self::TagRole { role, tags } => world.set_tags(&role.handle(), tags),
            Self::UntagRole { role, keys } => world.remove_tags(&role.handle(), keys),
            Self::CreateProvider { provider, tags } => world.oidc_providers.add(OidcProvider {
                id: provider.clone(),
                tags: tags.clone(),
            }),
            Self::DeleteProvider(provider) => world.remove(&provider.handle()),
        }
    }
}
