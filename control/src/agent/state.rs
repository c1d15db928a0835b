//! The folder in which an agent keeps what must outlast it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufReader, BufWriter, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use heddle_files::Draft;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

/// The version of every format in the folder.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    value: T,
}

/// Only its owner can read it, and only one agent has it.
pub struct State {
    pub folder: PathBuf,
    lock: File,
}

impl State {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let lock = File::open(folder)?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another agent uses it"),
                TryLockError::Error(error) => error,
            })?;
            Ok(Self { folder: folder.into(), lock })
        };
        open().map_err(at(folder))
    }

    /// Lets the next agent have it, though a task or a starting process may still hold its file.
    pub fn release(&self) {
        let _ = self.lock.unlock();
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> io::Result<Option<T>> {
        let path = self.folder.join(name);
        match read::<IgnoredAny>(&path)
            .and_then(|it| check_format(it.format))
            .and_then(|()| read(&path))
        {
            Ok(Stored { value, .. }) => Ok(Some(value)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(at(&path)(error)),
        }
    }

    /// After a crash, the file is whole: either the old one or the new.
    pub fn save(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let path = self.folder.join(name);
        let save = || {
            let mut draft = BufWriter::new(Draft::private(&path)?);
            serde_json::to_writer(&mut draft, &Stored { format: FORMAT, value })?;
            draft.into_inner()?.finish_on_disk()
        };
        save().map_err(at(&path))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        remove_file(&self.folder.join(name))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Stored<T>> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?)
}

pub fn check_format(format: u32) -> io::Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let advice = "run the release that wrote it, or remove it";
    Err(io::Error::other(format!("it has format {format}, and this release {FORMAT}: {advice}")))
}

pub fn remove_file(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(at(path)(error)),
        _ => Ok(()),
    }
}

/// Adds the place to an error.
pub fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
