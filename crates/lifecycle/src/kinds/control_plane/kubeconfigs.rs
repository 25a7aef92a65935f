//! Keeps the two kubeconfig Secrets of an EKS cluster. A pass writes them, and a timer of its own renews the token.

use std::time::Duration;

use serde_json::Value;
use slackwater_api::control_plane::kubeconfig::{self, Server, VALUE};
use slackwater_api::types::TokenMethod;
use slackwater_api::view::{ClusterView, Login};
use slackwater_api::{CoreKind, account, json, metadata};
use slackwater_engine::Cloud;
use slackwater_plan::model::Confidential;
use tokio::time::sleep;

use crate::context::Lifecycle;
use crate::host::{Host, Report, Session};
use crate::identities::{self, Errand};
use crate::pass::{Pass, is_paused};
use crate::regarding::Regarding;
use crate::secrets::OwnedSecret;
use crate::settings::Mode;
use crate::store::{Inputs, Key, Lookup};

/// A token lasts 15 minutes, and Cluster API keeps a connection with the one that it has until that fails.
const RENEWAL: Duration = Duration::from_secs(240);
const RETRY: Duration = Duration::from_secs(10);

/// The Secrets of one control plane.
struct Kubeconfigs<'a> {
    host: &'a dyn Host,
    owner: &'a Regarding,
    cluster: &'a str,
}

/// Writes each that is missing or leads elsewhere.
pub(super) async fn provide(
    pass: &Pass<'_>,
    session: &Session,
    cluster: &str,
    server: &Server,
) -> Result<(), String> {
    let secrets = Kubeconfigs {
        host: &*pass.lifecycle.host,
        owner: pass.regarding(),
        cluster,
    };
    if !secrets
        .stored(cluster)
        .await?
        .is_some_and(|stored| server.is_in(&stored))
    {
        secrets.write_with_token(session, server).await?;
    }
    let method = json::parse(json::get(pass.object(), "spec.tokenMethod")).unwrap_or_default();
    // Cluster API does not need this one, so a failure must not hold the cluster up.
    if let Err(message) = secrets.provide_for_user(server, method).await {
        pass.warn("FailedUpdate", &message);
    }
    Ok(())
}

/// Never returns.
pub(in crate::kinds) async fn renew_token(lifecycle: &Lifecycle, key: Key, sync_period: Duration) {
    let host = &*lifecycle.host;
    loop {
        let mut pause = RETRY;
        if let Some(object) = host
            .store()
            .object(&key)
            .filter(|object| may_renew(lifecycle, &key, object))
        {
            let owner = Regarding {
                key: key.clone(),
                uid: metadata::uid(&object).into(),
            };
            match renew(host, &owner, &object).await {
                Ok(()) => pause = RENEWAL,
                Err(reason) => {
                    let message = &format!("cannot renew the token in the kubeconfig: {reason}");
                    host.report(
                        &owner,
                        Report::Warning {
                            reason: "FailedRenewToken",
                            message,
                        },
                    );
                }
            }
        }
        sleep(pause.min(sync_period)).await;
    }
}

/// A token opens whichever cluster it names. So a pass must have found this one to be the object's, which only the
/// status can tell after a restart.
fn may_renew(lifecycle: &Lifecycle, key: &Key, object: &Value) -> bool {
    let store = lifecycle.host.store();
    let is_proven = match Inputs::default().view::<Server>(store, key) {
        Lookup::Found(server) => server.name == json::text(object, "spec.eksClusterName"),
        Lookup::Unreadable(_) => false,
        Lookup::Absent => true,
    };
    let cluster = Key::new(
        CoreKind::Cluster,
        &key.namespace,
        metadata::cluster_name(object),
    );
    let cluster = Inputs::default().view::<ClusterView>(store, &cluster);
    is_proven
        && json::get(object, "status.initialized") == true
        && lifecycle.settings.mode == Mode::Act
        && lifecycle.settings.watches(object)
        && !metadata::is_moved_away(object)
        && !is_paused(object, cluster.found().map(|cluster| &**cluster))
}

async fn renew(host: &dyn Host, owner: &Regarding, object: &Value) -> Result<(), String> {
    let secrets = Kubeconfigs {
        host,
        owner,
        cluster: metadata::cluster_name(object),
    };
    let stored = secrets.stored(secrets.cluster).await?;
    let announced = Inputs::default().view::<Server>(host.store(), &owner.key);
    let server = match announced.found() {
        Some(server) => Server::clone(server),
        None => Server {
            name: json::text(object, "spec.eksClusterName").into(),
            ..stored
                .as_ref()
                .and_then(Server::in_kubeconfig)
                .ok_or("there is none")?
        },
    };

    let login = Login::of_aws_cluster(object).map_err(|error| error.to_string())?;
    let signing_in = async {
        let inputs = &mut Inputs::default();
        // Machines are drained through this token as their cluster goes.
        identities::check_not_withdrawn(&login, Errand::ClusterDeletion, host.store(), inputs)?;
        host.sign_in(&login, inputs).await
    };
    let session = signing_in.await.map_err(|error| error.to_string())?;
    if account::recorded(object).is_some_and(|recorded| recorded != session.account) {
        return Err("the credentials lead to another account".into());
    }
    secrets.write_with_token(&session, &server).await
}

impl Kubeconfigs<'_> {
    /// The kubeconfig that is named after `cluster`. Fails if the Secret is another's.
    async fn stored(&self, cluster: &str) -> Result<Option<Confidential>, String> {
        let name = kubeconfig::secret_name(cluster);
        let Some(secret) = self.host.secret(&self.owner.key.namespace, &name).await? else {
            return Ok(None);
        };
        secret.check_owner(&name, self.owner, cluster)?;
        Ok(secret.value().cloned())
    }

    async fn write_with_token(&self, session: &Session, server: &Server) -> Result<(), String> {
        let token = session
            .cloud
            .cluster_token(&server.name)
            .await
            .map_err(|error| error.to_string())?;
        let secret = OwnedSecret {
            data: server.with_token(&token),
            ..self.blank(self.cluster)
        };
        self.host.put_secret(secret).await
    }

    async fn provide_for_user(&self, server: &Server, method: TokenMethod) -> Result<(), String> {
        let name = kubeconfig::name_for_user(self.cluster);
        if self
            .stored(&name)
            .await?
            .is_some_and(|stored| server.is_users(&stored, method))
        {
            return Ok(());
        }
        let value = Confidential::new(server.for_user(method).into_bytes());
        let secret = OwnedSecret {
            data: [(VALUE.into(), value)].into(),
            ..self.blank(&name)
        };
        self.host.put_secret(secret).await
    }

    fn blank(&self, cluster: &str) -> OwnedSecret {
        OwnedSecret {
            name: kubeconfig::secret_name(cluster),
            owner: self.owner.clone(),
            cluster: cluster.into(),
            data: Default::default(),
            inputs: None,
        }
    }
}
