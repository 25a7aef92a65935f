//! Finds out whether an earlier cluster would use the same resources.

use slackwater_api::cluster::Cluster;
use slackwater_api::{ObjectKind, metadata};

use crate::host::Session;
use crate::pass::{Halt, Pass};
use crate::store::{Claims, Inputs};

/// Each with what to tell the user.
pub(super) enum Rival {
    Certain(String),
    /// Its account cannot be learned, so it is safe neither to act on the resources nor to abandon them.
    Possible(String),
}

impl Rival {
    pub fn into_halt(self) -> Halt {
        let (Self::Certain(message) | Self::Possible(message)) = self;
        Halt::failed("ClaimedByAnotherCluster", message)
    }
}

pub(super) async fn earlier(
    pass: &Pass<'_>,
    cluster: &Cluster,
    session: &Session,
) -> Option<Rival> {
    let deleting = pass.is_deleting();
    // Deletion goes by the owner tag, so a load balancer's name cannot lead it astray.
    let ours = if deleting {
        cluster.claims_on_name()
    } else {
        cluster.claims()
    };
    // A cluster that has started building comes before one that has not.
    let our_rank = (
        !pass.has_finalizer(),
        metadata::created(pass.object()),
        pass.key(),
    );
    let our_vpc = &cluster.spec.network.vpc.id;

    // A cluster that has a rival is retried anyway, and another cluster's edit must not interrupt this one.
    let mut inputs = Inputs::default();
    let overlaps = |theirs: &Claims| {
        theirs.region == cluster.spec.region
            && theirs.claims.iter().any(|claim| ours.contains(claim))
    };
    let mut possible = None;
    for (key, theirs) in inputs.find(pass.store(), ObjectKind::Cluster.into(), overlaps) {
        let their_rank = (!theirs.has_started, theirs.created.as_str(), &key);
        if key == *pass.key() || their_rank > our_rank {
            continue;
        }
        let Some(claim) = theirs.claims.iter().find(|claim| ours.contains(claim)) else {
            continue;
        };
        let claim = format!("{claim} in {}", theirs.region);
        let in_other_vpc = !our_vpc.is_empty() && !theirs.vpc.is_empty() && *our_vpc != theirs.vpc;
        let (their_session, obstacle) = match &theirs.login {
            Some(login) => (
                pass.lifecycle.host.sign_in(login, &mut inputs).await.ok(),
                "cannot sign in to tell: fix its identity",
            ),
            None => (None, "its spec cannot be read: correct it"),
        };
        match their_session {
            // A VPC of our own must not be abandoned.
            Some(theirs) if theirs.account == session.account && !(deleting && in_other_vpc) => {
                return Some(Rival::Certain(format!(
                    "AWSCluster {key} already has {claim}: give this cluster another name"
                )));
            }
            None if theirs.has_started && !in_other_vpc => {
                possible = Some(Rival::Possible(format!(
                    "AWSCluster {key} may have {claim}, and {obstacle}"
                )));
            }
            Some(_) | None => {}
        }
    }
    possible
}
