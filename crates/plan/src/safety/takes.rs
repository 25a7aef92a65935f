//! Objects to a write that touches what is foreign, does more to what is borrowed than use it, or gives away what is ours.

use super::{Objection, Purpose};
use crate::model::{Handle, Kind};
use crate::names;
use crate::ownership::{Owner, Standing};
use crate::value::Tags;
use crate::write::{
    ClassicWrite, Ec2Write, EksWrite, ElbWrite, IamWrite, Reference, S3Write, ScalingWrite, Write,
    WriteTarget,
};

pub(super) fn objection(write: &Write, owner: &Owner, purpose: &Purpose) -> Option<Objection> {
    if let Some(changed) = changed_by(write) {
        let is_allowed = match owner.prove(&changed) {
            Standing::Owned => true,
            Standing::Garbage => matches!(purpose, Purpose::Removal),
            Standing::Borrowed => is_fair_use(write),
            Standing::Foreign => false,
        };
        if !is_allowed {
            return Some(format!("{changed} is not this cluster's to change"));
        }
    }
    let is_foreign = |handle: &Handle| owner.prove(handle) == Standing::Foreign;
    if let Some(used) = occupied_by(write).into_iter().find(is_foreign) {
        return Some(format!("{used} is not this cluster's to use"));
    }
    let mut keys = tags_set_by(write).into_iter().flat_map(Tags::keys);
    let given_away = keys.find(|key| owner.is_anothers_owner_key(key));
    given_away.map(|key| format!("the tag {key} would hand it to another cluster"))
}

/// The existing resource for which the write needs a proof.
fn changed_by(write: &Write) -> Option<Handle> {
    // An instance of ours may leave any load balancer.
    if let Write::Elb(ElbWrite::Deregister { instance, .. })
    | Write::ClassicElb(ClassicWrite::Deregister { instance, .. }) = write
    {
        return Some(instance.handle());
    }
    match write.target() {
        WriteTarget::New(_) | WriteTarget::NewNamed(_) => None,
        WriteTarget::Changed(handle)
        | WriteTarget::Configured(handle)
        | WriteTarget::Deleted(handle) => Some(handle),
    }
}

/// What the write puts to a use that leaves it to nobody else. A VPC, a subnet or a group can serve many.
fn occupied_by(write: &Write) -> Vec<Handle> {
    let serves_one = [
        Kind::Instance,
        Kind::Address,
        Kind::TargetGroup,
        Kind::LoadBalancer,
        Kind::LaunchTemplate,
        Kind::ScalingGroup,
        Kind::EksCluster,
    ];
    let mut occupied = Vec::new();
    for reference in write.clone().references() {
        if let Reference::Id(kind, id) = reference
            && serves_one.contains(&kind)
        {
            let id = id.clone();
            occupied.push(Handle { kind, id });
        }
    }
    occupied
}

/// All that may be done to a borrowed resource.
fn is_fair_use(write: &Write) -> bool {
    match write {
        Write::Ec2(Ec2Write::Tag { on, tags }) => on.kind == Kind::Subnet && !claims_it(tags),
        Write::Ec2(Ec2Write::Untag { keys, .. }) => !keys.contains(names::NAME),
        // A spec can ask for these by name.
        Write::Ec2(
            Ec2Write::AddIpv4Range { .. }
            | Ec2Write::Revoke { .. }
            | Ec2Write::RevokeEgress { .. }
            | Ec2Write::SetInterfaceGroups { .. },
        )
        | Write::Elb(ElbWrite::Register { .. } | ElbWrite::Deregister { .. })
        | Write::ClassicElb(ClassicWrite::Register { .. } | ClassicWrite::Deregister { .. }) => {
            true
        }
        _ => false,
    }
}

fn claims_it(tags: &Tags) -> bool {
    tags.contains_key(names::NAME)
        || names::has_owner(tags)
        || names::cloud_owners(tags).next().is_some()
}

fn tags_set_by(write: &Write) -> Option<&Tags> {
    match write {
        Write::Ec2(Ec2Write::Tag { tags, .. })
        | Write::Elb(ElbWrite::Tag { tags, .. })
        | Write::ClassicElb(ClassicWrite::Tag { tags, .. })
        | Write::AutoScaling(ScalingWrite::Tag { tags, .. })
        | Write::Eks(EksWrite::Tag { tags, .. })
        | Write::Iam(IamWrite::TagRole { tags, .. })
        | Write::S3(S3Write::SetBucketTags { tags, .. }) => Some(tags),
        _ => write.tags(),
    }
}
