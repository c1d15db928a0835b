use heddle_abi::layout::width_of;
use rust_hdl::prelude::*;

use super::follower::Follower;
use super::recency::Recency;
use super::steering::Steering;
use crate::abi::{EPOCH_BITS, Nak, ROUTE_BITS, Record, Sample, TICK_BITS, Transport};

/// The width of the time of a flow's last CNP.
pub const CNP_TICK: usize = width_of::<heddle_abi::Record>("last_cnp");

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
    pub inbound: Signal<In, Bit>,
    pub wanted_route: Signal<In, Bits<ROUTE_BITS>>,
    /// The time, less the idle gap.
    pub idle_horizon: Signal<In, Bits<TICK_BITS>>,
    pub route: Signal<Out, Bits<ROUTE_BITS>>,
    pub notifies: Signal<Out, Bit>,
    pub updated: Signal<Out, Record>,
    follower: Follower,
    last_frame: Recency<TICK_BITS>,
    last_cnp: Recency<CNP_TICK>,
    steering: Steering,
}

impl Logic for Update {
    #[hdl_gen]
    fn update(&mut self) {
        self.follower.old.next = self.old.val().sequence;
        self.follower.sample.next = self.sample.val();

        self.last_frame.stamp.next = self.old.val().last_seen;
        self.last_frame.horizon.next = self.idle_horizon.val();
        self.last_frame.now.next = self.ticks.val();
        self.steering.old.next = self.old.val().routing;
        self.steering.wanted.next = self.wanted_route.val();
        self.steering.sample.next = self.sample.val();
        self.steering.was_idle.next = !self.last_frame.is_recent.val();
        self.steering.is_retransmission.next = self.follower.is_retransmission.val();
        self.steering.lags.next = self.follower.lags.val();
        self.route.next = self.steering.route.val();

        self.last_cnp.stamp.next = self.old.val().last_cnp;
        self.last_cnp.horizon.next = self.cnp_horizon.val();
        self.last_cnp.now.next = self.ticks.val().get_bits::<CNP_TICK>(0);
        self.notifies.next = self.congested.val()
            && !self.last_cnp.is_recent.val()
            && !self.sample.val().icrc_error
            && (self.sample.val().transport == Transport::Rc
                || self.sample.val().transport == Transport::Uc
                || self.sample.val().transport == Transport::Xrc);

        self.updated.next = self.old.val();
        if self.notifies.val() {
            self.updated.next.last_cnp = self.ticks.val().get_bits::<CNP_TICK>(0);
        }
        self.updated.next.routing = self.steering.updated.val();
        self.updated.next.epoch = self.epoch.val();
        if self.sample.val().icrc_error {
            self.updated.next.icrc_errors = self.old.val().icrc_errors + 1;
        } else {
            self.updated.next.packets = self.old.val().packets + 1;
            self.updated.next.bytes =
                self.old.val().bytes + bit_cast::<34, 14>(self.sample.val().length);
            self.updated.next.inbound = self.inbound.val();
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

            self.updated.next.sequence = self.follower.updated.val();
            if self.follower.is_retransmission.val() {
                self.updated.next.retransmissions = self.old.val().retransmissions + 1;
            }
            if self.follower.is_gap.val() {
                self.updated.next.gaps = self.old.val().gaps + 1;
            }
        }
    }
}
