//! Files that are never seen half written.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use crate::temporary::Temporary;

/// A file that takes its name only once it is [finished](Self::finish).
pub struct Draft {
    pub(crate) file: File,
    /// The file's name for now and for good. A pipe or a device is written in place.
    rename: Option<(Temporary, PathBuf)>,
}

impl Draft {
    /// Starts a file that is to become `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(old) if !old.is_file() => Ok(Self { file: File::create(path)?, rename: None }),
            // A rename would not mind.
            Ok(old) if old.permissions().readonly() => {
                Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"))
            }
            Ok(old) => Self::beside(path.canonicalize()?, old.permissions()),
            Err(_) => Self::beside(path::absolute(path)?, Permissions::from_mode(0o666)),
        }
    }

    /// Starts one that only its owner can read.
    pub fn private(path: &Path) -> io::Result<Self> {
        Self::beside(path::absolute(path)?, Permissions::from_mode(0o600))
    }

    /// Fails if [`create`](Self::create) would. A pipe is left unopened, as its reader would end.
    pub fn probe(path: &Path) -> io::Result<()> {
        let is_stream = path.exists() && !path.is_file() && !path.is_dir();
        if is_stream { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Gives the file its name.
    pub fn finish(self) -> io::Result<()> {
        self.rename.map_or(Ok(()), |(draft, path)| draft.rename(&path))
    }

    /// The same, but even a loss of power leaves a whole file: either the old one or the new.
    pub fn finish_on_disk(self) -> io::Result<()> {
        let Some((draft, path)) = self.rename else { return Ok(()) };
        self.file.sync_all()?;
        draft.rename(&path)?;
        File::open(folder(&path))?.sync_all()
    }

    fn beside(path: PathBuf, mode: Permissions) -> io::Result<Self> {
        let folder = folder(&path).canonicalize()?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".heddle-").permissions(mode);
        let (file, draft) = Temporary::new(|| Ok(builder.tempfile_in(folder)?.keep()?))?;
        Ok(Self { file, rename: Some((draft, path)) })
    }
}

fn folder(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scratch;

    #[test]
    fn the_old_file_stays_until_the_new_one_is_finished() {
        let folder = Scratch::new().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        for (is_finished, expected) in [(false, "old"), (true, "new")] {
            let mut draft = Draft::create(&path).unwrap();
            draft.write_all(b"new").unwrap();
            if is_finished {
                draft.finish().unwrap()
            } else {
                drop(draft)
            }
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        assert_eq!(Draft::probe(&path).unwrap_err().to_string(), "it is read-only");
        drop(folder);
        assert!(!super::folder(&path).exists());
    }
}
