//! Secrets Manager.

use aws_sdk_secretsmanager::types::Tag;
use slackwater_engine::Error;
use slackwater_plan::write::{Receipt, SecretsWrite};

use crate::Aws;
use crate::call::done;
use crate::pacing::Api;

impl Aws {
    pub(crate) async fn write_secrets(
        &self,
        api: Api,
        write: &SecretsWrite,
    ) -> Result<Receipt, Error> {
        let secrets = self.secrets();
        match write {
            SecretsWrite::Create { name, data, tags } => {
                let tags = tags
                    .iter()
                    .map(|(key, value)| Tag::builder().key(key).value(value).build());
                let request = secrets
                    .create_secret()
                    .name(name)
                    .secret_binary(data.expose().to_vec().into())
                    .set_tags(Some(tags.collect()));
                match done!(self, api, request) {
                    Err(error) if error.code == "ResourceExistsException" => Ok(Receipt::default()),
                    result => result,
                }
            }
            SecretsWrite::Delete { name } => {
                let request = secrets
                    .delete_secret()
                    .secret_id(name)
                    .force_delete_without_recovery(true);
                done!(self, api, request)
            }
        }
    }
}
