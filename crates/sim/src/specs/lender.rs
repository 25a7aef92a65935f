//! Someone else's network, for a cluster to borrow.

use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Tags};
use slackwater_plan::write::{Ec2Write, NewNat, NewSubnet, RangeSource};

use crate::Account;
use crate::guard::FOREIGN;

const ZONE: &str = "us-east-2a";

/// Someone else's VPC with a public and a private subnet and a NAT gateway. Returns the `network` that borrows it.
pub fn lend_vpc(account: &Account) -> Value {
    let lender = Lender::new(account);
    let gateway = lender.internet_gateway();
    let public = lender.subnet("public", "10.0.0.0/24");
    let private = lender.subnet("private", "10.0.1.0/24");
    let nat = lender.nat_gateway(&public);
    lender.route(
        &public,
        RouteTarget::Gateway(GatewayKind::Internet, gateway),
    );
    lender.route(&private, RouteTarget::Nat(nat));

    let theirs = account.truth().resources().map(Resource::handle).collect();
    account.state().guard.foreign = theirs;
    json!({
        "vpc": {"id": lender.vpc.to_string()},
        "subnets": [{"id": public.to_string()}, {"id": private.to_string()}],
    })
}

struct Lender<'a> {
    account: &'a Account,
    vpc: Id<Vpc>,
}

impl<'a> Lender<'a> {
    fn new(account: &'a Account) -> Self {
        let create = Ec2Write::CreateVpc {
            ipv4: RangeSource::Given {
                cidr: Cidr::DEFAULT_VPC,
                pool: None,
            },
            ipv6: None,
            tags: tags("vpc"),
        };
        let vpc = make(account, create);
        Self { account, vpc }
    }

    fn internet_gateway(&self) -> Id<Gateway> {
        let create = Ec2Write::CreateGateway {
            kind: GatewayKind::Internet,
            vpc: None,
            tags: tags("gateway"),
        };
        let gateway = make(self.account, create);
        let attach = Ec2Write::AttachGateway {
            gateway: gateway.clone(),
            vpc: self.vpc.clone(),
        };
        self.account.meddle(attach).unwrap();
        gateway
    }

    fn subnet(&self, name: &str, cidr: &str) -> Id<Subnet> {
        let new = NewSubnet {
            vpc: self.vpc.clone(),
            zone: ZONE.into(),
            cidr: cidr.parse().ok(),
            ipv6: None,
            tags: tags(name),
        };
        make(self.account, Ec2Write::CreateSubnet(new))
    }

    fn nat_gateway(&self, subnet: &Id<Subnet>) -> Id<NatGateway> {
        let allocate = Ec2Write::AllocateAddress {
            pool: None,
            tags: tags("address"),
        };
        let new = NewNat {
            vpc: self.vpc.clone(),
            zone: ZONE.into(),
            subnet: subnet.clone(),
            address: make(self.account, allocate),
            replaces: None,
            tags: tags("nat"),
        };
        make(self.account, Ec2Write::CreateNat(new))
    }

    /// Gives the subnet a table with a default route.
    fn route(&self, subnet: &Id<Subnet>, target: RouteTarget) {
        let create = Ec2Write::CreateRouteTable {
            vpc: self.vpc.clone(),
            meant_for: subnet.clone(),
            tags: tags("table"),
        };
        let table = make(self.account, create);
        let route = Ec2Write::SetRoute {
            table: table.clone(),
            destination: Cidr::ANY_V4,
            target,
            replace: false,
        };
        self.account.meddle(route).unwrap();
        let subnet = subnet.clone();
        let associate = Ec2Write::AssociateRouteTable { table, subnet };
        self.account.meddle(associate).unwrap();
    }
}

fn make<T>(account: &Account, write: Ec2Write) -> Id<T> {
    Id::from_raw(account.meddle(write).unwrap().id.unwrap())
}

fn tags(name: &str) -> Tags {
    Tags::from([
        ("Name".into(), format!("their {name}")),
        (FOREIGN.into(), "yes".into()),
    ])
}
