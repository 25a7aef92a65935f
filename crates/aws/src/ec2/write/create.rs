//! The calls that create a resource, other than an instance.

use aws_sdk_ec2::types::{self as sdk, ResourceType};
use slackwater_engine::Error;
use slackwater_plan::model::{GatewayKind, Vpc};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{NewInterfaceEndpoint, NewNat, NewSubnet, RangeSource, Receipt};

use crate::call::send;
use crate::ec2::{network, on_creation};
use crate::pacing::Api;
use crate::{Aws, created, invalid, strings, unnamed};

impl Aws {
    pub(super) async fn create_vpc(
        &self,
        api: Api,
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
            RangeSource::Amazon => return Err(invalid("Amazon provides only IPv6 ranges")),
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
        let vpc = send!(self, api, request)?.vpc.ok_or_else(unnamed)?;
        Ok(Receipt {
            range: vpc.cidr_block().and_then(|cidr| cidr.parse().ok()),
            ..created(vpc.vpc_id())?
        })
    }

    pub(super) async fn create_subnet(&self, api: Api, new: &NewSubnet) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_subnet()
            .vpc_id(new.vpc.to_string())
            .availability_zone(&new.zone)
            .set_cidr_block(new.cidr.map(|cidr| cidr.to_string()))
            .set_ipv6_cidr_block(new.ipv6.map(|cidr| cidr.to_string()))
            .set_ipv6_native(new.cidr.is_none().then_some(true))
            .tag_specifications(on_creation(ResourceType::Subnet, &new.tags));
        let reply = send!(self, api, request)?;
        created(reply.subnet().and_then(|subnet| subnet.subnet_id()))
    }

    pub(super) async fn create_gateway(
        &self,
        api: Api,
        kind: GatewayKind,
        vpc: Option<&Id<Vpc>>,
        tags: &Tags,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let ec2 = self.ec2();
        let vpc = vpc.map(Id::to_string);
        match kind {
            GatewayKind::Internet => {
                let request = ec2
                    .create_internet_gateway()
                    .tag_specifications(on_creation(ResourceType::InternetGateway, tags));
                let gateway = send!(self, api, request)?
                    .internet_gateway
                    .ok_or_else(unnamed)?;
                created(gateway.internet_gateway_id())
            }
            GatewayKind::EgressOnly => {
                let request = ec2
                    .create_egress_only_internet_gateway()
                    .set_vpc_id(vpc)
                    .set_client_token(token)
                    .tag_specifications(on_creation(ResourceType::EgressOnlyInternetGateway, tags));
                let reply = send!(self, api, request)?;
                let gateway = reply.egress_only_internet_gateway.ok_or_else(unnamed)?;
                created(gateway.egress_only_internet_gateway_id())
            }
            GatewayKind::Carrier => {
                let request = ec2
                    .create_carrier_gateway()
                    .set_vpc_id(vpc)
                    .set_client_token(token)
                    .tag_specifications(on_creation(ResourceType::CarrierGateway, tags));
                let gateway = send!(self, api, request)?
                    .carrier_gateway
                    .ok_or_else(unnamed)?;
                created(gateway.carrier_gateway_id())
            }
        }
    }

    pub(super) async fn allocate_address(
        &self,
        api: Api,
        pool: Option<String>,
        tags: &Tags,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .allocate_address()
            .domain(sdk::DomainType::Vpc)
            .set_public_ipv4_pool(pool)
            .tag_specifications(on_creation(ResourceType::ElasticIp, tags));
        let reply = send!(self, api, request)?;
        Ok(Receipt {
            range: network::host(reply.public_ip()),
            ..created(reply.allocation_id())?
        })
    }

    pub(super) async fn create_nat(
        &self,
        api: Api,
        new: &NewNat,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_nat_gateway()
            .subnet_id(new.subnet.to_string())
            .allocation_id(new.address.to_string())
            .set_client_token(token)
            .tag_specifications(on_creation(ResourceType::Natgateway, &new.tags));
        let nat = send!(self, api, request)?.nat_gateway.ok_or_else(unnamed)?;
        let phase = network::phase(nat.state().map(|state| state.as_str()));
        Ok(Receipt {
            dead: !phase.is_live(),
            ..created(nat.nat_gateway_id())?
        })
    }

    pub(super) async fn create_route_table(
        &self,
        api: Api,
        vpc: &Id<Vpc>,
        tags: &Tags,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_route_table()
            .vpc_id(vpc.to_string())
            .set_client_token(token)
            .tag_specifications(on_creation(ResourceType::RouteTable, tags));
        let reply = send!(self, api, request)?;
        created(reply.route_table().and_then(|table| table.route_table_id()))
    }

    pub(super) async fn create_endpoint(
        &self,
        api: Api,
        vpc: &Id<Vpc>,
        service: &str,
        tags: &Tags,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_vpc_endpoint()
            .vpc_id(vpc.to_string())
            .service_name(service)
            .set_client_token(token)
            .vpc_endpoint_type(sdk::VpcEndpointType::Gateway)
            .tag_specifications(on_creation(ResourceType::VpcEndpoint, tags));
        endpoint_receipt(send!(self, api, request)?.vpc_endpoint)
    }

    pub(super) async fn create_interface_endpoint(
        &self,
        api: Api,
        new: &NewInterfaceEndpoint,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_vpc_endpoint()
            .vpc_id(new.vpc.to_string())
            .service_name(&new.service)
            .set_client_token(token)
            .vpc_endpoint_type(sdk::VpcEndpointType::Interface)
            .set_subnet_ids(strings(&new.subnets))
            .security_group_ids(new.group.to_string())
            .private_dns_enabled(new.private_dns)
            .tag_specifications(on_creation(ResourceType::VpcEndpoint, &new.tags));
        endpoint_receipt(send!(self, api, request)?.vpc_endpoint)
    }

    pub(super) async fn create_group(
        &self,
        api: Api,
        vpc: &Id<Vpc>,
        name: &str,
        description: &str,
        tags: &Tags,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .create_security_group()
            .vpc_id(vpc.to_string())
            .group_name(name)
            .description(description)
            .tag_specifications(on_creation(ResourceType::SecurityGroup, tags));
        created(send!(self, api, request)?.group_id())
    }

    pub(super) async fn allocate_host(
        &self,
        api: Api,
        zone: &str,
        instance_type: &str,
        tags: &Tags,
        token: Option<String>,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .allocate_hosts()
            .availability_zone(zone)
            .instance_type(instance_type)
            .quantity(1)
            .set_client_token(token)
            .tag_specifications(on_creation(ResourceType::DedicatedHost, tags));
        let reply = send!(self, api, request)?;
        created(reply.host_ids().first().map(String::as_str))
    }
}

fn endpoint_receipt(endpoint: Option<sdk::VpcEndpoint>) -> Result<Receipt, Error> {
    let endpoint = endpoint.ok_or_else(unnamed)?;
    let phase = network::phase(endpoint.state().map(|state| state.as_str()));
    Ok(Receipt {
        dead: !phase.is_live(),
        ..created(endpoint.vpc_endpoint_id())?
    })
}
