//! Seeded frames, actions and timings that lean toward the cases where a design goes wrong.

use std::net::{Ipv4Addr, Ipv6Addr};

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME, ROCE_PORT, cm, ether_type};
use heddle_abi::opcode::{CNP, RC_READ_REQUEST, TRAITS, XRCETH_BYTES};
use heddle_abi::sizes::BEAT_BYTES;
use heddle_abi::{Action, Class, FlowKey, Gid, Layout, Line, Psn, Qpn, icrc};
use heddle_sim::bench::{Conditions, Pacing, Stall};
use heddle_sim::traffic::{Roce, arp_request, ethernet, pause, pfc, solicitation, tagged};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

pub struct Dice(pub SmallRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.0.random_ratio(1, odds)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(..limit)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill(&mut bytes[..]);
        bytes
    }

    /// Any value of a layout.
    pub fn any<L: Layout>(&mut self) -> L {
        L::unpack(&Line(self.0.random()))
    }

    /// A value with one bit changed.
    pub fn nearly<L: Layout>(&mut self, value: L) -> L {
        let (mut line, bit) = (value.pack(), self.below(L::BITS));
        line.0[bit / 64] ^= 1 << (bit % 64);
        L::unpack(&line)
    }

    pub fn key(&mut self) -> FlowKey {
        let mut key: FlowKey = self.any();
        if !self.one_in(3) {
            [key.src, key.dst] =
                self.0.random::<[u32; 2]>().map(|ip| Gid::from(Ipv4Addr::from(ip)));
        }
        key.vlan = self.pick(&[0, key.vlan]);
        key.dest_qp = if self.one_in(10) { Qpn::MANAGEMENT } else { key.dest_qp };
        key
    }

    pub fn action(&mut self) -> Action {
        let action: Action = self.any();
        let src_port = self.pick(&[action.src_port, action.src_port, 0, 0xC000, 0xFFFF]);
        Action { drop: self.one_in(8), src_port, ..action }
    }

    fn stall(&mut self) -> Stall {
        let stalled = 1 + self.below(40) as u64;
        let periodic = Stall::Periodic { stalled, period: 3 * stalled };
        self.pick(&[Stall::Never, Stall::Random(0.1), Stall::Random(0.6), periodic])
    }

    /// Timing under which no report is lost. The buffers fill, so traffic must come in bursts.
    pub fn conditions(&mut self) -> Conditions {
        Conditions {
            receive: if self.one_in(2) {
                Pacing::Gaps(Stall::Random(0.4))
            } else {
                Pacing::LineRate
            },
            transmit: [self.stall(), self.stall()],
            dma: self.pick(&[Stall::Never, Stall::Random(0.2)]),
            seed: self.0.random(),
        }
    }

    fn length(&mut self) -> usize {
        match self.below(200) {
            0 => MIN_FRAME + self.below(MAX_FRAME - MIN_FRAME),
            1..30 => BEAT_BYTES * (1 + self.below(20)) - 5 + self.below(11),
            30..90 => 0,
            _ => self.below(300),
        }
    }

    fn opcode(&mut self) -> u8 {
        let defined = std::iter::repeat_with(|| self.0.random())
            .find(|&opcode: &u8| TRAITS[usize::from(opcode)].class != Class::RoceOther);
        let any = self.0.random();
        let common = [any, CNP, RC_READ_REQUEST, 0xAC, 0x11, 0x04, 0x24, 0x07];
        if self.one_in(2) { self.pick(&common) } else { defined.unwrap() }
    }

    /// A well-formed packet of a flow, whose PSN is near the last one or near a window's edge.
    pub fn packet(&mut self, key: &FlowKey, psn: &mut Psn) -> Roce {
        let mut packet = if key.dest_qp == Qpn::MANAGEMENT && !self.one_in(4) {
            self.management()
        } else {
            let (opcode, length) = (self.opcode(), self.length());
            let extension = self.extension(opcode);
            Roce { extension, ..Roce::new(opcode) }
                .flow(key)
                .frame_length(length.min(MAX_FRAME - 16))
        }
        .flow(key);
        let far = self.0.random();
        let odd_step = self.pick(&[0, 2, -1, -3, 65_535, 65_536, 65_537, -65_535, -65_536, far]);
        *psn = psn.plus(if self.one_in(4) { odd_step } else { 1 });

        if packet.bth.opcode != 0x64 {
            self.0.fill(&mut packet.payload[..]);
        }
        if packet.vlans.is_empty() && self.one_in(8) {
            packet.vlans.push(0);
        }
        if !packet.vlans.is_empty() && self.one_in(3) {
            packet.vlans.push(self.0.random());
        }
        let (bth, src_port) = (&mut packet.bth, self.0.random());
        [bth.solicited, bth.migration, bth.fecn, bth.becn, bth.ack_request] = self.0.random();
        (bth.reserved6, bth.reserved7, bth.pkey, bth.psn) =
            (self.0.random(), self.0.random(), self.0.random(), *psn);
        Roce {
            dscp: self.0.random(),
            ecn: self.0.random(),
            ip_id: self.0.random(),
            src_port: self.pick(&[src_port, src_port, 0, 0xC000, 0xFFFF, ROCE_PORT]),
            udp_checksum: self.one_in(2),
            padded: self.one_in(2),
            bad_icrc: self.one_in(20),
            ..packet
        }
    }

    fn extension(&mut self, opcode: u8) -> Vec<u8> {
        let traits = TRAITS[usize::from(opcode)];
        let mut bytes = self.bytes(traits.extension_bytes.into());
        if traits.has_aeth {
            bytes[0] = self.pick(&[bytes[0], 0x00, 0x1F, 0x20, 0x60, 0x61, 0x62, 0x63, 0x64]);
        } else if traits.reads {
            let at = 12 + if traits.class == Class::Xrc { XRCETH_BYTES } else { 0 };
            let one_bit = 1u32 << self.below(32);
            bytes[at..].copy_from_slice(&self.pick(&[0, 255, 256, 257, one_bit]).to_be_bytes());
        }
        bytes
    }

    fn management(&mut self) -> Roce {
        let attribute = self.pick(&[cm::REQUEST, cm::REPLY, cm::DISCONNECT, 0x14, 0x110]);
        let mut packet = Roce::cm(attribute, &self.bytes(232));
        match self.below(12) {
            0 => packet.payload[1] = self.0.random(),
            1 => packet.payload.truncate(252),
            2 => packet.bth.opcode += 1,
            _ => {}
        }
        packet
    }

    /// A solicitation or a short pause, which may be tagged, cut short or a little wrong.
    pub fn control_frame(&mut self) -> Vec<u8> {
        let (any, target): (u128, u128) = self.0.random();
        let sender = self.pick(&[any, any, any, 0, target]);
        let pauses = Vec::from_iter((0..8).map(|priority| (priority, self.below(60) as u16)));
        let mut frame = match self.below(9) {
            0..3 => arp_request(Ipv4Addr::from(sender as u32), Ipv4Addr::from(target as u32)),
            3..6 => solicitation(Ipv6Addr::from(sender), Ipv6Addr::from(target)),
            6 => pause(self.0.random()),
            _ => pfc(&Vec::from_iter(pauses.into_iter().filter(|_| self.one_in(3)))),
        };
        self.0.fill(&mut frame[6..12]);
        if self.one_in(4) {
            // Past its opcode and priorities, a changed bit would make a pause long.
            let is_pause = frame[12..14] == ether_type::MAC_CONTROL.to_be_bytes();
            let at = self.below(if is_pause { 18 } else { frame.len() });
            frame[at] ^= 1 << self.below(8);
        }
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 1, 2, 3]) {
            frame = tagged(&frame, self.pick(&ether_type::TAGS), self.0.random());
        }
        if self.one_in(8) {
            frame.truncate(MIN_FRAME + self.below(30));
        }
        frame
    }

    /// A frame of any class. Most are packets of this flow; most others are a small change to one.
    pub fn frame(&mut self, key: &FlowKey, psn: &mut Psn) -> Vec<u8> {
        let packet = self.packet(key, psn);
        let mut frame = packet.build();
        let ip = 14 + 4 * packet.vlans.len();
        for tag in (12..ip - 2).step_by(4) {
            frame[tag..tag + 2].copy_from_slice(&self.pick(&ether_type::TAGS).to_be_bytes());
            frame[tag + 2] |= self.0.random::<u8>() & 0xF0;
        }
        let ipv4 = frame[ip] >> 4 == 4;
        let udp = ip + if ipv4 { 20 } else { 40 };
        match self.below(48) {
            0..4 => {
                let icrc_at =
                    udp + usize::from(u16::from_be_bytes([frame[udp + 4], frame[udp + 5]])) - 4;
                let at = self.below(frame.len().min(udp + 32));
                frame[at] ^= 1 << self.below(8);
                let mended = icrc::compute(&frame[ip..icrc_at]);
                frame[icrc_at..][..icrc::BYTES].copy_from_slice(&mended);
            }
            4 | 5 => {
                let at = self.below(frame.len());
                frame[at] ^= 1 << self.below(8);
            }
            6 | 7 => {
                let longest = self.pick(&[4, 70, 300]);
                let trailer = 1 + self.below(longest);
                frame.extend(self.bytes(trailer));
            }
            8 => frame.truncate(frame.len() - 1 - self.below(4)),
            9 => frame.truncate(self.pick(&[1, 14, 59, 60, 61, 62, 63, 64, 65, 66, 70, 80])),
            10 => frame = tagged(&frame, self.pick(&ether_type::TAGS), self.0.random()),
            11 if ipv4 => {
                let words = 1 + self.below(10);
                frame[ip] += words as u8;
                frame.splice(udp..udp, self.bytes(4 * words));
                frame.truncate(self.pick(&[usize::MAX, udp + 4 * words + 3]));
            }
            12 if ipv4 => {
                frame[ip + 6..ip + 8].copy_from_slice(&(1u16 << self.below(16)).to_be_bytes())
            }
            13 => frame[ip + if ipv4 { 9 } else { 6 }] = self.pick(&[0, 1, 6, 6, 44, 58]),
            14 | 15 => {
                // The lengths agree with each other, but may leave no room for the headers.
                let length = self.below(64) as u16;
                let (at, header) = if ipv4 { (ip + 2, 20) } else { (ip + 4, 0) };
                frame[at..at + 2].copy_from_slice(&(header + length).to_be_bytes());
                frame[udp + 4..udp + 6].copy_from_slice(&length.to_be_bytes());
            }
            16 | 17 => {
                let others = [
                    ether_type::ROCE_V1,
                    ether_type::MAC_CONTROL,
                    0x0806,
                    ether_type::IPV4,
                    ether_type::IPV6,
                ];
                let ether_type = self.pick(&[&others[..], &ether_type::LINK_CONTROL].concat());
                frame[ip - 2..ip].copy_from_slice(&ether_type.to_be_bytes());
            }
            18 => frame = ethernet(self.0.random(), &frame),
            19 => frame[udp + 6..udp + 8].fill(self.pick(&[0xFF, 0x01])),
            20 if ipv4 => frame[ip + 10..ip + 12].fill(self.pick(&[0xFF, 0x00])),
            22 | 23 => frame[ip + if ipv4 { 8 } else { 7 }] = self.pick(&[0, 1, 2, 255]),
            21 if self.one_in(20) => frame.resize(MAX_FRAME - 1 + self.below(4), 0xEE),
            _ => {}
        }
        frame
    }
}
