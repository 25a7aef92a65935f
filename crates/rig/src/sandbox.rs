//! The sandbox, and one account in it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::{items, repository, request, text, tool};

/// It stops when this is dropped, or when its owner ends in any other way.
pub struct Sandbox {
    pub url: String,
    accounts: AtomicU64,
    _child: Child,
}

#[derive(Clone)]
pub struct Account {
    pub id: String,
    pub region: String,
    pub url: String,
}

impl Sandbox {
    pub fn start() -> Self {
        let mut python = Command::new(tool("python"));
        python
            .args(["-B", "-m", "sandbox"])
            .current_dir(repository().join("sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .expect("the sandbox did not start")
            .unwrap();
        Self {
            url,
            accounts: AtomicU64::new(1),
            _child: child,
        }
    }

    /// One for the whole process.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Sandbox> = LazyLock::new(Sandbox::start);
        &SHARED
    }

    pub fn new_account(&self, region: &str) -> Account {
        Account {
            id: format!("{:012}", self.accounts.fetch_add(1, Ordering::Relaxed)),
            region: region.into(),
            url: self.url.clone(),
        }
    }
}

impl Account {
    pub fn access_key(&self) -> String {
        format!("SANDBOX{}", self.id)
    }

    /// With these, no default can reach anything but the sandbox.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", self.url.clone()),
            ("AWS_REGION", self.region.clone()),
            ("AWS_ACCESS_KEY_ID", self.access_key()),
            ("AWS_SECRET_ACCESS_KEY", "sandbox".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_CONFIG_FILE", "/dev/null".into()),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null".into()),
            ("KUBECONFIG", "/dev/null".into()),
        ]
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(self.variables());
        command
    }

    pub fn control_url(&self, command: &str) -> String {
        format!(
            "{}/_sandbox/{}/{}/{command}",
            self.url, self.id, self.region
        )
    }

    pub fn control(&self, command: &str, body: Value) -> Value {
        let url = self.control_url(command);
        let (status, reply) = request("POST", &url, "application/json", &body).unwrap();
        assert_eq!(status, 200, "{reply}");
        serde_json::from_str(&reply).unwrap()
    }

    /// The keys are the fields of `Habits` in the sandbox.
    pub fn configure(&self, habits: Value) {
        self.control("configure", habits);
    }

    /// Calls `service:Operation` as someone else in the account would.
    #[track_caller]
    pub fn aws(&self, operation: &str, parameters: Value) -> Value {
        let reply = self.control(operation, parameters);
        assert!(reply["Error"].is_null(), "{operation}: {reply}");
        reply
    }

    /// The roles that EKS's objects assume by default, as an administrator would have made them.
    pub fn add_stock_roles(&self) {
        self.control("stock-roles", json!({}));
    }

    pub fn inventory(&self) -> Value {
        self.control("inventory", json!({}))
    }

    pub fn facts(&self) -> Vec<String> {
        crate::facts::of(&self.inventory())
    }

    /// The calls after the first `skip`.
    pub fn calls(&self, skip: usize) -> Vec<Value> {
        items(&self.control("calls", json!({"from": skip}))).to_vec()
    }

    /// From now on the sandbox keeps each write, and the IDs that it assigns are reproducible.
    pub fn start_recording(&self) {
        self.control("record", json!({}));
    }

    /// The writes that succeeded since [`Self::start_recording`], whoever made them.
    pub fn recording(&self) -> Vec<Value> {
        items(&self.control("recording", json!({}))).to_vec()
    }

    /// Makes recorded writes again, with the IDs that they got then. They do not show in [`Self::calls`].
    #[track_caller]
    pub fn replay(&self, writes: &[Value]) {
        let reply = self.control("replay", json!({"writes": writes}));
        assert!(
            reply["Error"].is_null(),
            "the sandbox cannot replay the recording: {reply}"
        );
    }

    /// The IAM actions of the writes that `work` causes, refused ones included.
    pub fn writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        let before = self.calls(0).len();
        work();
        self.calls(before)
            .iter()
            .filter(|call| call["write"] == true)
            .map(|call| text(&call["action"]).to_owned())
            .collect()
    }

    /// Someone else's VPC with a public and a private subnet and a NAT gateway. Returns the `network` that borrows it.
    pub fn lend_vpc(&self) -> Value {
        let request =
            json!({"CidrBlock": "10.9.0.0/16", "TagSpecifications": name_tag("vpc", "theirs")});
        let vpc = self.create("Vpc", request);
        let gateway = self.create("InternetGateway", json!({}));
        self.aws(
            "ec2:AttachInternetGateway",
            json!({"InternetGatewayId": gateway, "VpcId": vpc}),
        );
        let public = self.create_subnet(&vpc, "their-public", "10.9.0.0/24");
        let private = self.create_subnet(&vpc, "their-private", "10.9.1.0/24");
        let address = self.aws("ec2:AllocateAddress", json!({}))["AllocationId"].take();
        let request = json!({
            "SubnetId": public,
            "AllocationId": address,
            "TagSpecifications": name_tag("natgateway", "their-nat"),
        });
        let nat = self.create("NatGateway", request);
        self.add_default_route(&vpc, &public, "GatewayId", &gateway);
        self.add_default_route(&vpc, &private, "NatGatewayId", &nat);
        json!({"vpc": {"id": vpc}, "subnets": [{"id": public}, {"id": private}]})
    }

    /// A private one gets a VPC of someone else's, as AWS demands. Returns its ID.
    pub fn add_hosted_zone(&self, name: &str, private: bool) -> Value {
        let mut request = json!({"Name": name, "CallerReference": format!("{name} {private}")});
        if private {
            let vpc = self.create("Vpc", json!({"CidrBlock": "10.8.0.0/16"}));
            request["VPC"] = json!({"VPCRegion": self.region, "VPCId": vpc});
        }
        self.aws("route53:CreateHostedZone", request)["HostedZone"]["Id"].take()
    }

    /// Creates an EC2 resource such as a `Vpc`, and returns its ID.
    fn create(&self, resource: &str, parameters: Value) -> Value {
        let mut reply = self.aws(&format!("ec2:Create{resource}"), parameters);
        reply[resource][format!("{resource}Id")].take()
    }

    fn create_subnet(&self, vpc: &Value, name: &str, cidr: &str) -> Value {
        let request = json!({
            "VpcId": vpc,
            "CidrBlock": cidr,
            "AvailabilityZone": format!("{}a", self.region),
            "TagSpecifications": name_tag("subnet", name),
        });
        self.create("Subnet", request)
    }

    /// Gives the subnet a route table of its own.
    fn add_default_route(&self, vpc: &Value, subnet: &Value, target_key: &str, target: &Value) {
        let table = self.create("RouteTable", json!({"VpcId": vpc}));
        self.aws(
            "ec2:CreateRoute",
            json!({"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", target_key: target}),
        );
        self.aws(
            "ec2:AssociateRouteTable",
            json!({"RouteTableId": table, "SubnetId": subnet}),
        );
    }
}

fn name_tag(resource_type: &str, name: &str) -> Value {
    json!([{"ResourceType": resource_type, "Tags": [{"Key": "Name", "Value": name}]}])
}
