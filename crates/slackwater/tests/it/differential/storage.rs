//! The writes to the stores of bootstrap data.

use serde_json::json;
use slackwater_plan::model::{Confidential, canonical_policy};
use slackwater_plan::value::Id;
use slackwater_plan::write::{S3Write, SecretsWrite, SsmWrite, Write};

use super::trial::{BUCKET, Trial, tags};

pub async fn bootstrap_data() -> Trial {
    let mut trial = Trial::in_new_account().await;
    let bucket = Id::new(BUCKET);
    let data = Confidential::new(*b"data");
    let statement = json!({
        "Effect": "Allow",
        "Principal": {"AWS": ["arn:aws:iam::123456789012:role/a", "arn:aws:iam::123456789012:role/b"]},
        "Action": ["s3:GetObject"],
        "Resource": format!("arn:aws:s3:::{BUCKET}/*"),
    });
    let policy = canonical_policy(&json!({"Version": "2012-10-17", "Statement": [statement]}));
    let path = format!("{BUCKET}/node/machine");
    let secret = "aws.cluster.x-k8s.io/machine-0";
    let parameter = "/cluster.x-k8s.io/machine/0";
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
            tags: tags("team", "a"),
        }
        .into(),
        SecretsWrite::Delete {
            name: secret.into(),
        }
        .into(),
        SsmWrite::Put {
            name: parameter.into(),
            data,
            tags: tags("team", "a"),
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
    trial
}
