//! The controller when its connections to Kubernetes die, and when etcd goes back in time.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use slackwater_rig::objects::{cluster, is_ready, small};
use slackwater_rig::{Crds, Management, Relay, eventually, within};

use crate::support::{Tenant, binary, create_with_owner, management};

fn open_node_ports_to(tenant: &Tenant, range: &str) {
    let network = json!({"nodePortIngressRuleCidrBlocks": [range]});
    tenant.kube.patch(
        &tenant.path("awsclusters/c"),
        json!({"spec": {"network": network}}),
    );
}

fn is_open_to(tenant: &Tenant, range: &str) -> Option<()> {
    let facts = tenant.account.facts();
    facts.iter().any(|fact| fact.contains(range)).then_some(())
}

#[test]
fn connections_that_are_slow_or_die_in_silence_cost_neither_the_lease_nor_an_edit() {
    let tenant = Tenant::new(management(), "silence");
    let relay = Relay::start(tenant.kube, "through-relay");
    let flags = [
        "--namespace=silence",
        "--aws-read-lag=2s",
        "--leader-elect",
        "--leader-elect-id=silence",
    ];
    let mut controller = tenant
        .kube
        .provider(binary(), "through-relay", &tenant.account, &flags);
    tenant.create(&cluster("c", small()));
    tenant.until("awsclusters/c", is_ready);

    let await_renewals = |count| {
        let mut times = BTreeSet::new();
        eventually("the lease is renewed", || {
            let lease = tenant.kube.get("capa-system/leases/silence");
            times.insert(lease["spec"]["renewTime"].to_string());
            (times.len() > count).then_some(())
        });
    };
    relay.delay_by(1200);
    await_renewals(3);
    relay.delay_by(0);
    await_renewals(2);

    relay.freeze();
    open_node_ports_to(&tenant, "192.0.2.0/24");
    within(Duration::from_secs(60), "the edit arrives", || {
        assert_eq!(controller.exit_status(), None);
        is_open_to(&tenant, "192.0.2.0/24")
    });
    assert!(controller.log().contains("the watch broke off"));
}

#[test]
fn an_edit_counts_after_etcd_was_restored() {
    let mut kube = Management::without_managers(Crds::Ours(binary()), "v1beta2");
    let tenant = Tenant::new(&kube, "restored");
    let mut controller = tenant.controller(&[]);
    create_with_owner(&tenant, cluster("c", small()));
    tenant.until("awsclusters/c", is_ready);
    kube.back_up_etcd();
    for number in 0..200 {
        let metadata = json!({"annotations": {"number": number.to_string()}});
        kube.patch(&tenant.path("awsclusters/c"), json!({"metadata": metadata}));
    }
    open_node_ports_to(&tenant, "192.0.2.0/24");
    eventually("the edit arrives", || is_open_to(&tenant, "192.0.2.0/24"));

    let Tenant { account, name, .. } = tenant;
    kube.restore_etcd();
    let tenant = Tenant {
        kube: &kube,
        account,
        name,
    };
    open_node_ports_to(&tenant, "198.51.100.0/24");
    eventually("the edit arrives", || {
        is_open_to(&tenant, "198.51.100.0/24")
    });
    assert_eq!(is_open_to(&tenant, "192.0.2.0/24"), None);
    assert_eq!(controller.exit_status(), None);
}
