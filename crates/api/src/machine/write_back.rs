//! Records on an AWSMachine what AWS assigned, and how the machine stands.

use serde_json::{Map, Value, json};
use slackwater_plan::Area;
use slackwater_plan::machine::{Delivery, HostIntent, MachineIntent};
use slackwater_plan::model::{Instance, InstanceState, Inventory};

use crate::conditions::{Conditions, Holdup, Holdups, Verdict};
use crate::types::{AddressType, MachineAddress};
use crate::{json, keys};

pub const INSTANCE_READY: &str = "InstanceReady";
const GROUPS_READY: &str = "SecurityGroupsReady";
const ATTACHED: &str = "ELBAttached";

/// What must be on the object before anything is written, so that no crash can lose track of it.
pub fn record_before(object: &mut Value, intent: &MachineIntent, world: &Inventory) {
    record_applied(object, intent, world, false);
    let Some(bootstrap) = &intent.bootstrap else {
        return;
    };
    match &bootstrap.delivery {
        Delivery::Chunks { store, prefix, .. } => {
            let mut earlier = super::bootstrap::recorded_chunks(object);
            earlier.remove(prefix);
            if !earlier.is_empty() {
                json::annotate(object, keys::EARLIER_BOOTSTRAP, json!(earlier).to_string());
            }
            json::set(object, "spec.cloudInit.secretPrefix", prefix.as_str());
            json::set(
                object,
                "spec.cloudInit.secretCount",
                store.split(&bootstrap.data).len(),
            );
        }
        Delivery::Object { object: place, .. } => {
            json::annotate(object, keys::BOOTSTRAP_OBJECT, place.clone())
        }
        _ => {}
    }
}

/// What may be recorded only once AWS matches the intent. What the spec has dropped is forgotten only if `past_lag`.
pub fn record_settled(
    object: &mut Value,
    intent: &MachineIntent,
    world: &Inventory,
    past_lag: bool,
) {
    let Some(instance) = intent.instance(world) else {
        return;
    };
    if intent.discard_bootstrap_data || instance.state.is_ending() {
        json::remove(object, "spec.cloudInit.secretPrefix");
        json::remove(object, "spec.cloudInit.secretCount");
        if let Some(Value::Object(all)) = json::get_mut(object, "metadata.annotations") {
            all.retain(|key, _| key != keys::BOOTSTRAP_OBJECT && key != keys::EARLIER_BOOTSTRAP);
        }
    }
    record_applied(object, intent, world, past_lag);
}

/// Notes which tags and groups are ours to take away again.
fn record_applied(
    object: &mut Value,
    intent: &MachineIntent,
    world: &Inventory,
    forget_others: bool,
) {
    let vpc = intent
        .instance(world)
        .and_then(|instance| instance.vpc.as_ref())
        .or(intent.site.vpc.as_ref());
    let groups = vpc
        .map(|vpc| intent.resolve_extra_groups(world, vpc).0)
        .unwrap_or_default();
    let groups: Map<_, _> = groups
        .iter()
        .map(|id| (id.to_string(), json!({})))
        .collect();
    let tags = intent
        .tags
        .iter()
        .map(|(key, value)| (key.clone(), json!(value)))
        .collect();
    for (key, wanted) in [(keys::MACHINE_TAGS, tags), (keys::MACHINE_GROUPS, groups)] {
        let stored = super::last_applied(object, key);
        let mut record = if forget_others {
            Map::new()
        } else {
            stored.clone()
        };
        record.extend(wanted);
        if record != stored {
            json::annotate(object, key, Value::Object(record).to_string());
        }
    }
}

/// The machine has failed for good.
pub fn record_loss(object: &mut Value, message: &str) {
    json::set(object, "status.failureReason", "UpdateError");
    json::set(object, "status.failureMessage", message);
}

/// `holdups` are the areas in which steps remain.
pub fn write_back(
    conditions: &mut Conditions,
    intent: &MachineIntent,
    world: &Inventory,
    holdups: &Holdups,
) {
    let instance = intent.instance(world);
    if let Some(instance) = instance {
        describe(conditions.object, intent, instance, world);
    }
    let deleting = json::is_deleting(conditions.object);
    let in_state = |instance: &Instance| {
        let reason = instance
            .reason
            .as_ref()
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        format!(
            "instance {} is {}{reason}",
            instance.id,
            instance.state.name()
        )
    };
    let verdict = match (instance, holdups.get(&Area::Instance).cloned()) {
        (_, Some(Holdup::Failed(text))) if deleting => Verdict::Failed("DeletingFailed", text),
        (_, Some(Holdup::Working(text))) if deleting => Verdict::Waiting("Deleting", text),
        _ if deleting => Verdict::Waiting("Deleting", String::new()),
        (Some(instance), holdup) => match (instance.state, holdup) {
            (InstanceState::Running, Some(Holdup::Failed(text))) => {
                Verdict::Failed("InstanceProvisionFailed", text)
            }
            (InstanceState::Running, _) => Verdict::True,
            (InstanceState::Pending, _) => Verdict::Waiting("InstanceNotReady", in_state(instance)),
            (InstanceState::Stopping | InstanceState::Stopped, _) => {
                Verdict::Failed("InstanceStopped", in_state(instance))
            }
            (InstanceState::ShuttingDown | InstanceState::Terminated, _) => {
                Verdict::Failed("InstanceTerminated", in_state(instance))
            }
        },
        (None, Some(Holdup::Failed(text) | Holdup::Working(text))) if intent.recorded.is_some() => {
            Verdict::Unknown("InstanceNotFound", text)
        }
        (None, Some(Holdup::Failed(text))) => Verdict::Failed("InstanceProvisionFailed", text),
        (None, Some(Holdup::Working(text))) => Verdict::Waiting("InstanceProvisionStarted", text),
        (None, None) => Verdict::Waiting(
            "WaitingForBootstrapData",
            "the Machine's bootstrap Secret does not exist yet".into(),
        ),
    };
    if let Verdict::Failed("InstanceTerminated", text) = &verdict
        && !super::is_of_pool(conditions.object)
    {
        record_loss(conditions.object, text);
    }
    conditions.set(INSTANCE_READY, verdict);
    let is_running = instance.is_some_and(|instance| instance.state == InstanceState::Running);
    conditions.set_ready(is_running);

    let attach_failed = if deleting {
        "ELBDetachFailed"
    } else {
        "ELBAttachFailed"
    };
    let parts = [
        (
            Area::SecurityGroups,
            GROUPS_READY,
            "SecurityGroupsSyncFailed",
            true,
        ),
        (
            Area::Registration,
            ATTACHED,
            attach_failed,
            !intent.site.balancers.is_empty() || world.balancers.iter().next().is_some(),
        ),
    ];
    for (area, name, failed, _) in parts
        .into_iter()
        .filter(|(.., applies)| *applies && instance.is_some())
    {
        conditions.set(
            name,
            match holdups.get(&area).cloned() {
                Some(Holdup::Failed(text)) => Verdict::Failed(failed, text),
                Some(Holdup::Working(text)) => {
                    Verdict::Waiting(if deleting { "Deleting" } else { "Reconciling" }, text)
                }
                None if area == Area::Registration && (deleting || !is_running) => {
                    Verdict::Waiting("Deleted", String::new())
                }
                None => Verdict::True,
            },
        );
    }
    conditions.summarise(&[INSTANCE_READY, GROUPS_READY, ATTACHED]);
}

fn describe(object: &mut Value, intent: &MachineIntent, instance: &Instance, world: &Inventory) {
    if json::text(object, "spec.providerID").is_empty() {
        json::set(
            object,
            "spec.providerID",
            format!("aws:///{}/{}", instance.zone, instance.id),
        );
    }
    json::set(object, "spec.instanceID", instance.id.to_string());
    json::set(object, "status.instanceState", instance.state.name());
    if instance.spot {
        json::set(object, "status.interruptible", true);
    }
    if let (Some(HostIntent::Own { .. }), Some(host)) = (&intent.host, &instance.host) {
        json::set(object, "status.dedicatedHost.id", host.to_string());
    }
    let addresses = addresses(instance, world);
    if !addresses.is_empty() {
        json::set(object, "status.addresses", json!(addresses));
    }
}

pub(crate) fn addresses(instance: &Instance, world: &Inventory) -> Vec<MachineAddress> {
    let options = instance
        .vpc
        .as_ref()
        .and_then(|vpc| world.vpcs.get(vpc)?.dhcp_options.as_ref());
    let domain = options.and_then(|id| world.dhcp_options.get(id)?.domain.as_deref());
    let mut all = Vec::new();
    for interface in &instance.interfaces {
        let host = interface
            .private_dns
            .as_deref()
            .and_then(|name| name.split('.').next());
        let in_domain = host
            .zip(domain)
            .map(|(host, domain)| format!("{host}.{domain}"));
        let names = [
            (AddressType::InternalDns, interface.private_dns.clone()),
            (
                AddressType::InternalDns,
                in_domain.filter(|name| Some(name) != interface.private_dns.as_ref()),
            ),
            (
                AddressType::InternalIp,
                interface
                    .private_ip
                    .clone()
                    .or_else(|| interface.ipv6.first().cloned()),
            ),
            (AddressType::ExternalDns, interface.public_dns.clone()),
            (AddressType::ExternalIp, interface.public_ip.clone()),
        ];
        all.extend(names.into_iter().filter_map(|(r#type, address)| {
            Some(MachineAddress {
                r#type,
                address: address?,
            })
        }));
    }
    all
}
