//! `heddle doctor`, on a host of files, and with a real agent on simulated cards.

#[allow(dead_code, reason = "other commands' tests use the rest")]
#[path = "../support/folder.rs"]
mod folder;
mod host;
mod live;
#[allow(dead_code, reason = "the card's tests use the rest")]
#[path = "../card/running.rs"]
mod running;

use std::fs;

use folder::Folder;

/// A folder whose `root` is a host with nothing but this kernel.
fn host_with(kernel: &str) -> Folder {
    let folder = Folder::of("doctor");
    for inner in ["root/sys", "root/proc/sys/kernel"] {
        fs::create_dir_all(folder.0.path().join(inner)).unwrap();
    }
    folder.with("root/proc/sys/kernel/osrelease", kernel)
}
