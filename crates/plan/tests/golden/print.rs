//! A plan as the golden files hold it: each step with its number, IAM action, predecessors and lines.

use slackwater_plan::{Notice, Plan, Step};

pub fn plan(plan: &Plan) -> String {
    let mut lines: Vec<_> = plan.steps.iter().flat_map(step).collect();
    for notice in &plan.notices {
        lines.push(match notice {
            Notice::Kept(text) => format!("Kept: {text}"),
            Notice::Warning(text) => format!("Warning: {text}"),
        });
    }
    if let Some(problem) = &plan.problem {
        let caveat = if problem.may_be_lag {
            ", unless reads lag"
        } else {
            ""
        };
        lines.push(format!("Refused{caveat}: {}", problem.message));
    }
    if plan.incomplete {
        lines.push("Incomplete.".into());
    }
    if plan.is_settled() {
        lines.push("No changes.".into());
    }
    lines.join("\n") + "\n"
}

fn step(step: &Step) -> Vec<String> {
    let mut head = format!(
        "{:>2} {} {} [{}]",
        step.id.0,
        step.change().sign(),
        step.subject,
        step.action()
    );
    if step.optional.is_some() {
        head += " if allowed";
    }
    if !step.after.is_empty() {
        let numbers: Vec<_> = step.after.iter().map(|id| id.0.to_string()).collect();
        head += &format!(" after {}", numbers.join(", "));
    }
    let mut lines = vec![head];
    for line in &step.lines {
        let mut text = format!("       {line}");
        if !line.asked_by.is_empty() {
            text += &format!("  <- {}", line.asked_by.join(", "));
        }
        lines.push(text);
    }
    for blocker in &step.blockers {
        lines.push(format!("       blocked by {blocker}"));
    }
    lines
}
