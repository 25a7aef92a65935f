//! A cloud that notes all that is made through it, so that exactly that can be read and removed.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use slackwater_engine::{Batched, Cloud, Error};
use slackwater_plan::model::{GatewayKind, Handle, Inventory, Kind, Query};
use slackwater_plan::write::*;
use tokio::time::{Instant, sleep};

/// A load balancer's interfaces and a NAT gateway hold on to the rest for minutes.
const CLEAN_UP_PATIENCE: Duration = Duration::from_secs(900);

pub(crate) struct Ledger {
    cloud: Batched,
    made: Mutex<Vec<Handle>>,
    /// In the order of what they undo.
    undoing: Mutex<Vec<Write>>,
}

impl Ledger {
    pub fn new(cloud: Batched) -> Self {
        Self {
            cloud,
            made: Mutex::default(),
            undoing: Mutex::default(),
        }
    }

    pub fn made(&self) -> Vec<Handle> {
        self.made.lock().unwrap().clone()
    }

    pub async fn clean_up(&self) -> Vec<String> {
        self.made.lock().unwrap().clear();
        let mut pending = std::mem::take(&mut *self.undoing.lock().unwrap());
        pending.reverse();
        let deadline = Instant::now() + CLEAN_UP_PATIENCE;
        loop {
            let mut refused = Vec::new();
            for write in pending {
                match self.cloud.write(&write, None).await {
                    Err(error) if !error.is_not_found() && error.code != "Gateway.NotAttached" => {
                        refused.push((error.in_answer_to(&write), write));
                    }
                    _ => {}
                }
            }
            let may_pass = refused
                .iter()
                .any(|(error, _)| !error.class.needs_a_person());
            if !may_pass || Instant::now() > deadline {
                let tell = |(error, write): (Error, Write)| {
                    format!("{}: {error}", write.target().handle().unwrap())
                };
                return refused.into_iter().map(tell).collect();
            }
            pending = refused.into_iter().map(|(_, write)| write).collect();
            sleep(Duration::from_secs(1)).await;
        }
    }
}

#[async_trait]
impl Cloud for Ledger {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        self.cloud.read(query).await
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        let answer = self.cloud.write(write, token).await;
        let receipt = answer.map_err(|error| error.in_answer_to(write))?;
        let mut undoing = self.undoing.lock().unwrap();
        if let Write::Ec2(Ec2Write::AttachGateway { gateway, vpc }) = write {
            let (gateway, vpc) = (gateway.clone(), vpc.clone());
            undoing.push(Ec2Write::DetachGateway { gateway, vpc }.into());
        }
        let made = match write.target() {
            WriteTarget::NewNamed(named) => Some(named),
            _ => write.created(&receipt),
        };
        if let Some(made) = made {
            undoing.extend(deletion(&made));
            self.made.lock().unwrap().push(made);
        }
        Ok(receipt)
    }
}

/// Nothing for what goes with its parent.
fn deletion(made: &Handle) -> Option<Write> {
    let id = &made.id;
    let gateway = |kind| Ec2Deletion::Gateway(kind, id.typed()).into();
    Some(match made.kind {
        Kind::Vpc => Ec2Deletion::Vpc(id.typed()).into(),
        Kind::Subnet => Ec2Deletion::Subnet(id.typed()).into(),
        Kind::InternetGateway => gateway(GatewayKind::Internet),
        Kind::EgressOnlyGateway => gateway(GatewayKind::EgressOnly),
        Kind::CarrierGateway => gateway(GatewayKind::Carrier),
        Kind::Address => Ec2Deletion::Address(id.typed()).into(),
        Kind::NatGateway => Ec2Deletion::NatGateway(id.typed()).into(),
        Kind::RouteTable => Ec2Deletion::RouteTable(id.typed()).into(),
        Kind::Endpoint => Ec2Deletion::Endpoint(id.typed()).into(),
        Kind::SecurityGroup => Ec2Deletion::SecurityGroup(id.typed()).into(),
        Kind::Instance => Ec2Deletion::Instance(id.typed()).into(),
        Kind::Host => Ec2Deletion::Host(id.typed()).into(),
        Kind::LoadBalancer => ElbWrite::DeleteBalancer(id.typed()).into(),
        Kind::ClassicBalancer => ClassicWrite::DeleteBalancer(id.typed()).into(),
        Kind::TargetGroup => ElbWrite::DeleteTargetGroup(id.typed()).into(),
        Kind::Bucket => S3Write::DeleteBucket(id.typed()).into(),
        Kind::Object => S3Write::DeleteObject {
            path: id.to_string(),
        }
        .into(),
        Kind::Secret => SecretsWrite::Delete {
            name: id.to_string(),
        }
        .into(),
        Kind::Parameter => SsmWrite::Delete {
            name: id.to_string(),
        }
        .into(),
        Kind::Listener | Kind::Target => return None,
        other => panic!("a {} that was made must be removed again", other.noun()),
    })
}
