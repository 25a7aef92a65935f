//! What an account has before its first EKS cluster: the stock roles, and AWS's images.

use serde_json::json;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};

use crate::aws;

impl aws::Account {
    pub fn prepare_for_eks(&self) {
        for start in ["eks-controlplane", "eks-nodegroup", "eks-fargate", "nodes"] {
            self.add_role(
                "/",
                &format!("{start}.cluster-api-provider-aws.sigs.k8s.io"),
            );
        }
        for minor in 31..=34 {
            self.publish_eks_image(
                &format!("1.{minor}"),
                "amazon-linux-2023/x86_64/standard",
                1,
            );
        }
        for version in ["1.31", "1.32"] {
            self.publish_eks_image(version, "amazon-linux-2", 1);
        }
    }

    /// Returns its ARN.
    pub fn add_role(&self, path: &str, name: &str) -> String {
        let role = Role {
            id: Id::new(name),
            tags: Tags::new(),
            arn: format!("arn:aws:iam::123456789012:role{path}{name}"),
            description: String::new(),
            trust: json!({}),
        };
        let arn = role.arn.clone();
        self.tamper(|world| world.roles.add(role));
        arn
    }

    pub fn publish_eks_image(&self, version: &str, sort: &str, release: u32) {
        let name = format!("{sort}-{version}-v{release}").replace('/', "-");
        self.tamper(|world| {
            let image = Image {
                id: Id::new(&format!("ami-{name}")),
                // No search for another image is to find it.
                tags: Tags::from([("Name".into(), name.clone())]),
                name,
                ..world.images.get(&Id::new("ami-1")).unwrap().clone()
            };
            let parameter = Id::new(&format!(
                "/aws/service/eks/optimized-ami/{version}/{sort}/recommended/image_id"
            ));
            world.remove(&Id::<ImageParameter>::handle(&parameter));
            world.image_parameters.add(ImageParameter {
                id: parameter,
                tags: Tags::new(),
                image: image.id.clone(),
            });
            world.images.add(image);
        });
    }
}
