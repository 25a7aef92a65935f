//! What is going on during `apply` and `destroy`: live on a terminal, and as plain lines elsewhere.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use slackwater_engine::Event;
use slackwater_plan::value::StepId;
use slackwater_plan::{Change, Notice};

use super::{raw_note, safe};

/// How long reads may trail before that is worth a line.
const QUIET_STALL: Duration = Duration::from_secs(2);

pub struct Screen {
    live: Option<MultiProgress>,
    started: Instant,
}

/// The part of the screen for one cluster or machine.
pub struct Lane<'a> {
    screen: &'a Screen,
    prefix: String,
    state: Mutex<LaneState>,
}

#[derive(Default)]
struct LaneState {
    spinners: BTreeMap<StepId, ProgressBar>,
    said: Vec<String>,
    stalled_since: Option<Instant>,
}

impl Screen {
    pub fn new() -> Self {
        Self {
            live: std::io::stderr().is_terminal().then(MultiProgress::new),
            started: Instant::now(),
        }
    }

    /// `known` are the notices that the plan has shown already.
    pub fn lane(&self, name: &str, known: &[Notice]) -> Lane<'_> {
        let said = known
            .iter()
            .map(|notice| notice.text().to_owned())
            .collect();
        Lane {
            screen: self,
            prefix: name.to_owned(),
            state: Mutex::new(LaneState {
                said,
                ..LaneState::default()
            }),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Lane<'_> {
    pub fn follow(&self, event: &Event) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut say_once = |text: String, line: String| {
            if !state.said.contains(&text) {
                state.said.push(text);
                self.line("!", &line);
            }
        };
        match event {
            Event::Planned(plan) => {
                let warnings = plan
                    .notices
                    .iter()
                    .filter(|notice| matches!(notice, Notice::Warning(_)));
                warnings.for_each(|warning| say_once(warning.text().into(), warning.text().into()));
                state.spinners.clear();
            }
            Event::Started(step) => match &self.screen.live {
                Some(live) => drop(
                    state
                        .spinners
                        .insert(step.id, self.spinner(live, &step.title())),
                ),
                None if step.change() == Change::Wait => self.line("…", &step.title()),
                None => {}
            },
            Event::Finished(step) => {
                (_, state.stalled_since) = (state.spinners.remove(&step.id), None);
                self.line("✓", &step.title());
            }
            Event::Delayed(step, reason) => say_once(
                format!("{} {reason}", step.title()),
                format!("{}: {reason}", step.title()),
            ),
            Event::Failed(step, failure) => {
                say_once(failure.to_string(), failure.to_string());
                state.spinners.remove(&step.id);
            }
            Event::Stalled(reason) => {
                if state
                    .stalled_since
                    .get_or_insert_with(Instant::now)
                    .elapsed()
                    >= QUIET_STALL
                    && !state.said.iter().any(|said| said == reason)
                {
                    state.said.push((*reason).to_owned());
                    self.line("…", reason);
                }
            }
        }
    }

    fn spinner(&self, live: &MultiProgress, title: &str) -> ProgressBar {
        let look = ProgressStyle::with_template("{elapsed:>5} {spinner} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = live.add(
            ProgressBar::new_spinner()
                .with_style(look)
                .with_message(safe(&format!("{}: {title}", self.prefix))),
        );
        spinner.enable_steady_tick(Duration::from_millis(120));
        spinner
    }

    fn line(&self, sign: &str, text: &str) {
        let sign = if sign == "✓" {
            style(sign).green()
        } else {
            style(sign).yellow()
        }
        .for_stderr();
        let line = format!(
            "{:>4}s {sign} {}",
            self.screen.elapsed().as_secs(),
            safe(&format!("{}: {text}", self.prefix))
        );
        match &self.screen.live {
            Some(live) => live.suspend(|| raw_note(&line)),
            None => raw_note(&line),
        }
    }
}
