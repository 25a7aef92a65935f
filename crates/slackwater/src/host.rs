//! The lifecycle's [`Host`] for the command line: objects live in memory, and progress goes to the terminal.

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use json_patch::Patch;
use serde_json::Value;
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_api::view::Login;
use slackwater_aws::Sessions;
use slackwater_controller::workload;
use slackwater_lifecycle::batch::Secrets;
use slackwater_lifecycle::store::{Inputs, Key, Store};
use slackwater_lifecycle::{
    Host, OwnedSecret, Part, Regarding, Report, SaveError, Secret, Session, SignInError,
    WorkloadApi,
};
use slackwater_plan::model::Confidential;

use crate::aws_flags::AwsFlags;
use crate::show::progress::Screen;
use crate::sign_in::{Route, SignIn};
use crate::state::State;

pub struct CommandLineHost {
    store: Store,
    pub sign_in: SignIn,
    secrets: Mutex<Secrets>,
    screen: Mutex<Screen>,
    /// Present once a run with `--state` has begun to act.
    state: Mutex<Option<State>>,
}

impl CommandLineHost {
    pub fn new(flags: &AwsFlags, secrets: Secrets, routes: Vec<Route>) -> Self {
        Self {
            store: Store::default(),
            sign_in: SignIn::new(Sessions::new(flags.settings()), routes),
            secrets: Mutex::new(secrets),
            state: Mutex::default(),
            screen: Mutex::new(Screen::new()),
        }
    }

    pub fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn state(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Host for CommandLineHost {
    fn store(&self) -> &Store {
        &self.store
    }

    async fn sign_in(&self, login: &Login, _inputs: &mut Inputs) -> Result<Session, SignInError> {
        self.sign_in.session(login).await
    }

    fn endpoint(&self, region: &str, service: &str) -> Option<String> {
        self.sign_in
            .sessions
            .endpoints()
            .url(region, service)
            .map(str::to_owned)
    }

    async fn secret(&self, namespace: &str, name: &str) -> Result<Option<Secret>, String> {
        Ok(self
            .secrets()
            .get(&(namespace.into(), name.into()))
            .cloned())
    }

    async fn put_secret(&self, secret: OwnedSecret) -> Result<(), String> {
        let name = (secret.owner.key.namespace.clone(), secret.name.clone());
        self.secrets().insert(name, secret.into());
        Ok(())
    }

    async fn workload(
        &self,
        server: &Server,
        token: &Confidential,
    ) -> Result<Box<dyn WorkloadApi>, String> {
        workload::connect(server, token).await
    }

    async fn patch(&self, key: &Key, part: Part, patch: Patch) -> Result<Value, SaveError> {
        let saved = self.store.apply_patch(key, &patch)?;
        if let Some(state) = &mut *self.state() {
            state.note(&saved);
            // What must outlast a crash is never in the status.
            if part == Part::MetadataAndSpec {
                state
                    .save()
                    .map_err(|error| SaveError::Failed(format!("{error:#}")))?;
            }
        }
        Ok(saved)
    }

    fn report(&self, regarding: &Regarding, report: Report<'_>) {
        match report {
            Report::Progress(event) => self.screen().follow(&regarding.key, event),
            Report::ChangedInside(change) => {
                self.screen().note_write(&regarding.key, &change.title())
            }
            Report::Ended(_) => self.screen().clear_spinners(&regarding.key),
            Report::Planned(_) => self.screen().note_planned(&regarding.key),
            // The input's report, the plan and the errors at the end show these.
            Report::Warning { .. }
            | Report::SaveFailed(_)
            | Report::Repaired(_)
            | Report::Status(_) => {}
        }
    }
}
