//! Listening Unix sockets that clean up after themselves.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// Why a socket could not be made.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {}: {cause}", path.display())]
pub struct ListenError {
    path: PathBuf,
    cause: io::Error,
}

/// A socket's name. Dropping this removes it.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Listens at `path`, for this user alone. It replaces a socket that a dead process has left, and
/// nothing else.
pub fn listen(path: &Path) -> Result<(UnixListener, SocketFile), ListenError> {
    listen_with_mode(path, 0o600)
}

/// As [`listen`], for every user. The server must look at who calls.
pub fn listen_to_all(path: &Path) -> Result<(UnixListener, SocketFile), ListenError> {
    listen_with_mode(path, 0o666)
}

fn listen_with_mode(path: &Path, mode: u32) -> Result<(UnixListener, SocketFile), ListenError> {
    let bind = || {
        clear(path)?;
        let bound = (UnixListener::bind(path)?, SocketFile(path.into()));
        fs::set_permissions(path, Permissions::from_mode(mode))?;
        Ok(bound)
    };
    bind().map_err(|cause| ListenError { path: path.into(), cause })
}

fn clear(path: &Path) -> io::Result<()> {
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    if !found.file_type().is_socket() {
        return Err(io::Error::other("it exists, and is not a socket"));
    }
    match UnixStream::connect(path) {
        Ok(_) => Err(io::Error::other("another process listens there")),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dead_socket_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let refusal = || listen(&path).err().unwrap().to_string();

        drop(UnixListener::bind(&path).unwrap());
        let listening = listen(&path).unwrap();
        assert!(refusal().ends_with("another process listens there"));
        drop(listening);
        assert!(!path.exists());

        fs::write(&path, "notes").unwrap();
        assert!(refusal().ends_with("it exists, and is not a socket"));
        assert_eq!(fs::read(&path).unwrap(), b"notes");
    }
}
