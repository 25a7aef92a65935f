//! Plans one EKS node group: its role, its launch template, its settings, and the replacement of its nodes.

mod intent;
mod nodes;
mod removal;
mod roll;
mod settings;

pub use intent::*;
pub use removal::NodeGroupRemoval;

use crate::draft::Draft;
use crate::model::*;
use crate::ownership::{NodeGroupOwner, Owned, Owner};
use crate::pool::{Scope, SubnetChoice, subnets, template};
use crate::safety::{Access, Purpose};
use crate::value::{Id, StepId};
use crate::write::{Deletable, Milestone, NewPart};
use crate::{Area, Goal, Plan, Problem, role};

impl Goal for NodeGroupIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.reads_to_find();
        // Both answers come together, so once the cluster is seen, the group's absence counts.
        let group = seen.node_groups.get(&self.id());
        let is_to_be_made =
            seen.eks_clusters.get(&self.cluster_id()).is_some() && group.is_none_or(is_going);
        queries.extend(self.role.reads(is_to_be_made, seen));
        if let Some(pool) = &self.template {
            queries.extend(template::reads(pool, seen));
        }
        queries.extend(nodes::reads(self, seen));
        queries
    }

    fn can_do_without(&self, query: &Query, seen: &Inventory) -> bool {
        match &self.template {
            Some(pool) => pool.can_do_without(query, seen),
            None => query.is_optional() || query.kind() == Kind::Volume,
        }
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let owner = self.owner(&snapshot.inventory);
        let mut draft = Draft::new(snapshot, &owner);
        let outcome = self.draft(&mut draft);
        let access = Access {
            public_by_default: subnets::public_by_default(&self.subnets, &self.site),
            ..Access::default()
        };
        draft.finish(outcome.map(|()| Purpose::Service(Box::new(access))))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

fn is_going(group: &NodeGroup) -> bool {
    matches!(
        group.life.state,
        EksState::Deleting | EksState::DeleteFailed
    )
}

impl NodeGroupIntent {
    /// Its own node group, if that exists.
    pub fn group<'a>(&self, seen: &'a Inventory) -> Option<&'a NodeGroup> {
        let group = seen.node_groups.get(&self.id())?;
        self.owner(seen).owned(group).map(|_| group)
    }

    /// What it would do if the replicas were as the group has them.
    pub fn plan_beyond_routine(&self, snapshot: &Snapshot) -> Plan {
        let size = self
            .group(&snapshot.inventory)
            .map(|group| group.settings.size);
        let is_within = |size: &Size| (size.min..=size.max).contains(&self.replicas);
        let replicas = size
            .filter(is_within)
            .map_or(self.replicas, |size| size.desired);
        Self {
            replicas,
            ..self.clone()
        }
        .plan(snapshot)
    }

    /// The one that EKS has made for that.
    pub fn scaling_group<'a>(&self, seen: &'a Inventory) -> Option<&'a ScalingGroup> {
        seen.scaling_groups
            .get(self.group(seen)?.scaling_group.as_ref()?)
    }

    fn owner<'a>(&'a self, seen: &'a Inventory) -> Owner<'a> {
        Owner::NodeGroup(NodeGroupOwner { intent: self, seen })
    }

    fn reads_to_find(&self) -> Vec<Query> {
        let mut queries = vec![
            Query::one(&self.cluster_id().handle()),
            Query::one(&self.id().handle()),
        ];
        if let Some(pool) = &self.template {
            queries.push(Query::list(
                Kind::LaunchTemplate,
                [Key::Name(pool.name.clone())],
            ));
        }
        queries
    }

    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        draft.area = Area::NodeGroup;
        let seen = &draft.snapshot.inventory;
        if draft.owner.borrowed(&self.cluster_id().handle()).is_none() {
            return Err(draft.doubt(format!(
                "the cluster has no EKS cluster {}",
                self.site.cluster
            )));
        }
        if let Some(foreign) = self.foreign_namesakes(seen).first() {
            return Err(draft.problem(format!(
                "{} exists, and is not this cluster's. Give the AWSManagedMachinePool another name",
                foreign.mention()
            )));
        }
        match self.group(seen).and_then(|group| draft.owner.owned(group)) {
            None => self.create(draft, None),
            // Its name is not free until it is gone.
            Some(group) if is_going(&group) => {
                let gone = draft.delete_and_wait(group, group.deletion(), []);
                self.create(draft, Some(gone))
            }
            Some(group) if self.scope == Scope::Routine => {
                settings::follow_replicas(draft, self, group);
                Ok(())
            }
            Some(group) => self.maintain(draft, group),
        }
    }

    fn foreign_namesakes<'a>(&self, seen: &'a Inventory) -> Vec<&'a dyn Resource> {
        let owner = self.owner(seen);
        let is_foreign = |resource: &&dyn Resource| {
            matches!(resource.kind(), Kind::NodeGroup | Kind::LaunchTemplate)
                && owner.owned(*resource).is_none()
        };
        seen.resources().filter(is_foreign).collect()
    }

    /// The template as the plan leaves it, if there is one.
    fn plan_template(&self, draft: &mut Draft) -> Result<Option<LaunchTemplate>, Problem> {
        let Some(pool) = &self.template else {
            return Ok(None);
        };
        let (id, _) = template::plan(draft, pool)?;
        Ok(id.and_then(|id| draft.world.templates.get(&id).cloned()))
    }

    fn create(&self, draft: &mut Draft, after: Option<StepId>) -> Result<(), Problem> {
        if let Some(reason) = roll::ahead_of_cluster(draft, self) {
            return Err(draft.problem(reason));
        }
        let subnets = subnets::wanted(&self.subnets, &self.site, &draft.snapshot.inventory);
        let subnets = subnets.map_err(|reason| draft.problem(reason))?;
        let settings = settings::of_new_group(self).map_err(|reason| draft.problem(reason))?;
        let template = self.plan_template(draft)?;
        if self.template.is_some() && template.is_none() {
            return Ok(());
        }
        let role = role::provide(draft, &self.role)?;

        draft.area = Area::NodeGroup;
        let group = NewPart::NodeGroup {
            fixed: NodeGroupBasis {
                role_arn: role.arn,
                subnets: subnets.into_iter().collect(),
                image_type: self.image_type.clone(),
                instance_types: self.instance_types.clone(),
                disk_size: self.disk_size,
                spot: self.spot,
                remote_access: self.remote_access.clone(),
            },
            settings,
            // EKS starts every group at the cluster's version.
            software: NodeSoftware {
                version: None,
                release: self.release.clone(),
                template: template.map(|template| (template.id, template.latest.number)),
            },
        };
        let mut after = Vec::from_iter(after);
        after.extend(role.after);
        after.extend(roll::await_cluster(draft, self));
        let created = draft.create(
            group.named(&self.cluster_id(), &self.name, self.resource_tags()),
            after,
        );
        draft.wait(Milestone::Ready(self.id().handle()), [created]);
        Ok(())
    }

    fn maintain(&self, draft: &mut Draft, group: Owned<NodeGroup>) -> Result<(), Problem> {
        role::maintain(draft, &self.role, &group.fixed.role_arn)?;
        // A group in service goes on scaling while its template is in doubt.
        let template = self.plan_template(draft).unwrap_or_else(|problem| {
            draft.obstruct(problem.message);
            None
        });
        draft.area = Area::NodeGroup;
        draft.ensure_tags(group, &self.resource_tags(), &self.record.pool.tags);
        self.report_what_cannot_change(draft, &group);
        nodes::plan(draft, self);

        draft.area = Area::NodeGroup;
        let health = format!("{} is {}", group.mention(), group.life);
        match group.life.state {
            EksState::CreateFailed => {
                draft.obstruct(format!(
                    "{health}. EKS cannot repair it: delete the pool, and make it anew"
                ));
                return Ok(());
            }
            EksState::Degraded => draft.obstruct(health),
            state if state.phase() == Phase::Pending => {
                draft.wait(Milestone::Ready(group.handle()), []);
            }
            _ => {}
        }
        settings::plan(draft, self, group);
        roll::plan(draft, self, group, template.as_ref());
        Ok(())
    }

    fn report_what_cannot_change(&self, draft: &mut Draft, group: &NodeGroup) {
        fn sorted<T: Ord + Clone>(items: &[T]) -> Vec<T> {
            let mut items = items.to_vec();
            items.sort();
            items
        }
        let fixed = &group.fixed;
        let picked: &[Id<Subnet>] = match &self.subnets {
            SubnetChoice::Picked { ids, .. } => ids,
            SubnetChoice::Zones(..) | SubnetChoice::Private => &[],
        };
        let types = &self.instance_types;
        let differences = [
            (
                "instanceType",
                !types.is_empty() && sorted(types) != sorted(&fixed.instance_types),
            ),
            (
                "subnetIDs",
                !picked.is_empty() && sorted(picked) != sorted(&fixed.subnets),
            ),
            (
                "amiType",
                self.image_type.is_some() && self.image_type != fixed.image_type,
            ),
            (
                "diskSize",
                self.disk_size.is_some() && self.disk_size != fixed.disk_size,
            ),
            ("capacityType", self.spot != fixed.spot),
            (
                "remoteAccess",
                self.remote_access.is_some() != fixed.remote_access.is_some(),
            ),
            (
                "awsLaunchTemplate",
                self.template.is_some() != group.software.template.is_some(),
            ),
        ];
        for (field, _) in differences.into_iter().filter(|(_, differs)| *differs) {
            draft.obstruct(format!(
                "{} was made with another {field}, and EKS cannot change that. Make a second pool, then delete this one",
                group.mention()
            ));
        }
    }
}
