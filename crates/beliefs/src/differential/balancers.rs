//! The writes of both APIs of Elastic Load Balancing.

use slackwater_plan::model::balancer_attribute::*;
use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::*;

use super::machines::launch;
use super::trial::{Trial, tags};
use crate::ground::{self, named};

/// What a load balancer needs: subnets in two zones, two groups and a running instance.
struct Site {
    vpc: Id<Vpc>,
    subnets: [Id<Subnet>; 2],
    groups: [Id<SecurityGroup>; 2],
    instance: Id<Instance>,
}

async fn site(trial: &mut Trial<'_>) -> Site {
    let vpc = trial.vpc(None).await;
    trial.gateway(&vpc, GatewayKind::Internet).await;
    let subnets = [
        trial.subnet(&vpc, 0, 0).await,
        trial.subnet(&vpc, 1, 1).await,
    ];
    let groups = [
        trial.group(&vpc, "one").await,
        trial.group(&vpc, "other").await,
    ];
    let instance = trial
        .create(Ec2Write::Launch(launch(
            trial.ground,
            &vpc,
            &subnets[0],
            &groups[0],
        )))
        .await;
    trial.end_delay("instance").await;
    Site {
        vpc,
        subnets,
        groups,
        instance,
    }
}

fn check(protocol: &str, healthy: i32) -> HealthCheck {
    let timing = CheckTiming {
        interval: 10,
        timeout: 5,
        healthy,
        unhealthy: 3,
    };
    HealthCheck::new(protocol, "6443", Some("/readyz"), timing)
}

async fn target_group(
    trial: &mut Trial<'_>,
    site: &Site,
    name: &str,
    protocol: &str,
) -> Id<TargetGroup> {
    let new = NewTargetGroup {
        name: ground::name(name),
        vpc: site.vpc.clone(),
        port: 6443,
        ipv6: false,
        check: check(protocol, 5),
        tags: named(name),
    };
    trial.create(ElbWrite::CreateTargetGroup(new)).await
}

pub async fn network(trial: &mut Trial<'_>) {
    let site = site(trial).await;
    let mut placements = Vec::new();
    for subnet in site.subnets.clone() {
        let address = Some(trial.address(None).await);
        placements.push(Placement { subnet, address });
    }
    let new = NewBalancer {
        name: ground::name("api"),
        kind: BalancerKind::Network,
        vpc: site.vpc.clone(),
        internal: false,
        dualstack: false,
        placements: placements[..1].to_vec(),
        groups: site.groups[..1].to_vec(),
        tags: named("api"),
    };
    let internal = NewBalancer {
        name: ground::name("internal"),
        internal: true,
        dualstack: trial.is_in_sandbox(),
        placements: vec![Placement {
            subnet: site.subnets[0].clone(),
            address: None,
        }],
        groups: Vec::new(),
        ..new.clone()
    };
    trial.write(ElbWrite::CreateBalancer(internal)).await;
    let balancer: Id<LoadBalancer> = trial.create(ElbWrite::CreateBalancer(new)).await;
    trial.end_delay("balancer").await;
    let attributes = tags(CROSS_ZONE, "true");
    trial
        .write(ElbWrite::SetBalancerAttributes {
            balancer: balancer.clone(),
            attributes,
        })
        .await;
    trial
        .write(ElbWrite::SetSubnets {
            balancer: balancer.clone(),
            placements,
        })
        .await;
    let groups = site.groups[1..].to_vec();
    trial
        .write(ElbWrite::SetGroups {
            balancer: balancer.clone(),
            groups,
        })
        .await;
    listeners(trial, &site, balancer).await;
}

/// Ends by deleting the load balancer while it has a listener, and a target group while it has a target.
async fn listeners(trial: &mut Trial<'_>, site: &Site, balancer: Id<LoadBalancer>) {
    let first = target_group(trial, site, "first", "TCP").await;
    let group = target_group(trial, site, "second", "HTTPS").await;
    let attributes = tags(PRESERVE_CLIENT_IP, "false");
    trial
        .write(ElbWrite::SetTargetGroupAttributes {
            group: group.clone(),
            attributes,
        })
        .await;
    for check in [check("TCP", 2), check("HTTP", 3)] {
        trial
            .write(ElbWrite::SetHealthCheck {
                group: group.clone(),
                check,
            })
            .await;
    }

    let new_listener = |port| {
        ElbWrite::CreateListener(NewListener {
            balancer: balancer.clone(),
            port,
            target_group: first.clone(),
            tags: named("listener"),
        })
    };
    let listener: Id<Listener> = trial.create(new_listener(6443)).await;
    let extra = trial.create(new_listener(9345)).await;
    for on in [
        Handle::new(Kind::LoadBalancer, &balancer),
        group.handle(),
        listener.handle(),
    ] {
        trial
            .write(ElbWrite::Tag {
                on: on.clone(),
                tags: tags("team", "a"),
            })
            .await;
        trial
            .write(ElbWrite::Untag {
                on,
                keys: ["team".into()].into(),
            })
            .await;
    }
    trial
        .write(ElbWrite::RedirectListener {
            listener,
            target_group: group.clone(),
        })
        .await;
    trial.write(ElbWrite::DeleteListener(extra)).await;

    let instance = site.instance.clone();
    let register = ElbWrite::Register {
        group: group.clone(),
        instance: instance.clone(),
    };
    trial.write(register.clone()).await;
    trial
        .write(ElbWrite::Deregister {
            group: group.clone(),
            instance,
        })
        .await;
    trial.write(register).await;

    trial.write(ElbWrite::DeleteBalancer(balancer)).await;
    trial.write(ElbWrite::DeleteTargetGroup(group)).await;
}

pub async fn classic(trial: &mut Trial<'_>) {
    let site = site(trial).await;
    let new = NewClassicBalancer {
        name: ground::name("api"),
        vpc: site.vpc.clone(),
        internal: false,
        subnets: site.subnets[..1].to_vec(),
        groups: site.groups[..1].to_vec(),
        ports: (443, 6443),
        tags: named("api"),
    };
    let id: Id<LoadBalancer> = trial.create(ClassicWrite::CreateBalancer(new)).await;
    let register = ClassicWrite::Register {
        balancer: id.clone(),
        instance: site.instance.clone(),
    };
    let writes = [
        ClassicWrite::Tag {
            balancer: id.clone(),
            tags: tags("team", "a"),
        },
        ClassicWrite::Untag {
            balancer: id.clone(),
            keys: ["team".into()].into(),
        },
        ClassicWrite::SetAttributes {
            balancer: id.clone(),
            attributes: tags(CROSS_ZONE, "true"),
        },
        ClassicWrite::SetAttributes {
            balancer: id.clone(),
            attributes: tags(IDLE_TIMEOUT, "600"),
        },
        ClassicWrite::SetGroups {
            balancer: id.clone(),
            groups: site.groups[1..].to_vec(),
        },
        ClassicWrite::SetHealthCheck {
            balancer: id.clone(),
            check: check("HTTPS", 5),
        },
        ClassicWrite::SetHealthCheck {
            balancer: id.clone(),
            check: check("SSL", 2),
        },
        ClassicWrite::JoinSubnets {
            balancer: id.clone(),
            subnets: site.subnets[1..].to_vec(),
        },
        ClassicWrite::LeaveSubnets {
            balancer: id.clone(),
            subnets: site.subnets[..1].to_vec(),
        },
        ClassicWrite::AddListener {
            balancer: id.clone(),
            ports: (8443, 6443),
        },
        register.clone(),
        ClassicWrite::Deregister {
            balancer: id.clone(),
            instance: site.instance,
        },
        register,
        ClassicWrite::DeleteBalancer(id),
    ];
    for write in writes {
        trial.write(write).await;
    }
}
