//! After its prompt, the command line makes no deletion, revoke or opening that it has not shown.

use std::time::Duration;

use serde_json::json;
use slackwater_plan::value::Tags;
use slackwater_plan::write::Write;
use slackwater_sim::meddling::Meddling;
use slackwater_sim::scenario::Story;
use slackwater_sim::{
    Account, Command, Dialogue, Front, Habits, Operator, READ_LAG, Reconciled, run, specs,
};
use tokio::time::sleep;

use crate::support::*;

/// Says yes to the first question, after `meddle`, and gives `later` as the answer to any other. Returns the actions too.
async fn interfered_with(
    operator: &mut Operator,
    command: Command,
    meddle: Meddle,
    later: bool,
) -> (Dialogue, Vec<&'static str>) {
    let account = operator.account.clone();
    let before = account.writes().len();
    let answer = |question| {
        if question == 0 {
            meddle(&account);
        }
        question == 0 || later
    };
    let dialogue = operator.run_with_prompt(command, answer).await;
    let writes = account.writes().split_off(before);
    (dialogue, writes.iter().map(Write::action).collect())
}

#[test]
fn what_was_not_shown_is_made_only_after_a_second_yes() {
    for (meddle, action) in MEANWHILE {
        for is_approved in [false, true] {
            run(async {
                let mut operator = built_and_edited().await;
                let (dialogue, actions) =
                    interfered_with(&mut operator, Command::Apply, meddle, is_approved).await;
                assert_eq!(actions.contains(&action), is_approved, "{action}");
                assert_eq!(dialogue.shown.len(), 2, "{action}: {dialogue:#?}");
                assert_eq!(dialogue.end == Reconciled::Settled, is_approved, "{action}");
            });
        }
    }
}

#[test]
fn a_change_that_risks_nothing_needs_no_second_yes() {
    run(async {
        let mut operator = built_and_edited().await;
        let meddle = |account: &Account| commit(Meddling::ChangeAttribute, account);
        let (dialogue, actions) =
            interfered_with(&mut operator, Command::Apply, meddle, false).await;
        assert_eq!(dialogue.end, Reconciled::Settled);
        assert!(actions.contains(&"ec2:ModifyVpcAttribute"));
    });
}

#[test]
fn each_yes_covers_only_the_rules_that_came_with_its_question() {
    run(async {
        let mut operator = built_and_edited().await;
        let account = operator.account.clone();
        admit_port(&account, 1000);
        let answer = |question| {
            admit_port(&account, 1001 + question as u16);
            question < 2
        };
        let dialogue = operator.run_with_prompt(Command::Apply, answer).await;
        assert_eq!(dialogue.shown.len(), 3);
        let node = group(&account, "c-node");
        let by_hand = node.ingress.values().filter(|text| *text == "by hand");
        assert_eq!(by_hand.count(), 4);
    });
}

#[test]
fn a_list_of_groups_is_not_set_from_what_was_read_before_the_prompt() {
    run(async {
        let mut operator = built_and_edited().await;
        let extra = new_group(&operator.account, "extra", Tags::new()).to_string();
        let field = "controlPlaneLoadBalancer.additionalSecurityGroups";
        operator.edit(field, json!([extra]));
        interfered_with(
            &mut operator,
            Command::Apply,
            add_group_to_the_balancer,
            false,
        )
        .await;
        let theirs = group(&operator.account, "theirs").id;
        let world = operator.account.truth();
        let balancer = world.balancers.iter().next().unwrap();
        assert!(balancer.groups.contains(&theirs));
    });
}

#[test]
fn a_running_machines_groups_are_in_the_first_question_whatever_its_cluster_lacks() {
    run(async {
        let mut operator = built_and_edited().await;
        take_groups_off_the_machine(&operator.account);
        operator.edit("bastion.enabled", true.into());
        let (dialogue, actions) =
            interfered_with(&mut operator, Command::Apply, |_| {}, false).await;
        let is_regrouping = |line: &String| line.starts_with("update network interface");
        assert!(dialogue.shown[0].iter().any(is_regrouping));
        assert!(actions.contains(&"ec2:ModifyNetworkInterfaceAttribute"));
        assert!(actions.contains(&"ec2:RunInstances"), "the bastion");
    });
}

#[test]
fn destroy_asks_again_about_a_resource_that_has_appeared() {
    let add_group = |account: &Account| {
        new_group(account, "late", group(account, "c-node").tags);
    };
    for is_approved in [false, true] {
        run(async {
            let mut operator = built_and_edited().await;
            let (dialogue, _) =
                interfered_with(&mut operator, Command::Destroy, add_group, is_approved).await;
            let world = operator.account.truth();
            let is_left = world.groups.iter().any(|group| group.name == "late");
            assert_eq!(is_left, !is_approved);
            assert_eq!(dialogue.shown[1], ["delete security group late"]);
        });
    }
}

async fn assert_asks_once(operator: &mut Operator, command: Command, story: &Story) {
    let dialogue = operator.run_with_prompt(command, |_| true).await;
    assert!(
        dialogue.shown.len() == 1 && dialogue.end == Reconciled::Settled,
        "{command:?} of {story:?}: {:#?} {:?}",
        &dialogue.shown[1..],
        dialogue.end
    );
    sleep(READ_LAG).await;
}

async fn play_undisturbed(story: &Story) {
    let account = Account::new(story.seed);
    let mut operator = Operator::new(&account, "c", story.spec.clone());
    operator.timing.poll = Duration::from_secs(40);
    if story.borrows {
        let network = specs::lend_vpc(&account);
        operator.edit("network.vpc", network["vpc"].clone());
        operator.edit("network.subnets", network["subnets"].clone());
        sleep(READ_LAG).await;
    }
    for (index, spec) in story.machines.iter().enumerate() {
        operator.add_control_plane_machine(&format!("m{index}"), spec.clone());
    }
    account.set_habits(Habits {
        lag: Duration::from_secs(story.seed % 4 * 10),
        erratic: story.seed % 8 < 4,
        throttling: 0.1,
        lost_replies: 0.1,
        nat_failures: (0.5, 2),
        ..Habits::default()
    });
    account.tamper(|_| {});
    assert_asks_once(&mut operator, Command::Apply, story).await;
    for (field, value) in &story.edits {
        operator.edit(field, value.clone());
        assert_asks_once(&mut operator, Command::Apply, story).await;
    }
    assert_asks_once(&mut operator, Command::Destroy, story).await;
}

#[test]
fn left_alone_each_command_asks_once_despite_lag_lost_replies_and_failed_gateways() {
    let stories = (0..).map(Story::random);
    let for_the_command_line = stories.filter(|story| story.front == Front::CommandLine);
    for story in for_the_command_line.take(80) {
        run(play_undisturbed(&story));
    }
}
