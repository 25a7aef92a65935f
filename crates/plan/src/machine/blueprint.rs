//! What Cluster API would launch from a machine template. It is only looked at: we launch none of those machines.

use super::{ImageChoice, differences, launch};
use crate::model::*;
use crate::value::Id;
use crate::write::InstanceOptions;
use crate::{Goal, Plan, names};

/// A goal that only reads.
#[derive(Clone, Debug, Hash)]
pub struct Blueprint {
    /// The name in its machines' owner tag.
    pub cluster: String,
    pub namespace: String,
    pub image: ImageChoice,
    pub options: InstanceOptions,
    /// The Kubernetes version.
    pub version: Option<String>,
    /// The template names the key pair. A change to the cluster's replaces no machine.
    pub names_key: bool,
}

impl Goal for Blueprint {
    fn reads(&self, seen: &Inventory) -> Vec<Query> {
        let instance_type = &self.options.instance_type;
        let mut queries = vec![
            Query::list(Kind::Instance, [Key::Owner(self.cluster.clone())]),
            Query::one(&Handle::named(Kind::InstanceType, instance_type)),
        ];
        queries.extend(self.key_pair().map(|pair| Query::one(&pair.handle())));
        queries.extend(self.image.reads(instance_type, seen));
        if self.looks_up_image() {
            let images = self
                .instances(seen)
                .map(|(_, instance)| Handle::named(Kind::Image, &instance.image));
            queries.extend(images.map(|image| Query::one(&image)));
        }
        queries
    }

    fn can_do_without(&self, query: &Query, _: &Inventory) -> bool {
        query.kind() != Kind::Instance
    }

    fn plan(&self, _: &Snapshot) -> Plan {
        Plan::default()
    }

    fn fingerprint(&self) -> u64 {
        crate::fingerprint(self)
    }
}

impl Blueprint {
    /// Why AWS would refuse a launch.
    pub fn faults(&self, snapshot: &Snapshot) -> Vec<String> {
        let seen = &snapshot.inventory;
        let name = &self.options.instance_type;
        let mut faults = Vec::new();
        let offer = seen.instance_types.get(&Id::new(name));
        if offer.is_none() && !snapshot.is_blind_to(Kind::InstanceType) {
            // The image depends on the type's architecture, so it is not judged.
            faults.push(format!("there is no instance type {name} in this region"));
        } else if !is_blind_to_images(snapshot) {
            faults.extend(self.check_image(offer, snapshot).err());
        }
        if let Some(pair) = self.key_pair()
            && seen.key_pairs.get(&pair).is_none()
            && !snapshot.is_blind_to(Kind::KeyPair)
        {
            faults.push(format!("there is no key pair {pair} in this region"));
        }
        faults
    }

    /// What could not be checked, for want of a permission.
    pub fn unchecked(snapshot: &Snapshot) -> Vec<String> {
        let kinds = [
            Kind::InstanceType,
            Kind::Image,
            Kind::ImageParameter,
            Kind::KeyPair,
        ];
        let denied = kinds.into_iter().filter(|kind| snapshot.is_blind_to(*kind));
        denied
            .map(|kind| {
                format!(
                    "{} is denied, so its {} is not checked",
                    kind.listing().action(),
                    kind.noun()
                )
            })
            .collect()
    }

    /// The cluster's instances that are not ending, each with the name of its Machine.
    pub fn instances<'a>(
        &'a self,
        seen: &'a Inventory,
    ) -> impl Iterator<Item = (&'a str, &'a Instance)> {
        seen.instances.iter().filter_map(|instance| {
            let (namespace, machine) = names::machine_of(&instance.tags)?;
            let is_ours =
                namespace == self.namespace && names::is_owned_by(&instance.tags, &self.cluster);
            (is_ours && !instance.state.is_ending()).then_some((machine, instance))
        })
    }

    /// The fields that show `instance` to have come from another template, or for another version.
    pub fn outdates(&self, instance: &Instance, snapshot: &Snapshot) -> Vec<&'static str> {
        let mismatches = differences::mismatches(&self.options, &self.image, instance);
        let mut fields: Vec<_> = mismatches.iter().map(|mismatch| mismatch.field).collect();
        fields.retain(|field| *field != "sshKeyName" || self.names_key);

        let found = self.image.finds(
            &instance.image,
            &self.options.instance_type,
            &snapshot.inventory,
        );
        if self.looks_up_image() && found.is_none() && self.can_judge_image(instance, snapshot) {
            fields.push("the version or the image look-up");
        }
        fields
    }

    /// An image that has been deregistered no longer tells which version it was for.
    pub fn can_judge_image(&self, instance: &Instance, snapshot: &Snapshot) -> bool {
        let is_known = snapshot
            .inventory
            .images
            .get(&Id::new(&instance.image))
            .is_some();
        !self.looks_up_image() || is_known && !is_blind_to_images(snapshot)
    }

    fn looks_up_image(&self) -> bool {
        matches!(
            self.image,
            ImageChoice::Newest { .. } | ImageChoice::Published { .. }
        )
    }

    fn key_pair(&self) -> Option<Id<KeyPair>> {
        self.options.key_name.as_deref().map(Id::new)
    }

    fn check_image(&self, offer: Option<&InstanceType>, snapshot: &Snapshot) -> Result<(), String> {
        let instance_type = &self.options.instance_type;
        let image = self
            .image
            .bootable(instance_type, snapshot)
            .map_err(|reason| match &self.version {
                Some(version) if self.image.given().is_none() => {
                    format!("there is no image for {version}: {reason}")
                }
                Some(_) | None => reason,
            })?;
        if let Some((details, offer)) = image.details.zip(offer)
            && !offer.architectures.contains(&details.architecture)
        {
            return Err(format!(
                "image {} is for {}, which {instance_type} cannot run",
                image.id, details.architecture
            ));
        }
        launch::root_device(&self.options, &image).map(drop)
    }
}

fn is_blind_to_images(snapshot: &Snapshot) -> bool {
    snapshot.is_blind_to(Kind::Image) || snapshot.is_blind_to(Kind::ImageParameter)
}
