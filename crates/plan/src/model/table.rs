//! The resources of one type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Handle, Key, Kind, Parent, Resource};
use crate::value::{Id, RawId};

/// Resources of one type, in the order of their IDs. Copies share their rows, so cloning is cheap.
///
/// Kinds share a type only if AWS gives their IDs different forms, so an ID is a key here.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<T>(BTreeMap<RawId, Arc<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Resource + Clone> Table<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.values().map(Arc::as_ref)
    }

    pub fn get(&self, id: &Id<T>) -> Option<&T> {
        self.0.get(&id.raw).map(Arc::as_ref)
    }

    pub fn get_mut(&mut self, id: &Id<T>) -> Option<&mut T> {
        self.0.get_mut(&id.raw).map(Arc::make_mut)
    }

    pub fn under<P: Parent>(
        &self,
        parent: &Id<P>,
    ) -> impl Iterator<Item = &T> + Clone + use<'_, T, P> {
        let parent = Some(P::as_parent(parent));
        self.iter()
            .filter(move |resource| resource.parent() == parent)
    }

    /// Adds `resource` unless its ID is there already.
    pub fn add(&mut self, resource: T) {
        let id = resource.raw_id().clone();
        self.0.entry(id).or_insert_with(|| Arc::new(resource));
    }

    /// Changes the resource with this ID, if it is there.
    pub fn update(&mut self, id: &Id<T>, update: impl FnOnce(&mut T)) {
        if let Some(resource) = self.get_mut(id) {
            update(resource);
        }
    }

    pub fn update_where(&mut self, applies: impl Fn(&T) -> bool, update: impl Fn(&mut T)) {
        for resource in self.0.values_mut() {
            if applies(resource) {
                update(Arc::make_mut(resource));
            }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|_, resource| keep(resource));
    }

    pub(super) fn find(&self, handle: &Handle) -> Option<&T> {
        let resource = self.0.get(&handle.id).map(Arc::as_ref);
        resource.filter(|resource| resource.kind() == handle.kind)
    }

    pub(super) fn find_mut(&mut self, handle: &Handle) -> Option<&mut T> {
        self.find(handle)?;
        self.0.get_mut(&handle.id).map(Arc::make_mut)
    }

    pub(super) fn remove(&mut self, handle: &Handle) {
        if self.find(handle).is_some() {
            self.0.remove(&handle.id);
        }
    }

    /// Where both have a resource, `other`'s wins.
    pub(super) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// For each of `listings`, the resources of `kind` that one of its keys picks.
    pub(super) fn deal(&self, kind: Kind, listings: &[&BTreeSet<Key>]) -> Vec<Self> {
        let mut askers = BTreeMap::<&Key, Vec<usize>>::new();
        for (asker, keys) in listings.iter().enumerate() {
            for key in *keys {
                askers.entry(key).or_default().push(asker);
            }
        }
        let mut answers = vec![Self::default(); listings.len()];
        for (id, row) in self.0.iter().filter(|(_, row)| row.kind() == kind) {
            let keys = Key::all_for(row.as_ref());
            for asker in keys.filter_map(|key| askers.get(&key)).flatten() {
                if let Some(answer) = answers.get_mut(*asker) {
                    answer.0.insert(id.clone(), row.clone());
                }
            }
        }
        answers
    }
}

impl<T: Resource + Clone> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(resources: I) -> Self {
        let rows = resources
            .into_iter()
            .map(|resource| (resource.raw_id().clone(), Arc::new(resource)));
        Self(rows.collect())
    }
}
