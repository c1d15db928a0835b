//! Text, as editors save it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// What to say of a file, or of a line, in another encoding.
pub const NOT_UTF8: &str = "it is not UTF-8 text: check the name, or save the file as UTF-8";

const MIB: f64 = (1 << 20) as f64;
const UTF8_MARK: &[u8] = "\u{FEFF}".as_bytes();
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// Reads a file of up to `most` bytes of UTF-8, without its byte-order mark.
pub fn read_text(file: &Path, most: u64) -> io::Result<String> {
    String::from_utf8(read(file, most)?).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = good.split(|&byte| byte == b'\n').count();
        io::Error::new(ErrorKind::InvalidData, format!("line {line}: {NOT_UTF8}"))
    })
}

/// The same for a format that is ASCII, but whose comments may hold any bytes.
pub fn read_lossy_text(file: &Path, most: u64) -> io::Result<String> {
    Ok(String::from_utf8(read(file, most)?)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}

/// The text without its byte-order mark.
pub fn unmarked(text: &str) -> &str {
    text.trim_start_matches('\u{FEFF}')
}

/// Refuses a text of more than `most` bytes.
pub fn check_length(bytes: u64, most: u64) -> io::Result<()> {
    if bytes <= most {
        return Ok(());
    }
    let cause = format!("it may have at most {} MiB: check the name", most as f64 / MIB);
    Err(io::Error::new(ErrorKind::FileTooLarge, cause))
}

fn read(file: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(file)?, Vec::new());
    check_length(file.metadata()?.len(), most)?;
    // A pipe has no length to check beforehand.
    check_length(file.take(most + 1).read_to_end(&mut bytes)? as u64, most)?;
    if UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        return Err(io::Error::new(ErrorKind::InvalidData, "it is UTF-16: save it as UTF-8"));
    }
    if bytes.starts_with(UTF8_MARK) {
        bytes.drain(..UTF8_MARK.len());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        file
    }

    #[test]
    fn the_limit_is_exact_and_holds_for_a_stream() {
        let file = saved(b"12345");
        assert_eq!(read_text(file.path(), 5).unwrap(), "12345");
        assert_eq!(read_text(file.path(), 4).unwrap_err().kind(), ErrorKind::FileTooLarge);
        let endless = read_text(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert!(endless.to_string().contains("at most 1 MiB"), "{endless}");
    }

    #[test]
    fn a_mark_is_dropped_and_another_encoding_is_named() {
        let strict = |bytes| read_text(saved(bytes).path(), 99).unwrap_or_else(|it| it.to_string());
        assert_eq!(strict(b"\xEF\xBB\xBFa\r\n"), "a\r\n");
        assert_eq!(strict(b"a\n# caf\xE9\n"), format!("line 2: {NOT_UTF8}"));
        assert_eq!(strict(b"\xFF\xFEa\0"), "it is UTF-16: save it as UTF-8");
        assert_eq!(read_lossy_text(saved(b"a # \xE9").path(), 99).unwrap(), "a # \u{FFFD}");
    }
}
