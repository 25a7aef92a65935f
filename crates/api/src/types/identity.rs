//! The three kinds of identity.

use std::collections::BTreeMap;

choices! {
    IdentityKind {
        #[default] Controller = "AWSClusterControllerIdentity",
        Role = "AWSClusterRoleIdentity",
        Static = "AWSClusterStaticIdentity",
    }
}

api_types! {
    pub struct IdentityRef {
        /// The kind of identity.
        pub kind: IdentityKind,
        /// Its name.
        #[schemars(length(min = 1))]
        pub name: String,
    }

    #[serde(default)]
    pub struct ControllerIdentitySpec {
        /// Whose clusters may use the identity. Absent is nobody's, and `{}` is everybody's.
        #[schemars(extend("nullable" = true))]
        pub allowed_namespaces: Option<AllowedNamespaces>,
    }

    pub struct StaticIdentitySpec {
        #[serde(flatten)]
        pub access: ControllerIdentitySpec,
        /// A Secret in the controller's namespace with `AccessKeyID`, `SecretAccessKey` and maybe `SessionToken`.
        pub secret_ref: String,
    }

    pub struct RoleIdentitySpec {
        #[serde(flatten)]
        pub access: ControllerIdentitySpec,
        /// The role to assume.
        #[serde(rename = "roleARN")]
        pub role_arn: String,
        /// The identity that assumes it.
        pub source_identity_ref: Option<IdentityRef>,
        /// The session's name in CloudTrail.
        #[serde(default)]
        pub session_name: String,
        /// How long a session lasts.
        #[schemars(range(min = 900, max = 43200))]
        pub duration_seconds: Option<i32>,
        /// The external ID that the role's trust policy asks for.
        #[serde(default, rename = "externalID")]
        pub external_id: String,
        /// A policy, as JSON, that narrows the session.
        #[serde(default)]
        pub inline_policy: String,
        /// Managed policies that narrow the session.
        #[serde(default, rename = "policyARNs")]
        pub policy_arns: Vec<String>,
    }

    #[serde(default)]
    pub struct AllowedNamespaces {
        /// Namespaces by name.
        #[schemars(extend("nullable" = true))]
        pub list: Option<Vec<String>>,
        /// Namespaces by label.
        #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
        pub selector: Selector,
    }

    #[serde(default)]
    pub struct Selector {
        /// Labels that must all be there.
        pub match_labels: BTreeMap<String, String>,
        /// Requirements that must all hold.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub match_expressions: Vec<Requirement>,
    }

    pub struct Requirement {
        /// The label.
        pub key: String,
        /// In, NotIn, Exists or DoesNotExist.
        pub operator: String,
        /// For In and NotIn.
        #[serde(default)]
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub values: Vec<String>,
    }
}

impl ControllerIdentitySpec {
    pub fn allows(&self, namespace: &str, labels: &BTreeMap<String, String>) -> bool {
        let Some(AllowedNamespaces { list, selector }) = &self.allowed_namespaces else {
            return false;
        };
        let is_listed = list.iter().flatten().any(|name| name == namespace);
        if selector.is_empty() {
            // Only an absent list admits everybody: an empty one admits nobody.
            is_listed || list.is_none()
        } else {
            is_listed || selector.matches(labels)
        }
    }

    pub fn needs_labels(&self) -> bool {
        self.allowed_namespaces
            .as_ref()
            .is_some_and(|allowed| !allowed.selector.is_empty())
    }
}

impl Selector {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        let has_label = |(key, value)| labels.get(key) == Some(value);
        let holds = |requirement: &Requirement| requirement.holds(labels) == Some(true);
        self.match_labels.iter().all(has_label) && self.match_expressions.iter().all(holds)
    }
}

impl Requirement {
    /// Yields nothing if the requirement is malformed.
    pub fn holds(&self, labels: &BTreeMap<String, String>) -> Option<bool> {
        let value = labels.get(&self.key);
        let is_among = value.is_some_and(|value| self.values.contains(value));
        match (self.operator.as_str(), self.values.is_empty()) {
            ("In", false) => Some(is_among),
            ("NotIn", false) => Some(!is_among),
            ("Exists", true) => Some(value.is_some()),
            ("DoesNotExist", true) => Some(value.is_none()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn allowed_namespaces_mean_what_they_do_in_capa() {
        let cases = [
            (json!(null), false),
            (json!({}), true),
            (json!({"list": null, "selector": {}}), true),
            (json!({"list": []}), false),
            (json!({"list": ["a"]}), true),
            (json!({"list": ["b"]}), false),
            (
                json!({"list": ["b"], "selector": {"matchLabels": {"team": "x"}}}),
                true,
            ),
            (json!({"selector": {"matchLabels": {"team": "y"}}}), false),
            (
                json!({"selector": {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["y"]}]}}),
                true,
            ),
            (
                json!({"selector": {"matchExpressions": [{"key": "team", "operator": "Like"}]}}),
                false,
            ),
        ];
        let labels = [("team".into(), "x".into())].into();
        for (allowed, expected) in cases {
            let spec: ControllerIdentitySpec =
                crate::json::parse(&json!({"allowedNamespaces": allowed})).unwrap();
            assert_eq!(spec.allows("a", &labels), expected, "{allowed}");
        }
    }
}
