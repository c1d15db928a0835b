//! A frame in the switch. A test may change what becomes of it.

use std::time::Duration;

use heddle_abi::headers::Ipv4;
use heddle_abi::spray::{Kind, Trailer};
use heddle_abi::{Fields, PortId};
use heddle_model::parse_headers;

use super::frames::{ip_sum, trailer_of};

#[derive(Clone)]
pub struct Crossing {
    pub at: Duration,
    pub from: usize,
    pub to: usize,
    /// The frames that the switch has for that host.
    pub queue: usize,
    /// It is data, and no repair.
    pub is_first_try: bool,
    pub delay: Duration,
    /// How many of it arrive.
    pub copies: usize,
    pub frame: Vec<u8>,
}

impl Crossing {
    pub fn fields(&self) -> Fields {
        parse_headers(&self.frame, PortId::Fabric).fields
    }

    pub fn trailer(&self) -> Option<Trailer> {
        trailer_of(&self.frame)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.trailer().is_some_and(|trailer| trailer.kind == kind)
    }

    pub fn lose_if(&mut self, is_lost: bool) {
        self.copies *= usize::from(!is_lost);
    }

    /// Loses it if it is the first try of a sprayed frame with such a sequence number.
    pub fn lose_once(&mut self, is_lost: impl Fn(u16) -> bool) {
        self.lose_if(self.is_first_try && self.trailer().is_some_and(|it| is_lost(it.sequence)));
    }

    /// Changes its trailer, if it has one.
    pub fn edit_trailer(&mut self, edit: impl FnOnce(&mut Trailer)) {
        if let (Some(mut trailer), Some(bytes)) = (self.trailer(), self.frame.last_chunk_mut()) {
            edit(&mut trailer);
            *bytes = trailer.to_bytes();
        }
    }

    /// Changes its IPv4 header as a router would.
    pub fn edit_ip(&mut self, edit: impl FnOnce(&mut Ipv4)) {
        let at = parse_headers(&self.frame, PortId::Fabric).offsets.ip;
        let header = &mut self.frame[at..][..Ipv4::BYTES];
        let mut ip = Ipv4 { checksum: 0, ..Ipv4::read(header).unwrap() };
        edit(&mut ip);
        header.copy_from_slice(&Ipv4 { checksum: !ip_sum(&ip.to_bytes()), ..ip }.to_bytes());
    }
}
