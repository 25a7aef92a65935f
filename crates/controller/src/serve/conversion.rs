//! `/convert`, which CAPA's CRDs name. We convert nothing, and the API server passes our reason on to whoever asked.

use axum::Json;
use serde_json::{Value, json};
use slackwater_api::{ObjectKind, VERSION, contract, json};

pub async fn refuse(Json(review): Json<Value>) -> Json<Value> {
    let objects = json::items(&review, "request.objects");
    let message = match objects.iter().find_map(cure) {
        Some(cure) => cure,
        None => format!("Slackwater converts no objects, and serves its kinds only as {VERSION}"),
    };
    let response = json!({
        "uid": json::text(&review, "request.uid"),
        "result": {"status": "Failure", "message": message},
    });
    let api_version = json::text(&review, "apiVersion");
    Json(json!({"apiVersion": api_version, "kind": "ConversionReview", "response": response}))
}

fn cure(object: &Value) -> Option<String> {
    let (group, version) = json::text(object, "apiVersion").split_once('/')?;
    let kind = ObjectKind::in_group(group, json::text(object, "kind"))?;
    (version != VERSION).then(|| contract::cure_for_stored_version(&kind.crd_name(), version))
}
