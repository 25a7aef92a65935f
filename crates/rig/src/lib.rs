//! The sandbox and a management cluster as plain processes on loopback, for tests and benchmarks.
//! This never ships, and whatever goes wrong in it is a panic.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod facts;
mod kubernetes;
mod management;
pub mod objects;
pub mod pin;
mod process;
pub mod release;
mod sandbox;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use kubernetes::Kubernetes;
pub use management::{Crds, Management};
pub use process::{Process, free_port, output};
pub use sandbox::{Account, Sandbox};
use serde_json::Value;

pub fn repository() -> PathBuf {
    Path::new(env!("SLACKWATER_REPOSITORY"))
        .components()
        .collect()
}

/// Where `cargo xtask` puts the programs that it installs.
pub fn tools() -> PathBuf {
    let cache = || {
        std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
    };
    std::env::var_os("SLACKWATER_TOOLS")
        .map(PathBuf::from)
        .or_else(|| Some(cache()?.join("slackwater/tools")))
        .unwrap()
}

pub fn tool(name: &str) -> PathBuf {
    let found = ["python/bin", "conda/bin", "cluster-api"]
        .iter()
        .map(|folder| tools().join(folder).join(name))
        .find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{name} is not installed: run `cargo xtask tools`"))
}

/// Waits until `probe` yields something.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    within(Duration::from_secs(120), what, probe)
}

#[track_caller]
pub fn within<T>(patience: Duration, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < patience, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(100).max(started.elapsed() / 200));
    }
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple::<Value>(yaml)
        .unwrap()
        .into_iter()
        .filter(|document| !document.is_null())
        .collect()
}

/// As YAML documents.
pub fn manifest(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{object:#}\n"))
        .collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Any status is an answer.
pub fn request(method: &str, url: &str, content_type: &str, body: &Value) -> Option<(u16, String)> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .into();
    let request = ureq::http::Request::builder()
        .method(method)
        .uri(url)
        .header("Content-Type", content_type);
    let mut reply = agent
        .run(
            request
                .body(if body.is_null() {
                    String::new()
                } else {
                    body.to_string()
                })
                .unwrap(),
        )
        .ok()?;
    Some((
        reply.status().as_u16(),
        reply
            .body_mut()
            .with_config()
            .limit(1 << 30)
            .read_to_string()
            .ok()?,
    ))
}
