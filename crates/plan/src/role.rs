//! The IAM role of a control plane, a node group or a Fargate profile.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, StepId, Tags};
use crate::write::{IamWrite, NewRole};
use crate::{Area, Problem, names};

#[derive(Clone, Debug, Hash)]
pub struct RoleIntent {
    pub name: String,
    /// We may make it, and then keep it to the rest of this intent. Otherwise it is only used.
    pub is_managed: bool,
    /// The name is the one that we derive, so a role of someone else's is not what the user meant.
    pub has_derived_name: bool,
    /// Another object that stays uses it too.
    pub is_shared: bool,
    /// The name in its tag.
    pub cluster: String,
    /// It starts with [`Self::MARK`], and tells the cluster from its namesakes.
    pub description: String,
    pub partition: String,
    pub path: String,
    pub boundary: Option<String>,
    /// The one that assumes it, and by which actions.
    pub service: &'static str,
    pub actions: &'static [&'static str],
    pub policies: BTreeSet<String>,
    pub tags: Tags,
    /// What we have set. Only these may be removed again.
    pub recorded_policies: BTreeSet<String>,
    pub recorded_tags: BTreeSet<String>,
}

/// A role that exists or is planned.
pub(crate) struct ReadyRole {
    pub arn: String,
    /// The steps after which it has its policies.
    pub after: Vec<StepId>,
}

impl RoleIntent {
    /// It is stored in users' accounts, so it must never change.
    pub const MARK: &str = "Made by Slackwater for";

    pub fn id(&self) -> Id<Role> {
        Id::new(&self.name)
    }

    /// `is_needed` says that its ARN is, for something that is yet to be made.
    pub(crate) fn reads(&self, is_needed: bool, seen: &Inventory) -> Vec<Query> {
        let mut queries = Vec::new();
        if is_needed || self.is_managed {
            queries.push(Query::one(&self.id().handle()));
            queries.push(Query::list(Kind::Account, [Key::All]));
        }
        let role = seen.roles.get(&self.id());
        if self.is_managed
            && role.is_some_and(|role| names::is_cloud_owned_by(&role.tags, &self.cluster))
        {
            queries.push(Query::Attributes(self.id().handle()));
        }
        queries
    }

    fn resource_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.insert(names::cloud_key(&self.cluster), names::OWNED.into());
        tags
    }

    fn statement(&self) -> Value {
        json!({"Effect": "Allow", "Principal": {"Service": self.service}, "Action": self.actions})
    }
}

/// For something that is yet to be made with the role.
pub(crate) fn provide(draft: &mut Draft, intent: &RoleIntent) -> Result<ReadyRole, Problem> {
    draft.area = Area::Role;
    let first = draft.steps().len();
    let name = &intent.name;
    let arn = match draft.snapshot.inventory.roles.get(&intent.id()) {
        Some(role) if intent.has_derived_name && draft.owner.owned(role).is_none() => {
            return Err(draft.problem(format!(
                "IAM role {name} exists, and is not this cluster's. Set roleName to another name"
            )));
        }
        Some(role) => role.arn.clone(),
        None if intent.is_managed => create(draft, intent)?,
        None => {
            return Err(draft.doubt(format!(
                "IAM role {name} does not exist. Create it, name another in roleName, or let Slackwater make roles with the \
                 feature gate EKSEnableIAM"
            )));
        }
    };
    configure(draft, intent);
    let after = draft.steps().iter().skip(first).map(|step| step.id);
    Ok(ReadyRole {
        arn,
        after: after.collect(),
    })
}

/// For something that exists, and has the role with this ARN for good.
pub(crate) fn maintain(
    draft: &mut Draft,
    intent: &RoleIntent,
    in_use: &str,
) -> Result<(), Problem> {
    draft.area = Area::Role;
    if Principal::of(in_use).is_some_and(|role| !role.name.eq_ignore_ascii_case(&intent.name)) {
        draft.obstruct(format!(
            "roleName is {}, but EKS uses {in_use} and cannot change that",
            intent.name
        ));
        return Ok(());
    }
    if intent.is_managed && draft.world.roles.get(&intent.id()).is_none() {
        create(draft, intent)?;
    }
    configure(draft, intent);
    Ok(())
}

/// Returns its ARN.
fn create(draft: &mut Draft, intent: &RoleIntent) -> Result<String, Problem> {
    let RoleIntent {
        name,
        partition,
        path,
        ..
    } = intent;
    let Some(account) = draft.world.accounts.iter().next() else {
        return Err(draft.problem("the account cannot be read".into()));
    };
    let arn = format!("arn:{partition}:iam::{}:role{path}{name}", account.id);
    let new = NewRole {
        role: intent.id(),
        arn: arn.clone(),
        path: path.clone(),
        boundary: intent.boundary.clone(),
        description: intent.description.clone(),
        trust: json!({"Version": "2012-10-17", "Statement": [intent.statement()]}),
        tags: intent.resource_tags(),
    };
    let created = draft.create(IamWrite::CreateRole(Box::new(new)), []);
    draft.gate(intent.id().handle(), created);
    Ok(arn)
}

fn configure(draft: &mut Draft, intent: &RoleIntent) {
    let role = draft.world.roles.get(&intent.id()).cloned();
    let Some(role) = role.as_ref().and_then(|role| draft.owner.owned(role)) else {
        return;
    };
    let mut dropped = intent.recorded_tags.clone();
    dropped.retain(|key| role.tags.contains_key(key) && !intent.tags.contains_key(key));
    if !dropped.is_empty() {
        let untag = IamWrite::UntagRole {
            role: intent.id(),
            keys: dropped,
        };
        draft.write_if_allowed(role, untag, []);
    }
    draft.ensure_tags(role, &intent.resource_tags(), []);
    restore_trust(draft, intent, role);

    let Some(attached) = draft.world.attributes_of(&role.handle()).cloned() else {
        return draft.plan_again();
    };
    let mut grants = Vec::new();
    for policy in intent
        .policies
        .iter()
        .filter(|policy| !attached.contains_key(*policy))
    {
        let attach = IamWrite::Attach {
            role: intent.id(),
            policy: policy.clone(),
        };
        grants.push(draft.write(role, attach, []));
    }
    for policy in attached
        .into_keys()
        .filter(|policy| !intent.policies.contains(policy))
    {
        if intent.recorded_policies.contains(&policy) {
            let role_id = intent.id();
            draft.write(
                role,
                IamWrite::Detach {
                    role: role_id,
                    policy,
                },
                grants.clone(),
            );
        } else {
            draft.keep(format!("policy {policy} on {}", role.mention()));
        }
    }
}

/// Adds the service's statement if that is missing. Those that others added stay.
fn restore_trust(draft: &mut Draft, intent: &RoleIntent, role: Owned<Role>) {
    let mut statements = one_or_many(role.trust.get("Statement")).to_vec();
    let is_allowed = |action: &&str| {
        statements.iter().any(|statement| {
            let has = |pointer, wanted: &str| {
                one_or_many(statement.pointer(pointer)).contains(&wanted.into())
            };
            has("/Effect", "Allow")
                && has("/Principal/Service", intent.service)
                && has("/Action", action)
        })
    };
    if intent.actions.iter().all(is_allowed) {
        return;
    }
    statements.push(intent.statement());
    let write = IamWrite::SetTrust {
        role: intent.id(),
        trust: json!({"Version": "2012-10-17", "Statement": statements}),
    };
    draft.write_if_allowed(role, write, []);
}

/// A policy may leave out the brackets around a single item.
fn one_or_many(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        Some(only) => std::slice::from_ref(only),
        None => &[],
    }
}

/// Deletes the role if it is ours, once `users_gone` are done.
pub(crate) fn remove(draft: &mut Draft, intent: &RoleIntent, users_gone: &[StepId]) {
    draft.area = Area::Role;
    let Some(role) = draft.snapshot.inventory.roles.get(&intent.id()) else {
        return;
    };
    let Some(role) = draft.owner.owned(role) else {
        return draft.keep(format!("{}, which is not this cluster's", role.mention()));
    };
    if intent.is_shared {
        return draft.keep(format!("{}, which another object uses", role.mention()));
    }
    let Some(attached) = draft.world.attributes_of(&role.handle()).cloned() else {
        return draft.plan_again();
    };
    let mut after = users_gone.to_vec();
    for policy in attached.into_keys() {
        let role_id = intent.id();
        after.push(draft.write(
            role,
            IamWrite::Detach {
                role: role_id,
                policy,
            },
            users_gone.to_vec(),
        ));
    }
    draft.delete(role, after);
}
