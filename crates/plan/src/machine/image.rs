//! Picks an image.

use crate::model::*;
use crate::value::Id;

const DEFAULT_ARCHITECTURE: &str = "x86_64";

#[derive(Clone, Debug, Hash)]
pub enum ImageChoice {
    Id(Id<Image>),
    /// Such as `resolve:ssm:/images/node`. EC2 looks it up as it launches, and no read takes one.
    Parameter(String),
    /// The newest of this owner whose `field` matches, and that the instance type can run.
    Newest {
        owner: String,
        field: &'static str,
        pattern: String,
    },
    /// The one that AWS names in a public parameter, which may differ by architecture.
    Published {
        for_x86: String,
        for_arm: String,
    },
    /// Why none can be named.
    Unknown(String),
}

/// What a launch needs to know of an image.
pub(crate) struct Bootable<'a> {
    pub id: String,
    /// Absent if it could not be read.
    pub details: Option<&'a Image>,
}

impl Bootable<'_> {
    pub fn root_device(&self) -> Option<String> {
        self.details.map(|image| image.root_device.clone())
    }
}

impl ImageChoice {
    /// From what a spec gives as the image's ID.
    pub fn named(text: &str) -> Self {
        if text.starts_with("resolve:ssm:") {
            Self::Parameter(text.into())
        } else {
            Self::Id(Id::new(text))
        }
    }

    /// What EC2 can launch from without any read of ours.
    pub(crate) fn given(&self) -> Option<&str> {
        match self {
            Self::Id(id) => id.known(),
            Self::Parameter(name) => Some(name),
            Self::Newest { .. } | Self::Published { .. } | Self::Unknown(_) => None,
        }
    }

    pub(crate) fn bootable<'a>(
        &self,
        instance_type: &str,
        snapshot: &'a Snapshot,
    ) -> Result<Bootable<'a>, String> {
        let is_unread = matches!(self, Self::Parameter(_)) || snapshot.is_blind_to(Kind::Image);
        if let Some(id) = self.given()
            && is_unread
        {
            return Ok(Bootable {
                id: id.into(),
                details: None,
            });
        }
        let image = self.pick(instance_type, &snapshot.inventory)?;
        Ok(Bootable {
            id: image.id.to_string(),
            details: Some(image),
        })
    }

    pub(crate) fn reads(&self, instance_type: &str, seen: &Inventory) -> Vec<Query> {
        match self {
            Self::Id(id) => vec![Query::list(Kind::Image, [Key::Id(id.raw.clone())])],
            Self::Newest {
                owner,
                field,
                pattern,
            } => vec![
                Query::list(Kind::InstanceType, [Key::Id(instance_type.into())]),
                Query::Search(search(owner, field, pattern)),
            ],
            Self::Published { for_x86, for_arm } => {
                let name = parameter(for_x86, for_arm, instance_type, seen);
                let mut queries = vec![Query::one(&name.handle())];
                if !instance_type.is_empty() {
                    queries.push(Query::list(
                        Kind::InstanceType,
                        [Key::Id(instance_type.into())],
                    ));
                }
                let answer = seen.image_parameters.get(&name);
                queries.extend(answer.map(|answer| Query::one(&answer.image.handle())));
                queries
            }
            Self::Parameter(_) | Self::Unknown(_) => Vec::new(),
        }
    }

    /// The image with this ID, if the look-up finds it, however old it is.
    pub(crate) fn finds<'a>(
        &self,
        id: &str,
        instance_type: &str,
        seen: &'a Inventory,
    ) -> Option<&'a Image> {
        if let Self::Published { .. } = self {
            let newest = self.pick(instance_type, seen).ok()?;
            let image = seen.images.get(&Id::new(id))?;
            return (series(image) == series(newest)).then_some(image);
        }
        let Self::Newest {
            owner,
            field,
            pattern,
        } = self
        else {
            return None;
        };
        seen.found(&search(owner, field, pattern), &seen.images)
            .find(|image| image.id.known() == Some(id))
    }

    pub(crate) fn pick<'a>(
        &self,
        instance_type: &str,
        seen: &'a Inventory,
    ) -> Result<&'a Image, String> {
        match self {
            Self::Id(id) => seen
                .images
                .get(id)
                .ok_or_else(|| format!("image {id} does not exist in this region")),
            Self::Newest {
                owner,
                field,
                pattern,
            } => {
                let architecture = architecture(instance_type, seen);
                let newest = seen
                    .found(&search(owner, field, pattern), &seen.images)
                    .filter(|image| image.architecture == architecture)
                    .max_by_key(|image| &image.created);
                newest.ok_or_else(|| {
                    format!("account {owner} has no {architecture} image that matches {pattern}")
                })
            }
            Self::Published { for_x86, for_arm } => {
                let name = parameter(for_x86, for_arm, instance_type, seen);
                let answer = seen.image_parameters.get(&name);
                let image = answer.and_then(|answer| seen.images.get(&answer.image));
                image.ok_or_else(|| unpublished(&name.to_string()))
            }
            Self::Parameter(name) => Err(format!("only EC2 can look up {name}")),
            Self::Unknown(reason) => Err(reason.clone()),
        }
    }
}

fn unpublished(parameter: &str) -> String {
    let advice = if parameter.contains("/amazon-linux-2/") || parameter.contains("/amazon-linux-2-")
    {
        "Amazon Linux 2 ends with Kubernetes 1.32: for a later version, choose Amazon Linux 2023 in amiType or \
         ami.eksLookupType, and use a NodeadmConfig"
    } else {
        "Check the Kubernetes version and the instance type's architecture"
    };
    format!("AWS publishes no image as {parameter}. {advice}")
}

fn parameter(
    for_x86: &str,
    for_arm: &str,
    instance_type: &str,
    seen: &Inventory,
) -> Id<ImageParameter> {
    let is_x86 = architecture(instance_type, seen) == DEFAULT_ARCHITECTURE;
    Id::new(if is_x86 { for_x86 } else { for_arm })
}

/// The name of one of AWS's images without its release, as `amazon-eks-node-1.32` of `amazon-eks-node-1.32-v20250519`.
fn series(image: &Image) -> &str {
    let name = &image.name;
    let parts = name.rsplit_once("-v").or_else(|| name.rsplit_once('-'));
    parts.map_or(name, |(series, _)| series)
}

fn search(owner: &str, field: &str, pattern: &str) -> Search {
    let filters = [
        ("owner-id", owner),
        (field, pattern),
        ("state", "available"),
        ("virtualization-type", "hvm"),
    ];
    let filters = filters.map(|(name, value)| (name.into(), vec![value.into()]));
    Search {
        kind: Kind::Image,
        filters: filters.into(),
    }
}

/// The first of the instance type's architectures that images are published for.
pub(super) fn architecture<'a>(instance_type: &str, seen: &'a Inventory) -> &'a str {
    let Some(instance_type) = seen.instance_types.get(&Id::new(instance_type)) else {
        return DEFAULT_ARCHITECTURE;
    };
    instance_type
        .architectures
        .iter()
        .map(String::as_str)
        .find(|name| [DEFAULT_ARCHITECTURE, "arm64"].contains(name))
        .unwrap_or(DEFAULT_ARCHITECTURE)
}
