//! Decides which credentials a cluster gets, and signs in once for each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use slackwater_api::view::Login;
use slackwater_aws::{Identity, Sessions};
use slackwater_lifecycle::{Session, SignInError};
use tokio::sync::OnceCell;

/// The identity that a login names, and when it takes the place of the environment's credentials.
#[derive(Clone)]
pub struct Route {
    pub login: Login,
    pub identity: Identity,
    pub applies: Applies,
}

#[derive(Clone)]
pub enum Applies {
    Always,
    /// Only if it leads to another account than the environment's, and the cluster is not recorded to be in that.
    ToAnotherAccount {
        recorded: Option<String>,
    },
}

type Attempt = Arc<OnceCell<Result<Session, SignInError>>>;

pub struct SignIn {
    pub sessions: Sessions,
    routes: Vec<Route>,
    /// By region. A failure is kept too, or a whole fleet would repeat it in turn.
    attempts: Mutex<HashMap<(String, Identity), Attempt>>,
}

impl SignIn {
    pub fn new(sessions: Sessions, routes: Vec<Route>) -> Self {
        Self {
            sessions,
            routes,
            attempts: Mutex::default(),
        }
    }

    pub async fn session(&self, login: &Login) -> Result<Session, SignInError> {
        let region = &login.region;
        let Some(route) = self.routes.iter().find(|route| route.login == *login) else {
            return self.own_session(region).await;
        };
        let Applies::ToAnotherAccount { recorded } = &route.applies else {
            return self.once(region, &route.identity).await;
        };
        let own = self.own_session(region).await;
        let is_own = |account: Option<&str>| {
            own.as_ref()
                .is_ok_and(|own| Some(own.account.as_str()) == account)
        };
        let of_role = route
            .identity
            .roles
            .last()
            .and_then(|role| role.arn.split(':').nth(4));
        if is_own(of_role) || is_own(recorded.as_deref()) {
            return own;
        }
        // Only AWS can tell the account of an access key.
        let followed = self.once(region, &route.identity).await?;
        if is_own(Some(&followed.account)) {
            own
        } else {
            Ok(followed)
        }
    }

    /// With the credentials of the environment.
    pub async fn own_session(&self, region: &str) -> Result<Session, SignInError> {
        self.once(region, &Identity::default()).await
    }

    async fn once(&self, region: &str, identity: &Identity) -> Result<Session, SignInError> {
        let attempt = {
            let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
            attempts
                .entry((region.into(), identity.clone()))
                .or_default()
                .clone()
        };
        attempt
            .get_or_init(|| self.connect(region, identity))
            .await
            .clone()
    }

    async fn connect(&self, region: &str, identity: &Identity) -> Result<Session, SignInError> {
        let who = match (identity.roles.last(), &identity.key) {
            (Some(role), _) => format!(" as {}", role.arn),
            (None, Some(_)) => " with the key of its identity".into(),
            (None, None) => String::new(),
        };
        match self.sessions.get(region, identity).await {
            Ok(session) => Ok(Session {
                account: session.account,
                cloud: session.cloud,
            }),
            Err(error) => Err(SignInError::Aws(format!(
                "cannot sign in to AWS in {region}{who} (sts:GetCallerIdentity): {}. Check the credentials and the endpoint.",
                error.to_string().trim_end_matches('.')
            ))),
        }
    }
}
