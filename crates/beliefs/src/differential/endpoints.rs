//! The writes of interface endpoints.

use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{Ec2Deletion, Ec2Write, EndpointChange, NewInterfaceEndpoint};

use super::trial::{Trial, tags};
use crate::ground::named;

pub async fn interface(trial: &mut Trial<'_>) {
    let vpc = trial.vpc(None).await;
    let attributes = tags(attribute::DNS_HOSTNAMES, "true");
    trial
        .write(Ec2Write::SetVpcAttributes {
            vpc: vpc.clone(),
            attributes,
        })
        .await;
    let first = trial.subnet(&vpc, 0, 0).await;
    let second = trial.subnet(&vpc, 1, 1).await;
    let group = trial.group(&vpc, "one").await;
    let other_group = trial.group(&vpc, "other").await;

    let new = NewInterfaceEndpoint {
        vpc,
        service: format!("com.amazonaws.{}.sts", trial.ground.region),
        subnets: vec![first.clone()],
        group,
        private_dns: false,
        tags: named("endpoint"),
    };
    let endpoint: Id<Endpoint> = trial.create(Ec2Write::CreateInterfaceEndpoint(new)).await;
    trial.end_delay("endpoint").await;
    let change = EndpointChange {
        joined: vec![second],
        left: vec![first],
        added_group: Some(other_group),
        turns_on_private_dns: true,
    };
    trial
        .write(Ec2Write::ChangeEndpoint {
            endpoint: endpoint.clone(),
            change,
        })
        .await;

    trial.write(Ec2Deletion::Endpoint(endpoint)).await;
}
