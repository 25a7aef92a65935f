//! Judges who can reach an EKS cluster: its endpoint opens only as the user asked, and nobody who runs it is locked out
//! in silence.

use super::{EndpointWish, Scene, Verdict};
use crate::model::*;
use crate::value::Cidr;
use crate::write::{ClusterUpdate, EksDeletion, EksWrite, NewEksCluster, NewPart, PartUpdate};

const LOCKED_OUT: &str = "Slackwater and Cluster API can then no longer work inside the cluster";

pub(super) fn judge(scene: Scene, write: &EksWrite) -> Verdict {
    let is_callers = |principal: &str| is_the_caller(scene.seen, principal);
    let warnings = match (write, &scene.access.endpoint) {
        (EksWrite::CreateCluster(new), Some(wish)) => of_new_cluster(scene, wish, new),
        (EksWrite::UpdateCluster { cluster, update }, Some(wish)) => {
            match (scene.seen.eks_clusters.get(cluster), update) {
                (Some(old), ClusterUpdate::Endpoint(new)) => {
                    return judge_endpoint(wish, &old.endpoint, new);
                }
                (_, ClusterUpdate::Mode(AuthMode::Api)) => vec![format!(
                    "from then on EKS cluster {cluster} ignores aws-auth, and this cannot be undone. Whoever has no access \
                     entry is locked out, be it a user, a node or Slackwater's own identity"
                )],
                _ => Vec::new(),
            }
        }
        (EksWrite::Create { name, part, .. }, _) => of_new_part(scene, name, part),
        (EksWrite::Update { name, update, .. }, _) if is_callers(name) => match &**update {
            PartUpdate::AccessEntry(_) | PartUpdate::RevokePolicy { .. } => {
                vec![own_access_warning(name)]
            }
            PartUpdate::GrantPolicy { scope, .. } if !scope.0.is_empty() => {
                vec![own_access_warning(name)]
            }
            _ => Vec::new(),
        },
        (
            EksWrite::Delete {
                what: EksDeletion::AccessEntry(id),
                ..
            },
            _,
        ) => {
            let entry = scene.seen.access_entries.get(id);
            let own = entry.filter(|entry| is_callers(&entry.name));
            Vec::from_iter(own.map(|entry| own_access_warning(&entry.name)))
        }
        _ => Vec::new(),
    };
    Ok(warnings)
}

fn is_the_caller(seen: &Inventory, principal: &str) -> bool {
    let mut callers = seen
        .accounts
        .iter()
        .filter_map(|account| Principal::of(&account.caller));
    callers.any(|caller| Some(caller) == Principal::of(principal))
}

fn own_access_warning(principal: &str) -> String {
    format!(
        "this takes access from {principal}, which is the identity in use. If it has no other, {LOCKED_OUT}"
    )
}

fn of_new_cluster(scene: Scene, wish: &EndpointWish, new: &NewEksCluster) -> Vec<String> {
    let mut warnings = vec![openness(wish, &new.endpoint)];
    if !new.endpoint.private && !new.endpoint.is_open_to_the_world() {
        warnings.push(
            "nodes can join only from the addresses in endpointAccess.publicCIDRs. To let them in from the VPC, set \
             endpointAccess.private"
                .into(),
        );
    }
    if !new.creator_is_admin {
        let caller = scene.seen.accounts.iter().next();
        let caller = caller.map_or("", |account| &account.caller);
        warnings.push(format!(
            "the cluster's creator gets no access, and {LOCKED_OUT} unless accessEntries gives it to {caller}"
        ));
    }
    warnings
}

fn of_new_part(scene: Scene, name: &str, part: &NewPart) -> Vec<String> {
    let NewPart::NodeGroup { fixed, .. } = part else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    let ssh = fixed.remote_access.as_ref();
    if ssh.is_some_and(|ssh| ssh.sources.is_empty()) {
        warnings.push(format!(
            "this opens SSH on node group {name} to the whole internet, because of remoteAccess.public"
        ));
    }
    let mut subnets = fixed.subnets.iter();
    if subnets.any(|subnet| scene.access.public_by_default.contains(subnet)) {
        warnings.push(format!(
            "some nodes of node group {name} will be in public subnets, the default for its zones. To keep them out, set \
             availabilityZoneSubnetType: private"
        ));
    }
    warnings
}

fn judge_endpoint(wish: &EndpointWish, old: &EndpointAccess, new: &EndpointAccess) -> Verdict {
    if old.public.is_none() && new.public.is_some() && !wish.asks_for_public {
        return Err(
            "the endpoint is private, and only a default would make it public. Say in endpointAccess.public which you want"
                .into(),
        );
    }
    let opens_to_the_world = new.is_open_to_the_world() && !old.is_open_to_the_world();
    if opens_to_the_world && old.public.is_some() && !wish.asks_for_ranges {
        return Err(format!(
            "the endpoint is {old}, and only a default would open it to all. Say in endpointAccess.publicCIDRs who may reach it"
        ));
    }
    let is_cut_off =
        |nat: &&Cidr| (old.private || old.admits(nat)) && !new.private && !new.admits(nat);
    if let Some(nat) = wish.nat_addresses.iter().find(is_cut_off) {
        return Err(format!(
            "it would cut the nodes off from the API. Set endpointAccess.private, or list the NAT addresses such as {nat} in \
             endpointAccess.publicCIDRs"
        ));
    }

    let loses_public = old.public.iter().flatten().any(|range| !new.admits(range));
    let loses_private = old.private && !new.private && !new.is_open_to_the_world();
    if opens_to_the_world || loses_public || loses_private {
        return Ok(vec![openness(wish, new)]);
    }
    Ok(Vec::new())
}

/// Either extreme is worth a word.
fn openness(wish: &EndpointWish, access: &EndpointAccess) -> String {
    if !access.is_open_to_the_world() {
        return format!(
            "the cluster's endpoint will be {access}. If the management cluster cannot reach it so, {LOCKED_OUT}"
        );
    }
    let cause = if wish.asks_for_ranges {
        "because of endpointAccess.publicCIDRs"
    } else {
        "because endpointAccess does not restrict it"
    };
    format!("this opens the Kubernetes API to the whole internet, {cause}")
}
