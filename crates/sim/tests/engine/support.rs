//! A cluster to put machines in, and a way to run the engine as the controller does.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use slackwater_engine::{Cloud, Engine, Memory, Outcome, Run, Timing};
use slackwater_plan::Goal;
use slackwater_plan::cluster::ClusterIntent;
use slackwater_plan::machine::{
    Bootstrap, ChunkStore, Delivery, ImageChoice, MachineIntent, Removal, Site, SiteSubnet, Stored,
};
use slackwater_plan::model::{Confidential, Resource};
use slackwater_plan::value::Id;
use slackwater_plan::write::InstanceOptions;
use slackwater_sim::{Account, Operator};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub const READ_LAG: Duration = Duration::from_secs(300);

pub fn memory() -> Memory {
    Memory::new(Timing::new(READ_LAG), 0)
}

pub fn cluster_intent(account: &Arc<Account>, spec: Value) -> ClusterIntent {
    Operator::new(account, "c", spec).cluster().intent
}

pub fn terms(stop: &CancellationToken) -> Run<'static> {
    Run {
        stop: stop.clone(),
        until_visible: true,
        keeps_record: false,
        unapproved: &|_, _| Default::default(),
        on_event: &|_| {},
    }
}

pub async fn converge(cloud: &dyn Cloud, memory: &Memory, goal: &dyn Goal) -> Outcome {
    let engine = Engine { cloud, memory };
    let run = terms(&CancellationToken::new());
    timeout(Duration::from_secs(3600), engine.converge(goal, None, &run))
        .await
        .unwrap()
}

/// An account with a cluster that was built long ago.
pub async fn account_with_cluster(seed: u64, spec: Value) -> Arc<Account> {
    let account = Account::new(seed);
    Operator::new(&account, "c", spec).settle().await;
    sleep(READ_LAG).await;
    account
}

/// A control-plane machine in the account's cluster, with its bootstrap data in Secrets Manager.
pub fn machine(account: &Account, name: &str) -> MachineIntent {
    let world = account.truth();
    let subnet = world.subnets.iter().next().unwrap();
    let site = Site {
        is_built: true,
        cluster: "c".into(),
        region: "us-east-2".into(),
        vpc: Some(subnet.vpc.clone()),
        subnets: vec![SiteSubnet {
            id: subnet.id.clone(),
            zone: subnet.zone.clone(),
            public: false,
            edge: false,
            for_pods_only: false,
            ipv6: false,
        }],
        balancers: world.balancers.iter().map(Resource::handle).collect(),
        ..Site::default()
    };
    let store = ChunkStore::SecretsManager;
    MachineIntent {
        name: name.into(),
        machine: format!("default/{name}"),
        uid: Some(name.into()),
        site,
        recorded: None,
        control_plane: true,
        pooled: false,
        tags: Default::default(),
        recorded_tags: Default::default(),
        recorded_groups: Default::default(),
        groups: Vec::new(),
        extra_groups: Vec::new(),
        subnet: None,
        zone: None,
        primary_ipv6: false,
        address_pool: None,
        image: ImageChoice::Id(Id::new("ami-1")),
        host: None,
        options: InstanceOptions {
            instance_type: "m6i.large".into(),
            ..InstanceOptions::default()
        },
        bootstrap: Some(bootstrap(chunks(store, name))),
        stored: vec![Stored {
            handle: store.chunk(&store.prefix(name), 0),
            best_effort: false,
        }],
        discard_bootstrap_data: false,
    }
}

pub fn chunks(store: ChunkStore, name: &str) -> Delivery {
    Delivery::Chunks {
        store,
        prefix: store.prefix(name),
        endpoint: None,
        compress: false,
    }
}

pub fn bootstrap(delivery: Delivery) -> Bootstrap {
    Bootstrap {
        data: Confidential::new(*b"#cloud-config"),
        delivery,
    }
}

pub fn removal(machine: &MachineIntent) -> Removal {
    Removal {
        machine: machine.clone(),
        keep_instance: false,
    }
}
