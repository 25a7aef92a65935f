//! The data of a Secret among the manifests.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use slackwater_api::json;
use slackwater_lifecycle::Secret;
use slackwater_plan::model::Confidential;

use super::manifest::Manifest;

impl Manifest {
    pub fn secret(&self) -> Secret {
        Secret {
            data: data_of(&self.object),
            ..Secret::default()
        }
    }
}

/// What is not base64 is left out.
fn data_of(secret: &Value) -> BTreeMap<String, Confidential> {
    let texts = |field| {
        let entries = json::entries(json::get(secret, field));
        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?)))
    };
    let decode = |text: &str| {
        BASE64_STANDARD
            .decode(text.replace(char::is_whitespace, ""))
            .ok()
    };
    let encoded =
        texts("data").filter_map(|(key, text)| Some((key, Confidential::new(decode(text)?))));
    let plain = texts("stringData").map(|(key, text)| (key, Confidential::new(text.as_bytes())));
    encoded.chain(plain).collect()
}
