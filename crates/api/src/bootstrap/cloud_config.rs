//! cloud-init's own format, for the files, users and disks of a node.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Referenced;
use crate::types::*;
use crate::{Findings, Path, json};

pub(super) fn check(host: &HostSetup, path: &Path, findings: &mut Findings) {
    for (path, file) in path.at("files").items(&host.files) {
        findings.error_if(
            !file.content.is_empty() && file.content_from.is_some(),
            &path,
            "give either content or contentFrom",
        );
    }
    for (path, user) in path.at("users").items(&host.users) {
        findings.error_if(
            !user.details.passwd.is_empty() && user.details.passwd_from.is_some(),
            &path,
            "give either passwd or passwdFrom",
        );
    }
}

/// It is written as JSON, which is YAML too: no text of the user's can then pass for a number, a switch or a key.
pub(super) fn render(
    host: &HostSetup,
    commands: Vec<String>,
    referenced: &Referenced,
) -> Result<String, String> {
    let files: Result<Vec<_>, _> = host
        .files
        .iter()
        .map(|spec| file(spec, referenced))
        .collect();
    let users: Result<Vec<_>, _> = host
        .users
        .iter()
        .map(|spec| user(spec, referenced))
        .collect();
    let disks = &host.disk_setup;
    let partition = |spec: &PartitionSpec| {
        let table = json!({"table_type": spec.table_type, "layout": spec.layout, "overwrite": spec.overwrite});
        (spec.device.clone(), table)
    };
    let mut config = json!({
        "write_files": files?,
        "users": users?,
        "runcmd": commands,
        "ntp": host.ntp,
        "disk_setup": disks.partitions.iter().map(partition).collect::<Value>(),
        "fs_setup": disks.filesystems.iter().map(filesystem).collect::<Value>(),
        "mounts": host.mounts,
    });
    json::drop_empty(&mut config);
    Ok(format!("#cloud-config\n{}\n", escaped(&config)))
}

/// YAML forbids or folds some characters that JSON leaves bare.
pub(super) fn escaped(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                text += &format!("\\u{:04x}", u32::from(character));
            }
            plain => text.push(plain),
        }
    }
    text
}

fn look_up<'a>(source: &SecretSource, referenced: &'a Referenced) -> Result<&'a [u8], String> {
    let SecretKey { name, key } = &source.secret;
    match referenced.get(&(name.clone(), key.clone())) {
        Some(value) => Ok(value.expose()),
        None => Err(format!("there is no Secret {name} with the key {key}")),
    }
}

fn file(spec: &FileSpec, referenced: &Referenced) -> Result<Value, String> {
    let mut file = json!({
        "path": spec.path,
        "owner": spec.owner,
        "permissions": spec.permissions,
        "append": spec.append.then_some(true),
        "encoding": spec.encoding,
        "content": spec.content,
    });
    let Some(source) = &spec.content_from else {
        return Ok(file);
    };
    let bytes = look_up(source, referenced)?;
    if let Ok(text) = str::from_utf8(bytes) {
        json::set(&mut file, "content", text);
        return Ok(file);
    }
    let encoding = match spec.encoding {
        None => FileEncoding::Base64,
        Some(FileEncoding::Gzip) => FileEncoding::GzipBase64,
        Some(FileEncoding::Base64 | FileEncoding::GzipBase64) => {
            return Err(format!(
                "the content of {} is said to be base64, and is not even text",
                spec.path
            ));
        }
    };
    json::set(&mut file, "encoding", encoding.as_str());
    json::set(&mut file, "content", BASE64_STANDARD.encode(bytes));
    Ok(file)
}

fn user(spec: &UserSpec, referenced: &Referenced) -> Result<Value, String> {
    let details = &spec.details;
    let password = match &details.passwd_from {
        // A hash that was read from a file ends in a line break.
        Some(source) => String::from_utf8_lossy(look_up(source, referenced)?)
            .trim()
            .to_owned(),
        None => details.passwd.clone(),
    };
    Ok(json!({
        "name": spec.name,
        "gecos": details.gecos,
        "primary_group": details.primary_group,
        "groups": details.groups,
        "homedir": details.home_dir,
        "shell": details.shell,
        "passwd": password,
        "lock_passwd": details.lock_password,
        // cloud-init's `inactive` is a number of days.
        "expiredate": (details.inactive == Some(true)).then_some("1970-01-02"),
        "sudo": details.sudo,
        "ssh_authorized_keys": details.ssh_authorized_keys,
    }))
}

fn filesystem(spec: &FilesystemSpec) -> Value {
    json!({
        "device": spec.device,
        "filesystem": spec.filesystem,
        "label": spec.label,
        "partition": spec.partition,
        "overwrite": spec.overwrite,
        "extra_opts": spec.extra_opts,
    })
}
