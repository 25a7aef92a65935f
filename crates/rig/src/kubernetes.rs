//! etcd and kube-apiserver.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::objects::{base64, plural};
use crate::{
    Process, eventually, free_port, items, manifest, output, request, text, tool, wait_until_ready,
};

/// The second is the name of the controller's service account, so that its RBAC applies.
const USERS: &str = "admin,admin,1,system:masters\ncontroller,system:serviceaccount:capa-system:capa-controller-manager,2\n";

const TOKEN_WEBHOOK: &str = "token-webhook";

pub struct Kubernetes {
    pub(crate) processes: Vec<Process>,
    /// Takes plain HTTP, as the administrator.
    proxy: String,
    etcd: String,
    pub api_port: u16,
    pub certificate: String,
    folder: TempDir,
}

/// Splits each part of a command line at its spaces.
pub(crate) fn strings<const N: usize>(line: [&str; N]) -> Vec<String> {
    line.iter()
        .flat_map(|part| part.split(' '))
        .map(str::to_owned)
        .collect()
}

impl Kubernetes {
    pub fn start() -> Self {
        Self::start_with(None)
    }

    /// Asks `webhook` about each token that it does not know, as EKS's API servers ask their authenticator.
    pub fn authenticating_at(webhook: &str) -> Self {
        Self::start_with(Some(webhook))
    }

    fn start_with(token_webhook: Option<&str>) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("slackwater-")
            .tempdir()
            .unwrap();
        let pair =
            rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()])
                .unwrap();
        let api_port = free_port();
        let proxy_port = free_port();
        let mut this = Self {
            processes: Vec::new(),
            proxy: format!("http://127.0.0.1:{proxy_port}"),
            etcd: format!("http://127.0.0.1:{}", free_port()),
            api_port,
            certificate: pair.cert.pem(),
            folder,
        };
        std::fs::write(this.path("tls.crt"), pair.cert.pem()).unwrap();
        std::fs::write(this.path("tls.key"), pair.signing_key.serialize_pem()).unwrap();
        std::fs::write(this.path("users"), USERS).unwrap();
        for user in ["admin", "controller"] {
            this.write_kubeconfig(user, user, api_port);
        }
        if let Some(url) = token_webhook {
            let config = json!({
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "eks",
                "clusters": [{"name": "eks", "cluster": {"server": url}}],
                "contexts": [{"name": "eks", "context": {"cluster": "eks"}}],
            });
            std::fs::write(this.path(TOKEN_WEBHOOK), config.to_string()).unwrap();
        }
        this.run_etcd("etcd");
        this.run_api_server();
        let proxy = format!(
            "proxy --kubeconfig={} --port={proxy_port}",
            this.path("admin").display()
        );
        this.run("kubectl", strings([&proxy]));
        wait_until_ready("the API server", &this.proxy);
        this
    }

    pub(crate) fn write_kubeconfig(&self, name: &str, user: &str, api_port: u16) {
        let cluster = json!({
            "server": format!("https://127.0.0.1:{api_port}"),
            "certificate-authority-data": self.bundle(),
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": user}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": user}}],
        });
        std::fs::write(self.path(name), config.to_string()).unwrap();
    }

    fn run_etcd(&mut self, data: &str) {
        let here = self.folder().display();
        let clients = &self.etcd;
        let peers = format!("http://127.0.0.1:{}", free_port());
        let arguments = strings([
            &format!("--data-dir={here}/{data} --unsafe-no-fsync"),
            &format!("--listen-client-urls={clients} --advertise-client-urls={clients}"),
            &format!("--listen-peer-urls={peers} --initial-advertise-peer-urls={peers}"),
            &format!("--initial-cluster=default={peers}"),
        ]);
        self.run("etcd", arguments);
    }

    fn run_api_server(&mut self) {
        let port = self.api_port;
        let here = self.folder().display();
        let mut arguments = strings([
            &format!("--etcd-servers={} --secure-port={port}", self.etcd),
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1",
            &format!("--tls-cert-file={here}/tls.crt --tls-private-key-file={here}/tls.key"),
            &format!("--token-auth-file={here}/users --authorization-mode=RBAC"),
            &format!("--service-account-key-file={here}/tls.crt"),
            &format!("--service-account-signing-key-file={here}/tls.key"),
            "--service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.96.0.0/24",
            "--endpoint-reconciler-type=none --disable-admission-plugins=ServiceAccount",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        ]);
        if self.path(TOKEN_WEBHOOK).exists() {
            arguments.extend(strings([
                &format!("--authentication-token-webhook-config-file={here}/{TOKEN_WEBHOOK}"),
                "--authentication-token-webhook-version=v1",
            ]));
        }
        self.run("kube-apiserver", arguments);
    }

    pub fn back_up_etcd(&self) {
        let endpoint = format!("--endpoints={}", self.etcd);
        let mut etcdctl = self.command("etcdctl");
        output(
            etcdctl
                .args([&endpoint, "snapshot", "save"])
                .arg(self.path("backup")),
            "",
        );
    }

    /// Starts again from the backup, with the resource versions that it had. It can be done once.
    pub fn restore_etcd(&mut self) {
        // etcd and the API server were the first to start.
        self.processes.drain(..2);
        let mut etcdctl = self.command("etcdctl");
        etcdctl
            .args(["snapshot", "restore"])
            .arg(self.path("backup"));
        output(etcdctl.arg("--data-dir").arg(self.path("restored")), "");
        self.run_etcd("restored");
        self.run_api_server();
        wait_until_ready("the restored API server", &self.proxy);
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

    /// Writes the kubeconfig of a user who has no rights yet.
    pub fn add_user(&self, name: &str) {
        let admin = std::fs::read(self.path("admin")).unwrap();
        let mut kubeconfig: Value = serde_json::from_slice(&admin).unwrap();
        kubeconfig["users"][0]["user"]["as"] = name.into();
        std::fs::write(self.path(name), kubeconfig.to_string()).unwrap();
    }

    /// Runs shell commands that use `kubectl`, as an administrator would paste them.
    pub fn run_script(&self, script: &str) {
        let kubectl = tool("kubectl");
        let path = format!("{}:/usr/bin:/bin", kubectl.parent().unwrap().display());
        let mut shell = Command::new("/bin/sh");
        shell
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.folder())
            .env("KUBECONFIG", self.path("admin"));
        output(shell.args(["-ec", script]), "");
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
        let mut kubectl = self.command("kubectl");
        kubectl.args(["apply", "--server-side", "--validate=false", "-f-"]);
        if !namespace.is_empty() {
            kubectl.args(["-n", namespace]);
        }
        output(&mut kubectl, &manifest(objects));
    }

    /// `path` is such as `ns/awsclusters/name`, where `-` is no namespace, and the name may be left out.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let (namespace, rest) = path.split_once('/').unwrap();
        let root = match rest.split(['/', '?']).next().unwrap() {
            "awsmanagedcontrolplanes" => "apis/controlplane.cluster.x-k8s.io/v1beta2",
            "eksconfigs" | "nodeadmconfigs" => "apis/bootstrap.cluster.x-k8s.io/v1beta2",
            plural if plural.starts_with("aws") => "apis/infrastructure.cluster.x-k8s.io/v1beta2",
            "clusters" | "machines" | "machinesets" | "machinedeployments" | "machinepools" => {
                "apis/cluster.x-k8s.io/v1beta2"
            }
            "leases" => "apis/coordination.k8s.io/v1",
            "customresourcedefinitions" => "apis/apiextensions.k8s.io/v1",
            "mutatingwebhookconfigurations" | "validatingwebhookconfigurations" => {
                "apis/admissionregistration.k8s.io/v1"
            }
            "certificates" => "apis/cert-manager.io/v1",
            "deployments" => "apis/apps/v1",
            "providers" => "apis/clusterctl.cluster.x-k8s.io/v1alpha3",
            "configmaps" | "services" | "events" | "namespaces" | "nodes" | "secrets" => "api/v1",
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
        let url = format!("{}/{root}{scope}/{rest}", self.proxy);
        let (status, reply) = request(method, &url, content_type, body).unwrap();
        (status, serde_json::from_str(&reply).unwrap_or_default())
    }

    /// Null if it does not exist.
    pub fn get(&self, path: &str) -> Value {
        match self.send("GET", path, &Value::Null) {
            (200, object) => object,
            _ => Value::Null,
        }
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        items(&self.send_ok("GET", path, &Value::Null)["items"]).to_vec()
    }

    #[track_caller]
    pub fn create(&self, namespace: &str, object: &Value) -> Value {
        self.send_ok("POST", &format!("{namespace}/{}", plural(object)), object)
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
        self.send_ok("PATCH", path, &patch)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.send_ok("DELETE", path, &Value::Null);
    }

    /// Sends a request that must succeed.
    #[track_caller]
    fn send_ok(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, reply) = self.send(method, path, body);
        assert!(status < 300, "{method} {path}: {}", reply["message"]);
        reply
    }

    /// Waits until the object at `path` satisfies `test`, and returns it.
    #[track_caller]
    pub fn until(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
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

/// Prints the status of an object, or of each in a list, if the wait for it fails.
struct LastSeen(Value);

impl Drop for LastSeen {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let objects = match self.0["items"].as_array() {
            Some(objects) => objects,
            None => std::slice::from_ref(&self.0),
        };
        for object in objects {
            eprintln!(
                "last seen: {} {}",
                object["metadata"]["name"], object["status"]
            );
        }
    }
}
