//! CAPA's feature gates.

use std::collections::BTreeSet;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gates {
    pub create_controller_identity: bool,
    pub collect_garbage: bool,
    pub tag_borrowed_subnets: bool,
    pub ignition: bool,
    switched_on: BTreeSet<Gate>,
}

/// A gate that is off by default, and that a row in the table of kinds can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Eks,
    EksAllowAddRoles,
    EksEnableIam,
    EksFargate,
    EventBridgeInstanceState,
    MachinePool,
    MachinePoolMachines,
    Rosa,
}

/// The gates of features that we lack, under CAPA's names.
const UNSUPPORTED: [(&str, Gate); 8] = [
    ("EKS", Gate::Eks),
    ("EKSAllowAddRoles", Gate::EksAllowAddRoles),
    ("EKSEnableIAM", Gate::EksEnableIam),
    ("EKSFargate", Gate::EksFargate),
    ("EventBridgeInstanceState", Gate::EventBridgeInstanceState),
    ("MachinePool", Gate::MachinePool),
    ("MachinePoolMachines", Gate::MachinePoolMachines),
    ("ROSA", Gate::Rosa),
];

impl Gates {
    pub fn is_on(&self, gate: Gate) -> bool {
        self.switched_on.contains(&gate)
    }

    /// The names of the gates that are on, though we lack their feature.
    pub fn unsupported(&self) -> Vec<&'static str> {
        UNSUPPORTED
            .into_iter()
            .filter(|(_, gate)| self.is_on(*gate))
            .map(|(name, _)| name)
            .collect()
    }

    fn set(&mut self, name: &str, on: bool) -> Result<(), String> {
        match name {
            "AutoControllerIdentityCreator" => self.create_controller_identity = on,
            "ExternalResourceGC" => self.collect_garbage = on,
            "TagUnmanagedNetworkResources" => self.tag_borrowed_subnets = on,
            "BootstrapFormatIgnition" => self.ignition = on,
            // We always find garbage by describing it, which is what this gate asks for.
            "AlternativeGCStrategy" => {}
            _ => {
                let Some((_, gate)) = UNSUPPORTED.into_iter().find(|(known, _)| *known == name)
                else {
                    return Err(format!("{name:?} is not a feature gate"));
                };
                if on {
                    self.switched_on.insert(gate);
                } else {
                    self.switched_on.remove(&gate);
                }
            }
        }
        Ok(())
    }
}

impl Default for Gates {
    /// CAPA keeps Ignition off by default. It changes nothing for those who do not use it, so here it is on.
    fn default() -> Self {
        Self {
            create_controller_identity: true,
            collect_garbage: true,
            tag_borrowed_subnets: true,
            ignition: true,
            switched_on: BTreeSet::new(),
        }
    }
}

impl FromStr for Gates {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut gates = Self::default();
        for setting in text.split(',').map(str::trim) {
            if setting.is_empty() {
                continue;
            }
            let malformed = || format!("{setting:?} is not of the form Gate=true or Gate=false");
            let (name, value) = setting.split_once('=').ok_or_else(malformed)?;
            let on = crate::text::boolean(value.trim()).ok_or_else(malformed)?;
            gates.set(name.trim(), on)?;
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
        assert_eq!(gates.unsupported(), ["ROSA"]);
        assert!("Eks=true".parse::<Gates>().is_err() && "EKS".parse::<Gates>().is_err());
    }
}
