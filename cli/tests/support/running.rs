//! Commands that run until they are stopped.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;

use super::{Folder, signal};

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

    /// Starts an agent on the socket `agent`. Its first line has the text `first`.
    pub fn agent(folder: &Folder, arguments: &str, first: &str) -> Self {
        let mut agent =
            Self::start(folder.heddle(&format!("agent {arguments} --socket agent")), first);
        agent.expect_later("the dashboard is at");
        agent
    }

    /// Starts `heddle card` with a control socket.
    pub fn cards(folder: &Folder, arguments: &str) -> Self {
        Self::start(folder.heddle(&format!("card --control control {arguments}")), "running")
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
        signal(&self.child, name);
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
    folder.ask(&format!("card {command} --control control"))
}
