//! Adds to the manifests what Cluster API would make from the ClusterClasses among them.

use std::collections::{BTreeMap, BTreeSet};

use slackwater_api::catalog::{Catalog, ObjectName};
use slackwater_api::machine_group::MachineGroup;
use slackwater_api::topology::{self, Unexpanded};
use slackwater_api::view::ClusterView;
use slackwater_api::{CoreKind, Path, json, metadata};
use slackwater_lifecycle::batch::Concern;

use super::manifest::{Manifest, Role};
use super::{Purpose, Report};

#[derive(Default)]
pub struct Classes {
    /// The objects of Cluster API and its providers whose variables are all set.
    pub catalog: Catalog,
    /// Those of each Cluster that was made from its class.
    pub groups: BTreeMap<ObjectName, Vec<MachineGroup>>,
    /// The classes and templates that went into them.
    pub used: BTreeSet<ObjectName>,
}

pub fn expand(manifests: &mut Vec<Manifest>, purpose: Purpose, report: &mut Report) -> Classes {
    let mut classes = Classes::default();
    for manifest in manifests.iter() {
        if Catalog::takes(&manifest.object) && !manifest.lacks_variables() {
            classes.catalog.insert(manifest.object.clone());
        }
    }
    let built = manifests
        .iter()
        .filter(|manifest| matches!(manifest.role, Role::Ours(kind) if kind.is_cluster()));
    let built: BTreeSet<_> = built.map(Manifest::name).collect();

    let mut derived = Vec::new();
    for manifest in manifests.iter_mut() {
        if manifest.role != Role::Owner(CoreKind::Cluster)
            || topology::class_of(&manifest.object).is_none()
        {
            continue;
        }
        // An export holds what Cluster API has made already.
        let view = ClusterView::of(&manifest.object).unwrap_or_default();
        let provider = view.network_provider().map(|(kind, name)| {
            ObjectName::new(kind.name(), metadata::namespace(&manifest.object), name)
        });
        if provider.is_some_and(|provider| built.contains(&provider)) {
            continue;
        }
        if !purpose.expands_classes() {
            let reason = "only Cluster API builds a cluster from a class. To remove one without it, pass --cluster and --region to destroy";
            manifest.set_aside(Concern::Unsupported, reason, report);
        } else if manifest.lacks_variables() {
            manifest.set_aside(
                Concern::Uncompared,
                "it uses a variable that is not set",
                report,
            );
        } else {
            derived.extend(classes.expand(manifest, report));
        }
    }
    manifests.extend(derived);
    classes
}

impl Classes {
    /// Yields its AWSCluster or AWSManagedControlPlane.
    fn expand(&mut self, cluster: &mut Manifest, report: &mut Report) -> Option<Manifest> {
        self.used
            .extend(topology::sources_of(&cluster.object, &self.catalog));
        let expansion = match topology::expand(&cluster.object, &self.catalog) {
            Ok(expansion) => expansion,
            Err(Unexpanded::Invalid(why)) => {
                cluster.complain(&Path::of("spec.topology"), &why, report);
                return None;
            }
            Err(Unexpanded::Unknown(why)) => {
                cluster.set_aside(
                    Concern::Uncompared,
                    &format!("it cannot be worked out, since {why}"),
                    report,
                );
                return None;
            }
        };
        for doubt in expansion.doubts(None) {
            cluster.remark(
                Concern::Uncompared,
                format!("{}: {doubt}", cluster.label()),
                report,
            );
        }
        let (field, reference) = expansion.reference();
        json::set(&mut cluster.object, field, reference);
        self.groups.insert(cluster.name(), expansion.groups);
        Some(cluster.derive(expansion.kind, expansion.infrastructure))
    }
}
