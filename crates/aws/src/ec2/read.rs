//! Turns queries into as few Describe calls as EC2's filters allow.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_sdk_ec2::types::{Filter, VpcAttributeName};
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::*;
use slackwater_plan::names;

use super::{compute, network};
use crate::call::{found, pages, send};
use crate::{Aws, misrouted};

/// EC2's limit for one request.
const MOST_VALUES: usize = 200;
const PAGE: i32 = 1000;

impl Aws {
    pub(crate) async fn read_ec2(&self, query: &Query) -> Result<Inventory, Error> {
        let requests = match query {
            Query::Attributes(handle) => return self.vpc_attributes(handle).await,
            Query::Search(search) => {
                vec![Some(
                    search
                        .filters
                        .iter()
                        .map(|(name, values)| filter(name, values))
                        .collect(),
                )]
            }
            Query::List(kind, keys) => requests(*kind, keys),
        };
        let mut all = Inventory::default();
        let replies = try_join_all(
            requests
                .into_iter()
                .map(|filters| self.describe(query.kind(), filters)),
        )
        .await?;
        replies.into_iter().for_each(|reply| all.merge(reply));
        Ok(all)
    }

    async fn describe(&self, kind: Kind, filters: Option<Vec<Filter>>) -> Result<Inventory, Error> {
        let (ec2, action) = (self.ec2(), kind.list_action());
        macro_rules! list {
            ($request:expr, $items:ident, $convert:expr) => {
                table(
                    pages!(self, action, $request.set_filters(filters), $items)?,
                    $convert,
                )
            };
        }
        Ok(match kind {
            Kind::Zone => table(
                send!(self, action, ec2.describe_availability_zones())?
                    .availability_zones
                    .unwrap_or_default(),
                network::zone,
            ),
            Kind::Address => table(
                send!(self, action, ec2.describe_addresses().set_filters(filters))?
                    .addresses
                    .unwrap_or_default(),
                network::address,
            ),
            Kind::IpamPool => list!(
                ec2.describe_ipam_pools().max_results(PAGE),
                ipam_pools,
                network::ipam_pool
            ),
            Kind::Vpc => list!(ec2.describe_vpcs().max_results(PAGE), vpcs, network::vpc),
            Kind::Subnet => list!(
                ec2.describe_subnets().max_results(PAGE),
                subnets,
                network::subnet
            ),
            Kind::InternetGateway => {
                list!(
                    ec2.describe_internet_gateways().max_results(PAGE),
                    internet_gateways,
                    network::internet_gateway
                )
            }
            Kind::EgressOnlyGateway => {
                list!(
                    ec2.describe_egress_only_internet_gateways()
                        .max_results(255),
                    egress_only_internet_gateways,
                    network::egress_only_gateway
                )
            }
            Kind::CarrierGateway => {
                list!(
                    ec2.describe_carrier_gateways().max_results(PAGE),
                    carrier_gateways,
                    network::carrier_gateway
                )
            }
            Kind::NatGateway => table(
                pages!(
                    self,
                    action,
                    ec2.describe_nat_gateways()
                        .max_results(PAGE)
                        .set_filter(filters),
                    nat_gateways
                )?,
                network::nat_gateway,
            ),
            Kind::RouteTable => list!(
                ec2.describe_route_tables().max_results(100),
                route_tables,
                network::route_table
            ),
            Kind::SecurityGroup => {
                list!(
                    ec2.describe_security_groups().max_results(PAGE),
                    security_groups,
                    network::group
                )
            }
            Kind::Endpoint => list!(
                ec2.describe_vpc_endpoints().max_results(PAGE),
                vpc_endpoints,
                network::endpoint
            ),
            Kind::DhcpOptions => {
                list!(
                    ec2.describe_dhcp_options().max_results(PAGE),
                    dhcp_options,
                    network::dhcp_options
                )
            }
            Kind::Interface => {
                list!(
                    ec2.describe_network_interfaces().max_results(PAGE),
                    network_interfaces,
                    compute::interface
                )
            }
            Kind::Volume => list!(
                ec2.describe_volumes().max_results(500),
                volumes,
                compute::volume
            ),
            Kind::Image => {
                // Unpaged: a page may come back empty, and there are very many public images to page through.
                list!(
                    ec2.describe_images().include_deprecated(true),
                    images,
                    compute::image
                )
            }
            Kind::InstanceType => {
                list!(
                    ec2.describe_instance_types().max_results(100),
                    instance_types,
                    compute::instance_type
                )
            }
            Kind::Host => table(
                pages!(
                    self,
                    action,
                    ec2.describe_hosts().max_results(500).set_filter(filters),
                    hosts
                )?,
                compute::host,
            ),
            Kind::Instance => {
                let reservations = pages!(
                    self,
                    action,
                    ec2.describe_instances()
                        .max_results(PAGE)
                        .set_filters(filters),
                    reservations
                )?;
                table(
                    reservations
                        .into_iter()
                        .flat_map(|it| it.instances.unwrap_or_default())
                        .collect(),
                    compute::instance,
                )
            }
            _ => return Err(misrouted(action)),
        })
    }

    async fn vpc_attributes(&self, vpc: &Handle) -> Result<Inventory, Error> {
        let read = async |name| {
            let request = self
                .ec2()
                .describe_vpc_attribute()
                .vpc_id(vpc.id.to_string())
                .attribute(name);
            found(send!(self, "ec2:DescribeVpcAttribute", request))
        };
        let (support, hostnames) = tokio::try_join!(
            read(VpcAttributeName::EnableDnsSupport),
            read(VpcAttributeName::EnableDnsHostnames)
        )?;
        let mut answer = Inventory::default();
        if let Some((support, hostnames)) = support.zip(hostnames) {
            let values = [
                (attribute::DNS_SUPPORT, support.enable_dns_support),
                (attribute::DNS_HOSTNAMES, hostnames.enable_dns_hostnames),
            ];
            let values = values.map(|(key, on)| {
                (
                    key.to_owned(),
                    on.and_then(|on| on.value).unwrap_or(false).to_string(),
                )
            });
            answer
                .attributes
                .insert(vpc.id.clone(), Arc::new(values.into()));
        }
        Ok(answer)
    }
}

fn table<Theirs, Ours: Resource + Clone>(
    items: Vec<Theirs>,
    convert: fn(Theirs) -> Option<Ours>,
) -> Inventory
where
    Inventory: From<Table<Ours>>,
{
    items
        .into_iter()
        .filter_map(convert)
        .collect::<Table<_>>()
        .into()
}

/// The filters of each request. The values of one filter are alternatives, but two filters must both match.
fn requests(kind: Kind, keys: &BTreeSet<Key>) -> Vec<Option<Vec<Filter>>> {
    let mut values = BTreeMap::<&str, Vec<String>>::new();
    for key in keys {
        let Some((name, value)) = filter_for(kind, key) else {
            return vec![None];
        };
        values.entry(name).or_default().push(
            value
                .replace('\\', r"\\")
                .replace('*', r"\*")
                .replace('?', r"\?"),
        );
    }
    values
        .iter()
        .flat_map(|(name, values)| {
            values
                .chunks(MOST_VALUES)
                .map(|values| Some(vec![filter(name, values)]))
        })
        .collect()
}

/// Nothing if the kind has no such filter, so that all must be listed.
fn filter_for(kind: Kind, key: &Key) -> Option<(&'static str, String)> {
    let by_id = || match kind {
        Kind::Vpc => Some("vpc-id"),
        Kind::Subnet => Some("subnet-id"),
        Kind::InternetGateway => Some("internet-gateway-id"),
        Kind::Address => Some("allocation-id"),
        Kind::NatGateway => Some("nat-gateway-id"),
        Kind::RouteTable => Some("route-table-id"),
        Kind::SecurityGroup => Some("group-id"),
        Kind::Endpoint => Some("vpc-endpoint-id"),
        Kind::DhcpOptions => Some("dhcp-options-id"),
        Kind::Interface => Some("network-interface-id"),
        Kind::Instance => Some("instance-id"),
        Kind::Volume => Some("volume-id"),
        Kind::Image => Some("image-id"),
        Kind::InstanceType => Some("instance-type"),
        _ => None,
    };
    match (kind, key) {
        (Kind::EgressOnlyGateway | Kind::Host, _) | (_, Key::All) => None,
        (_, Key::Id(id)) => Some((by_id()?, id.to_string())),
        (Kind::InternetGateway, Key::Parent(vpc)) => Some(("attachment.vpc-id", vpc.to_string())),
        (_, Key::Parent(vpc)) => Some(("vpc-id", vpc.to_string())),
        (_, Key::Owner(cluster)) => Some(("tag-key", names::owner_key(cluster))),
        (Kind::SecurityGroup, Key::Name(name)) => Some(("group-name", name.clone())),
        (_, Key::Name(name)) => Some(("tag:Name", name.clone())),
    }
}

fn filter(name: &str, values: &[String]) -> Filter {
    Filter::builder()
        .name(name)
        .set_values(Some(values.to_vec()))
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_request_exceeds_the_limit_on_values() {
        let keys = (0..401)
            .map(|n| Key::Parent(format!("vpc-{n}").as_str().into()))
            .chain([Key::Owner("a".into())])
            .collect();
        let sizes: Vec<_> = requests(Kind::Subnet, &keys)
            .iter()
            .map(|it| it.as_ref().unwrap()[0].values().len())
            .collect();
        assert_eq!(sizes, [1, 200, 200, 1]);
    }

    #[test]
    fn a_name_is_never_a_wildcard() {
        assert_eq!(
            requests(Kind::Vpc, &[Key::Name("a*?".into())].into())[0]
                .as_ref()
                .unwrap()[0]
                .values(),
            [r"a\*\?"]
        );
    }
}
