//! What the kernel knows of a host's RDMA devices, their QPs, and the processes that own those.

mod cgroup;
mod devices;
mod netlink;
mod nldev;
mod process;
mod rdma;

pub use devices::{RdmaDevice, rdma_devices};
pub use process::Owner;
pub(crate) use process::printable;
pub use rdma::{KernelQp, Rdma};

use std::path::Path;

/// This host's name, as the kernel has it.
pub(crate) fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// The one line of a file of sysfs or procfs.
pub(crate) fn attribute(file: impl AsRef<Path>) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.trim().to_owned())
}

/// The names in a folder, in order. One that cannot be read has none.
pub(crate) fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    // Shorter first, so that numbers are in their order.
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    names
}

/// Files for tests to read.
#[cfg(test)]
pub(crate) fn lay_out(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let file = root.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, format!("{text}\n")).unwrap();
    }
}
