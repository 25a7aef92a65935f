//! Picks an image.

use crate::model::*;
use crate::value::Id;

const DEFAULT_ARCHITECTURE: &str = "x86_64";

#[derive(Clone, Debug, Hash)]
pub enum ImageChoice {
    Id(Id<Image>),
    /// The newest of this owner whose `field` matches, and that the instance type can run.
    Newest {
        owner: String,
        field: &'static str,
        pattern: String,
    },
    /// Why none can be named.
    Unknown(String),
}

impl ImageChoice {
    pub(crate) fn reads(&self, instance_type: &str) -> Vec<Query> {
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
            Self::Unknown(_) => Vec::new(),
        }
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
            Self::Unknown(reason) => Err(reason.clone()),
        }
    }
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
