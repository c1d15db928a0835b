use heddle_abi::headers::{self, aeth_kind};
use heddle_abi::{Layout, icrc, opcode};
use rust_hdl::prelude::*;

use super::connect::ConnectParser;
use super::network::IpFacts;
use crate::abi::{Aeth, Bth, Connect, Nak, OpcodeTraits, Reth, Sample, Udp};
use crate::bundle::bundle;
use crate::parts::{Const, Delay, Rom, View};
use crate::rewrap::TRAILER;

/// The offset of the extension headers in a UDP datagram.
pub const EXTENSION: usize = headers::Udp::BYTES + headers::Bth::BYTES;
/// The bits from the UDP header on that the parser reads. A connection request reaches furthest.
pub const SEGMENT: usize = 8 * (super::connect::MESSAGE + headers::CmRequest::BYTES);

bundle! {
    /// What a UDP datagram says if it is taken as RoCEv2.
    struct Segment {
        udp: Udp,
        bth: Bth,
        traits: OpcodeTraits,
        /// Without the ICRC's verdict.
        sample: Sample,
        connect: Connect,
        /// Its lengths and versions are as RoCEv2 demands.
        well_formed: bool,
        /// It is not behind options or a fragment, and it ends with its frame.
        fills_frame: bool,
        /// A trailer counts toward its length.
        is_trailed: bool,
    }
}

/// Looks up an opcode, in the same clock.
#[derive(LogicBlock)]
struct Opcodes {
    pub opcode: Signal<In, Bits<8>>,
    pub traits: Signal<Out, OpcodeTraits>,
    rom: Rom<OpcodeTraits, 8>,
}

impl Default for Opcodes {
    fn default() -> Self {
        let rom = Rom::new(opcode::TRAITS.map(Layout::to_word));
        Self { opcode: Default::default(), traits: Default::default(), rom }
    }
}

impl Logic for Opcodes {
    #[hdl_gen]
    fn update(&mut self) {
        self.rom.address.next = self.opcode.val();
        self.traits.next = self.rom.data.val();
    }
}

/// Parses UDP, the BTH and its extension headers, in three clocks.
#[derive(LogicBlock, Default)]
pub struct TransportParser {
    pub clock: Signal<In, Clock>,
    pub datagram: Signal<In, Bits<SEGMENT>>,
    pub facts: Signal<In, IpFacts>,
    pub frame_length: Signal<In, Bits<14>>,
    pub segment: Signal<Out, Segment>,
    not_ready: Const<2, { aeth_kind::NOT_READY as u64 }>,
    negative: Const<2, { aeth_kind::NAK as u64 }>,
    cnp: Const<8, { opcode::CNP as u64 }>,
    least_mtu: Const<32, { headers::MIN_PATH_MTU as u64 }>,
    fixed_bytes: Const<7, { (EXTENSION + icrc::BYTES) as u64 }>,
    trailed_bytes: Const<7, { (EXTENSION + icrc::BYTES) as u64 + TRAILER }>,
    udp: View<Udp, SEGMENT, 0>,
    bth: View<Bth, SEGMENT, { headers::Udp::BYTES }>,
    aeth: View<Aeth, SEGMENT, EXTENSION>,
    reth: View<Reth, SEGMENT, EXTENSION>,
    xrc_reth: View<Reth, SEGMENT, { EXTENSION + opcode::XRCETH_BYTES }>,
    opcodes: Opcodes,
    manager: ConnectParser,
    seen: Signal<Local, Sample>,
    read: DFF<Segment>,
    traits: Signal<Local, OpcodeTraits>,
    read_bth: Signal<Local, Bth>,
    sample: Signal<Local, Sample>,
    interpreted: DFF<Segment>,
    around: Signal<Local, Bits<7>>,
    least_length: DFF<Bits<7>>,
    udp_length: Delay<Bits<16>, 2>,
    checked: DFF<Segment>,
}

impl Logic for TransportParser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, manager, read, interpreted, least_length, udp_length, checked);
        self.udp.of.next = self.datagram.val();
        self.bth.of.next = self.datagram.val();
        self.aeth.of.next = self.datagram.val();
        self.reth.of.next = self.datagram.val();
        self.xrc_reth.of.next = self.datagram.val();
        self.opcodes.opcode.next = self.bth.is.val().opcode;
        self.manager.is_trailed.next = self.facts.val().is_trailed;
        self.manager.datagram.next = self.datagram.val();
        self.udp_length.d.next = self.udp.is.val().length;

        // Every extension header is read as if it were there, while the opcode is looked up.
        self.seen.next = 0.into();
        self.seen.next.length = self.frame_length.val();
        self.seen.next.marked = self.facts.val().marked;
        self.seen.next.cnp = self.bth.is.val().opcode == self.cnp.val();
        self.seen.next.psn = self.bth.is.val().psn;
        // Of the two READ requests, XRC's has the high opcode.
        if self.bth.is.val().opcode >= 128 {
            self.seen.next.spans = self.xrc_reth.is.val().length > self.least_mtu.val();
        } else {
            self.seen.next.spans = self.reth.is.val().length > self.least_mtu.val();
        }
        if self.aeth.is.val().kind == self.not_ready.val() {
            self.seen.next.nak = Nak::NotReady;
        } else if self.aeth.is.val().kind == self.negative.val() {
            match self.aeth.is.val().code.index() {
                0 => self.seen.next.nak = Nak::OutOfSequence,
                1 => self.seen.next.nak = Nak::InvalidRequest,
                2 => self.seen.next.nak = Nak::RemoteAccess,
                3 => self.seen.next.nak = Nak::RemoteOperation,
                _ => self.seen.next.nak = Nak::Reserved,
            }
        }
        self.read.d.next.udp = self.udp.is.val();
        self.read.d.next.bth = self.bth.is.val();
        self.read.d.next.traits = self.opcodes.traits.val();
        self.read.d.next.sample = self.seen.val();
        self.read.d.next.connect = 0.into();
        self.read.d.next.is_trailed = self.facts.val().is_trailed;
        self.read.d.next.fills_frame = self.facts.val().plain
            && self.facts.val().end == bit_cast::<17, 14>(self.frame_length.val())
            && self.udp.is.val().length == self.facts.val().payload_length;
        self.read.d.next.well_formed = self.facts.val().plain
            && self.facts.val().end <= bit_cast::<17, 14>(self.frame_length.val())
            && self.udp.is.val().length == self.facts.val().payload_length
            && self.udp.is.val().length < 32768
            && !self.bth.is.val().version.any();

        self.traits.next = self.read.q.val().traits;
        self.read_bth.next = self.read.q.val().bth;
        self.sample.next = self.read.q.val().sample;
        self.sample.next.transport = self.traits.val().transport;
        self.sample.next.order = self.traits.val().order;
        if !self.traits.val().has_aeth {
            self.sample.next.nak = Nak::Absent;
        }
        if !self.traits.val().reads {
            self.sample.next.spans = false;
        }
        self.interpreted.d.next = self.read.q.val();
        self.interpreted.d.next.sample = self.sample.val();
        self.interpreted.d.next.connect = self.manager.connect.val();
        self.around.next = self.fixed_bytes.val();
        if self.read.q.val().is_trailed {
            self.around.next = self.trailed_bytes.val();
        }
        self.least_length.d.next = self.around.val()
            + bit_cast::<7, 6>(self.traits.val().extension_bytes)
            + bit_cast::<7, 2>(self.read_bth.val().pad);

        self.checked.d.next = self.interpreted.q.val();
        if self.udp_length.q.val() < bit_cast::<16, 7>(self.least_length.q.val()) {
            self.checked.d.next.well_formed = false;
        }
        self.segment.next = self.checked.q.val();
    }
}
