//! Files of numbers in columns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use heddle_files::{NOT_UTF8, unmarked};

use super::{Fault, MAX_MESSAGES};

const MAX_LINE_BYTES: usize = 4096;
const MAX_LINES: u64 = 4 * MAX_MESSAGES;

/// Hands `read` the fields of each line that has any. A `#` starts a comment.
pub(super) fn each(
    path: &Path,
    mut read: impl FnMut(&[&str]) -> Result<(), String>,
) -> Result<(), Fault> {
    let unreadable = |cause| Fault::Read { path: path.into(), cause };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut bytes = Vec::new();
    for line in 1..=MAX_LINES {
        bytes.clear();
        match (&mut file)
            .take(MAX_LINE_BYTES as u64)
            .read_until(b'\n', &mut bytes)
            .map_err(unreadable)?
        {
            0 => return Ok(()),
            MAX_LINE_BYTES => {
                return Err(Fault::Line {
                    line,
                    why: format!("it has {MAX_LINE_BYTES} bytes or more"),
                });
            }
            _ => {}
        }
        let content = bytes.split(|&byte| byte == b'#').next().unwrap_or_default();
        let content =
            str::from_utf8(content).map_err(|_| Fault::Line { line, why: NOT_UTF8.into() })?;
        let fields: Vec<_> = unmarked(content).split_whitespace().collect();
        if !fields.is_empty() {
            read(&fields).map_err(|why| Fault::Line { line, why })?;
        }
    }
    Err(Fault::Unfit(format!("the file has {MAX_LINES} lines or more")))
}
