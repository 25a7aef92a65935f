//! The files of a release.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::Result;
use slackwater_release::{VERSION, write_repository};
use slackwater_rig::repository;

use crate::shell::{binary, command, run as execute};

pub fn run(image: Option<String>, out: &Path) -> Result<()> {
    let binary = binary("release")?;
    let out = std::path::absolute(out)?;
    let image = image.unwrap_or_else(|| format!("slackwater:v{VERSION}"));
    let components = write_repository(&out, &repository().join("templates"), &image)?;

    let archive = out.join(format!("slackwater-v{VERSION}-{OS}-{ARCH}.tar.gz"));
    let mut tar = command("tar", "-czf");
    tar.arg(&archive).args(["LICENSE", "README.md"]);
    tar.arg("-C")
        .arg(binary.parent().unwrap_or(&binary))
        .arg("slackwater");
    execute(&mut tar)?;
    println!("{}\n{}", archive.display(), components.display());
    Ok(())
}
