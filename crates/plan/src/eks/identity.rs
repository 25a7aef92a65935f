//! The trust between a cluster and identities outside it: its users' identity provider, and two ways to IAM for its pods.

use super::{EksIntent, creation, parts};
use crate::cluster::ClusterIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::ownership::Owned;
use crate::value::Id;
use crate::write::{Deletable, IamWrite, Milestone, NewPart, PartUpdate};
use crate::{Area, names};

pub(super) fn reads(eks: &EksIntent, cluster: &EksCluster) -> Vec<Query> {
    let mut queries = Vec::new();
    if eks.has_oidc_provider {
        queries.extend(oidc_provider_of(cluster).map(|id| Query::one(&id.handle())));
    }
    if eks.identity_provider.is_some() || !eks.record.identity_providers.is_empty() {
        queries.push(parts(Kind::IdentityProvider, eks));
    }
    if eks.pod_identities.is_some() || eks.record.pod_identities {
        queries.push(parts(Kind::PodIdentity, eks));
    }
    queries
}

pub(super) fn oidc_provider_of(cluster: &EksCluster) -> Option<Id<OidcProvider>> {
    Some(Id::new(cluster.server.as_ref()?.issuer.as_ref()?))
}

/// One that the spec has dropped stays until the cluster goes, since roles that we know nothing of may trust it.
pub(super) fn plan_oidc_provider(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
) {
    if !eks.has_oidc_provider {
        return;
    }
    draft.area = Area::IdentityProvider;
    let provider = match oidc_provider_of(&cluster) {
        Some(id) if draft.world.oidc_providers.get(&id).is_some() => return,
        Some(id) => id,
        None => draft.wait(Milestone::Issuer(eks.id()), []).id(),
    };
    let tags = creation::tags(draft, intent, eks);
    let created = draft.create(IamWrite::CreateProvider { provider, tags }, []);
    draft.amend(created, |step| {
        step.subject.name = format!("of {}", eks.name)
    });
}

/// A cluster takes only one, and none of its settings can change.
pub(super) fn plan_identity_provider(
    draft: &mut Draft,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
) {
    draft.area = Area::IdentityProvider;
    let wanted = eks.identity_provider.as_ref();
    let mut gone = None;
    if let Some(found) = draft
        .snapshot
        .inventory
        .identity_providers
        .under(&cluster.id)
        .next()
    {
        let Some(provider) = draft.owner.owned(found) else {
            let message = format!("{}, which someone else associated", found.mention());
            return match wanted {
                Some(_) => draft.obstruct(format!(
                    "the cluster takes one identity provider, and has {message}"
                )),
                None => draft.keep(message),
            };
        };
        let state = provider.life.state;
        let mut after = Vec::from_iter(draft.gate_of(&cluster.id.handle()));
        if state.is_new() {
            after.push(draft.wait(Milestone::Ready(provider.handle()), []));
        }
        if let Some(wanted) = wanted
            && wanted.name == provider.name
            && is_met(&wanted.settings, &provider.settings)
            && state != EksState::Deleting
        {
            return draft.ensure_tags(provider, &wanted.tags, &eks.record.provider_tags);
        }
        if wanted.is_some() && state != EksState::Deleting {
            draft.warn(format!(
                "EKS cannot change {}, so its users cannot sign in until it has been replaced",
                provider.mention()
            ));
        }
        gone = Some(draft.delete_and_wait(provider, provider.deletion(), after));
    }
    if let Some(wanted) = wanted {
        let provider = NewPart::IdentityProvider(wanted.settings.clone());
        let created = draft.create(
            provider.named(&cluster.id, &wanted.name, wanted.tags.clone()),
            gone,
        );
        let id = EksCluster::part_id::<IdentityProvider>(&cluster.id, &wanted.name);
        draft.wait(Milestone::Ready(id.handle()), [created]);
    }
}

/// Whether or not EKS reports the claim that it uses by default.
fn is_met(wanted: &ProviderSettings, current: &ProviderSettings) -> bool {
    let with_default = |settings: &ProviderSettings| ProviderSettings {
        username_claim: settings.username_claim.clone().or(Some("sub".into())),
        ..settings.clone()
    };
    with_default(wanted) == with_default(current)
}

pub(super) fn plan_pod_identities(
    draft: &mut Draft,
    intent: &ClusterIntent,
    eks: &EksIntent,
    cluster: Owned<EksCluster>,
) {
    draft.area = Area::ClusterAccess;
    let existing = &draft.snapshot.inventory.pod_identities;
    let wanted = eks.pod_identities.clone().unwrap_or_default();
    for (account, role_arn) in wanted.clone() {
        match existing.get(&EksCluster::part_id(&cluster.id, &account)) {
            None => {
                let new = NewPart::PodIdentity { role_arn };
                draft.create(new.named(&cluster.id, &account, intent.part_tags()), []);
            }
            Some(found) if found.role_arn == role_arn => {}
            Some(found) => match draft.owner.owned(found) {
                Some(found) => {
                    let arn = found.life.arn.clone().unwrap_or_default();
                    draft.write(found, PartUpdate::PodIdentity { arn, role_arn }.of(&cluster.id, &account), []);
                }
                None => draft.obstruct(format!(
                    "{} was made by someone else, and has the role {}. To hand it over, tag it {}=owned",
                    found.mention(),
                    found.role_arn,
                    names::cloud_key(&intent.name)
                )),
            },
        }
    }
    for found in existing
        .under(&cluster.id)
        .filter(|found| !wanted.contains_key(&found.name))
    {
        if let Some(dropped) = draft.owner.owned(found) {
            draft.delete(dropped, []);
        }
    }
}
