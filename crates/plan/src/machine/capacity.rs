//! What one machine of a template offers, for an autoscaler that has no node to look at.

use super::{ImageChoice, image};
use crate::model::*;
use crate::value::Id;
use crate::{Goal, Plan};

/// A goal that only reads.
#[derive(Clone, Debug, Hash)]
pub struct Capacity {
    pub instance_type: String,
    pub image: ImageChoice,
}

impl Goal for Capacity {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let instance_type = Key::Id(self.instance_type.as_str().into());
        let mut queries = vec![Query::list(Kind::InstanceType, [instance_type])];
        queries.extend(self.image.reads(&self.instance_type, seen));
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        query.is_optional() || query.kind() == Kind::Image && self.image.given().is_some()
    }

    fn plan(&self, _: &Snapshot) -> Plan {
        Plan::default()
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Capacity {
    pub fn of_type<'a>(&self, seen: &'a Inventory) -> Option<&'a InstanceType> {
        seen.instance_types.get(&Id::new(&self.instance_type))
    }

    pub fn of_image<'a>(&self, seen: &'a Inventory) -> Option<&'a Image> {
        self.image.pick(&self.instance_type, seen).ok()
    }

    pub fn architecture<'a>(&self, seen: &'a Inventory) -> &'a str {
        match self.of_image(seen) {
            Some(image) => &image.architecture,
            None => image::architecture(&self.instance_type, seen),
        }
    }
}
