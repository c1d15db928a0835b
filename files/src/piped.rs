//! Drafts for a library that opens its file itself, and aborts if it cannot write.

use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use crate::Draft;

/// A [`Draft`] behind a pipe that never fails. A full disk is reported at the end.
pub struct PipedDraft {
    draft: Draft,
    inlet: PipeWriter,
    copier: JoinHandle<io::Result<()>>,
}

impl PipedDraft {
    /// Starts a file that is to become `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let (draft, (mut outlet, inlet)) = (Draft::create(path)?, io::pipe()?);
        let mut file = draft.file.try_clone()?;
        let copier = thread::spawn(move || {
            let copied = io::copy(&mut outlet, &mut file);
            copied.and(io::copy(&mut outlet, &mut io::sink())).map(drop)
        });
        Ok(Self { draft, inlet, copier })
    }

    /// The name for the library to open.
    pub fn inlet(&self) -> PathBuf {
        format!("/dev/fd/{}", self.inlet.as_raw_fd()).into()
    }

    /// Waits for the library to close the inlet, and gives the file its name.
    pub fn finish(self) -> io::Result<()> {
        drop(self.inlet);
        self.copier.join().expect("copying does not panic")?;
        self.draft.finish()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Scratch;

    #[test]
    fn the_writer_never_sees_a_full_disk() {
        let (folder, bytes) = (Scratch::new().unwrap(), vec![7; 1 << 20]);
        let write = |path: &Path| {
            let draft = PipedDraft::create(path).unwrap();
            fs::write(draft.inlet(), &bytes).unwrap();
            draft.finish().map_err(|error| error.kind())
        };
        let file = folder.path().join("out");
        assert_eq!(write(&file), Ok(()));
        assert!(fs::read(file).unwrap() == bytes);
        assert_eq!(write(Path::new("/dev/full")), Err(io::ErrorKind::StorageFull));
    }
}
