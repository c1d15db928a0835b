//! The pcap format.

use std::time::Duration;

use pcap_parser::parse_pcap_header;

use super::reader::{Packet, Unit};
use super::source::Source;
use super::{Linktype, MAX_RECORD, Precision, Problem};

pub(super) const MICRO_MAGIC: u32 = 0xA1B2_C3D4;
pub(super) const NANO_MAGIC: u32 = 0xA1B2_3C4D;
const FILE_HEADER_BYTES: usize = 24;
const RECORD_HEADER_BYTES: usize = 16;
/// In the link type's word: its top four bits give the length of an FCS.
const FCS_LENGTH_PRESENT: u32 = 1 << 26;

/// What a file's header says of its records.
pub(super) struct Pcap {
    pub precision: Precision,
    big_endian: bool,
    link: Linktype,
    declares_fcs: bool,
    snap_length: u32,
}

impl Pcap {
    /// Whether a file's header starts with these bytes.
    #[inline]
    pub fn starts(bytes: &[u8]) -> bool {
        let is_magic = |word| matches!(word, MICRO_MAGIC | NANO_MAGIC);
        let word = bytes.first_chunk().map(|&word| u32::from_le_bytes(word));
        word.is_some_and(|word| is_magic(word) || is_magic(word.swap_bytes()))
    }

    /// Takes the file's header.
    pub fn take(source: &mut Source<'_>) -> Result<Self, Problem> {
        let bytes = source.peek(FILE_HEADER_BYTES)?;
        let (_, header) = parse_pcap_header(bytes).map_err(|_| Problem::foreign(bytes))?;
        source.take(FILE_HEADER_BYTES);
        let link = header.network.0 as u32;
        Ok(Self {
            precision: match header.is_nanosecond_precision() {
                true => Precision::Nano,
                false => Precision::Micro,
            },
            big_endian: header.is_bigendian(),
            link: Linktype((link as u16).into()),
            declares_fcs: link & FCS_LENGTH_PRESENT != 0 && link >> 28 != 0,
            snap_length: header.snaplen,
        })
    }

    /// The library gives a record's lengths only once it is whole: too late to refuse them.
    #[inline]
    pub fn peek_record(&self, source: &mut Source<'_>) -> Result<Unit, Problem> {
        let words = source.peek(RECORD_HEADER_BYTES)?.as_chunks().0;
        let read = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [seconds, fraction, captured, original] = std::array::from_fn(|at| read(words[at]));
        if captured as usize > MAX_RECORD {
            return Err(Problem::RecordLength { captured, original });
        }
        let bytes = RECORD_HEADER_BYTES + captured as usize;
        source.peek(bytes).map_err(|problem| match problem {
            // The file is not too short: the length is too long.
            Problem::CutOff if captured > original && captured > self.snap_length => {
                Problem::RecordLength { captured, original }
            }
            problem => problem,
        })?;
        let nanoseconds = u64::from(fraction) * u64::from(self.precision.nanoseconds());
        let packet = Packet {
            time: Duration::from_secs(seconds.into()) + Duration::from_nanos(nanoseconds),
            link: self.link,
            declares_fcs: self.declares_fcs,
            captured: RECORD_HEADER_BYTES..bytes,
            length: original,
        };
        Ok(Unit { bytes, packet: Some(packet) })
    }
}
