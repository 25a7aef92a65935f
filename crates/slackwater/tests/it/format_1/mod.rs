//! What format 1 left in accounts and on objects still works, and its interfaces are all still there.
//!
//! `tests/format-1/` was recorded from the binary of commit 36c44ee with `cargo xtask pin`. When one of these tests
//! fails, users of that release would be hurt by the upgrade: change the code, and leave the recording as it is.

mod command_line;
mod controller;
mod promises;

use std::sync::LazyLock;

use slackwater_rig::pin::{Front, OTHERS_WRITES, Recording, WRITES};
use slackwater_rig::{Account, Sandbox, repository};

fn recording(front: Front) -> Recording {
    Recording::new(
        &repository().join("crates/slackwater/tests/format-1"),
        front,
    )
}

/// An account as format 1 left it.
struct Replayed {
    account: Account,
    /// The facts of the account before format 1 wrote to it.
    began_as: Vec<String>,
}

impl Replayed {
    fn of(recording: &Recording) -> Self {
        // The recordings fix the names of accounts and buckets, which other tests must stay free to use.
        static SANDBOX: LazyLock<Sandbox> = LazyLock::new(Sandbox::start);
        let account = recording.account(&SANDBOX);
        account.replay(&recording.writes(OTHERS_WRITES));
        let began_as = account.facts();
        account.replay(&recording.writes(WRITES));
        Self { account, began_as }
    }
}

/// A new account as format 1 found it. The same resources get the same IDs in it as they got then.
fn unbuilt_account(recording: &Recording) -> Account {
    let account = Sandbox::shared().new_account("us-east-2");
    account.replay(&recording.writes(OTHERS_WRITES));
    account
}
