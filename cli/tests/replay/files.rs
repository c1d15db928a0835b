//! Capture files, read and written apart from the code under test.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use heddle_sim::traffic::Roce;

pub const ETHERNET: u32 = 1;
pub const SECOND: u64 = 1_000_000_000;
pub const LOSS: &str = "ipv4_rc_write_loss_nak";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub nanos: u64,
    pub bytes: Vec<u8>,
    pub length: usize,
}

impl Packet {
    pub fn new(nanos: u64, bytes: Vec<u8>) -> Self {
        Self { nanos, length: bytes.len(), bytes }
    }
}

/// Frames `gap` nanoseconds apart.
pub fn spaced(gap: u64, frames: impl IntoIterator<Item = Roce>) -> Vec<Packet> {
    (0..).zip(frames).map(|(index, frame)| Packet::new(index * gap, frame.build())).collect()
}

pub fn map(packets: &[Packet], change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<Packet> {
    packets.iter().map(|packet| Packet::new(packet.nanos, change(&packet.bytes))).collect()
}

/// As `tcpdump -s`.
pub fn snapped(packets: &[Packet], most: usize) -> Vec<Packet> {
    let mut packets = packets.to_vec();
    packets.iter_mut().for_each(|packet| packet.bytes.truncate(most));
    packets
}

pub fn with_fcs(frame: &[u8]) -> Vec<u8> {
    [frame, &crc32fast::hash(frame).to_le_bytes()].concat()
}

fn sample_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../sim/captures")
}

pub fn sample_file(name: &str) -> Vec<u8> {
    fs::read(sample_folder().join(name).with_extension("pcap")).unwrap()
}

pub fn sample(name: &str) -> Vec<Packet> {
    read_pcap(&sample_file(name))
}

pub fn sample_names() -> Vec<String> {
    let files = fs::read_dir(sample_folder()).unwrap().map(|entry| entry.unwrap().file_name());
    files.filter_map(|file| Some(file.to_str()?.strip_suffix(".pcap")?.to_owned())).collect()
}

pub fn read_pcap(file: &[u8]) -> Vec<Packet> {
    let read = if file[0] == 0xA1 { u32::from_be_bytes } else { u32::from_le_bytes };
    let word = |at: usize| u64::from(read(*file[at..].first_chunk().unwrap()));
    let unit = if word(0) == 0xA1B2_C3D4 { 1000 } else { 1 };
    let (mut at, mut packets) = (24, Vec::new());
    while at < file.len() {
        let bytes = file[at + 16..][..word(at + 8) as usize].to_vec();
        let (nanos, length) = (word(at) * SECOND + word(at + 4) * unit, word(at + 12) as usize);
        at += 16 + bytes.len();
        packets.push(Packet { nanos, bytes, length });
    }
    packets
}

pub fn pcap(packets: &[Packet]) -> Vec<u8> {
    Order::Little.pcap(ETHERNET, packets)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    Little,
    Big,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::Little, Self::Big];

    /// Numbers, each with its width in bytes.
    pub fn numbers(self, numbers: &[(u64, usize)]) -> Vec<u8> {
        let encode = |&(number, width): &(u64, usize)| match self {
            Self::Little => number.to_le_bytes()[..width].to_vec(),
            Self::Big => number.to_be_bytes()[8 - width..].to_vec(),
        };
        numbers.iter().flat_map(encode).collect()
    }

    fn words<const N: usize>(self, words: [u64; N]) -> Vec<u8> {
        self.numbers(&words.map(|word| (word, 4)))
    }

    /// A file with timestamps in nanoseconds.
    pub fn pcap(self, link: u32, packets: &[Packet]) -> Vec<u8> {
        let mut file = self.numbers(&[(0xA1B2_3C4D, 4), (2, 2), (4, 2), (0, 8)]);
        file.extend(self.words([65_535, link.into()]));
        for Packet { nanos, bytes, length } in packets {
            file.extend(self.words([
                nanos / SECOND,
                nanos % SECOND,
                bytes.len() as u64,
                *length as u64,
            ]));
            file.extend(bytes);
        }
        file
    }

    pub fn block(self, kind: u64, body: &[u8]) -> Vec<u8> {
        let body = padded(body);
        let length = 12 + body.len() as u64;
        [self.words([kind, length]), body, self.words([length])].concat()
    }

    pub fn section(self) -> Vec<u8> {
        self.block(0x0A0D_0D0A, &self.numbers(&[(0x1A2B_3C4D, 4), (1, 2), (0, 2), (u64::MAX, 8)]))
    }

    pub fn interface(self, link: u32, options: &[(u64, &[u8])]) -> Vec<u8> {
        let mut body = self.numbers(&[(link.into(), 2), (0, 2), (0, 4)]);
        for (code, value) in options {
            body.extend(self.numbers(&[(*code, 2), (value.len() as u64, 2)]));
            body.extend(padded(value));
        }
        self.block(1, &body)
    }

    pub fn enhanced(self, interface: u64, ticks: u64, packet: &Packet) -> Vec<u8> {
        let (captured, length) = (packet.bytes.len() as u64, packet.length as u64);
        let header = self.words([interface, ticks >> 32, ticks, captured, length]);
        self.block(6, &[&header[..], &packet.bytes].concat())
    }

    pub fn simple(self, packet: &Packet) -> Vec<u8> {
        self.block(3, &[&self.words([packet.length as u64])[..], &packet.bytes].concat())
    }

    /// A section with one Ethernet interface, whose timestamps are in microseconds.
    pub fn pcapng(self, options: &[(u64, &[u8])], packets: &[Packet]) -> Vec<u8> {
        let blocks =
            packets.iter().flat_map(|packet| self.enhanced(0, packet.nanos / 1000, packet));
        [self.section(), self.interface(ETHERNET, options), blocks.collect()].concat()
    }
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; 3][..bytes.len().next_multiple_of(4) - bytes.len()]].concat()
}
