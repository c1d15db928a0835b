use heddle_abi::headers::{CONGESTION_EXPERIENCED, MAX_FRAME};
use rust_hdl::prelude::*;

use super::items::{Addresses, Call, Envelope};
use crate::abi::{Action, Fate, Fields, Kind, PairKey, SpraySettings};
use crate::admit::Placement;
use crate::egress::{DEPTH, QUEUE};
use crate::frame::{Chain, Descriptor, LinkHeader, Seal, Shape, Traits, Verdict};
use crate::parts::{Const, Delay};
use crate::priority::PRIORITY;
use crate::rewrap::TRAILER;

/// The clocks from a verdict to its placement.
pub const PLACING: usize = 5;

/// Picks out the frames that are the pairs' business, a frame a clock and with no delay to the others.
#[derive(LogicBlock, Default)]
pub struct Diverter {
    pub clock: Signal<In, Clock>,
    pub settings: Signal<In, SpraySettings>,
    /// The NIC's frames must go by way of the pairs, if only to stay behind earlier ones.
    pub is_active: Signal<In, Bit>,
    /// The sender can take another message.
    pub has_room: Signal<In, Bit>,
    /// That of the host port's queue for sprayed frames.
    pub depth: Signal<In, Bits<DEPTH>>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    /// One clock later: those of a message to the frame's peer.
    pub addresses: Signal<Out, Addresses>,
    /// These come [`PLACING`] clocks after the verdict.
    pub placement: Signal<In, Placement>,
    pub undiverted: Signal<Out, Placement>,
    /// A clock after that.
    pub call: Signal<Out, Call>,
    last_end: Const<14, { MAX_FRAME as u64 - TRAILER }>,
    congested: Const<2, { CONGESTION_EXPERIENCED as u64 }>,
    fields: Signal<Local, Fields>,
    link: Signal<Local, LinkHeader>,
    dst_mac: Signal<Local, Bits<48>>,
    shape: Signal<Local, Shape>,
    traits: Signal<Local, Traits>,
    action: Signal<Local, Action>,
    seal: Signal<Local, Seal>,
    chain: Signal<Local, Chain>,
    key: Signal<Local, PairKey>,
    envelope: Signal<Local, Envelope>,
    borrowed: DFF<Addresses>,
    is_behind: DFF<Bit>,
    is_diverted: Signal<Local, Bit>,
    candidate: Delay<Call, PLACING>,
    called: DFF<Call>,
}

impl Logic for Diverter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, borrowed, is_behind, candidate, called);
        self.fields.next = self.descriptor.val().fields;
        self.link.next = self.descriptor.val().link;
        self.dst_mac.next = self.link.val().dst_mac;
        self.shape.next = self.descriptor.val().shape;
        self.traits.next = self.descriptor.val().traits;
        self.action.next = self.verdict.val().action;
        self.seal.next = self.descriptor.val().seal;
        self.key.next.vlan = self.fields.val().vlan;
        self.envelope.next.tag = self.link.val().outer_tag;
        self.envelope.next.is_tagged = self.fields.val().has_vlan;
        self.envelope.next.ipv6 = self.shape.val().ipv6;
        self.envelope.next.dscp = self.fields.val().dscp;
        if self.action.val().set_dscp {
            self.envelope.next.dscp = self.action.val().dscp;
        }
        self.candidate.d.next = 0.into();
        self.candidate.d.next.seal = self.seal.val();
        self.candidate.d.next.is_named = self.verdict.val().sprays;
        self.is_behind.d.next =
            self.depth.val() > bit_cast::<DEPTH, 16>(self.settings.val().mark_depth);
        self.candidate.d.next.is_congested =
            self.traits.val().ecn == self.congested.val() || self.is_behind.q.val();
        if self.fields.val().port == 0 {
            self.key.next.local = self.fields.val().src;
            self.key.next.remote = self.fields.val().dst;
            self.envelope.next.dst_mac = self.dst_mac.val();
            self.envelope.next.src_mac = self.link.val().src_mac;
            self.candidate.d.next.is_from_nic = true;
            self.candidate.d.next.valid = self.descriptor.val().valid
                && self.verdict.val().fate == Fate::Forwarded
                && self.verdict.val().priority == self.settings.val().priority
                && self.fields.val().has_bth
                && self.shape.val().tags < 2
                && self.shape.val().end <= self.last_end.val()
                && !self.dst_mac.val().get_bit(40);
        } else {
            self.key.next.local = self.fields.val().dst;
            self.key.next.remote = self.fields.val().src;
            self.envelope.next.dst_mac = self.link.val().src_mac;
            self.envelope.next.src_mac = self.dst_mac.val();
            self.candidate.d.next.valid = self.descriptor.val().valid
                && self.verdict.val().fate == Fate::Taken
                && (self.has_room.val()
                    || self.seal.val().kind == Kind::Data
                    || self.seal.val().kind == Kind::Feedback);
        }
        self.borrowed.d.next.key = self.key.val();
        self.borrowed.d.next.envelope = self.envelope.val();
        self.addresses.next = self.borrowed.q.val();

        self.seal.next = self.candidate.q.val().seal;
        self.chain.next = self.placement.val().chain;
        self.called.d.next = self.candidate.q.val();
        self.called.d.next.node = self.placement.val().node;
        self.called.d.next.cells = self.chain.val().cells;
        self.called.d.next.may_open = self.candidate.q.val().is_named
            && self.settings.val().enabled
            && !self.settings.val().draining
            && (self.candidate.q.val().is_from_nic || self.seal.val().kind == Kind::Probe);
        // A message's cells are released as a dropped frame's are.
        self.is_diverted.next = self.candidate.q.val().valid && self.placement.val().leaves;
        if self.candidate.q.val().is_from_nic {
            self.is_diverted.next = self.candidate.q.val().valid
                && (self.is_active.val() || self.called.q.val().valid)
                && self.placement.val().queue
                    == bit_cast::<QUEUE, PRIORITY>(self.settings.val().priority);
            self.called.d.next.valid = self.is_diverted.val();
        }
        self.undiverted.next = self.placement.val();
        self.undiverted.next.valid = self.placement.val().valid && !self.is_diverted.val();
        self.call.next = self.called.q.val();
    }
}
