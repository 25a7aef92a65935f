//! Ignition data that goes through the cluster's bucket.

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_sim::{Operator, assert_same, facts, run};

use crate::support::*;

const PUT: &str = "s3:PutObject";

fn with_bucket(bucket: Value) -> Operator {
    let mut cluster = cluster_spec();
    cluster["s3Bucket"] = bucket;
    unbuilt(1, cluster, &[("ignition", json!({"version": "3.4"}))])
}

fn plain_bucket() -> Value {
    json!({"name": "data", "controlPlaneIAMInstanceProfile": "a", "nodesIAMInstanceProfiles": ["b"]})
}

fn objects(operator: &Operator) -> Vec<StoredData> {
    operator
        .account
        .truth()
        .stored_data
        .iter()
        .cloned()
        .collect()
}

#[test]
fn the_object_is_renewed_before_it_can_expire_and_goes_with_the_pool() {
    run(async {
        let mut operator = with_bucket(plain_bucket());
        let empty = facts(&operator.account.truth());
        rest(&mut operator).await;
        // `printf '{"ignition": {"version": "3.4.0"}}' | sha256sum`
        let path = "data/machine-pool/workers/d8636f1e83cff0947ca63c1149600f6c29d7a3564a8ca44601748268c0ffddc3";
        assert_eq!(objects(&operator)[0].id.to_string(), path);

        let before = operator.account.writes().len();
        operator
            .run_controller(tokio::time::sleep(25 * 60 * MINUTE))
            .await;
        assert_eq!(actions_since(&operator, before), [PUT, PUT]);

        operator.destroy().await;
        tokio::time::sleep(10 * MINUTE).await;
        assert_same(
            &facts(&operator.account.truth()),
            &empty,
            "something is left",
        );
    });
}

#[test]
fn only_the_data_of_the_last_two_versions_stays() {
    run(async {
        let mut operator = with_bucket(plain_bucket());
        rest(&mut operator).await;
        for data in ["{\"a\": 1}", "{\"a\": 2}", "{\"a\": 3}"] {
            operator.set_ignition_data(data);
            assert!(!rest(&mut operator).await.contains(&REFRESH));
        }
        assert_eq!((count(&operator, PUT), objects(&operator).len()), (4, 2));
    });
}

#[test]
fn a_signed_url_is_renewed_at_half_of_its_life_and_replaces_no_node() {
    run(async {
        let mut operator = with_bucket(json!({"name": "data", "presignedURLDuration": "1h"}));
        rest(&mut operator).await;
        let before = operator.node_ids();
        operator
            .run_controller(tokio::time::sleep(125 * MINUTE))
            .await;
        assert_eq!(count(&operator, VERSION), 4);
        assert_eq!(operator.node_ids(), before);
    });
}

#[test]
fn old_data_goes_however_often_the_url_is_renewed() {
    run(async {
        let mut operator = with_bucket(json!({"name": "data", "presignedURLDuration": "4m"}));
        for data in ["{\"a\": 1}", "{\"a\": 2}", "{\"a\": 3}"] {
            operator.set_ignition_data(data);
            operator.run_for(20 * MINUTE, |_| {}).await;
        }
        assert_eq!(objects(&operator).len(), 1);
    });
}
