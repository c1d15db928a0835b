//! Capture files: [`Reader`] streams their records, a [`Decoder`] finds the Ethernet frame in each,
//! and [`Writer`] and [`NgWriter`] write frames back.

mod error;
mod frame;
mod mirror;
mod ng_writer;
mod pcap;
mod pcapng;
mod reader;
mod source;
mod writer;

use std::time::Duration;

pub use error::{CaptureError, Problem};
pub use frame::{Decoder, Frame, Wrapped};
pub use ng_writer::{Direction, NgWriter, Sighting};
pub use pcap_parser::Linktype;
pub use reader::Reader;
pub use writer::Writer;

/// The most bytes that a record may hold: twice the largest packet that Linux offloads.
pub const MAX_RECORD: usize = 1 << 20;
/// The longest pcapng block.
pub const MAX_BLOCK: usize = 16 << 20;
/// The most interfaces in a pcapng section.
pub const MAX_INTERFACES: usize = 1 << 16;

/// A packet as a capture holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// When it was captured, since 1970.
    pub time: Duration,
    /// Which header it starts with.
    pub link: Linktype,
    /// The file says that it ends with an FCS.
    pub declares_fcs: bool,
    /// What was captured.
    pub bytes: &'a [u8],
    /// Its length before the capture cut it, which is never less than what was captured.
    pub length: usize,
}

/// The unit of a pcap file's timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Microseconds.
    Micro,
    /// Nanoseconds.
    Nano,
}

impl Precision {
    fn nanoseconds(self) -> u32 {
        match self {
            Self::Micro => 1000,
            Self::Nano => 1,
        }
    }
}
