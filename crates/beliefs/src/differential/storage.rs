//! The writes to the stores of bootstrap data.

use serde_json::json;
use slackwater_plan::model::{Confidential, canonical_policy};
use slackwater_plan::names;
use slackwater_plan::value::Id;
use slackwater_plan::write::{S3Write, SecretsWrite, SsmWrite, Write};

use super::trial::{Trial, tags};
use crate::ground::RUN;

pub async fn bootstrap_data(trial: &mut Trial<'_>) {
    let name = RUN.as_str();
    let bucket = Id::new(name);
    let owner = tags(&names::owner_key(name), names::OWNED);
    let data = Confidential::new(*b"data");
    let statement = json!({
        "Effect": "Allow",
        "Principal": {"AWS": [format!("arn:aws:iam::{}:root", trial.ground.account)]},
        "Action": ["s3:GetObject", "s3:GetObjectTagging"],
        "Resource": format!("arn:aws:s3:::{name}/*"),
    });
    let policy = canonical_policy(&json!({"Version": "2012-10-17", "Statement": [statement]}));
    let path = format!("{name}/node/machine");
    let secret = &format!("aws.cluster.x-k8s.io/{name}-0");
    let parameter = &format!("/cluster.x-k8s.io/{name}/0");
    let writes: [Write; 11] = [
        S3Write::CreateBucket(bucket.clone()).into(),
        S3Write::SetBucketTags {
            bucket: bucket.clone(),
            tags: tags("team", "a"),
        }
        .into(),
        S3Write::SetBucketTags {
            bucket: bucket.clone(),
            tags: tags("cost", "b"),
        }
        .into(),
        S3Write::SetBucketPolicy {
            bucket: bucket.clone(),
            policy: policy.to_string(),
        }
        .into(),
        S3Write::PutObject {
            path: path.clone(),
            data: data.clone(),
        }
        .into(),
        S3Write::DeleteObject { path }.into(),
        S3Write::DeleteBucket(bucket).into(),
        SecretsWrite::Create {
            name: secret.into(),
            data: data.clone(),
            tags: owner.clone(),
        }
        .into(),
        SsmWrite::Put {
            name: parameter.into(),
            data,
            tags: owner,
        }
        .into(),
        SecretsWrite::Delete {
            name: secret.into(),
        }
        .into(),
        SsmWrite::Delete {
            name: parameter.into(),
        }
        .into(),
    ];
    for write in writes {
        trial.write(write).await;
    }
}
