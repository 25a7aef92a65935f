//! The calls that set attributes.

use aws_sdk_ec2::types as sdk;
use slackwater_engine::Error;
use slackwater_plan::model::attribute::*;
use slackwater_plan::model::instance_attribute::*;
use slackwater_plan::model::{Attributes, Instance, Subnet, Vpc};
use slackwater_plan::value::Id;
use slackwater_plan::write::Receipt;

use crate::Aws;
use crate::call::done;
use crate::pacing::Api;

impl Aws {
    pub(super) async fn set_vpc_attributes(
        &self,
        api: Api,
        vpc: &Id<Vpc>,
        attributes: &Attributes,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .modify_vpc_attribute()
            .vpc_id(vpc.to_string())
            .set_enable_dns_support(switch(attributes, DNS_SUPPORT))
            .set_enable_dns_hostnames(switch(attributes, DNS_HOSTNAMES));
        done!(self, api, request)
    }

    pub(super) async fn set_subnet_attributes(
        &self,
        api: Api,
        subnet: &Id<Subnet>,
        attributes: &Attributes,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .modify_subnet_attribute()
            .subnet_id(subnet.to_string())
            .set_map_public_ip_on_launch(switch(attributes, PUBLIC_IP_ON_LAUNCH))
            .set_assign_ipv6_address_on_creation(switch(attributes, IPV6_ON_CREATION))
            .set_enable_dns64(switch(attributes, DNS64))
            .set_private_dns_hostname_type_on_launch(word(attributes.get(HOSTNAME_TYPE)));
        done!(self, api, request)
    }

    pub(super) async fn set_dns_options(
        &self,
        api: Api,
        instance: &Id<Instance>,
        attributes: &Attributes,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .modify_private_dns_name_options()
            .instance_id(instance.to_string())
            .set_enable_resource_name_dns_a_record(parsed(attributes, A_RECORD))
            .set_enable_resource_name_dns_aaaa_record(parsed(attributes, AAAA_RECORD));
        done!(self, api, request)
    }

    pub(super) async fn set_metadata_options(
        &self,
        api: Api,
        instance: &Id<Instance>,
        attributes: &Attributes,
    ) -> Result<Receipt, Error> {
        let request = self
            .ec2()
            .modify_instance_metadata_options()
            .instance_id(instance.to_string())
            .set_http_endpoint(word(attributes.get(HTTP_ENDPOINT)))
            .set_http_protocol_ipv6(word(attributes.get(HTTP_IPV6)))
            .set_http_put_response_hop_limit(parsed(attributes, HOP_LIMIT))
            .set_http_tokens(word(attributes.get(HTTP_TOKENS)))
            .set_instance_metadata_tags(word(attributes.get(METADATA_TAGS)));
        done!(self, api, request)
    }
}

/// One of the SDK's enums, from EC2's word for it.
pub(super) fn word<T: for<'a> From<&'a str>>(text: Option<&String>) -> Option<T> {
    text.map(|text| text.as_str().into())
}

pub(super) fn parsed<T: std::str::FromStr>(attributes: &Attributes, key: &str) -> Option<T> {
    attributes.get(key)?.parse().ok()
}

fn switch(attributes: &Attributes, key: &str) -> Option<sdk::AttributeBooleanValue> {
    let is_on = parsed(attributes, key)?;
    Some(sdk::AttributeBooleanValue::builder().value(is_on).build())
}
