//! Client tokens, which keep a repeated create from making a second resource.

use slackwater_plan::names;
use slackwater_plan::write::{Repeat, Write};

/// The token for `write`, if its API takes one. `predecessor` names the resource or token that has proved unusable.
pub(crate) fn token_for(
    write: &Write,
    uid: Option<&str>,
    predecessor: Option<&str>,
) -> Option<String> {
    let Repeat::Token { seed, replaces, .. } = write.repeat() else {
        return None;
    };
    Some(token(&seed, uid, predecessor.or(replaces.as_deref())))
}

/// Tokens outlive the process, so their derivation must never change.
fn token(seed: &str, uid: Option<&str>, predecessor: Option<&str>) -> String {
    let text = format!(
        "{seed}\n{}\n{}",
        uid.unwrap_or_default(),
        predecessor.unwrap_or_default()
    );
    format!("slackwater-{}", names::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_stable_and_fit_awss_limit() {
        assert_eq!(
            token("nat vpc-1 us-east-1a", None, None),
            "slackwater-0wufkmqq44jm45jsa6bzlg1ba85u"
        );
        assert_ne!(token("a", Some("b"), None), token("a", None, Some("b")));
    }
}
