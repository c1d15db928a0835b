use rust_hdl::prelude::*;

use super::{Kind, Request};
use crate::abi::{Fate, Fields};
use crate::frame::{Descriptor, LinkHeader, Shape, Solicitation, Tag, Verdict};
use crate::parts::Delay;
use crate::priority::PRIORITY;
use crate::state;

/// The clocks from a final verdict until flow state has said whether a CNP is due.
const WAIT: usize = state::LATENCY - 1;

/// Turns each frame around into the request for its reply, and says whether one is `due`.
#[derive(LogicBlock, Default)]
pub struct Asker {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub cnp_pcp: Signal<In, Bits<PRIORITY>>,
    pub notifies: Signal<In, Bit>,
    pub due: Signal<Out, Bit>,
    pub request: Signal<Out, Request>,
    fields: Signal<Local, Fields>,
    link: Signal<Local, LinkHeader>,
    shape: Signal<Local, Shape>,
    solicitation: Signal<Local, Solicitation>,
    outer_tag: Signal<Local, Tag>,
    inner_tag: Signal<Local, Tag>,
    turned: Delay<Request, WAIT>,
    answered: Delay<Bit, WAIT>,
}

impl Logic for Asker {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, turned, answered);
        self.fields.next = self.descriptor.val().fields;
        self.link.next = self.descriptor.val().link;
        self.shape.next = self.descriptor.val().shape;
        self.solicitation.next = self.descriptor.val().solicitation;
        self.outer_tag.next = self.link.val().outer_tag;
        self.inner_tag.next = self.link.val().inner_tag;
        self.answered.d.next =
            self.descriptor.val().valid && self.verdict.val().fate == Fate::Answered;

        self.turned.d.next.dst = self.fields.val().src;
        if self.verdict.val().fate == Fate::Answered {
            self.turned.d.next.src = self.solicitation.val().target;
            self.turned.d.next.src_mac = self.verdict.val().mac;
            self.turned.d.next.kind = Kind::Advertisement;
            if !self.shape.val().ipv6 {
                self.turned.d.next.kind = Kind::ArpReply;
                self.turned.d.next.dst = bit_cast::<128, 32>(self.solicitation.val().arp_sender);
            }
        } else {
            self.turned.d.next.src = self.fields.val().dst;
            self.turned.d.next.src_mac = self.link.val().dst_mac;
            self.outer_tag.next.pcp = self.cnp_pcp.val();
            self.inner_tag.next.pcp = self.cnp_pcp.val();
            self.turned.d.next.kind = Kind::Ipv4Cnp;
            if self.shape.val().ipv6 {
                self.turned.d.next.kind = Kind::Ipv6Cnp;
            }
        }
        self.turned.d.next.dst_mac = self.link.val().src_mac;
        self.turned.d.next.outer_tag = self.outer_tag.val();
        self.turned.d.next.inner_tag = self.inner_tag.val();
        self.turned.d.next.tags = self.shape.val().tags;
        self.turned.d.next.port = self.fields.val().port;
        self.turned.d.next.src_port = self.fields.val().src_port;
        self.turned.d.next.pkey = self.fields.val().pkey;
        self.turned.d.next.dest_qp = self.verdict.val().src_qp;
        self.turned.d.next.router = self.verdict.val().router;

        self.due.next = self.answered.q.val() || self.notifies.val();
        self.request.next = self.turned.q.val();
    }
}
