//! Finding and running a vendor's program.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::BitstreamError;
use crate::installed::{Installed, named_by};

/// How to find a vendor's program.
pub(super) struct Wanted {
    pub name: &'static str,
    /// The environment variable that can name it.
    pub variable: &'static str,
    pub version_option: &'static str,
    pub advice: &'static str,
}

/// One that has been found.
#[derive(Debug)]
pub(super) struct Program {
    name: &'static str,
    pub installed: Installed,
}

impl Wanted {
    pub fn find(self) -> Result<Program, BitstreamError> {
        let Self { name, variable, version_option, advice } = self;
        let program = named_by(variable).unwrap_or_else(|| name.into());
        match Installed::probe(&program, version_option) {
            Ok(installed) => Ok(Program { name, installed }),
            Err(source) => Err(BitstreamError::NoTool { program, advice, source }),
        }
    }
}

impl Program {
    /// Runs it in `folder`, with all that it prints passed on to standard error.
    pub fn run(&self, folder: &Path, arguments: &[&str]) -> Result<(), BitstreamError> {
        let run = || -> io::Result<_> {
            let (printed, printer) = io::pipe()?;
            let mut child = Command::new(&self.installed.path)
                .args(arguments)
                .current_dir(folder)
                .stdin(Stdio::null())
                .stdout(printer.try_clone()?)
                .stderr(printer)
                .spawn()?;
            let first_error = relay(printed);
            Ok((child.wait()?, first_error))
        };
        let cause = match run() {
            Ok((status, _)) if status.success() => return Ok(()),
            Ok((status, first_error)) => first_error.unwrap_or_else(|| status.to_string()),
            Err(error) => error.to_string(),
        };
        Err(self.failure(cause))
    }

    pub fn failure(&self, cause: String) -> BitstreamError {
        BitstreamError::Failed { tool: self.name, cause }
    }
}

/// Passes on every line, and returns the first that reports an error.
fn relay(printed: impl io::Read) -> Option<String> {
    let mut first_error = None;
    for line in BufReader::new(printed).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // A closed terminal must not stop a write to the flash halfway.
        let _ = writeln!(io::stderr(), "{line}");
        let error = ["ERROR: ", "Error: "].iter().find_map(|mark| line.strip_prefix(mark));
        first_error = first_error.or(error.map(|error| error.trim().to_owned()));
    }
    first_error
}
