//! Route 53. It admits five calls a second for a whole account, so a zone is listed once for all that is asked of it.

mod read;
mod write;

use crate::pacing::{Api, Pace};

fn api(action: &'static str) -> Api {
    Pace::Route53.api(action)
}
