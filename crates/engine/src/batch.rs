//! Shared reads: listings of one kind that arrive close together go to AWS as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use slackwater_plan::model::{Inventory, Key, Kind, Query};
use slackwater_plan::write::{Receipt, Write};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::{Class, Cloud, Error, Priority};

/// A caller joins a listing only before it is sent, so no answer is older than its question. One `Batched` serves one
/// identity, so no answer reaches someone who could not have asked.
#[derive(Clone)]
pub struct Batched(Arc<Shared>);

struct Shared {
    cloud: Arc<dyn Cloud>,
    gathering: Mutex<BTreeMap<(Kind, Priority), Vec<Caller>>>,
}

struct Caller {
    keys: BTreeSet<Key>,
    reply: oneshot::Sender<Reply>,
}

enum Reply {
    Shared(Result<Box<Inventory>, Error>),
    /// Someone's key spoiled the listing.
    AskAlone,
}

/// A listing goes out when nobody has joined it for this long, and after ten such spells at the latest.
fn quiet_spell(priority: Priority) -> Duration {
    match priority {
        Priority::Urgent => Duration::from_millis(15),
        Priority::Routine => Duration::from_millis(500),
    }
}

impl Batched {
    pub fn new(cloud: Arc<dyn Cloud>) -> Self {
        Self(Arc::new(Shared {
            cloud,
            gathering: Mutex::default(),
        }))
    }
}

impl Shared {
    fn gathering(&self) -> MutexGuard<'_, BTreeMap<(Kind, Priority), Vec<Caller>>> {
        self.gathering
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn gather_and_send(self: Arc<Self>, kind: Kind, priority: Priority) {
        let size = || self.gathering().get(&(kind, priority)).map_or(0, Vec::len);
        for _ in 0..10 {
            let before = size();
            sleep(quiet_spell(priority)).await;
            if size() == before {
                break;
            }
        }
        let callers = self
            .gathering()
            .remove(&(kind, priority))
            .unwrap_or_default();
        let listings: Vec<_> = callers.iter().map(|caller| &caller.keys).collect();
        let query = Query::list(kind, listings.iter().copied().flatten().cloned());
        let replies: Vec<_> = match priority.scope(self.cloud.read(&query)).await {
            Ok(all) => all
                .deal(kind, &listings)
                .into_iter()
                .map(|part| Reply::Shared(Ok(Box::new(part))))
                .collect(),
            Err(error) if error.class == Class::Invalid && callers.len() > 1 => {
                callers.iter().map(|_| Reply::AskAlone).collect()
            }
            Err(error) => callers
                .iter()
                .map(|_| Reply::Shared(Err(error.clone())))
                .collect(),
        };
        for (caller, reply) in callers.into_iter().zip(replies) {
            // A caller that was cancelled no longer listens.
            let _ = caller.reply.send(reply);
        }
    }
}

#[async_trait]
impl Cloud for Batched {
    async fn read(&self, query: &Query) -> Result<Inventory, Error> {
        let Query::List(kind, keys) = query else {
            return self.0.cloud.read(query).await;
        };
        let (priority, (reply, replied)) = (Priority::current(), oneshot::channel());
        {
            let mut gathering = self.0.gathering();
            let callers = gathering.entry((*kind, priority)).or_default();
            if callers.is_empty() {
                tokio::spawn(self.0.clone().gather_and_send(*kind, priority));
            }
            callers.push(Caller {
                keys: keys.clone(),
                reply,
            });
        }
        match replied.await {
            Ok(Reply::Shared(result)) => result.map(|inventory| *inventory),
            Ok(Reply::AskAlone) | Err(_) => self.0.cloud.read(query).await,
        }
    }

    async fn write(&self, write: &Write, token: Option<&str>) -> Result<Receipt, Error> {
        self.0.cloud.write(write, token).await
    }
}
