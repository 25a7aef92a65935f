//! What EKS fills in by itself. In the trial each change has finished by the time of the next read.

use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::*;

pub fn apply(
    write: &EksWrite,
    target: &WriteTarget,
    before: &Inventory,
    expected: &mut Inventory,
    actual: &Inventory,
) {
    let handle = target.handle().unwrap();
    if let WriteTarget::Deleted(_) = target {
        let cluster = before.eks_clusters.get(&handle.id.typed());
        if let Some(server) = cluster.and_then(|cluster| cluster.server.as_ref()) {
            expected.remove(&server.own_group.handle());
        }
        return expected.remove(handle);
    }
    let Some((life, read)) = expected.life_mut(handle).zip(actual.life(handle)) else {
        return;
    };
    if life.state == EksState::Requested && read.state.phase() == Phase::Ready {
        *life = Life {
            arn: life.arn.clone().or(read.arn.clone()),
            ..read.clone()
        };
    }
    let id = &handle.id;
    match (write, handle.kind) {
        (EksWrite::Tag { .. } | EksWrite::Untag { .. }, _) => {}
        (_, Kind::EksCluster) => cluster(&id.typed(), expected, actual),
        (_, Kind::NodeGroup) => node_group(&id.typed(), expected, actual),
        (_, Kind::Addon) => {
            let read = actual.addons.get(&id.typed()).unwrap();
            let addon = expected.addons.get_mut(&read.id).unwrap();
            (addon.created, addon.modified) = (read.created, read.modified);
        }
        (_, Kind::AccessEntry) => {
            let read = actual.access_entries.get(&id.typed()).unwrap();
            let username = &mut expected
                .access_entries
                .get_mut(&read.id)
                .unwrap()
                .settings
                .username;
            *username = username.take().or(read.settings.username.clone());
        }
        _ => {}
    }
}

fn cluster(id: &Id<EksCluster>, expected: &mut Inventory, actual: &Inventory) {
    let read = actual.eks_clusters.get(id).unwrap().server.clone().unwrap();
    let own_group = actual.groups.get(&read.own_group).unwrap().clone();
    let cluster = expected.eks_clusters.get_mut(id).unwrap();
    cluster.server.get_or_insert(read).version = cluster.version.unwrap();
    expected.groups.add(own_group);
}

fn node_group(id: &Id<NodeGroup>, expected: &mut Inventory, actual: &Inventory) {
    let read = actual.node_groups.get(id).unwrap().clone();
    let group = expected.node_groups.get_mut(id).unwrap();
    group.scaling_group = group.scaling_group.take().or(read.scaling_group);
    group.software.version = group.software.version.or(read.software.version);
    // It picks the newest of the version.
    group.software.release = read.software.release;
}
