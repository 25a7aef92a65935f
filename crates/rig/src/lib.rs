//! The sandbox and a management cluster as plain processes on loopback, for tests and benchmarks.
//! This never ships, and whatever goes wrong in it is a panic.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod facts;
pub mod installation;
mod kubernetes;
mod management;
pub mod objects;
pub mod pin;
mod process;
mod relay;
mod sandbox;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use kubernetes::Kubernetes;
pub use management::{Core, Crds, Management, crds_of, read_all};
pub use process::{Process, free_port, output};
pub use relay::Relay;
pub use sandbox::{Account, Sandbox};
use serde_json::Value;

pub fn repository() -> PathBuf {
    Path::new(env!("SLACKWATER_REPOSITORY"))
        .components()
        .collect()
}

/// Where `cargo xtask` puts the programs that it installs.
pub fn tools() -> PathBuf {
    if let Some(folder) = std::env::var_os("SLACKWATER_TOOLS") {
        return folder.into();
    }
    let cache = match std::env::var_os("XDG_CACHE_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir().unwrap().join(".cache"),
    };
    cache.join("slackwater/tools")
}

pub fn tool(name: &str) -> PathBuf {
    let found = [
        "python/bin",
        "conda/bin",
        "cluster-api",
        "next-core",
        "prometheus",
    ]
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

/// Returns the status and the body, whatever the status is, or nothing if no reply came.
pub fn request(method: &str, url: &str, content_type: &str, body: &Value) -> Option<(u16, String)> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .into();
    let content = if body.is_null() {
        String::new()
    } else {
        body.to_string()
    };
    let request = ureq::http::Request::builder()
        .method(method)
        .uri(url)
        .header("Content-Type", content_type)
        .body(content)
        .unwrap();
    let mut reply = agent.run(request).ok()?;
    let reader = reply.body_mut().with_config().limit(1 << 30);
    let reply_body = reader.read_to_string().ok()?;
    Some((reply.status().as_u16(), reply_body))
}

/// Waits until the server at `base_url` says that it is ready.
#[track_caller]
fn wait_until_ready(what: &str, base_url: &str) {
    let url = format!("{base_url}/readyz");
    eventually(&format!("{what} is ready"), || {
        request("GET", &url, "", &Value::Null).filter(|(status, _)| *status == 200)
    });
}
