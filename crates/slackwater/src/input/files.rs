//! Finds and reads the files that `-f` names.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::WalkDir;

use super::Report;

const MOST_BYTES: u64 = 64 << 20;

pub struct File {
    pub name: String,
    pub text: String,
}

pub fn read(paths: &[PathBuf], report: &mut Report) -> Vec<File> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths.iter().flat_map(|path| expand(path)) {
        let read = path.and_then(|path| {
            let is_new = seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
            is_new
                .then(|| {
                    open(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
                })
                .transpose()
        });
        files.extend(
            read.map_err(|message| report.error(&message))
                .ok()
                .flatten(),
        );
    }
    files
}

/// A folder stands for the manifests anywhere below it, hidden ones aside.
fn expand(path: &Path) -> Vec<Result<PathBuf, String>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let is_manifest = |path: &Path| {
        path.extension().is_some_and(|it| {
            ["yaml", "yml", "json"]
                .iter()
                .any(|known| it.eq_ignore_ascii_case(known))
        })
    };
    let entries = WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible);
    let paths = entries.map(|entry| {
        entry
            .map(walkdir::DirEntry::into_path)
            .map_err(|error| error.to_string())
    });
    paths
        .filter(|path| {
            path.as_ref()
                .map_or(true, |path| is_manifest(path) && !path.is_dir())
        })
        .collect()
}

fn open(path: &Path) -> io::Result<File> {
    let (name, source): (_, Box<dyn Read>) = match path.to_str() {
        Some("-") => ("stdin".into(), Box::new(io::stdin())),
        _ => (
            path.display().to_string(),
            Box::new(std::fs::File::open(path)?),
        ),
    };
    let mut text = String::new();
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let size = decoder.take(MOST_BYTES + 1).read_to_string(&mut text)?;
    if size as u64 > MOST_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            MOST_BYTES >> 20
        )));
    }
    Ok(File {
        name,
        text: text.replace("\r\n", "\n").replace('\r', "\n"),
    })
}
