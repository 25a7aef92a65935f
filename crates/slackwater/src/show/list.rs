//! The clusters of a region, one to a line.

use serde_json::{Value, json};
use slackwater_api::catalog::ObjectName;
use slackwater_plan::census::Sighting;

use super::table::table;
use super::{count, data, safe};

pub struct Listing<'a> {
    pub account: &'a str,
    pub region: &'a str,
    /// The address of the management cluster, if one was asked.
    pub management: Option<String>,
    pub clusters: Vec<Listed>,
}

pub struct Listed {
    pub sighting: Sighting,
    /// Its AWSCluster or AWSManagedControlPlane in the management cluster.
    pub object: Option<ObjectName>,
}

impl Listing<'_> {
    pub fn render(&self) -> String {
        let mut text = format!(
            "{} in account {}, region {}",
            count(self.clusters.len(), "cluster"),
            self.account,
            self.region
        );
        if let Some(address) = &self.management {
            let orphans = self
                .clusters
                .iter()
                .filter(|listed| listed.object.is_none())
                .count();
            text += &format!(": {}, going by {address}", count(orphans, "orphan"));
        }
        let row = |Listed { sighting, object }: &Listed| {
            let vpc = match &sighting.vpc {
                Some(vpc) if sighting.owns_vpc => vpc.to_string(),
                Some(vpc) => format!("{vpc}, borrowed"),
                None => "none, only addresses or gateways".into(),
            };
            let object = match object {
                Some(name) => name.to_string(),
                None if self.management.is_some() => "orphan".into(),
                None => "-".into(),
            };
            [
                sighting.name.clone(),
                sighting.namespace.clone().unwrap_or("-".into()),
                vpc,
                sighting
                    .eks
                    .as_ref()
                    .map_or("-".into(), |eks| eks.name.clone()),
                sighting.instances.to_string(),
                object,
            ]
        };
        let header = ["CLUSTER", "NAMESPACE", "VPC", "EKS", "INSTANCES", "OBJECT"];
        format!(
            "{}\n{}",
            safe(&text),
            table(header, self.clusters.iter().map(row))
        )
    }

    /// Programs read this shape, so fields may be added but never changed.
    pub fn as_data(&self) -> Value {
        let cluster = |Listed { sighting, object }: &Listed| {
            json!({
                "name": sighting.name,
                "namespace": sighting.namespace,
                "vpc": sighting.vpc.as_ref().map(ToString::to_string),
                "ownsVpc": sighting.owns_vpc,
                "eksCluster": sighting.eks.as_ref().map(|eks| &eks.name),
                "instances": sighting.instances,
                "object": object.as_ref().map(data::object_name),
                "orphan": self.management.as_ref().map(|_| object.is_none()),
            })
        };
        let clusters: Value = self.clusters.iter().map(cluster).collect();
        json!({"account": self.account, "region": self.region, "clusters": clusters})
    }
}
