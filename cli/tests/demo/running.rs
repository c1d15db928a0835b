//! A running demo, as its user has it.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{HEDDLE, http_get, signal, until};

pub struct Demo {
    child: Child,
    lines: Lines<BufReader<ChildStderr>>,
    said: Vec<String>,
    /// Its working folder, and that of its temporary files. The name needs quotes in a shell.
    folder: TempDir,
}

impl Demo {
    pub fn start(arguments: &str) -> Self {
        let folder = TempDir::with_prefix("it's ").unwrap();
        let mut command = Command::new(HEDDLE);
        command.args(["demo", "--json"]).args(arguments.split_whitespace());
        command.current_dir(&folder).env("TMPDIR", folder.path());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        Self { child, lines, said: Vec::new(), folder }
    }

    /// The first line that has this text, once it has been said.
    pub fn line_with(&mut self, text: &str) -> String {
        loop {
            if let Some(line) = self.said.iter().find(|line| line.contains(text)) {
                return line.clone();
            }
            let line = self.lines.next().unwrap_or_else(|| panic!("it ended: {:#?}", self.said));
            self.said.push(line.unwrap());
        }
    }

    /// Pastes one of the commands that it suggests into a shell, with `--json`.
    pub fn suggested(&mut self, command: &str) -> Value {
        let line = self.line_with(&format!(" {command} --")) + " --json";
        let output = Command::new("sh").args(["-c", &line]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
    }

    /// A page of the dashboard.
    pub fn get(&mut self, path: &str) -> String {
        let line = self.line_with("Dashboard: http://127.0.0.1:");
        let (host, key) = line.split_once("//").unwrap().1.split_once("/#key=").unwrap();
        http_get(host, path, &format!("Authorization: Bearer {key}\r\n"))
    }

    #[track_caller]
    pub fn wait_until(&mut self, awaited: &str, holds: impl Fn(&mut Self) -> bool) {
        until(awaited, || holds(self));
    }

    /// Sends Ctrl-C, which must end it well and leave no file. Returns its events.
    pub fn interrupt(mut self) -> Vec<Value> {
        signal(&self.child, "INT");
        let record: Value = serde_json::from_reader(self.child.stdout.take().unwrap()).unwrap();
        assert!(self.child.wait().unwrap().success());
        assert_eq!(fs::read_dir(&self.folder).unwrap().count(), 0);
        record["events"].as_array().unwrap().clone()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
