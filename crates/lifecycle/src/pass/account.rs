//! Keeps an object to the AWS account that its resources are in.

use slackwater_api::{account, keys};

use super::{Converged, Halt, Observed, Pass};
use crate::host::Session;
use crate::store::SaveError;

/// What a look at an account says of an object's resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Some of them are there.
    Seen,
    /// None is, and the pass may make them.
    ToBeMade,
    /// None is, and the pass makes none, so this may be the wrong account.
    Unseen,
}

/// Whether a pass has recorded the account only because it is about to write there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Record {
    Provisional,
    Lasting,
}

/// `recorded` is the account that the resources are in, if that is known.
pub(crate) fn check(recorded: Option<&str>, session: &Session) -> Result<(), Halt> {
    let present = &session.account;
    let Some(recorded) = recorded.filter(|recorded| recorded != present) else {
        return Ok(());
    };
    let message = format!(
        "the cluster is in AWS account {recorded}, but its credentials now lead to account {present}: put the identity or \
         the credentials right. To give up all that is in {recorded}, annotate its AWSCluster or AWSManagedControlPlane with {}={present}",
        keys::ACCOUNT
    );
    Err(Halt::failed("WrongAccount", message))
}

/// Saves at once, since a pass that is held saves only its status, and a hold can last.
pub(super) async fn save_if_seen(
    pass: &mut Pass<'_>,
    session: &Session,
    presence: Presence,
) -> Result<(), SaveError> {
    if presence != Presence::Seen {
        return Ok(());
    }
    account::record(pass.object_mut(), &session.account);
    pass.object.save(pass.inputs).await
}

/// Notes the account before the first write to it.
pub(super) fn record(
    pass: &mut Pass<'_>,
    session: &Session,
    observed: &Observed,
    presence: Presence,
) -> Record {
    if presence == Presence::Seen || account::recorded(pass.object()).is_some() {
        return Record::Lasting;
    }
    if presence == Presence::ToBeMade && observed.plan.problem.is_none() {
        account::record(pass.object_mut(), &session.account);
        return Record::Provisional;
    }
    // What a clone has brought along must not come to pass for its own.
    account::forget(pass.object_mut());
    Record::Lasting
}

/// If AWS has refused every write, the object is free to try another account.
pub(super) fn forget_if_unused(pass: &mut Pass<'_>, converged: &Converged, presence: Presence) {
    let may_have_written =
        converged.outcome.writes > 0 || pass.state.memory.uncorrected_from().is_some();
    if presence != Presence::Seen && !may_have_written {
        account::forget(pass.object_mut());
    }
}
