//! The programs that Heddle does not bring: Yosys, Vivado and openFPGALoader.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The program that an environment variable names.
pub fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|program| !program.is_empty()).map(PathBuf::from)
}

/// A program that has been seen to start.
#[derive(Debug)]
pub struct Installed {
    /// It finds the program from any folder.
    pub path: PathBuf,
    /// The first line that it gives for its version.
    pub version: String,
}

impl Installed {
    /// Asks `program`, which is a path or a name on `PATH`, for its version.
    pub fn probe(program: &Path, version_option: &str) -> io::Result<Self> {
        let is_path = program.components().count() > 1;
        let path = if is_path { path::absolute(program)? } else { program.into() };
        let output = Command::new(&path).arg(version_option).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(Self { path, version: printed.trim().lines().next().unwrap_or_default().into() })
    }

    /// Whether the first two numbers of its version are these, or later ones.
    pub fn is_at_least(&self, oldest: (u32, u32)) -> bool {
        let mut numbers = self.version.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
        numbers.next().zip(numbers.next()).is_some_and(|release| release >= oldest)
    }
}
