use heddle_abi::headers::{MIN_FRAME, ether_type, pfc};
use heddle_abi::settings::{PAUSE_REFRESH_NS, PRIORITIES};
use rust_hdl::prelude::*;

use crate::abi::{Ethernet, Pfc};
use crate::bundle::bundle;
use crate::frame::{Offer, Outgoing};
use crate::parts::{Const, ReverseBytes};
use crate::pins::BEAT;
use crate::time::{Countdown, SPAN};

const PADDING: usize = BEAT - Ethernet::BITS - Pfc::BITS;

bundle! {
    header PauseFrame {
        ethernet: Ethernet,
        pfc: Pfc,
        padding: Bits<PADDING>,
    }
}

/// Offers a PFC frame a clock after the `wanted` pauses change, and again before they run out. Each
/// names the priorities that are paused, or were until now.
#[derive(LogicBlock, Default)]
pub struct Pauser {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub mac: Signal<In, Bits<48>>,
    pub wanted: Signal<In, Bits<PRIORITIES>>,
    pub offer: Signal<Out, Offer>,
    pub taken: Signal<In, Bit>,
    /// The priorities that the frame on offer names.
    pub named: Signal<Out, Bits<PRIORITIES>>,
    pub pausing: Signal<Out, Bits<PRIORITIES>>,
    group: Const<48, { pfc::MAC }>,
    mac_control: Const<16, { ether_type::MAC_CONTROL as u64 }>,
    opcode: Const<16, { pfc::OPCODE as u64 }>,
    last_byte: Const<6, { MIN_FRAME as u64 - 1 }>,
    refresh_period: Const<SPAN, { PAUSE_REFRESH_NS as u64 }>,
    told: DFF<Bits<PRIORITIES>>,
    naming: DFF<Bits<PRIORITIES>>,
    pending: DFF<Bit>,
    refresh: Countdown,
    quanta: Signal<Local, Bits<128>>,
    ethernet: Signal<Local, Ethernet>,
    pfc: Signal<Local, Pfc>,
    frame: Signal<Local, PauseFrame>,
    in_beat_order: ReverseBytes<BEAT>,
    beat: Signal<Local, Outgoing>,
}

impl Logic for Pauser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, refresh);
        dff_setup!(self, clock, told, naming, pending);
        self.refresh.elapsed.next = self.elapsed.val();
        self.refresh.span.next = self.refresh_period.val();
        self.refresh.load.next = self.pending.q.val();
        if self.pending.q.val() {
            self.pending.d.next = !self.taken.val();
        } else if self.wanted.val() != self.told.q.val()
            || (self.told.q.val().any() && !self.refresh.running.val())
        {
            self.pending.d.next = true;
            self.told.d.next = self.wanted.val();
            self.naming.d.next = self.wanted.val() | self.told.q.val();
        }
        self.named.next = self.naming.q.val();
        self.pausing.next = self.told.q.val();

        self.quanta.next = 0.into();
        for i in 0..PRIORITIES {
            self.quanta.next = self.quanta.val() << 16;
            if self.told.q.val().get_bit(i) {
                self.quanta.next = self.quanta.val() | 65535;
            }
        }
        self.ethernet.next.dst_mac = self.group.val();
        self.ethernet.next.src_mac = self.mac.val();
        self.ethernet.next.ether_type = self.mac_control.val();
        self.pfc.next.opcode = self.opcode.val();
        self.pfc.next.reserved = 0.into();
        self.pfc.next.priorities = self.naming.q.val();
        self.pfc.next.low_quanta = self.quanta.val().get_bits::<64>(64);
        self.pfc.next.high_quanta = self.quanta.val().get_bits::<64>(0);
        self.frame.next = 0.into();
        self.frame.next.ethernet = self.ethernet.val();
        self.frame.next.pfc = self.pfc.val();
        self.in_beat_order.of.next = self.frame.val().into();
        self.beat.next.data = self.in_beat_order.is.val();
        self.beat.next.last = true;
        self.beat.next.last_byte = self.last_byte.val();
        self.offer.next.beat = self.beat.val();
        self.offer.next.valid = self.pending.q.val();
    }
}
