//! The pcapng format.

use std::time::Duration;

use pcap_parser::{
    BOM_MAGIC, Block, EPB_MAGIC, EnhancedPacketBlock, IDB_MAGIC, InterfaceDescriptionBlock,
    OptionCode, PcapNGOption, SHB_MAGIC, SPB_MAGIC, SimplePacketBlock, parse_block_be,
    parse_block_le,
};

use super::reader::{Packet, Unit};
use super::source::Source;
use super::{Linktype, MAX_BLOCK, MAX_INTERFACES, Problem};

/// A block's type, and its length at each end.
const FRAMING_BYTES: usize = 12;
const ENHANCED_DATA_AT: usize = 28;
const SIMPLE_DATA_AT: usize = 12;
const IF_FCSLEN: OptionCode = OptionCode(13);
const EPB_FLAGS: OptionCode = OptionCode(2);
const FLAGS_FCS_LENGTH: u32 = 0xF << 5;
/// In `if_tsresol`: the rest is a power of two, not of ten.
const BINARY_RESOLUTION: u8 = 0x80;

struct Interface {
    link: Linktype,
    declares_fcs: bool,
    snap_length: u32,
    ticks_per_second: u64,
    offset_seconds: i64,
}

impl Interface {
    fn time(&self, ticks: u64) -> Duration {
        let (seconds, rest) = (ticks / self.ticks_per_second, ticks % self.ticks_per_second);
        let nanoseconds = u128::from(rest) * 1_000_000_000 / u128::from(self.ticks_per_second);
        Duration::new(seconds.saturating_add_signed(self.offset_seconds), nanoseconds as u32)
    }
}

/// What a section has said of its packets so far.
pub(super) struct Section {
    big_endian: bool,
    interfaces: Vec<Interface>,
}

impl Section {
    /// The section whose header starts with these bytes, if one does.
    #[inline]
    pub fn starting(bytes: &[u8]) -> Option<Self> {
        let &[kind, _, order, ..] = bytes.as_chunks().0 else { return None };
        let big_endian = order == BOM_MAGIC.to_be_bytes();
        (kind == SHB_MAGIC.to_le_bytes() && (big_endian || order == BOM_MAGIC.to_le_bytes()))
            .then(|| Self { big_endian, interfaces: Vec::new() })
    }

    pub fn take_header(mut self, source: &mut Source<'_>) -> Result<Self, Problem> {
        let header = self.peek_block(source)?;
        source.take(header.bytes);
        Ok(self)
    }

    pub fn peek_block(&mut self, source: &mut Source<'_>) -> Result<Unit, Problem> {
        let words = source.peek(FRAMING_BYTES)?.as_chunks().0;
        let (kind, length) = (self.word(words[0]), self.word(words[1]));
        let bytes = length as usize;
        if !(FRAMING_BYTES..=MAX_BLOCK).contains(&bytes) || !bytes.is_multiple_of(4) {
            return Err(Problem::BlockLength(length));
        }
        let block = source.peek(bytes)?;
        if block.last_chunk().map(|&word| self.word(word)) != Some(length) {
            return Err(Problem::Block(kind));
        }
        if !matches!(kind, IDB_MAGIC | EPB_MAGIC | SPB_MAGIC) {
            return Ok(Unit { bytes, packet: None });
        }
        let parse = if self.big_endian { parse_block_be } else { parse_block_le };
        let packet = match parse(block) {
            Ok((_, Block::InterfaceDescription(block))) => self.describe(&block).map(|()| None),
            Ok((_, Block::EnhancedPacket(block))) => self.enhanced(&block).map(Some),
            Ok((_, Block::SimplePacket(block))) => self.simple(&block).map(Some),
            _ => Err(Problem::Block(kind)),
        }?;
        Ok(Unit { bytes, packet })
    }

    /// The library reads neither a binary resolution nor a big-endian offset.
    fn describe(&mut self, block: &InterfaceDescriptionBlock<'_>) -> Result<(), Problem> {
        if self.interfaces.len() == MAX_INTERFACES {
            return Err(Problem::Interfaces);
        }
        let base: u64 = if block.if_tsresol & BINARY_RESOLUTION == 0 { 10 } else { 2 };
        let ticks_per_second = base.checked_pow((block.if_tsresol & !BINARY_RESOLUTION).into());
        let read = if self.big_endian { i64::from_be_bytes } else { i64::from_le_bytes };
        self.interfaces.push(Interface {
            link: block.linktype,
            declares_fcs: option(&block.options, IF_FCSLEN).is_some_and(|[length]| length != 0),
            snap_length: if block.snaplen == 0 { u32::MAX } else { block.snaplen },
            ticks_per_second: ticks_per_second.ok_or(Problem::Resolution(block.if_tsresol))?,
            offset_seconds: option(&block.options, OptionCode::IfTsoffset).map_or(0, read),
        });
        Ok(())
    }

    fn enhanced(&self, block: &EnhancedPacketBlock<'_>) -> Result<Packet, Problem> {
        let interface = self.interface(block.if_id)?;
        let flags = option(&block.options, EPB_FLAGS).map_or(0, |word| self.word(word));
        Ok(Packet {
            time: interface.time(u64::from(block.ts_high) << 32 | u64::from(block.ts_low)),
            link: interface.link,
            declares_fcs: interface.declares_fcs || flags & FLAGS_FCS_LENGTH != 0,
            captured: ENHANCED_DATA_AT..ENHANCED_DATA_AT + block.caplen as usize,
            length: block.origlen,
        })
    }

    fn simple(&self, block: &SimplePacketBlock<'_>) -> Result<Packet, Problem> {
        let interface = self.interface(0)?;
        let captured = block.data.len().min(block.origlen.min(interface.snap_length) as usize);
        Ok(Packet {
            time: Duration::ZERO,
            link: interface.link,
            declares_fcs: interface.declares_fcs,
            captured: SIMPLE_DATA_AT..SIMPLE_DATA_AT + captured,
            length: block.origlen,
        })
    }

    fn interface(&self, id: u32) -> Result<&Interface, Problem> {
        self.interfaces.get(id as usize).ok_or(Problem::Interface(id))
    }

    fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }
}

fn option<const N: usize>(options: &[PcapNGOption<'_>], code: OptionCode) -> Option<[u8; N]> {
    options.iter().find(|option| option.code == code)?.as_bytes().ok()?.try_into().ok()
}
