//! An instance's addresses, as a status lists them.

use slackwater_plan::model::{Instance, Inventory};

use crate::types::{AddressType, MachineAddress};

pub(crate) fn of(instance: &Instance, world: &Inventory) -> Vec<MachineAddress> {
    let domain = dhcp_domain(instance, world);
    let mut addresses = Vec::new();
    for interface in &instance.interfaces {
        let private_dns = interface.private_dns.as_deref();
        let host = private_dns.and_then(|name| name.split('.').next());
        let name_in_domain = host
            .zip(domain)
            .map(|(host, domain)| format!("{host}.{domain}"))
            .filter(|name| Some(name.as_str()) != private_dns);
        let private_ip = interface.private_ip.as_ref().or(interface.ipv6.first());
        for (r#type, address) in [
            (AddressType::InternalDns, interface.private_dns.as_ref()),
            (AddressType::InternalDns, name_in_domain.as_ref()),
            (AddressType::InternalIp, private_ip),
            (AddressType::ExternalDns, interface.public_dns.as_ref()),
            (AddressType::ExternalIp, interface.public_ip.as_ref()),
        ] {
            if let Some(address) = address.cloned() {
                addresses.push(MachineAddress { r#type, address });
            }
        }
    }
    addresses
}

fn dhcp_domain<'a>(instance: &Instance, world: &'a Inventory) -> Option<&'a str> {
    let vpc = world.vpcs.get(instance.vpc.as_ref()?)?;
    let options = world.dhcp_options.get(vpc.dhcp_options.as_ref()?)?;
    options.domain.as_deref()
}
