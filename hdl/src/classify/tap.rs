use heddle_abi::headers::ether_type;
use heddle_abi::policy::TAP_WORDS;
use rust_hdl::prelude::*;

use crate::abi::{Fields, Taps};
use crate::bundle::bundle;
use crate::parts::{Const, Delay};
use crate::policy::LATENCY;

// The kernel cannot name it.
const _: () = assert!(TAP_WORDS == 6);

bundle! {
    /// What the host's registers tell the [`Tap`].
    struct TapOrder {
        word: Bits<64>,
        /// The word is the match's next.
        pushes: bool,
        clears: bool,
        open: Taps,
    }
}

/// Says of a frame a clock whether the host wants it whatever the rules are, with their latency.
#[derive(LogicBlock, Default)]
pub struct Tap {
    pub clock: Signal<In, Clock>,
    pub order: Signal<In, TapOrder>,
    pub fields: Signal<In, Fields>,
    pub takes: Signal<Out, Bit>,
    lldp: Const<16, { ether_type::LLDP as u64 }>,
    open: Signal<Local, Taps>,
    /// The match's value, and then its mask.
    words: [DFF<Bits<64>>; 2 * TAP_WORDS],
    key: Signal<Local, Bits<{ 64 * TAP_WORDS }>>,
    difference: Signal<Local, Bits<64>>,
    differing_words: Signal<Local, Bits<TAP_WORDS>>,
    differing: DFF<Bits<TAP_WORDS>>,
    was_open: DFF<Bit>,
    is_lldp: DFF<Bit>,
    taken: Delay<Bit, { LATENCY - 1 }>,
}

impl Logic for Tap {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, differing, was_open, is_lldp, taken);
        for i in 0..12 {
            self.words[i].clock.next = self.clock.val();
            self.words[i].d.next = self.words[i].q.val();
        }
        if self.order.val().clears {
            for i in 0..12 {
                self.words[i].d.next = 0.into();
            }
        } else if self.order.val().pushes {
            for i in 0..11 {
                self.words[i].d.next = self.words[i + 1].q.val();
            }
            self.words[11].d.next = self.order.val().word;
        }

        self.key.next = bit_cast::<{ 64 * TAP_WORDS }, { Fields::BITS }>(self.fields.val().into());
        self.differing_words.next = 0.into();
        for i in 0..6 {
            self.difference.next = (self.key.val().get_bits::<64>(64 * i) ^ self.words[i].q.val())
                & self.words[i + 6].q.val();
            self.differing_words.next =
                self.differing_words.val().replace_bit(i, self.difference.val().any());
        }
        self.differing.d.next = self.differing_words.val();
        self.open.next = self.order.val().open;
        self.was_open.d.next = self.open.val().matching;
        self.is_lldp.d.next =
            self.open.val().lldp && self.fields.val().ether_type == self.lldp.val();
        self.taken.d.next =
            self.is_lldp.q.val() || (self.was_open.q.val() && !self.differing.q.val().any());
        self.takes.next = self.taken.q.val();
    }
}
