//! What any [`Cloud`] must do. It runs against the simulation, the sandbox and AWS itself, so that they cannot drift apart.

mod client;

pub use client::{LONGEST_TRANSITION, POLL, Terms, may_pass};
use slackwater_engine::{Class, Cloud};
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Traffic};
use slackwater_plan::write::*;

use self::client::Client;

/// Notes each belief that fails in `terms`, and panics if it cannot go on. It leaves what it made.
pub async fn check(cloud: &dyn Cloud, terms: &Terms) {
    let aws = &Client { cloud, terms };
    let vpc = check_vpc(aws).await;
    let subnet = check_subnet(aws, &vpc).await;
    let gateway = check_gateway(aws, &vpc).await;
    check_rules(aws, &vpc).await;
    check_nat(aws, &vpc, &subnet, &gateway).await;
    let balancer = check_balancer(aws, &vpc, &subnet).await;
    check_target_group(aws, &vpc, balancer).await;
}

async fn check_vpc(aws: &Client<'_>) -> Id<Vpc> {
    let create = Ec2Write::CreateVpc {
        ipv4: RangeSource::Given {
            cidr: Cidr::DEFAULT_VPC,
            pool: None,
        },
        ipv6: None,
        tags: aws.tags(),
    };
    let vpc = aws.make(create.clone()).await;
    let twin: Id<Vpc> = aws.make(create).await;
    let by_owner = Query::list(Kind::Vpc, [Key::Owner(aws.terms.name.clone())]);
    let has_two = |found: &Inventory| found.vpcs.iter().count() == 2;
    aws.shows(by_owner, "a repeated CreateVpc makes a second VPC", has_two)
        .await;

    let delete_twin = Ec2Deletion::Vpc(twin.clone());
    aws.accepts(delete_twin.clone()).await;
    aws.refuses(delete_twin, Class::NotYet).await;
    let is_empty = |found: &Inventory| *found == Inventory::default();
    aws.shows(
        Query::one(&twin.handle()),
        "what is gone is no error",
        is_empty,
    )
    .await;
    vpc
}

async fn check_subnet(aws: &Client<'_>, vpc: &Id<Vpc>) -> Id<Subnet> {
    let create = Ec2Write::CreateSubnet(NewSubnet {
        vpc: vpc.clone(),
        zone: aws.terms.zone.clone(),
        cidr: "10.0.0.0/24".parse().ok(),
        ipv6: None,
        tags: aws.tags(),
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
        tags: aws.tags(),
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
        tags: aws.tags(),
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
    let sent = rules.map(described).into();
    let has_them = |found: &Inventory| found.groups.iter().any(|group| group.ingress == sent);
    let belief = "rules read back as sent, and a refused batch changes none";
    aws.shows(Query::one(&group.handle()), belief, has_them)
        .await;
    let delete_source = Ec2Deletion::SecurityGroup(other);
    aws.refuses(delete_source, Class::Blocked).await;
}

async fn check_nat(aws: &Client<'_>, vpc: &Id<Vpc>, subnet: &Id<Subnet>, gateway: &Id<Gateway>) {
    const TOKEN: &str = "token";
    let allocate = Ec2Write::AllocateAddress {
        pool: None,
        tags: aws.tags(),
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
            tags: aws.tags(),
        })
    };
    let nat: Id<NatGateway> = aws.make_with_token(create(&address), TOKEN).await;
    let again = aws.make_with_token(create(&address), TOKEN).await;
    aws.believe(nat == again, "a token makes one gateway");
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
    aws.believe(replayed.dead, "a token outlives its gateway");
    let leads_nowhere = |found: &Inventory| {
        let mut routes = found
            .route_tables
            .iter()
            .flat_map(|table| table.routes.get(&Cidr::ANY_V4));
        routes.any(|route| route.blackhole)
    };
    aws.shows(
        Query::one(&table.handle()),
        "a route outlives its gateway",
        leads_nowhere,
    )
    .await;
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
        tags: aws.tags(),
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
        name: aws.terms.name.clone(),
        kind: BalancerKind::Network,
        vpc: vpc.clone(),
        internal: false,
        dualstack: false,
        placements: vec![Placement {
            subnet: subnet.clone(),
            address: None,
        }],
        groups: Vec::new(),
        tags: aws.tags(),
    });
    let balancer = aws.make(create.clone()).await;
    let again = aws.make(create).await;
    aws.believe(
        balancer == again,
        "an identical create makes one load balancer",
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
            name: aws.terms.name.clone(),
            vpc: vpc.clone(),
            port: 6443,
            ipv6: false,
            check,
            tags: aws.tags(),
        })
    };
    let group: Id<TargetGroup> = aws.make(create(check(2))).await;
    let again = aws.make(create(check(2))).await;
    aws.believe(group == again, "an identical create makes one target group");
    aws.refuses(create(check(3)), Class::Conflict).await;

    let listen = ElbWrite::CreateListener(NewListener {
        balancer: balancer.clone(),
        port: 6443,
        target_group: group.clone(),
        tags: aws.tags(),
    });
    let listener: Id<Listener> = aws.make(listen.clone()).await;
    let again = aws.make(listen).await;
    aws.believe(listener == again, "an identical create makes one listener");

    let in_vpc = Query::list(Kind::TargetGroup, [Key::Parent(vpc.handle())]);
    let is_as_made = |found: &Inventory| {
        found.target_groups.get(&group).is_some_and(|found| {
            found.check == check(2)
                && found.tags == aws.tags()
                && found.balancers == [balancer.clone()].into()
        })
    };
    let belief = "a target group reads back with its check, its tags and its load balancer";
    aws.shows(in_vpc, belief, is_as_made).await;

    let delete_group = ElbWrite::DeleteTargetGroup(group);
    aws.refuses(delete_group.clone(), Class::Blocked).await;
    aws.accepts(ElbWrite::DeleteBalancer(balancer)).await;
    aws.accepts(delete_group).await;
}
