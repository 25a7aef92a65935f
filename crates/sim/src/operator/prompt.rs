//! The command line with a person at its prompt.

use std::sync::Arc;
use std::time::Duration;

use slackwater_lifecycle::batch::{Aim, Batch, Preview};
use slackwater_lifecycle::{RiskySteps, Settings, UnnamedInstances};
use slackwater_plan::Plan;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::running::{most_telling, state};
use super::{Operator, Reconciled};
use crate::trace;

const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Apply,
    Destroy,
    DestroyTerminatingInstances,
}

/// How a command went.
#[derive(Debug)]
pub struct Dialogue {
    /// For each question, the titles of the steps and the notices that came with it.
    pub shown: Vec<Vec<String>>,
    pub end: Reconciled,
}

impl Operator {
    /// `answer` gets the number of the question, from 0.
    pub async fn run_with_prompt(
        &mut self,
        command: Command,
        mut answer: impl FnMut(usize) -> bool,
    ) -> Dialogue {
        let mut batch = self.batch_for(command);
        let mut preview = batch.preview().await.pop().map(Result::unwrap);
        let mut shown = Vec::new();
        while let Some(question) = preview {
            shown.push(lines(&question));
            if let Some(problem) = plans(&question).find_map(|plan| plan.problem.clone()) {
                let end = Reconciled::Refused(problem);
                return Dialogue { shown, end };
            }
            if !answer(shown.len() - 1) {
                let end = Reconciled::Held;
                return Dialogue { shown, end };
            }
            sleep(TIME_TO_ANSWER).await;
            batch.approve();
            if shown.len() == 1 {
                batch.run(CancellationToken::new()).await;
            } else {
                batch.resume(CancellationToken::new()).await;
            }
            preview = batch.unapproved().pop().flatten();
        }
        let end = how_it_ended(&batch);
        Dialogue { shown, end }
    }

    /// As with a saved plan that has every write of the fresh one. `meanwhile` comes between that and the run.
    pub async fn run_with_saved_plan(
        &mut self,
        command: Command,
        meanwhile: impl FnOnce(),
    ) -> Reconciled {
        let mut batch = self.batch_for(command);
        let preview = batch.preview().await.pop().unwrap().unwrap();
        batch.approve();
        batch.confine_to([&preview].into_iter());
        meanwhile();
        batch.run(CancellationToken::new()).await;
        if let Some(lacking) = batch.unapproved().pop().flatten() {
            trace(|| format!("the saved plan lacks {:?}", lines(&lacking)));
        }
        how_it_ended(&batch)
    }

    fn batch_for(&mut self, command: Command) -> Batch {
        self.restarts += 1;
        let mut settings =
            Settings::for_command_line(self.gates.clone(), self.timing, self.restarts);
        settings.risky_steps = RiskySteps::NeedApproval;
        if command == Command::DestroyTerminatingInstances {
            settings.unnamed_instances = UnnamedInstances::Terminate;
        }
        let aim = if command == Command::Apply {
            Aim::Build
        } else {
            self.account.expect_teardown();
            Aim::Remove
        };
        let host = Arc::new(self.host.for_command_line());
        Batch::new(host, settings, aim, vec![self.as_files()])
    }
}

fn how_it_ended(batch: &Batch) -> Reconciled {
    let objects = batch.clusters()[0].objects();
    most_telling(objects.filter_map(|given| batch.ending(given)).map(state))
}

fn plans(preview: &Preview) -> impl Iterator<Item = &Plan> {
    let members = preview.members.iter().map(|(_, plan)| plan);
    std::iter::once(&preview.cluster).chain(members)
}

fn lines(preview: &Preview) -> Vec<String> {
    let mut lines = Vec::new();
    for plan in plans(preview) {
        lines.extend(plan.steps.iter().map(|step| step.title()));
        lines.extend(plan.notices.iter().map(|notice| notice.text().to_owned()));
    }
    lines
}
