//! What QEMU is to a simulated card's port.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::Folder;

pub struct Nic(pub UnixStream);

impl Nic {
    pub fn plug(folder: &Folder, socket: &str) -> Self {
        let stream = UnixStream::connect(folder.path(socket)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(stream)
    }

    pub fn send(&self, frame: &[u8]) {
        (&self.0).write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat()).unwrap();
    }

    pub fn receive(&self) -> Vec<u8> {
        let mut length = [0; 4];
        (&self.0).read_exact(&mut length).unwrap();
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        (&self.0).read_exact(&mut frame).unwrap();
        frame
    }
}

impl Drop for Nic {
    /// Closing is not enough: a process that another test is starting holds a copy until its exec.
    fn drop(&mut self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}
