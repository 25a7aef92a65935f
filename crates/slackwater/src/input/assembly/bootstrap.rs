//! Finds the bootstrap data of a machine or a pool among the manifests: a Secret, or for EKS a config to work it out from.

use serde_json::Value;
use slackwater_api::control_plane::kubeconfig::VALUE;
use slackwater_api::view::Reference;
use slackwater_api::{CoreKind, Findings, ObjectKind, Path, bootstrap, json};

use slackwater_lifecycle::batch::Given;

use super::{Assembly, Name, name_beside};

use crate::input::manifest::{Manifest, Role};

impl Assembly<'_> {
    /// Says whether the files hold any. `position` is that of the member's cluster.
    pub(super) fn add_bootstrap_data(
        &mut self,
        member: &mut Given,
        owner_kind: CoreKind,
        position: usize,
    ) -> bool {
        let Some(owner) = &member.owner else {
            return false;
        };
        let spec = json::get(
            json::get(owner, owner_kind.machine_spec_field()),
            "bootstrap",
        );
        if self.add_secret(
            name_beside(owner, json::text(spec, "dataSecretName")),
            VALUE,
        ) {
            return true;
        }
        let is_eks = self
            .cluster_at(position)
            .is_some_and(|cluster| cluster.infrastructure.kind == ObjectKind::ControlPlane);
        let Reference { kind, name } =
            json::parse(json::get(spec, "configRef")).unwrap_or_default();
        let Some(kind) = ObjectKind::named(&kind).filter(|kind| kind.is_config() && is_eks) else {
            return false;
        };
        let key = (Role::Ours(kind), name_beside(owner, &name));
        let Some(manifest) = self.by_name.get(&key).copied() else {
            return false;
        };
        if !self.used.insert(key) {
            self.complain_of_name(
                manifest,
                "two machines or pools refer to it, and each needs its own",
            );
        } else if self.purpose.builds() {
            member.config = Some((kind, self.read_config(kind, manifest)));
        }
        true
    }

    fn read_config(&mut self, kind: ObjectKind, manifest: &Manifest) -> Value {
        let object = self.check(kind, manifest, None);
        let config = bootstrap::read(kind, &object, &mut Findings::default());
        for secret in config.iter().flat_map(bootstrap::Config::references) {
            if !self.add_secret(name_beside(&object, &secret.name), &secret.key) {
                let message = format!(
                    "it refers to Secret {}, which is not in these files",
                    secret.name
                );
                manifest.complain(&Path::of("spec"), &message, self.report);
            }
        }
        object
    }

    /// Says whether the files hold it, and complains if it lacks `key`.
    fn add_secret(&mut self, name: Name, key: &str) -> bool {
        let Some(manifest) = self.by_name.get(&(Role::Secret, name.clone())).copied() else {
            return false;
        };
        let is_first_use = self.used.insert((Role::Secret, name.clone()));
        if is_first_use && manifest.is_filled(&["data", "stringData"], self.report) {
            self.input.secrets.insert(name.clone(), manifest.secret());
        }
        if self
            .input
            .secrets
            .get(&name)
            .is_some_and(|secret| !secret.data.contains_key(key))
        {
            let message = format!("it needs the key {key}, in stringData or as base64 in data");
            manifest.complain(&Path::default(), &message, self.report);
            self.input.secrets.remove(&name);
        }
        true
    }
}
