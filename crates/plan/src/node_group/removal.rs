//! Removes a node group with its nodes, and then its role and its launch template.

use super::NodeGroupIntent;
use crate::draft::Draft;
use crate::model::*;
use crate::safety::Purpose;
use crate::write::Deletable;
use crate::{Area, Goal, Plan, role};

#[derive(Clone, Debug, Hash)]
pub struct NodeGroupRemoval(pub NodeGroupIntent);

impl NodeGroupRemoval {
    /// Its group and its template.
    pub fn resources(&self, seen: &Inventory) -> Vec<Handle> {
        let group = self.0.group(seen).map(Resource::handle);
        let template = self
            .0
            .template
            .as_ref()
            .and_then(|pool| pool.template(seen));
        group
            .into_iter()
            .chain(template.map(Resource::handle))
            .collect()
    }
}

impl Goal for NodeGroupRemoval {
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
        draft.area = Area::NodeGroup;
        let foreign = intent.foreign_namesakes(seen);
        for resource in &foreign {
            draft.warn(format!(
                "{} is not this pool's, and stays",
                resource.mention()
            ));
        }
        let group = intent.group(seen).and_then(|group| owner.owned(group));
        let gone = group.map(|group| draft.delete_and_wait(group, group.deletion(), []));
        // Another's node group of this name has a role of the same name too.
        if foreign
            .iter()
            .all(|resource| resource.kind() != Kind::NodeGroup)
        {
            role::remove(&mut draft, &intent.role, gone.as_slice());
        }
        draft.area = Area::LaunchTemplate;
        let template = intent
            .template
            .as_ref()
            .and_then(|pool| pool.template(seen));
        if let Some(template) = template.and_then(|template| owner.owned(template)) {
            draft.delete(template, gone);
        }
        draft.finish(Ok(Purpose::Removal))
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}
