//! CAPA's feature gates.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gates {
    pub create_controller_identity: bool,
    pub collect_garbage: bool,
    pub tag_borrowed_subnets: bool,
    pub ignition: bool,
    /// Gates that were switched on, for things that we do not have.
    pub unsupported: Vec<String>,
}

const UNSUPPORTED: [&str; 8] = [
    "EKS",
    "EKSAllowAddRoles",
    "EKSEnableIAM",
    "EKSFargate",
    "EventBridgeInstanceState",
    "MachinePool",
    "MachinePoolMachines",
    "ROSA",
];

impl Default for Gates {
    /// CAPA keeps Ignition off by default. It changes nothing for those who do not use it, so here it is on.
    fn default() -> Self {
        Self {
            create_controller_identity: true,
            collect_garbage: true,
            tag_borrowed_subnets: true,
            ignition: true,
            unsupported: Vec::new(),
        }
    }
}

impl FromStr for Gates {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut gates = Self::default();
        for setting in text
            .split(',')
            .map(str::trim)
            .filter(|setting| !setting.is_empty())
        {
            let parsed = setting
                .split_once('=')
                .and_then(|(name, value)| Some((name.trim(), crate::text::boolean(value.trim())?)));
            let (name, on) = parsed
                .ok_or_else(|| format!("{setting:?} is not of the form Gate=true or Gate=false"))?;
            match name {
                "AutoControllerIdentityCreator" => gates.create_controller_identity = on,
                "ExternalResourceGC" => gates.collect_garbage = on,
                "TagUnmanagedNetworkResources" => gates.tag_borrowed_subnets = on,
                "BootstrapFormatIgnition" => gates.ignition = on,
                // We always find garbage by describing it, which is what this gate asks for.
                "AlternativeGCStrategy" => {}
                _ if UNSUPPORTED.contains(&name) => {
                    gates.unsupported.extend(on.then(|| name.to_owned()))
                }
                _ => return Err(format!("{name:?} is not a feature gate")),
            }
        }
        Ok(gates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_installers_gates_are_understood() {
        let gates: Gates =
            "BootstrapFormatIgnition=true,TagUnmanagedNetworkResources=false,EKS=false,ROSA=true"
                .parse()
                .unwrap();
        assert!(gates.ignition && !gates.tag_borrowed_subnets);
        assert_eq!(gates.unsupported, ["ROSA"]);
        assert!("Eks=true".parse::<Gates>().is_err() && "EKS".parse::<Gates>().is_err());
    }
}
