//! A person at the prompt, on a pseudo-terminal, while others change the account.

use serde_json::json;
use slackwater_rig::objects::{ours, small};
use slackwater_rig::{Process, eventually, manifest, tool};

use crate::review::admit;
use crate::support::{Case, binary};

const ON_A_TERMINAL: &str =
    "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
const CTRL_C: &str = "\u{3}";

pub struct Terminal(Process);

impl Terminal {
    pub fn start(case: &Case, words: &str) -> Self {
        let mut python = case.account.command(tool("python"));
        python
            .args(["-c", ON_A_TERMINAL])
            .arg(binary())
            .args(words.split(' '))
            .arg("-f")
            .arg(case.file())
            .env("NO_COLOR", "1")
            .env("TERM", "xterm");
        let log = case.folder.path().join("terminal");
        Self(Process::start(&mut python, &log))
    }

    fn questions(&self) -> usize {
        self.0.log().matches("Type ").count()
    }

    /// Questions count from 1.
    #[track_caller]
    pub fn wait_for_question(&mut self, number: usize) {
        let is_asked = eventually("it asks, or ends", || {
            let is_asked = self.questions() >= number;
            (is_asked || self.0.exit_status().is_some()).then_some(is_asked)
        });
        assert!(is_asked, "it ended without question {number}");
    }

    pub fn type_in(&mut self, text: &str) {
        self.0.type_in(text);
    }

    /// Fails if it asks more than `questions` in all. Returns the exit code, and all that was on the screen.
    #[track_caller]
    pub fn finish(mut self, questions: usize) -> (i32, String) {
        let status = eventually("it ends", || {
            assert!(self.questions() <= questions, "{}", self.0.log());
            self.0.exit_status()
        });
        (status.code().unwrap(), self.0.log())
    }
}

#[test]
fn apply_asks_again_before_it_revokes_a_rule_that_was_added_at_the_prompt() {
    let answers = [
        (
            "no\n",
            1,
            "not confirmed, so the run stopped short of those steps, with 0 writes made",
        ),
        (
            CTRL_C,
            1,
            "interrupted, so the run stopped short of those steps, with 0 writes made",
        ),
        ("yes\n", 0, "Done: "),
    ];
    for (answer, expected_code, last_words) in answers {
        let case = Case::of(&[ours("AWSCluster", "c", small())]);
        case.ok("apply --yes");
        let mut spec = small();
        spec["additionalTags"] = json!({"team": "a"});
        case.rewrite(manifest(&[ours("AWSCluster", "c", spec)]));

        let mut terminal = Terminal::start(&case, "apply");
        terminal.wait_for_question(1);
        admit(&case.account, "c-node", 23, "192.0.2.0/24");
        terminal.type_in("yes\n");
        terminal.wait_for_question(2);
        terminal.type_in(answer);
        let (code, screen) = terminal.finish(2);

        assert_eq!(code, expected_code, "{screen}");
        assert!(screen.contains(last_words), "{screen}");
        assert!(screen.contains("- tcp 23 from 192.0.2.0/24"), "{screen}");
        let is_left = case
            .account
            .inventory()
            .to_string()
            .contains("192.0.2.0/24");
        assert_eq!(is_left, code == 1);
    }
}

#[test]
fn a_create_whose_gateway_fails_asks_once_and_so_does_its_destroy() {
    let mut spec = small();
    spec["network"]["vpc"]["ipv6"] = json!({});
    spec["network"]["vpc"]["emptyRoutesDefaultVPCSecurityGroup"] = true.into();
    let case = Case::of(&[ours("AWSCluster", "c", spec)]);
    case.account.configure(json!({"failing_nats": 1}));
    for (command, answer) in [("apply", "yes\n"), ("destroy", "c\n")] {
        let mut terminal = Terminal::start(&case, command);
        terminal.wait_for_question(1);
        terminal.type_in(answer);
        let (code, screen) = terminal.finish(1);
        assert_eq!(code, 0, "{screen}");
    }
}
