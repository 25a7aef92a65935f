//! A pass over an EKSConfig or a NodeadmConfig, which writes the Secret with its nodes' bootstrap data.
//!
//! New data replaces the nodes of a node group. So a Secret stays as it is, whoever wrote it, until what it was made from
//! changes.

use async_trait::async_trait;
use slackwater_api::bootstrap::{self, Config, DATA_AVAILABLE, Referenced};
use slackwater_api::conditions::Verdict;
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_api::{Findings, json};
use slackwater_plan::model::Confidential;
use slackwater_plan::{fingerprint, names};

use crate::pass::{Exit, Halt, LocalReconciler, Owners, Pass, Requeue};
use crate::secrets::{OwnedSecret, Secret};
use crate::store::{Lookup, NewData};

pub(crate) struct Writer;

#[async_trait]
impl LocalReconciler for Writer {
    const CONDITION: &'static str = DATA_AVAILABLE;

    async fn work(pass: &mut Pass<'_>, owners: Owners) -> Result<Requeue, Exit> {
        // A machine is launched only once.
        let is_for_once = owners.machine_pool.is_none();
        if is_for_once && pass.is_ready() {
            return Ok(Requeue::OnChange);
        }
        let stored = stored_secret(pass, &owners.cluster_name)
            .await
            .map_err(failed)?;
        let has_data = stored.value().is_some();
        if has_data && is_for_once {
            show_available(pass);
            return Ok(Requeue::OnChange);
        }

        let (control_plane, _) = owners.placement(pass)?;
        match pass.view::<Server>(&control_plane).found() {
            Some(server) => write(pass, &owners, server, &stored).await?,
            // A pass over the control plane is about to tell, as after a restart.
            None if has_data => {
                show_available(pass);
                return Ok(Requeue::OnChange);
            }
            None => {
                let message = format!(
                    "cluster {} has no EKS cluster that serves",
                    owners.cluster_name
                );
                return Err(Halt::waiting("WaitingForControlPlaneInitialization", message).into());
            }
        }
        show_available(pass);
        let generation = json::get(pass.object(), "metadata.generation").as_i64();
        json::set_or_remove(pass.object_mut(), "status.observedGeneration", generation);
        // The Secrets that it refers to are not watched.
        Ok(if is_for_once {
            Requeue::OnChange
        } else {
            Requeue::Resync
        })
    }
}

fn failed(message: String) -> Halt {
    Halt::failed("DataSecretGenerationFailed", message)
}

/// Empty if there is none.
async fn stored_secret(pass: &Pass<'_>, cluster: &str) -> Result<Secret, String> {
    let key = pass.key();
    let Some(secret) = pass
        .lifecycle
        .host
        .secret(&key.namespace, &key.name)
        .await?
    else {
        return Ok(Secret::default());
    };
    secret.check_owner(&key.name, pass.regarding(), cluster)?;
    Ok(secret)
}

async fn write(
    pass: &Pass<'_>,
    owners: &Owners,
    server: &Server,
    stored: &Secret,
) -> Result<(), Halt> {
    let mut findings = Findings::default();
    let config = bootstrap::read(pass.kind, pass.object(), &mut findings);
    let config = pass.accept(config, findings)?;
    let referenced = read_references(pass, &config).await.map_err(failed)?;
    let inputs = config.inputs(server, &referenced);
    let note_for = |value: &Confidential| format!("{inputs}.{}", names::digest(value.expose()));

    let value = match stored.value() {
        Some(value) if stored.inputs == Some(note_for(value)) => return Ok(()),
        Some(value) if is_inherited(pass, stored, value) => value.clone(),
        Some(_) | None => config.render(server, &referenced).map_err(failed)?,
    };
    let secret = OwnedSecret {
        name: pass.key().name.clone(),
        owner: pass.regarding().clone(),
        cluster: owners.cluster_name.clone(),
        inputs: Some(note_for(&value)),
        data: Secret::of(value.clone()).data,
    };
    pass.lifecycle
        .host
        .put_secret(secret)
        .await
        .map_err(failed)?;
    if stored.value() != Some(&value)
        && let Some(nodes) = owners.key_of_nodes(&pass.key().namespace)
    {
        pass.store().announce(&nodes, |views| {
            views.new_data = Lookup::of(NewData(fingerprint(&value)))
        });
    }
    Ok(())
}

/// Whether another provider has written the data, for the spec as it is now.
fn is_inherited(pass: &Pass<'_>, stored: &Secret, value: &Confidential) -> bool {
    let is_ours = stored
        .inputs
        .as_ref()
        .is_some_and(|note| note.ends_with(&names::digest(value.expose())));
    let generation = |field| json::get(pass.object(), field).as_i64();
    let generations =
        generation("status.observedGeneration").zip(generation("metadata.generation"));
    !is_ours && generations.is_none_or(|(observed, current)| observed >= current)
}

/// What is missing is left out.
async fn read_references(pass: &Pass<'_>, config: &Config) -> Result<Referenced, String> {
    let mut referenced = Referenced::new();
    for reference in config.references() {
        let secret = pass
            .lifecycle
            .host
            .secret(&pass.key().namespace, &reference.name)
            .await?;
        if let Some(value) = secret.and_then(|mut secret| secret.data.remove(&reference.key)) {
            referenced.insert((reference.name.clone(), reference.key.clone()), value);
        }
    }
    Ok(referenced)
}

fn show_available(pass: &mut Pass<'_>) {
    let name = pass.key().name.clone();
    json::set(pass.object_mut(), "status.dataSecretName", name);
    let mut conditions = pass.conditions();
    conditions.set_ready(true);
    conditions.set(DATA_AVAILABLE, Verdict::True);
    conditions.summarise(&[DATA_AVAILABLE]);
}
