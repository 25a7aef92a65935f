//! EKS, which answers at once and acts later, and as much of IAM as it needs.

mod node_groups;
mod refusals;
mod stock;

use std::collections::BTreeSet;

pub use node_groups::{DEGRADED_TYPE, UNJOINABLE_TYPE};
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{
    ClusterUpdate, EksWrite, NewEksCluster, PartUpdate, Receipt, ServiceAddresses, Write,
    WriteTarget,
};

use super::state::State;

/// The identity that every call is made with.
pub const CALLER: &str = "arn:aws:sts::123456789012:assumed-role/controller/session";
const DEFAULT_VERSION: &str = "1.34";

#[derive(Default)]
pub(super) struct Eks {
    /// What has an update under way. Its state shows that only later.
    updating: BTreeSet<Handle>,
}

impl State {
    pub(super) fn carry_out_for_eks(&mut self, write: &Write) -> Result<Receipt, Error> {
        if let Some((code, message)) = self.refusal_of_eks(write) {
            return Err(Error::aws(write.service(), code, message));
        }
        let target = write.target();
        let handle = target.handle().unwrap().clone();
        let mut receipt = Receipt::default();
        match (write, target) {
            (Write::Eks(eks), WriteTarget::NewNamed(_)) => {
                receipt.arn = Some(format!(
                    "arn:aws:eks:us-east-2:123456789012:{}/{}",
                    handle.id,
                    self.rng.u32(..)
                ));
                self.truth.apply(write, &receipt);
                self.start_creation(handle, eks);
            }
            (Write::Eks(_), WriteTarget::Deleted(_)) => self.start_deletion(handle),
            (Write::Eks(eks), _) if takes_an_update(eks, &handle) => {
                self.start_update(handle, eks.clone())
            }
            (_, target) => {
                if let WriteTarget::NewNamed(made) = target {
                    self.born.insert(made, self.now);
                }
                self.truth.apply(write, &receipt);
            }
        }
        Ok(receipt)
    }

    fn set_eks_state(&mut self, handle: &Handle, state: EksState) {
        if let Some(life) = self.truth.life_mut(handle) {
            life.state = state;
        }
    }

    /// Makes a change later, unless the resource is being deleted or has been replaced by then.
    fn later_for(
        &mut self,
        handle: Handle,
        seconds: u64,
        change: impl FnOnce(&mut Self, &Handle) + Send + 'static,
    ) {
        let arn = self.truth.life(&handle).unwrap().arn.clone();
        self.later(seconds..seconds + 1, move |state| {
            if state
                .truth
                .life(&handle)
                .is_some_and(|life| life.arn == arn && life.state != EksState::Deleting)
            {
                change(state, &handle);
            }
        });
    }

    fn start_creation(&mut self, handle: Handle, write: &EksWrite) {
        self.set_eks_state(&handle, EksState::Creating);
        let seconds = match (write, handle.kind) {
            (EksWrite::CreateCluster(new), _) => {
                let new = new.clone();
                return self.later_for(handle, 600, move |state, _| state.start_serving(&new));
            }
            (_, Kind::NodeGroup) => return self.start_node_group(handle),
            (_, Kind::FargateProfile) => 120,
            (_, Kind::Addon) => 60,
            (_, Kind::IdentityProvider) => 900,
            _ => {
                let name_them = |entry: &mut AccessEntry| {
                    entry
                        .settings
                        .username
                        .get_or_insert_with(|| "arn:chosen-by-eks".into());
                };
                self.truth
                    .access_entries
                    .update(&handle.id.typed(), name_them);
                return self.set_eks_state(&handle, EksState::Active);
            }
        };
        self.later_for(handle, seconds, |state, handle| {
            state.set_eks_state(handle, EksState::Active)
        });
    }

    fn start_serving(&mut self, new: &NewEksCluster) {
        let own_group = self.new_id(Kind::SecurityGroup).typed();
        let host = format!("{:x}.eks.example", self.rng.u32(..));
        let cluster = self.truth.eks_clusters.get_mut(&new.cluster).unwrap();
        let version = *cluster
            .version
            .get_or_insert(DEFAULT_VERSION.parse().unwrap());
        cluster.life.state = EksState::Active;
        cluster.server = Some(ApiServer {
            url: format!("https://{host}"),
            certificate_authority: "Y2VydGlmaWNhdGU=".into(),
            version,
            own_group: Id::clone(&own_group),
            issuer: Some(format!("oidc.{host}/id/1")),
            service_range: match new.services {
                ServiceAddresses::Ipv4(range) => range.or("10.100.0.0/16".parse().ok()),
                ServiceAddresses::Ipv6 => "fd12:3456:789a::/108".parse().ok(),
            },
        });
        let name = new.cluster.to_string();
        let group = SecurityGroup {
            id: own_group,
            tags: Tags::from([
                (names::EKS_CLUSTER.into(), name.clone()),
                (names::cloud_key(&name), names::OWNED.into()),
            ]),
            vpc: cluster.vpc.clone().unwrap(),
            name: format!("eks-cluster-sg-{name}"),
            ingress: Default::default(),
            egress: Default::default(),
        };
        let interface = Interface {
            id: Id::new(&format!("eni-of-{name}")),
            tags: Tags::new(),
            vpc: group.vpc.clone(),
            subnet: new.subnets[0].clone(),
            groups: new.groups.iter().chain([&group.id]).cloned().collect(),
            description: format!("Amazon EKS {name}"),
            requester: None,
            instance: None,
            has_public_ip: false,
        };
        self.truth.groups.add(group);
        self.truth.interfaces.add(interface);
    }

    fn start_update(&mut self, handle: Handle, write: EksWrite) {
        let seconds = match &write {
            EksWrite::UpdateCluster {
                update: ClusterUpdate::Version(_),
                ..
            } => 600,
            EksWrite::Update { update, .. } if matches!(**update, PartUpdate::Nodes(_)) => {
                self.replace_nodes(&handle, update);
                240
            }
            _ => 40,
        };
        let before = self.truth.life(&handle).unwrap().state;
        self.eks.updating.insert(handle.clone());
        self.later_for(handle.clone(), 5, |state, handle| {
            state.set_eks_state(handle, EksState::Updating)
        });
        self.later_for(handle, seconds, move |state, handle| {
            state.eks.updating.remove(handle);
            state.set_eks_state(handle, before);
            state.truth.apply(&write.into(), &Receipt::default());
            match handle.kind {
                Kind::EksCluster => {
                    state
                        .truth
                        .eks_clusters
                        .update(&handle.id.typed(), |cluster| {
                            cluster.server.as_mut().unwrap().version = cluster.version.unwrap();
                        })
                }
                Kind::NodeGroup => state.resize_nodes(handle),
                _ => {}
            }
        });
    }

    fn start_deletion(&mut self, handle: Handle) {
        self.eks.updating.remove(&handle);
        let seconds = match handle.kind {
            Kind::AccessEntry | Kind::PodIdentity => return self.truth.remove(&handle),
            Kind::NodeGroup => {
                self.delete_nodes(&handle);
                150
            }
            Kind::EksCluster => 200,
            _ => 60,
        };
        self.set_eks_state(&handle, EksState::Deleting);
        let arn = self.truth.life(&handle).unwrap().arn.clone();
        self.later(seconds..seconds + 1, move |state| {
            if state
                .truth
                .life(&handle)
                .is_some_and(|life| life.arn == arn)
            {
                state.remove_with_parts(&handle);
            }
        });
    }

    fn remove_with_parts(&mut self, handle: &Handle) {
        let world = &mut self.truth;
        if let Some(cluster) = world.eks_clusters.get(&handle.id.typed()).cloned() {
            let parts = world
                .resources()
                .filter(|part| part.parent().as_ref() == Some(handle));
            let mut gone: Vec<_> = parts.map(Resource::handle).collect();
            gone.push(Id::<Interface>::new(&format!("eni-of-{}", cluster.id)).handle());
            for part in gone {
                world.remove(&part);
            }
            // One that a rule names is left behind.
            if let Some(server) = cluster
                .server
                .filter(|server| !super::checks::is_group_used(world, &server.own_group))
            {
                world.remove(&server.own_group.handle());
            }
        }
        world.remove(handle);
    }
}

/// Any other write has its effect at once.
fn takes_an_update(write: &EksWrite, on: &Handle) -> bool {
    matches!(
        write,
        EksWrite::UpdateCluster { .. } | EksWrite::Update { .. }
    ) && matches!(on.kind, Kind::EksCluster | Kind::NodeGroup | Kind::Addon)
}
