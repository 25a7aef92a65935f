//! From an EKSConfig or a NodeadmConfig to the user data that makes an instance a node.

mod cloud_config;
mod nodeadm;
mod script;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::model::Confidential;
use slackwater_plan::names;

use crate::control_plane::kubeconfig::Server;
use crate::types::{EksConfigSpec, HostSetup, NodeadmConfigSpec, SecretKey};
use crate::{Findings, ObjectKind, Path, json};

pub const DATA_AVAILABLE: &str = "DataSecretAvailable";

/// What the Secrets that a config refers to hold, by their name and key.
pub type Referenced = BTreeMap<(String, String), Confidential>;

#[derive(Clone, Debug)]
pub struct Config {
    format: Format,
    /// The spec.
    as_given: Value,
}

#[derive(Clone, Debug)]
enum Format {
    /// For Amazon Linux 2.
    Script(EksConfigSpec),
    /// For Amazon Linux 2023.
    Nodeadm(NodeadmConfigSpec),
}

/// `kind` is a config's or its template's. Yields nothing only if the spec does not fit the schema.
pub fn read(kind: ObjectKind, object: &Value, findings: &mut Findings) -> Option<Config> {
    let at = if kind.is_template() {
        "spec.template.spec"
    } else {
        "spec"
    };
    let path = Path::of(at);
    let spec = json::get(object, at);
    let format = if matches!(kind, ObjectKind::EksConfig | ObjectKind::EksConfigTemplate) {
        let spec = findings.take(&path, json::parse(spec))?;
        script::check(&spec, &path, findings);
        Format::Script(spec)
    } else {
        Format::Nodeadm(findings.take(&path, json::parse(spec))?)
    };
    let mut as_given = spec.clone();
    json::drop_nulls(&mut as_given);
    let config = Config { format, as_given };
    cloud_config::check(config.host(), &path, findings);
    Some(config)
}

impl Config {
    fn host(&self) -> &HostSetup {
        match &self.format {
            Format::Script(spec) => &spec.host,
            Format::Nodeadm(spec) => &spec.host,
        }
    }

    pub fn references(&self) -> Vec<&SecretKey> {
        let host = self.host();
        let of_files = host.files.iter().flat_map(|file| &file.content_from);
        let of_users = host.users.iter().flat_map(|user| &user.details.passwd_from);
        of_files
            .chain(of_users)
            .map(|source| &source.secret)
            .collect()
    }

    /// Differs if anything differs that the data is made from, however a release words the data. It is stored on users'
    /// Secrets, so its derivation must never change.
    pub fn inputs(&self, server: &Server, referenced: &Referenced) -> String {
        let secrets: Vec<_> = referenced
            .values()
            .map(|value| names::digest(value.expose()))
            .collect();
        let inputs = json!([
            self.as_given,
            server.name,
            server.url,
            server.certificate_authority,
            secrets
        ]);
        names::digest(inputs.to_string())
    }

    pub fn render(&self, server: &Server, referenced: &Referenced) -> Result<Confidential, String> {
        let text = match &self.format {
            Format::Script(spec) => {
                cloud_config::render(&spec.host, script::commands(spec, server), referenced)?
            }
            Format::Nodeadm(spec) => nodeadm::render(spec, server, referenced)?,
        };
        Ok(Confidential::new(text.into_bytes()))
    }
}
