//! From an AWSFargateProfile to an intent, and from a result back onto it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slackwater_plan::fargate::FargateIntent;
use slackwater_plan::model::{EksState, Inventory, Resource, Selector};
use slackwater_plan::pool::SubnetChoice;
use slackwater_plan::value::{Id, TagRecord};
use slackwater_plan::{Area, names};

use crate::conditions::{self, Conditions, Unfinished, Verdict};
use crate::machine::{self, Surroundings};
use crate::role::{self, RoleSource};
use crate::text::given;
use crate::types::FargateSpec;
use crate::view::Placement;
use crate::{Findings, Gate, Gates, Path, annotation, defaults, json, keys, metadata, schema};

pub const PROFILE_READY: &str = "EKSFargateProfileReady";
const ROLES_READY: &str = "IAMFargateRolesReady";
const MOST_SELECTORS: usize = 5;

/// Yields nothing only if the spec does not fit the schema.
pub fn read(
    object: &Value,
    placement: &Placement,
    gates: &Gates,
    findings: &mut Findings,
) -> Option<FargateIntent> {
    let path = Path::of("spec");
    findings.error_if(
        !gates.is_on(Gate::Eks) || !gates.is_on(Gate::EksFargate),
        &path,
        "it needs the feature gates EKS and EKSFargate",
    );
    let spec: FargateSpec = findings.take(&path, json::parse(json::get(object, "spec")))?;
    let name = given(&spec.profile_name).unwrap_or_else(|| defaults::fargate_profile_name(object));
    findings.error_if(
        !schema::matches(r"^[0-9A-Za-z][\w-]{0,99}$", &name),
        &path.at("profileName"),
        "EKS takes up to 100 letters, digits, - and _",
    );
    let tags_path = path.at("additionalTags");
    findings.check_tags(&tags_path, &spec.additional_tags, 1);
    findings.check_portable_tags(&tags_path, &spec.additional_tags);
    let tags = findings.without_claims(&tags_path, &spec.additional_tags, &placement.cluster);
    let record: TagRecord =
        annotation::record(object, keys::APPLIED_TAGS, findings).unwrap_or_default();

    let cluster = &spec.cluster_name;
    let role_source = RoleSource {
        path: &path,
        name: &spec.role_name,
        options: &spec.role,
        extra_policies: &[],
        derived_name: names::joined(&format!("{cluster}-{name}"), "fargate", 64),
        cluster,
        partition: placement.eks.as_ref().map_or("aws", |eks| &eks.partition),
        home: [
            &placement.login.region,
            metadata::namespace(object),
            cluster,
        ],
        tags: tags.clone(),
    };
    let mut role = role::read(role_source, &role::FOR_FARGATE, gates, findings);
    role.recorded_tags = record.common.clone();
    let subnets = match spec.subnet_ids.as_slice() {
        [] => SubnetChoice::Private,
        ids => SubnetChoice::Picked {
            ids: ids.iter().map(|id| Id::new(id)).collect(),
            search: None,
        },
    };
    Some(FargateIntent {
        name,
        namespace: metadata::namespace(object).into(),
        site: machine::site(Surroundings::of(placement), false),
        role,
        tags,
        recorded_tags: record.common,
        subnets,
        selectors: selectors(&spec, &path.at("selectors"), findings),
    })
}

fn selectors(spec: &FargateSpec, path: &Path, findings: &mut Findings) -> BTreeSet<Selector> {
    findings.error_if(
        !(1..=MOST_SELECTORS).contains(&spec.selectors.len()),
        path,
        format!("EKS takes from 1 to {MOST_SELECTORS}"),
    );
    let mut selectors = BTreeSet::new();
    for (path, selector) in path.items(&spec.selectors) {
        findings.error_if(selector.namespace.is_empty(), &path, "it needs a namespace");
        selectors.insert(Selector {
            namespace: selector.namespace.clone(),
            labels: selector.labels.clone(),
        });
    }
    selectors
}

/// Notes the keys of the tags that we have set. Those that the spec has dropped are forgotten only if `may_forget`.
pub fn record(object: &mut Value, intent: &FargateIntent, may_forget: bool) {
    let mut record = TagRecord {
        common: intent.tags.keys().cloned().collect(),
        ..TagRecord::default()
    };
    if !may_forget {
        record.common.extend(intent.recorded_tags.iter().cloned());
    }
    metadata::annotate(object, keys::APPLIED_TAGS, json!(record).to_string());
    json::set(object, "spec.profileName", intent.name.as_str());
    json::set(object, "spec.roleName", intent.role.name.as_str());
}

pub fn write_back(conditions: &mut Conditions, intent: &FargateIntent, seen: &Inventory) {
    // A read that misses the profile may lag, so it leaves the object as ready as it was.
    let Some(profile) = intent.profile(seen) else {
        return;
    };
    let state = profile.life.state;
    let failure = (state == EksState::CreateFailed)
        .then(|| format!("{} is {}", profile.mention(), profile.life));
    json::set_or_remove(conditions.object, "status.failureMessage", failure);
    conditions.set_ready(state.is_in_service());
}

pub fn set_conditions(conditions: &mut Conditions, unfinished: &Unfinished) {
    let of_profile = unfinished.get(&Area::Fargate);
    let of_role = unfinished.get(&Area::Role);
    if metadata::is_deleting(conditions.object) {
        conditions.set_ready(false);
        conditions.show_phase("EKSFargateDeleting", of_profile.is_some(), "Deleted");
        return conditions.show_deletion(&[(PROFILE_READY, of_profile), (ROLES_READY, of_role)]);
    }
    let is_ready = conditions::is_ready(conditions.object);
    let profile = match of_profile {
        None if !is_ready => Verdict::Waiting("Creating", String::new()),
        state => Verdict::of_area(state, "Creating", "Failed"),
    };
    conditions.show_phase(
        "EKSFargateCreating",
        !is_ready && matches!(profile, Verdict::Waiting(..)),
        "Created",
    );
    conditions.set(PROFILE_READY, profile);
    conditions.set(
        ROLES_READY,
        Verdict::of_area(
            of_role,
            "Reconciling",
            "IAMFargateRolesReconciliationFailed",
        ),
    );
    conditions.summarise(&[PROFILE_READY, ROLES_READY]);
}
