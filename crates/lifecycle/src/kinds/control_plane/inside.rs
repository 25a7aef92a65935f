//! Reads and changes what a spec asks for inside its EKS cluster.

use futures::future::try_join_all;
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_engine::Cloud;
use slackwater_plan::workload::{Contents, Workload, WorkloadPlan};
use slackwater_plan::{Area, Obstacle};

use crate::host::{Session, WorkloadApi};
use crate::pass::{Admission, Pass};

pub(super) struct Inside {
    /// Absent if the spec needs nothing of the cluster.
    api: Option<Box<dyn WorkloadApi>>,
    pub plan: WorkloadPlan,
}

impl Inside {
    pub async fn read(
        pass: &Pass<'_>,
        session: &Session,
        server: &Server,
        workload: &Workload,
    ) -> Result<Self, Obstacle> {
        let places = workload.reads();
        if places.is_empty() {
            return Ok(Self {
                api: None,
                plan: workload.plan(&Contents::new()),
            });
        }
        let reading = async {
            let token = session
                .cloud
                .cluster_token(&server.name)
                .await
                .map_err(|error| error.to_string())?;
            let api = pass.lifecycle.host.workload(server, &token).await?;
            let found = try_join_all(places.iter().map(|place| api.read(place))).await?;
            Ok::<_, String>((api, found))
        };
        let (api, found) = reading.await.map_err(|reason| Obstacle {
            area: Area::ClusterAccess,
            message: format!(
                "cannot read what the spec needs inside the cluster at {}: {reason}",
                server.url
            ),
        })?;
        let contents = places
            .into_iter()
            .zip(found)
            .filter_map(|(place, found)| Some((place, found?)));
        Ok(Self {
            api: Some(api),
            plan: workload.plan(&contents.collect()),
        })
    }

    /// One failure holds up no other change.
    pub async fn make_changes(&self, pass: &mut Pass<'_>) -> Unmade {
        let mut unmade = Unmade::default();
        let Some(api) = &self.api else {
            return unmade;
        };
        for change in &self.plan.changes {
            let result = match pass.admit_inside(change) {
                Admission::Admitted => api.make(change).await,
                Admission::NotInSavedPlan => {
                    Err("the saved plan lacks this change. Plan again".into())
                }
                Admission::Held => {
                    unmade.is_any_held = true;
                    continue;
                }
            };
            match result {
                Ok(()) => pass.report_change_inside(change),
                Err(reason) => unmade.failures.push(Obstacle {
                    area: change.area,
                    message: format!("cannot {}: {reason}", change.title()),
                }),
            }
        }
        unmade
    }
}

#[derive(Default)]
pub(super) struct Unmade {
    pub failures: Vec<Obstacle>,
    pub is_any_held: bool,
}
