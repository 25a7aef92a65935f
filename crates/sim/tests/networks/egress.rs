//! NAT gateways and endpoints: new clusters, refusals, and what others have made.

use serde_json::json;
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Tags};
use slackwater_plan::write::{Deletable, Ec2Write, NewInterfaceEndpoint, Repeat, Write};
use slackwater_sim::{Habits, ONLY_IN_ZONE_A, run, specs};
use tokio::time::{Duration, sleep};

use crate::support::*;

#[test]
fn a_wholly_private_cluster_has_nothing_public_and_is_told_what_its_machines_lack() {
    run(async {
        let operator = in_service(internal(), &[(NAT, "none"), (ENDPOINTS, "ec2")]).await;
        let world = operator.account.truth();
        assert_eq!(
            [
                world.subnets.iter().count(),
                world.gateways.iter().count(),
                world.addresses.iter().count()
            ],
            [2, 0, 0]
        );
        assert_says(
            &notices(&operator).await,
            "also lists secretsmanager (for bootstrap data)",
        );
        assert!(
            operator.object()["status"]["networkStatus"]["securityGroups"]["vpc-endpoints"]
                .is_null()
        );

        annotate(&operator, ENDPOINTS, "ec2, ssm, ssmmessages");
        assert_says(&notices(&operator).await, "also lists secretsmanager");
        annotate(&operator, ENDPOINTS, "ec2, ssm");
        assert!(!notices(&operator).await.contains("cannot boot"));
    });
}

#[test]
fn what_cannot_work_is_refused_before_any_write() {
    let from_nats = json!({"description": "d", "protocol": "tcp", "fromPort": 1, "toPort": 1, "natGatewaysIPsSource": true});
    let mut with_nat_rule = internal();
    with_nat_rule["network"] = json!({"additionalNodeIngressRules": [from_nats]});
    for (fields, annotation, cause) in [
        (
            json!({}),
            (NAT, "one"),
            "is not one of per-zone, single and none",
        ),
        (
            json!({}),
            (NAT, "none"),
            "cannot reach an internet-facing API",
        ),
        (with_nat_rule, (NAT, "none"), "has no NAT address"),
        (
            json!({}),
            (ENDPOINTS, "ec2,ecr"),
            "AWS offers no service com.amazonaws.us-east-2.ecr",
        ),
        (
            json!({}),
            (ENDPOINTS, "ec2;sts"),
            "is not the name of a service",
        ),
        (
            json!({}),
            (ENDPOINTS, "com.amazonaws.eu-west-1.ec2"),
            "this cluster's region",
        ),
        (
            json!({}),
            ("slackwater/node-port-range", "32767-30000"),
            "is not a range of ports",
        ),
        (
            json!({}),
            ("slackwater/node-port-range", "1024-65535"),
            "port 2379 of etcd",
        ),
    ] {
        run(async { assert_says(&refusal(&mut cluster(fields, &[annotation])).await, cause) });
    }
}

#[test]
fn the_ways_out_of_a_borrowed_vpc_are_its_owners() {
    for annotation in [(NAT, "single"), (ENDPOINTS, "ec2")] {
        run(async {
            let mut operator = cluster(json!({}), &[annotation]);
            operator.edit("network", specs::lend_vpc(&operator.account));
            assert_says(
                &refusal(&mut operator).await,
                "needs a VPC of the cluster's own",
            );
        });
    }
}

#[test]
fn the_way_to_an_internet_facing_api_stays_until_machines_have_another() {
    run(async {
        let mut operator = in_service(
            json!({}),
            &[
                ("slackwater/open-api-without-nat", "false"),
                (ENDPOINTS, "ec2"),
            ],
        )
        .await;
        annotate(&operator, NAT, "none");
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(&notices(&operator).await, "would no longer reach the API");

        let world = operator.account.truth();
        for table in world
            .route_tables
            .iter()
            .filter(|table| table.name().is_some_and(|name| name.contains("private")))
        {
            let target = RouteTarget::Other("tgw-1".into());
            let to_transit = Ec2Write::SetRoute {
                table: table.id.clone(),
                destination: Cidr::ANY_V4,
                target,
                replace: true,
            };
            operator.account.meddle(to_transit).unwrap();
        }
        assert!(!rest(&mut operator).await.contains(&"DeleteRoute"));
        assert_eq!(live_nats(&operator.account.truth()), 0);
        assert!(!notices(&operator).await.contains("cannot boot"));
    });
}

#[test]
fn a_single_gateway_that_is_lost_comes_back_with_its_address() {
    run(async {
        let mut operator = in_service(json!({}), &[(NAT, "single")]).await;
        let lost = operator
            .account
            .truth()
            .nat_gateways
            .iter()
            .next()
            .unwrap()
            .clone();
        operator.account.meddle(lost.deletion()).unwrap();
        assert_eq!(
            rest(&mut operator).await,
            ["CreateNatGateway", "ReplaceRoute", "ReplaceRoute"]
        );
        let world = operator.account.truth();
        assert_eq!(
            world
                .nat_gateways
                .iter()
                .find(|nat| nat.phase.is_live())
                .unwrap()
                .ip,
            lost.ip
        );
    });
}

#[test]
fn an_endpoint_keeps_to_the_zones_that_offer_its_service() {
    run(async {
        let mut operator = cluster(json!({}), &[(ENDPOINTS, ONLY_IN_ZONE_A)]);
        operator.settle().await;
        let world = operator.account.truth();
        let interfaces = world
            .endpoints
            .iter()
            .next()
            .unwrap()
            .interfaces
            .clone()
            .unwrap();
        let zones: Vec<_> = interfaces
            .subnets
            .iter()
            .map(|id| &world.subnets.get(id).unwrap().zone)
            .collect();
        assert_eq!(zones, ["us-east-2a"]);
        assert_eq!(rest(&mut operator).await, NOTHING);
    });
}

#[test]
fn endpoints_work_under_capas_policy() {
    run(async {
        let mut operator = cluster(json!({}), &[(ENDPOINTS, "ec2")]);
        operator.account.set_habits(Habits {
            denied: ["ec2:DescribeVpcEndpointServices"].into(),
            ..Habits::default()
        });
        operator.settle().await;
        assert_eq!(operator.account.truth().endpoints.iter().count(), 1);
    });
}

#[test]
fn an_endpoint_that_others_made_is_used_and_stays_whatever_its_tags() {
    run(async {
        let mut operator = in_service(json!({}), &[]).await;
        let world = operator.account.truth();
        let subnet = world.subnets.iter().next().unwrap();
        let theirs = NewInterfaceEndpoint {
            vpc: subnet.vpc.clone(),
            service: "com.amazonaws.us-east-2.sts".into(),
            subnets: vec![subnet.id.clone()],
            group: world
                .groups
                .iter()
                .find(|group| group.is_default())
                .unwrap()
                .id
                .clone(),
            private_dns: true,
            tags: Tags::from([(names::owner_key("c"), names::OWNED.into())]),
        };
        operator
            .account
            .meddle(Ec2Write::CreateInterfaceEndpoint(theirs))
            .unwrap();
        for listed in ["", "sts", ""] {
            annotate(&operator, ENDPOINTS, listed);
            let writes = rest(&mut operator).await;
            assert!(
                writes.iter().all(|write| !write.contains("VpcEndpoint")),
                "{writes:?}"
            );
        }
    });
}

#[test]
fn a_misspelt_annotation_is_named_in_an_event() {
    run(async {
        let mut operator = cluster(json!({}), &[("slackwater/nat-gateway", "single")]);
        operator.update_core_cluster(|cluster| {
            cluster["metadata"]["annotations"] =
                json!({"slackwater/require-aproval": "true", PRUNE: "true"})
        });
        operator.settle().await;
        let warnings = format!("{:?}", operator.warnings());
        assert_says(&warnings, "Did you mean slackwater/nat-gateways?");
        assert_says(&warnings, "Did you mean slackwater/require-approval?");
        assert_says(&warnings, "put it on the AWSCluster");
    });
}

#[test]
fn tables_that_others_gateway_endpoint_does_not_serve_get_one_of_ours() {
    run(async {
        let mut operator = in_service(json!({}), &[]).await;
        let table = operator
            .account
            .truth()
            .route_tables
            .iter()
            .find(|table| !table.main)
            .unwrap()
            .clone();
        let create = Ec2Write::CreateEndpoint {
            vpc: table.vpc,
            service: "com.amazonaws.us-east-2.s3".into(),
            tags: Tags::new(),
        };
        let endpoint = operator.account.meddle(create).unwrap().id.unwrap().typed();
        operator
            .account
            .meddle(Ec2Write::RouteToEndpoint {
                endpoint,
                tables: vec![table.id],
            })
            .unwrap();

        annotate(&operator, ENDPOINTS, "s3");
        assert_eq!(
            rest(&mut operator).await,
            ["CreateVpcEndpoint", "ModifyVpcEndpoint"]
        );
        let world = operator.account.truth();
        let mut served: Vec<_> = world
            .endpoints
            .iter()
            .map(|endpoint| endpoint.route_tables.len())
            .collect();
        served.sort_unstable();
        assert_eq!(served, [1, 3]);
    });
}

#[test]
fn a_route_stays_while_the_api_cannot_admit_its_new_gateway() {
    run(async {
        let mut operator = in_service(json!({}), &[(NAT, "single")]).await;
        watch(&operator);
        annotate(&operator, NAT, "per-zone");
        let withheld = operator.plan().await.withheld;
        assert!(withheld.is_empty(), "{withheld:?}");

        operator.account.set_habits(Habits {
            denied: ["ec2:AuthorizeSecurityGroupIngress"].into(),
            ..Habits::default()
        });
        for _ in 0..2 {
            operator.reconcile().await;
            sleep(Duration::from_secs(600)).await;
        }
        assert_eq!(live_nats(&operator.account.truth()), 2);

        operator.account.set_habits(Habits::default());
        assert_eq!(
            rest(&mut operator).await,
            ["AuthorizeSecurityGroupIngress", "ReplaceRoute"]
        );
    });
}

/// A cluster may come into service between two attempts at one gateway.
#[test]
fn a_gateways_token_is_the_same_before_and_in_service() {
    run(async {
        let mut operator = in_service(json!({}), &[(NAT, "single")]).await;
        annotate(&operator, NAT, "per-zone");
        rest(&mut operator).await;
        let mut checked = 0;
        for write in operator.account.writes() {
            if let Write::Ec2(Ec2Write::CreateNat(new)) = &write
                && let Repeat::Token { seed, .. } = write.repeat()
            {
                assert_eq!(seed, format!("nat {} {}", new.vpc, new.zone));
                checked += 1;
            }
        }
        assert_eq!(checked, 2);
    });
}
