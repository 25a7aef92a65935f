//! A pool that CAPA has managed: no note on its versions, no record on the object.

use serde_json::json;
use slackwater_api::{keys, metadata};
use slackwater_plan::model::*;
use slackwater_sim::{Operator, run};

use crate::support::*;

/// Its instances run versions that are long gone.
async fn left_by_capa() -> Operator {
    let mut operator = built(&[("additionalTags", json!({"team": "a"}))]).await;
    operator.account.tamper(|world| {
        world.templates.update_where(
            |_| true,
            |template| {
                template.latest.number = 412;
                template.latest.description.clear();
            },
        );
    });
    operator.update_pool(POOL, |pool| {
        metadata::remove_annotation(pool, keys::APPLIED_POOL)
    });
    operator.restart();
    operator
}

fn approve(operator: &Operator) {
    operator.update_pool(POOL, |pool| {
        metadata::annotate(pool, keys::APPROVE_TAKEOVER, "true".into())
    });
}

#[test]
fn nothing_is_written_even_if_a_newer_image_is_out() {
    run(async {
        let mut operator = left_by_capa().await;
        publish_image(&operator, "ami-3", "1.34.0");
        assert_eq!(rest(&mut operator).await, [""; 0]);
        assert!(metadata::annotation(&operator.pool(POOL), keys::APPLIED_POOL).is_some());
    });
}

#[test]
fn volumes_that_capa_never_applied_make_a_version_and_no_roll() {
    run(async {
        let mut operator = left_by_capa().await;
        operator.edit_pool(POOL, "awsLaunchTemplate.rootVolume", json!({"size": 40}));
        assert_eq!(rest(&mut operator).await, [""; 0]);
        approve(&operator);
        assert_eq!(rest(&mut operator).await, [VERSION]);
        operator.edit_pool(POOL, "awsLaunchTemplate.rootVolume", json!({"size": 50}));
        assert!(rest(&mut operator).await.contains(&REFRESH));
    });
}

#[test]
fn a_held_pool_scales_and_gets_its_token_and_the_edit_waits() {
    run(async {
        let mut operator = left_by_capa().await;
        operator.edit_pool(POOL, TYPE, json!("m7i.large"));
        operator.set_cloud_init_data("a new token");
        operator.update_machine_pool(POOL, |pool| pool["spec"]["replicas"] = 4.into());
        assert_eq!(rest(&mut operator).await, [UPDATE, VERSION]);
        assert_eq!(listed(&operator).len(), 4);
        assert!(
            operator
                .nodes()
                .iter()
                .all(|node| node.instance_type == "m6i.large")
        );
        let held = condition(&operator, "TakeoverApproved");
        assert!(
            held.starts_with("False") && held.contains("which replaces 4 nodes"),
            "{held}"
        );

        approve(&operator);
        rest(&mut operator).await;
        assert!(
            operator
                .nodes()
                .iter()
                .all(|node| node.instance_type == "m7i.large")
        );
    });
}

#[test]
fn a_token_alone_holds_nothing() {
    run(async {
        let mut operator = left_by_capa().await;
        operator.set_cloud_init_data("a new token");
        assert_eq!(rest(&mut operator).await, [VERSION]);
        assert!(!was_warned(&operator, keys::APPROVE_TAKEOVER));
    });
}

#[test]
fn spot_options_win_over_the_market_that_capa_wrote_back() {
    run(async {
        let mut operator = left_by_capa().await;
        operator.edit_pool(POOL, "awsLaunchTemplate.marketType", json!("OnDemand"));
        rest(&mut operator).await;
        operator.edit_pool(POOL, "awsLaunchTemplate.spotMarketOptions", json!({}));
        assert!(rest(&mut operator).await.contains(&REFRESH));
        assert_eq!(
            template(&operator).latest.data.market,
            Market::Spot { max_price: None }
        );
        assert!(operator.pool(POOL)["spec"]["awsLaunchTemplate"]["marketType"].is_null());
        assert_eq!(rest(&mut operator).await, [""; 0]);
    });
}
