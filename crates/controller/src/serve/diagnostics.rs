//! `/metrics`, for callers whom Kubernetes knows and allows to get that path.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use k8s_openapi::api::authentication::v1::TokenReview;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::json;

use crate::metrics::Metrics;

const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Without a `judge`, anyone may read.
pub fn router(metrics: Arc<Metrics>, judge: Option<Client>) -> Router {
    let handler = async move |headers: HeaderMap| {
        if let Some(client) = judge {
            authorise(client, &headers).await?;
        }
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, FORMAT)], metrics.render()))
    };
    Router::new().route("/metrics", get(handler))
}

async fn authorise(client: Client, headers: &HeaderMap) -> Result<(), StatusCode> {
    fn broken<E>(_: E) -> StatusCode {
        StatusCode::INTERNAL_SERVER_ERROR
    }
    let token = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let review: TokenReview =
        serde_json::from_value(json!({"spec": {"token": token.ok_or(StatusCode::UNAUTHORIZED)?}}))
            .map_err(broken)?;
    let status = Api::all(client.clone())
        .create(&PostParams::default(), &review)
        .await
        .map_err(broken)?
        .status;
    let user = status
        .filter(|status| status.authenticated == Some(true))
        .and_then(|status| status.user)
        .ok_or(StatusCode::UNAUTHORIZED)?;

    let wish = json!({"path": "/metrics", "verb": "get"});
    let spec = json!({"user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra, "nonResourceAttributes": wish});
    let review: SubjectAccessReview =
        serde_json::from_value(json!({"spec": spec})).map_err(broken)?;
    let status = Api::all(client)
        .create(&PostParams::default(), &review)
        .await
        .map_err(broken)?
        .status;
    status
        .filter(|status| status.allowed)
        .map(drop)
        .ok_or(StatusCode::FORBIDDEN)
}
