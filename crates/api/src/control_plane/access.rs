//! Reads who may sign in to an EKS cluster.

use std::collections::{BTreeMap, BTreeSet};

use slackwater_plan::eks::{EntryIntent, ProviderIntent};
use slackwater_plan::model::{AuthMode, EntrySettings, PolicyScope, Principal, ProviderSettings};
use slackwater_plan::workload::Mapping;

use super::Source;
use crate::text::given;
use crate::types::*;
use crate::{Findings, Path};

impl From<AuthenticationMode> for AuthMode {
    fn from(mode: AuthenticationMode) -> Self {
        match mode {
            AuthenticationMode::ConfigMap => Self::ConfigMap,
            AuthenticationMode::Both => Self::Both,
            AuthenticationMode::Api => Self::Api,
        }
    }
}

pub(super) fn mode(source: &Source, findings: &mut Findings) -> Option<AuthMode> {
    let spec = source.spec.access_config.as_ref()?;
    let mode = spec.authentication_mode.into();
    if mode == AuthMode::ConfigMap
        && spec.bootstrap_cluster_creator_admin_permissions == Some(false)
    {
        findings.ignored_field(
            &source
                .path
                .at("accessConfig.bootstrapClusterCreatorAdminPermissions"),
            "in the mode config_map, nobody else could ever get in",
        );
    }
    Some(mode)
}

pub(super) fn entries(
    source: &Source,
    mode: Option<AuthMode>,
    findings: &mut Findings,
) -> Vec<EntryIntent> {
    let path = source.path.at("accessEntries");
    let specs = &source.spec.access_entries;
    findings.error_if(
        !specs.is_empty() && mode.unwrap_or_default() == AuthMode::ConfigMap,
        &path,
        "they need accessConfig.authenticationMode api or api_and_config_map",
    );
    let mut entries = Vec::<EntryIntent>::new();
    for (path, spec) in path.items(specs) {
        let arn_path = path.at("principalARN");
        findings.error_if(
            !is_iam_principal(&spec.principal_arn),
            &arn_path,
            "this is not the ARN of an IAM role or user",
        );
        if entries
            .iter()
            .any(|entry| entry.principal == spec.principal_arn)
        {
            findings.error(&arn_path, "another entry has this principal");
            continue;
        }
        let takes_policies = matches!(spec.r#type, EntryType::Standard | EntryType::Ec2);
        let has_names = !spec.kubernetes_groups.is_empty() || !spec.username.is_empty();
        findings.error_if(
            spec.r#type != EntryType::Standard && has_names
                || !takes_policies && !spec.access_policies.is_empty(),
            &path,
            "EKS decides the username, the groups and the policies of an entry for nodes",
        );
        entries.push(EntryIntent {
            principal: spec.principal_arn.clone(),
            settings: EntrySettings {
                kind: spec.r#type.as_str().to_uppercase(),
                username: given(&spec.username),
                groups: spec.kubernetes_groups.iter().cloned().collect(),
            },
            policies: policies(&path.at("accessPolicies"), &spec.access_policies, findings),
        });
    }
    entries
}

fn is_iam_principal(arn: &str) -> bool {
    arn.contains(":iam::")
        && (arn.ends_with(":root")
            || Principal::of(arn)
                .is_some_and(|principal| ["role", "user"].contains(&principal.kind)))
}

fn policies(
    path: &Path,
    specs: &[AccessPolicySpec],
    findings: &mut Findings,
) -> BTreeMap<String, PolicyScope> {
    let mut policies = BTreeMap::new();
    for (path, spec) in path.items(specs) {
        let scope = &spec.access_scope;
        // Guessing either way could give someone the whole cluster.
        findings.error_if(
            (scope.r#type == ScopeType::Namespace) == scope.namespaces.is_empty(),
            &path.at("accessScope"),
            "the type namespace needs namespaces, and the type cluster takes none",
        );
        let scope = PolicyScope(scope.namespaces.iter().cloned().collect());
        findings.error_if(
            policies.insert(spec.policy_arn.clone(), scope).is_some(),
            &path.at("policyARN"),
            "an entry takes a policy once: list all its namespaces in one scope",
        );
    }
    policies
}

pub(super) fn mappings(
    source: &Source,
    mode: Option<AuthMode>,
    findings: &mut Findings,
) -> Vec<Mapping> {
    let spec = &source.spec.iam_authenticator_config;
    let path = source.path.at("iamAuthenticatorConfig");
    let roles = path.at("mapRoles").items(&spec.map_roles);
    let users = path.at("mapUsers").items(&spec.map_users);
    let roles = roles.map(|(path, row)| (path, "role", &row.rolearn, &row.username, &row.groups));
    let users = users.map(|(path, row)| (path, "user", &row.userarn, &row.username, &row.groups));
    let mut mappings = Vec::new();
    for (path, kind, arn, username, groups) in roles.chain(users) {
        match Principal::of(arn).filter(|principal| principal.kind == kind) {
            None => findings.error(&path, format!("{arn} is not the ARN of an IAM {kind}")),
            Some(role) if kind == "role" && role.arn_without_path() != *arn => {
                findings.warn(
                    &path,
                    format!(
                        "aws-auth matches a role only as {}",
                        role.arn_without_path()
                    ),
                );
            }
            Some(_) => {}
        }
        findings.error_if(
            username.is_empty() || groups.is_empty(),
            &path,
            "it needs a username and a group",
        );
        mappings.push(Mapping {
            arn: arn.clone(),
            username: username.clone(),
            groups: BTreeSet::from_iter(groups.iter().cloned()),
        });
    }
    if mode == Some(AuthMode::Api) && !mappings.is_empty() {
        findings.ignored_field(
            &path,
            "in the mode api, EKS ignores aws-auth: use accessEntries",
        );
    }
    mappings
}

pub(super) fn identity_provider(
    source: &Source,
    findings: &mut Findings,
) -> Option<ProviderIntent> {
    let spec = source.spec.oidc_identity_provider_config.as_ref()?;
    let path = source.path.at("oidcIdentityProviderConfig");
    findings.error_if(
        !spec.issuer_url.starts_with("https://"),
        &path.at("issuerUrl"),
        "it must start with https://",
    );
    findings.error_if(
        spec.identity_provider_config_name.is_empty() || spec.client_id.is_empty(),
        &path,
        "it needs a name and a clientId",
    );
    findings.check_tags(&path.at("tags"), &spec.tags, 0);
    Some(ProviderIntent {
        name: spec.identity_provider_config_name.clone(),
        settings: ProviderSettings {
            issuer_url: spec.issuer_url.clone(),
            client_id: spec.client_id.clone(),
            username_claim: given(&spec.username_claim),
            username_prefix: given(&spec.username_prefix),
            groups_claim: given(&spec.groups_claim),
            groups_prefix: given(&spec.groups_prefix),
            required_claims: spec.required_claims.clone(),
        },
        tags: spec.tags.clone(),
    })
}
