//! A running demo, as its user has it.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub const HEDDLE: &str = env!("CARGO_BIN_EXE_heddle");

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
        let (mut server, mut page) = (TcpStream::connect(host).unwrap(), String::new());
        write!(
            server,
            "GET {path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\n\r\n"
        )
        .unwrap();
        server.read_to_string(&mut page).unwrap();
        page
    }

    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&mut Self) -> bool) {
        let began = Instant::now();
        while !is_so(self) {
            assert!(began.elapsed() < Duration::from_secs(180), "never: {what}");
            thread::sleep(Duration::from_millis(250));
        }
    }

    /// Sends Ctrl-C, which must end it well and leave no file. Returns its events.
    pub fn interrupt(mut self) -> Vec<Value> {
        let kill = format!("kill -INT {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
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
