//! The TCP connection on which two ends set up their QPs. It carries lines of JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sideway::ibverbs::device_context::Mtu;

use crate::runtime::Rumour;
use crate::verbs::Endpoint;

/// The version of all that two ends say to each other.
pub const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 1 << 20;

/// Each end's first line.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub heddle: u32,
    /// What deadlock reports call its process.
    pub name: String,
    pub lanes: usize,
    /// Its user chose the number of lanes.
    pub insists: bool,
    pub mtu: Mtu,
    pub reads: u8,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// The sender has a new QP for this lane. An end that has an older one replaces it.
    Offer { lane: usize, generation: u32, endpoint: Endpoint },
    /// That QP can receive.
    Connected { lane: usize, generation: u32 },
    /// What the sender's card has seen of the packets that came to this QP.
    Marks { qp: u32, packets: u64, ce_marks: u64 },
    /// Who waits for whom, as far as the sender knows.
    Waits(Vec<Rumour>),
    /// The sender has taken this many records, and is closing: for a `cause`, if not by choice.
    Goodbye { taken: u64, cause: Option<String> },
}

pub fn write(mut stream: &TcpStream, line: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(line)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub fn read<T: DeserializeOwned>(stream: &mut BufReader<TcpStream>) -> io::Result<T> {
    let mut line = Vec::new();
    stream.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}
