//! The ConfigMap `aws-auth`. EKS and people write to it too, so only the rows that we have added are ever removed.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Contents, Place, Workload, WorkloadChange, WorkloadPlan, set};
use crate::model::Principal;
use crate::{Area, Change, Line};

const NODE_USERNAME: &str = "system:node:{{EC2PrivateDNSName}}";
const NODE_GROUPS: [&str; 2] = ["system:bootstrappers", "system:nodes"];
/// Each list, with the key under which its rows have their ARN.
const LISTS: [(&str, &str); 2] = [("mapRoles", "rolearn"), ("mapUsers", "userarn")];

/// One row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mapping {
    pub arn: String,
    pub username: String,
    pub groups: BTreeSet<String>,
}

impl Mapping {
    fn for_nodes(role: &str) -> Self {
        Self {
            arn: Principal::of(role).map_or_else(|| role.into(), Principal::arn_without_path),
            username: NODE_USERNAME.into(),
            groups: NODE_GROUPS.map(String::from).into(),
        }
    }

    pub(super) fn is_for_nodes(&self) -> bool {
        self.username == NODE_USERNAME
    }

    fn arn_key(&self) -> &'static str {
        match Principal::of(&self.arn) {
            Some(principal) if principal.kind == "role" => "rolearn",
            Some(_) | None => "userarn",
        }
    }

    fn of_row(row: &Value, arn_key: &str) -> Option<Self> {
        let groups = row
            .get("groups")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        Some(Self {
            arn: row.get(arn_key)?.as_str()?.into(),
            username: row
                .get("username")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .into(),
            groups: groups.filter_map(Value::as_str).map(String::from).collect(),
        })
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = Vec::from_iter(self.groups.iter().map(String::as_str));
        write!(
            f,
            "{} as {} in {}",
            self.arn,
            self.username,
            groups.join(", ")
        )
    }
}

fn place() -> Place {
    Place::new("v1", "ConfigMap", "kube-system", "aws-auth")
}

fn wanted(workload: &Workload) -> BTreeSet<Mapping> {
    let nodes = workload
        .node_roles
        .iter()
        .map(|role| Mapping::for_nodes(role));
    workload
        .intent
        .mappings
        .iter()
        .cloned()
        .chain(nodes)
        .collect()
}

pub(super) fn reads(workload: &Workload) -> Option<Place> {
    let has_dropped = !workload.intent.record.mappings.is_subset(&workload.spared);
    (has_dropped || !wanted(workload).is_empty()).then(place)
}

pub(super) fn plan(workload: &Workload, contents: &Contents, plan: &mut WorkloadPlan) {
    for failure in &workload.node_failures {
        plan.obstruct(Area::ClusterAccess, failure.clone());
    }
    if reads(workload).is_none() {
        return;
    }
    let wanted = wanted(workload);
    let mut dropped = workload.intent.record.mappings.clone();
    dropped.retain(|mapping| !wanted.contains(mapping) && !workload.spared.contains(mapping));

    let found = contents.get(&place());
    let mut object = found.cloned().unwrap_or_else(|| place().blank());
    let mut data = object
        .get("data")
        .filter(|data| data.is_object())
        .cloned()
        .unwrap_or(json!({}));
    let mut lines = Vec::new();
    let mut added = BTreeSet::new();
    let mut access = Vec::new();
    for (list, arn_key) in LISTS {
        let text = data.get(list).and_then(Value::as_str).unwrap_or_default();
        let rewritten = rewrite(text, arn_key, &wanted, &dropped);
        match rewritten {
            Ok(None) => {}
            Ok(Some(rewritten)) => {
                set(&mut data, list, rewritten.text.into());
                for mapping in &rewritten.added {
                    let line = addition(mapping, &rewritten.unasked);
                    if !mapping.is_for_nodes() || workload.intent.mappings.contains(mapping) {
                        access.push(line.clone());
                    }
                    lines.push(line);
                }
                for mapping in &rewritten.removed {
                    let line = Line::remove(mapping.to_string());
                    access.push(line.clone());
                    lines.push(line);
                }
                added.extend(rewritten.added);
            }
            Err(()) => {
                let message = format!(
                    "{list} in {} is not a list in YAML, so it is left as it is",
                    place().title()
                );
                return plan.obstruct(Area::ClusterAccess, message);
            }
        }
    }

    // A row that was there before it was asked for is someone else's grant.
    let ours = if workload.intent.is_inherited {
        wanted
    } else {
        added
    };
    plan.claimed.mappings.extend(ours);
    plan.settled.mappings = plan
        .claimed
        .mappings
        .difference(&dropped)
        .cloned()
        .collect();
    if !lines.is_empty() {
        set(&mut object, "data", data);
        let change = if found.is_some() {
            Change::Update
        } else {
            Change::Create
        };
        plan.changes.push(WorkloadChange {
            change,
            area: Area::ClusterAccess,
            place: place(),
            object,
            lines,
            access,
        });
    }
}

fn addition(mapping: &Mapping, unasked: &[Mapping]) -> Line {
    match unasked.iter().find(|other| other.arn == mapping.arn) {
        Some(other) => Line::add(format!(
            "{mapping}, beside a row that is not known to be ours and stays: {other}"
        )),
        None => Line::add(mapping.to_string()),
    }
}

struct Rewritten {
    text: String,
    added: Vec<Mapping>,
    removed: Vec<Mapping>,
    /// The rows that stay, though the spec does not ask for them.
    unasked: Vec<Mapping>,
}

/// Yields nothing if the list is as it should be.
fn rewrite(
    text: &str,
    arn_key: &str,
    wanted: &BTreeSet<Mapping>,
    dropped: &BTreeSet<Mapping>,
) -> Result<Option<Rewritten>, ()> {
    let belongs = |mapping: &&Mapping| mapping.arn_key() == arn_key;
    if !wanted
        .iter()
        .chain(dropped)
        .any(|mapping| belongs(&mapping))
    {
        return Ok(None);
    }
    let rows: Option<Vec<Value>> = serde_saphyr::from_str(text).map_err(drop)?;
    let mut rows = rows.unwrap_or_default();
    let present: BTreeSet<_> = rows
        .iter()
        .filter_map(|row| Mapping::of_row(row, arn_key))
        .collect();
    let added: Vec<_> = wanted
        .difference(&present)
        .filter(belongs)
        .cloned()
        .collect();
    let removed: Vec<_> = dropped.intersection(&present).cloned().collect();
    if added.is_empty() && removed.is_empty() {
        return Ok(None);
    }
    rows.retain(|row| {
        Mapping::of_row(row, arn_key).is_none_or(|mapping| !removed.contains(&mapping))
    });
    for mapping in &added {
        rows.push(
            json!({arn_key: mapping.arn, "username": mapping.username, "groups": mapping.groups}),
        );
    }
    Ok(Some(Rewritten {
        text: serde_saphyr::to_string(&rows).map_err(drop)?,
        added,
        removed,
        unasked: present
            .difference(wanted)
            .filter(|row| !dropped.contains(row))
            .cloned()
            .collect(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_row_names_the_one_that_stays_for_the_same_role() {
        let arn = "arn:aws:iam::123456789012:role/dev";
        let text = format!("- {{rolearn: '{arn}', username: d, groups: [system:masters]}}");
        let narrower = Mapping {
            arn: arn.into(),
            username: "d".into(),
            groups: ["viewers".into()].into(),
        };
        let rewritten = rewrite(&text, "rolearn", &[narrower.clone()].into(), &[].into());
        let line = addition(&narrower, &rewritten.unwrap().unwrap().unasked);
        assert!(
            line.text.ends_with("as d in system:masters"),
            "{}",
            line.text
        );
    }
}
