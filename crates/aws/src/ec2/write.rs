//! Each write as its EC2 call.

use aws_sdk_ec2::types::{self as sdk, ResourceType};
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Rule, Tags};
use slackwater_plan::write::{NewNat, RangeSource, Receipt, Write};

use super::launch::{parsed, word};
use super::{network, on_creation, tags_to};
use crate::call::{done, send};
use crate::{Aws, misrouted, strings, unnamed};

fn made(id: Option<&str>) -> Result<Receipt, Error> {
    id.map(Receipt::of).ok_or_else(unnamed)
}

fn described(rules: &[(Rule, String)]) -> Option<Vec<sdk::IpPermission>> {
    Some(
        rules
            .iter()
            .map(|(rule, description)| network::permission(rule, Some(description)))
            .collect(),
    )
}

fn bare(rules: &[Rule]) -> Option<Vec<sdk::IpPermission>> {
    Some(
        rules
            .iter()
            .map(|rule| network::permission(rule, None))
            .collect(),
    )
}

impl Aws {
    pub(crate) async fn write_ec2(
        &self,
        write: &Write,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let (ec2, action) = (self.ec2(), write.action());
        match write {
            Write::Tag { on, tags } => {
                done!(
                    self,
                    action,
                    ec2.create_tags()
                        .resources(on.id.to_string())
                        .set_tags(tags_to(tags))
                )
            }
            Write::Untag { on, keys } => {
                let tags = keys
                    .iter()
                    .map(|key| sdk::Tag::builder().key(key).build())
                    .collect();
                done!(
                    self,
                    action,
                    ec2.delete_tags()
                        .resources(on.id.to_string())
                        .set_tags(Some(tags))
                )
            }
            Write::SetAttributes { on, attributes } => {
                self.set_attributes(action, on, attributes).await
            }
            Write::Delete(handle) => self.delete(action, handle).await,
            Write::CreateVpc { ipv4, ipv6, tags } => {
                self.create_vpc(action, ipv4, ipv6.as_ref(), tags).await
            }
            Write::AddIpv4Range { vpc, cidr } => {
                done!(
                    self,
                    action,
                    ec2.associate_vpc_cidr_block()
                        .vpc_id(vpc.to_string())
                        .cidr_block(cidr.to_string())
                )
            }
            Write::CreateSubnet {
                vpc,
                zone,
                cidr,
                ipv6,
                tags,
            } => {
                let request = (ec2
                    .create_subnet()
                    .vpc_id(vpc.to_string())
                    .availability_zone(zone))
                .set_cidr_block(cidr.map(|it| it.to_string()))
                .set_ipv6_cidr_block(ipv6.map(|it| it.to_string()))
                .set_ipv6_native(cidr.is_none().then_some(true))
                .tag_specifications(on_creation(ResourceType::Subnet, tags));
                made(
                    send!(self, action, request)?
                        .subnet()
                        .and_then(|it| it.subnet_id()),
                )
            }
            Write::CreateGateway { kind, vpc, tags } => {
                self.create_gateway(
                    action,
                    *kind,
                    vpc.as_ref().map(ToString::to_string),
                    tags,
                    token,
                )
                .await
            }
            Write::AttachGateway { gateway, vpc } => {
                done!(
                    self,
                    action,
                    ec2.attach_internet_gateway()
                        .internet_gateway_id(gateway.to_string())
                        .vpc_id(vpc.to_string())
                )
            }
            Write::DetachGateway { gateway, vpc } => {
                done!(
                    self,
                    action,
                    ec2.detach_internet_gateway()
                        .internet_gateway_id(gateway.to_string())
                        .vpc_id(vpc.to_string())
                )
            }
            Write::AllocateAddress { pool, tags } => {
                let request = ec2
                    .allocate_address()
                    .domain(sdk::DomainType::Vpc)
                    .set_public_ipv4_pool(pool.clone());
                let reply = send!(
                    self,
                    action,
                    request.tag_specifications(on_creation(ResourceType::ElasticIp, tags))
                )?;
                Ok(Receipt {
                    range: network::host(reply.public_ip()),
                    ..made(reply.allocation_id())?
                })
            }
            Write::AssociateAddress { address, instance } => {
                let request = ec2
                    .associate_address()
                    .allocation_id(address.to_string())
                    .instance_id(instance.to_string());
                done!(self, action, request.allow_reassociation(false))
            }
            Write::CreateNat(NewNat {
                subnet,
                address,
                tags,
                ..
            }) => {
                let request = ec2
                    .create_nat_gateway()
                    .subnet_id(subnet.to_string())
                    .allocation_id(address.to_string());
                let request = request
                    .set_client_token(token)
                    .tag_specifications(on_creation(ResourceType::Natgateway, tags));
                let nat = send!(self, action, request)?
                    .nat_gateway
                    .ok_or_else(unnamed)?;
                let dead = !network::phase(nat.state().map(|state| state.as_str())).is_live();
                Ok(Receipt {
                    dead,
                    ..made(nat.nat_gateway_id())?
                })
            }
            Write::CreateRouteTable { vpc, tags, .. } => {
                let request = ec2
                    .create_route_table()
                    .vpc_id(vpc.to_string())
                    .set_client_token(token);
                let reply = send!(
                    self,
                    action,
                    request.tag_specifications(on_creation(ResourceType::RouteTable, tags))
                )?;
                made(reply.route_table().and_then(|it| it.route_table_id()))
            }
            Write::AssociateRouteTable { table, subnet } => {
                done!(
                    self,
                    action,
                    ec2.associate_route_table()
                        .route_table_id(table.to_string())
                        .subnet_id(subnet.to_string())
                )
            }
            Write::SetRoute {
                table,
                destination,
                target,
                replace,
            } => {
                self.set_route(action, table.to_string(), *destination, target, *replace)
                    .await
            }
            Write::CreateEndpoint { vpc, service, tags } => {
                let request = (ec2
                    .create_vpc_endpoint()
                    .vpc_id(vpc.to_string())
                    .service_name(service)
                    .set_client_token(token))
                .vpc_endpoint_type(sdk::VpcEndpointType::Gateway)
                .tag_specifications(on_creation(ResourceType::VpcEndpoint, tags));
                let endpoint = send!(self, action, request)?
                    .vpc_endpoint
                    .ok_or_else(unnamed)?;
                let dead = !network::phase(endpoint.state().map(|state| state.as_str())).is_live();
                Ok(Receipt {
                    dead,
                    ..made(endpoint.vpc_endpoint_id())?
                })
            }
            Write::RouteToEndpoint { endpoint, tables } => {
                done!(
                    self,
                    action,
                    ec2.modify_vpc_endpoint()
                        .vpc_endpoint_id(endpoint.to_string())
                        .set_add_route_table_ids(strings(tables))
                )
            }
            Write::Launch(launch) => Box::pin(self.launch(launch, token)).await,
            Write::AllocateHost {
                zone,
                instance_type,
                tags,
                ..
            } => {
                let request = ec2
                    .allocate_hosts()
                    .availability_zone(zone)
                    .instance_type(instance_type)
                    .quantity(1);
                let request = request
                    .set_client_token(token)
                    .tag_specifications(on_creation(ResourceType::DedicatedHost, tags));
                made(
                    send!(self, action, request)?
                        .host_ids()
                        .first()
                        .map(String::as_str),
                )
            }
            _ => self.write_groups(write).await,
        }
    }

    async fn write_groups(&self, write: &Write) -> Result<Receipt, Error> {
        let (ec2, action) = (self.ec2(), write.action());
        match write {
            Write::CreateGroup {
                vpc,
                name,
                description,
                tags,
            } => {
                let request = ec2
                    .create_security_group()
                    .vpc_id(vpc.to_string())
                    .group_name(name)
                    .description(description);
                made(
                    send!(
                        self,
                        action,
                        request.tag_specifications(on_creation(ResourceType::SecurityGroup, tags))
                    )?
                    .group_id(),
                )
            }
            Write::Grant { group, rules } => {
                done!(
                    self,
                    action,
                    ec2.authorize_security_group_ingress()
                        .group_id(group.to_string())
                        .set_ip_permissions(described(rules))
                )
            }
            Write::Redescribe { group, rules } => {
                let request = ec2
                    .update_security_group_rule_descriptions_ingress()
                    .group_id(group.to_string());
                done!(self, action, request.set_ip_permissions(described(rules)))
            }
            Write::Revoke { group, rules } => {
                done!(
                    self,
                    action,
                    ec2.revoke_security_group_ingress()
                        .group_id(group.to_string())
                        .set_ip_permissions(bare(rules))
                )
            }
            Write::RevokeEgress { group, rules } => {
                done!(
                    self,
                    action,
                    ec2.revoke_security_group_egress()
                        .group_id(group.to_string())
                        .set_ip_permissions(bare(rules))
                )
            }
            Write::SetInterfaceGroups { interface, groups } => {
                let request = ec2
                    .modify_network_interface_attribute()
                    .network_interface_id(interface.to_string());
                done!(self, action, request.set_groups(strings(groups)))
            }
            _ => Err(misrouted(action)),
        }
    }

    async fn create_vpc(
        &self,
        action: &'static str,
        ipv4: &RangeSource,
        ipv6: Option<&RangeSource>,
        tags: &Tags,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_vpc()
            .tag_specifications(on_creation(ResourceType::Vpc, tags));
        let request = match ipv4 {
            RangeSource::Given { cidr, .. } => request.cidr_block(cidr.to_string()),
            RangeSource::Ipam { pool, length } => request
                .ipv4_ipam_pool_id(pool)
                .ipv4_netmask_length((*length).into()),
            RangeSource::Amazon => return Err(misrouted(action)),
        };
        let request = match ipv6 {
            None => request,
            Some(RangeSource::Given { cidr, pool }) => request
                .ipv6_cidr_block(cidr.to_string())
                .set_ipv6_pool(pool.clone()),
            Some(RangeSource::Ipam { pool, length }) => request
                .ipv6_ipam_pool_id(pool)
                .ipv6_netmask_length((*length).into()),
            Some(RangeSource::Amazon) => request.amazon_provided_ipv6_cidr_block(true),
        };
        let vpc = send!(self, action, request)?.vpc.ok_or_else(unnamed)?;
        Ok(Receipt {
            range: vpc.cidr_block().and_then(|it| it.parse().ok()),
            ..made(vpc.vpc_id())?
        })
    }

    async fn create_gateway(
        &self,
        action: &'static str,
        kind: GatewayKind,
        vpc: Option<String>,
        tags: &Tags,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let ec2 = self.ec2();
        match kind {
            GatewayKind::Internet => {
                let request = ec2
                    .create_internet_gateway()
                    .tag_specifications(on_creation(ResourceType::InternetGateway, tags));
                made(
                    send!(self, action, request)?
                        .internet_gateway()
                        .and_then(|it| it.internet_gateway_id()),
                )
            }
            GatewayKind::EgressOnly => {
                let request = ec2
                    .create_egress_only_internet_gateway()
                    .set_vpc_id(vpc)
                    .set_client_token(token);
                let reply = send!(
                    self,
                    action,
                    request.tag_specifications(on_creation(
                        ResourceType::EgressOnlyInternetGateway,
                        tags
                    ))
                )?;
                made(
                    reply
                        .egress_only_internet_gateway()
                        .and_then(|it| it.egress_only_internet_gateway_id()),
                )
            }
            GatewayKind::Carrier => {
                let request = ec2
                    .create_carrier_gateway()
                    .set_vpc_id(vpc)
                    .set_client_token(token);
                let reply = send!(
                    self,
                    action,
                    request.tag_specifications(on_creation(ResourceType::CarrierGateway, tags))
                )?;
                made(
                    reply
                        .carrier_gateway()
                        .and_then(|it| it.carrier_gateway_id()),
                )
            }
        }
    }

    async fn set_route(
        &self,
        action: &'static str,
        table: String,
        to: Cidr,
        target: &RouteTarget,
        replace: bool,
    ) -> Result<Receipt, Error> {
        // The two requests have the same fields, but no type in common.
        macro_rules! route {
            ($request:expr) => {{
                let request = $request.route_table_id(table);
                let request = match to.is_ipv6() {
                    true => request.destination_ipv6_cidr_block(to.to_string()),
                    false => request.destination_cidr_block(to.to_string()),
                };
                let request = match target {
                    RouteTarget::Gateway(GatewayKind::Internet, id) => {
                        request.gateway_id(id.to_string())
                    }
                    RouteTarget::Gateway(GatewayKind::EgressOnly, id) => {
                        request.egress_only_internet_gateway_id(id.to_string())
                    }
                    RouteTarget::Gateway(GatewayKind::Carrier, id) => {
                        request.carrier_gateway_id(id.to_string())
                    }
                    RouteTarget::Nat(id) => request.nat_gateway_id(id.to_string()),
                    RouteTarget::Other(_) => return Err(misrouted(action)),
                };
                done!(self, action, request)
            }};
        }
        if replace {
            route!(self.ec2().replace_route())
        } else {
            route!(self.ec2().create_route())
        }
    }

    async fn set_attributes(
        &self,
        action: &'static str,
        on: &Handle,
        attributes: &Attributes,
    ) -> Result<Receipt, Error> {
        use instance_attribute::*;
        let (ec2, id) = (self.ec2(), on.id.to_string());
        let switch = |key| {
            parsed(attributes, key)
                .map(|on| sdk::AttributeBooleanValue::builder().value(on).build())
        };
        match on.kind {
            Kind::Vpc => {
                let request = ec2
                    .modify_vpc_attribute()
                    .vpc_id(id)
                    .set_enable_dns_support(switch(attribute::DNS_SUPPORT));
                done!(
                    self,
                    action,
                    request.set_enable_dns_hostnames(switch(attribute::DNS_HOSTNAMES))
                )
            }
            Kind::Subnet => {
                let request = (ec2.modify_subnet_attribute().subnet_id(id))
                    .set_map_public_ip_on_launch(switch(attribute::PUBLIC_IP_ON_LAUNCH))
                    .set_assign_ipv6_address_on_creation(switch(attribute::IPV6_ON_CREATION))
                    .set_enable_dns64(switch(attribute::DNS64))
                    .set_private_dns_hostname_type_on_launch(word(
                        attributes.get(attribute::HOSTNAME_TYPE),
                    ));
                done!(self, action, request)
            }
            Kind::Instance if attributes.keys().any(|key| is_of_dns(key)) => {
                let request = (ec2.modify_private_dns_name_options().instance_id(id))
                    .set_enable_resource_name_dns_a_record(parsed(attributes, A_RECORD))
                    .set_enable_resource_name_dns_aaaa_record(parsed(attributes, AAAA_RECORD));
                done!(self, action, request)
            }
            Kind::Instance => {
                let request = (ec2.modify_instance_metadata_options().instance_id(id))
                    .set_http_endpoint(word(attributes.get(HTTP_ENDPOINT)))
                    .set_http_protocol_ipv6(word(attributes.get(HTTP_IPV6)))
                    .set_http_put_response_hop_limit(parsed(attributes, HOP_LIMIT))
                    .set_http_tokens(word(attributes.get(HTTP_TOKENS)))
                    .set_instance_metadata_tags(word(attributes.get(METADATA_TAGS)));
                done!(self, action, request)
            }
            _ => Err(misrouted(action)),
        }
    }

    async fn delete(&self, action: &'static str, handle: &Handle) -> Result<Receipt, Error> {
        let (ec2, id) = (self.ec2(), handle.id.to_string());
        match handle.kind {
            Kind::Vpc => done!(self, action, ec2.delete_vpc().vpc_id(id)),
            Kind::Subnet => done!(self, action, ec2.delete_subnet().subnet_id(id)),
            Kind::InternetGateway => done!(
                self,
                action,
                ec2.delete_internet_gateway().internet_gateway_id(id)
            ),
            Kind::EgressOnlyGateway => {
                done!(
                    self,
                    action,
                    ec2.delete_egress_only_internet_gateway()
                        .egress_only_internet_gateway_id(id)
                )
            }
            Kind::CarrierGateway => done!(
                self,
                action,
                ec2.delete_carrier_gateway().carrier_gateway_id(id)
            ),
            Kind::NatGateway => done!(self, action, ec2.delete_nat_gateway().nat_gateway_id(id)),
            Kind::RouteTable => done!(self, action, ec2.delete_route_table().route_table_id(id)),
            Kind::SecurityGroup => done!(self, action, ec2.delete_security_group().group_id(id)),
            Kind::Instance => done!(self, action, ec2.terminate_instances().instance_ids(id)),
            // A released address may be someone else's already, and then EC2 says that we may not touch it.
            Kind::Address => {
                done!(self, action, ec2.release_address().allocation_id(id)).map_err(|error| {
                    match error.code.as_str() {
                        "AuthFailure"
                            if error
                                .message
                                .contains("permission to access the specified resource") =>
                        {
                            Error::aws("InvalidAllocationID.NotFound", error.message)
                        }
                        _ => error,
                    }
                })
            }
            Kind::Endpoint => unless_refused(
                send!(
                    self,
                    action,
                    ec2.delete_vpc_endpoints().vpc_endpoint_ids(id)
                )?
                .unsuccessful(),
            ),
            Kind::Host => unless_refused(
                send!(self, action, ec2.release_hosts().host_ids(id))?.unsuccessful(),
            ),
            _ => Err(misrouted(action)),
        }
    }
}

/// Calls that take many IDs succeed as a whole, and list those that failed.
fn unless_refused(refusals: &[sdk::UnsuccessfulItem]) -> Result<Receipt, Error> {
    let error = |it: &sdk::UnsuccessfulItemError| {
        Error::aws(
            it.code().unwrap_or_default().trim_start_matches("Client."),
            it.message().unwrap_or_default(),
        )
    };
    refusals
        .iter()
        .find_map(|item| item.error())
        .map_or(Ok(Receipt::default()), |it| Err(error(it)))
}
