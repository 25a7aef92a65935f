//! What others do is undone or kept, and what is theirs is not touched.

use serde_json::json;
use slackwater_api::{Gates, ObjectKind, admission, json};
use slackwater_plan::model::{Resource, RouteTarget};
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Tags};
use slackwater_plan::write::{Deletable, Ec2Write};
use slackwater_sim::meddling::{Meddling, add_spare_address};
use slackwater_sim::{Account, Operator, assert_same, facts, run, specs};
use tokio::time::sleep;

use crate::{LAG, base, resync, settled};

#[test]
fn what_we_manage_is_restored() {
    for meddling in Meddling::UNDONE {
        run(async {
            let mut operator = settled(base()).await;
            let before = facts(&operator.account.truth());
            meddling
                .commit(&operator.account, &mut fastrand::Rng::with_seed(0))
                .unwrap();
            assert_ne!(resync(&mut operator).await, "");
            assert_same(
                &facts(&operator.account.truth()),
                &before,
                &format!("{meddling:?}"),
            );
        });
    }
}

#[test]
fn a_deleted_subnet_is_restored() {
    run(async {
        let mut operator =
            settled(json!({"region": "us-east-2", "network": {"subnets": specs::subnets(1)}}))
                .await;
        let world = operator.account.truth();
        operator
            .account
            .meddle(
                world
                    .subnets
                    .iter()
                    .find(|subnet| subnet.name() == Some("private-a"))
                    .unwrap()
                    .deletion(),
            )
            .unwrap();
        assert_eq!(
            resync(&mut operator).await,
            "AssociateRouteTable CreateSubnet"
        );
        assert_same(&facts(&operator.account.truth()), &facts(&world), "subnet");
    });
}

#[test]
fn a_spare_address_of_ours_is_released() {
    run(async {
        let mut operator = settled(base()).await;
        add_spare_address(&operator.account);
        assert_eq!(resync(&mut operator).await, "ReleaseAddress");
    });
}

#[test]
fn what_others_added_stays() {
    run(async {
        let mut operator = settled(base()).await;
        for meddling in Meddling::KEPT {
            meddling
                .commit(&operator.account, &mut fastrand::Rng::with_seed(0))
                .unwrap();
        }
        let world = operator.account.truth();
        let target = RouteTarget::Other("tgw-1".into());
        let table = world
            .route_tables
            .iter()
            .find(|table| table.name() == Some("c-rt-private-us-east-2a"))
            .unwrap()
            .id
            .clone();
        operator
            .account
            .meddle(Ec2Write::SetRoute {
                table,
                destination: Cidr::ANY_V4,
                target,
                replace: true,
            })
            .unwrap();
        // IPv6 that the spec does not ask for.
        operator.account.tamper(|world| {
            world.subnets.update_where(
                |_| true,
                |subnet| subnet.ipv6 = "2001:db8::/64".parse().ok(),
            )
        });
        assert_eq!(resync(&mut operator).await, "");
        assert_eq!(operator.plan().await.notices.len(), 3);
    });
}

#[test]
fn clusters_in_one_borrowed_vpc_disturb_nobody_and_leave_no_trace() {
    run(async {
        let account = Account::new(0);
        let network = specs::lend_vpc(&account);
        sleep(LAG).await;
        let before = facts(&account.truth());
        let [mut one, mut other] =
            ["one", "other"].map(|name| Operator::new(&account, name, specs::nlb()));
        for (operator, team) in [(&mut one, "a"), (&mut other, "b")] {
            operator.edit("network", network.clone());
            operator.edit("additionalTags", json!({"team": team}));
            operator.settle().await;
        }
        assert_eq!(
            (resync(&mut one).await, resync(&mut other).await),
            (String::new(), String::new())
        );
        other.destroy().await;
        assert_eq!(resync(&mut one).await, "");
        one.destroy().await;
        sleep(LAG).await;
        assert_same(&facts(&account.truth()), &before, "the VPC");
    });
}

#[test]
fn an_overridden_group_gets_no_tags_or_rules_and_the_gate_stops_all_tagging() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.edit("network", specs::lend_vpc(&operator.account));
        sleep(LAG).await;
        let theirs = operator
            .account
            .truth()
            .groups
            .iter()
            .next()
            .unwrap()
            .id
            .to_string();
        operator.edit("network.securityGroupOverrides", json!({"node": theirs}));
        operator.gates.tag_borrowed_subnets = false;
        assert!(!resync(&mut operator).await.contains("CreateTags"));
        assert_eq!(
            operator.object()["status"]["networkStatus"]["securityGroups"]["node"]["id"],
            theirs
        );
        assert!(
            operator
                .account
                .truth()
                .groups
                .iter()
                .all(|group| group.name != "c-node")
        );
    });
}

#[test]
fn a_preset_endpoint_is_respected_and_ids_stay_as_they_were_written() {
    let mut spec = base();
    spec["controlPlaneEndpoint"] = json!({"host": "api.example.com", "port": 443});
    let object = run(async { settled(spec).await.object() });
    let subnet = &object["spec"]["network"]["subnets"][0];
    assert_eq!(
        (
            &object["spec"]["controlPlaneEndpoint"]["host"],
            &subnet["id"]
        ),
        (&json!("api.example.com"), &json!("public-a"))
    );
    assert!(json::text(subnet, "resourceID").starts_with("subnet-"));
    assert!(
        admission::review(
            ObjectKind::Cluster,
            &object,
            admission::Request::Create,
            &Gates::default()
        )
        .errors
        .is_empty(),
        "it can be moved"
    );
}

#[test]
fn rules_stay_in_a_group_that_someone_handed_to_the_cloud_provider() {
    run(async {
        let mut operator = settled(base()).await;
        let on = operator
            .account
            .truth()
            .groups
            .iter()
            .find(|group| group.name == "c-node")
            .unwrap()
            .handle();
        operator
            .account
            .meddle(Ec2Write::Tag {
                on,
                tags: [(names::cloud_key("c"), names::OWNED.into())].into(),
            })
            .unwrap();
        Meddling::AddStrayRule
            .commit(&operator.account, &mut fastrand::Rng::with_seed(0))
            .unwrap();
        assert_eq!(resync(&mut operator).await, "");
        assert!(
            operator.plan().await.notices[0]
                .text()
                .ends_with("are not revoked")
        );
    });
}

#[test]
fn a_cluster_in_a_borrowed_vpc_leaves_a_namesakes_addresses_alone() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.edit("network", specs::lend_vpc(&operator.account));
        let tags = Tags::from([
            (names::owner_key("c"), names::OWNED.into()),
            (names::ROLE.into(), "common".into()),
        ]);
        operator
            .account
            .meddle(Ec2Write::AllocateAddress { pool: None, tags })
            .unwrap();
        sleep(LAG).await;
        let before = facts(&operator.account.truth());
        resync(&mut operator).await;
        operator.destroy().await;
        sleep(LAG).await;
        assert_same(&facts(&operator.account.truth()), &before, "the account");
    });
}

#[test]
fn the_spec_and_not_a_borrowed_vpc_decides_the_ip_family() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.edit("network", specs::lend_vpc(&operator.account));
        let block = slackwater_plan::model::Ipv6Block {
            cidr: "2001:db8::/56".parse().ok(),
            pool: None,
        };
        operator.account.tamper(|world| {
            world
                .vpcs
                .update_where(|_| true, |vpc| vpc.ipv6 = vec![block.clone()])
        });
        resync(&mut operator).await;
        assert!(json::get(&operator.object(), "spec.network.vpc.ipv6").is_null());
        assert!(
            operator
                .account
                .truth()
                .balancers
                .iter()
                .all(|balancer| !balancer.dualstack)
        );
    });
}

#[test]
fn a_classic_load_balancer_and_a_bucket_may_share_a_name() {
    run(async {
        let spec = json!({
            "region": "us-east-2",
            "controlPlaneLoadBalancer": {"name": "namesake", "loadBalancerType": "classic"},
            "s3Bucket": {"name": "namesake", "presignedURLDuration": "1h"},
        });
        let mut operator = settled(spec).await;
        let counts = |operator: &Operator| {
            let truth = operator.account.truth();
            (truth.balancers.iter().count(), truth.buckets.iter().count())
        };
        assert_eq!(counts(&operator), (1, 1));

        operator.edit("s3Bucket", json!(null));
        assert_eq!(
            resync(&mut operator).await,
            "DeleteBucket DeleteTags DeleteVpcEndpoints"
        );
        assert_eq!(counts(&operator), (1, 0));
    });
}
