//! `approve`.

use anyhow::{Result, bail};

use super::consent::{self, Question};
use super::source;
use crate::args::Approve;
use crate::show::{self, count, safe};

pub async fn run(args: Approve) -> Result<String> {
    let management = source::connect(&args.management).await?;
    let namespace = args
        .namespace
        .as_deref()
        .unwrap_or(management.default_namespace());
    let all = management.held(namespace, &args.name).await?;
    if all.is_empty() {
        return Ok(safe(&format!(
            "No change of {namespace}/{} waits for approval.",
            args.name
        )) + "\n");
    }
    for (key, held) in &all {
        let mut text = safe(&format!("{} {key} waits to:", key.kind.name())) + "\n";
        for change in &held.changes {
            text += &format!("    {}\n", safe(change));
        }
        show::result(&text)?;
    }
    if !args.yes {
        let question = Question {
            text: "Type yes to approve these:".into(),
            answer: "yes".into(),
        };
        if let Err(refusal) = tokio::task::spawn_blocking(|| consent::ask(&[question])).await? {
            bail!(refusal.explain("nothing was approved"));
        }
    }
    for (key, held) in &all {
        management.approve(key, held).await?;
    }
    let changes = all.iter().map(|(_, held)| held.changes.len()).sum();
    Ok(format!(
        "\nApproved {}. The controller goes on from here.\n",
        count(changes, "change")
    ))
}
