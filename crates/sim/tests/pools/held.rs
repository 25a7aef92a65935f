//! A roll that waits for approval.

use serde_json::json;
use slackwater_sim::run;

use crate::support::*;

#[test]
fn a_held_roll_replaces_no_node_while_the_pool_scales_and_gets_its_tokens() {
    run(async {
        let mut operator = built(&[]).await;
        operator.require_approval();
        let nodes = operator.node_ids();
        let before = operator.account.writes().len();
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert_eq!(actions_since(&operator, before), [VERSION]);
        assert_eq!(
            operator.held(),
            [
                "roll pool workers, which replaces 3 nodes, because of awsLaunchTemplate.instanceType"
            ]
        );

        // What is approved now still holds after a restart, and once the pool has another size and another token.
        let answer = slackwater_api::approval::Held::of(&operator.pool(POOL))
            .unwrap()
            .answer;
        operator.restart();
        operator.update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = json!(4));
        operator.set_cloud_init_data("#cloud-config\nanother token");
        operator.run_for(30 * MINUTE, |_| {}).await;
        assert_eq!(count(&operator, VERSION), 2);
        assert_eq!(operator.node_ids().len(), 4);
        assert!(operator.node_ids().is_superset(&nodes));

        operator.update_pool(POOL, |pool| {
            pool["metadata"]["annotations"]["slackwater/approved"] = json!(answer)
        });
        operator.run_for(90 * MINUTE, |_| {}).await;
        assert_eq!(count(&operator, REFRESH), 1);
        assert!(operator.node_ids().is_disjoint(&nodes));
        assert_eq!(operator.held(), [""; 0]);
    });
}
