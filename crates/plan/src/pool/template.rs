//! Keeps a pool's launch template to its spec.

use std::collections::BTreeSet;

use super::version::{self, Decision};
use super::{DataState, PoolIntent, Scope, bootstrap, image};
use crate::draft::Draft;
use crate::machine::{Choice, ImageChoice};
use crate::model::*;
use crate::ownership::Owned;
use crate::value::{Id, StepId};
use crate::write::{NewVersion, TemplateWrite};
use crate::{Area, Notice, Problem};

/// AWS's limit for one call.
const MOST_VERSIONS_DELETED: usize = 200;

pub(crate) fn reads(intent: &PoolIntent, seen: &Inventory) -> Vec<Query> {
    let template = intent.template(seen);
    let latest = template.map(|template| &template.latest);
    let mut queries = Vec::from_iter(bootstrap::reads(intent));
    queries.extend(image::reads(
        intent,
        latest.map(|latest| latest.data.image.as_str()),
        seen,
    ));
    queries.extend(intent.extra_groups.iter().filter_map(Choice::query));

    // Until the look-ups are answered, any template would seem to need a version.
    let is_answered = |query: &Query| match query {
        Query::Search(search) => seen.searches.contains_key(search),
        Query::List(..) | Query::Attributes(_) => true,
    };
    if let Some(template) = template
        && queries.iter().all(is_answered)
        && version::decide(intent, latest, seen).is_ok_and(|decision| decision.version.is_some())
    {
        queries.push(Query::Attributes(template.handle()));
    }
    queries
}

/// Yields the template, unless there is no bootstrap data to make it from, and the fields that call for a new roll.
pub(crate) fn plan(
    draft: &mut Draft,
    intent: &PoolIntent,
) -> Result<(Option<Id<LaunchTemplate>>, Vec<String>), Problem> {
    draft.area = Area::LaunchTemplate;
    let seen = &draft.snapshot.inventory;
    let existing = intent
        .template(seen)
        .and_then(|template| draft.owner.owned(template));
    let latest = existing.as_ref().map(|template| &template.latest);
    check_image(draft, intent, latest)?;
    if intent.scope == Scope::Everything
        && let Some(reason) = intent.roll_awaiting_data(seen)
    {
        return Err(draft.problem(reason));
    }
    let Decision {
        version,
        causes,
        notices,
    } = version::decide(intent, latest, seen).map_err(|reason| draft.problem(reason))?;
    for notice in notices {
        match notice {
            Notice::Kept(what) => draft.keep(what),
            Notice::Warning(what) => draft.warn(what),
        }
    }

    let stored = bootstrap::store(draft, intent);

    let Some(template) = existing else {
        if version.is_none() && intent.data_state == DataState::Omitted {
            return Err(draft.problem(
                "the pool has no launch template, and its bootstrap Secret is needed to make one"
                    .into(),
            ));
        }
        let create = version.map(|version| TemplateWrite::Create {
            name: intent.name.clone(),
            version: Box::new(version),
            tags: intent.resource_tags(),
        });
        return Ok((
            create.map(|create| draft.create(create, stored).id()),
            causes,
        ));
    };
    if intent.scope == Scope::Everything {
        draft.ensure_tags(template, &intent.resource_tags(), &intent.record.tags);
    }
    if let Some(version) = version {
        add_version(draft, template, version, stored);
        bootstrap::discard_older(draft, intent, &template.latest);
    }
    Ok((Some(template.id.clone()), causes))
}

/// EC2 takes a template with any image, and only the launches would fail.
fn check_image(
    draft: &Draft,
    intent: &PoolIntent,
    latest: Option<&TemplateVersion>,
) -> Result<(), Problem> {
    if let ImageChoice::Id(id) = &intent.image
        && intent.scope == Scope::Everything
        && latest.is_none_or(|latest| id.known() != Some(&latest.data.image))
    {
        let image = intent.image.bootable("", draft.snapshot);
        image.map_err(|reason| draft.problem(reason))?;
    }
    Ok(())
}

fn add_version(
    draft: &mut Draft,
    template: Owned<LaunchTemplate>,
    version: NewVersion,
    after: Option<StepId>,
) {
    let follows = template.latest.number;
    let add = TemplateWrite::AddVersion {
        template: template.id.clone(),
        follows,
        version: Box::new(version),
    };
    let added = draft.write(template, add, after);
    draft.gate(template.handle(), added);

    let groups = draft.snapshot.inventory.node_groups.iter();
    let in_use: Vec<_> = groups
        .filter_map(|group| Some(group.software.template.as_ref()?.1))
        .collect();
    // A token is rotated every few minutes, and a template holds only so many versions.
    let listed = draft
        .world
        .attributes_of(&template.handle())
        .into_iter()
        .flat_map(Attributes::keys);
    let numbers: BTreeSet<_> = listed
        .filter_map(|number| number.parse().ok())
        .filter(|number| *number < follows && *number != template.default_version)
        .filter(|number| !in_use.contains(number))
        .take(MOST_VERSIONS_DELETED)
        .collect();
    if !numbers.is_empty() {
        let delete = TemplateWrite::DeleteVersions {
            template: template.id.clone(),
            numbers,
        };
        draft.write_if_allowed(template, delete, []);
    }
}
