//! Removes an EKS cluster, before the network that it stands in.

use super::creation::check_no_other_name;
use super::identity::oidc_provider_of;
use super::{EksIntent, parts};
use crate::cluster::Machines;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, Rule, Source, StepId};
use crate::write::{Deletable, Ec2Write, Milestone};
use crate::{Area, Problem, role};

pub(crate) fn reads_for_removal(eks: &EksIntent, seen: &Inventory) -> Vec<Query> {
    let mut queries = vec![Query::one(&eks.id().handle())];
    queries.extend(eks.role.reads(false, seen));
    queries.extend(oidc_provider(eks, seen).map(|id| Query::one(&id.handle())));
    if seen.eks_clusters.get(&eks.id()).is_some() {
        queries.extend([Kind::NodeGroup, Kind::FargateProfile].map(|kind| parts(kind, eks)));
    }
    queries
}

/// The one that the cluster may have been given, even if the spec has since dropped it.
fn oidc_provider(eks: &EksIntent, seen: &Inventory) -> Option<Id<OidcProvider>> {
    if !eks.role.is_managed {
        return None;
    }
    match seen.eks_clusters.get(&eks.id()) {
        Some(cluster) => oidc_provider_of(cluster),
        None => eks.recorded_oidc_provider.clone(),
    }
}

/// Returns the step after which the cluster is gone, if it has one.
pub(crate) fn remove(
    draft: &mut Draft,
    eks: &EksIntent,
    machines: &Machines,
) -> Result<Option<StepId>, Problem> {
    let seen = &draft.snapshot.inventory;
    let found = seen.eks_clusters.get(&eks.id());
    if found.is_none() {
        check_no_other_name(draft, eks)?;
    }
    let cluster = found.and_then(|cluster| draft.owner.owned(cluster));
    if let (Some(foreign), None) = (found, cluster) {
        draft.warn(format!(
            "{} is not this cluster's, and stays",
            foreign.mention()
        ));
        // It may have a role of the same name, and nothing tells whose that is.
        if Principal::of(&foreign.role_arn).is_none_or(|role| role.name != eks.role.name) {
            role::remove(draft, &eks.role, &[]);
        }
        return Ok(None);
    }

    let mut blockers = Vec::new();
    let mut after = remove_parts(draft, &seen.node_groups, machines, &mut blockers)?;
    after.extend(remove_parts(
        draft,
        &seen.fargate_profiles,
        machines,
        &mut blockers,
    )?);
    // Before the cluster, which alone tells its issuer.
    draft.area = Area::IdentityProvider;
    let provider = oidc_provider(eks, seen).and_then(|id| seen.oidc_providers.get(&id));
    match provider.map(|provider| (provider, draft.owner.owned(provider))) {
        Some((_, Some(provider))) => after.push(draft.delete(provider, after.clone())),
        Some((provider, None)) => draft.keep(format!(
            "{}, which is not this cluster's",
            provider.mention()
        )),
        None => {}
    }

    let gone = cluster.map(|cluster| remove_cluster(draft, cluster, after, blockers));
    role::remove(draft, &eks.role, gone.as_slice());
    Ok(gone)
}

/// Node groups or Fargate profiles. Those of others keep EKS from deleting the cluster, and are added to `blockers`.
fn remove_parts<'a, T: Deletable + Clone>(
    draft: &mut Draft<'a>,
    parts: &'a Table<T>,
    machines: &Machines,
    blockers: &mut Vec<String>,
) -> Result<Vec<StepId>, Problem> {
    draft.area = Area::Instance;
    let mut gone = Vec::new();
    for part in parts.iter() {
        let handle = part.handle();
        match (draft.owner.owned(part), machines) {
            (None, _) => blockers.push(part.mention()),
            (Some(_), Machines::Await(leaving))
                if leaving.contains(&handle) || draft.world.is_ending(&handle) =>
            {
                gone.push(draft.wait(Milestone::Gone(handle), []));
            }
            (Some(_), Machines::Await(_)) => {
                return Err(draft.problem(format!("the cluster still has {}", part.mention())));
            }
            (Some(part), Machines::Terminate) => {
                gone.push(draft.delete_and_wait(part, part.deletion(), []))
            }
        }
    }
    Ok(gone)
}

fn remove_cluster(
    draft: &mut Draft,
    cluster: Owned<EksCluster>,
    mut after: Vec<StepId>,
    blockers: Vec<String>,
) -> StepId {
    draft.area = Area::ControlPlane;
    // EKS deletes no cluster that it is still creating or updating.
    if cluster.life.state.phase() == Phase::Pending {
        after.push(draft.wait(Milestone::Ready(cluster.handle()), []));
    }
    if let Some(server) = &cluster.server {
        let revokes = revoke_rules_from(draft, &server.own_group, &after);
        after.extend(revokes);
        draft.world.remove(&server.own_group.handle());
    }
    let first = draft.steps().len();
    let gone = draft.delete_and_wait(cluster, cluster.deletion(), after);
    draft.amend(StepId(first), |step| step.blockers = blockers);
    gone
}

/// While a rule names its group, EKS would leave that behind.
fn revoke_rules_from(
    draft: &mut Draft,
    own_group: &Id<SecurityGroup>,
    after: &[StepId],
) -> Vec<StepId> {
    let mut steps = Vec::new();
    for group in draft.snapshot.inventory.groups.iter() {
        let names_it = |rule: &&Rule| rule.source == Source::Group(own_group.clone());
        let rules: Vec<_> = group.ingress.keys().filter(names_it).cloned().collect();
        if let Some(group) = draft.owner.owned(group)
            && !rules.is_empty()
        {
            let revoke = Ec2Write::Revoke {
                group: group.id.clone(),
                rules,
            };
            steps.push(draft.write(group, revoke, after.to_vec()));
        }
    }
    steps
}
