//! Finds out from outside what a binary offers: flags, exit codes, JSON shapes, CRDs, metrics and webhooks.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::Interface;
use crate::objects::{GROUP, ours};
use crate::{Account, Kubernetes, documents, items, output, request, text, tool};

/// Fields of a plan whose values programs branch on.
const ENUM_FIELDS: [&str; 3] = [".change", ".resource.kind", ".notices[].kind"];

/// Reads `[url, review]` from stdin, and prints the answer. The rig's own HTTP client has no TLS.
const POST_REVIEW: &str = "import json, ssl, sys, urllib.request
url, review = json.load(sys.stdin)
request = urllib.request.Request(url, json.dumps(review).encode(), {'Content-Type': 'application/json'})
context = ssl.create_default_context(cafile=sys.argv[1])
context.verify_flags &= ~ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(request, context=context).read().decode())";

/// Each command's flags and arguments, as its help gives them.
pub fn flags(binary: &Path, account: &Account) -> Interface {
    let help = |words: &[&str]| output(account.command(binary).args(words).arg("--help"), "");
    let mut interface = Interface::default();
    let overview = help(&[]);
    add_options(&mut interface, "slackwater", &overview);
    let commands = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help");
    for command in commands {
        let heading = format!("slackwater {command}");
        add_options(&mut interface, &heading, &help(&[command]));
    }
    interface
}

fn add_options(interface: &mut Interface, heading: &str, help: &str) {
    let mut option = String::new();
    for line in help.lines() {
        let entry = line.trim_start();
        let is_entry = line.len() - entry.len() <= 6 && entry.starts_with(['-', '[', '<']);
        if is_entry {
            let synopsis = entry.split("  ").next().unwrap();
            option = add_synopsis(interface, heading, synopsis);
        }
        // A default with a space in it is prose, which may be reworded.
        if let Some(default) = bracketed(line, "[default: ").filter(|value| !value.contains(' ')) {
            interface.add(heading, format!("{option} defaults to {default}"));
        }
        if let Some(values) = bracketed(line, "[possible values: ") {
            for value in values.split(", ") {
                interface.add(heading, format!("{option} may be {value}"));
            }
        }
    }
}

/// `synopsis` is such as `-f, --filename <PATH>...`. Returns the option's name.
fn add_synopsis(interface: &mut Interface, heading: &str, synopsis: &str) -> String {
    let (short, long) = synopsis.split_once(", ").unwrap_or(("", synopsis));
    let name = match long.split([' ', '[']).next() {
        Some(flag) if flag.starts_with("--") => flag,
        _ => "an argument",
    };
    let form = if long.ends_with("...") {
        "takes several values"
    } else if long.contains('[') {
        "takes a value or none"
    } else if long.contains('<') {
        "takes a value"
    } else {
        "is a switch"
    };
    interface.add(heading, format!("{name} {form}"));
    if !short.is_empty() {
        interface.add(heading, format!("{name} is also {short}"));
    }
    name.to_owned()
}

fn bracketed<'a>(line: &'a str, opening: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(opening)?;
    let (inside, _) = rest.split_once(']')?;
    Some(inside)
}

/// Runs each of `command_lines` in `folder`, and notes its exit code and the shape of the JSON that it prints.
pub fn runs<'a>(
    binary: &Path,
    account: &Account,
    folder: &Path,
    command_lines: impl IntoIterator<Item = &'a str>,
) -> Interface {
    let mut interface = Interface::default();
    for command_line in command_lines {
        let mut command = account.command(binary);
        command.args(command_line.split(' ').skip(1));
        let result = command.current_dir(folder).output().unwrap();
        let code = result.status.code().unwrap();
        interface.add(command_line, format!("exits with {code}"));
        if let Ok(printed) = serde_json::from_slice(&result.stdout) {
            add_shape(&mut interface, command_line, "", &printed);
        }
    }
    interface
}

fn add_shape(interface: &mut Interface, heading: &str, path: &str, value: &Value) {
    let kind = match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (name, field) in fields {
                add_shape(interface, heading, &format!("{path}.{name}"), field);
            }
            return;
        }
        Value::Array(elements) => {
            for element in elements {
                // The items of a List have a shape for each kind.
                let kind = if path == ".items" {
                    text(&element["kind"])
                } else {
                    ""
                };
                add_shape(interface, heading, &format!("{path}[{kind}]"), element);
            }
            "list"
        }
        Value::String(word) if ENUM_FIELDS.iter().any(|field| path.ends_with(field)) => {
            &format!("{word:?}")
        }
        Value::Object(_) => "object",
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    interface.add(heading, format!("{path} {kind}"));
}

/// Each kind's names, labels, printer columns and fields.
pub fn crds(binary: &Path, account: &Account) -> Interface {
    let mut interface = Interface::default();
    for crd in documents(&output(account.command(binary).arg("crds"), "")) {
        let spec = &crd["spec"];
        for version in items(&spec["versions"]) {
            let heading = format!(
                "{} {}",
                text(&crd["metadata"]["name"]),
                text(&version["name"])
            );
            let mut add = |line: String| interface.add(&heading, line);
            add(format!("scope {}", text(&spec["scope"])));
            add(format!("served {}", version["served"]));
            for (key, value) in fields(&crd["metadata"]["labels"]) {
                add(format!("label {key}={}", text(value)));
            }
            for (key, value) in fields(&spec["names"]) {
                let names = value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice);
                for name in names {
                    add(format!("names.{key} {}", text(name)));
                }
            }
            for (name, _) in fields(&version["subresources"]) {
                add(format!("subresource {name}"));
            }
            for column in items(&version["additionalPrinterColumns"]) {
                add(format!("column {column}"));
            }
            add_schema(
                &mut interface,
                &heading,
                "",
                &version["schema"]["openAPIV3Schema"],
            );
        }
    }
    interface
}

fn add_schema(interface: &mut Interface, heading: &str, path: &str, schema: &Value) {
    if !schema["default"].is_null() {
        interface.add(heading, format!("{path} defaults to {}", schema["default"]));
    }
    for value in items(&schema["enum"]) {
        interface.add(heading, format!("{path} may be {value}"));
    }
    if schema["properties"].is_object() {
        for (name, property) in fields(&schema["properties"]) {
            add_schema(interface, heading, &format!("{path}.{name}"), property);
        }
    } else if schema["items"].is_object() {
        add_schema(interface, heading, &format!("{path}[]"), &schema["items"]);
    } else if schema["additionalProperties"].is_object() {
        let values = &schema["additionalProperties"];
        add_schema(interface, heading, &format!("{path}.*"), values);
    } else {
        let kind = schema["type"].as_str().unwrap_or("any");
        interface.add(heading, format!("{path} {kind}"));
    }
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// What a controller with `--insecure-diagnostics` serves on this loopback port.
pub fn scrape(port: u16) -> String {
    let url = format!("http://127.0.0.1:{port}/metrics");
    let (status, body) = request("GET", &url, "", &Value::Null).expect("no metrics are served");
    assert_eq!(status, 200, "{body}");
    body
}

/// Each metric's type, and the labels of each of its series.
pub fn metrics(scraped: &str) -> Interface {
    let mut interface = Interface::default();
    let mut family = "";
    for line in scraped.lines() {
        if let Some(declaration) = line.strip_prefix("# TYPE ") {
            let (name, kind) = declaration.split_once(' ').unwrap();
            family = name;
            interface.add(family, format!("is a {kind}"));
        } else if !line.starts_with('#')
            && let Some((series, labels)) = line.split_once('{')
        {
            for label in labels.split("\",") {
                let (name, _) = label.split_once('=').unwrap();
                interface.add(family, format!("{series} has the label {name}"));
            }
        }
    }
    interface
}

/// The routes of our webhooks as `kubernetes` has them installed, and how each answers.
pub fn webhooks(kubernetes: &Kubernetes) -> Interface {
    let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
    let mut kubectl = kubernetes.command("kubectl");
    let listed = output(kubectl.args(["get", kinds, "-ojson"]), "");
    let configurations: Value = serde_json::from_str(&listed).unwrap();
    let crds = output(
        kubernetes
            .command("kubectl")
            .args(["get", "crds", "-ojson"]),
        "",
    );
    let crds: Value = serde_json::from_str(&crds).unwrap();

    let mut interface = Interface::default();
    for configuration in items(&configurations["items"]) {
        for webhook in items(&configuration["webhooks"]) {
            let rule = &webhook["rules"][0];
            if rule["apiGroups"][0] != GROUP {
                continue;
            }
            let url = text(&webhook["clientConfig"]["url"]);
            let route = format!("/{}", url.rsplit('/').next().unwrap());
            let resource = text(&rule["resources"][0]);
            interface.add(&route, format!("is in a {}", text(&configuration["kind"])));
            for operation in items(&rule["operations"]) {
                interface.add(
                    &route,
                    format!("is asked on {} of {resource}", text(operation)),
                );
            }
            let names = items(&crds["items"])
                .iter()
                .map(|crd| &crd["spec"]["names"])
                .find(|names| names["plural"] == resource)
                .unwrap();
            let response = review(kubernetes, url, text(&names["kind"]));
            if response["uid"] == "survey" && response["allowed"].is_boolean() {
                interface.add(&route, "answers a review");
            }
            if let Some(patch_type) = response["patchType"].as_str() {
                interface.add(&route, format!("answers with a {patch_type}"));
            }
        }
    }
    interface
}

/// Asks a webhook about a new object with an empty spec.
fn review(kubernetes: &Kubernetes, url: &str, kind: &str) -> Value {
    let review = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "survey",
            "operation": "CREATE",
            "kind": {"group": GROUP, "version": "v1beta2", "kind": kind},
            "object": ours(kind, "default", json!({})),
        },
    });
    let mut python = Command::new(tool("python"));
    python.env_clear().args(["-c", POST_REVIEW]);
    python.arg(kubernetes.path("tls.crt"));
    let answer = output(&mut python, &json!([url, review]).to_string());
    serde_json::from_str::<Value>(&answer).unwrap()["response"].take()
}
