//! Joins machines, pools, node groups and Fargate profiles to their clusters.

use slackwater_api::view::{MachinePoolView, MachineView};
use slackwater_api::{CoreKind, ObjectKind, json, keys, machine, metadata, node_group};
use slackwater_lifecycle::batch::{Given, GivenCluster};

use super::{Assembly, name_beside, name_of};
use crate::input::manifest::Manifest;
use crate::input::{Purpose, pools};

impl Assembly<'_> {
    pub(super) fn add_machine(&mut self, manifest: &Manifest, owner: Option<&Manifest>) {
        let object = self.check(ObjectKind::Machine, manifest, None);
        let read =
            owner.map(|owner| self.read_owner(owner, &["metadata", "spec"], MachineView::of));
        if self.purpose == Purpose::Validation {
            return;
        }
        let Some(read) = read else {
            return self.complain_of_name(manifest, "no Machine in these files refers to it");
        };
        // The Machine's faults have been reported.
        let Some((owner, view)) = read else { return };

        let is_to_launch = self.purpose.builds() && !machine::is_launched(&object);
        let mut given = Given::new(ObjectKind::Machine, object, Some(owner));
        let Some(position) = self.position_of_cluster(manifest, &given, &view.cluster_name) else {
            return;
        };
        let has_data = self.add_bootstrap_data(&mut given, CoreKind::Machine, position);
        if self.join(position, given) && is_to_launch && !has_data {
            let secret = view.bootstrap_secret.unwrap_or_default();
            let message = format!(
                "its Machine's bootstrap.dataSecretName, {secret:?}, names no Secret in these files"
            );
            self.complain_of_name(manifest, &message);
        }
    }

    pub(super) fn add_pool(
        &mut self,
        kind: ObjectKind,
        manifest: &Manifest,
        owner: Option<&Manifest>,
    ) {
        let object = self.check(kind, manifest, None);
        if self.purpose == Purpose::Validation {
            return;
        }
        let Some(owner) = owner else {
            return self.complain_of_name(
                manifest,
                &format!("no MachinePool in these files refers to it as an {kind}"),
            );
        };
        if let Some(rival) = self.rival_owners.get(&(kind, name_of(&object))) {
            let message = format!("both {} and {} refer to it", rival.label(), owner.label());
            return self.complain_of_name(manifest, &message);
        }
        if self.purpose.builds() {
            pools::check_fields(owner, self.report);
        }
        let Some((owner, view)) =
            self.read_owner(owner, &["metadata", "spec"], MachinePoolView::of)
        else {
            return;
        };
        let needs_data = kind == ObjectKind::NodeGroup
            && !json::get(&object, "spec.awsLaunchTemplate").is_null()
            && !node_group::is_built(&object)
            && self.purpose.builds();
        let mut given = Given::new(kind, object, Some(owner));
        let Some(position) = self.position_of_cluster(manifest, &given, &view.cluster_name) else {
            return;
        };
        let has_data = self.add_bootstrap_data(&mut given, CoreKind::MachinePool, position);
        self.check_name_is_free(manifest, &given, position);
        if self.join(position, given) && needs_data && !has_data {
            let message = "its launch template needs bootstrap data, and its MachinePool's bootstrap names no EKSConfig, \
                           NodeadmConfig or Secret in these files";
            self.complain_of_name(manifest, message);
        }
    }

    pub(super) fn add_profile(&mut self, manifest: &Manifest) {
        let kind = ObjectKind::FargateProfile;
        let given = Given::new(kind, self.check(kind, manifest, None), None);
        if self.purpose == Purpose::Validation {
            return;
        }
        let named = json::text(&given.object, "spec.clusterName");
        if let Some(position) = self.position_of_cluster(manifest, &given, named) {
            self.check_name_is_free(manifest, &given, position);
            self.join(position, given);
        }
    }

    pub(super) fn cluster_at(&self, position: usize) -> Option<&GivenCluster> {
        self.input.clusters.get(position)
    }

    /// Says whether a run would touch the member.
    fn join(&mut self, position: usize, member: Given) -> bool {
        let Some(cluster) = self.input.clusters.get_mut(position) else {
            return false;
        };
        let is_touched = !cluster.leaves_alone(&member);
        cluster.members.push(member);
        is_touched
    }

    /// `named` is what its owner says. Yields nothing, and complains, if the files lack the cluster.
    fn position_of_cluster(
        &mut self,
        manifest: &Manifest,
        member: &Given,
        named: &str,
    ) -> Option<usize> {
        let object = &member.object;
        let mut names = std::iter::once(named).chain(metadata::label(object, keys::CLUSTER_NAME));
        let position = names
            .find_map(|name| self.positions.get(&name_beside(object, name)))
            .copied();
        let cluster = position.and_then(|position| self.cluster_at(position));
        let (is_found, wanted) = match member.kind {
            ObjectKind::NodeGroup | ObjectKind::FargateProfile => (
                cluster
                    .is_some_and(|cluster| cluster.infrastructure.kind == ObjectKind::ControlPlane),
                "Cluster with an AWSManagedControlPlane",
            ),
            _ => (cluster.is_some(), "AWSCluster or AWSManagedControlPlane"),
        };
        if is_found {
            return position;
        }
        let whose = match member.kind.definition().owner? {
            CoreKind::Cluster => "its".into(),
            owner => format!("its {owner}'s"),
        };
        self.complain_of_name(
            manifest,
            &format!("{whose} clusterName is that of no {wanted} in these files"),
        );
        None
    }

    fn check_name_is_free(&mut self, manifest: &Manifest, member: &Given, position: usize) {
        let Some(cluster) = self.cluster_at(position) else {
            return;
        };
        let region = json::text(&cluster.infrastructure.object, "spec.region");
        let (place, field, message) = match member.kind {
            ObjectKind::Pool => (
                region.to_owned(),
                "metadata.name",
                "another pool in these files has this name, and a region takes only one group of a name",
            ),
            ObjectKind::NodeGroup => (
                cluster.title(),
                "spec.eksNodegroupName",
                "another node group of this cluster has the same name in EKS",
            ),
            _ => (
                cluster.title(),
                "spec.profileName",
                "another profile of this cluster has the same name in EKS",
            ),
        };
        let name = json::text(&member.object, field).to_owned();
        if !self.names_in_aws.insert((member.kind, place, name)) && self.purpose.builds() {
            self.complain_of_name(manifest, message);
        }
    }
}
