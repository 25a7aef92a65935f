//! What any [`Cloud`] must do. It runs against both the simulation and the sandbox, so that they cannot drift apart.

use std::time::Duration;

use slackwater_engine::{Class, Cloud};
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Tags, Traffic};
use slackwater_plan::write::*;

struct Trial<'a>(&'a dyn Cloud);

impl Trial<'_> {
    async fn make<T>(&self, write: &(impl Into<Write> + Clone), token: Option<&str>) -> Id<T> {
        let write = write.clone().into();
        Id::from_raw(self.0.write(&write, token).await.unwrap().id.unwrap())
    }

    async fn done(&self, write: impl Into<Write>) {
        let write = write.into();
        self.0
            .write(&write, None)
            .await
            .unwrap_or_else(|error| panic!("{write:?}: {error}"));
    }

    async fn refused(&self, write: impl Into<Write>, token: Option<&str>, class: Class) {
        let write = write.into();
        assert_eq!(
            self.0
                .write(&write, token)
                .await
                .map_err(|error| error.class),
            Err(class),
            "{write:?}"
        );
    }

    async fn read(&self, query: Query) -> Inventory {
        self.0.read(&query).await.unwrap().answer(&query)
    }

    async fn reach(&self, milestone: Milestone) {
        while milestone.progress(&self.read(milestone.query()).await) == Progress::NotYet {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

fn tags() -> Tags {
    [(
        slackwater_plan::names::owner_key("contract"),
        "owned".into(),
    )]
    .into()
}

/// The cloud must be an empty account in us-east-2.
pub async fn check(cloud: &dyn Cloud) {
    let trial = Trial(cloud);
    let create_vpc = Ec2Write::CreateVpc {
        ipv4: RangeSource::Given {
            cidr: Cidr::DEFAULT_VPC,
            pool: None,
        },
        ipv6: None,
        tags: tags(),
    };
    let (vpc, twin): (Id<Vpc>, Id<Vpc>) = (
        trial.make(&create_vpc, None).await,
        trial.make(&create_vpc, None).await,
    );
    let owned = trial
        .read(Query::list(Kind::Vpc, [Key::Owner("contract".into())]))
        .await;
    assert_eq!(
        owned.vpcs.iter().count(),
        2,
        "a repeated CreateVpc makes a second VPC"
    );
    trial.done(Ec2Deletion::Vpc(twin.clone())).await;
    trial
        .refused(Ec2Deletion::Vpc(twin.clone()), None, Class::NotYet)
        .await;
    assert_eq!(
        trial.read(Query::one(&twin.handle())).await,
        Inventory::default(),
        "what is gone is no error"
    );

    let zone = "us-east-2a".to_owned();
    let create_subnet = Ec2Write::CreateSubnet(NewSubnet {
        vpc: vpc.clone(),
        zone,
        cidr: "10.0.0.0/24".parse().ok(),
        ipv6: None,
        tags: tags(),
    });
    let subnet: Id<Subnet> = trial.make(&create_subnet, None).await;
    trial.refused(create_subnet, None, Class::Conflict).await;
    trial
        .refused(Ec2Deletion::Vpc(vpc.clone()), None, Class::Blocked)
        .await;
    let gateway = trial
        .make(
            &Ec2Write::CreateGateway {
                kind: GatewayKind::Internet,
                vpc: None,
                tags: tags(),
            },
            None,
        )
        .await;
    trial
        .done(Ec2Write::AttachGateway {
            gateway: gateway.clone(),
            vpc: vpc.clone(),
        })
        .await;
    trial
        .refused(
            Ec2Write::AttachGateway {
                gateway: gateway.clone(),
                vpc: vpc.clone(),
            },
            None,
            Class::Conflict,
        )
        .await;

    check_rules(&trial, &vpc).await;
    check_nat(&trial, &vpc, &subnet, &gateway).await;
    check_balancers(&trial, &vpc, &subnet).await;
}

async fn check_rules(trial: &Trial<'_>, vpc: &Id<Vpc>) {
    let create = |name: &str| Ec2Write::CreateGroup {
        vpc: vpc.clone(),
        name: name.into(),
        description: "d".into(),
        tags: tags(),
    };
    let (group, other): (Id<SecurityGroup>, _) = (
        trial.make(&create("one"), None).await,
        trial.make(&create("two"), None).await,
    );
    trial.refused(create("one"), None, Class::Conflict).await;
    let rule = |protocol, source| {
        (
            Rule {
                traffic: Traffic::new(protocol, -1, -1).unwrap(),
                source,
            },
            "text".to_owned(),
        )
    };
    let rules = vec![
        rule("50", Source::Group(other.clone())),
        rule("50", Source::Cidr(Cidr::ANY_V4)),
        rule("58", Source::Cidr(Cidr::ANY_V6)),
    ];
    trial
        .done(Ec2Write::Grant {
            group: group.clone(),
            rules: rules.clone(),
        })
        .await;
    let fresh = rule("4", Source::Cidr(Cidr::ANY_V4));
    trial
        .refused(
            Ec2Write::Grant {
                group: group.clone(),
                rules: vec![fresh.clone(), rules[0].clone()],
            },
            None,
            Class::Conflict,
        )
        .await;
    trial
        .refused(
            Ec2Write::Revoke {
                group: group.clone(),
                rules: vec![rules[0].0.clone(), fresh.0],
            },
            None,
            Class::Conflict,
        )
        .await;
    let read = trial.read(Query::one(&group.handle())).await;
    assert_eq!(
        read.groups.get(&group).unwrap().ingress,
        rules.into_iter().collect(),
        "rules read back as sent, and a refused batch changes none"
    );
    trial
        .refused(
            Ec2Deletion::SecurityGroup(other.clone()),
            None,
            Class::Blocked,
        )
        .await;
}

async fn check_nat(trial: &Trial<'_>, vpc: &Id<Vpc>, subnet: &Id<Subnet>, gateway: &Id<Gateway>) {
    let allocate = Ec2Write::AllocateAddress {
        pool: None,
        tags: tags(),
    };
    let (address, spare): (Id<Address>, _) = (
        trial.make(&allocate, None).await,
        trial.make(&allocate, None).await,
    );
    let new = NewNat {
        vpc: vpc.clone(),
        zone: String::new(),
        subnet: subnet.clone(),
        address: address.clone(),
        replaces: None,
        tags: tags(),
    };
    let create = Ec2Write::CreateNat(new.clone());
    let nat: Id<NatGateway> = trial.make(&create, Some("token")).await;
    assert_eq!(
        nat,
        trial.make(&create, Some("token")).await,
        "a token makes one gateway"
    );
    trial
        .refused(
            Ec2Write::CreateNat(NewNat {
                address: spare,
                ..new
            }),
            Some("token"),
            Class::TokenMismatch,
        )
        .await;
    trial.reach(Milestone::Ready(nat.handle())).await;

    let table = trial
        .make(
            &Ec2Write::CreateRouteTable {
                vpc: vpc.clone(),
                meant_for: subnet.clone(),
                tags: tags(),
            },
            Some("table"),
        )
        .await;
    let route = |replace| Ec2Write::SetRoute {
        table: table.clone(),
        destination: Cidr::ANY_V4,
        target: RouteTarget::Nat(nat.clone()),
        replace,
    };
    trial.refused(route(true), None, Class::Conflict).await;
    trial.done(route(false)).await;
    trial.refused(route(false), None, Class::Conflict).await;
    trial
        .done(Ec2Write::AssociateRouteTable {
            table: table.clone(),
            subnet: subnet.clone(),
        })
        .await;
    for held in [
        Ec2Deletion::Address(address.clone()),
        Ec2Deletion::Subnet(subnet.clone()),
        Ec2Deletion::RouteTable(table.clone()),
    ] {
        trial.refused(held, None, Class::Blocked).await;
    }
    trial
        .refused(
            Ec2Write::DetachGateway {
                gateway: gateway.clone(),
                vpc: vpc.clone(),
            },
            None,
            Class::Blocked,
        )
        .await;

    trial.done(Ec2Deletion::NatGateway(nat.clone())).await;
    trial.reach(Milestone::Gone(nat.handle())).await;
    assert!(
        trial
            .0
            .write(&create.into(), Some("token"))
            .await
            .unwrap()
            .dead,
        "a token outlives its gateway"
    );
    let tables = trial.read(Query::one(&table.handle())).await.route_tables;
    assert!(
        tables.get(&table).unwrap().routes[&Cidr::ANY_V4].blackhole,
        "a route outlives its gateway"
    );
    trial.done(Ec2Deletion::Address(address.clone())).await;
}

async fn check_balancers(trial: &Trial<'_>, vpc: &Id<Vpc>, subnet: &Id<Subnet>) {
    let create = ElbWrite::CreateBalancer(NewBalancer {
        name: "contract".into(),
        kind: BalancerKind::Network,
        vpc: vpc.clone(),
        internal: false,
        dualstack: false,
        placements: vec![Placement {
            subnet: subnet.clone(),
            address: None,
        }],
        groups: Vec::new(),

        tags: tags(),
    });
    let balancer: Id<LoadBalancer> = trial.make(&create, None).await;
    assert_eq!(
        balancer,
        trial.make(&create, None).await,
        "an identical create makes one load balancer"
    );
    let check = |healthy| {
        HealthCheck::new(
            "HTTPS",
            "6443",
            Some("/readyz"),
            CheckTiming {
                interval: 10,
                timeout: 10,
                healthy,
                unhealthy: 2,
            },
        )
    };
    let create = |healthy| {
        ElbWrite::CreateTargetGroup(NewTargetGroup {
            name: "t".into(),
            vpc: vpc.clone(),
            port: 6443,
            ipv6: false,
            check: check(healthy),
            tags: tags(),
        })
    };
    let group: Id<TargetGroup> = trial.make(&create(2), None).await;
    assert_eq!(group, trial.make(&create(2), None).await);
    trial.refused(create(3), None, Class::Conflict).await;
    let listen = ElbWrite::CreateListener(NewListener {
        balancer: balancer.clone(),
        port: 6443,
        target_group: group.clone(),
        tags: tags(),
    });
    assert_eq!(
        trial.make::<Listener>(&listen, None).await,
        trial.make(&listen, None).await
    );

    let read = trial
        .read(Query::list(Kind::TargetGroup, [Key::Parent(vpc.handle())]))
        .await
        .target_groups;
    let read = read.get(&group).unwrap();
    assert_eq!(
        (&read.check, &read.tags, &read.balancers),
        (&check(2), &tags(), &[balancer.clone()].into())
    );
    trial
        .refused(
            ElbWrite::DeleteTargetGroup(group.clone()),
            None,
            Class::Blocked,
        )
        .await;
    trial.done(ElbWrite::DeleteBalancer(balancer)).await;
    trial.done(ElbWrite::DeleteTargetGroup(group.clone())).await;
}
