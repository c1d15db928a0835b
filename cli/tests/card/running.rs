//! Commands that run until they are stopped, and NICs for them.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::folder::Folder;

/// Two cards on a switch, whose keys may follow.
pub const TWO_CARDS: &str = r#"
[card]
a = { host = "unix:a", fabric = "switch", pcie = "pcie" }
b = { host = "unix:b", fabric = "switch" }
[switch]
"#;

pub struct Running {
    pub child: Child,
    errors: Lines<BufReader<ChildStderr>>,
}

impl Running {
    pub fn start(command: Command, ready: &str) -> Self {
        Self::writing_to(Stdio::null(), command, ready)
    }

    pub fn writing_to(out: Stdio, mut command: Command, ready: &str) -> Self {
        let mut child = command.stdout(out).stderr(Stdio::piped()).spawn().unwrap();
        let errors = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut running = Self { child, errors };
        running.expect(ready);
        running
    }

    /// Starts `heddle card` with a control socket.
    pub fn cards(folder: &Folder, arguments: &str) -> Self {
        Self::start(folder.command(&format!("--control control {arguments}")), "running")
    }

    /// Its next line on standard error has this text. An agent's retries may fall while its card
    /// restarts, or may not, so what it says of those is passed over.
    pub fn expect(&mut self, text: &str) {
        let mut lines = self.errors.by_ref().map(Result::unwrap);
        let line =
            lines.find(|it| !it.contains("still no card: the card does not answer")).unwrap();
        assert!(line.contains(text), "{line}");
    }

    /// Some later line has it.
    pub fn expect_later(&mut self, text: &str) {
        assert!(self.errors.any(|line| line.unwrap().contains(text)), "it never said {text:?}");
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends Ctrl-C, which must end it well.
    pub fn interrupt(self) {
        self.signal("INT");
        self.succeeds();
    }

    /// Waits until it ends, which must be well. Returns the rest of its standard error.
    pub fn succeeds(mut self) -> String {
        let rest = Vec::from_iter(self.errors.by_ref().map(Result::unwrap)).join("\n");
        assert!(self.child.wait().unwrap().success(), "{rest}");
        rest
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Gives running cards a command.
pub fn order(folder: &Folder, command: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("{command} --control control --json"), 0).0).unwrap()
}

/// What QEMU is to a port.
pub struct Nic(pub UnixStream);

impl Nic {
    pub fn plug(folder: &Folder, socket: &str) -> Self {
        let stream = UnixStream::connect(folder.0.path().join(socket)).unwrap();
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
