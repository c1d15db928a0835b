//! Files that are never seen half written.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;

/// A file that takes its name only once it is [finished](Self::finish).
pub struct Draft {
    file: File,
    /// The file's name for now and for good. A pipe or a device is written in place.
    rename: Option<(TempPath, PathBuf)>,
}

impl Draft {
    /// Starts a file that is to become `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(old) if !old.is_file() => Ok(Self { file: File::create(path)?, rename: None }),
            Ok(old) => Self::beside(path.canonicalize()?, old.permissions()),
            Err(_) => Self::beside(path::absolute(path)?, Permissions::from_mode(0o666)),
        }
    }

    /// Fails if [`create`](Self::create) would. A pipe is left unopened, as its reader would end.
    pub fn probe(path: &Path) -> io::Result<()> {
        let is_stream = path.exists() && !path.is_file() && !path.is_dir();
        if is_stream { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Gives the file its name.
    pub fn finish(self) -> io::Result<()> {
        self.rename.map_or(Ok(()), |(draft, path)| Ok(draft.persist(path)?))
    }

    fn beside(path: PathBuf, mode: Permissions) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let draft =
            tempfile::Builder::new().prefix(".heddle-").permissions(mode).tempfile_in(folder)?;
        let (file, name) = draft.into_parts();
        Ok(Self { file, rename: Some((name, path)) })
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
