//! Reads what is to run inside an EKS cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_plan::eks::AddonIntent;
use slackwater_plan::model::AddonSettings;
use slackwater_plan::workload::{Mapping, WorkloadIntent};

use super::Source;
use crate::{Findings, json};

const CNI_ADDON: &str = "vpc-cni";

pub(super) fn addons(source: &Source, findings: &mut Findings) -> Vec<AddonIntent> {
    let spec = source.spec;
    let path = source.path.at("addons");
    // CAPA's webhook insists, and would refuse every update after a hand-back.
    findings.error_if(
        spec.network.vpc.ipv6.is_some() && !spec.version.is_empty() && spec.addons.is_empty(),
        &path,
        format!("a cluster with IPv6 needs the add-on {CNI_ADDON}"),
    );
    let mut addons = Vec::<AddonIntent>::new();
    for (path, addon) in path.items(&spec.addons) {
        if addons.iter().any(|earlier| earlier.name == addon.name) {
            findings.error(&path.at("name"), "this add-on is listed twice");
            continue;
        }
        findings.error_if(
            addon.version.is_empty(),
            &path.at("version"),
            "give one, such as v1.19.2-eksbuild.1",
        );
        let switches = [
            (CNI_ADDON, "vpcCni", spec.vpc_cni.disable),
            ("kube-proxy", "kubeProxy", spec.kube_proxy.disable),
        ];
        for (name, field, is_disabled) in switches {
            findings.error_if(
                is_disabled && addon.name == name,
                &path,
                format!("{field}.disable would delete it"),
            );
        }
        let is_a_map = serde_saphyr::from_str::<Value>(&addon.configuration)
            .is_ok_and(|value| value.is_object());
        findings.error_if(
            !addon.configuration.trim().is_empty() && !is_a_map,
            &path.at("configuration"),
            "this is not a map in JSON or YAML",
        );
        addons.push(AddonIntent {
            name: addon.name.clone(),
            settings: AddonSettings::new(
                &addon.version,
                &addon.service_account_role_arn,
                &addon.configuration,
            ),
            on_conflict: addon.conflict_resolution.as_str().to_uppercase(),
            is_preserved: addon.preserve_on_delete,
        });
    }
    addons
}

pub(super) fn workload(
    source: &Source,
    mappings: Vec<Mapping>,
    findings: &mut Findings,
) -> WorkloadIntent {
    let cni = &source.spec.vpc_cni;
    let path = source.path.at("vpcCni.env");
    if cni.disable && !cni.env.is_empty() {
        findings.ignored_field(&path, "vpcCni.disable deletes what they are for");
    }
    let mut names = BTreeSet::new();
    let mut cni_env = Vec::new();
    for (path, variable) in path.items(&cni.env) {
        findings.error_if(
            !names.insert(&variable.name),
            &path.at("name"),
            "this variable is listed twice",
        );
        findings.error_if(
            !variable.value.is_empty() && variable.value_from.is_some(),
            &path,
            "give either value or valueFrom",
        );
        let mut variable = json!(variable);
        json::drop_empty(&mut variable);
        // Kubernetes stores a quantity as text.
        if let Some(divisor @ Value::Number(_)) =
            json::get_mut(&mut variable, "valueFrom.resourceFieldRef.divisor")
        {
            *divisor = divisor.to_string().into();
        }
        cni_env.push(variable);
    }
    WorkloadIntent {
        mappings,
        cni_env,
        removes_cni: cni.disable,
        removes_proxy: source.spec.kube_proxy.disable,
        ..WorkloadIntent::default()
    }
}
