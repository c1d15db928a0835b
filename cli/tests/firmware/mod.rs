//! `heddle firmware verilog`, `build` and `flash`, with mocks of the vendors' programs.

mod build;
mod flash;
mod verilog;

use std::path::PathBuf;

use crate::support::{Folder, run};

const U55C: &str = include_str!("../../../firmware/boards/u55c.toml");

/// A folder in which the command finds the mocks.
struct Workshop(Folder);

impl Workshop {
    fn new() -> Self {
        Self(Folder::of("firmware").with("calls", ""))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.0.write(name, contents);
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.0.read(name)).into()
    }

    /// Standard output, or else the last line of standard error, of a run that exits with `code`.
    fn run(&self, arguments: &str, settings: &[(&str, &str)], code: i32) -> String {
        let mocks = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/firmware/mocks");
        let mut command = self.0.command(arguments);
        command.env("VIVADO", format!("{mocks}/vivado"));
        command.env("OPENFPGALOADER", format!("{mocks}/openFPGALoader"));
        command.env("CALLS", self.path("calls")).envs(settings.iter().copied());
        let (stdout, stderr) = run(&mut command, code);
        if code == 0 {
            return stdout;
        }
        assert_eq!(stdout, "");
        stderr.rsplit("heddle: error: ").next().unwrap().into()
    }
}

fn edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.into(), |text, (old, new)| {
        assert!(text.contains(old), "{old} is gone");
        text.replacen(old, new, 1)
    })
}
