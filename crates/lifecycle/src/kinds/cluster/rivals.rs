//! Settles between clusters that ask for the same resources, where AWS cannot.
//!
//! The planner refuses what AWS shows to be another's. That leaves an object that only claims what stands, as a copy
//! does, and two that are about to build the same thing. Anyone can make an object with any name, ID, annotation or
//! finalizer, so a rival counts only if it can sign in to the account, or if a controller has put it in service there.

use std::cmp::Reverse;
use std::sync::Arc;

use slackwater_api::cluster::{Claim, Cluster};
use slackwater_api::view::Login;
use slackwater_api::{Findings, ObjectKind, account, any_cluster, metadata};
use slackwater_plan::cluster::Footing;
use slackwater_plan::model::Snapshot;
use slackwater_plan::value::Id;

use crate::host::Session;
use crate::identities::{self, Errand};
use crate::pass::{Halt, Observed, Pass};
use crate::reservations::Reservation;
use crate::store::{Claims, Inputs, Key};

/// Another cluster of the same region.
pub(super) struct Rival {
    key: Key,
    claims: Arc<Claims>,
}

/// Of two objects that claim one cluster, the greater has it. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    is_in_service: bool,
    is_proven: bool,
    has_finalizer: bool,
    seniority: Reverse<(&'a str, &'a Key)>,
}

/// Fails if what the cluster asks for is another's. One that has nothing in AWS yet gets a reservation.
pub(in crate::kinds) async fn stake_claim(
    pass: &mut Pass<'_>,
    cluster: &Cluster,
    session: &Session,
    observed: &Observed,
) -> Result<Option<Reservation>, Halt> {
    let snapshot = &observed.observation.snapshot;
    match cluster.intent.footing(snapshot) {
        Footing::Claimed => match holder(pass, cluster, session, snapshot).await {
            Some(holder) => Err(holder.into_halt(pass)),
            None => Ok(None),
        },
        Footing::Unbuilt if observed.plan.problem.is_none() => {
            reserve(pass, cluster, session).await.map(Some)
        }
        Footing::Unbuilt | Footing::Proven => Ok(None),
    }
}

/// For a cluster whose footing is only [`Footing::Claimed`]: the object with a better claim, if there is one.
pub(super) async fn holder(
    pass: &mut Pass<'_>,
    cluster: &Cluster,
    session: &Session,
    snapshot: &Snapshot,
) -> Option<Rival> {
    let our_rank = Rank {
        is_in_service: pass.is_ready(),
        is_proven: false,
        has_finalizer: pass.has_finalizer(),
        seniority: Reverse((metadata::created(pass.object()), pass.key())),
    };
    let is_namesake = |theirs: &Claims| theirs.name == cluster.intent.name;
    for rival in find(pass, cluster, is_namesake) {
        let footing = rival.footing(pass, cluster, snapshot);
        let their_rank = Rank {
            is_in_service: rival.claims.is_in_service,
            is_proven: footing == Footing::Proven,
            has_finalizer: rival.claims.has_finalizer,
            seniority: Reverse(rival.seniority()),
        };
        if footing == Footing::Unbuilt || their_rank < our_rank {
            continue;
        }
        // A cluster whose identity is out of order is not free for the taking.
        let is_established = match &rival.claims.account {
            Some(account) => {
                *account == session.account && (their_rank.is_in_service || their_rank.is_proven)
            }
            None => their_rank.is_in_service && !rival.claims.vpc.is_empty(),
        };
        if (is_established && !our_rank.is_in_service) || rival.signs_in_to(pass, session).await {
            // This cluster's turn comes when that object goes.
            pass.view::<Claims>(&rival.key);
            return Some(rival);
        }
    }
    None
}

/// For a cluster that is about to make its first resource, while AWS may not yet show that another has just done so.
///
/// The reservation keeps others out until the pass has recorded the account, and the record does from then on.
async fn reserve(
    pass: &Pass<'_>,
    cluster: &Cluster,
    session: &Session,
) -> Result<Reservation, Halt> {
    let ours = cluster.claims();
    let reservations = &pass.lifecycle.reservations;
    let reservation = reservations
        .take(pass.key(), &session.account, &cluster.spec.region, &ours)
        .map_err(|(holder, claim)| refusal(pass, &holder, &claim))?;

    let has_begun = account::recorded(pass.object()).is_some();
    let our_seniority = (metadata::created(pass.object()), pass.key());
    let has_begun_here = |theirs: &Claims| theirs.account.as_ref() == Some(&session.account);
    for rival in find(pass, cluster, has_begun_here) {
        let Some(claim) = ours
            .iter()
            .find(|claim| rival.claims.claims.contains(claim))
        else {
            continue;
        };
        if has_begun && our_seniority < rival.seniority() {
            continue;
        }
        if rival.claims.is_in_service || rival.signs_in_to(pass, session).await {
            return Err(refusal(pass, &rival.key, claim));
        }
    }
    Ok(reservation)
}

/// Names the other object only to those who share its namespace.
fn refusal(pass: &Pass<'_>, holder: &Key, claim: &Claim) -> Halt {
    let kind = holder.kind.name();
    let holder = if holder.namespace == pass.key().namespace {
        format!("{kind} {holder}")
    } else {
        format!("an {kind} of another namespace")
    };
    Halt::failed(
        "ClaimedByAnotherCluster",
        format!("{holder} already has {claim} in this account and region: choose another name"),
    )
}

/// Another cluster's edit must not interrupt this one, so these are no inputs of the pass.
fn find(pass: &Pass<'_>, cluster: &Cluster, test: impl Fn(&Claims) -> bool) -> Vec<Rival> {
    let is_rival = |theirs: &Claims| theirs.region == cluster.spec.region && test(theirs);
    let kinds = ObjectKind::ALL.into_iter().filter(|kind| kind.is_cluster());
    kinds
        .flat_map(|kind| Inputs::default().find(pass.store(), kind.into(), is_rival))
        .filter(|(key, _)| key != pass.key())
        .map(|(key, claims)| Rival { key, claims })
        .collect()
}

impl Rival {
    fn into_halt(self, pass: &Pass<'_>) -> Halt {
        refusal(pass, &self.key, &Claim::Name(self.claims.name.clone()))
    }

    fn seniority(&self) -> (&str, &Key) {
        (&self.claims.created, &self.key)
    }

    /// Its footing on what `ours` claims.
    fn footing(&self, pass: &Pass<'_>, ours: &Cluster, snapshot: &Snapshot) -> Footing {
        let their_vpc = &self.claims.vpc;
        let is_elsewhere = match &ours.intent.network.vpc {
            _ if their_vpc.is_empty() => false,
            Some(our_vpc) => *our_vpc != Id::new(their_vpc),
            None => snapshot.inventory.vpcs.get(&Id::new(their_vpc)).is_none(),
        };
        if is_elsewhere {
            return Footing::Unbuilt;
        }
        // A fault in its spec does not make it give up what it has.
        self.read(pass)
            .map_or(Footing::Claimed, |theirs| theirs.intent.footing(snapshot))
    }

    fn read(&self, pass: &Pass<'_>) -> Option<Cluster> {
        let object = pass.store().object(&self.key)?;
        any_cluster::read(
            self.key.kind.reconciled()?,
            &object,
            None,
            &pass.settings().gates,
            &mut Findings::default(),
        )
    }

    async fn signs_in_to(&self, pass: &Pass<'_>, ours: &Session) -> bool {
        let mut inputs = Inputs::default();
        let login = inputs.view::<Login>(pass.store(), &self.key);
        let Some(login) = login.found() else {
            return false;
        };
        // Even an identity that is being deleted can still tear the cluster down.
        let errand = Errand::ClusterDeletion;
        if identities::check_not_withdrawn(login, errand, pass.store(), &mut inputs).is_err() {
            return false;
        }
        let theirs = pass.lifecycle.host.sign_in(login, &mut inputs).await;
        theirs.is_ok_and(|theirs| theirs.account == ours.account)
    }
}
