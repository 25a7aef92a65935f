//! The public parameters in which AWS names its images for EKS.

use slackwater_plan::machine::ImageChoice;
use slackwater_plan::value::Minor;

use crate::types::{AmiType, EksLookup};

impl From<EksLookup> for AmiType {
    fn from(lookup: EksLookup) -> Self {
        match lookup {
            EksLookup::AmazonLinux => Self::Al2X86,
            EksLookup::AmazonLinuxGpu => Self::Al2X86Gpu,
            EksLookup::AmazonLinux2023 => Self::Al2023X86,
            EksLookup::AmazonLinux2023Gpu => Self::Al2023X86Nvidia,
        }
    }
}

/// Where a sort of image exists for both architectures, the instance type decides, unless `sort` says ARM.
pub(crate) fn eks_image(sort: AmiType, version: &str) -> ImageChoice {
    use AmiType::*;
    let Ok(version) = version.parse::<Minor>() else {
        return ImageChoice::Unknown(format!("{version:?} is not a Kubernetes version"));
    };
    let linux = |name: &str| {
        format!("/aws/service/eks/optimized-ami/{version}/{name}/recommended/image_id")
    };
    let al2023 = |flavour: &str| {
        ["x86_64", "arm64"].map(|cpu| linux(&format!("amazon-linux-2023/{cpu}/{flavour}")))
    };
    let bottlerocket = |flavour: &str| {
        ["x86_64", "arm64"].map(|cpu| {
            format!("/aws/service/bottlerocket/aws-k8s-{version}{flavour}/{cpu}/latest/image_id")
        })
    };
    let windows = |year: u16, edition: &str| {
        let name = format!(
            "/aws/service/ami-windows-latest/Windows_Server-{year}-English-{edition}-EKS_Optimized-{version}/image_id"
        );
        [name.clone(), name]
    };
    let [for_x86, for_arm] = match sort {
        Al2X86 | Al2Arm | Custom => ["amazon-linux-2", "amazon-linux-2-arm64"].map(linux),
        Al2X86Gpu => ["amazon-linux-2-gpu"; 2].map(linux),
        Al2023X86 | Al2023Arm => al2023("standard"),
        Al2023X86Nvidia | Al2023ArmNvidia => al2023("nvidia"),
        Al2023X86Neuron => al2023("neuron"),
        BottlerocketX86 | BottlerocketArm => bottlerocket(""),
        BottlerocketX86Fips | BottlerocketArmFips => bottlerocket("-fips"),
        BottlerocketX86Nvidia | BottlerocketArmNvidia => bottlerocket("-nvidia"),
        WindowsCore2019 => windows(2019, "Core"),
        WindowsFull2019 => windows(2019, "Full"),
        WindowsCore2022 => windows(2022, "Core"),
        WindowsFull2022 => windows(2022, "Full"),
    };
    let is_for_arm = sort.as_str().contains("_ARM_");
    ImageChoice::Published {
        for_x86: if is_for_arm { for_arm.clone() } else { for_x86 },
        for_arm,
    }
}
