//! The ICRC check.
//!
//! Leading zeros do not disturb a CRC that starts from zero, and trailing zeros do not disturb
//! one that has reached zero. So no byte is shifted: all outside the packet is cleared, the ICRC
//! itself is inverted, and a good frame leaves zero.

use heddle_abi::{headers, icrc};
use rust_hdl::prelude::*;

use crate::bundle::{Unpack, bundle};
use crate::flips::HeaderFlips;
use crate::frame::{Beat, Shape};
use crate::packet_end::PacketEnd;
use crate::parts::{Delay, Gf2Matrix, ReverseBytes};
use crate::pins::BEAT;
use crate::rewrap::{LengthFlips, WithRewrap};

/// The variant bits lie in the first two beats.
const HEAD: usize = 2 * BEAT;
const WORDS: usize = BEAT / 32;
/// Where the prefix of ones starts in an untagged frame. Its first four bytes only cancel the
/// CRC's preset, so they are left out with it.
const PREFIX: usize = headers::Ethernet::BYTES - (icrc::PREFIX_BYTES - icrc::BYTES);

/// The bits of an untagged frame that count as ones.
fn forced(ipv6: bool) -> Constant<Bits<HEAD>> {
    let mut bytes = vec![0; PREFIX];
    bytes.resize(headers::Ethernet::BYTES, 0xFF);
    bytes.extend(icrc::variant_bits(ipv6));
    bytes.resize(HEAD / 8, 0);
    Constant::new(Bits::unpack(&|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1, 0))
}

bundle! {
    /// A beat's place in its frame.
    struct Place {
        valid: bool,
        first: bool,
        second: bool,
    }
}

/// Checks a beat a clock. Five clocks after a frame's last beat, the outputs are that frame's.
#[derive(LogicBlock)]
pub struct IcrcCheck {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    pub shape: Signal<In, Shape>,
    /// Zero if it is good. Of a wrapped frame, the source port is yet to be restored.
    pub remainder: Signal<Out, Bits<32>>,
    /// The ICRC that it carried, each byte at its offset modulo 4.
    pub carried: Signal<Out, Bits<32>>,
    forced_ipv4: Constant<Bits<HEAD>>,
    forced_ipv6: Constant<Bits<HEAD>>,
    from_prefix: Constant<Bits<BEAT>>,
    packet: PacketEnd,
    data: Delay<Bits<BEAT>, 2>,
    place: Delay<Place, 2>,
    late_shape: DFF<Shape>,
    noted_shape: DFF<Shape>,
    lengths: LengthFlips,
    unwrapping: WithRewrap,
    headers: HeaderFlips,
    in_beat_order: ReverseBytes<BEAT>,
    tag_bits: Signal<Local, Bits<7>>,
    ones: Signal<Local, Bits<HEAD>>,
    invariant: Signal<Local, Bits<BEAT>>,
    masked: DFF<Bits<BEAT>>,
    icrc_bits: Signal<Local, Bits<BEAT>>,
    folded: Signal<Local, Bits<32>>,
    icrc_part: Delay<Bits<32>, 2>,
    of_beat: Gf2Matrix<BEAT, 32>,
    beat_crc: DFF<Bits<32>>,
    late_place: Delay<Place, 2>,
    past_beat: Gf2Matrix<32, 32>,
    crc: DFF<Bits<32>>,
    gathered: DFF<Bits<32>>,
}

impl Default for IcrcCheck {
    fn default() -> Self {
        Self {
            clock: Default::default(),
            beat: Default::default(),
            shape: Default::default(),
            remainder: Default::default(),
            carried: Default::default(),
            forced_ipv4: forced(false),
            forced_ipv6: forced(true),
            from_prefix: Constant::new(Bits::mask() << (8 * PREFIX as u64)),
            packet: Default::default(),
            data: Default::default(),
            place: Default::default(),
            late_shape: Default::default(),
            noted_shape: Default::default(),
            lengths: Default::default(),
            unwrapping: Default::default(),
            headers: Default::default(),
            in_beat_order: Default::default(),
            tag_bits: Default::default(),
            ones: Default::default(),
            invariant: Default::default(),
            masked: Default::default(),
            icrc_bits: Default::default(),
            folded: Default::default(),
            icrc_part: Default::default(),
            of_beat: Gf2Matrix::new(|bit| icrc::advance(1, BEAT - bit).into()),
            beat_crc: Default::default(),
            late_place: Default::default(),
            past_beat: Gf2Matrix::new(|bit| icrc::advance(1 << bit, BEAT).into()),
            crc: Default::default(),
            gathered: Default::default(),
        }
    }
}

impl Logic for IcrcCheck {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packet, data, place, masked, icrc_part, beat_crc, late_place);
        clock!(self, clock, noted_shape, late_shape, lengths);
        dff_setup!(self, clock, crc, gathered);
        self.packet.valid.next = self.beat.val().valid;
        self.packet.first.next = self.beat.val().first;
        self.packet.end_offset.next = self.shape.val().end;
        self.data.d.next = self.beat.val().data;
        self.place.d.next.valid = self.beat.val().valid;
        self.place.d.next.first = self.beat.val().first;
        self.place.d.next.second = self.beat.val().index == 1;

        self.noted_shape.d.next = self.shape.val();
        self.lengths.shape.next = self.noted_shape.q.val();

        self.late_shape.d.next = self.noted_shape.q.val();
        self.unwrapping.patch.next = 0.into();
        self.unwrapping.rewrap.next = 0.into();
        if self.late_shape.q.val().is_trailed {
            self.unwrapping.rewrap.next = self.lengths.flips.val();
        }
        self.headers.patch.next = self.unwrapping.both.val();
        self.headers.shape.next = self.late_shape.q.val();
        self.in_beat_order.of.next = self.headers.first.val();

        self.tag_bits.next = bit_cast::<7, 2>(self.late_shape.q.val().tags) << 5;
        self.ones.next = self.forced_ipv4.val();
        if self.late_shape.q.val().ipv6 {
            self.ones.next = self.forced_ipv6.val();
        }
        self.ones.next = self.ones.val() << self.tag_bits.val();
        self.invariant.next = self.data.q.val();
        if self.place.q.val().first {
            self.invariant.next = ((self.data.q.val() ^ self.in_beat_order.is.val())
                & (self.from_prefix.val() << self.tag_bits.val()))
                | self.ones.val().get_bits::<BEAT>(0);
        } else if self.place.q.val().second {
            self.invariant.next = self.data.q.val() | self.ones.val().get_bits::<BEAT>(512);
        }
        self.masked.d.next =
            (self.invariant.val() & self.packet.covered.val()) ^ self.packet.icrc.val();

        self.icrc_bits.next = self.data.q.val() & self.packet.icrc.val();
        self.folded.next = 0.into();
        for word in 0..WORDS {
            self.folded.next = self.folded.val() | self.icrc_bits.val().get_bits::<32>(32 * word);
        }
        self.icrc_part.d.next = self.folded.val();
        self.late_place.d.next = self.place.q.val();

        self.of_beat.vector.next = self.masked.q.val();
        self.beat_crc.d.next = self.of_beat.product.val();

        self.past_beat.vector.next = self.crc.q.val();
        if self.late_place.q.val().valid {
            if self.late_place.q.val().first {
                self.crc.d.next = self.beat_crc.q.val();
                self.gathered.d.next = self.icrc_part.q.val();
            } else {
                self.crc.d.next = self.beat_crc.q.val() ^ self.past_beat.product.val();
                self.gathered.d.next = self.icrc_part.q.val() | self.gathered.q.val();
            }
        }
        self.remainder.next = self.crc.q.val();
        self.carried.next = self.gathered.q.val();
    }
}
