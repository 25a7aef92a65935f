//! The three faults of CAPA that this design rules out, and the property behind the second.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use slackwater_plan::names;
use slackwater_plan::write::{Ec2Write, Write};
use slackwater_sim::{Account, Operator, facts, run, specs};

fn rule(port: u16, sources: Value) -> Value {
    let mut rule = json!({"description": "d", "protocol": "tcp", "fromPort": port, "toPort": port});
    rule.as_object_mut()
        .unwrap()
        .extend(sources.as_object().unwrap().clone());
    rule
}

async fn settled(edits: Vec<(&str, Value)>) -> Operator {
    let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
    for (field, value) in edits {
        operator.edit(field, value);
    }
    operator.settle().await;
    operator
}

#[test]
fn the_rules_of_both_load_balancers_reach_the_group() {
    let second = json!({"name": "b", "loadBalancerType": "nlb", "scheme": "internal", "ingressRules": [rule(2, json!({"cidrBlocks": ["192.0.2.0/24"]}))]});
    let first = json!([rule(1, json!({"cidrBlocks": ["192.0.2.0/24"]}))]);
    let facts = run(async {
        facts(
            &settled(vec![
                ("controlPlaneLoadBalancer.ingressRules", first),
                ("secondaryControlPlaneLoadBalancer", second),
            ])
            .await
            .account
            .truth(),
        )
    });
    for port in [1, 2] {
        assert!(facts.iter().any(|fact| fact.contains(&format!(
            "c-apiserver-lb lets in tcp {port} from 192.0.2.0/24"
        ))));
    }
}

#[test]
fn rules_with_several_sources_roles_or_no_ports_are_written_once() {
    run(async {
        let esp = json!({"description": "ESP", "protocol": "50", "fromPort": -1, "toPort": 65535, "sourceSecurityGroupRoles": ["node", "lb"]});
        let rules = json!([
            rule(
                1,
                json!({"cidrBlocks": ["192.0.2.0/24", "198.51.100.0/24"]})
            ),
            esp
        ]);
        let mut operator = settled(vec![("network.additionalNodeIngressRules", rules)]).await;
        let writes = operator.account.writes().len();
        operator.restart();
        operator.settle().await;
        assert_eq!(operator.account.writes().len(), writes);
    });
}

#[test]
fn subnets_that_we_make_are_owned_and_an_old_shared_is_corrected() {
    run(async {
        let mut operator = settled(Vec::new()).await;
        let values = |operator: &Operator| {
            operator
                .account
                .truth()
                .subnets
                .iter()
                .map(|subnet| subnet.tags[&names::cloud_key("c")].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(values(&operator), ["owned"; 6]);
        operator.account.tamper(|world| {
            world.subnets.update_where(
                |_| true,
                |subnet| {
                    subnet.tags.insert(names::cloud_key("c"), "shared".into());
                },
            )
        });
        operator.restart();
        operator.settle().await;
        assert_eq!(values(&operator), ["owned"; 6]);
    });
}

#[test]
fn borrowed_subnets_are_shared_even_if_additional_tags_say_owned() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.edit("network", specs::lend_vpc(&operator.account));
        operator.edit(
            "additionalTags",
            json!({"kubernetes.io/cluster/c": "owned"}),
        );
        tokio::time::sleep(std::time::Duration::from_secs(200)).await;
        operator.settle().await;
        assert!(
            operator
                .account
                .truth()
                .subnets
                .iter()
                .all(|subnet| names::has(&subnet.tags, &names::cloud_key("c"), "shared"))
        );
    });
}

#[test]
fn a_changed_rule_is_granted_before_the_old_one_is_revoked() {
    run(async {
        let mut operator = settled(vec![(
            "network.additionalNodeIngressRules",
            json!([rule(1, json!({"cidrBlocks": ["192.0.2.0/25"]}))]),
        )])
        .await;
        let before = operator.account.writes().len();
        operator.edit(
            "network.additionalNodeIngressRules",
            json!([rule(1, json!({"cidrBlocks": ["192.0.2.0/24"]}))]),
        );
        operator.settle().await;
        assert!(matches!(
            operator.account.writes()[before..],
            [
                Write::Ec2(Ec2Write::Grant { .. }),
                Write::Ec2(Ec2Write::Revoke { .. })
            ]
        ));
    });
}

/// The same access in other words: one source to a rule, some twice, host bits set, ports that do not count changed.
fn respell(rules: &Value, rng: &mut fastrand::Rng) -> Value {
    let mut spelled = Vec::new();
    for rule in rules.as_array().unwrap() {
        let field = ["cidrBlocks", "sourceSecurityGroupRoles"]
            .into_iter()
            .find(|field| {
                rule[field]
                    .as_array()
                    .is_some_and(|sources| !sources.is_empty())
            });
        let parts = field.map_or(vec![rule.clone()], |field| {
            let part = |source: &Value| {
                let mut part = rule.clone();
                part[field] = json!([source.as_str().unwrap().replace(".0/24", ".99/24")]);
                part
            };
            rule[field].as_array().unwrap().iter().map(part).collect()
        });
        for mut part in parts {
            if part["protocol"] == "50" {
                part["toPort"] = rng.u16(..).into();
            }
            spelled.extend(std::iter::repeat_n(part, rng.usize(1..3)));
        }
    }
    rng.shuffle(&mut spelled);
    spelled.into()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn after_apply_the_plan_is_empty_however_the_rules_are_spelled(seed: u64) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let fields = ["network.additionalNodeIngressRules", "network.additionalControlPlaneIngressRules", "controlPlaneLoadBalancer.ingressRules"];
        let lists = fields.map(|field| (field, specs::random_rules(rng)));
        let plans = run(async {
            let mut operator = Operator::new(&Account::new(seed), "c", specs::random(rng, None));
            for (field, rules) in &lists {
                operator.edit(field, rules.clone());
            }
            operator.settle().await;
            let first = operator.plan().await;
            for (field, rules) in &lists {
                operator.edit(field, respell(rules, rng));
            }
            [first, operator.plan().await]
        });
        prop_assert!(plans.iter().all(|plan| plan.is_settled()), "{plans:?}");
    }
}
