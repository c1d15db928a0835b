//! Runs the binary in a folder of its own.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder, and the subcommand that runs in it.
pub struct Folder(pub TempDir, &'static str);

impl Folder {
    pub fn of(subcommand: &'static str) -> Self {
        Self(TempDir::new().unwrap(), subcommand)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
        command.current_dir(&self.0).arg(self.1).args(arguments.split_whitespace());
        command
    }

    /// Standard output and standard error of a run that exits with `code`.
    pub fn run(&self, arguments: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{stderr}");
        (stdout, stderr)
    }

    /// The message with which bad input is refused.
    pub fn refusal(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.run(arguments, 2);
        assert_eq!(stdout, "");
        stderr
    }
}
