//! The files of a release.

mod image;
mod trial;

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use anyhow::Result;
use slackwater_release::{VERSION, default_image, write_repository};
use slackwater_rig::repository;

use self::image::Image;
use crate::shell::{build, command, run as execute};

#[derive(clap::Args)]
pub struct Options {
    /// The controller's image
    #[arg(long, default_value_t = default_image())]
    image: String,
    #[arg(long, default_value = "dist", value_name = "FOLDER")]
    out: PathBuf,
    /// Also run the image as CAPA's Deployment would, and have it build and delete a cluster in the sandbox
    #[arg(long = "try")]
    try_image: bool,
}

pub fn run(options: &Options) -> Result<()> {
    // Linked statically, it runs on any distribution, whatever its C library.
    let target = format!("{ARCH}-unknown-linux-musl");
    let binary = build(&format!("-p slackwater --release --target {target}"))?;
    let out = std::path::absolute(&options.out)?;
    let components = write_repository(&out, &repository().join("templates"), &options.image)?;

    let name = format!("slackwater-v{VERSION}-{OS}-{ARCH}");
    let archive = out.join(format!("{name}.tar.gz"));
    let mut tar = command("tar", "-czf");
    tar.arg(&archive).args(["LICENSE", "README.md"]);
    tar.arg("-C")
        .arg(binary.parent().unwrap_or(&binary))
        .arg("slackwater");
    execute(&mut tar)?;

    let image = Image::build(&binary, &options.image)?;
    let image_archive = out.join(format!("{name}.oci.tar"));
    image.save(&image_archive)?;
    if options.try_image {
        trial::run(&image)?;
    }
    for file in [archive, image_archive, components] {
        println!("{}", file.display());
    }
    Ok(())
}
