//! Writes Ethernet frames as pcap.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use tempfile::TempPath;

use super::pcap::{MICRO_MAGIC, NANO_MAGIC};
use super::{Linktype, Precision};

/// Major 2 and minor 4, as one little-endian word.
const VERSION: u32 = 2 | 4 << 16;
/// The most that libpcap and Wireshark accept of an Ethernet frame.
const SNAP_LENGTH: usize = 262_144;
const BUFFER_BYTES: usize = 256 << 10;

/// A pcap file that takes its name only once it is [finished](Self::finish).
pub struct Writer {
    file: BufWriter<File>,
    precision: Precision,
    /// The file's name for now and for good. A pipe or a device is written in place.
    rename: Option<(TempPath, PathBuf)>,
}

impl Writer {
    /// Starts a file that is to become `path`.
    pub fn create(path: &Path, precision: Precision) -> io::Result<Self> {
        let (file, rename) = match fs::metadata(path) {
            Ok(old) if !old.is_file() => (File::create(path)?, None),
            Ok(old) => draft(path.canonicalize()?, old.permissions())?,
            Err(_) => draft(path::absolute(path)?, Permissions::from_mode(0o666))?,
        };
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        let mut writer = Self { file, precision, rename };
        let magic = if precision == Precision::Micro { MICRO_MAGIC } else { NANO_MAGIC };
        writer.words([magic, VERSION, 0, 0, SNAP_LENGTH as u32, Linktype::ETHERNET.0 as u32])?;
        Ok(writer)
    }

    /// Adds the captured `bytes` of a frame of `length`.
    pub fn write(&mut self, time: Duration, bytes: &[u8], length: usize) -> io::Result<()> {
        let bytes = &bytes[..bytes.len().min(SNAP_LENGTH)];
        let fraction = time.subsec_nanos() / self.precision.nanoseconds();
        self.words([time.as_secs() as u32, fraction, bytes.len() as u32, length as u32])?;
        self.file.write_all(bytes)
    }

    /// Gives the file its name.
    pub fn finish(mut self) -> io::Result<()> {
        self.file.flush()?;
        self.rename.map_or(Ok(()), |(draft, path)| Ok(draft.persist(path)?))
    }

    fn words<const N: usize>(&mut self, words: [u32; N]) -> io::Result<()> {
        self.file.write_all(words.map(u32::to_le_bytes).as_flattened())
    }
}

fn draft(path: PathBuf, mode: Permissions) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let folder = path.parent().unwrap_or(&path).canonicalize()?;
    let draft =
        tempfile::Builder::new().prefix(".heddle-").permissions(mode).tempfile_in(folder)?;
    let (file, name) = draft.into_parts();
    Ok((file, Some((name, path))))
}
