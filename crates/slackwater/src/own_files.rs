//! The files that we write for a later command to read: a state, and a saved plan.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// JSON that we wrote, with its `format` in the field `mark`.
pub fn parse(bytes: &[u8], mark: &str, format: u64) -> Result<Value> {
    let document: Value = serde_json::from_reader(encoding_rs_io::DecodeReaderBytes::new(bytes))?;
    let found = document
        .get(mark)
        .with_context(|| format!("it lacks the field {mark}"))?;
    ensure!(
        *found == format,
        "its format is {found}, and this release reads {format}"
    );
    Ok(document)
}

/// A crash leaves the old file or the new one. Only its owner may read it.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    ensure!(path.is_file() || !path.exists(), "it is not a plain file");
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
