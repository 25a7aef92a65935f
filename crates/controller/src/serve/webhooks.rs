//! Admission webhooks on CAPA's paths. What they decide is in `slackwater_api::admission`.

use axum::extract::{DefaultBodyLimit, Path};
use axum::routing::post;
use axum::{Json, Router};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use slackwater_api::{Fault, GROUP, Gates, Kind, admission, defaults, json, keys};

/// A review holds two copies of an object, each of up to 3 MiB.
const LARGEST_REVIEW: usize = 7 << 20;

pub fn router(gates: Gates) -> Router {
    let handler = async move |Path(hook): Path<String>, Json(review): Json<Value>| {
        let request = json::get(&review, "request");
        let mut response = answer(&hook, request, &gates);
        json::set(&mut response, "uid", json::text(request, "uid"));
        Json(
            json!({"apiVersion": review.get("apiVersion"), "kind": "AdmissionReview", "response": response}),
        )
    };
    Router::new()
        .route("/{hook}", post(handler))
        .layer(DefaultBodyLimit::max(LARGEST_REVIEW))
}

fn answer(hook: &str, request: &Value, gates: &Gates) -> Value {
    let (name, object) = (
        json::text(request, "kind.kind"),
        json::get(request, "object"),
    );
    let Some(kind) = Kind::named(name).filter(|_| json::text(request, "kind.group") == GROUP)
    else {
        let message =
            format!("Slackwater does not reconcile {name}: machine pools, EKS and ROSA need CAPA");
        // Those that exist must stay open to edits, or their finalizers could never be removed.
        let is_new = json::text(request, "operation") == "CREATE";
        return if is_new {
            refusal(&message)
        } else {
            json!({"allowed": true, "warnings": [message]})
        };
    };
    if object.is_null() {
        return json!({"allowed": true});
    }
    if hook.starts_with("mutate-") {
        let mut defaulted = object.clone();
        defaults::apply(kind, &mut defaulted);
        let patch = BASE64_STANDARD.encode(json!(json_patch::diff(object, &defaulted)).to_string());
        return json!({"allowed": true, "patchType": "JSONPatch", "patch": patch});
    }
    // ClusterClass tries a change to a template out before it makes a new one.
    let is_rehearsal = json::get(request, "dryRun") == true
        && json::annotation(object, keys::TOPOLOGY_DRY_RUN).is_some();
    let is_template = matches!(kind, Kind::ClusterTemplate | Kind::MachineTemplate);
    let old = Some(json::get(request, "oldObject"))
        .filter(|old| !(old.is_null() || is_rehearsal && is_template));
    let findings = admission::review(kind, object, old, gates);
    let mut response = if findings.errors.is_empty() {
        json!({"allowed": true})
    } else {
        refusal(&findings.summary())
    };
    json::set(
        &mut response,
        "warnings",
        findings
            .warnings
            .iter()
            .map(Fault::to_string)
            .collect::<Vec<_>>(),
    );
    response
}

fn refusal(message: &str) -> Value {
    json!({"allowed": false, "status": {"code": 403, "message": message}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_that_we_lack_cannot_be_created_but_can_be_edited() {
        let request = |operation| json!({"operation": operation, "kind": {"group": GROUP, "kind": "AWSMachinePool"}, "object": {}});
        let [create, update] = ["CREATE", "UPDATE"]
            .map(|operation| answer("validate-", &request(operation), &Gates::default()));
        assert_eq!(
            (&create["allowed"], &update["allowed"]),
            (&json!(false), &json!(true))
        );
        assert!(
            update["warnings"][0]
                .as_str()
                .unwrap()
                .contains("AWSMachinePool")
        );
    }
}
