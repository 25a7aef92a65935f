//! What is going on during a command: live on a terminal, and as plain lines elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use console::{StyledObject, style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use slackwater_engine::Event;
use slackwater_lifecycle::store::Key;
use slackwater_plan::value::StepId;
use slackwater_plan::{Change, Notice, Step};

use super::{count, raw_note, safe};

/// How long reads may trail before that is worth a line.
const QUIET_STALL: Duration = Duration::from_secs(2);

pub struct Screen {
    output: Output,
    lanes: BTreeMap<Key, Lane>,
    writes: usize,
    /// Present while a plan is being made, with the objects that have yet to be planned.
    planning: Option<(Activity, BTreeSet<Key>)>,
}

/// Shows on a terminal that something is going on, until it is dropped.
pub struct Activity(ProgressBar);

impl Activity {
    pub fn start(message: &str) -> Self {
        Self(spinner(&MultiProgress::new(), message))
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

struct Output {
    /// Present on a terminal.
    live: Option<MultiProgress>,
    started: Instant,
}

/// The part of the screen for one cluster or machine.
#[derive(Default)]
struct Lane {
    name: String,
    spinners: BTreeMap<StepId, ProgressBar>,
    said: BTreeSet<String>,
    stalled_since: Option<Instant>,
}

impl Screen {
    pub fn new() -> Self {
        let live = std::io::stderr().is_terminal().then(MultiProgress::new);
        Self {
            output: Output {
                live,
                started: Instant::now(),
            },
            lanes: BTreeMap::new(),
            writes: 0,
            planning: None,
        }
    }

    pub fn start_planning(&mut self, objects: BTreeSet<Key>) {
        self.planning = Some((Activity::start(&left_to_plan(&objects)), objects));
    }

    pub fn note_planned(&mut self, key: &Key) {
        if let Some((activity, left)) = &mut self.planning {
            left.remove(key);
            activity.0.set_message(left_to_plan(left));
        }
    }

    pub fn end_planning(&mut self) {
        self.planning = None;
    }

    /// `shown` are the notices that the plan has shown already.
    pub fn add_lane(&mut self, key: Key, name: &str, shown: &[Notice]) {
        let said = shown
            .iter()
            .map(|notice| notice.text().to_owned())
            .collect();
        self.lanes.insert(
            key,
            Lane {
                name: name.into(),
                said,
                ..Lane::default()
            },
        );
    }

    pub fn follow(&mut self, key: &Key, event: &Event) {
        if matches!(event, Event::Finished(step) if step.change() != Change::Wait) {
            self.writes += 1;
        }
        if let Some(lane) = self.lanes.get_mut(key) {
            lane.follow(event, &self.output);
        }
    }

    /// For one that is no step of the engine's.
    pub fn note_write(&mut self, key: &Key, title: &str) {
        self.writes += 1;
        if let Some(lane) = self.lanes.get(key) {
            self.output.line(style("✓").green(), &lane.name, title);
        }
    }

    pub fn clear_spinners(&mut self, key: &Key) {
        if let Some(lane) = self.lanes.get_mut(key) {
            lane.spinners.clear();
        }
    }

    pub fn writes(&self) -> usize {
        self.writes
    }

    pub fn elapsed(&self) -> Duration {
        self.output.started.elapsed()
    }
}

impl Lane {
    fn follow(&mut self, event: &Event, output: &Output) {
        match event {
            Event::Planned(plan) => {
                for notice in &plan.notices {
                    if let Notice::Warning(warning) = notice {
                        self.say_once(output, "!", warning.clone());
                    }
                }
                self.spinners.clear();
            }
            Event::Started(step) => self.start(step, output),
            Event::Finished(step) => {
                self.spinners.remove(&step.id);
                self.stalled_since = None;
                output.line(style("✓").green(), &self.name, &step.title());
            }
            Event::Delayed(step, reason) => {
                self.say_once(output, "!", format!("{}: {reason}", step.title()))
            }
            Event::Failed(step, failure) => {
                self.say_once(output, "!", failure.to_string());
                self.spinners.remove(&step.id);
            }
            Event::Stalled(reason) => {
                if self
                    .stalled_since
                    .get_or_insert_with(Instant::now)
                    .elapsed()
                    >= QUIET_STALL
                {
                    self.say_once(output, "…", (*reason).to_owned());
                }
            }
        }
    }

    fn start(&mut self, step: &Step, output: &Output) {
        if let Some(live) = &output.live {
            let spinner = spinner(live, &format!("{}: {}", self.name, step.title()));
            self.spinners.insert(step.id, spinner);
        } else if step.change() == Change::Wait {
            self.say_once(output, "…", step.title());
        }
    }

    fn say_once(&mut self, output: &Output, sign: &str, text: String) {
        if !self.said.contains(&text) {
            output.line(style(sign).yellow(), &self.name, &text);
            self.said.insert(text);
        }
    }
}

impl Output {
    fn line(&self, sign: StyledObject<&str>, name: &str, text: &str) {
        let seconds = self.started.elapsed().as_secs();
        let line = format!(
            "{seconds:>4}s {} {}",
            sign.for_stderr(),
            safe(&format!("{name}: {text}"))
        );
        match &self.live {
            Some(live) => live.suspend(|| raw_note(&line)),
            None => raw_note(&line),
        }
    }
}

fn left_to_plan(objects: &BTreeSet<Key>) -> String {
    format!(
        "Reading AWS: {} left to plan",
        count(objects.len(), "object")
    )
}

fn spinner(live: &MultiProgress, message: &str) -> ProgressBar {
    let look = ProgressStyle::with_template("{elapsed:>5} {spinner} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = live.add(
        ProgressBar::new_spinner()
            .with_style(look)
            .with_message(safe(message)),
    );
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
