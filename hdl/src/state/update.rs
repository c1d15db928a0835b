use heddle_abi::flow::PSN_WINDOW_BITS;
use heddle_abi::layout::width_of;
use rust_hdl::prelude::*;

use crate::abi::{EPOCH_BITS, Nak, Order, Record, Sample, Sequence, TICK_BITS, Transport};

/// The width of the time of a flow's last CNP.
pub const CNP_TICK: usize = width_of::<heddle_abi::Record>("last_cnp");

// The kernel cannot name it.
const _: () = assert!(PSN_WINDOW_BITS == 16);

/// A flow's record after one more frame, in the same clock.
#[derive(LogicBlock, Default)]
pub struct Update {
    pub old: Signal<In, Record>,
    pub sample: Signal<In, Sample>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub epoch: Signal<In, Bits<EPOCH_BITS>>,
    /// It leaves with a CE mark, and its sender's QP is known.
    pub congested: Signal<In, Bit>,
    /// The low bits of the time, less the ticks between CNPs.
    pub cnp_horizon: Signal<In, Bits<CNP_TICK>>,
    pub notifies: Signal<Out, Bit>,
    pub updated: Signal<Out, Record>,
    highest: Signal<Local, Sequence>,
    /// How far the frame is behind the highest PSN.
    lag: Signal<Local, Bits<24>>,
    now: Signal<Local, Bits<CNP_TICK>>,
    is_recent: Signal<Local, Bit>,
    advanced: Signal<Local, Sequence>,
}

impl Logic for Update {
    #[hdl_gen]
    fn update(&mut self) {
        self.highest.next = self.old.val().sequence;
        self.lag.next = self.highest.val().psn - self.sample.val().psn;
        self.advanced.next.known = true;
        self.advanced.next.open = self.sample.val().spans;
        self.advanced.next.psn = self.sample.val().psn;

        // Two comparisons side by side are shallower than a subtraction and then one.
        self.now.next = self.ticks.val().get_bits::<CNP_TICK>(0);
        if self.cnp_horizon.val() > self.now.val() {
            self.is_recent.next = self.old.val().last_cnp > self.cnp_horizon.val()
                || self.old.val().last_cnp <= self.now.val();
        } else {
            self.is_recent.next = self.old.val().last_cnp > self.cnp_horizon.val()
                && self.old.val().last_cnp <= self.now.val();
        }
        self.notifies.next = self.congested.val()
            && !self.is_recent.val()
            && !self.sample.val().icrc_error
            && (self.sample.val().transport == Transport::Rc
                || self.sample.val().transport == Transport::Uc
                || self.sample.val().transport == Transport::Xrc);

        self.updated.next = self.old.val();
        if self.notifies.val() {
            self.updated.next.last_cnp = self.now.val();
        }
        self.updated.next.epoch = self.epoch.val();
        if self.sample.val().icrc_error {
            self.updated.next.icrc_errors = self.old.val().icrc_errors + 1;
        } else {
            self.updated.next.packets = self.old.val().packets + 1;
            self.updated.next.bytes =
                self.old.val().bytes + bit_cast::<36, 14>(self.sample.val().length);
            self.updated.next.last_seen = self.ticks.val();
            if self.sample.val().transport != Transport::Unknown {
                self.updated.next.transport = self.sample.val().transport;
            }
            if self.sample.val().marked {
                self.updated.next.ce_marks = self.old.val().ce_marks + 1;
            }
            if self.sample.val().cnp {
                self.updated.next.cnps = self.old.val().cnps + 1;
            }
            if self.sample.val().nak == Nak::OutOfSequence {
                self.updated.next.sequence_naks = self.old.val().sequence_naks + 1;
            } else if self.sample.val().nak == Nak::NotReady {
                self.updated.next.rnr_naks = self.old.val().rnr_naks + 1;
            } else if self.sample.val().nak != Nak::Absent {
                self.updated.next.fatal_naks = self.old.val().fatal_naks + 1;
                self.updated.next.last_fatal = self.sample.val().nak;
            }

            if self.sample.val().order == Order::Reliable
                && self.highest.val().known
                && !self.lag.val().get_bits::<8>(16).any()
            {
                self.updated.next.retransmissions = self.old.val().retransmissions + 1;
            } else if self.sample.val().order != Order::Unordered {
                self.updated.next.sequence = self.advanced.val();
            }
            if self.sample.val().order != Order::Unordered
                && self.highest.val().known
                && !self.highest.val().open
                && self.lag.val().get_bits::<8>(16).all()
                && !self.lag.val().get_bits::<16>(0).all()
            {
                self.updated.next.gaps = self.old.val().gaps + 1;
            }
        }
    }
}
