//! IAM's roles, instance profiles and OIDC providers. Each takes a call of its own.

use aws_sdk_iam::types as sdk;
use futures::future::try_join_all;
use percent_encoding::percent_decode_str;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{IamWrite, Receipt};

use crate::call::{done, found, pages, send};
use crate::pacing::{Api, Pace};
use crate::{Aws, attributes_answer, ids_of, invalid, merged, strings, table};

/// The audience of the tokens that pods exchange for a role's credentials.
const AUDIENCE: &str = "sts.amazonaws.com";

impl Aws {
    pub(crate) async fn read_iam(&self, query: &Query) -> Result<Inventory, Error> {
        let api = Pace::Iam.api(query.action());
        if let Query::Attributes(role) = query {
            let request = self
                .iam()
                .list_attached_role_policies()
                .role_name(role.id.to_string());
            let policies = found(pages!(
                self,
                api,
                request,
                attached_policies,
                set_marker,
                marker
            ))?;
            let by_arn = |policy: sdk::AttachedPolicy| Some((policy.policy_arn?, String::new()));
            let attributes =
                policies.map(|policies| policies.into_iter().filter_map(by_arn).collect());
            return Ok(attributes_answer(role, attributes));
        }
        let get = async |id: &str| found(self.get_from_iam(api, query.kind(), id).await);
        let answers = try_join_all(ids_of(query)?.into_iter().map(get)).await?;
        Ok(merged(answers.into_iter().flatten()))
    }

    /// Names are not case-sensitive, so each resource gets the ID that it was asked for by.
    async fn get_from_iam(&self, api: Api, kind: Kind, id: &str) -> Result<Inventory, Error> {
        let iam = self.iam();
        if kind == Kind::Role {
            let role = send!(self, api, iam.get_role().role_name(id))?.role;
            Ok(table(role.map(|role| (id, role)), |(id, theirs)| {
                Some(Role {
                    id: Id::new(id),
                    tags: tags_from(theirs.tags()),
                    trust: trust_of(&theirs),
                    description: theirs.description.unwrap_or_default(),
                    arn: theirs.arn,
                })
            }))
        } else if kind == Kind::InstanceProfile {
            let profile = send!(
                self,
                api,
                iam.get_instance_profile().instance_profile_name(id)
            )?
            .instance_profile;
            Ok(table(
                profile.map(|profile| (id, profile)),
                |(id, theirs)| {
                    Some(InstanceProfile {
                        id: Id::new(id),
                        tags: Tags::new(),
                        role_arn: theirs.roles.into_iter().next().map(|role| role.arn),
                    })
                },
            ))
        } else {
            let request = iam
                .get_open_id_connect_provider()
                .open_id_connect_provider_arn(self.provider_arn(id));
            let provider = OidcProvider {
                id: Id::new(id),
                tags: tags_from(send!(self, api, request)?.tags()),
            };
            Ok(Table::from_iter([provider]).into())
        }
    }

    fn provider_arn(&self, issuer: &str) -> String {
        self.account.oidc_provider_arn(&Id::new(issuer))
    }

    pub(crate) async fn write_iam(&self, api: Api, write: &IamWrite) -> Result<Receipt, Error> {
        let iam = self.iam();
        match write {
            IamWrite::CreateRole(new) => {
                let request = iam
                    .create_role()
                    .role_name(new.role.to_string())
                    .path(&new.path)
                    .set_permissions_boundary(new.boundary.clone())
                    .description(&new.description)
                    .assume_role_policy_document(new.trust.to_string())
                    .set_tags(tag_list(&new.tags)?);
                done!(self, api, request)
            }
            IamWrite::DeleteRole(role) => {
                done!(self, api, iam.delete_role().role_name(role.to_string()))
            }
            IamWrite::SetTrust { role, trust } => {
                let request = iam.update_assume_role_policy().role_name(role.to_string());
                done!(self, api, request.policy_document(trust.to_string()))
            }
            IamWrite::Attach { role, policy } => {
                done!(
                    self,
                    api,
                    iam.attach_role_policy()
                        .role_name(role.to_string())
                        .policy_arn(policy)
                )
            }
            IamWrite::Detach { role, policy } => {
                let request = iam
                    .detach_role_policy()
                    .role_name(role.to_string())
                    .policy_arn(policy);
                // One that is not attached is "not found".
                Ok(found(done!(self, api, request))?.unwrap_or_default())
            }
            IamWrite::TagRole { role, tags } => {
                done!(
                    self,
                    api,
                    iam.tag_role()
                        .role_name(role.to_string())
                        .set_tags(tag_list(tags)?)
                )
            }
            IamWrite::UntagRole { role, keys } => {
                done!(
                    self,
                    api,
                    iam.untag_role()
                        .role_name(role.to_string())
                        .set_tag_keys(strings(keys))
                )
            }
            IamWrite::CreateProvider { provider, tags } => {
                let request = iam
                    .create_open_id_connect_provider()
                    .url(format!("https://{provider}"));
                done!(
                    self,
                    api,
                    request.client_id_list(AUDIENCE).set_tags(tag_list(tags)?)
                )
            }
            IamWrite::DeleteProvider(provider) => {
                let arn = self.account.oidc_provider_arn(provider);
                done!(
                    self,
                    api,
                    iam.delete_open_id_connect_provider()
                        .open_id_connect_provider_arn(arn)
                )
            }
        }
    }
}

fn trust_of(role: &sdk::Role) -> serde_json::Value {
    let text = percent_decode_str(role.assume_role_policy_document().unwrap_or_default())
        .decode_utf8_lossy();
    canonical_policy(&serde_json::from_str(&text).unwrap_or_default())
}

fn tags_from(tags: &[sdk::Tag]) -> Tags {
    tags.iter()
        .map(|tag| (tag.key.clone(), tag.value.clone()))
        .collect()
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<sdk::Tag>>, Error> {
    let tags = tags
        .iter()
        .map(|(key, value)| sdk::Tag::builder().key(key).value(value).build());
    tags.collect::<Result<_, _>>().map(Some).map_err(invalid)
}
