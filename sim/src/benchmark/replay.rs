//! `heddle replay` on the model beside `tshark`, each as a process that reads the same capture.

use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use heddle_abi::{Psn, Qpn};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::{BenchmarkError, usage};
use crate::capture::{Precision, Writer};
use crate::traffic::Roce;

/// What tshark would have to print for a count of each flow.
const TSHARK_FIELDS: [&str; 4] = ["ip.src", "ip.dst", "infiniband.bth.destqp", "frame.len"];
const SEND_ONLY: &[u8] = &[0x04];
const WRITE_IN_THREE: &[u8] = &[0x06, 0x07, 0x08];
const WHOLE: usize = usize::MAX;

/// Connections that each send a message, in random turns, and get an acknowledgement.
struct Shape {
    name: &'static str,
    connections: u32,
    opcodes: &'static [u8],
    payload: usize,
    snap_length: usize,
}

const fn shape(
    name: &'static str,
    connections: u32,
    opcodes: &'static [u8],
    payload: usize,
    snap_length: usize,
) -> Shape {
    Shape { name, connections, opcodes, payload, snap_length }
}

const SHAPES: [Shape; 5] = [
    shape("8-byte SENDs, 32 flows", 16, SEND_ONLY, 8, WHOLE),
    shape("8-byte SENDs, 100,000 flows", 50_000, SEND_ONLY, 8, WHOLE),
    shape("1 KB packets, 2,000 flows", 1000, WRITE_IN_THREE, 1024, WHOLE),
    shape("4 KB packets, 128 flows", 64, WRITE_IN_THREE, 4096, WHOLE),
    shape("4 KB packets cut to 128 bytes, 2,000 flows", 1000, WRITE_IN_THREE, 4096, 128),
];
const LARGE: Shape = shape("1 KB packets, 100,000 flows", 50_000, WRITE_IN_THREE, 1024, WHOLE);
/// The large capture has this many times the frames of the others: 2 GB at the default.
const LARGE_FACTOR: u64 = 5;

/// Both programs' wall times on one capture.
#[derive(Clone, Debug, Serialize)]
pub struct Race {
    /// What is in the capture.
    pub name: &'static str,
    /// The median of three runs.
    pub heddle_s: f64,
    /// One run.
    pub tshark_s: f64,
}

/// The results.
#[derive(Clone, Debug, Serialize)]
pub struct Replay {
    /// The frames of each race.
    pub frames: u64,
    /// One for each kind of capture.
    pub races: Vec<Race>,
    /// The size of the large capture.
    pub large_bytes: u64,
    /// The most memory that its replay held.
    pub peak_bytes: u64,
}

/// Times the program `heddle`. `progress` is told each step, and the share of the work before it.
pub fn measure(
    heddle: &Path,
    frames: u64,
    mut progress: impl FnMut(&str, f64),
) -> Result<Replay, BenchmarkError> {
    let folder = heddle_files::Scratch::new().map_err(BenchmarkError::Replay)?;
    let file = folder.path().join("capture.pcap");
    let (mut replay, mut tshark) = (Command::new(heddle), Command::new("tshark"));
    replay.args(["replay", "--engine", "model"]).arg(&file);
    tshark.args(["-T", "fields"]).args(TSHARK_FIELDS.iter().flat_map(|field| ["-e", field]));
    tshark.arg("-r").arg(&file);

    let mut run = || {
        let mut races = Vec::new();
        let share = |done: usize| done as f64 / (SHAPES.len() + 1) as f64;
        for shape in &SHAPES {
            progress(shape.name, share(races.len()));
            shape.write(&file, frames)?;
            let mut ours = [time(&mut replay)?, time(&mut replay)?, time(&mut replay)?];
            ours.sort_by(f64::total_cmp);
            races.push(Race { name: shape.name, heddle_s: ours[1], tshark_s: time(&mut tshark)? });
        }
        progress(LARGE.name, share(races.len()));
        LARGE.write(&file, LARGE_FACTOR * frames)?;
        let (large_bytes, peak_bytes) = (file.metadata()?.len(), peak(replay.arg("--json"))?);
        Ok(Replay { frames, races, large_bytes, peak_bytes })
    };
    run().map_err(BenchmarkError::Replay)
}

fn time(command: &mut Command) -> io::Result<f64> {
    let (began, program) = (Instant::now(), command.get_program().display().to_string());
    match command.stdout(Stdio::null()).stderr(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(began.elapsed().as_secs_f64()),
        Ok(status) => Err(io::Error::other(format!("{program} ended with {status}"))),
        Err(cause) => Err(io::Error::other(format!("cannot run {program}: {cause}"))),
    }
}

/// A replay has done its work when it prints, and cannot end while its report is unread.
fn peak(replay: &mut Command) -> io::Result<u64> {
    let mut child = replay.stdout(Stdio::piped()).spawn()?;
    let printing = child.stdout.as_mut().expect("it is piped").read_exact(&mut [0]);
    let peak = usage::peak_bytes(child.id());
    child.wait_with_output()?;
    printing.and(peak.map_err(io::Error::other))
}

impl Shape {
    fn write(&self, file: &Path, frames: u64) -> io::Result<()> {
        let mut random = SmallRng::seed_from_u64(1);
        let mut psns = Vec::from_iter((0..self.connections).map(|_| random.random::<u32>() >> 16));
        let mut writer = Writer::create(file, Precision::Micro)?;
        let requests = self.opcodes.iter().map(|&opcode| Roce::new(opcode).payload(self.payload));
        let mut packets = Vec::from_iter(requests.chain([Roce::acknowledge(0)]));
        let mut connection = 0;
        for frame in 0..frames {
            let place = frame as usize % packets.len();
            if place == 0 {
                connection = random.random_range(0..self.connections);
            }
            let (is_request, psn) = (place < self.opcodes.len(), &mut psns[connection as usize]);
            *psn += u32::from(is_request);
            let ends = [0x0A00_0001, 0x0A01_0000 + connection % 512].map(Ipv4Addr::from);
            let packet = &mut packets[place];
            let [src, dst] = if is_request { ends } else { [ends[1], ends[0]] };
            (packet.src, packet.dst, packet.ip_id) = (src.into(), dst.into(), frame as u16);
            (packet.bth.dest_qp, packet.bth.psn) = (Qpn(0x10 + connection), Psn(*psn));
            let bytes = packet.build();
            let captured = &bytes[..bytes.len().min(self.snap_length)];
            writer.write(Duration::from_micros(frame), captured, bytes.len())?;
        }
        writer.finish()
    }
}
