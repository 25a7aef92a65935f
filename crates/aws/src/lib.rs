//! [`Cloud`] on the AWS SDK. This crate translates, pages and paces. It decides nothing and retries nothing, and no SDK
//! type leaves it.

mod call;
mod ec2;
mod elb;
mod endpoints;
mod limits;
mod session;
mod storage;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use aws_config::SdkConfig;
pub use call::{Call, Recorder};
pub use endpoints::Endpoints;
pub use session::{AccessKey, Identity, Role, Session, Sessions, Settings};
use slackwater_engine::{Class, Cloud, Error};
use slackwater_plan::model::{Account, Inventory, Kind, Query, Service, Table};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, Write};

use crate::call::Caller;

/// One account and region, under one identity.
struct Aws {
    account: String,
    config: SdkConfig,
    endpoints: Arc<Endpoints>,
    caller: Caller,
    clients: Clients,
}

/// Each is made when it is first needed.
#[derive(Default)]
struct Clients {
    ec2: OnceLock<aws_sdk_ec2::Client>,
    elb: OnceLock<aws_sdk_elasticloadbalancingv2::Client>,
    classic: OnceLock<aws_sdk_elasticloadbalancing::Client>,
    s3: OnceLock<aws_sdk_s3::Client>,
    secrets: OnceLock<aws_sdk_secretsmanager::Client>,
    ssm: OnceLock<aws_sdk_ssm::Client>,
}

macro_rules! clients {
    ($($name:ident: $sdk:ident, $service:literal;)*) => {$(
        fn $name(&self) -> &$sdk::Client {
            self.clients.$name.get_or_init(|| $sdk::Client::new(&self.endpoints.configure(&self.config, $service)))
        }
    )*};
}

impl Aws {
    clients! {
        ec2: aws_sdk_ec2, "ec2";
        elb: aws_sdk_elasticloadbalancingv2, "elasticloadbalancingv2";
        classic: aws_sdk_elasticloadbalancing, "elasticloadbalancing";
        secrets: aws_sdk_secretsmanager, "secretsmanager";
        ssm: aws_sdk_ssm, "ssm";
        s3: aws_sdk_s3, "s3";
    }
}

#[async_trait]
impl Cloud for Aws {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        let kind = query.kind();
        match kind.service() {
            Service::Ec2 => Box::pin(self.read_ec2(query)).await,
            Service::Elb | Service::ClassicElb => Box::pin(self.read_elb(query)).await,
            Service::Other if kind == Kind::Account => Ok(Table::from_iter([Account {
                id: Id::new(&self.account),
                tags: Tags::new(),
            }])
            .into()),
            Service::Other => Box::pin(self.read_buckets(query)).await,
        }
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        match write.target().0.service() {
            Service::Ec2 => Box::pin(self.write_ec2(write, token.map(str::to_owned))).await,
            Service::Elb => Box::pin(self.write_elb(write)).await,
            Service::ClassicElb => Box::pin(self.write_classic(write)).await,
            Service::Other => Box::pin(self.write_storage(write)).await,
        }
    }
}

/// The planner asked a service for something that another offers.
fn misrouted(action: &str) -> Error {
    Error::new(
        Class::Invalid,
        format!("{action} cannot be carried out; this is a bug in Slackwater"),
    )
}

/// AWS carried out a create, but did not say what it made.
fn unnamed() -> Error {
    Error::new(Class::Uncertain, "AWS's reply names no resource")
}

fn strings<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<Vec<String>> {
    Some(items.into_iter().map(|item| item.to_string()).collect())
        .filter(|items: &Vec<_>| !items.is_empty())
}

fn nonempty(text: Option<&str>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(str::to_owned)
}
