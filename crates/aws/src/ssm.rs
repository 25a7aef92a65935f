//! Systems Manager's parameter store.

use aws_sdk_ssm::types::{ParameterType, Tag};
use futures::future::try_join_all;
use slackwater_engine::Error;
use slackwater_plan::model::{ImageParameter, Inventory, Query, Table};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, SsmWrite};

use crate::call::{done, found, send};
use crate::pacing::{Api, Pace};
use crate::{Aws, ids_of, invalid};

impl Aws {
    pub(crate) async fn read_image_parameters(&self, query: &Query) -> Result<Inventory, Error> {
        let api = Pace::SsmRead.api(query.action());
        let get = async |name: &str| {
            let reply = found(send!(self, api, self.ssm().get_parameter().name(name)))?;
            let image = reply.and_then(|reply| reply.parameter?.value);
            Ok::<_, Error>(image.map(|image| ImageParameter {
                id: Id::new(name),
                tags: Tags::new(),
                image: Id::new(&image),
            }))
        };
        let parameters = try_join_all(ids_of(query)?.into_iter().map(get)).await?;
        Ok(Table::from_iter(parameters.into_iter().flatten()).into())
    }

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
