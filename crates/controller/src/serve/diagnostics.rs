//! `/metrics`, for callers whom Kubernetes knows and allows to get that path.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use k8s_openapi::api::authentication::v1::{TokenReview, UserInfo};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::json;

use crate::metrics::Metrics;

const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `authority` is the API server that reviews each caller. Without one, anyone may read.
pub fn router(metrics: Arc<Metrics>, authority: Option<Client>) -> Router {
    let handler = async move |headers: HeaderMap| {
        if let Some(client) = authority {
            let token = bearer_token(&headers).ok_or(StatusCode::UNAUTHORIZED)?;
            let user = authenticate(client.clone(), token).await?;
            authorise(client, user).await?;
        }
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, FORMAT)], metrics.render()))
    };
    Router::new().route("/metrics", get(handler))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?;
    value.to_str().ok()?.strip_prefix("Bearer ")
}

async fn authenticate(client: Client, token: &str) -> Result<UserInfo, StatusCode> {
    let request = json!({"spec": {"token": token}});
    let request: TokenReview = serde_json::from_value(request).map_err(internal)?;
    let review = Api::all(client)
        .create(&PostParams::default(), &request)
        .await
        .map_err(internal)?;
    let status = review.status.unwrap_or_default();
    match status.user {
        Some(user) if status.authenticated == Some(true) => Ok(user),
        _ => Err(StatusCode::UNAUTHORIZED),
    }
}

async fn authorise(client: Client, user: UserInfo) -> Result<(), StatusCode> {
    let request = json!({"spec": {
        "user": user.username,
        "uid": user.uid,
        "groups": user.groups,
        "extra": user.extra,
        "nonResourceAttributes": {"path": "/metrics", "verb": "get"},
    }});
    let request: SubjectAccessReview = serde_json::from_value(request).map_err(internal)?;
    let review = Api::all(client)
        .create(&PostParams::default(), &request)
        .await
        .map_err(internal)?;
    match review.status {
        Some(status) if status.allowed => Ok(()),
        _ => Err(StatusCode::FORBIDDEN),
    }
}

fn internal<E>(_: E) -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}
