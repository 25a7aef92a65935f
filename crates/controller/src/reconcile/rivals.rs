//! Finds out whether an earlier cluster would use the same resources.

use serde_json::Value;
use slackwater_api::cluster::Cluster;
use slackwater_api::{json, keys};
use slackwater_aws::Session;

use super::pass::Pass;
use crate::store::{self, Key, View};

/// Each with what to tell the user.
pub enum Rival {
    Certain(String),
    /// Its account cannot be learned, so it is safe neither to act on the resources nor to abandon them.
    Possible(String),
}

/// A cluster that has started building comes before one that has not.
fn rank(object: &Value, key: &Key) -> (bool, String, Key) {
    (
        !has_started(object),
        json::text(object, "metadata.creationTimestamp").to_owned(),
        key.clone(),
    )
}

fn has_started(object: &Value) -> bool {
    json::items(object, "metadata.finalizers")
        .iter()
        .any(|it| it == keys::CLUSTER_FINALIZER)
}

pub async fn earliest(
    pass: &Pass<'_>,
    object: &Value,
    cluster: &Cluster,
    session: &Session,
) -> Option<Rival> {
    let (context, mut view, deleting) = (
        pass.context,
        View::new(&pass.context.store),
        json::is_deleting(object),
    );
    // Deletion goes by the owner tag, so a load balancer's name cannot lead it astray.
    let marks = store::claim_marks(
        cluster,
        if deleting {
            cluster.claims_on_name()
        } else {
            cluster.claims()
        },
    );
    let mut possible = None;
    for (key, claim) in context
        .store
        .marked(pass.key.kind, &marks)
        .into_iter()
        .filter(|(key, _)| key != pass.key)
    {
        let rival = view.get(key.kind, &key.namespace, &key.name);
        if json::owner(&rival, "Cluster").is_none() || rank(&rival, &key) > rank(object, pass.key) {
            continue;
        }
        let [ours, theirs] = [object, &rival].map(|it| json::text(it, "spec.network.vpc.id"));
        let stands_apart = !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let account = async {
            let identity = context.identities.resolve(&mut view, &rival).await.ok()?;
            Some(
                context
                    .sessions
                    .get(&cluster.spec.region, &identity)
                    .await
                    .ok()?
                    .account,
            )
        };
        match account.await {
            // A VPC of its own must not be abandoned.
            Some(account) if account == session.account && !(deleting && stands_apart) => {
                let message =
                    format!("AWSCluster {key} already has {claim}: give this cluster another name");
                return Some(Rival::Certain(message));
            }
            None if has_started(&rival) && !stands_apart => {
                let message = format!(
                    "AWSCluster {key} may have {claim}, and cannot sign in to tell: mend its identity"
                );
                possible = Some(Rival::Possible(message));
            }
            _ => {}
        }
    }
    possible
}
