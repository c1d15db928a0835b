//! The frames that the card answers with: CNPs, ARP replies and neighbour advertisements.

mod asker;
mod checksums;
mod framing;
mod packet;

use rust_hdl::prelude::*;

use crate::abi::CardSettings;
use crate::bundle::bundle;
use crate::frame::{Descriptor, Offer, Tag, Verdict};
use crate::parts::ShortFifo;

bundle! {
    enum Kind {
        Ipv4Cnp,
        Ipv6Cnp,
        ArpReply,
        Advertisement,
    }
}

bundle! {
    /// A reply to make. Sources and destinations are the reply's own.
    struct Request {
        src: Bits<128>,
        dst: Bits<128>,
        outer_tag: Tag,
        inner_tag: Tag,
        src_mac: Bits<48>,
        dst_mac: Bits<48>,
        src_port: Bits<16>,
        pkey: Bits<16>,
        dest_qp: Bits<24>,
        kind: Kind,
        tags: Bits<2>,
        port: Bits<1>,
        router: bool,
    }
}

bundle! {
    /// What happened to a port's replies in one clock.
    struct ReplyEvents {
        cnp_sent: bool,
        answer_sent: bool,
        lost: bool,
    }
}

bundle! {
    enum ReplyStep {
        Awaiting,
        Building,
        Summing,
        Framing,
        Sending,
    }
}

/// Makes one reply at a time, in about 30 clocks, and sends it back by the port that its cause came
/// in on. Fifteen can wait; more are lost.
#[derive(LogicBlock, Default)]
pub struct Responder {
    pub clock: Signal<In, Clock>,
    pub settings: Signal<In, CardSettings>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    /// From flow state, for the frame of seven clocks ago.
    pub notifies: Signal<In, Bit>,
    pub offers: [Signal<Out, Offer>; 2],
    pub taken: [Signal<In, Bit>; 2],
    pub events: [Signal<Out, ReplyEvents>; 2],
    pub busy: Signal<Out, Bit>,
    asker: asker::Asker,
    requests: ShortFifo<Request, 4>,
    step: DFF<ReplyStep>,
    current: DFF<Request>,
    /// Held for the whole reply, as its checksum depends on it.
    dscp: DFF<Bits<6>>,
    builder: packet::PacketBuilder,
    summer: checksums::Summer,
    framer: framing::ReplyFramer,
    offer: Signal<Local, Offer>,
    is_cnp: Signal<Local, Bit>,
    happened: Signal<Local, ReplyEvents>,
}

impl Responder {
    pub fn new() -> Self {
        Self { summer: checksums::Summer::new(), ..Default::default() }
    }
}

impl Logic for Responder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, asker, requests, builder, summer, framer);
        dff_setup!(self, clock, step, current, dscp);
        self.asker.descriptor.next = self.descriptor.val();
        self.asker.verdict.next = self.verdict.val();
        self.asker.cnp_pcp.next = self.settings.val().cnp_pcp;
        self.asker.notifies.next = self.notifies.val();
        self.requests.clear.next = false;
        self.requests.push.next = self.asker.due.val() && !self.requests.level.val().all();
        self.requests.item.next = self.asker.request.val();
        self.requests.pop.next =
            self.step.q.val() == ReplyStep::Awaiting && self.requests.valid.val();

        self.builder.request.next = self.current.q.val();
        self.builder.dscp.next = self.dscp.q.val();
        self.builder.sums.next = self.summer.sums.val();
        self.summer.run.next = self.step.q.val() == ReplyStep::Summing;
        self.summer.kind.next = self.current.q.val().kind;
        self.summer.packet.next = self.builder.packet.val().bytes;
        self.framer.load.next = self.step.q.val() == ReplyStep::Framing;
        self.framer.request.next = self.current.q.val();
        self.framer.packet.next = self.builder.packet.val();
        self.framer.length.next = self.builder.length.val();
        self.framer.advance.next = self.taken[0].val() || self.taken[1].val();

        match self.step.q.val() {
            ReplyStep::Awaiting => {
                if self.requests.valid.val() {
                    self.current.d.next = self.requests.head.val();
                    self.dscp.d.next = self.settings.val().cnp_dscp;
                    self.step.d.next = ReplyStep::Building;
                }
            }
            ReplyStep::Building => self.step.d.next = ReplyStep::Summing,
            ReplyStep::Summing => {
                if self.summer.done.val() {
                    self.step.d.next = ReplyStep::Framing;
                }
            }
            ReplyStep::Framing => self.step.d.next = ReplyStep::Sending,
            _ => {
                if (self.taken[0].val() || self.taken[1].val()) && self.framer.beat.val().last {
                    self.step.d.next = ReplyStep::Awaiting;
                }
            }
        }

        self.offer.next.beat = self.framer.beat.val();
        self.is_cnp.next = self.current.q.val().kind == Kind::Ipv4Cnp
            || self.current.q.val().kind == Kind::Ipv6Cnp;
        for port in 0..2 {
            self.offer.next.valid = self.step.q.val() == ReplyStep::Sending
                && self.current.q.val().port.index() == port;
            self.offers[port].next = self.offer.val();
            self.happened.next.cnp_sent =
                self.taken[port].val() && self.framer.beat.val().last && self.is_cnp.val();
            self.happened.next.answer_sent =
                self.taken[port].val() && self.framer.beat.val().last && !self.is_cnp.val();
            self.happened.next.lost = self.asker.due.val()
                && self.requests.level.val().all()
                && self.asker.request.val().port.index() == port;
            self.events[port].next = self.happened.val();
        }
        self.busy.next = self.step.q.val() != ReplyStep::Awaiting;
    }
}
