//! Checks every belief in the account of the environment's credentials, and removes what it made. `cargo xtask smoke`
//! runs this with the region as its argument.

use std::process::ExitCode;
use std::sync::Arc;

use slackwater_beliefs::{Ground, check_contract, differential};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let region = std::env::args().nth(1).unwrap_or_default();
    let ground = match Ground::of_environment(&region).await {
        Ok(ground) => ground,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    };
    // A panic is reported as a failed belief.
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", ground.introduction());

    let ground = Arc::new(ground);
    tokio::spawn(interrupt_on_ctrl_c(ground.clone()));

    let mut failures = 0;
    for name in std::iter::once("contract").chain(differential::TRIALS) {
        let failed = check(&ground, name).await;
        if failed.is_empty() {
            println!("{name}: every belief holds");
        } else if !ground.is_interrupted() {
            println!(
                "{name}: {} failed\n\n{}\n",
                failed.len(),
                failed.join("\n\n")
            );
        }
        let left = ground.clean_up().await;
        for resource in &left {
            println!("Remove this by hand: {resource}");
        }
        if ground.is_interrupted() {
            return ExitCode::FAILURE;
        }
        failures += failed.len() + left.len();
    }
    println!("Left out: {}.", differential::ONLY_IN_THE_SANDBOX);
    ExitCode::from(u8::from(failures > 0))
}

async fn interrupt_on_ctrl_c(ground: Arc<Ground>) {
    while tokio::signal::ctrl_c().await.is_ok() {
        println!("Interrupted. Removing what was made, which can take minutes.");
        ground.interrupt();
    }
}

async fn check(ground: &Ground, name: &str) -> Vec<String> {
    match name {
        "contract" => check_contract(ground).await,
        trial => differential::run(ground, trial).await.differences,
    }
}
