use heddle_abi::flow::PSN_WINDOW_BITS;
use rust_hdl::prelude::*;

use crate::abi::{Order, Sample, Sequence};

// The kernel cannot name it.
const _: () = assert!(PSN_WINDOW_BITS == 16);

/// How a frame with a good ICRC fits its flow's sequence, in the same clock.
#[derive(LogicBlock, Default)]
pub struct Follower {
    pub old: Signal<In, Sequence>,
    pub sample: Signal<In, Sample>,
    pub updated: Signal<Out, Sequence>,
    pub is_retransmission: Signal<Out, Bit>,
    pub is_gap: Signal<Out, Bit>,
    /// Its PSN is not the highest.
    pub lags: Signal<Out, Bit>,
    /// How far the frame is behind the highest PSN.
    lag: Signal<Local, Bits<24>>,
}

impl Logic for Follower {
    #[hdl_gen]
    fn update(&mut self) {
        self.lag.next = self.old.val().psn - self.sample.val().psn;
        self.lags.next = self.old.val().psn != self.sample.val().psn;
        self.is_retransmission.next = self.sample.val().order == Order::Reliable
            && self.old.val().known
            && !self.lag.val().get_bits::<8>(16).any();
        self.is_gap.next = self.sample.val().order != Order::Unordered
            && self.old.val().known
            && !self.old.val().open
            && self.lag.val().get_bits::<8>(16).all()
            && !self.lag.val().get_bits::<16>(0).all();
        self.updated.next = self.old.val();
        if self.sample.val().order != Order::Unordered && !self.is_retransmission.val() {
            self.updated.next.known = true;
            self.updated.next.open = self.sample.val().spans;
            self.updated.next.psn = self.sample.val().psn;
        }
    }
}
