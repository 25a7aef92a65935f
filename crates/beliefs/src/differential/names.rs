//! The writes of Route 53. They need a zone, which no write of ours makes.

use serde_json::json;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::{DnsWrite, ElbWrite, NewAliases, NewBalancer, Placement, RecordPlace};

use super::trial::Trial;
use crate::ground::{self, named};

pub async fn names(trial: &mut Trial<'_>) {
    let home = trial.vpc(None).await;
    let vpc = trial.vpc(None).await;
    let subnet = trial.subnet(&vpc, 0, 0).await;
    let request = json!({"Name": "corp.test", "CallerReference": "trial", "VPC": {"VPCRegion": trial.ground.region, "VPCId": home.known()}});
    let reply = trial
        .ground
        .sandbox
        .as_ref()
        .unwrap()
        .aws("route53:CreateHostedZone", request);
    let zone: Id<HostedZone> = Id::new(
        reply["HostedZone"]["Id"]
            .as_str()
            .unwrap()
            .trim_start_matches("/hostedzone/"),
    );
    trial
        .write(DnsWrite::Associate {
            zone: zone.clone(),
            vpc: vpc.clone(),
        })
        .await;

    let mut targets = Vec::new();
    for (name, ipv6) in [("first", true), ("second", false)] {
        let new = NewBalancer {
            name: ground::name(name),
            kind: BalancerKind::Network,
            vpc: vpc.clone(),
            internal: true,
            dualstack: ipv6,
            placements: vec![Placement {
                subnet: subnet.clone(),
                address: None,
            }],
            groups: Vec::new(),
            tags: named(name),
        };
        let id = trial.create(ElbWrite::CreateBalancer(new)).await;
        let target = AliasTarget::of(trial.seen.balancers.get(&id).unwrap()).unwrap();
        targets.push(NewAliases {
            target,
            ipv6,
            balancer: name.into(),
        });
    }
    let [first, second] = targets.try_into().unwrap();

    let at = RecordPlace {
        zone: zone.clone(),
        name: "api.corp.test".into(),
    };
    let claim = NameClaim::new("trial", &vpc);
    let writes = [
        DnsWrite::CreateRecord {
            at: at.clone(),
            claim: claim.clone(),
            new: first.clone(),
        },
        DnsWrite::MoveRecord {
            at: at.clone(),
            old: first.aliases(),
            new: second.clone(),
        },
        DnsWrite::DeleteRecord {
            at,
            claim,
            old: second.aliases(),
        },
        DnsWrite::Disassociate { zone, vpc },
    ];
    for write in writes {
        trial.write(write).await;
    }
}
