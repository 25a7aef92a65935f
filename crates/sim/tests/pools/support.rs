//! A cluster with one pool, and what the account says of it.

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_api::{conditions, json};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_sim::{Account, Operator, READ_LAG, specs};
use tokio::time::sleep;

pub const POOL: &str = "workers";
pub const MINUTE: Duration = Duration::from_secs(60);
pub const VERSION: &str = "ec2:CreateLaunchTemplateVersion";
pub const REFRESH: &str = "autoscaling:StartInstanceRefresh";
pub const UPDATE: &str = "autoscaling:UpdateAutoScalingGroup";
/// The update changes nothing, and has AWS check the version.
pub const ROLL: &[&str] = &[REFRESH, UPDATE, VERSION];
pub const TYPE: &str = "awsLaunchTemplate.instanceType";

pub fn cluster_spec() -> Value {
    let mut spec = specs::nlb();
    spec["network"] = json!({"subnets": specs::subnets(2)});
    spec
}

pub fn pool_spec(fields: &[(&str, Value)]) -> Value {
    let mut spec =
        json!({"minSize": 1, "maxSize": 10, "awsLaunchTemplate": {"instanceType": "m6i.large"}});
    for (field, value) in fields {
        json::set(&mut spec, field, value.clone());
    }
    spec
}

pub fn unbuilt(seed: u64, cluster: Value, fields: &[(&str, Value)]) -> Operator {
    let mut operator = Operator::new(&Account::new(seed), "demo", cluster);
    operator.add_pool(POOL, 3, pool_spec(fields));
    operator
}

/// With three nodes, and long enough ago that reads show it all.
pub async fn built(fields: &[(&str, Value)]) -> Operator {
    let mut operator = unbuilt(1, cluster_spec(), fields);
    rest(&mut operator).await;
    operator
}

/// Returns the actions of the writes that this took.
pub async fn rest(operator: &mut Operator) -> Vec<&'static str> {
    let before = operator.account.writes().len();
    operator.settle().await;
    sleep(READ_LAG).await;
    operator.settle().await;
    actions_since(operator, before)
}

pub fn actions_since(operator: &Operator, before: usize) -> Vec<&'static str> {
    let writes = operator.account.writes();
    let mut actions: Vec<_> = writes[before..]
        .iter()
        .map(|write| write.action())
        .collect();
    actions.sort_unstable();
    actions
}

pub fn count(operator: &Operator, action: &str) -> usize {
    actions_since(operator, 0)
        .iter()
        .filter(|made| **made == action)
        .count()
}

pub fn group(operator: &Operator) -> ScalingGroup {
    operator
        .account
        .truth()
        .scaling_groups
        .get(&Id::new(POOL))
        .unwrap()
        .clone()
}

pub fn template(operator: &Operator) -> LaunchTemplate {
    operator
        .account
        .truth()
        .templates
        .iter()
        .next()
        .unwrap()
        .clone()
}

/// The instances in `providerIDList`, in its order.
pub fn listed(operator: &Operator) -> Vec<String> {
    let pool = operator.pool(POOL);
    let entries = json::items(&pool, "spec.providerIDList").iter();
    entries
        .map(|entry| {
            entry
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned()
        })
        .collect()
}

/// Such as "False LaunchFailed: the group has …".
pub fn condition(operator: &Operator, name: &str) -> String {
    let pool = operator.pool(POOL);
    let condition = conditions::find(&pool, name).unwrap_or(&Value::Null);
    let [status, reason, message] =
        ["status", "reason", "message"].map(|field| json::text(condition, field));
    format!("{status} {reason}: {message}")
}

pub fn was_warned(operator: &Operator, words: &str) -> bool {
    operator
        .warnings()
        .iter()
        .any(|(_, message)| message.contains(words))
}

/// The newest so far, for one Kubernetes version.
pub fn publish_image(operator: &Operator, id: &str, version: &str) {
    operator.account.tamper(|world| {
        let like = world.images.iter().next().unwrap().clone();
        let tags = Tags::from([("Name".into(), version.into())]);
        world.images.add(Image {
            id: Id::new(id),
            created: id.into(),
            tags,
            ..like
        });
    });
}
