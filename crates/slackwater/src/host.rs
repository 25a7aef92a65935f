//! The lifecycle's [`Host`] for the command line: objects live in memory, and progress goes to the terminal.

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use json_patch::Patch;
use serde_json::Value;
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_api::view::Login;
use slackwater_aws::{Identity, Sessions};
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

pub struct CommandLineHost {
    store: Store,
    sessions: Sessions,
    secrets: Mutex<Secrets>,
    /// Any other login uses the credentials of the environment.
    identities: Vec<(Login, Identity)>,
    screen: Mutex<Screen>,
}

impl CommandLineHost {
    pub fn new(flags: &AwsFlags, secrets: Secrets, identities: Vec<(Login, Identity)>) -> Self {
        Self {
            store: Store::default(),
            sessions: Sessions::new(flags.settings()),
            secrets: Mutex::new(secrets),
            identities,
            screen: Mutex::new(Screen::new()),
        }
    }

    pub fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn session(&self, login: &Login) -> Result<Session, SignInError> {
        let known = self.identities.iter().find(|(known, _)| known == login);
        let identity = known
            .map(|(_, identity)| identity.clone())
            .unwrap_or_default();
        match self.sessions.get(&login.region, &identity).await {
            Ok(session) => Ok(Session {
                account: session.account,
                cloud: session.cloud,
            }),
            Err(error) => Err(SignInError::Aws(format!(
                "cannot sign in to AWS in {} (sts:GetCallerIdentity): {}. Check the credentials and the endpoint.",
                login.region,
                error.to_string().trim_end_matches('.')
            ))),
        }
    }
}

#[async_trait]
impl Host for CommandLineHost {
    fn store(&self) -> &Store {
        &self.store
    }

    async fn sign_in(&self, login: &Login, _inputs: &mut Inputs) -> Result<Session, SignInError> {
        self.session(login).await
    }

    fn endpoint(&self, region: &str, service: &str) -> Option<String> {
        self.sessions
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

    async fn patch(&self, key: &Key, _part: Part, patch: Patch) -> Result<Value, SaveError> {
        self.store.apply_patch(key, &patch)
    }

    fn report(&self, regarding: &Regarding, report: Report<'_>) {
        match report {
            Report::Progress(event) => self.screen().follow(&regarding.key, event),
            Report::ChangedInside(change) => {
                self.screen().note_write(&regarding.key, &change.title())
            }
            Report::Ended(_) => self.screen().clear_spinners(&regarding.key),
            // The input's report, the plan and the errors at the end show these.
            Report::Planned(_) | Report::Warning { .. } | Report::SaveFailed(_) => {}
        }
    }
}
