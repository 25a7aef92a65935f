//! Admission webhooks on CAPA's paths. What they decide is in `slackwater_api::admission`.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use kube::core::GroupVersionKind;
use kube::core::admission::Operation;
use serde::Deserialize;
use serde_json::{Value, json};
use slackwater_api::kind::ROSA_NEEDS_CAPA;
use slackwater_api::{Gates, ObjectKind, admission, defaults, json, keys, metadata};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::conversion;

/// A review holds two copies of an object, each of up to 3 MiB.
const LARGEST_REVIEW: usize = 7 << 20;
const REVIEWS_AT_ONCE: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    api_version: String,
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    kind: GroupVersionKind,
    operation: Operation,
    object: Option<Value>,
    old_object: Option<Value>,
    dry_run: Option<bool>,
}

pub fn router(gates: Gates) -> Router {
    let places = Arc::new(Semaphore::new(REVIEWS_AT_ONCE));
    let handler = async move |Path(hook): Path<String>, body: Bytes| {
        let place = places.acquire_owned().await;
        // However large it is, this thread stays free for the probes, the lease and other reviews.
        let reviewing = spawn_blocking(move || {
            let _place = place;
            review(&hook, &body, &gates)
        });
        let failed = |_| {
            (
                StatusCode::INTERNAL_SERVER_ERROR,
                "this is a bug in Slackwater",
            )
        };
        reviewing.await.map_err(failed)?
    };
    Router::new()
        .route("/convert", post(conversion::refuse))
        .route("/{hook}", post(handler))
        .layer(DefaultBodyLimit::max(LARGEST_REVIEW))
}

fn review(
    hook: &str,
    body: &[u8],
    gates: &Gates,
) -> Result<Json<Value>, (StatusCode, &'static str)> {
    let review: Review = serde_json::from_slice(body)
        .map_err(|_| (StatusCode::BAD_REQUEST, "this is not an AdmissionReview"))?;
    let mut response = answer(hook, &review.request, gates);
    json::set(&mut response, "uid", review.request.uid);
    Ok(Json(
        json!({"apiVersion": review.api_version, "kind": "AdmissionReview", "response": response}),
    ))
}

fn answer(hook: &str, request: &Request, gates: &Gates) -> Value {
    let Some(kind) = ObjectKind::in_group(&request.kind.group, &request.kind.kind) else {
        return answer_unsupported(request);
    };
    match &request.object {
        None => json!({"allowed": true}),
        Some(object) if hook.starts_with("mutate-") => mutate(kind, object),
        Some(object) => validate(kind, object, request, gates),
    }
}

fn answer_unsupported(request: &Request) -> Value {
    let message = format!("{} is not reconciled: {ROSA_NEEDS_CAPA}", request.kind.kind);
    if request.operation == Operation::Create {
        return refusal(&message);
    }
    // Those that exist must stay open to edits, or their finalizers could never be removed.
    json!({"allowed": true, "warnings": [message]})
}

fn mutate(kind: ObjectKind, object: &Value) -> Value {
    let mut defaulted = object.clone();
    defaults::apply(kind, &mut defaulted);
    let patch = json!(json_patch::diff(object, &defaulted));
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

fn validate(kind: ObjectKind, object: &Value, request: &Request, gates: &Gates) -> Value {
    let is_trial = request.dry_run == Some(true)
        && kind.is_template()
        && metadata::annotation(object, keys::TOPOLOGY_DRY_RUN).is_some();
    let purpose = match &request.old_object {
        Some(old) if is_trial => admission::Request::Trial { old },
        Some(old) => admission::Request::Update { old },
        None if is_written_by_clusterctl(object) => admission::Request::Move,
        None => admission::Request::Create,
    };
    let findings = admission::review(kind, object, purpose, gates);
    let mut response = if findings.errors.is_empty() {
        json!({"allowed": true})
    } else {
        refusal(&findings.summary())
    };
    json::set(&mut response, "warnings", findings.brief_warnings());
    response
}

fn is_written_by_clusterctl(object: &Value) -> bool {
    let mut writers = json::items(object, "metadata.managedFields").iter();
    writers.any(|writer| json::text(writer, "manager") == "clusterctl")
}

fn refusal(message: &str) -> Value {
    json!({"allowed": false, "status": {"code": 403, "message": message}})
}

#[cfg(test)]
mod tests {
    use slackwater_api::{GROUP, VERSION};

    use super::*;

    #[test]
    fn a_kind_that_we_lack_cannot_be_created_but_can_be_edited() {
        let answer_to = |operation| {
            let request = Request {
                uid: String::new(),
                kind: GroupVersionKind::gvk(GROUP, VERSION, "ROSAMachinePool"),
                operation,
                object: Some(json!({})),
                old_object: None,
                dry_run: None,
            };
            answer("validate-", &request, &Gates::default())
        };
        assert_eq!(answer_to(Operation::Create)["allowed"], false);
        let update = answer_to(Operation::Update);
        assert_eq!(update["allowed"], true);
        assert!(
            update["warnings"][0]
                .as_str()
                .unwrap()
                .contains("ROSAMachinePool")
        );
    }
}
