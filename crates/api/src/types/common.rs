//! Types that several kinds share.

use slackwater_plan::value::Tags;

choices! {
    PoolFallback { AmazonPool = "amazon-pool", #[default] None = "none" }
    HostnameType { #[default] IpName = "ip-name", ResourceName = "resource-name" }
}

api_types! {
    pub struct Condition {
        /// What the condition is about.
        #[schemars(length(min = 1, max = 256))]
        pub r#type: String,
        /// True, False or Unknown.
        pub status: String,
        /// When the status last changed.
        #[schemars(extend("format" = "date-time"))]
        pub last_transition_time: String,
        /// Info, Warning or Error, while the status is False.
        #[serde(default)]
        #[schemars(length(max = 32))]
        pub severity: String,
        /// The cause, in one word.
        #[serde(default)]
        #[schemars(length(min = 1, max = 256))]
        pub reason: String,
        /// What is awaited, or what a person must do.
        #[serde(default)]
        #[schemars(length(min = 1, max = 10240))]
        pub message: String,
        /// The generation of the spec that this is about.
        pub observed_generation: Option<i64>,
    }

    #[serde(default)]
    pub struct Initialization {
        /// The same as `ready`, under the name that newer Cluster API contracts use.
        pub provisioned: bool,
    }

    #[serde(default)]
    pub struct ElasticIpPool {
        /// A pool of your own addresses, `ipv4pool-ec2-…`.
        #[schemars(length(max = 30))]
        pub public_ipv4_pool: String,
        /// Whether to use Amazon's addresses once the pool is empty.
        pub public_ipv4_pool_fallback_order: Option<PoolFallback>,
    }

    #[serde(default)]
    pub struct TemplateMetadata {
        /// Labels for each object made from the template.
        pub labels: Tags,
        /// Annotations for each object made from the template.
        pub annotations: Tags,
    }

    pub struct Template<Spec> {
        /// Metadata for each object made from the template.
        pub metadata: Option<TemplateMetadata>,
        /// The spec of each object made from the template.
        pub spec: Spec,
    }

    pub struct TemplateSpec<Spec> {
        /// What Cluster API copies.
        pub template: Template<Spec>,
    }
}
