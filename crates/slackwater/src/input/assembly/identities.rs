//! Follows a cluster's `identityRef` among the manifests, so that it is not built in the wrong account.

use serde_json::Value;
use slackwater_api::catalog::ObjectName;
use slackwater_api::types::{IdentityKind, IdentityRef};
use slackwater_api::view::{Credentials, IdentityView, Login};
use slackwater_api::{Path, account};
use slackwater_aws::{AccessKey, Identity};
use slackwater_controller::credentials;

use super::Assembly;
use crate::input::manifest::{Manifest, Role};
use crate::input::report::Severity;
use crate::sign_in::{Applies, Route};

impl Assembly<'_> {
    pub(super) fn add_route(&mut self, manifest: &Manifest, cluster: &Value, login: Login) {
        if login.identity.kind == IdentityKind::Controller {
            return;
        }
        let path = Path::of("spec.identityRef");
        match self.follow(&login.identity) {
            Ok(identity) if identity == Identity::default() => {
                let message = "this identity or its Secret is not in these files, or uses a variable that is not set, so \
                               credentials come from your environment: check the account below";
                manifest.note(Severity::Warning, &path, message, self.report);
            }
            Ok(identity) => {
                let recorded = account::recorded(cluster).map(str::to_owned);
                self.input.routes.push(Route {
                    login,
                    identity,
                    applies: Applies::ToAnotherAccount { recorded },
                });
            }
            Err(fault) => manifest.complain(&path, &fault, self.report),
        }
    }

    /// Where the chain leaves the files, it starts from the credentials of the environment.
    fn follow(&mut self, first: &IdentityRef) -> Result<Identity, String> {
        let mut identity = Identity::default();
        let mut visited = Vec::new();
        let mut next = Some(first.clone());
        while let Some(link) = next.take() {
            let name = ObjectName::new(link.kind.as_str(), "", &link.name);
            let Some(object) = self.classes.catalog.get(&name) else {
                break;
            };
            if visited.contains(&name) {
                return Err(format!("the identities form a cycle through {name}"));
            }
            let view = IdentityView::of(link.kind, object)
                .map_err(|error| format!("{name} is not valid: {error}"))?;
            match view.credentials {
                Credentials::Controller => {}
                Credentials::Secret(secret) => identity.key = self.access_key(&secret),
                Credentials::Role(spec) => {
                    identity.roles.insert(0, credentials::role(&spec));
                    next = spec.source_identity_ref;
                }
            }
            visited.push(name);
        }
        self.consulted.extend(visited);
        Ok(identity)
    }

    /// Files do not say which namespace is the controller's, so the name decides.
    fn access_key(&mut self, secret: &str) -> Option<AccessKey> {
        for ((role, (_, name)), manifest) in &self.by_name {
            if *role == Role::Secret
                && name == secret
                && !manifest.lacks_variables()
                && let Ok(key) = credentials::access_key(&manifest.secret().data)
            {
                self.consulted.insert(manifest.name());
                return Some(key);
            }
        }
        None
    }
}
