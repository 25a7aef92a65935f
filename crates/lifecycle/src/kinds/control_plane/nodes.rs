//! Tells a control plane under which IAM identities its nodes run, which are in other objects' specs.

use std::collections::BTreeSet;

use slackwater_api::ObjectKind;
use slackwater_api::view::NodeIdentity;
use slackwater_plan::eks::EksIntent;

use crate::pass::Pass;
use crate::store::{Inputs, Key, Lookup, NodeProfiles};

/// The pass wakes for a new instance profile. One that has gone is noticed with the next check for drift.
pub(super) fn gather(pass: &mut Pass<'_>, cluster: &str, eks: &mut EksIntent) {
    let key = pass.key().clone();
    let store = pass.store();
    let names_in = |kinds: [ObjectKind; 2]| -> BTreeSet<String> {
        let is_ours =
            |node: &NodeIdentity| node.namespace == key.namespace && node.cluster == cluster;
        let found = kinds
            .into_iter()
            .flat_map(|kind| Inputs::default().find(store, kind.into(), is_ours));
        found.map(|(_, node)| node.name.clone()).collect()
    };
    eks.node_profiles = names_in([ObjectKind::Machine, ObjectKind::Pool]);
    eks.node_group_roles = names_in([ObjectKind::NodeGroup, ObjectKind::FargateProfile]);
    let known = NodeProfiles(eks.node_profiles.clone());
    store.announce(&key, |views| views.node_profiles = Lookup::of(known));
    pass.view::<NodeProfiles>(&key);
}

/// For the pass of a machine or a pool, whose nodes cannot join until `control_plane` has let their role in.
pub(in crate::kinds) fn introduce_profile(pass: &Pass<'_>, control_plane: &Key) {
    let Some(node) = NodeIdentity::of(pass.kind, pass.object()) else {
        return;
    };
    pass.store().announce(control_plane, |views| {
        if let Some(known) = views.node_profiles.found() {
            let all = known.0.iter().cloned().chain([node.name]);
            views.node_profiles = Lookup::of(NodeProfiles(all.collect()));
        }
    });
}
