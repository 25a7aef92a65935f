//! Takes routes off the cluster's NAT gateways, once machines can do without the way that they had.

use crate::Area;
use crate::draft::Draft;
use crate::model::*;
use crate::value::{Cidr, Id};
use crate::write::{Ec2Write, Milestone, Write};

pub(super) struct RouteMove {
    pub table: Id<RouteTable>,
    pub destination: Cidr,
    /// Absent, the route goes.
    pub target: Option<RouteTarget>,
}

impl RouteMove {
    pub fn removal(table: &Id<RouteTable>, destination: Cidr) -> Self {
        Self {
            table: table.clone(),
            destination,
            target: None,
        }
    }

    /// Whether the route leads to a gateway of ours now, and is no longer to.
    pub fn leaves_our_gateway(&self, draft: &Draft) -> bool {
        let table = draft.world.route_tables.get(&self.table);
        let Some(route) = table.and_then(|table| table.routes.get(&self.destination)) else {
            return false;
        };
        let RouteTarget::Nat(nat) = &route.target else {
            return false;
        };
        match draft.world.nat_gateways.get(nat) {
            _ if self.target.as_ref() == Some(&route.target) => false,
            Some(nat) if nat.phase.is_live() => draft.owner.owned(nat).is_some(),
            // A route that leads nowhere is repaired at once.
            Some(_) | None => self.target.is_none() && route.blackhole,
        }
    }
}

pub(super) fn plan(draft: &mut Draft, moves: Vec<RouteMove>) {
    draft.area = Area::RouteTables;
    // The API must admit the machines' new address, or have its private endpoint.
    let mut api_ready =
        draft.steps_where(|write| matches!(write, Write::Ec2(Ec2Write::Grant { .. })));
    api_ready.extend(draft.steps_in(Area::ControlPlaneUpdate));
    let mut endpoints_ready = draft.steps_in(Area::Endpoints);
    if moves.iter().any(|route| route.target.is_none()) {
        for endpoint in draft.world.endpoints.clone().iter() {
            if endpoint.interfaces.is_some()
                && endpoint.phase.is_live()
                && draft.owner.owned(endpoint).is_some()
            {
                endpoints_ready.push(draft.wait(Milestone::Resolved(endpoint.id.clone()), []));
            }
        }
    }

    for RouteMove {
        table,
        destination,
        target,
    } in moves
    {
        let handle = table.handle();
        let Some(proof) = draft.owner.owned(&handle) else {
            continue;
        };
        let mut after = api_ready.clone();
        let write = match target {
            Some(target) => Ec2Write::SetRoute {
                table,
                destination,
                target,
                replace: true,
            },
            None => {
                after.extend(&endpoints_ready);
                Ec2Write::DeleteRoute { table, destination }
            }
        };
        draft.write(proof, write, after);
    }
}
