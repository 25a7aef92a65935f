//! S3, Secrets Manager and the parameter store.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_s3::presigning::PresigningConfig;
use aws_sdk_s3::types as s3;
use slackwater_engine::{Class, Error};
use slackwater_plan::model::bucket_attribute::{POLICY, TAGS};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, Write};

use crate::call::{done, found, send};
use crate::{Aws, misrouted};

fn invalid(error: impl ToString) -> Error {
    Error::new(Class::Invalid, error.to_string())
}

fn bucket_and_key(object: &str) -> (&str, &str) {
    object.split_once('/').unwrap_or((object, ""))
}

impl Aws {
    pub(crate) async fn read_buckets(&self, query: &Query) -> Result<Inventory, Error> {
        let mut answer = Inventory::default();
        match query {
            Query::List(Kind::Bucket, keys) => {
                for id in keys.iter().filter_map(|key| {
                    if let Key::Id(id) = key {
                        Some(id)
                    } else {
                        None
                    }
                }) {
                    let listing = found(send!(
                        self,
                        "s3:ListObjectsV2",
                        self.s3()
                            .list_objects_v2()
                            .bucket(id.to_string())
                            .max_keys(1)
                    ))?;
                    if let Some(listing) = listing {
                        answer.buckets.add(Bucket {
                            id: Id::from_raw(id.clone()),
                            tags: Tags::new(),
                            empty: listing.contents().is_empty(),
                        });
                    }
                }
            }
            Query::Attributes(bucket) => drop(answer.attributes.insert(
                bucket.id.clone(),
                Arc::new(self.bucket_attributes(bucket).await?),
            )),
            _ => return Err(misrouted(query.action())),
        }
        Ok(answer)
    }

    async fn bucket_attributes(&self, bucket: &Handle) -> Result<Attributes, Error> {
        let name = bucket.id.to_string();
        let policy = found(send!(
            self,
            "s3:GetBucketPolicy",
            self.s3().get_bucket_policy().bucket(&name)
        ))?
        .and_then(|it| it.policy);
        let policy = policy.map(|text| {
            serde_json::from_str(&text).map_or(text, |policy| canonical_policy(&policy).to_string())
        });
        let tags = found(send!(
            self,
            "s3:GetBucketTagging",
            self.s3().get_bucket_tagging().bucket(&name)
        ))?;
        let tags: Tags = tags
            .into_iter()
            .flat_map(|it| it.tag_set)
            .map(|tag| (tag.key, tag.value))
            .collect();
        Ok([
            (POLICY.into(), policy.unwrap_or_default()),
            (TAGS.into(), serde_json::json!(tags).to_string()),
        ]
        .into())
    }

    pub(crate) async fn signed_url(&self, object: &str, seconds: u64) -> Result<String, Error> {
        let ((bucket, key), config) = (
            bucket_and_key(object),
            PresigningConfig::expires_in(Duration::from_secs(seconds)).map_err(invalid)?,
        );
        let signed = Box::pin(
            self.s3()
                .get_object()
                .bucket(bucket)
                .key(key)
                .presigned(config),
        )
        .await;
        Ok(signed
            .map_err(|error| Error::new(Class::Credentials, format!("cannot sign a URL: {error}")))?
            .uri()
            .to_owned())
    }

    pub(crate) async fn write_storage(&self, write: &Write) -> Result<Receipt, Error> {
        let (action, name) = (
            write.action(),
            write
                .target()
                .1
                .map(ToString::to_string)
                .unwrap_or_default(),
        );
        let (bucket, key) = bucket_and_key(&name);
        match write {
            Write::CreateBucket(_) => {
                // S3 refuses to be told its own default.
                let region =
                    Some(self.caller.region.as_str()).filter(|region| *region != "us-east-1");
                let place = region.map(|region| {
                    s3::CreateBucketConfiguration::builder()
                        .location_constraint(region.into())
                        .build()
                });
                done!(
                    self,
                    action,
                    self.s3()
                        .create_bucket()
                        .bucket(bucket)
                        .set_create_bucket_configuration(place)
                )
            }
            Write::SetAttributes { attributes, .. } => match attributes.get(TAGS) {
                Some(tags) => {
                    let tags: Tags = serde_json::from_str(tags).map_err(invalid)?;
                    let tags = tags.into_iter().map(|(key, value)| {
                        s3::Tag::builder()
                            .key(key)
                            .value(value)
                            .build()
                            .map_err(invalid)
                    });
                    let tagging = s3::Tagging::builder()
                        .set_tag_set(Some(tags.collect::<Result<_, _>>()?))
                        .build()
                        .map_err(invalid)?;
                    done!(
                        self,
                        action,
                        self.s3()
                            .put_bucket_tagging()
                            .bucket(bucket)
                            .tagging(tagging)
                    )
                }
                None => done!(
                    self,
                    action,
                    self.s3()
                        .put_bucket_policy()
                        .bucket(bucket)
                        .set_policy(attributes.get(POLICY).cloned())
                ),
            },
            Write::Store { at, data, tags } => {
                match self.store(action, at, data.expose().to_vec(), tags).await {
                    Err(error)
                        if ["ResourceExistsException", "ParameterAlreadyExists"]
                            .contains(&error.code.as_str()) =>
                    {
                        Ok(Receipt::default())
                    }
                    result => result,
                }
            }
            Write::Delete(handle) => match handle.kind {
                Kind::Bucket => done!(self, action, self.s3().delete_bucket().bucket(bucket)),
                Kind::Object => done!(
                    self,
                    action,
                    self.s3().delete_object().bucket(bucket).key(key)
                ),
                Kind::Secret => done!(
                    self,
                    action,
                    self.secrets()
                        .delete_secret()
                        .secret_id(&name)
                        .force_delete_without_recovery(true)
                ),
                Kind::Parameter => done!(self, action, self.ssm().delete_parameter().name(&name)),
                _ => Err(misrouted(action)),
            },
            _ => Err(misrouted(action)),
        }
    }

    async fn store(
        &self,
        action: &'static str,
        at: &Handle,
        data: Vec<u8>,
        tags: &Tags,
    ) -> Result<Receipt, Error> {
        let name = at.id.to_string();
        match at.kind {
            Kind::Secret => {
                let tags = tags.iter().map(|(key, value)| {
                    aws_sdk_secretsmanager::types::Tag::builder()
                        .key(key)
                        .value(value)
                        .build()
                });
                done!(
                    self,
                    action,
                    self.secrets()
                        .create_secret()
                        .name(name)
                        .secret_binary(data.into())
                        .set_tags(Some(tags.collect()))
                )
            }
            Kind::Parameter => {
                let tags = tags.iter().map(|(key, value)| {
                    aws_sdk_ssm::types::Tag::builder()
                        .key(key)
                        .value(value)
                        .build()
                        .map_err(invalid)
                });
                let request = self
                    .ssm()
                    .put_parameter()
                    .name(name)
                    .value(String::from_utf8_lossy(&data));
                let request = request.r#type(aws_sdk_ssm::types::ParameterType::SecureString);
                done!(
                    self,
                    action,
                    request.set_tags(Some(tags.collect::<Result<_, _>>()?))
                )
            }
            _ => {
                let (bucket, key) = bucket_and_key(&name);
                let request = self
                    .s3()
                    .put_object()
                    .bucket(bucket)
                    .key(key)
                    .body(data.into());
                done!(
                    self,
                    action,
                    request.server_side_encryption(s3::ServerSideEncryption::AwsKms)
                )
            }
        }
    }
}
