//! Plans one machine pool: its launch template, its Auto Scaling group, and the replacement of its nodes.

mod bootstrap;
mod edits;
mod group;
pub(crate) mod hooks;
mod image;
mod intent;
mod nodes;
mod note;
mod removal;
mod roll;
pub(crate) mod subnets;
pub(crate) mod template;
mod version;

pub use image::FOLLOW_IMAGE;
pub use intent::*;
pub use nodes::Fullness;
pub(crate) use note::{Note, starts_a_roll};
pub use removal::PoolRemoval;
pub(crate) use removal::remove_group;
pub use roll::Rollout;

use crate::draft::Draft;
use crate::model::*;
use crate::ownership::{Owner, PoolOwner};
use crate::safety::{Access, Purpose};
use crate::{Area, Goal, Plan, Problem};

/// Of the cooldown and the warm-up.
pub const DEFAULT_SECONDS: i32 = 300;

impl Goal for PoolIntent {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let mut queries = self.reads_to_find();
        queries.extend(template::reads(self, seen));
        let makes_a_version = queries
            .iter()
            .any(|query| matches!(query, Query::Attributes(_)));
        queries.extend(roll::reads(self, seen, makes_a_version));
        queries.extend(subnets::reads(self));
        queries.extend(nodes::reads(self, seen));
        if let Some(group) = self.group(seen) {
            queries.push(Query::list(Kind::Hook, [Key::Parent(group.handle())]));
        }
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        let is_dispensable = match query.kind() {
            Kind::Volume => true,
            Kind::Image => self.image.given().is_some() && self.options.root_volume.is_none(),
            _ => false,
        };
        is_dispensable || query.is_optional()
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

    fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }
}

impl PoolIntent {
    /// The pool's own group, if it exists.
    pub fn group<'a>(&self, seen: &'a Inventory) -> Option<&'a ScalingGroup> {
        let group = seen.scaling_groups.get(&self.group_id())?;
        self.owner(seen).owned(group).map(|_| group)
    }

    /// The pool's own launch template, if it exists.
    pub fn template<'a>(&self, seen: &'a Inventory) -> Option<&'a LaunchTemplate> {
        let owner = self.owner(seen);
        seen.templates
            .iter()
            .find(|template| owner.owned(*template).is_some())
    }

    /// The plan without what a pool does every day, which is to follow its replicas and its token.
    pub fn plan_beyond_routine(&self, snapshot: &Snapshot) -> Plan {
        let at_rest = Self {
            bootstrap: None,
            data_state: DataState::Current,
            is_autoscaled: true,
            ..self.clone()
        };
        at_rest.plan(snapshot)
    }

    pub(crate) fn owner<'a>(&'a self, seen: &'a Inventory) -> Owner<'a> {
        Owner::Pool(PoolOwner { intent: self, seen })
    }

    fn reads_to_find(&self) -> Vec<Query> {
        vec![
            Query::one(&self.group_id().handle()),
            Query::list(Kind::LaunchTemplate, [Key::Name(self.name.clone())]),
        ]
    }

    /// The group and the template that have the pool's name and are someone else's.
    fn foreign_namesakes<'a>(&self, seen: &'a Inventory) -> Vec<&'a dyn Resource> {
        let owner = self.owner(seen);
        let is_foreign = |resource: &&dyn Resource| {
            matches!(resource.kind(), Kind::ScalingGroup | Kind::LaunchTemplate)
                && resource.name() == Some(&self.name)
                && owner.owned(*resource).is_none()
        };
        seen.resources().filter(is_foreign).collect()
    }

    fn draft(&self, draft: &mut Draft) -> Result<(), Problem> {
        draft.area = Area::ScalingGroup;
        if let Some(foreign) = self.foreign_namesakes(&draft.snapshot.inventory).first() {
            return Err(draft.problem(format!(
                "{} exists, and is not of cluster {}/{}. Give the AWSMachinePool another name",
                foreign.mention(),
                self.namespace,
                self.site.cluster
            )));
        }
        let (Some(template), causes) = template::plan(draft, self)? else {
            return Ok(());
        };
        group::plan(draft, self, &template)?;
        if self.scope == Scope::Everything {
            nodes::retag(draft, self);
            roll::plan(draft, self, causes);
        }
        if let Fullness::LaunchFailed(message) = self.fullness(draft.snapshot) {
            draft.warn(message);
        }
        Ok(())
    }
}
