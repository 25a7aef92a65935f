//! A set of resources: one reply from AWS, all replies of a pass, or the world as a plan would leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::names;
use crate::value::{Id, RawId, Tags};

/// What all kinds of resource have in common.
pub trait Resource {
    fn kind(&self) -> Kind;
    fn raw_id(&self) -> &RawId;
    fn tags(&self) -> &Tags;
    /// Its VPC, or a listener's load balancer.
    fn parent(&self) -> Option<&RawId>;
    /// Its own name if the kind has one, else its `Name` tag.
    fn name(&self) -> Option<&str>;

    fn handle(&self) -> Handle {
        Handle {
            kind: self.kind(),
            id: self.raw_id().clone(),
        }
    }
}

/// Resources of one type, in the order of their IDs. Copies share their rows, so cloning is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<T>(BTreeMap<RawId, Arc<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Resource + Clone> Table<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.values().map(Arc::as_ref)
    }

    pub fn get(&self, id: &Id<T>) -> Option<&T> {
        self.0.get(&id.raw).map(Arc::as_ref)
    }

    pub fn get_mut(&mut self, id: &Id<T>) -> Option<&mut T> {
        self.0.get_mut(&id.raw).map(Arc::make_mut)
    }

    pub fn under<P>(&self, parent: &Id<P>) -> impl Iterator<Item = &T> + Clone + use<'_, T, P> {
        let parent = parent.raw.clone();
        self.iter()
            .filter(move |resource| resource.parent() == Some(&parent))
    }

    /// Adds `resource` unless its ID is there already, and says whether it did.
    pub fn add(&mut self, resource: T) -> bool {
        let is_new = !self.0.contains_key(resource.raw_id());
        if is_new {
            self.0.insert(resource.raw_id().clone(), Arc::new(resource));
        }
        is_new
    }

    pub fn update_where(&mut self, applies: impl Fn(&T) -> bool, update: impl Fn(&mut T)) {
        self.0
            .values_mut()
            .filter(|resource| applies(resource))
            .map(Arc::make_mut)
            .for_each(update);
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|_, resource| keep(resource));
    }
}

impl<T: Resource + Clone> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(resources: I) -> Self {
        Self(
            resources
                .into_iter()
                .map(|resource| (resource.raw_id().clone(), Arc::new(resource)))
                .collect(),
        )
    }
}

fn name_tag(tags: &Tags) -> Option<&str> {
    tags.get(names::NAME).map(String::as_str)
}

macro_rules! inventory {
    ($($table:ident: $type:ty, |$it:ident| ($kind:expr, $parent:expr, $name:expr);)*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Inventory {
            $(pub $table: Table<$type>,)*
            /// Answers to [`Query::Attributes`]. Absent means unknown.
            pub attributes: BTreeMap<RawId, Arc<Attributes>>,
            /// Answers to [`Query::Search`].
            pub searches: BTreeMap<Search, Vec<RawId>>,
            /// Whether bootstrap data lies under a name. Only our own writes tell.
            pub stored: BTreeMap<RawId, bool>,
        }

        $(impl Resource for $type {
            fn kind(&self) -> Kind { let $it = self; let _ = $it; $kind }
            fn raw_id(&self) -> &RawId { &self.id.raw }
            fn tags(&self) -> &Tags { &self.tags }
            fn parent(&self) -> Option<&RawId> { let $it = self; let _ = $it; $parent }
            fn name(&self) -> Option<&str> { let $it = self; $name }
        }

        impl From<Table<$type>> for Inventory {
            fn from($table: Table<$type>) -> Self { Self { $table, ..Self::default() } }
        })*

        impl Inventory {
            pub fn resources(&self) -> impl Iterator<Item = &dyn Resource> {
                let tables: Vec<Box<dyn Iterator<Item = &dyn Resource> + Send>> =
                    vec![$(Box::new(self.$table.iter().map(|resource| resource as &dyn Resource))),*];
                tables.into_iter().flatten()
            }

            pub fn find(&self, id: &RawId) -> Option<&dyn Resource> {
                None$(.or_else(|| self.$table.0.get(id).map(|resource| resource.as_ref() as &dyn Resource)))*
            }

            pub fn tags_mut(&mut self, id: &RawId) -> Option<&mut Tags> {
                None$(.or_else(|| self.$table.0.get_mut(id).map(|resource| &mut Arc::make_mut(resource).tags)))*
            }

            pub fn remove(&mut self, id: &RawId) {
                $(self.$table.0.remove(id);)*
                self.attributes.remove(id);
            }

            pub fn merge(&mut self, other: Self) {
                $(self.$table.0.extend(other.$table.0);)*
                self.attributes.extend(other.attributes);
                self.searches.extend(other.searches);
            }

            /// Answers several listings of one kind in a single pass.
            pub fn deal(&self, kind: Kind, listings: &[&BTreeSet<Key>]) -> Vec<Self> {
                let mut askers = BTreeMap::<&Key, Vec<usize>>::new();
                for (asker, keys) in listings.iter().enumerate() {
                    keys.iter().for_each(|key| askers.entry(key).or_default().push(asker));
                }
                let mut answers = vec![Self::default(); listings.len()];
                $(for (id, row) in self.$table.0.iter().filter(|(_, row)| row.kind() == kind) {
                    for asker in Key::all_for(row.as_ref()).filter_map(|key| askers.get(&key)).flatten() {
                        answers.get_mut(*asker).map(|answer| answer.$table.0.insert(id.clone(), row.clone()));
                    }
                })*
                answers
            }
        }
    };
}

inventory! {
    zones: Zone, |it| (Kind::Zone, None, it.id.known());
    ipam_pools: IpamPool, |it| (Kind::IpamPool, None, name_tag(&it.tags));
    vpcs: Vpc, |it| (Kind::Vpc, None, name_tag(&it.tags));
    subnets: Subnet, |it| (Kind::Subnet, Some(&it.vpc.raw), name_tag(&it.tags));
    gateways: Gateway, |it| (it.kind.into(), it.vpc.as_ref().map(|vpc| &vpc.raw), name_tag(&it.tags));
    addresses: Address, |it| (Kind::Address, None, name_tag(&it.tags));
    nat_gateways: NatGateway, |it| (Kind::NatGateway, Some(&it.vpc.raw), name_tag(&it.tags));
    route_tables: RouteTable, |it| (Kind::RouteTable, Some(&it.vpc.raw), name_tag(&it.tags));
    groups: SecurityGroup, |it| (Kind::SecurityGroup, Some(&it.vpc.raw), Some(&it.name));
    interfaces: Interface, |it| (Kind::Interface, Some(&it.vpc.raw), name_tag(&it.tags));
    instances: Instance, |it| (Kind::Instance, it.vpc.as_ref().map(|vpc| &vpc.raw), name_tag(&it.tags));
    balancers: LoadBalancer, |it| (it.kind.into(), Some(&it.vpc.raw), Some(&it.name));
    target_groups: TargetGroup, |it| (Kind::TargetGroup, Some(&it.vpc.raw), Some(&it.name));
    listeners: Listener, |it| (Kind::Listener, Some(&it.balancer.raw), name_tag(&it.tags));
    targets: Target, |it| (Kind::Target, Some(&it.registry.id), it.instance.known());
    endpoints: Endpoint, |it| (Kind::Endpoint, Some(&it.vpc.raw), Some(&it.service));
    dhcp_options: DhcpOptions, |it| (Kind::DhcpOptions, None, name_tag(&it.tags));
    volumes: Volume, |it| (Kind::Volume, None, name_tag(&it.tags));
    hosts: Host, |it| (Kind::Host, None, name_tag(&it.tags));
    images: Image, |it| (Kind::Image, None, it.id.known());
    instance_types: InstanceType, |it| (Kind::InstanceType, None, it.id.known());
    accounts: Account, |it| (Kind::Account, None, it.id.known());
    buckets: Bucket, |it| (Kind::Bucket, None, it.id.known());
}

impl From<BalancerKind> for Kind {
    fn from(kind: BalancerKind) -> Self {
        if kind == BalancerKind::Classic {
            Self::ClassicBalancer
        } else {
            Self::LoadBalancer
        }
    }
}

impl Inventory {
    /// The part that answers `query`. Every reply passes through this, so no filter of AWS's is taken on trust.
    pub fn answer(&self, query: &Query) -> Self {
        match query {
            Query::List(kind, keys) => self.deal(*kind, &[keys]).pop().unwrap_or_default(),
            // Only AWS can evaluate these filters.
            Query::Search(search) => {
                let mut answer = self.answer(&Query::list(search.kind, [Key::All]));
                answer.searches.insert(
                    search.clone(),
                    answer.resources().map(|it| it.raw_id().clone()).collect(),
                );
                answer
            }
            Query::Attributes(handle) => {
                let found = self
                    .attributes
                    .get(&handle.id)
                    .map(|found| (handle.id.clone(), found.clone()));
                Self {
                    attributes: found.into_iter().collect(),
                    ..Self::default()
                }
            }
        }
    }

    /// The rows of `table` that `search` found.
    pub fn found<'a, T>(
        &'a self,
        search: &Search,
        table: &'a Table<T>,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.searches
            .get(search)
            .into_iter()
            .flatten()
            .filter_map(|id| table.0.get(id))
            .map(Arc::as_ref)
    }

    /// The table that a subnet is explicitly associated with.
    pub fn route_table_of(&self, subnet: &Id<Subnet>) -> Option<&RouteTable> {
        self.route_tables
            .iter()
            .find(|table| table.subnets.contains(subnet))
    }

    pub fn attributes_of(&self, id: &RawId) -> Option<&Attributes> {
        let subnet = self.subnets.0.get(id).map(|subnet| &subnet.attributes);
        subnet.or_else(|| self.attributes.get(id).map(Arc::as_ref))
    }
}

/// All that the planner knows of AWS.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// What AWS reported, corrected by our own recent writes.
    pub inventory: Inventory,
    /// Resources that we made and no read has shown yet.
    pub unseen: BTreeSet<RawId>,
    /// Optional permissions that AWS has denied us.
    pub denied: BTreeSet<String>,
}
