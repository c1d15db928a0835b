//! How results and failures reach the user.

mod table;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde::Serialize;

pub use table::table;

/// Standard output, in the form that the user asked for.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints a command's result: `value` as one JSON object, or `text` for people.
    pub fn print(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), Failure> {
        self.print_while_read(value, text).map(drop)
    }

    /// The same, for one result of many. Returns whether anybody still reads.
    pub fn print_while_read(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<bool, Failure> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = if self.json {
            serde_json::to_writer(&mut out, value).map_err(io::Error::from)
        } else {
            out.write_all(text().trim_end().as_bytes())
        };
        match written.and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            result => Ok(result
                .map(|()| true)
                .map_err(|error| anyhow::anyhow!("cannot print: {error}"))?),
        }
    }
}

/// A name that anybody may have chosen, with nothing in it that a terminal would obey.
pub fn plain(name: &str) -> String {
    let escape = |letter: char| {
        if letter.is_control() { letter.escape_default().to_string() } else { letter.into() }
    };
    name.chars().map(escape).collect()
}

/// Writes a line to standard error. If that is closed, nobody is there to tell.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "heddle: {message}");
}

/// Why a command failed. `?` makes any error one with exit code 1.
pub struct Failure {
    cause: anyhow::Error,
    exit_code: u8,
}

impl Failure {
    /// A failure that bad usage or bad input caused, with exit code 2.
    pub fn bad_input(cause: impl Into<anyhow::Error>) -> Self {
        Self { cause: cause.into(), exit_code: 2 }
    }

    /// Tells the user, and returns the exit code.
    pub fn report(self) -> ExitCode {
        // A library's message may quote its source already.
        let mut causes = Vec::from_iter(self.cause.chain().map(ToString::to_string));
        causes.dedup_by(|source, quoting| quoting.contains(source.as_str()));
        note(format_args!("error: {}", causes.join(": ")));
        self.exit_code.into()
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self { cause: cause.into(), exit_code: 1 }
    }
}
