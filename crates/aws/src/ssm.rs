//! Systems Manager's parameter store.

use aws_sdk_ssm::types::{ParameterType, Tag};
use slackwater_engine::Error;
use slackwater_plan::write::{Receipt, SsmWrite};

use crate::call::done;
use crate::pacing::Api;
use crate::{Aws, invalid};

impl Aws {
    pub(crate) async fn write_ssm(&self, api: Api, write: &SsmWrite) -> Result<Receipt, Error> {
        let ssm = self.ssm();
        match write {
            SsmWrite::Put { name, data, tags } => {
                let tags = tags
                    .iter()
                    .map(|(key, value)| Tag::builder().key(key).value(value).build());
                let tags = tags.collect::<Result<_, _>>().map_err(invalid)?;
                let request = ssm
                    .put_parameter()
                    .name(name)
                    .value(String::from_utf8_lossy(data.expose()))
                    .r#type(ParameterType::SecureString)
                    .set_tags(Some(tags));
                match done!(self, api, request) {
                    Err(error) if error.code == "ParameterAlreadyExists" => Ok(Receipt::default()),
                    result => result,
                }
            }
            SsmWrite::Delete { name } => done!(self, api, ssm.delete_parameter().name(name)),
        }
    }
}
