//! Plans one Fargate profile, with its role.

use std::collections::BTreeSet;

use crate::draft::Draft;
use crate::machine::Site;
use crate::model::*;
use crate::ownership::{FargateOwner, Owned, Owner};
use crate::pool::{SubnetChoice, subnets};
use crate::role::{self, RoleIntent};
use crate::safety::Purpose;
use crate::value::{Id, StepId, Tags};
use crate::write::{Deletable, Milestone, NewPart};
use crate::{Area, Goal, Plan, Problem, names};

#[derive(Clone, Debug, Hash)]
pub struct FargateIntent {
    pub name: String,
    pub namespace: String,
    pub site: Site,
    pub role: RoleIntent,
    pub tags: Tags,
    /// The keys that we have set. Only these may be removed again.
    pub recorded_tags: BTreeSet<String>,
    pub subnets: SubnetChoice,
    pub selectors: BTreeSet<Selector>,
}

#[derive(Clone, Debug, Hash)]
pub struct FargateRemoval(pub FargateIntent);

impl FargateIntent {
    fn cluster_id(&self) -> Id<EksCluster> {
        Id::new(&self.site.cluster)
    }

    pub fn id(&self) -> Id<FargateProfile> {
        EksCluster::part_id(&self.cluster_id(), &self.name)
    }

    /// Its own profile, if that exists.
    pub fn profile<'a>(&self, seen: &'a Inventory) -> Option<&'a FargateProfile> {
        let profile = seen.fargate_profiles.get(&self.id())?;
        self.owner(seen).owned(profile).map(|_| profile)
    }

    fn owner<'a>(&'a self, seen: &'a Inventory) -> Owner<'a> {
        Owner::Fargate(FargateOwner { intent: self, seen })
    }

    fn reads_to_find(&self) -> Vec<Query> {
        vec![
            Query::one(&self.cluster_id().handle()),
            Query::one(&self.id().handle()),
        ]
    }

    fn resource_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.insert(names::cloud_key(&self.role.cluster), names::OWNED.into());
        tags
    }

    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        draft.area = Area::Fargate;
        if draft.owner.borrowed(&self.cluster_id().handle()).is_none() {
            return Err(draft.doubt(format!(
                "the cluster has no EKS cluster {}",
                self.site.cluster
            )));
        }
        let Some(found) = draft.snapshot.inventory.fargate_profiles.get(&self.id()) else {
            return self.create(draft, None);
        };
        let Some(profile) = draft.owner.owned(found) else {
            return Err(draft.problem(format!(
                "{} exists, and is not this cluster's. Choose another profileName",
                found.mention()
            )));
        };
        if matches!(
            profile.life.state,
            EksState::Deleting | EksState::DeleteFailed
        ) {
            let gone = draft.delete_and_wait(profile, profile.deletion(), []);
            return self.create(draft, Some(gone));
        }
        role::maintain(draft, &self.role, &profile.role_arn)?;
        self.maintain(draft, profile);
        Ok(())
    }

    fn create(&self, draft: &mut Draft, after: Option<StepId>) -> Result<(), Problem> {
        let subnets = subnets::wanted(&self.subnets, &self.site, &draft.snapshot.inventory);
        let subnets = subnets.map_err(|reason| draft.problem(reason))?;
        let role = role::provide(draft, &self.role)?;
        draft.area = Area::Fargate;
        let profile = NewPart::FargateProfile {
            role_arn: role.arn,
            subnets: subnets.into_iter().collect(),
            selectors: self.selectors.clone(),
        };
        let write = profile.named(&self.cluster_id(), &self.name, self.resource_tags());
        let created = draft.create(write, role.after.into_iter().chain(after));
        draft.wait(Milestone::Ready(self.id().handle()), [created]);
        Ok(())
    }

    fn maintain(&self, draft: &mut Draft, profile: Owned<FargateProfile>) {
        draft.area = Area::Fargate;
        let mention = profile.mention();
        draft.ensure_tags(profile, &self.resource_tags(), &self.recorded_tags);
        let has_other_subnets = match &self.subnets {
            SubnetChoice::Picked { ids, .. } => profile.subnets != ids.iter().cloned().collect(),
            SubnetChoice::Zones(..) | SubnetChoice::Private => false,
        };
        for (field, differs) in [
            ("selectors", profile.selectors != self.selectors),
            ("subnetIDs", has_other_subnets),
        ] {
            if differs {
                draft.obstruct(format!(
                    "{mention} has other {field}, and EKS cannot change them. Make a second profile, then delete this one"
                ));
            }
        }
        if profile.life.state == EksState::CreateFailed {
            draft.obstruct(format!(
                "{mention} is {}. Delete the AWSFargateProfile, and make it anew",
                profile.life
            ));
        } else if profile.life.state.is_new() {
            draft.wait(Milestone::Ready(profile.handle()), []);
        }
    }
}

impl Goal for FargateIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.reads_to_find();
        // Both answers come together, so once the cluster is seen, the profile's absence counts.
        let profile = seen.fargate_profiles.get(&self.id());
        let is_to_be_made = seen.eks_clusters.get(&self.cluster_id()).is_some()
            && profile.is_none_or(|profile| {
                matches!(
                    profile.life.state,
                    EksState::Deleting | EksState::DeleteFailed
                )
            });
        queries.extend(self.role.reads(is_to_be_made, seen));
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        query.is_optional()
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let owner = self.owner(&snapshot.inventory);
        let mut draft = Draft::new(snapshot, &owner);
        let outcome = self.draft(&mut draft);
        draft.finish(outcome.map(|()| Purpose::Service(Box::default())))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Goal for FargateRemoval {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.0.reads_to_find();
        queries.extend(self.0.role.reads(false, seen));
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        query.is_optional()
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let intent = &self.0;
        let seen = &snapshot.inventory;
        let owner = intent.owner(seen);
        let mut draft = Draft::new(snapshot, &owner);
        draft.area = Area::Fargate;
        match seen
            .fargate_profiles
            .get(&intent.id())
            .map(|found| (found, owner.owned(found)))
        {
            Some((_, Some(profile))) => {
                // EKS deletes no profile that it is still creating.
                let created = profile
                    .life
                    .state
                    .is_new()
                    .then(|| Milestone::Ready(profile.handle()));
                let created = created.map(|milestone| draft.wait(milestone, []));
                let gone = draft.delete_and_wait(profile, profile.deletion(), created);
                role::remove(&mut draft, &intent.role, &[gone]);
            }
            Some((foreign, None)) => draft.warn(format!(
                "{} is not this cluster's, and stays",
                foreign.mention()
            )),
            None => role::remove(&mut draft, &intent.role, &[]),
        }
        draft.finish(Ok(Purpose::Removal))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}
