//! One pass over an AWSMachineTemplate, whose status tells an autoscaler what a machine would offer.

use anyhow::Result;
use serde_json::Value;
use slackwater_api::{json, machine};

use super::Next;
use super::machine::clusters;
use super::pass::Pass;
use crate::kubernetes::{self, CORE_GROUP, Kubernetes};

pub async fn reconcile(pass: &mut Pass<'_>) -> Result<Next> {
    let template = pass.object.wanted.clone();
    // Its spec cannot change, so once is enough.
    let is_open = json::get(&template, "status.nodeInfo").is_null()
        && !json::is_deleting(&template)
        && !pass.context.flags.observe_only;
    let Some(owner) = json::owner(&template, "Cluster").filter(|_| is_open) else {
        return Ok(Next::Never);
    };
    let (cluster, aws_cluster) = clusters(pass.view, json::namespace(&template), owner);
    if aws_cluster.is_null() || json::is_paused(&template, &cluster) {
        return Ok(Next::Never);
    }
    let goal = machine::capacity_goal(
        &template,
        &aws_cluster,
        &version(&pass.context.kubernetes, &template).await?,
    )?;
    let session = pass.sign_in(&aws_cluster).await?;
    let Some((seen, _)) = pass.observe(&session, &goal).await.transpose()? else {
        return Ok(Next::Retry);
    };
    if !machine::write_capacity(&mut pass.object.wanted, &goal, &seen.snapshot.inventory) {
        pass.warn(
            "UnknownInstanceType",
            &format!(
                "AWS does not tell what an instance of type {} offers",
                goal.instance_type
            ),
        );
        return Ok(Next::Resync);
    }
    pass.object.save_status().await.map(|()| Next::Never)
}

/// The Kubernetes version of what uses the template, which the image look-up needs. Empty if nothing does.
async fn version(kubernetes: &Kubernetes, template: &Value) -> Result<String> {
    let users: [(_, _, _, &[_]); 2] = [
        (
            CORE_GROUP,
            "machinedeployments",
            "spec.template.spec",
            &["infrastructureRef.name"],
        ),
        (
            "controlplane.cluster.x-k8s.io",
            "kubeadmcontrolplanes",
            "spec",
            &[
                "machineTemplate.spec.infrastructureRef.name",
                "machineTemplate.infrastructureRef.name",
            ],
        ),
    ];
    for (group, plural, spec, references) in users {
        let api = kubernetes.any(
            group,
            &kubernetes.core_version,
            plural,
            json::namespace(template),
        );
        let all = kubernetes.turn().await.send(kubernetes::list(api)).await?;
        let uses_it = |spec: &&Value| {
            references
                .iter()
                .any(|field| json::text(spec, field) == json::name(template))
        };
        if let Some(spec) = all.iter().map(|user| json::get(user, spec)).find(uses_it) {
            return Ok(json::text(spec, "version").into());
        }
    }
    Ok(String::new())
}
