//! Runs the binary in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{HEDDLE, run};

/// A folder, and the subcommand that runs in it.
pub struct Folder(pub TempDir, &'static str);

impl Folder {
    pub fn of(subcommand: &'static str) -> Self {
        Self(TempDir::new().unwrap(), subcommand)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Makes the file's folders too.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names of all that it holds, in order.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap().map(Result::unwrap);
        let mut names = Vec::from_iter(entries.map(|it| it.file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// Any program, to be run here.
    pub fn program(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    /// Any subcommand.
    pub fn heddle(&self, arguments: &str) -> Command {
        self.program(HEDDLE, arguments)
    }

    /// Its own subcommand.
    pub fn command(&self, arguments: &str) -> Command {
        self.heddle(&format!("{} {arguments}", self.1))
    }

    /// Standard output and standard error of a run that exits with `code`.
    #[track_caller]
    pub fn run(&self, arguments: &str, code: i32) -> (String, String) {
        run(&mut self.command(arguments), code)
    }

    /// The result of a run that succeeds.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ask(&format!("{} {arguments}", self.1))
    }

    /// The same for any subcommand.
    #[track_caller]
    pub fn ask(&self, arguments: &str) -> Value {
        serde_json::from_str(&run(self.heddle(arguments).arg("--json"), 0).0).unwrap()
    }

    /// The message with which bad input is refused.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.run(arguments, 2);
        assert_eq!(stdout, "");
        stderr
    }

    /// The lines that tshark prints of a capture, with no settings of the user's.
    #[track_caller]
    pub fn tshark<'a>(
        &self,
        file: &str,
        options: impl IntoIterator<Item = &'a str>,
    ) -> Vec<String> {
        let mut tshark = self.program("tshark", "-n -T fields -r");
        tshark.env("WIRESHARK_CONFIG_DIR", self.0.path()).arg(file).args(options);
        run(&mut tshark, 0).0.lines().map(String::from).collect()
    }
}
