//! Reads and changes what a spec asks for inside its EKS cluster.

use futures::future::try_join_all;
use slackwater_api::control_plane::kubeconfig::Server;
use slackwater_engine::Cloud;
use slackwater_plan::workload::{Contents, Workload, WorkloadPlan};
use slackwater_plan::{Area, Obstacle};

use crate::host::{Report, Session, WorkloadApi};
use crate::pass::Pass;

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

    /// Returns what has failed. One failure holds up no other change.
    pub async fn make_changes(&self, pass: &Pass<'_>) -> Vec<Obstacle> {
        let mut failures = Vec::new();
        let Some(api) = &self.api else {
            return failures;
        };
        for change in &self.plan.changes {
            match api.make(change).await {
                Ok(()) => pass.report(Report::ChangedInside(change)),
                Err(reason) => failures.push(Obstacle {
                    area: change.area,
                    message: format!("cannot {}: {reason}", change.title()),
                }),
            }
        }
        failures
    }
}
