//! The two kubeconfigs of an EKS cluster.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slackwater_plan::model::{ApiServer, Confidential};
use slackwater_plan::value::Cidr;

use crate::json;
use crate::types::TokenMethod;

/// The key of a Secret under which Cluster API reads it.
pub const VALUE: &str = "value";
const TOKEN_FILE: &str = "token-file";

/// What a client or a node must know of an EKS cluster.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Server {
    pub name: String,
    pub url: String,
    /// In base64.
    pub certificate_authority: String,
    pub service_range: Option<Cidr>,
}

pub fn secret_name(cluster: &str) -> String {
    format!("{cluster}-kubeconfig")
}

/// The user's Secret is named and labelled as if for a cluster of this name.
pub fn name_for_user(cluster: &str) -> String {
    format!("{cluster}-user")
}

impl Server {
    pub fn new(name: &str, server: &ApiServer) -> Self {
        Self {
            name: name.into(),
            url: server.url.clone(),
            certificate_authority: server.certificate_authority.clone(),
            service_range: server.service_range,
        }
    }

    /// The one that a kubeconfig of ours or of CAPA's leads to.
    pub fn in_kubeconfig(text: &Confidential) -> Option<Self> {
        let config = parse(text)?;
        let cluster = json::items(&config, "clusters").first()?;
        Some(Self {
            name: json::get(cluster, "name").as_str()?.into(),
            url: json::get(cluster, "cluster.server").as_str()?.into(),
            certificate_authority: json::get(cluster, "cluster.certificate-authority-data")
                .as_str()?
                .into(),
            service_range: None,
        })
    }

    /// The data of Cluster API's Secret. A pod that mounts it can use `relative`, which follows the token as that changes.
    pub fn with_token(&self, token: &Confidential) -> BTreeMap<String, Confidential> {
        let inline = self.kubeconfig_with(token);
        let relative = self.kubeconfig(
            &self.admin(),
            json!({"tokenFile": format!("./{TOKEN_FILE}")}),
        );
        [
            (VALUE.into(), Confidential::new(inline.into_bytes())),
            ("relative".into(), Confidential::new(relative.into_bytes())),
            (TOKEN_FILE.into(), token.clone()),
        ]
        .into()
    }

    pub fn kubeconfig_with(&self, token: &Confidential) -> String {
        self.kubeconfig(
            &self.admin(),
            json!({"token": String::from_utf8_lossy(token.expose())}),
        )
    }

    fn admin(&self) -> String {
        format!("{}-capi-admin", self.name)
    }

    /// It holds no secret: a program on the user's machine signs in with their own credentials.
    pub fn for_user(&self, method: TokenMethod) -> String {
        let name = self.name.as_str();
        let arguments = match method {
            TokenMethod::Authenticator => vec!["token", "-i", name],
            TokenMethod::AwsCli => vec!["eks", "get-token", "--cluster-name", name],
        };
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": program(method), "args": arguments});
        self.kubeconfig(&format!("{name}-user"), json!({"exec": exec}))
    }

    /// Whether a user's kubeconfig, whoever wrote it, leads here by this method.
    pub fn is_users(&self, text: &Confidential, method: TokenMethod) -> bool {
        let config = parse(text).unwrap_or_default();
        let mut users = json::items(&config, "users").iter();
        users.any(|user| json::text(user, "user.exec.command") == program(method))
            && self.is_in(text)
    }

    pub fn is_in(&self, kubeconfig: &Confidential) -> bool {
        Self::in_kubeconfig(kubeconfig).is_some_and(|found| {
            found.url == self.url && found.certificate_authority == self.certificate_authority
        })
    }

    fn kubeconfig(&self, user: &str, credentials: Value) -> String {
        let name = &self.name;
        let context = format!("{user}@{name}");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": self.url, "certificate-authority-data": self.certificate_authority}}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": context, "context": {"cluster": name, "user": user}}],
            "current-context": context,
        });
        // JSON is YAML too.
        serde_saphyr::to_string(&config).unwrap_or_else(|_| config.to_string())
    }
}

fn program(method: TokenMethod) -> &'static str {
    match method {
        TokenMethod::Authenticator => "aws-iam-authenticator",
        TokenMethod::AwsCli => "aws",
    }
}

fn parse(text: &Confidential) -> Option<Value> {
    serde_saphyr::from_slice(text.expose()).ok()
}
