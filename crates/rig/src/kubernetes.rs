//! etcd and kube-apiserver.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::objects::{base64, plural};
use crate::{Process, eventually, free_port, items, manifest, output, request, text, tool};

/// The second is the name of the controller's service account, so that its RBAC applies.
const USERS: &str = "admin,admin,1,system:masters\ncontroller,system:serviceaccount:capa-system:capa-controller-manager,2\n";

pub struct Kubernetes {
    pub(crate) processes: Vec<Process>,
    /// Takes plain HTTP, as the administrator.
    proxy: String,
    etcd: String,
    pub certificate: String,
    folder: TempDir,
}

pub(crate) fn strings<const N: usize>(line: [&str; N]) -> Vec<String> {
    line.iter()
        .flat_map(|part| part.split(' '))
        .map(str::to_owned)
        .collect()
}

impl Kubernetes {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("slackwater-")
            .tempdir()
            .unwrap();
        let pair =
            rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()])
                .unwrap();
        let [etcd, peer, api, proxy] = [(); 4].map(|()| free_port());
        let mut this = Self {
            processes: Vec::new(),
            proxy: format!("http://127.0.0.1:{proxy}"),
            etcd: format!("http://127.0.0.1:{etcd}"),
            certificate: pair.cert.pem(),
            folder,
        };
        for (name, content) in [
            ("tls.crt", pair.cert.pem()),
            ("tls.key", pair.signing_key.serialize_pem()),
            ("users", USERS.into()),
        ] {
            std::fs::write(this.path(name), content).unwrap();
        }
        for user in ["admin", "controller"] {
            let cluster = json!({"server": format!("https://127.0.0.1:{api}"), "certificate-authority-data": this.bundle()});
            let config = json!({
                "apiVersion": "v1", "kind": "Config", "current-context": "it",
                "clusters": [{"name": "it", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": user}}],
                "contexts": [{"name": "it", "context": {"cluster": "it", "user": user}}],
            });
            std::fs::write(this.path(user), config.to_string()).unwrap();
        }

        let here = this.folder.path().display().to_string();
        let (etcd, peer) = (
            format!("http://127.0.0.1:{etcd}"),
            format!("http://127.0.0.1:{peer}"),
        );
        this.run("etcd", strings([
            &format!("--data-dir={here}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}"),
            &format!("--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --unsafe-no-fsync"),
        ]));
        this.run("kube-apiserver", strings([
            &format!("--etcd-servers={etcd} --secure-port={api} --bind-address=127.0.0.1 --advertise-address=127.0.0.1"),
            &format!("--tls-cert-file={here}/tls.crt --tls-private-key-file={here}/tls.key --token-auth-file={here}/users"),
            &format!("--service-account-key-file={here}/tls.crt --service-account-signing-key-file={here}/tls.key"),
            "--service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.96.0.0/24",
            "--endpoint-reconciler-type=none --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount",
        ]));
        this.run(
            "kubectl",
            strings([&format!("proxy --kubeconfig={here}/admin --port={proxy}")]),
        );
        eventually("the API server is ready", || {
            request("GET", &format!("{}/readyz", this.proxy), "", &Value::Null)
                .filter(|it| it.0 == 200)
        });
        this
    }

    pub(crate) fn run(&mut self, name: &str, arguments: Vec<String>) {
        self.processes.push(Process::tethered(
            &tool(name),
            &arguments,
            &self.path(&format!("{name}.log")),
        ));
    }

    /// `admin` and `controller` are kubeconfigs.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn bundle(&self) -> String {
        base64(self.certificate.as_bytes())
    }

    /// A tool that reaches only this cluster.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(tool(name));
        command
            .env_clear()
            .env("HOME", self.folder())
            .env("KUBECONFIG", self.path("admin"))
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true");
        command
    }

    #[track_caller]
    pub fn apply(&self, namespace: &str, objects: &[Value]) {
        let scope = if namespace.is_empty() {
            Vec::new()
        } else {
            vec!["-n", namespace]
        };
        output(
            self.command("kubectl")
                .args(["apply", "--server-side", "--validate=false", "-f-"])
                .args(scope),
            &manifest(objects),
        );
    }

    /// `path` is such as `ns/awsclusters/name`, where `-` is no namespace, and the name may be left out.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let (namespace, rest) = path.split_once('/').unwrap();
        let root = match rest.split(['/', '?']).next().unwrap() {
            plural if plural.starts_with("aws") => "apis/infrastructure.cluster.x-k8s.io/v1beta2",
            "clusters" | "machines" | "machinesets" | "machinedeployments" => {
                "apis/cluster.x-k8s.io/v1beta2"
            }
            "leases" => "apis/coordination.k8s.io/v1",
            "events" | "namespaces" | "nodes" | "secrets" => "api/v1",
            // The server's 404 would pass for an object that is gone.
            unknown => panic!("the API group of {unknown} is not known here"),
        };
        let scope = if namespace == "-" {
            String::new()
        } else {
            format!("/namespaces/{namespace}")
        };
        let content_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let (status, reply) = request(
            method,
            &format!("{}/{root}{scope}/{rest}", self.proxy),
            content_type,
            body,
        )
        .unwrap();
        (status, serde_json::from_str(&reply).unwrap_or_default())
    }

    /// Null if it does not exist.
    pub fn get(&self, path: &str) -> Value {
        Some(self.send("GET", path, &Value::Null))
            .filter(|(status, _)| *status == 200)
            .map(|(_, object)| object)
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        items(&self.demand("GET", path, &Value::Null)["items"]).to_vec()
    }

    #[track_caller]
    pub fn create(&self, namespace: &str, object: &Value) -> Value {
        self.demand("POST", &format!("{namespace}/{}", plural(object)), object)
    }

    /// Puts a custom resource straight into etcd, as restoring a backup does. Unlike [`Self::create`], this keeps its
    /// UID and its status, and no webhook sees it.
    #[track_caller]
    pub fn restore(&self, object: &Value) {
        let (group, _) = text(&object["apiVersion"]).split_once('/').unwrap();
        let name = text(&object["metadata"]["name"]);
        let key = match object["metadata"]["namespace"].as_str() {
            Some(namespace) => format!("/registry/{group}/{}/{namespace}/{name}", plural(object)),
            None => format!("/registry/{group}/{}/{name}", plural(object)),
        };
        let entry = json!({
            "key": base64(key.as_bytes()),
            "value": base64(object.to_string().as_bytes()),
        });
        let url = format!("{}/v3/kv/put", self.etcd);
        let (status, reply) = request("POST", &url, "application/json", &entry).unwrap();
        assert_eq!(status, 200, "etcd refused {key}: {reply}");
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) -> Value {
        self.demand("PATCH", path, &patch)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.demand("DELETE", path, &Value::Null);
    }

    #[track_caller]
    fn demand(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, reply) = self.send(method, path, body);
        assert!(status < 300, "{method} {path}: {}", reply["message"]);
        reply
    }

    /// Waits until the object at `path` satisfies `test`, and returns it.
    #[track_caller]
    pub fn until(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
        struct LastSeen(Value);
        impl Drop for LastSeen {
            fn drop(&mut self) {
                if std::thread::panicking() {
                    for object in self.0["items"]
                        .as_array()
                        .map_or(std::slice::from_ref(&self.0), Vec::as_slice)
                    {
                        eprintln!(
                            "last seen: {} {}",
                            object["metadata"]["name"], object["status"]
                        );
                    }
                }
            }
        }
        let mut last = LastSeen(Value::Null);
        eventually(&format!("{path} is as expected"), || {
            last.0 = self.get(path);
            test(&last.0).then(|| last.0.clone())
        })
    }

    /// How many writes to our kinds the server has handled.
    pub fn write_count(&self) -> u64 {
        let (_, metrics) =
            request("GET", &format!("{}/metrics", self.proxy), "", &Value::Null).unwrap();
        let is_write = |line: &&str| {
            line.starts_with("apiserver_request_total{")
                && line.contains("resource=\"aws")
                && line.contains("verb=\"PATCH\"")
        };
        metrics
            .lines()
            .filter(is_write)
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    }
}
