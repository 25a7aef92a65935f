//! Stands in for the controller: holds the objects, which survive a crash, and the memories, which do not.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use slackwater_api::conditions::{Conditions, Holdups};
use slackwater_api::machine::{BootstrapData, Surroundings};
use slackwater_api::{Findings, Gates, Kind, admission, cluster, json, machine};
use slackwater_engine::{
    Batched, Cause, End, Engine, Event, Failure, Memory, Outcome, Run, Timing,
};
use slackwater_plan::cluster::{Machines, Teardown};
use slackwater_plan::machine::{MachineIntent, Removal};
use slackwater_plan::model::Confidential;
use slackwater_plan::{Goal, Plan, Step};
use tokio_util::sync::CancellationToken;

use crate::Account;

pub const READ_LAG: Duration = Duration::from_secs(300);
/// No run may take this long.
const FOREVER: Duration = Duration::from_secs(6 * 3600);

pub struct Operator {
    pub account: Arc<Account>,
    pub object: Value,
    pub machines: Vec<Value>,
    /// If false, nothing is written back, as with the command line.
    pub records: bool,
    /// The machines have become nodes.
    pub joined: bool,
    pub bootstrap_data: &'static str,
    pub is_meddled_with: bool,
    pub gates: Gates,
    pub cloud: Batched,
    pub timing: Timing,
    memories: BTreeMap<String, Arc<Memory>>,
    restarts: u64,
}

impl Operator {
    pub fn new(account: &Arc<Account>, name: &str, spec: Value) -> Self {
        Self {
            account: account.clone(),
            object: json!({"metadata": {"name": name, "uid": name}, "spec": spec}),
            machines: Vec::new(),
            records: true,
            joined: false,
            bootstrap_data: "#cloud-config",
            is_meddled_with: false,
            gates: Gates::default(),
            cloud: Batched::new(account.clone()),
            timing: Timing::new(READ_LAG),
            memories: BTreeMap::new(),
            restarts: 0,
        }
    }

    pub fn add_machine(&mut self, name: &str, control_plane: bool, spec: Value) {
        let labels = if control_plane {
            json!({"cluster.x-k8s.io/control-plane": ""})
        } else {
            json!({})
        };
        self.machines
            .push(json!({"metadata": {"name": name, "uid": name, "labels": labels}, "spec": spec}));
    }

    /// A null removes the field.
    pub fn edit(&mut self, field: &str, value: Value) {
        json::set_or_remove(
            &mut self.object,
            &format!("spec.{field}"),
            Some(value).filter(|value| !value.is_null()),
        );
    }

    pub fn restart(&mut self) {
        crate::trace(|| "restart".into());
        self.memories.clear();
        self.restarts += 1;
    }

    pub fn findings(&self) -> Findings {
        admission::check(
            Kind::Cluster,
            &mut self.object.clone(),
            &Value::Null,
            &self.gates,
        )
    }

    pub fn cluster(&self) -> cluster::Cluster {
        let mut findings = Findings::default();
        let cluster = cluster::read(&self.object, &Value::Null, &self.gates, &mut findings);
        assert!(findings.errors.is_empty(), "{}", findings.summary());
        cluster.unwrap()
    }

    fn memory(&mut self, name: &str) -> Arc<Memory> {
        self.memories
            .entry(name.into())
            .or_insert_with(|| Arc::new(Memory::new(self.timing, self.restarts)))
            .clone()
    }

    /// What a fresh process would plan.
    pub async fn plan(&self) -> Plan {
        let (intent, memory) = (self.cluster().intent, Memory::new(self.timing, 0));
        intent.plan(
            &Engine {
                cloud: &self.cloud,
                memory: &memory,
            }
            .observe(&intent)
            .await
            .unwrap()
            .snapshot,
        )
    }

    /// Brings the cluster and then its machines to their specs. Yields nothing if the process was killed.
    pub async fn reconcile(&mut self) -> Option<End> {
        let account = self.account.clone();
        let end = survive(&account, async {
            match self.reconcile_cluster().await {
                End::Settled => self.reconcile_machines().await,
                end => end,
            }
        });
        let end = end.await;
        end.is_none().then(|| self.restart());
        end
    }

    /// Reconciles through any crashes, and insists on success.
    pub async fn settle(&mut self) {
        loop {
            match self.reconcile().await {
                None | Some(End::Stopped) => {}
                Some(End::Settled) => return,
                Some(End::Failed(failures)) if !failures.iter().any(Failure::needs_a_person) => {}
                // Others may undo one write often enough for it to rest.
                Some(End::Failed(failures))
                    if self.is_meddled_with
                        && failures
                            .iter()
                            .all(|it| matches!(it.cause, Cause::Flapping { .. })) =>
                {
                    tokio::time::sleep(READ_LAG).await;
                }
                Some(end) => panic!("the cluster did not settle: {end:?}"),
            }
        }
    }

    async fn reconcile_cluster(&mut self) -> End {
        let (mut cluster, memory) = (self.cluster(), self.memory(""));
        let engine = Engine {
            cloud: &self.cloud,
            memory: &memory,
        };
        let first = match engine.observe(&cluster.intent).await {
            Ok(first) => first,
            Err(failure) => return End::Failed(vec![failure]),
        };
        if self.records {
            cluster.intent.tag_record = cluster
                .intent
                .tags_claimed(&cluster.intent.plan(&first.snapshot));
            cluster::record_tags(&mut self.object, &cluster.intent.tag_record);
        }
        let outcome = engine
            .converge(&cluster.intent, Some(first), &terms(self.records))
            .await;
        if self.records && outcome.end == End::Settled {
            cluster::write_back(&mut self.object, &cluster, &outcome.snapshot);
            if outcome.caught_up {
                cluster::record_tags(
                    &mut self.object,
                    &cluster.intent.tags_settled(outcome.past_lag),
                );
            }
        }
        outcome.end
    }

    fn machine_intent(&self, object: &Value) -> MachineIntent {
        let machine = json!({"spec": {"version": "v1.34.0"}, "status": {"nodeRef": self.joined.then(|| json!({}))}});
        let data = BootstrapData {
            value: Confidential::new(self.bootstrap_data.as_bytes()),
            is_ignition: false,
        };
        let around = Surroundings {
            machine: &machine,
            aws_cluster: &self.object,
            data: Some(&data),
            ..Surroundings::NONE
        };
        let mut findings = Findings::default();
        let intent = machine::read(object, around, &self.gates, &mut findings);
        assert!(findings.errors.is_empty(), "{}", findings.summary());
        intent.unwrap()
    }

    pub async fn reconcile_machines(&mut self) -> End {
        if json::text(&self.object, "spec.controlPlaneEndpoint.host").is_empty() {
            return End::Settled;
        }
        let intents: Vec<_> = self
            .machines
            .iter()
            .map(|object| self.machine_intent(object))
            .collect();
        let memories: Vec<_> = intents
            .iter()
            .map(|intent| self.memory(&intent.name))
            .collect();
        let cloud = &self.cloud;
        let passes = self.machines.iter_mut().zip(&intents).zip(&memories).map(
            async |((object, intent), memory)| {
                let engine = Engine { cloud, memory };
                let first = match engine.observe(intent).await {
                    Ok(first) => first,
                    Err(failure) => return End::Failed(vec![failure]),
                };
                machine::record_before(object, intent, &first.snapshot.inventory);
                let Outcome {
                    end,
                    snapshot,
                    past_lag,
                    ..
                } = engine.converge(intent, Some(first), &terms(true)).await;
                if end == End::Settled {
                    machine::record_settled(object, intent, &snapshot.inventory, past_lag);
                    machine::write_back(
                        &mut Conditions { object, now: "" },
                        intent,
                        &snapshot.inventory,
                        &Holdups::new(),
                    );
                }
                end
            },
        );
        join_all(passes)
            .await
            .into_iter()
            .find(|end| *end != End::Settled)
            .unwrap_or(End::Settled)
    }

    /// Removes the machines and then the cluster, through any crashes.
    pub async fn destroy(&mut self) {
        self.account.expect_teardown();
        loop {
            match self.try_destroy().await {
                None => self.restart(),
                Some(End::Settled) => return,
                Some(End::Failed(failures))
                    if failures
                        .iter()
                        .all(|it| matches!(&it.cause, Cause::Aws(error) if !error.class.needs_a_person())) => {}
                // Machines that a lagging read still shows.
                Some(End::Refused(problem))
                    if problem.message.contains("still has machines") && !self.machines.is_empty() => {}
                Some(end) => panic!("the cluster was not destroyed: {end:?}"),
            }
        }
    }

    async fn try_destroy(&mut self) -> Option<End> {
        let removals: Vec<_> = self
            .machines
            .iter()
            .map(|it| Removal {
                machine: self.machine_intent(it),
                keep_instance: false,
            })
            .collect();
        let memories: Vec<_> = removals
            .iter()
            .map(|removal| self.memory(&removal.machine.name))
            .collect();
        let (teardown, memory) = (
            Teardown {
                cluster: self.cluster().intent,
                machines: Machines::Await([].into()),
            },
            self.memory(""),
        );
        let work = async {
            let outcomes = join_all(
                removals
                    .iter()
                    .zip(&memories)
                    .map(|(goal, memory)| remove(&self.cloud, memory, goal)),
            )
            .await;
            match outcomes
                .into_iter()
                .find(|outcome| outcome.end != End::Settled)
            {
                Some(outcome) => outcome.end,
                None => remove(&self.cloud, &memory, &teardown).await.end,
            }
        };
        survive(&self.account, work).await
    }
}

fn trace_event(event: Event) {
    match event {
        Event::Planned(plan) => crate::trace(|| {
            format!(
                "plan: {:?} {:?}",
                plan.steps.iter().map(Step::title).collect::<Vec<_>>(),
                plan.problem
            )
        }),
        Event::Delayed(step, reason) => crate::trace(|| format!("{}: {reason}", step.title())),
        _ => {}
    }
}

/// Whoever keeps no record must see each write before leaving.
fn terms(keeps_record: bool) -> Run<'static> {
    Run {
        stop: CancellationToken::new(),
        until_visible: !keeps_record,
        keeps_record,
        on_event: &trace_event,
    }
}

async fn remove(cloud: &Batched, memory: &Memory, goal: &dyn Goal) -> Outcome {
    Engine { cloud, memory }
        .converge(goal, None, &terms(false))
        .await
}

async fn survive<T>(account: &Account, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = account.crashed.notified() => None,
        result = tokio::time::timeout(FOREVER, work) => Some(result.expect("the run hangs")),
    }
}
