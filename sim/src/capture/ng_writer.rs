//! Writes Ethernet frames as pcapng.

use std::io::{self, Write};
use std::time::Duration;

use pcap_parser::{BOM_MAGIC, EPB_MAGIC, IDB_MAGIC, ISB_MAGIC, Linktype, SHB_MAGIC};

/// Major 1 and minor 0, as one little-endian word.
const VERSION: u32 = 1;
/// A block's type, and its length at each end.
const FRAMING_BYTES: usize = 12;
/// As a negative power of ten.
const NANOSECONDS: u8 = 9;

mod option {
    pub const END: u16 = 0;
    pub const COMMENT: u16 = 1;
    pub const SHB_USERAPPL: u16 = 4;
    pub const IF_NAME: u16 = 2;
    pub const IF_TSRESOL: u16 = 9;
    pub const EPB_FLAGS: u16 = 2;
    pub const ISB_IFDROP: u16 = 5;
    pub const ISB_OSDROP: u16 = 7;
}

/// Which way a frame goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Toward the host.
    Inbound = 1,
    /// Away from it.
    Outbound = 2,
}

/// A frame, and what is known of it.
#[derive(Clone, Copy, Debug)]
pub struct Sighting<'a> {
    /// Since 1970.
    pub time: Duration,
    /// Which way it goes.
    pub direction: Direction,
    /// What was captured.
    pub bytes: &'a [u8],
    /// Its whole length.
    pub length: usize,
    /// A line for Wireshark to show with it.
    pub comment: Option<&'a str>,
}

/// One section, which is whole after each call.
pub struct NgWriter<W> {
    out: W,
    snap_length: u32,
    interfaces: u32,
}

impl<W: Write> NgWriter<W> {
    /// Starts a section that keeps the first `snap_length` bytes of each frame.
    pub fn new(out: W, application: &str, snap_length: u32) -> io::Result<Self> {
        const UNKNOWN_LENGTH: u32 = u32::MAX;
        let mut writer = Self { out, snap_length, interfaces: 0 };
        let header = [BOM_MAGIC, VERSION, UNKNOWN_LENGTH, UNKNOWN_LENGTH];
        writer.block(SHB_MAGIC, &header, &[], &[(option::SHB_USERAPPL, application.as_bytes())])?;
        Ok(writer)
    }

    /// Adds an interface, and returns its number.
    pub fn interface(&mut self, name: &str) -> io::Result<u32> {
        let options = [(option::IF_NAME, name.as_bytes()), (option::IF_TSRESOL, &[NANOSECONDS])];
        self.block(IDB_MAGIC, &[Linktype::ETHERNET.0 as u32, self.snap_length], &[], &options)?;
        self.interfaces += 1;
        Ok(self.interfaces - 1)
    }

    /// Adds a frame.
    pub fn frame(&mut self, interface: u32, frame: Sighting) -> io::Result<()> {
        let bytes = &frame.bytes[..frame.bytes.len().min(self.snap_length as usize)];
        let ([high, low], flags) = (stamp(frame.time), (frame.direction as u32).to_le_bytes());
        let mut options = vec![(option::EPB_FLAGS, flags.as_slice())];
        options.extend(frame.comment.map(|text| (option::COMMENT, text.as_bytes())));
        let header = [interface, high, low, bytes.len() as u32, frame.length as u32];
        self.block(EPB_MAGIC, &header, bytes, &options)
    }

    /// Says how many frames an interface has lost so far, in its hardware and in software.
    pub fn losses(
        &mut self,
        interface: u32,
        time: Duration,
        in_hardware: u64,
        in_software: u64,
    ) -> io::Result<()> {
        let [high, low] = stamp(time);
        let [hardware, software] = [in_hardware, in_software].map(u64::to_le_bytes);
        let options = [(option::ISB_IFDROP, &hardware[..]), (option::ISB_OSDROP, &software)];
        self.block(ISB_MAGIC, &[interface, high, low], &[], &options)
    }

    /// Passes on all that has been written.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn block(
        &mut self,
        kind: u32,
        header: &[u32],
        data: &[u8],
        options: &[(u16, &[u8])],
    ) -> io::Result<()> {
        let mut body = Vec::from_iter(header.iter().flat_map(|word| word.to_le_bytes()));
        pad(&mut body, data);
        for (code, value) in options.iter().chain(&[(option::END, &[][..])]) {
            body.extend([*code, value.len() as u16].map(u16::to_le_bytes).as_flattened());
            pad(&mut body, value);
        }
        let length = ((body.len() + FRAMING_BYTES) as u32).to_le_bytes();
        let parts = [&kind.to_le_bytes(), &length, &body[..], &length];
        parts.into_iter().try_for_each(|part| self.out.write_all(part))
    }
}

/// Adds bytes, and zeros up to a whole word.
fn pad(body: &mut Vec<u8>, bytes: &[u8]) {
    body.extend(bytes);
    body.resize(body.len().next_multiple_of(size_of::<u32>()), 0);
}

fn stamp(time: Duration) -> [u32; 2] {
    let nanoseconds = time.as_nanos() as u64;
    [(nanoseconds >> u32::BITS) as u32, nanoseconds as u32]
}
