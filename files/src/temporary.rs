//! Files and folders that must not outlast the process, even if a signal ends it.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, io, mem};

/// A child that is being stopped can still add a file to a folder that is being removed.
const REMOVAL_ATTEMPTS: usize = 10;

/// Each is made, renamed and removed under this lock.
fn all() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static ALL: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every unfinished [`Draft`](crate::Draft) and every [`Scratch`]. It is for a process that
/// is about to end: whatever makes, finishes or drops one afterwards waits for ever.
pub fn remove_temporaries() {
    let all = all();
    all.iter().for_each(|path| remove(path));
    mem::forget(all);
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).is_ok()
        || (0..REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(path).is_ok());
}

/// A file or folder that is removed unless it is renamed.
#[derive(Debug)]
pub(crate) struct Temporary(PathBuf);

impl Temporary {
    /// `make` gives its path, and anything else.
    pub fn new<T>(make: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Self)> {
        let mut all = all();
        let (made, path) = make()?;
        all.insert(path.clone());
        Ok((made, Self(path)))
    }

    pub fn rename(&self, to: &Path) -> io::Result<()> {
        let mut all = all();
        fs::rename(&self.0, to)?;
        all.remove(&self.0);
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut all = all();
        if all.remove(&self.0) {
            remove(&self.0);
        }
    }
}

/// A private folder, which is removed with all that it holds.
#[derive(Debug)]
pub struct Scratch(Temporary);

impl Scratch {
    /// Makes one in the system's folder for them.
    pub fn new() -> io::Result<Self> {
        Self::within(&env::temp_dir())
    }

    /// Makes one in `parent`.
    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("heddle-").permissions(Permissions::from_mode(0o700));
        let ((), folder) = Temporary::new(|| Ok(((), builder.tempdir_in(parent)?.keep())))?;
        Ok(Self(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0.0
    }
}
