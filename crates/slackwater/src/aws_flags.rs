//! The flags that every command which talks to AWS takes, the controller among them.

use std::sync::Arc;
use std::time::Duration;

use slackwater_api::duration::parse as duration;
use slackwater_api::{GateSettings, Gates};
use slackwater_aws::{Endpoints, Settings};
use slackwater_engine::Timing;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "AWS")]
pub struct AwsFlags {
    /// CAPA's feature gates, such as TagUnmanagedNetworkResources=false
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "GATES"
    )]
    pub feature_gates: Vec<GateSettings>,
    /// Custom endpoints, as region:service=url,service=url;region:…
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "ENDPOINTS"
    )]
    pub service_endpoints: Endpoints,
    /// How much of AWS's default API rate limits to use. Above 1 is for accounts whose limits were raised
    #[arg(long, default_value = "1", value_parser = share, value_name = "SHARE")]
    pub aws_rate_share: f64,
    /// How long a call may take before it counts as lost
    #[arg(long, default_value = "30s", value_parser = duration, value_name = "DURATION")]
    pub aws_call_timeout: Duration,
    /// How long AWS's reads may trail its writes. For this long, a write of ours outweighs a read that contradicts it
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pub aws_read_lag: Duration,
}

fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.001..=1000.0).contains(share))
        .ok_or_else(|| "it must be a number from 0.001 to 1000".into())
}

impl AwsFlags {
    pub fn settings(&self) -> Settings {
        Settings {
            endpoints: Arc::new(self.service_endpoints.clone()),
            rate_share: self.aws_rate_share,
            call_timeout: self.aws_call_timeout,
            recorder: None,
        }
    }

    pub fn gates(&self) -> Gates {
        Gates::with(&self.feature_gates)
    }

    pub fn timing(&self) -> Timing {
        Timing::new(self.aws_read_lag)
    }
}
