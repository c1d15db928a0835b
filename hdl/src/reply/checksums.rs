use heddle_abi::headers::{self, protocol};
use heddle_abi::icrc;
use rust_hdl::prelude::*;

use super::Kind;
use super::packet::PACKET;
use crate::bundle::bundle;
use crate::parts::{Const, Gf2Matrix, Parameter, ReverseBytes, Rom};

const WORDS: usize = PACKET / 32;
/// What the ICMPv6 pseudo-header adds beside the addresses: the length and the protocol.
const PSEUDO_HEADER: u64 =
    (headers::Discovery::BYTES + headers::MacOption::BYTES) as u64 + protocol::ICMPV6 as u64;

// The kernel cannot name it.
const _: () = assert!(WORDS == 20);

bundle! {
    /// A reply's checksums. They are zero until they are `done`.
    struct Sums {
        /// Of the IPv4 header, or of the ICMPv6 message.
        checksum: Bits<16>,
        /// With its first byte on the wire highest.
        icrc: Bits<32>,
    }
}

bundle! {
    /// A word of the ICRC's variant bits.
    struct VariantPlace {
        word: Bits<5>,
        ipv6: bool,
    }
}

/// Works through a packet a word a clock, while it is told to `run`, and is `done` after 24 clocks.
#[derive(LogicBlock, Default)]
pub struct Summer {
    pub clock: Signal<In, Clock>,
    pub run: Signal<In, Bit>,
    pub kind: Signal<In, Kind>,
    pub packet: Signal<In, Bits<PACKET>>,
    pub sums: Signal<Out, Sums>,
    pub done: Signal<Out, Bit>,
    pseudo_header: Const<18, PSEUDO_HEADER>,
    /// The CRC's register after the prefix of ones.
    preset: Parameter<32>,
    index: DFF<Bits<5>>,
    place: Signal<Local, VariantPlace>,
    variant: Rom<Bits<32>, { VariantPlace::BITS }>,
    picked: Signal<Local, Bits<32>>,
    word: DFF<Bits<32>>,
    variant_bits: DFF<Bits<32>>,
    in_icrc: DFF<Bit>,
    in_checksum: DFF<Bit>,
    first_byte_lowest: ReverseBytes<32>,
    past_word: Gf2Matrix<32, 32>,
    crc: DFF<Bits<32>>,
    first_byte_highest: ReverseBytes<32>,
    addend: Signal<Local, Bits<32>>,
    sum: DFF<Bits<18>>,
    finished: DFF<Bit>,
    results: DFF<Sums>,
}

impl Summer {
    pub fn new() -> Self {
        let variant_word = |place: usize| {
            let (bits, at) = (icrc::variant_bits(place >> 5 == 1), 4 * (place & 31));
            (at..at + 4).fold(0, |word, byte| word << 8 | u64::from(*bits.get(byte).unwrap_or(&0)))
        };
        Self {
            // Half of the prefix cancels the preset of ones.
            preset: Parameter::new(icrc::advance(u32::MAX, 32)),
            variant: Rom::new((0..).map(variant_word)),
            past_word: Gf2Matrix::new(|bit| icrc::advance(1 << bit, 32).into()),
            ..Default::default()
        }
    }
}

impl Logic for Summer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, word, variant_bits, in_icrc, in_checksum);
        dff_setup!(self, clock, index, crc, sum, finished, results);
        self.picked.next = 0.into();
        for i in 0..WORDS {
            if self.index.q.val().index() == i {
                self.picked.next = self.packet.val().get_bits::<32>(32 * (19 - i));
            }
        }
        self.word.d.next = self.picked.val();
        self.place.next.word = self.index.q.val();
        self.place.next.ipv6 = self.kind.val() != Kind::Ipv4Cnp;
        self.variant.address.next = self.place.val().into();
        self.variant_bits.d.next = self.variant.data.val();
        // The ICRC covers all before it. The checksum covers an IPv4 header, or IPv6 from its addresses.
        if self.kind.val() == Kind::Ipv4Cnp {
            self.in_icrc.d.next = self.run.val() && self.index.q.val() < 14;
            self.in_checksum.d.next = self.run.val() && self.index.q.val() < 5;
        } else {
            self.in_icrc.d.next = self.run.val() && self.index.q.val() < 19;
            self.in_checksum.d.next = self.index.q.val() >= 2 && self.index.q.val() < 18;
        }

        self.first_byte_lowest.of.next = self.word.q.val() | self.variant_bits.q.val();
        self.past_word.vector.next = self.crc.q.val() ^ self.first_byte_lowest.is.val();
        if self.in_icrc.q.val() {
            self.crc.d.next = self.past_word.product.val();
        }
        // Once the words are over, adding nothing folds the carries back in.
        self.addend.next = 0.into();
        if self.in_checksum.q.val() {
            self.addend.next = self.word.q.val();
        }
        self.sum.d.next = bit_cast::<18, 16>(self.sum.q.val().get_bits::<16>(0))
            + bit_cast::<18, 2>(self.sum.q.val().get_bits::<2>(16))
            + bit_cast::<18, 16>(self.addend.val().get_bits::<16>(0))
            + bit_cast::<18, 16>(self.addend.val().get_bits::<16>(16));

        self.first_byte_highest.of.next = !self.crc.q.val();
        if self.index.q.val() == 23 {
            self.finished.d.next = true;
            self.results.d.next.checksum = !self.sum.q.val().get_bits::<16>(0);
            self.results.d.next.icrc = self.first_byte_highest.is.val();
        } else {
            self.index.d.next = self.index.q.val() + 1;
        }
        if !self.run.val() {
            self.index.d.next = 0.into();
            self.finished.d.next = false;
            self.results.d.next = 0.into();
            self.crc.d.next = self.preset.val();
            self.sum.d.next = self.pseudo_header.val();
            if self.kind.val() == Kind::Ipv4Cnp {
                self.sum.d.next = 0.into();
            }
        }
        self.sums.next = self.results.q.val();
        self.done.next = self.finished.q.val();
    }
}
