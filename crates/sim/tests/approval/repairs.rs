//! The controller tells the repair of drift from the work that an edit asks for.

use std::time::Duration;

use serde_json::json;
use slackwater_api::metadata;
use slackwater_sim::{Account, Operator, run, specs};
use tokio::time::sleep;

use crate::support::*;

const TWO_CHECKS: Duration = Duration::from_secs(1500);

#[test]
fn only_what_others_changed_counts_as_a_repair() {
    run(async {
        let mut operator = Operator::new(&Account::new(1), "c", specs::nlb());
        operator.add_control_plane_machine("m", plain_machine());
        operator.add_pool(
            "p",
            2,
            json!({"minSize": 1, "maxSize": 3, "awsLaunchTemplate": plain_machine()}),
        );
        let script = async {
            sleep(TWO_CHECKS).await;
            operator.edit("additionalTags", json!({"team": "a"}));
            operator.edit_pool("p", "maxSize", json!(5));
            operator.set_cloud_init_data("#cloud-config\nanother token");
            sleep(TWO_CHECKS).await;
            assert_eq!(operator.take_repairs(), [""; 0]);

            // An edit that asks for nothing hides no drift.
            admit_port(&operator.account, 23);
            operator.update(|object| metadata::annotate(object, "example.com/note", "x".into()));
            sleep(TWO_CHECKS).await;
            assert_eq!(
                operator.take_repairs(),
                [r#"update security group c-node: - tcp 23 from 192.0.2.0/24 "by hand""#]
            );

            take_groups_off_the_machine(&operator.account);
            sleep(TWO_CHECKS).await;
            assert_eq!(operator.take_repairs().len(), 1);
        };
        operator.run_controller(script).await;
    });
}
