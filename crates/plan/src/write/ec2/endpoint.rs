//! What the writes of interface endpoints carry, with their wording and effects.

use crate::Line;
use crate::model::*;
use crate::value::{Id, Tags};
use crate::write::describe::{labels, tagged};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewInterfaceEndpoint {
    pub vpc: Id<Vpc>,
    pub service: String,
    pub subnets: Vec<Id<Subnet>>,
    pub group: Id<SecurityGroup>,
    pub private_dns: bool,
    pub tags: Tags,
}

/// AWS takes one change at a time, so all go into one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EndpointChange {
    pub joined: Vec<Id<Subnet>>,
    pub left: Vec<Id<Subnet>>,
    pub added_group: Option<Id<SecurityGroup>>,
    pub turns_on_private_dns: bool,
}

impl NewInterfaceEndpoint {
    pub(super) fn describe(&self, world: &Inventory) -> Vec<Line> {
        let mut lines = vec![
            Line::add(format!("subnets = {}", labels(world, &self.subnets))),
            Line::add(format!("groups = {}", labels(world, [&self.group]))),
        ];
        if self.private_dns {
            lines.push(Line::add("private DNS"));
        }
        tagged(lines, &self.tags)
    }

    pub(super) fn created(&self, id: Id<Endpoint>) -> Endpoint {
        Endpoint {
            id,
            tags: self.tags.clone(),
            vpc: self.vpc.clone(),
            service: self.service.clone(),
            phase: Phase::Pending,
            route_tables: Default::default(),
            interfaces: Some(EndpointInterfaces {
                subnets: self.subnets.iter().cloned().collect(),
                groups: [self.group.clone()].into(),
                private_dns: self.private_dns,
            }),
        }
    }
}

impl EndpointChange {
    pub(super) fn describe(&self, world: &Inventory) -> Vec<Line> {
        let mut lines = Vec::new();
        if !self.joined.is_empty() {
            lines.push(Line::add(format!(
                "subnets {}",
                labels(world, &self.joined)
            )));
        }
        if !self.left.is_empty() {
            lines.push(Line::remove(format!(
                "subnets {}",
                labels(world, &self.left)
            )));
        }
        if let Some(group) = &self.added_group {
            lines.push(Line::add(format!("group {}", labels(world, [group]))));
        }
        if self.turns_on_private_dns {
            lines.push(Line::add("private DNS"));
        }
        lines
    }

    pub(super) fn apply(&self, endpoint: &mut Endpoint) {
        let Some(interfaces) = &mut endpoint.interfaces else {
            return;
        };
        interfaces
            .subnets
            .retain(|subnet| !self.left.contains(subnet));
        interfaces.subnets.extend(self.joined.iter().cloned());
        interfaces.groups.extend(self.added_group.clone());
        interfaces.private_dns |= self.turns_on_private_dns;
    }
}
