//! What EKS keeps below a node group: an Auto Scaling group, and a launch template of its own.

use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::PartUpdate;

use crate::aws::state::State;

/// Nodes of this type never join, so their group fails.
pub const UNJOINABLE_TYPE: &str = "un.joinable";
/// A group of this type is degraded from the start.
pub const DEGRADED_TYPE: &str = "de.graded";

impl State {
    pub(super) fn start_node_group(&mut self, handle: Handle) {
        let mut group = self
            .truth
            .node_groups
            .get(&handle.id.typed())
            .unwrap()
            .clone();
        let scaling_group = Id::new(&format!("eks-{}-{:x}", group.name, self.rng.u32(..)));
        let template = LaunchTemplate {
            id: self.new_id(Kind::LaunchTemplate).typed(),
            tags: Tags::from([(names::NODE_GROUP.into(), group.name.clone())]),
            name: scaling_group.to_string(),
            default_version: 1,
            latest: self.version_for(&group, &group.software),
        };
        let Size { min, max, desired } = group.settings.size;
        self.truth.scaling_groups.add(ScalingGroup {
            id: Id::clone(&scaling_group),
            tags: template.tags.clone(),
            arn: Some(format!("arn:autoscaling:{scaling_group}")),
            deleting: false,
            source: Some(LaunchSource {
                template: template.id.clone(),
                version: LaunchSource::LATEST.into(),
                mixed: None,
            }),
            subnets: group.fixed.subnets.iter().cloned().collect(),
            min,
            max,
            desired,
            cooldown: 300,
            warmup: None,
            rebalances: true,
            suspended: Default::default(),
            members: Vec::new(),
        });
        self.truth.templates.add(template);
        self.wake_groups();

        let (state, code) = match group.fixed.instance_types.first().map(String::as_str) {
            Some(UNJOINABLE_TYPE) => (EksState::CreateFailed, Some("NodeCreationFailure")),
            Some(DEGRADED_TYPE) => (EksState::Degraded, Some("Ec2SubnetInvalidConfiguration")),
            _ => (EksState::Active, None),
        };
        group.software.version = self.truth.eks_clusters.get(&group.cluster).unwrap().version;
        group.scaling_group = Some(scaling_group);
        self.truth
            .node_groups
            .update(&handle.id.typed(), |stored| *stored = group);
        self.later_for(handle, 180, move |account, handle| {
            let issue = |code: &str| Issue {
                code: code.into(),
                message: "Look at the nodes".into(),
                resources: Vec::new(),
            };
            let life = account.truth.life_mut(handle).unwrap();
            life.state = state;
            life.issues = Vec::from_iter(code.map(issue));
        });
    }

    /// EKS copies the user's template, or makes one up.
    fn version_for(&self, group: &NodeGroup, software: &NodeSoftware) -> TemplateVersion {
        let users = software
            .template
            .as_ref()
            .and_then(|(id, _)| self.truth.templates.get(id));
        let mut data =
            users.map_or_else(plain_launch_data, |template| template.latest.data.clone());
        data.instance_type.get_or_insert_with(|| "t3.medium".into());
        data.instance_tags
            .insert(names::NODE_GROUP.into(), group.name.clone());
        data.instance_tags.insert(
            names::cloud_key(&group.cluster.to_string()),
            names::OWNED.into(),
        );
        TemplateVersion {
            number: 1,
            created: Some(self.timestamp()),
            description: String::new(),
            data,
        }
    }

    fn below(&self, group: &Handle) -> Option<(Id<ScalingGroup>, Id<LaunchTemplate>)> {
        let id = self
            .truth
            .node_groups
            .get(&group.id.typed())?
            .scaling_group
            .clone()?;
        let template = self
            .truth
            .scaling_groups
            .get(&id)?
            .source
            .as_ref()?
            .template
            .clone();
        Some((id, template))
    }

    pub(super) fn replace_nodes(&mut self, handle: &Handle, update: &PartUpdate) {
        let (PartUpdate::Nodes(software), Some((scaling_group, template))) =
            (update, self.below(handle))
        else {
            return;
        };
        let version = self.version_for(
            self.truth.node_groups.get(&handle.id.typed()).unwrap(),
            software,
        );
        self.truth
            .templates
            .update(&template, |template| template.latest = version);
        self.truth.scaling_groups.update(&scaling_group, |group| {
            for member in &mut group.members {
                member.state = MemberState::Leaving;
            }
        });
        self.wake_groups();
    }

    pub(super) fn resize_nodes(&mut self, handle: &Handle) {
        let Size { min, max, desired } = self
            .truth
            .node_groups
            .get(&handle.id.typed())
            .unwrap()
            .settings
            .size;
        if let Some((id, _)) = self.below(handle) {
            self.truth.scaling_groups.update(&id, |group| {
                (group.min, group.max, group.desired) = (min, max, desired)
            });
            self.wake_groups();
        }
    }

    pub(super) fn delete_nodes(&mut self, handle: &Handle) {
        if let Some((scaling_group, template)) = self.below(handle) {
            self.truth
                .scaling_groups
                .update(&scaling_group, |group| group.deleting = true);
            self.truth.remove(&template.handle());
            self.wake_groups();
        }
    }
}

fn plain_launch_data() -> LaunchData {
    LaunchData {
        image: "ami-1".into(),
        instance_type: None,
        key_name: None,
        profile: None,
        groups: Vec::new(),
        volumes: Vec::new(),
        attributes: Attributes::new(),
        hostname_type: None,
        market: Market::default(),
        reservation: None,
        reservation_preference: None,
        user_data: UserData::Bytes(Confidential::default()),
        instance_tags: Tags::new(),
        volume_tags: Tags::new(),
    }
}
