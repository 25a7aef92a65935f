//! `simulate FIRST COUNT` plays that many seeds. With a count of 1 it tells the seed's whole story.

use std::process::ExitCode;
use std::time::Instant;

use slackwater_sim::scenario::{self, Story};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let Ok(&[first, count]) = numbers.as_deref() else {
        eprintln!("usage: simulate FIRST COUNT");
        return ExitCode::FAILURE;
    };
    if count == 1 {
        slackwater_sim::TRACING.store(true, std::sync::atomic::Ordering::Relaxed);
        println!("{:?}\n{:?}", Story::random(first), scenario::random_habits(first));
    }
    let started = Instant::now();
    match scenario::play_seeds(first..first.saturating_add(count)) {
        Ok(writes) => {
            println!("{count} seeds passed, with {writes} writes, in {:.0} s", started.elapsed().as_secs_f64())
        }
        Err(seeds) => {
            println!("failed seeds: {seeds:?}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
