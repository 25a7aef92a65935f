//! A provider that clusterctl installs. The rig plays the kubelet, the Service and cert-manager for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::management::wait_for_health;
use crate::objects::{base64, namespace};
use crate::{Account, Management, Process, free_port, items, manifest, output, repository, text};

pub const CORE: &str = "cluster-api:v1.13.5";
const NAMESPACE: &str = "capa-system";

/// Local clusterctl repositories, and the configuration that names them.
pub struct Repositories {
    folder: TempDir,
    /// The file with this release's components.
    pub components: PathBuf,
}

impl Repositories {
    /// Has this release, and for core only what clusterctl needs to record it: the rig runs the real one.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let image = slackwater_release::default_image();
        let templates = repository().join("templates");
        let components =
            slackwater_release::write_repository(folder.path(), &templates, &image).unwrap();
        let this = Self { folder, components };
        let core = this.add(
            "cluster-api/v1.13.5/core-components.yaml",
            &[namespace("capi-system")],
        );
        let metadata = crate::tools().join("cluster-api/source/metadata.yaml");
        fs::copy(metadata, core.with_file_name("metadata.yaml")).unwrap();
        let providers = [
            json!({"name": "aws", "type": "InfrastructureProvider", "url": this.components}),
            json!({"name": "cluster-api", "type": "CoreProvider", "url": core}),
        ];
        fs::write(this.config(), json!({"providers": providers}).to_string()).unwrap();
        this
    }

    /// Writes `objects` to a file of the repositories, and returns its path.
    pub fn add(&self, file: &str, objects: &[Value]) -> PathBuf {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, manifest(objects)).unwrap();
        path
    }

    /// The credentials that it installs are those of `account`.
    pub fn clusterctl(&self, kube: &Management, account: &Account, words: &str) -> Command {
        let credentials = format!(
            "[default]\naws_access_key_id = {}\naws_secret_access_key = sandbox\n",
            account.access_key()
        );
        let mut clusterctl = kube.command("clusterctl");
        clusterctl
            .args(words.split(' '))
            .arg("--config")
            .arg(self.config())
            .env("AWS_B64ENCODED_CREDENTIALS", base64(credentials.as_bytes()));
        clusterctl
    }

    pub fn init(&self, kube: &Management, account: &Account, version: &str) {
        kube.apply("", &["Issuer", "Certificate"].map(cert_manager_crd));
        let words = format!("init --core {CORE} -b - -c - -i aws:{version}");
        output(&mut self.clusterctl(kube, account, &words), "");
    }

    fn config(&self) -> PathBuf {
        self.folder.path().join("clusterctl.yaml")
    }
}

impl Default for Repositories {
    fn default() -> Self {
        Self::new()
    }
}

/// clusterctl takes cert-manager for installed if it can create these.
fn cert_manager_crd(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.cert-manager.io")},
        "spec": {
            "group": "cert-manager.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// The installed Deployment's pod, with its volumes as files.
pub struct Pod {
    pub container: Value,
    /// Each mount's path in the container, and the folder that holds its files.
    pub mounts: Vec<(String, PathBuf)>,
    webhook_port: u16,
    health_port: u16,
}

impl Pod {
    /// Issues its certificate, fills its volumes, and points the webhooks at the port that it will have.
    pub fn schedule(kube: &Management) -> Self {
        let deployment = kube.get(&format!("{NAMESPACE}/deployments/capa-controller-manager"));
        let template = &deployment["spec"]["template"];
        let container = template["spec"]["containers"][0].clone();
        let (webhook_port, health_port) = (free_port(), free_port());
        issue_certificates(kube);
        route_webhooks(kube, template, webhook_port);

        let mount = |mount: &Value| {
            let volumes = items(&template["spec"]["volumes"]);
            let volume = volumes
                .iter()
                .find(|volume| volume["name"] == mount["name"]);
            let secret = text(&volume.unwrap()["secret"]["secretName"]);
            let folder = kube.path(&format!("pod-{health_port}/{secret}"));
            write_secret(kube, secret, &folder);
            (text(&mount["mountPath"]).to_owned(), folder)
        };
        Self {
            mounts: items(&container["volumeMounts"])
                .iter()
                .map(mount)
                .collect(),
            container,
            webhook_port,
            health_port,
        }
    }

    /// Its own, and after them those that keep it on loopback.
    pub fn arguments(&self) -> Vec<String> {
        let own = items(&self.container["args"])
            .iter()
            .map(|argument| text(argument).to_owned());
        let on_loopback = [
            format!("--diagnostics-address=127.0.0.1:{}", free_port()),
            format!("--health-addr=127.0.0.1:{}", self.health_port),
            format!("--webhook-port={}", self.webhook_port),
            "--webhook-host=127.0.0.1".into(),
            "--aws-read-lag=2s".into(),
        ];
        own.chain(on_loopback).collect()
    }

    /// Runs `binary` in place of its image, under its service account and with the credentials that are mounted.
    pub fn run(&self, kube: &Management, binary: &Path, account: &Account) -> Process {
        let mut command = account.command(binary);
        command
            .env_remove("AWS_ACCESS_KEY_ID")
            .env_remove("AWS_SECRET_ACCESS_KEY")
            .env("POD_NAMESPACE", NAMESPACE)
            .env("KUBECONFIG", kube.path("controller"));
        for variable in items(&self.container["env"]) {
            command.env(
                text(&variable["name"]),
                self.outside(text(&variable["value"])),
            );
        }
        let certificates = self.outside("/tmp/k8s-webhook-server/serving-certs");
        command
            .args(self.arguments())
            .arg(format!("--webhook-cert-dir={certificates}"));
        self.start(kube, &mut command)
    }

    /// Starts `command`, and waits until it is ready.
    pub fn start(&self, kube: &Management, command: &mut Command) -> Process {
        let process = Process::start(
            command,
            &kube.path(&format!("pod-{}.log", self.health_port)),
        );
        wait_for_health(self.health_port);
        process
    }

    /// Where a path of the container is.
    fn outside(&self, path: &str) -> String {
        let moved = |(mount, folder): &(String, PathBuf)| {
            Some(format!("{}{}", folder.display(), path.strip_prefix(mount)?))
        };
        self.mounts.iter().find_map(moved).unwrap_or(path.into())
    }
}

fn issue_certificates(kube: &Management) {
    let pair =
        ["tls.crt", "tls.key"].map(|name| (name, fs::read_to_string(kube.path(name)).unwrap()));
    for certificate in kube.list(&format!("{NAMESPACE}/certificates")) {
        let name = text(&certificate["spec"]["secretName"]);
        kube.apply(
            NAMESPACE,
            &[crate::objects::secret(name, Value::from_iter(pair.clone()))],
        );
    }
}

fn write_secret(kube: &Management, name: &str, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let secret = kube.get(&format!("{NAMESPACE}/secrets/{name}"));
    for (key, value) in secret["data"]
        .as_object()
        .expect("a mounted Secret is missing")
    {
        fs::write(
            folder.join(key),
            BASE64_STANDARD.decode(text(value)).unwrap(),
        )
        .unwrap();
    }
}

/// Each webhook must name a Service that selects the pod, and a Certificate for that Service.
fn route_webhooks(kube: &Management, pod: &Value, port: u16) {
    for stage in ["mutating", "validating"] {
        let path = format!("-/{stage}webhookconfigurations/capa-{stage}-webhook-configuration");
        let mut configuration = kube.get(&path);
        let issued = &configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
        let certificate = kube.get(&text(issued).replace('/', "/certificates/"));
        for webhook in configuration["webhooks"].as_array_mut().unwrap() {
            let service = webhook["clientConfig"]["service"].clone();
            let (name, namespace) = (text(&service["name"]), text(&service["namespace"]));
            let host = json!(format!("{name}.{namespace}.svc"));
            assert!(
                items(&certificate["spec"]["dnsNames"]).contains(&host),
                "{host}"
            );
            let selector = &kube.get(&format!("{namespace}/services/{name}"))["spec"]["selector"];
            for (label, value) in selector.as_object().unwrap() {
                assert_eq!(&pod["metadata"]["labels"][label], value);
            }
            webhook["clientConfig"] = kube.client_config(port, text(&service["path"]));
        }
        assert_eq!(kube.send("PUT", &path, &configuration).0, 200);
    }
}
