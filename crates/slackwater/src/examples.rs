//! What ends the help of each command.

pub const OVERVIEW: &str = "Examples:
  slackwater plan -f cluster.yaml
  slackwater plan --help";

pub const VALIDATE: &str = "Examples:
  slackwater validate -f clusters/
  slackwater validate -f cluster.yaml -o yaml";

pub const PLAN: &str = "Examples:
  slackwater plan -f cluster.yaml --out plan.json
  slackwater plan -f clusters/ --live --context management -o markdown
  slackwater plan -A --detailed-exitcode
  slackwater plan --destroy --cluster demo --region eu-west-1";

pub const APPLY: &str = "Examples:
  slackwater apply -f cluster.yaml --state state.json
  slackwater apply -f cluster.yaml --state state.json --prune
  slackwater apply -f cluster.yaml --plan plan.json";

pub const APPROVE: &str = "Examples:
  slackwater approve demo -n team-a";

pub const DESTROY: &str = "Examples:
  slackwater destroy -f cluster.yaml
  slackwater destroy --cluster demo --region eu-west-1 --terminate-instances";

pub const LIST: &str = "Examples:
  slackwater list --region eu-west-1 --context management";

pub const DESCRIBE: &str = "Examples:
  slackwater describe -f cluster.yaml
  slackwater describe --cluster demo --region eu-west-1 -o json
  slackwater describe -A --summary";

pub const KUBECONFIG: &str = "Examples:
  slackwater kubeconfig demo -n team-a > demo.kubeconfig";

pub const CONTROLLER: &str = "Examples:
  slackwater controller --leader-elect --require-approval
  slackwater controller --observe-only --webhook-port 0";

pub const IAM: &str = "Examples:
  slackwater iam --eks > iam.yaml";

pub const RBAC: &str = "Examples:
  slackwater rbac | kubectl apply -f -";

pub const CRDS: &str = "Examples:
  slackwater crds > crds.yaml";

pub const FIELDS: &str = "Examples:
  slackwater fields > fields.md";

pub const COMPLETIONS: &str = "Examples:
  slackwater completions bash > slackwater.bash";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::args::Args;

    #[test]
    fn every_command_has_an_example_that_it_takes() {
        for command in Args::command().get_subcommands() {
            let name = command.get_name();
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains(&format!("slackwater {name}")), "{name}");
            for example in help.lines().skip(1) {
                let words = example
                    .split_whitespace()
                    .take_while(|word| ![">", "|"].contains(word));
                assert!(Args::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
