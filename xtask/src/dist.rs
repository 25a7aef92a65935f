//! The files of a release.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::Result;
use slackwater_rig::release::{VERSION, write_repository};

use crate::shell::{binary, command, run as execute};

pub fn run(image: Option<String>, out: &Path) -> Result<()> {
    let (binary, out) = (binary("release")?, std::path::absolute(out)?);
    let components = write_repository(
        &out,
        &binary,
        &image.unwrap_or_else(|| format!("slackwater:v{VERSION}")),
    );
    let archive = out.join(format!("slackwater-v{VERSION}-{OS}-{ARCH}.tar.gz"));
    execute(
        command("tar", "-czf")
            .arg(&archive)
            .args(["LICENSE", "README.md", "-C"])
            .arg(binary.parent().unwrap_or(&binary))
            .arg("slackwater"),
    )?;
    println!("{}\n{}", archive.display(), components.display());
    Ok(())
}
