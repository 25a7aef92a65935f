//! What any [`Cloud`] must do. It runs against both the simulation and the sandbox, so that they cannot drift apart.

use std::time::Duration;

use slackwater_engine::{Class, Cloud};
use slackwater_plan::model::*;
use slackwater_plan::names;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Tags, Traffic};
use slackwater_plan::write::*;

const OWNER: &str = "contract";

/// The cloud must be an empty account in us-east-2.
pub async fn check(cloud: &dyn Cloud) {
    let aws = &Client(cloud);
    let vpc = check_vpc(aws).await;
    let subnet = check_subnet(aws, &vpc).await;
    let gateway = check_gateway(aws, &vpc).await;
    check_rules(aws, &vpc).await;
    check_nat(aws, &vpc, &subnet, &gateway).await;
    let balancer = check_balancer(aws, &vpc, &subnet).await;
    check_target_group(aws, &vpc, balancer).await;
}

struct Client<'a>(&'a dyn Cloud);

impl Client<'_> {
    async fn send(&self, write: impl Into<Write>, token: Option<&str>) -> Receipt {
        let write = write.into();
        let result = self.0.write(&write, token).await;
        result.unwrap_or_else(|error| panic!("{write:?}: {error}"))
    }

    async fn accepts(&self, write: impl Into<Write>) {
        self.send(write, None).await;
    }

    async fn make<T>(&self, write: impl Into<Write>) -> Id<T> {
        Id::from_raw(self.send(write, None).await.id.unwrap())
    }

    async fn make_with_token<T>(&self, write: impl Into<Write>, token: &str) -> Id<T> {
        Id::from_raw(self.send(write, Some(token)).await.id.unwrap())
    }

    async fn refuses(&self, write: impl Into<Write>, class: Class) {
        self.refuses_with(write, None, class).await;
    }

    async fn refuses_with(&self, write: impl Into<Write>, token: Option<&str>, class: Class) {
        let write = write.into();
        let result = self.0.write(&write, token).await;
        assert_eq!(result.map_err(|error| error.class), Err(class), "{write:?}");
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
    [(names::owner_key(OWNER), "owned".into())].into()
}

async fn check_vpc(aws: &Client<'_>) -> Id<Vpc> {
    let create = Ec2Write::CreateVpc {
        ipv4: RangeSource::Given {
            cidr: Cidr::DEFAULT_VPC,
            pool: None,
        },
        ipv6: None,
        tags: tags(),
    };
    let vpc = aws.make(create.clone()).await;
    let twin: Id<Vpc> = aws.make(create).await;
    let by_owner = Query::list(Kind::Vpc, [Key::Owner(OWNER.into())]);
    let count = aws.read(by_owner).await.vpcs.iter().count();
    assert_eq!(count, 2, "a repeated CreateVpc makes a second VPC");

    let delete_twin = Ec2Deletion::Vpc(twin.clone());
    aws.accepts(delete_twin.clone()).await;
    aws.refuses(delete_twin, Class::NotYet).await;
    let found = aws.read(Query::one(&twin.handle())).await;
    assert_eq!(found, Inventory::default(), "what is gone is no error");
    vpc
}

async fn check_subnet(aws: &Client<'_>, vpc: &Id<Vpc>) -> Id<Subnet> {
    let create = Ec2Write::CreateSubnet(NewSubnet {
        vpc: vpc.clone(),
        zone: "us-east-2a".into(),
        cidr: "10.0.0.0/24".parse().ok(),
        ipv6: None,
        tags: tags(),
    });
    let subnet = aws.make(create.clone()).await;
    aws.refuses(create, Class::Conflict).await;
    let delete_vpc = Ec2Deletion::Vpc(vpc.clone());
    aws.refuses(delete_vpc, Class::Blocked).await;
    subnet
}

async fn check_gateway(aws: &Client<'_>, vpc: &Id<Vpc>) -> Id<Gateway> {
    let create = Ec2Write::CreateGateway {
        kind: GatewayKind::Internet,
        vpc: None,
        tags: tags(),
    };
    let gateway = aws.make(create).await;
    let attach = Ec2Write::AttachGateway {
        gateway: gateway.clone(),
        vpc: vpc.clone(),
    };
    aws.accepts(attach.clone()).await;
    aws.refuses(attach, Class::Conflict).await;
    gateway
}

async fn check_rules(aws: &Client<'_>, vpc: &Id<Vpc>) {
    let create = |name: &str| Ec2Write::CreateGroup {
        vpc: vpc.clone(),
        name: name.into(),
        description: "d".into(),
        tags: tags(),
    };
    let group: Id<SecurityGroup> = aws.make(create("one")).await;
    let other = aws.make(create("two")).await;
    aws.refuses(create("one"), Class::Conflict).await;

    let rule = |protocol, source| Rule {
        traffic: Traffic::new(protocol, -1, -1).unwrap(),
        source,
    };
    let described = |rule| (rule, "text".to_owned());
    let grant = |rules: &[Rule]| Ec2Write::Grant {
        group: group.clone(),
        rules: rules.iter().cloned().map(described).collect(),
    };
    let rules = [
        rule("50", Source::Group(other.clone())),
        rule("50", Source::Cidr(Cidr::ANY_V4)),
        rule("58", Source::Cidr(Cidr::ANY_V6)),
    ];
    aws.accepts(grant(&rules)).await;

    let present = rules[0].clone();
    let absent = rule("4", Source::Cidr(Cidr::ANY_V4));
    let grant_both = grant(&[absent.clone(), present.clone()]);
    aws.refuses(grant_both, Class::Conflict).await;
    let revoke_both = Ec2Write::Revoke {
        group: group.clone(),
        rules: vec![present, absent],
    };
    aws.refuses(revoke_both, Class::Conflict).await;
    let found = aws.read(Query::one(&group.handle())).await;
    assert_eq!(
        found.groups.get(&group).unwrap().ingress,
        rules.map(described).into(),
        "rules read back as sent, and a refused batch changes none"
    );
    let delete_source = Ec2Deletion::SecurityGroup(other);
    aws.refuses(delete_source, Class::Blocked).await;
}

async fn check_nat(aws: &Client<'_>, vpc: &Id<Vpc>, subnet: &Id<Subnet>, gateway: &Id<Gateway>) {
    const TOKEN: &str = "token";
    let allocate = Ec2Write::AllocateAddress {
        pool: None,
        tags: tags(),
    };
    let address = aws.make(allocate.clone()).await;
    let spare = aws.make(allocate).await;
    let create = |address: &Id<Address>| {
        Ec2Write::CreateNat(NewNat {
            vpc: vpc.clone(),
            zone: String::new(),
            subnet: subnet.clone(),
            address: address.clone(),
            replaces: None,
            tags: tags(),
        })
    };
    let nat: Id<NatGateway> = aws.make_with_token(create(&address), TOKEN).await;
    let again = aws.make_with_token(create(&address), TOKEN).await;
    assert_eq!(nat, again, "a token makes one gateway");
    aws.refuses_with(create(&spare), Some(TOKEN), Class::TokenMismatch)
        .await;
    aws.reach(Milestone::Ready(nat.handle())).await;

    let table = check_route(aws, vpc, subnet, &nat).await;
    for in_use in [
        Ec2Deletion::Address(address.clone()),
        Ec2Deletion::Subnet(subnet.clone()),
        Ec2Deletion::RouteTable(table.clone()),
    ] {
        aws.refuses(in_use, Class::Blocked).await;
    }
    let detach = Ec2Write::DetachGateway {
        gateway: gateway.clone(),
        vpc: vpc.clone(),
    };
    aws.refuses(detach, Class::Blocked).await;

    aws.accepts(Ec2Deletion::NatGateway(nat.clone())).await;
    aws.reach(Milestone::Gone(nat.handle())).await;
    let replayed = aws.send(create(&address), Some(TOKEN)).await;
    assert!(replayed.dead, "a token outlives its gateway");
    let found = aws.read(Query::one(&table.handle())).await;
    let route = &found.route_tables.get(&table).unwrap().routes[&Cidr::ANY_V4];
    assert!(route.blackhole, "a route outlives its gateway");
    aws.accepts(Ec2Deletion::Address(address)).await;
}

/// Leaves the subnet with a table that routes to `nat`.
async fn check_route(
    aws: &Client<'_>,
    vpc: &Id<Vpc>,
    subnet: &Id<Subnet>,
    nat: &Id<NatGateway>,
) -> Id<RouteTable> {
    let create = Ec2Write::CreateRouteTable {
        vpc: vpc.clone(),
        meant_for: subnet.clone(),
        tags: tags(),
    };
    let table = aws.make_with_token(create, "table").await;
    let [add, replace] = [false, true].map(|replace| Ec2Write::SetRoute {
        table: table.clone(),
        destination: Cidr::ANY_V4,
        target: RouteTarget::Nat(nat.clone()),
        replace,
    });
    aws.refuses(replace, Class::Conflict).await;
    aws.accepts(add.clone()).await;
    aws.refuses(add, Class::Conflict).await;
    let associate = Ec2Write::AssociateRouteTable {
        table: table.clone(),
        subnet: subnet.clone(),
    };
    aws.accepts(associate).await;
    table
}

async fn check_balancer(aws: &Client<'_>, vpc: &Id<Vpc>, subnet: &Id<Subnet>) -> Id<LoadBalancer> {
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
    let balancer = aws.make(create.clone()).await;
    let again = aws.make(create).await;
    assert_eq!(
        balancer, again,
        "an identical create makes one load balancer"
    );
    balancer
}

async fn check_target_group(aws: &Client<'_>, vpc: &Id<Vpc>, balancer: Id<LoadBalancer>) {
    let check = |healthy| {
        let timing = CheckTiming {
            interval: 10,
            timeout: 10,
            healthy,
            unhealthy: 2,
        };
        HealthCheck::new("HTTPS", "6443", Some("/readyz"), timing)
    };
    let create = |check| {
        ElbWrite::CreateTargetGroup(NewTargetGroup {
            name: "t".into(),
            vpc: vpc.clone(),
            port: 6443,
            ipv6: false,
            check,
            tags: tags(),
        })
    };
    let group: Id<TargetGroup> = aws.make(create(check(2))).await;
    assert_eq!(group, aws.make(create(check(2))).await);
    aws.refuses(create(check(3)), Class::Conflict).await;

    let listen = ElbWrite::CreateListener(NewListener {
        balancer: balancer.clone(),
        port: 6443,
        target_group: group.clone(),
        tags: tags(),
    });
    let listener: Id<Listener> = aws.make(listen.clone()).await;
    assert_eq!(listener, aws.make(listen).await);

    let in_vpc = Query::list(Kind::TargetGroup, [Key::Parent(vpc.handle())]);
    let groups = aws.read(in_vpc).await.target_groups;
    let found = groups.get(&group).unwrap();
    assert_eq!(found.check, check(2));
    assert_eq!(found.tags, tags());
    assert_eq!(found.balancers, [balancer.clone()].into());

    let delete_group = ElbWrite::DeleteTargetGroup(group);
    aws.refuses(delete_group.clone(), Class::Blocked).await;
    aws.accepts(ElbWrite::DeleteBalancer(balancer)).await;
    aws.accepts(delete_group).await;
}
