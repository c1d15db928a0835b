use heddle_abi::headers::{self, ether_type};
use rust_hdl::prelude::*;

use super::network::PACKET;
use crate::abi::{Ethernet, VlanTag};
use crate::bundle::bundle;
use crate::frame::{Beat, LinkHeader, Tag};
use crate::parts::{Const, ReverseBytes, View};
use crate::pins::BEAT;
use crate::rewrap::TRAILER;

const UNTAGGED: usize = headers::Ethernet::BYTES;
const ONE_TAG: usize = UNTAGGED + headers::VlanTag::BYTES;
const TWO_TAGS: usize = ONE_TAG + headers::VlanTag::BYTES;

bundle! {
    /// What the Ethernet header and its tags say.
    struct Link {
        ether_type: Bits<16>,
        vlan: Bits<12>,
        tags: Bits<2>,
        says_ipv4: bool,
        says_ipv6: bool,
        /// The offset from which the IP header's length field counts.
        length_base: Bits<6>,
        /// The same, less a trailer.
        trailed_base: Bits<14>,
    }
}

bundle! {
    /// The beats that can hold headers, big-endian.
    header Window {
        first: Bits<BEAT>,
        second: Bits<BEAT>,
        third: Bits<BEAT>,
    }
}

/// Whether an EtherType announces a VLAN tag.
#[derive(LogicBlock, Default)]
struct TagTest {
    pub ether_type: Signal<In, Bits<16>>,
    pub is_tag: Signal<Out, Bit>,
    customer: Const<16, { ether_type::TAGS[0] as u64 }>,
    service: Const<16, { ether_type::TAGS[1] as u64 }>,
    legacy: Const<16, { ether_type::TAGS[2] as u64 }>,
}

impl Logic for TagTest {
    #[hdl_gen]
    fn update(&mut self) {
        self.is_tag.next = self.ether_type.val() == self.customer.val()
            || self.ether_type.val() == self.service.val()
            || self.ether_type.val() == self.legacy.val();
    }
}

/// Gathers a frame's headers and strips Ethernet and VLAN tags. Two clocks after each beat, the
/// outputs hold all that has come, and zeros for the rest.
#[derive(LogicBlock, Default)]
pub struct LinkParser {
    pub clock: Signal<In, Clock>,
    pub beat: Signal<In, Beat>,
    pub link: Signal<Out, Link>,
    pub header: Signal<Out, LinkHeader>,
    pub packet: Signal<Out, Bits<PACKET>>,
    ipv4: Const<16, { ether_type::IPV4 as u64 }>,
    ipv6: Const<16, { ether_type::IPV6 as u64 }>,
    ipv4_base: Const<6, { UNTAGGED as u64 }>,
    ipv6_base: Const<6, { (UNTAGGED + headers::Ipv6::BYTES) as u64 }>,
    trailer: Const<14, TRAILER>,
    base: Signal<Local, Bits<6>>,
    big_endian: ReverseBytes<BEAT>,
    kept_bits: Signal<Local, Bits<10>>,
    kept: Signal<Local, Bits<BEAT>>,
    ethernet: View<Ethernet, BEAT, 0>,
    outer: View<VlanTag, BEAT, UNTAGGED>,
    inner: View<VlanTag, BEAT, ONE_TAG>,
    has_outer: TagTest,
    has_inner: TagTest,
    window: DFF<Window>,
    tagging: DFF<Link>,
    untagged: View<Bits<PACKET>, { Window::BITS }, UNTAGGED>,
    one_tag: View<Bits<PACKET>, { Window::BITS }, ONE_TAG>,
    two_tags: View<Bits<PACKET>, { Window::BITS }, TWO_TAGS>,
    addresses: View<Ethernet, { Window::BITS }, 0>,
    outer_tag: View<Tag, { Window::BITS }, { UNTAGGED - 2 }>,
    inner_tag: View<Tag, { Window::BITS }, { ONE_TAG - 2 }>,
    kept_header: DFF<LinkHeader>,
    tag_bytes: Signal<Local, Bits<6>>,
    stripped: DFF<Bits<PACKET>>,
    decoded: DFF<Link>,
}

impl Logic for LinkParser {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, window, tagging);
        clock!(self, clock, stripped, kept_header, decoded);
        self.big_endian.of.next = self.beat.val().data;
        self.kept_bits.next = bit_cast::<10, 7>(self.beat.val().bytes) << 3;
        self.kept.next = !bits::<BEAT>(0);
        self.kept.next = self.big_endian.is.val() & !(self.kept.val() >> self.kept_bits.val());
        if self.beat.val().valid {
            if self.beat.val().first {
                self.window.d.next = 0.into();
                self.window.d.next.first = self.kept.val();
            } else if self.beat.val().index == 1 {
                self.window.d.next.second = self.kept.val();
            } else if self.beat.val().index == 2 {
                self.window.d.next.third = self.kept.val();
            }
        }

        self.ethernet.of.next = self.big_endian.is.val();
        self.outer.of.next = self.big_endian.is.val();
        self.inner.of.next = self.big_endian.is.val();
        self.has_outer.ether_type.next = self.ethernet.is.val().ether_type;
        self.has_inner.ether_type.next = self.outer.is.val().ether_type;
        if self.beat.val().valid && self.beat.val().first {
            self.tagging.d.next = 0.into();
            self.tagging.d.next.ether_type = self.ethernet.is.val().ether_type;
            if self.has_outer.is_tag.val() {
                self.tagging.d.next.vlan = self.outer.is.val().vlan;
                self.tagging.d.next.tags = 1.into();
                self.tagging.d.next.ether_type = self.outer.is.val().ether_type;
                if self.has_inner.is_tag.val() {
                    self.tagging.d.next.tags = 2.into();
                    self.tagging.d.next.ether_type = self.inner.is.val().ether_type;
                }
            }
        }

        self.untagged.of.next = self.window.q.val().into();
        self.one_tag.of.next = self.window.q.val().into();
        self.two_tags.of.next = self.window.q.val().into();
        match self.tagging.q.val().tags.index() {
            0 => self.stripped.d.next = self.untagged.is.val(),
            1 => self.stripped.d.next = self.one_tag.is.val(),
            _ => self.stripped.d.next = self.two_tags.is.val(),
        }
        self.packet.next = self.stripped.q.val();

        self.addresses.of.next = self.window.q.val().into();
        self.outer_tag.of.next = self.window.q.val().into();
        self.inner_tag.of.next = self.window.q.val().into();
        self.kept_header.d.next = 0.into();
        self.kept_header.d.next.dst_mac = self.addresses.is.val().dst_mac;
        self.kept_header.d.next.src_mac = self.addresses.is.val().src_mac;
        if self.tagging.q.val().tags != 0 {
            self.kept_header.d.next.outer_tag = self.outer_tag.is.val();
            self.kept_header.d.next.pcp = self.outer_tag.is.val().pcp;
        }
        if self.tagging.q.val().tags == 2 {
            self.kept_header.d.next.inner_tag = self.inner_tag.is.val();
        }
        self.header.next = self.kept_header.q.val();

        self.tag_bytes.next = bit_cast::<6, 2>(self.tagging.q.val().tags) << 2;
        self.decoded.d.next = self.tagging.q.val();
        self.decoded.d.next.says_ipv4 = self.tagging.q.val().ether_type == self.ipv4.val();
        self.base.next = self.ipv4_base.val() + self.tag_bytes.val();
        if self.tagging.q.val().ether_type == self.ipv6.val() {
            self.decoded.d.next.says_ipv6 = true;
            self.base.next = self.ipv6_base.val() + self.tag_bytes.val();
        }
        self.decoded.d.next.length_base = self.base.val();
        self.decoded.d.next.trailed_base = bit_cast::<14, 6>(self.base.val()) - self.trailer.val();
        self.link.next = self.decoded.q.val();
    }
}
