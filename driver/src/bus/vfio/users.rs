//! Whether anything on the host is using a card.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::sysfs::{Function, HARMLESS_DRIVERS, entries, name};

/// A sentence for each card in use, on the host whose `/sys` and `/proc` are under `root`.
pub fn cards_in_use(root: &Path) -> io::Result<Vec<String>> {
    // Without these, every card would seem free.
    for folder in ["sys/bus", "proc"] {
        fs::read_dir(root.join(folder))?;
    }
    let cards = Function::cards(&root.join("sys/bus/pci/devices"));
    let describe = |card: Function| Some(format!("{} {}", card.address(), user(root, &card)?));
    Ok(cards.filter_map(describe).collect())
}

fn user(root: &Path, card: &Function) -> Option<String> {
    let driver = || card.driver().filter(|driver| !HARMLESS_DRIVERS.contains(&driver.as_str()));
    // vfio-pci enables a function only while it is open. This shows processes that /proc hides.
    let is_enabled =
        || fs::read_to_string(card.path.join("enable")).is_ok_and(|it| it.trim() != "0");
    (holder(root, &vfio_files(card)).map(|process| format!("is open in {process}")))
        .or_else(|| driver().map(|driver| format!("is bound to {driver}")))
        .or_else(|| is_enabled().then(|| "is enabled, so some process has it open".into()))
}

/// The files in `/dev` through which a process can reach the card.
fn vfio_files(card: &Function) -> Vec<PathBuf> {
    let group = card.path.join("iommu_group").read_link().map(|group| name(&group));
    let groups = group.into_iter().flat_map(|group| [format!("noiommu-{group}"), group]);
    let devices = entries(&card.path.join("vfio-dev")).map(|it| format!("devices/{}", name(&it)));
    groups.chain(devices).map(|file| Path::new("/dev/vfio").join(file)).collect()
}

fn holder(root: &Path, files: &[PathBuf]) -> Option<String> {
    let holds = |process: &PathBuf| {
        entries(&process.join("fd")).any(|fd| fd.read_link().is_ok_and(|it| files.contains(&it)))
    };
    let mut processes = entries(&root.join("proc")).filter(|it| name(it).parse::<u32>().is_ok());
    let process = processes.find(holds)?;
    let command = fs::read_to_string(process.join("comm")).unwrap_or_default();
    Some(format!("process {} ({})", name(&process), command.trim()))
}
