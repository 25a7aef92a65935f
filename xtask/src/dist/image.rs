//! The controller's image, in a store of buildah's that lasts as long as it is needed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use slackwater_rig::objects::base64;
use slackwater_rig::repository;
use tempfile::TempDir;

use crate::shell::{command, read, run};

pub struct Image {
    name: String,
    store: TempDir,
}

impl Image {
    pub fn build(binary: &Path, name: &str) -> Result<Self> {
        let context = tempfile::tempdir()?;
        fs::copy(binary, context.path().join("slackwater"))?;
        fs::write(
            context.path().join("ca-certificates.crt"),
            public_authorities(),
        )?;
        let image = Self {
            name: name.into(),
            store: tempfile::tempdir()?,
        };
        let mut build = image.buildah("build --quiet --isolation chroot --tag");
        build
            .arg(name)
            .arg("--file")
            .arg(repository().join("Containerfile"));
        read(build.arg(context.path()))?;
        Ok(image)
    }

    pub fn save(&self, archive: &Path) -> Result<()> {
        let destination = format!("oci-archive:{}:{}", archive.display(), self.name);
        run(self
            .buildah("push --quiet")
            .args([&self.name, &destination]))
    }

    /// Makes a container of it, and returns that one's name.
    pub fn container(&self) -> Result<String> {
        let name = read(self.buildah("from --quiet --pull-never").arg(&self.name))?;
        Ok(name.trim().to_owned())
    }

    pub fn buildah(&self, words: &str) -> Command {
        let mut buildah = command("buildah", "--storage-driver vfs --root");
        buildah.arg(self.store.path().join("root"));
        buildah.arg("--runroot").arg(self.store.path().join("run"));
        buildah.args(words.split(' '));
        buildah
    }
}

/// Mozilla's. Those of the machine that builds may include private ones.
fn public_authorities() -> String {
    let mut pem = String::new();
    for certificate in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
        pem += "-----BEGIN CERTIFICATE-----\n";
        // 48 bytes make one line of 64 characters.
        for line in certificate.chunks(48) {
            pem += &(base64(line) + "\n");
        }
        pem += "-----END CERTIFICATE-----\n";
    }
    pem
}
