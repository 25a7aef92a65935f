//! The effects on an inventory that the writes of several services share.
//!
//! Here and in each service's effects, a resource that the inventory lacks leaves nothing to change.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Placement;
use crate::model::*;
use crate::value::{Id, Tags};

impl Inventory {
    pub(super) fn set_tags(&mut self, on: &Handle, new: &Tags) {
        if let Some(tags) = self.tags_mut(on) {
            tags.extend(new.clone());
        }
    }

    pub(super) fn remove_tags(&mut self, on: &Handle, keys: &BTreeSet<String>) {
        if let Some(tags) = self.tags_mut(on) {
            tags.retain(|key, _| !keys.contains(key));
        }
    }

    /// Attributes that were never read stay unknown.
    pub(super) fn set_attributes(&mut self, on: &Handle, new: &Attributes) {
        if let Some(attributes) = self.attributes.get_mut(on) {
            Arc::make_mut(attributes).extend(new.clone());
        }
    }

    /// Gives a new resource the attributes that AWS starts it with.
    pub(super) fn set_default_attributes(&mut self, on: Handle, defaults: &[(&str, &str)]) {
        self.attributes
            .entry(on)
            .or_insert_with(|| Arc::new(attributes(defaults)));
    }

    pub(super) fn take_address(&mut self, address: &Id<Address>) {
        self.addresses
            .update(address, |address| address.in_use = true);
    }

    pub(super) fn place_balancer(&mut self, id: &Id<LoadBalancer>, placements: &[Placement]) {
        let subnets: BTreeSet<_> = placements
            .iter()
            .map(|placement| placement.subnet.clone())
            .collect();
        let Some(balancer) = self.balancers.get_mut(id) else {
            return;
        };
        if balancer.subnets == subnets {
            return;
        }
        balancer.zones = subnets
            .iter()
            .filter_map(|subnet| self.subnets.get(subnet))
            .map(|subnet| subnet.zone.clone())
            .collect();
        balancer.subnets = subnets;
        balancer.addresses = placements
            .iter()
            .filter_map(|placement| Some((placement.subnet.clone(), placement.address.clone()?)))
            .collect();
        for address in placements.iter().flat_map(|placement| &placement.address) {
            self.take_address(address);
        }
    }

    pub(super) fn set_balancer_groups(
        &mut self,
        balancer: &Id<LoadBalancer>,
        groups: &[Id<SecurityGroup>],
    ) {
        self.balancers.update(balancer, |balancer| {
            balancer.groups = groups.iter().cloned().collect();
        });
    }

    /// Its targets go with it.
    pub(super) fn remove_registry(&mut self, registry: &Registry) {
        self.remove(&registry.handle());
        self.targets.retain(|target| target.registry != *registry);
    }

    /// A target that was draining is in service again.
    pub(super) fn register(&mut self, registry: Registry, instance: &Id<Instance>) {
        // AWS has dropped a terminated instance from every load balancer.
        if self.has_ended(&instance.handle()) {
            return;
        }
        let target = Target::new(registry, instance.clone(), false);
        if self
            .targets
            .get(&target.id)
            .is_some_and(|known| known.draining)
        {
            self.remove(&target.handle());
        }
        self.targets.add(target);
    }
}

pub(super) fn attributes(pairs: &[(&str, &str)]) -> Attributes {
    pairs
        .iter()
        .map(|&(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
