//! What crosses a link. It becomes bytes only for a card or a capture.

use heddle_abi::Psn;
use heddle_model::Stored;

/// Spreads the bits of two numbers over one, as SplitMix64 does.
#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let mut x = a.wrapping_add(b.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// What switches take from a 5-tuple.
pub fn flow_hash(src: u32, dst: u32, src_port: u16, dst_port: u16) -> u32 {
    let ports = u64::from(src_port) << 16 | u64::from(dst_port);
    mix(u64::from(src) << 32 | u64::from(dst), ports) as u32
}

/// The two ends of a QP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Requester,
    Responder,
}

/// One end of one of the run's QPs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct End(pub u32);

impl End {
    pub fn new(qp: u32, role: Role) -> Self {
        Self(2 * qp + role as u32)
    }

    pub fn qp(self) -> usize {
        self.0 as usize / 2
    }

    pub fn role(self) -> Role {
        if self.0.is_multiple_of(2) { Role::Requester } else { Role::Responder }
    }

    pub fn other(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// What one end of a QP tells the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub opcode: u8,
    pub psn: Psn,
    pub payload: u16,
    /// The length in its RETH, if it has one.
    pub length: u32,
    /// How often its sender had gone back. With the PSN, this is the order of sending.
    pub attempt: u16,
    pub ack_request: bool,
    pub nak: bool,
    /// An ACK or NAK that also tells of congestion.
    pub becn: bool,
}

/// What only the ends of a path look at.
#[derive(Clone, Copy, Debug, Default)]
pub enum Body {
    /// A NIC's, for this end.
    Segment(End, Segment),
    /// A card's, whose bytes are kept beside it.
    #[default]
    Frame,
}

/// It has a cache line to itself.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Packet {
    /// The packet behind it in a queue.
    pub next: u32,
    /// The port by which it entered the switch that holds it.
    pub ingress: u32,
    pub dst: u32,
    pub hash: u32,
    pub wire_bytes: u16,
    pub class: u8,
    pub markable: bool,
    pub marked: bool,
    pub body: Body,
}

/// The packets in flight, by number.
#[derive(Default)]
pub struct Packets {
    all: Vec<Packet>,
    free: Vec<u32>,
    frames: Vec<Stored>,
}

impl Packets {
    #[inline]
    pub fn add(&mut self, packet: Packet) -> u32 {
        let Some(id) = self.free.pop() else {
            self.all.push(packet);
            return self.all.len() as u32 - 1;
        };
        self[id] = packet;
        id
    }

    pub fn add_frame(&mut self, packet: Packet, frame: &[u8]) -> u32 {
        let id = self.add(Packet { body: Body::Frame, ..packet });
        self.frames.resize_with(self.all.len(), Stored::default);
        self.frames[id as usize] = Stored::new(frame);
        id
    }

    /// The bytes of a packet whose body is a frame.
    #[inline]
    pub fn frame(&self, id: u32) -> &Stored {
        &self.frames[id as usize]
    }

    #[inline]
    pub fn remove(&mut self, id: u32) {
        self.free.push(id);
    }
}

impl std::ops::Index<u32> for Packets {
    type Output = Packet;

    #[inline]
    fn index(&self, id: u32) -> &Packet {
        &self.all[id as usize]
    }
}

impl std::ops::IndexMut<u32> for Packets {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut Packet {
        &mut self.all[id as usize]
    }
}
