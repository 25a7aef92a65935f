//! Picks a pool's image. A look-up is answered once, and the pool stays on that image until its spec is edited.

use super::PoolIntent;
use super::note::Note;
use crate::Notice;
use crate::model::*;
use crate::value::Id;

/// The annotation that opts in to newer images.
pub const FOLLOW_IMAGE: &str = "slackwater/follow-image";

pub(super) struct Pick {
    pub id: String,
    /// If it differs from the template's, the user has asked for that.
    pub is_asked_for: bool,
    pub notice: Option<Notice>,
}

impl Pick {
    fn asked_for(id: impl ToString) -> Self {
        Self {
            id: id.to_string(),
            is_asked_for: true,
            notice: None,
        }
    }

    fn unasked(id: impl ToString, notice: Option<Notice>) -> Self {
        Self {
            id: id.to_string(),
            is_asked_for: false,
            notice,
        }
    }
}

impl PoolIntent {
    /// The type whose architecture the image must have.
    fn leading_type(&self) -> &str {
        match (
            self.options.instance_type.as_str(),
            self.overrides().first(),
        ) {
            ("", Some(first)) => first,
            (own, _) => own,
        }
    }
}

pub(super) fn reads(intent: &PoolIntent, current: Option<&str>, seen: &Inventory) -> Vec<Query> {
    let mut queries = intent.image.reads(intent.leading_type(), seen);
    // EC2 alone can read one that is named by a parameter.
    if let Some(id) = current.filter(|id| id.starts_with("ami-")) {
        queries.push(Query::list(Kind::Image, [Key::Id(id.into())]));
    }
    queries
}

/// `latest` is absent for a template that does not exist yet.
pub(super) fn pick(
    intent: &PoolIntent,
    latest: Option<&TemplateVersion>,
    seen: &Inventory,
) -> Result<Pick, String> {
    if let Some(given) = intent.image.given() {
        return Ok(Pick::asked_for(given));
    }
    let newest = intent.image.pick(intent.leading_type(), seen);
    let Some(latest) = latest else {
        return Ok(Pick::asked_for(&newest?.id));
    };
    let current = latest.data.image.as_str();
    let listed = seen.images.get(&Id::new(current));
    if listed.is_some_and(|image| !can_run(intent, image, seen)) {
        return Ok(Pick::asked_for(&newest?.id));
    }
    if let Some(image) = intent.image.finds(current, intent.leading_type(), seen) {
        return Ok(keep_or_follow(intent, image, newest.ok()));
    }
    let was_edited = match &intent.record.lookups {
        Some(recorded) => recorded.image != intent.lookups().image,
        // Of an image that is gone, nothing tells whether the look-up would have found it.
        None => listed.is_some(),
    };
    match (was_edited, listed) {
        (true, _) => Ok(Pick::asked_for(&newest?.id)),
        // Someone has put it into a version of their own.
        (false, Some(_)) if Note::of(latest).is_none() => Ok(Pick::unasked(&newest?.id, None)),
        (false, Some(_)) => Ok(Pick::unasked(current, None)),
        (false, None) => Ok(replace_vanished(intent, current, newest)),
    }
}

fn can_run(intent: &PoolIntent, image: &Image, seen: &Inventory) -> bool {
    let instance_type = seen.instance_types.get(&Id::new(intent.leading_type()));
    instance_type.is_none_or(|found| found.architectures.contains(&image.architecture))
}

fn keep_or_follow(intent: &PoolIntent, current: &Image, newest: Option<&Image>) -> Pick {
    match newest {
        Some(newer)
            if newer.created > current.created && newer.architecture == current.architecture =>
        {
            if intent.follows_image {
                return Pick::asked_for(&newer.id);
            }
            let notice = format!(
                "image {} in pool {}, though {} is newer. To replace the nodes for each new image, annotate it with \
                 {FOLLOW_IMAGE}=true",
                current.id, intent.name, newer.id
            );
            Pick::unasked(&current.id, Some(Notice::Kept(notice)))
        }
        Some(_) | None => Pick::unasked(&current.id, None),
    }
}

/// The nodes that run on it may stay, but no new one could start.
fn replace_vanished(intent: &PoolIntent, current: &str, newest: Result<&Image, String>) -> Pick {
    let warning = |consequence| {
        Some(Notice::Warning(format!(
            "image {current} no longer exists, {consequence}"
        )))
    };
    match newest {
        Ok(newest) if intent.follows_image => Pick::asked_for(&newest.id),
        Ok(newest) => Pick::unasked(
            &newest.id,
            warning(format!(
                "so new nodes of pool {} get {}",
                intent.name, newest.id
            )),
        ),
        Err(reason) => Pick::unasked(current, warning(format!("and {reason}"))),
    }
}
