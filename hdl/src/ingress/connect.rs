use heddle_abi::headers::{self, cm};
use heddle_abi::{Qpn, opcode};
use rust_hdl::prelude::*;

use super::transport::{EXTENSION, SEGMENT};
use crate::abi::{Bth, CmDisconnect, CmReply, CmRequest, Connect, ConnectStep, Mad, Udp};
use crate::parts::{Const, View};
use crate::rewrap::TRAILER;

const MAD: usize = EXTENSION + headers::Deth::BYTES;
/// The offset of a connection manager's message in a UDP datagram.
pub const MESSAGE: usize = MAD + headers::Mad::BYTES;

/// Reads which QPs a connection manager joins or parts, in one clock.
#[derive(LogicBlock, Default)]
pub struct ConnectParser {
    pub clock: Signal<In, Clock>,
    pub datagram: Signal<In, Bits<SEGMENT>>,
    pub is_trailed: Signal<In, Bit>,
    pub connect: Signal<Out, Connect>,
    send_only: Const<8, { opcode::UD_SEND_ONLY as u64 }>,
    management_qp: Const<24, { Qpn::MANAGEMENT.0 as u64 }>,
    udp_length: Const<16, { cm::UDP_LENGTH as u64 }>,
    trailed_length: Const<16, { cm::UDP_LENGTH as u64 + TRAILER }>,
    cm_class: Const<8, { cm::CLASS as u64 }>,
    is_request: Const<16, { cm::REQUEST as u64 }>,
    is_reply: Const<16, { cm::REPLY as u64 }>,
    is_disconnect: Const<16, { cm::DISCONNECT as u64 }>,
    udp: View<Udp, SEGMENT, 0>,
    bth: View<Bth, SEGMENT, { headers::Udp::BYTES }>,
    mad: View<Mad, SEGMENT, MAD>,
    request: View<CmRequest, SEGMENT, MESSAGE>,
    reply: View<CmReply, SEGMENT, MESSAGE>,
    disconnect: View<CmDisconnect, SEGMENT, MESSAGE>,
    from_manager: DFF<Bit>,
    message: DFF<Connect>,
}

impl Logic for ConnectParser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, from_manager, message);
        self.udp.of.next = self.datagram.val();
        self.bth.of.next = self.datagram.val();
        self.mad.of.next = self.datagram.val();
        self.request.of.next = self.datagram.val();
        self.reply.of.next = self.datagram.val();
        self.disconnect.of.next = self.datagram.val();

        self.from_manager.d.next = self.bth.is.val().opcode == self.send_only.val()
            && self.bth.is.val().dest_qp == self.management_qp.val()
            && ((!self.is_trailed.val() && self.udp.is.val().length == self.udp_length.val())
                || (self.is_trailed.val()
                    && self.udp.is.val().length == self.trailed_length.val()))
            && self.mad.is.val().management_class == self.cm_class.val();

        self.message.d.next = 0.into();
        if self.mad.is.val().attribute == self.is_request.val() {
            self.message.d.next.step = ConnectStep::Request;
            self.message.d.next.id = self.request.is.val().local_id;
            self.message.d.next.qp = self.request.is.val().local_qp;
        } else if self.mad.is.val().attribute == self.is_reply.val() {
            self.message.d.next.step = ConnectStep::Reply;
            self.message.d.next.id = self.reply.is.val().remote_id;
            self.message.d.next.qp = self.reply.is.val().local_qp;
        } else if self.mad.is.val().attribute == self.is_disconnect.val() {
            self.message.d.next.step = ConnectStep::Disconnect;
            self.message.d.next.id = self.disconnect.is.val().remote_id;
            self.message.d.next.qp = self.disconnect.is.val().remote_qp;
        }

        self.connect.next = 0.into();
        if self.from_manager.q.val() {
            self.connect.next = self.message.q.val();
        }
    }
}
