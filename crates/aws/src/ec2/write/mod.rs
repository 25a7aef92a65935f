//! Each write as its EC2 call.

mod attributes;
mod create;
mod delete;
mod launch;
mod template;

use aws_sdk_ec2::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::{GatewayKind, RouteTable, RouteTarget};
use slackwater_plan::value::{Cidr, Id, Rule};
use slackwater_plan::write::{Ec2Write, Receipt};

use super::groups::permission;
use super::tags_to;
use crate::call::done;
use crate::pacing::Api;
use crate::{Aws, invalid, strings};

impl Aws {
    pub(crate) async fn write_ec2(
        &self,
        api: Api,
        write: &Ec2Write,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let ec2 = self.ec2();
        match write {
            Ec2Write::Tag { on, tags } => {
                let request = ec2
                    .create_tags()
                    .resources(on.id.to_string())
                    .set_tags(tags_to(tags));
                done!(self, api, request)
            }
            Ec2Write::Untag { on, keys } => {
                let tags = keys.iter().map(|key| sdk::Tag::builder().key(key).build());
                let request = ec2
                    .delete_tags()
                    .resources(on.id.to_string())
                    .set_tags(Some(tags.collect()));
                done!(self, api, request)
            }
            Ec2Write::Delete(deletion) => self.delete(api, deletion).await,
            Ec2Write::Template(write) => Box::pin(self.write_template(api, write, token)).await,

            Ec2Write::CreateVpc { ipv4, ipv6, tags } => {
                self.create_vpc(api, ipv4, ipv6.as_ref(), tags).await
            }
            Ec2Write::SetVpcAttributes { vpc, attributes } => {
                self.set_vpc_attributes(api, vpc, attributes).await
            }
            Ec2Write::AddIpv4Range { vpc, cidr } => {
                let request = ec2
                    .associate_vpc_cidr_block()
                    .vpc_id(vpc.to_string())
                    .cidr_block(cidr.to_string());
                done!(self, api, request)
            }
            Ec2Write::CreateSubnet(new) => self.create_subnet(api, new).await,
            Ec2Write::SetSubnetAttributes { subnet, attributes } => {
                self.set_subnet_attributes(api, subnet, attributes).await
            }
            Ec2Write::CreateGateway { kind, vpc, tags } => {
                self.create_gateway(api, *kind, vpc.as_ref(), tags, token)
                    .await
            }
            Ec2Write::AttachGateway { gateway, vpc } => {
                let request = ec2
                    .attach_internet_gateway()
                    .internet_gateway_id(gateway.to_string())
                    .vpc_id(vpc.to_string());
                done!(self, api, request)
            }
            Ec2Write::DetachGateway { gateway, vpc } => {
                let request = ec2
                    .detach_internet_gateway()
                    .internet_gateway_id(gateway.to_string())
                    .vpc_id(vpc.to_string());
                done!(self, api, request)
            }
            Ec2Write::AllocateAddress { pool, tags } => {
                self.allocate_address(api, pool.clone(), tags).await
            }
            Ec2Write::CreateNat(new) => self.create_nat(api, new, token).await,
            Ec2Write::CreateRouteTable { vpc, tags, .. } => {
                self.create_route_table(api, vpc, tags, token).await
            }
            Ec2Write::AssociateRouteTable { table, subnet } => {
                let request = ec2
                    .associate_route_table()
                    .route_table_id(table.to_string())
                    .subnet_id(subnet.to_string());
                done!(self, api, request)
            }
            Ec2Write::SetRoute {
                table,
                destination,
                target,
                replace: false,
            } => self.create_route(api, table, destination, target).await,
            Ec2Write::SetRoute {
                table,
                destination,
                target,
                replace: true,
            } => self.replace_route(api, table, destination, target).await,
            Ec2Write::CreateEndpoint { vpc, service, tags } => {
                self.create_endpoint(api, vpc, service, tags, token).await
            }
            Ec2Write::DeleteRoute { table, destination } => {
                let request = ec2.delete_route().route_table_id(table.to_string());
                let request = if destination.is_ipv6() {
                    request.destination_ipv6_cidr_block(destination.to_string())
                } else {
                    request.destination_cidr_block(destination.to_string())
                };
                done!(self, api, request)
            }
            Ec2Write::CreateInterfaceEndpoint(new) => {
                self.create_interface_endpoint(api, new, token).await
            }
            Ec2Write::ChangeEndpoint { endpoint, change } => {
                let request = ec2
                    .modify_vpc_endpoint()
                    .vpc_endpoint_id(endpoint.to_string())
                    .set_add_subnet_ids(strings(&change.joined))
                    .set_remove_subnet_ids(strings(&change.left))
                    .set_add_security_group_ids(strings(&change.added_group))
                    .set_private_dns_enabled(change.turns_on_private_dns.then_some(true));
                done!(self, api, request)
            }
            Ec2Write::RouteToEndpoint { endpoint, tables } => {
                let request = ec2
                    .modify_vpc_endpoint()
                    .vpc_endpoint_id(endpoint.to_string())
                    .set_add_route_table_ids(strings(tables));
                done!(self, api, request)
            }

            Ec2Write::CreateGroup {
                vpc,
                name,
                description,
                tags,
            } => self.create_group(api, vpc, name, description, tags).await,
            Ec2Write::Grant { group, rules } => {
                let request = ec2
                    .authorize_security_group_ingress()
                    .group_id(group.to_string())
                    .set_ip_permissions(described(rules));
                done!(self, api, request)
            }
            Ec2Write::Redescribe { group, rules } => {
                let request = ec2
                    .update_security_group_rule_descriptions_ingress()
                    .group_id(group.to_string())
                    .set_ip_permissions(described(rules));
                done!(self, api, request)
            }
            Ec2Write::Revoke { group, rules } => {
                let request = ec2
                    .revoke_security_group_ingress()
                    .group_id(group.to_string())
                    .set_ip_permissions(undescribed(rules));
                done!(self, api, request)
            }
            Ec2Write::RevokeEgress { group, rules } => {
                let request = ec2
                    .revoke_security_group_egress()
                    .group_id(group.to_string())
                    .set_ip_permissions(undescribed(rules));
                done!(self, api, request)
            }

            Ec2Write::Launch(launch) => Box::pin(self.launch(api, launch, token)).await,
            Ec2Write::SetMetadataOptions {
                instance,
                attributes,
            } => self.set_metadata_options(api, instance, attributes).await,
            Ec2Write::SetDnsOptions {
                instance,
                attributes,
            } => self.set_dns_options(api, instance, attributes).await,
            Ec2Write::AllocateHost {
                zone,
                instance_type,
                tags,
                ..
            } => {
                self.allocate_host(api, zone, instance_type, tags, token)
                    .await
            }
            Ec2Write::AssociateAddress { address, instance } => {
                let request = ec2
                    .associate_address()
                    .allocation_id(address.to_string())
                    .instance_id(instance.to_string())
                    .allow_reassociation(false);
                done!(self, api, request)
            }
            Ec2Write::SetInterfaceGroups { interface, groups } => {
                let request = ec2
                    .modify_network_interface_attribute()
                    .network_interface_id(interface.to_string())
                    .set_groups(strings(groups));
                done!(self, api, request)
            }
        }
    }
}

/// Creating and replacing a route take the same fields, but have no type in common.
macro_rules! route_calls {
    ($($call:ident),*) => {
        impl Aws {$(
            async fn $call(
                &self,
                api: Api,
                table: &Id<RouteTable>,
                destination: &Cidr,
                target: &RouteTarget,
            ) -> Result<Receipt, Error> {
                let request = self.ec2().$call().route_table_id(table.to_string());
                let request = if destination.is_ipv6() {
                    request.destination_ipv6_cidr_block(destination.to_string())
                } else {
                    request.destination_cidr_block(destination.to_string())
                };
                let id = target.to_string();
                let request = match target {
                    RouteTarget::Gateway(GatewayKind::Internet, _) => request.gateway_id(id),
                    RouteTarget::Gateway(GatewayKind::EgressOnly, _) => request.egress_only_internet_gateway_id(id),
                    RouteTarget::Gateway(GatewayKind::Carrier, _) => request.carrier_gateway_id(id),
                    RouteTarget::Nat(_) => request.nat_gateway_id(id),
                    RouteTarget::Other(_) => return Err(invalid(format!("Slackwater sets no route to {id}"))),
                };
                done!(self, api, request)
            }
        )*}
    };
}

route_calls!(create_route, replace_route);

fn described(rules: &[(Rule, String)]) -> Option<Vec<sdk::IpPermission>> {
    let permissions = rules
        .iter()
        .map(|(rule, description)| permission(rule, Some(description)));
    Some(permissions.collect())
}

fn undescribed(rules: &[Rule]) -> Option<Vec<sdk::IpPermission>> {
    let permissions = rules.iter().map(|rule| permission(rule, None));
    Some(permissions.collect())
}
