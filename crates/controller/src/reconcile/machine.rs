//! One pass over an AWSMachine.

use std::time::Duration;

use anyhow::{Context as _, Result};
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::Value;
use slackwater_api::conditions::{Conditions, Holdups, Verdict};
use slackwater_api::machine::{self, BootstrapData, INSTANCE_READY, Surroundings};
use slackwater_api::{Findings, Kind, admission, json, keys};
use slackwater_aws::Session;
use slackwater_engine::{End, Observation};
use slackwater_plan::machine::{MachineIntent, Removal};
use slackwater_plan::model::Confidential;
use slackwater_plan::{Goal, Plan};

use super::Next;
use super::pass::Pass;
use crate::kubernetes::{Kubernetes, Watched};
use crate::progress::Progress;
use crate::store::{self, View};

/// Secrets are not watched, and an installer makes them after the machines.
const SECRET_POLL: Duration = Duration::from_secs(2);

/// The Cluster of this name, and its AWSCluster. Either may be null.
pub fn clusters(view: &mut View, namespace: &str, name: &str) -> (Value, Value) {
    let cluster = view.get(Watched::Cluster, namespace, name);
    let is_ours = cluster.is_null()
        || json::text(&cluster, "spec.infrastructureRef.kind") == Kind::Cluster.name();
    // When all is deleted at once, the Cluster may go first. Its AWSCluster most often has the same name.
    let name = Some(json::text(&cluster, "spec.infrastructureRef.name"))
        .filter(|name| !name.is_empty())
        .unwrap_or(name);
    let aws_cluster = if is_ours {
        view.get(Watched::Ours(Kind::Cluster), namespace, name)
    } else {
        Value::Null
    };
    (cluster, aws_cluster)
}

/// Yields nothing if the machine needs none, or its Secret does not exist yet.
pub async fn bootstrap_data(
    kubernetes: &Kubernetes,
    object: &Value,
    machine: &Value,
) -> Result<Option<BootstrapData>> {
    let name = json::text(machine, "spec.bootstrap.dataSecretName");
    if name.is_empty()
        || !json::text(object, "spec.providerID").is_empty()
        || json::is_deleting(object)
    {
        return Ok(None);
    }
    let secrets = Api::<Secret>::namespaced(kubernetes.client.clone(), json::namespace(object));
    let secret = kubernetes.turn().await.send(secrets.get_opt(name)).await?;
    let Some(data) = secret.map(|secret| secret.data.unwrap_or_default()) else {
        return Ok(None);
    };
    let value = data
        .get("value")
        .with_context(|| format!("the bootstrap Secret {name} has no key value"))?;
    Ok(Some(BootstrapData {
        value: Confidential::new(value.0.as_slice()),
        is_ignition: data.get("format").is_some_and(|it| it.0 == b"ignition"),
    }))
}

pub async fn reconcile(pass: &mut Pass<'_>) -> Result<Next> {
    let Prepared {
        intent,
        login,
        is_leaving,
    } = match Box::pin(prepare(pass)).await? {
        Ok(prepared) => prepared,
        Err(next) => return Ok(next),
    };
    let session = match pass.sign_in(&login).await {
        Ok(session) => session,
        Err(refusal) => {
            return pass
                .halt(
                    INSTANCE_READY,
                    Verdict::Failed(refusal.reason, refusal.message),
                    Next::Retry,
                )
                .await;
        }
    };
    drop(login);
    let deleting = json::is_deleting(&pass.object.wanted);
    if deleting || is_leaving {
        let removal = Removal {
            machine: intent,
            keep_instance: !deleting,
        };
        pursue(pass, &removal.machine, &removal, &session).await
    } else {
        pursue(pass, &intent, &intent, &session).await
    }
}

struct Prepared {
    intent: MachineIntent,
    /// Only what signing in needs of the AWSCluster, since every machine of a fleet may be waiting with a copy.
    login: Value,
    /// The Machine is being deleted.
    is_leaving: bool,
}

/// Gathers the inputs, or ends the pass.
async fn prepare(pass: &mut Pass<'_>) -> Result<Result<Prepared, Next>> {
    let (context, object) = (pass.context, pass.object.wanted.clone());
    let (namespace, deleting) = (json::namespace(&object), json::is_deleting(&object));
    let machine = json::owner(&object, "Machine")
        .map(|name| pass.view.get(Watched::Machine, namespace, name))
        .unwrap_or_default();
    let is_ours = if deleting {
        pass.object.has_finalizer(keys::MACHINE_FINALIZER)
    } else {
        !machine.is_null()
    };
    let name = json::label(&object, keys::CLUSTER_NAME)
        .unwrap_or(json::text(&machine, "spec.clusterName"));
    let (cluster, aws_cluster) = clusters(pass.view, namespace, name);
    if !is_ours || pass.heed_pause(&cluster).await? {
        return Ok(Err(Next::Never));
    }

    let mut halt = async |verdict, next| pass.halt(INSTANCE_READY, verdict, next).await.map(Err);
    if aws_cluster.is_null() || !deleting && json::get(&aws_cluster, "status.ready") != true {
        let state = if aws_cluster.is_null() {
            "has no AWSCluster"
        } else {
            "is not ready"
        };
        return halt(
            Verdict::Waiting(
                "WaitingForClusterInfrastructure",
                format!("cluster {name} {state}"),
            ),
            Next::Never,
        )
        .await;
    }
    let data = match bootstrap_data(&context.kubernetes, &object, &machine).await {
        Ok(data) => data,
        Err(error) => {
            return halt(
                Verdict::Failed("FailedGetBootstrapData", format!("{error:#}")),
                Next::Retry,
            )
            .await;
        }
    };
    let endpoint_of = |service: &str| {
        context
            .sessions
            .endpoints()
            .url(json::text(&aws_cluster, "spec.region"), service)
            .map(str::to_owned)
    };
    let around = Surroundings {
        machine: &machine,
        cluster: &cluster,
        aws_cluster: &aws_cluster,
        data: data.as_ref(),
        endpoint_of: &endpoint_of,
    };
    let mut findings = Findings::default();
    let intent = machine::read(
        &object,
        around,
        &context.flags.aws.feature_gates,
        &mut findings,
    );
    findings
        .errors
        .retain(|fault| !deleting || admission::hinders_removal(fault));
    let Some(intent) = intent.filter(|_| findings.errors.is_empty()) else {
        return halt(
            Verdict::Failed("InvalidSpec", findings.summary()),
            Next::Never,
        )
        .await;
    };
    let is_held = json::items(&object, "metadata.finalizers")
        .iter()
        .any(|it| it == keys::MACHINE_FINALIZER);
    if !is_held && intent.recorded.is_none() && intent.bootstrap.is_none() {
        let is_named = !json::text(&machine, "spec.bootstrap.dataSecretName").is_empty();
        let verdict = Verdict::Waiting(
            "WaitingForBootstrapData",
            "the Machine's bootstrap Secret does not exist yet".into(),
        );
        return halt(
            verdict,
            if is_named {
                Next::In(SECRET_POLL)
            } else {
                Next::Never
            },
        )
        .await;
    }
    findings
        .warnings
        .iter()
        .for_each(|warning| pass.warn("SpecWarning", &warning.to_string()));
    let login = store::only(
        &aws_cluster,
        &["metadata.namespace", "spec.region", "spec.identityRef"],
    );
    Ok(Ok(Prepared {
        intent,
        login,
        is_leaving: json::is_deleting(&machine),
    }))
}

async fn pursue(
    pass: &mut Pass<'_>,
    intent: &MachineIntent,
    goal: &dyn Goal,
    session: &Session,
) -> Result<Next> {
    // A whole fleet waits here at once. The boxes keep what follows out of the size of this future.
    let rest: BoxFuture<'_, _> = match pass.observe(session, goal).await {
        None => return Ok(Next::In(Duration::ZERO)),
        Some(Ok(_)) if pass.context.flags.observe_only => return Ok(Next::Resync),
        Some(Ok(observed)) => Box::pin(act(pass, intent, goal, session, observed)),
        Some(Err(failure)) => Box::pin(pass.halt(
            INSTANCE_READY,
            Verdict::Unknown("InstanceNotFound", failure.to_string()),
            Next::Retry,
        )),
    };
    rest.await
}

async fn act(
    pass: &mut Pass<'_>,
    intent: &MachineIntent,
    goal: &dyn Goal,
    session: &Session,
    (first, plan): (Observation, Plan),
) -> Result<Next> {
    let (deleting, before) = (
        json::is_deleting(&pass.object.wanted),
        first.snapshot.inventory.clone(),
    );
    if !deleting {
        pass.object.set_finalizer(keys::MACHINE_FINALIZER, true);
        machine::record_before(&mut pass.object.wanted, intent, &before);
    }
    machine::write_back(
        &mut pass.conditions(),
        intent,
        &before,
        &Progress::of(&plan).holdups(),
    );
    pass.object.save(pass.view).await?;

    let show = |conditions: &mut Conditions, holdups: &Holdups| {
        machine::write_back(conditions, intent, &before, holdups)
    };
    let (outcome, holdups) = pass.converge(session, goal, first, show).await;
    let (world, end) = (&outcome.snapshot.inventory, &outcome.end);
    match end {
        End::Stopped => return Ok(end.into()),
        End::Settled if deleting => {
            let is_seen = world.instances.iter().next().is_some();
            let blind_spell = pass
                .context
                .blind_spell(&pass.object.wanted)
                .filter(|_| !is_seen);
            return if let Some(wait) = blind_spell {
                Ok(Next::In(wait))
            } else {
                pass.let_go(keys::MACHINE_FINALIZER).await
            };
        }
        End::Settled if goal.fingerprint() == intent.fingerprint() => {
            machine::record_settled(&mut pass.object.wanted, intent, world, outcome.past_lag)
        }
        End::Refused(problem) if problem.may_be_lag && intent.recorded.is_some() => {
            machine::record_loss(&mut pass.object.wanted, &problem.message)
        }
        _ => {}
    }
    machine::write_back(&mut pass.conditions(), intent, world, &holdups);
    let failure = json::text(&pass.object.wanted, "status.failureMessage").to_owned();
    if !failure.is_empty() {
        pass.warn("InstanceUnexpectedTermination", &failure);
    }
    pass.save().await.map(|()| end.into())
}
