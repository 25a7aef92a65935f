//! All that a plan has to say, whichever format it is shown in.

use slackwater_lifecycle::batch::{Finding, Forecast, Level, Preview};
use slackwater_plan::{Notice, Plan};

#[derive(Default)]
pub struct Review {
    pub clusters: Vec<ClusterPlan>,
    /// What would be done to the paused objects once they are resumed.
    pub paused: Vec<ClusterPlan>,
    pub findings: Vec<Finding>,
}

/// What a command would do to one cluster, and where.
pub struct ClusterPlan {
    pub name: String,
    pub namespace: String,
    pub account: String,
    pub region: String,
    pub preview: Preview,
}

impl Review {
    pub fn has_writes(&self) -> bool {
        self.clusters.iter().any(ClusterPlan::has_writes)
    }

    pub fn has_changes(&self) -> bool {
        self.clusters.iter().any(ClusterPlan::has_changes)
    }

    pub fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        // Clusters that share their credentials share a failure to sign in.
        for finding in self.findings_at(Level::Error) {
            if !errors.contains(&finding.text) {
                errors.push(finding.text.clone());
            }
        }
        errors.extend(self.clusters.iter().flat_map(ClusterPlan::problems));
        errors
    }

    /// Those of paused objects do not count, as nothing is done to them.
    pub fn count_warnings(&self) -> usize {
        let of_clusters: usize = self
            .clusters
            .iter()
            .map(|cluster| cluster.warnings().len())
            .sum();
        of_clusters + self.findings_at(Level::Warning).count()
    }

    pub fn findings_at(&self, level: Level) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| finding.level == level)
    }
}

impl ClusterPlan {
    /// Whether we have anything to do.
    pub fn has_writes(&self) -> bool {
        let has_steps = self
            .plans()
            .any(|plan| !plan.steps.is_empty() || !plan.workload.is_empty() || plan.incomplete);
        has_steps || !self.preview.deferred.is_empty()
    }

    /// Whether we have, or Cluster API has.
    pub fn has_changes(&self) -> bool {
        self.has_writes() || self.preview.forecasts.iter().any(Forecast::has_changes)
    }

    /// Whether there is nothing at all to say of it.
    pub fn is_quiet(&self) -> bool {
        let is_quiet = |forecast: &Forecast| {
            forecast.warnings.is_empty() && forecast.added + forecast.removed == 0
        };
        !self.has_changes()
            && self
                .plans()
                .all(|plan| plan.notices.is_empty() && plan.problem.is_none())
            && self.preview.forecasts.iter().all(is_quiet)
    }

    pub fn count_withheld(&self) -> usize {
        self.plans().map(|plan| plan.withheld.len()).sum()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for notice in self.plans().flat_map(|plan| &plan.notices) {
            if let Notice::Warning(text) = notice {
                warnings.push(text.clone());
            }
        }
        for Forecast {
            group,
            warnings: texts,
            ..
        } in &self.preview.forecasts
        {
            warnings.extend(
                texts
                    .iter()
                    .map(|text| format!("{} {}: {text}", group.kind, group.name)),
            );
        }
        warnings
    }

    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if let Some(problem) = &self.preview.cluster.problem {
            problems.push(format!("{}: {problem}", self.title()));
        }
        for (key, plan) in &self.preview.members {
            if let Some(problem) = &plan.problem {
                problems.push(format!("{}: {problem}", key.name));
            }
        }
        problems
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn place(&self) -> String {
        format!("account {}, region {}", self.account, self.region)
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        let members = self.preview.members.iter().map(|(_, plan)| plan);
        std::iter::once(&self.preview.cluster).chain(members)
    }
}
