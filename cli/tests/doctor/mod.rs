//! `heddle doctor`, on a host of files, and with a real agent on simulated cards.

mod host;
mod live;

use std::fs;

use crate::support::Folder;

/// A folder whose `root` is a host with nothing but this kernel.
fn host_with(kernel: &str) -> Folder {
    let folder = Folder::of("doctor");
    fs::create_dir_all(folder.path("root/sys")).unwrap();
    folder.with("root/proc/sys/kernel/osrelease", kernel)
}
