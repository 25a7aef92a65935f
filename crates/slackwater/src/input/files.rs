//! Finds and reads the files that `-f` names.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use super::Report;

/// Of all files together, and again of all that variables add to them.
pub const MOST_MIB: u64 = 64;
pub const MOST_BYTES: u64 = MOST_MIB << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct File {
    pub name: String,
    pub text: String,
}

/// A file that is named twice is read once.
pub fn read(paths: &[PathBuf], report: &mut Report) -> Vec<File> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    let mut room = MOST_BYTES;
    for found in paths.iter().flat_map(|path| expand(path)) {
        let path = match found {
            Ok(path) => path,
            Err(error) => {
                report.error(&error.to_string());
                continue;
            }
        };
        let canonical = path.canonicalize().unwrap_or_else(|_| path.clone());
        if !seen.insert(canonical) {
            continue;
        }
        match open(&path, room) {
            Ok(file) => {
                room = room.saturating_sub(file.text.len() as u64);
                files.push(file);
            }
            Err(error) => report.error(&format!("cannot read {}: {error}", path.display())),
        }
    }
    files
}

/// A folder stands for the manifests anywhere below it, hidden ones aside.
fn expand(path: &Path) -> Vec<Result<PathBuf, walkdir::Error>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let mut found = Vec::new();
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_hidden(entry)) {
        match entry {
            Ok(entry) if is_manifest(entry.path()) => found.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => found.push(Err(error)),
        }
    }
    found
}

/// The folder that the user named never is, even if it is `.`.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.')
}

fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_known = EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    is_known && !path.is_dir()
}

fn open(path: &Path, room: u64) -> io::Result<File> {
    if path.as_os_str() == "-" {
        return Ok(File {
            name: "stdin".into(),
            text: decode(io::stdin(), room)?,
        });
    }
    Ok(File {
        name: path.display().to_string(),
        text: decode(std::fs::File::open(path)?, room)?,
    })
}

/// Reads UTF-8, or UTF-16 with a byte order mark, and makes every line end in `\n`.
fn decode(source: impl Read, room: u64) -> io::Result<String> {
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let mut text = String::new();
    let size = decoder.take(room + 1).read_to_string(&mut text)?;
    if size as u64 > room {
        let message = format!("with it, the input is larger than the limit of {MOST_MIB} MiB");
        return Err(io::Error::other(message));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
