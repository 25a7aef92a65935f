//! A management cluster in memory, whose role identities lead to two accounts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use json_patch::Patch;
use serde_json::{Value, json};
use slackwater_api::control_plane::kubeconfig;
use slackwater_api::view::Login;
use slackwater_api::{CoreKind, Gates, ObjectKind, conditions, json, keys, metadata};
use slackwater_engine::{Batched, Timing};
use slackwater_lifecycle::store::{Inputs, Key, Store};
use slackwater_lifecycle::{
    Host, Lifecycle, OwnedSecret, Part, Regarding, Report, SaveError, Secret, Session, Settings,
    SignInError, Task, WorkloadApi,
};
use slackwater_plan::model::Confidential;
use slackwater_sim::{Account, READ_LAG, specs};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// The IDs of the accounts. Each is also the name of an identity that leads there.
pub const HOME: &str = "111111111111";
pub const AWAY: &str = "222222222222";
/// An identity that leads nowhere.
pub const BROKEN: &str = "broken";

const SYNC_PERIOD: Duration = Duration::from_secs(600);

pub struct Management {
    pub home: Arc<Account>,
    pub away: Arc<Account>,
    server: Arc<Server>,
    lifecycle: Arc<Lifecycle>,
    tasks: JoinSet<()>,
    keys: BTreeSet<Key>,
}

struct Server {
    store: Store,
    clouds: BTreeMap<&'static str, Batched>,
    warnings: Mutex<Vec<(Key, String)>>,
    epoch: Instant,
}

/// An AWSCluster with an NLB, as its user writes it.
pub fn cluster(namespace: &str, name: &str, identity: &str) -> Value {
    let mut spec = specs::nlb();
    spec["identityRef"] = json!({"kind": "AWSClusterRoleIdentity", "name": identity});
    spec["network"] = json!({"vpc": {"availabilityZoneUsageLimit": 1}});
    json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// What `kubectl get` prints, put into another namespace. The API server drops the status.
pub fn copy(original: &Value, namespace: &str) -> Value {
    let mut copy = json!({"metadata": original["metadata"], "spec": original["spec"]});
    copy["metadata"]["namespace"] = namespace.into();
    json::remove(&mut copy, "metadata.creationTimestamp");
    copy
}

/// A field of the `Ready` condition.
pub fn ready<'a>(object: &'a Value, field: &str) -> &'a str {
    conditions::find(object, "Ready").map_or("", |condition| json::text(condition, field))
}

/// Long enough for all that can happen by itself.
pub async fn wait() {
    sleep(Duration::from_secs(3600)).await;
}

impl Management {
    pub fn new() -> Self {
        let home = Account::new(1);
        let away = Account::new(2);
        let server = Arc::new(Server {
            store: Store::default(),
            clouds: BTreeMap::from([
                (HOME, Batched::new(home.clone())),
                (AWAY, Batched::new(away.clone())),
            ]),
            warnings: Mutex::default(),
            epoch: Instant::now(),
        });
        Self {
            home,
            away,
            lifecycle: new_lifecycle(&server),
            server,
            tasks: JoinSet::new(),
            keys: BTreeSet::new(),
        }
    }

    /// With a cluster `a/prod` at home that has one machine, `m`. Returns their keys too.
    pub async fn with_cluster() -> (Self, Key, Key) {
        let mut management = Self::new();
        let cluster = management.add_cluster(cluster("a", "prod", HOME));
        let machine = management.add_worker(&cluster, "m");
        wait().await;
        assert_eq!(ready(&management.get(&machine), "status"), "True");
        (management, cluster, machine)
    }

    pub fn add_cluster(&mut self, object: Value) -> Key {
        let name = metadata::name(&object).to_owned();
        let spec = json!({"infrastructureRef": {"kind": "AWSCluster", "name": name}});
        self.add(ObjectKind::Cluster, object, &name, spec)
    }

    pub fn add_worker(&mut self, cluster: &Key, name: &str) -> Key {
        let metadata = json!({"namespace": cluster.namespace, "name": name});
        let object = json!({"metadata": metadata, "spec": {"instanceType": "m6i.large"}});
        self.add_machine(cluster, object)
    }

    pub fn add_machine(&mut self, cluster: &Key, object: Value) -> Key {
        let spec = json!({"clusterName": cluster.name, "version": "v1.34.0", "bootstrap": {"dataSecretName": "data"}});
        self.add(ObjectKind::Machine, object, &cluster.name, spec)
    }

    /// Creates or replaces a role identity.
    pub fn put_role(&self, metadata: Value, source: Option<&str>) {
        let source = source.map(|name| json!({"kind": "AWSClusterRoleIdentity", "name": name}));
        let spec = json!({"roleARN": "arn", "sourceIdentityRef": source, "allowedNamespaces": {}});
        let identity = json!({"metadata": metadata, "spec": spec});
        self.server
            .store
            .put(ObjectKind::RoleIdentity.into(), &identity);
    }

    /// Null once it is gone.
    pub fn get(&self, key: &Key) -> Value {
        self.server.store.object(key).unwrap_or_default()
    }

    pub fn update(&self, key: &Key, change: impl FnOnce(&mut Value)) {
        let mut object = self.get(key);
        change(&mut object);
        let version = json::text(&object, "metadata.resourceVersion");
        let next = version.parse::<u64>().unwrap() + 1;
        object["metadata"]["resourceVersion"] = next.to_string().into();
        if metadata::is_released(&object) {
            self.server.store.remove(key);
        } else {
            self.server.store.put(key.kind, &object);
        }
    }

    pub fn set(&self, key: &Key, field: &str, value: impl Into<Value>) {
        self.update(key, |object| json::set(object, field, value));
    }

    pub fn set_identity(&self, cluster: &Key, identity: &str) {
        self.set(cluster, "spec.identityRef.name", identity);
    }

    pub fn delete(&self, key: &Key) {
        self.home.expect_teardown();
        self.set(key, "metadata.deletionTimestamp", self.timestamp());
    }

    /// All that the owner of an object gets to read about it.
    pub fn messages(&self, key: &Key) -> String {
        let mut messages = self.get(key)["status"]["conditions"].to_string();
        for (regarding, message) in self.server.warnings.lock().unwrap().iter() {
            if regarding == key {
                messages += message;
            }
        }
        messages
    }

    /// The controller dies, and another starts once the caller awaits something.
    pub fn restart(&mut self) {
        self.tasks = JoinSet::new();
        self.lifecycle = new_lifecycle(&self.server);
        for key in self.keys.clone() {
            self.start(key);
        }
    }

    pub fn timestamp(&self) -> String {
        humantime::format_rfc3339_seconds(self.server.now()).to_string()
    }

    fn add(
        &mut self,
        kind: ObjectKind,
        mut object: Value,
        cluster: &str,
        owner_spec: Value,
    ) -> Key {
        let key = Key::of(kind, &object);
        let owner_kind: CoreKind = kind.definition().owner.unwrap();
        let owner =
            json!({"metadata": {"namespace": key.namespace, "name": key.name}, "spec": owner_spec});
        self.server.store.put(owner_kind.into(), &owner);

        let metadata = &mut object["metadata"];
        metadata["uid"] = key.to_string().into();
        metadata["resourceVersion"] = "1".into();
        metadata["labels"] = json!({keys::CLUSTER_NAME: cluster});
        metadata["ownerReferences"] = json!([{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": owner_kind.name(), "name": key.name}]);
        if metadata["creationTimestamp"].is_null() {
            metadata["creationTimestamp"] = self.timestamp().into();
        }
        self.server.store.put(key.kind, &object);
        self.keys.insert(key.clone());
        self.start(key.clone());
        key
    }

    fn start(&mut self, key: Key) {
        let lifecycle = self.lifecycle.clone();
        let task = Task::new(key.kind.reconciled().unwrap(), &key.namespace, &key.name);
        self.tasks
            .spawn(async move { task.run(&lifecycle, SYNC_PERIOD).await });
    }
}

/// A task that has panicked would pass for one that does nothing.
impl Drop for Management {
    fn drop(&mut self) {
        while let Some(ended) = self.tasks.try_join_next() {
            assert!(ended.is_ok() || std::thread::panicking(), "{ended:?}");
        }
    }
}

fn new_lifecycle(server: &Arc<Server>) -> Arc<Lifecycle> {
    let settings = Settings::for_controller(Gates::default(), Timing::new(READ_LAG), 0);
    let lifecycle = Lifecycle::new(server.clone(), settings, CancellationToken::new());
    Arc::new(lifecycle)
}

#[async_trait]
impl Host for Server {
    fn store(&self) -> &Store {
        &self.store
    }

    /// It starts late enough for a test to make an object that is older.
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(86_400) + self.epoch.elapsed()
    }

    async fn sign_in(&self, login: &Login, _inputs: &mut Inputs) -> Result<Session, SignInError> {
        sleep(Duration::from_millis(30)).await;
        let account = login.identity.name.clone();
        match self.clouds.get(account.as_str()).cloned() {
            Some(cloud) => Ok(Session { account, cloud }),
            None => Err(SignInError::Aws("the key is not valid".into())),
        }
    }

    fn endpoint(&self, _region: &str, _service: &str) -> Option<String> {
        None
    }

    async fn secret(&self, _namespace: &str, _name: &str) -> Result<Option<Secret>, String> {
        Ok(Some(Secret::of(Confidential::new(
            b"#cloud-config".as_slice(),
        ))))
    }

    async fn put_secret(&self, secret: OwnedSecret) -> Result<(), String> {
        Err(format!("only EKS needs {}", secret.name))
    }

    async fn workload(
        &self,
        server: &kubeconfig::Server,
        _token: &Confidential,
    ) -> Result<Box<dyn WorkloadApi>, String> {
        Err(format!("only EKS has {}", server.url))
    }

    async fn patch(&self, key: &Key, _part: Part, patch: Patch) -> Result<Value, SaveError> {
        sleep(Duration::from_millis(400)).await;
        self.store.apply_patch(key, &patch)
    }

    fn report(&self, regarding: &Regarding, report: Report<'_>) {
        if let Report::Warning { message, .. } = report {
            let mut warnings = self.warnings.lock().unwrap();
            warnings.push((regarding.key.clone(), message.into()));
        }
    }
}
