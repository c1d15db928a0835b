//! Writes Ethernet frames as pcap.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use heddle_files::Draft;

use super::pcap::{MICRO_MAGIC, NANO_MAGIC};
use super::{Linktype, Precision};

/// Major 2 and minor 4, as one little-endian word.
const VERSION: u32 = 2 | 4 << 16;
/// The most that libpcap and Wireshark accept of an Ethernet frame.
const SNAP_LENGTH: usize = 262_144;
const BUFFER_BYTES: usize = 256 << 10;

/// A pcap file that takes its name only once it is [finished](Self::finish).
pub struct Writer {
    file: BufWriter<Draft>,
    precision: Precision,
}

impl Writer {
    /// Starts a file that is to become `path`.
    pub fn create(path: &Path, precision: Precision) -> io::Result<Self> {
        let file = BufWriter::with_capacity(BUFFER_BYTES, Draft::create(path)?);
        let mut writer = Self { file, precision };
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
    pub fn finish(self) -> io::Result<()> {
        self.file.into_inner()?.finish()
    }

    fn words<const N: usize>(&mut self, words: [u32; N]) -> io::Result<()> {
        self.file.write_all(words.map(u32::to_le_bytes).as_flattened())
    }
}
