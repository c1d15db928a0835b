//! What an agent costs its host: `heddle agent` as a process, on a model card with a full load of flows.

use std::fs;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::{Psn, Qpn};
use heddle_control::agent::{self, Filter, Request, Status};
use heddle_control::rpc;
use serde::Serialize;

use super::{BenchmarkError, usage};
use crate::live::{Background, CardSetup, End, Options, Setup};
use crate::traffic::Roce;

/// The peers have no cards, so the driver watches each flow in order to reroute it.
const CONFIG: &str = "qos.dscp2prio = { 26 = 3, 48 = 6 }\npfc.priorities = [3]\necn = {}\n\
                      spray.prefixes = ['10.0.0.0/16']";
const PEERS: u32 = 250;
/// Each flow has a frame this often, and so in every sweep of a full load.
const ROUND: Duration = Duration::from_secs(1);
/// The parts in which a round is spread over its time.
const BURSTS: usize = 100;
const PATIENCE: Duration = Duration::from_secs(60);

/// What was measured.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct AgentCost {
    /// The flows in its table.
    pub flows: usize,
    /// The frames that passed in a second.
    pub frames_per_s: f64,
    /// Its part of one core while every flow carried frames.
    pub cpu_share: f64,
    /// The same while none did.
    pub idle_cpu_share: f64,
    /// The most memory that it held, with a listing of every flow.
    pub peak_bytes: u64,
    /// The time for that listing.
    pub listing_s: f64,
}

/// Runs `heddle`'s agent with so many flows, for `rounds` seconds with traffic and half as many without.
pub fn measure(heddle: &Path, flows: u32, rounds: u32) -> Result<AgentCost, BenchmarkError> {
    run(heddle, flows, rounds).map_err(|cause| BenchmarkError::Agent(cause.to_string()))
}

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn run(heddle: &Path, flows: u32, rounds: u32) -> Outcome<AgentCost> {
    let folder = heddle_files::Scratch::new()?;
    let (home, socket) = (folder.path(), folder.path().join("agent"));
    let _card = start_card(home)?;
    let mut nic = Nic { stream: UnixStream::connect(home.join("host"))?, flows, psn: 0 };
    let mut fabric = UnixStream::connect(home.join("fabric"))?;
    thread::spawn(move || io::copy(&mut fabric, &mut io::sink()));

    fs::write(home.join("heddle.toml"), CONFIG)?;
    let mut command = Command::new(heddle);
    command.args("agent --card unix:pcie --socket agent --config heddle.toml".split(' '));
    let agent = Agent(command.current_dir(home).stderr(Stdio::null()).spawn()?);
    let held = || {
        let status = rpc::call::<Status>(&socket, &Request::Status { card: None }, Duration::ZERO);
        status.ok().map(|status| status.cards[0].flows)
    };
    until("it did not start", || {
        thread::sleep(ROUND / BURSTS as u32);
        Ok(held().is_some())
    })?;
    until("it did not learn every flow", || nic.round().map(|()| held() == Some(flows as usize)))?;
    // By then, its sweeps have found their pace.
    (0..3).try_for_each(|_| nic.round())?;

    let began = Instant::now();
    let cpu_share = agent.share_during(|| (0..rounds).try_for_each(|_| nic.round()))?;
    let frames_per_s = f64::from(flows) * f64::from(rounds) / began.elapsed().as_secs_f64();
    let began = Instant::now();
    let listed = agent::flows(&socket, None, Filter::default())?
        .try_fold(0, |count, it| it.map(|_| count + 1))?;
    let listing_s = began.elapsed().as_secs_f64();
    let idle_cpu_share = agent.share_during(|| {
        thread::sleep(ROUND * rounds / 2);
        Ok(())
    })?;
    let peak_bytes = usage::peak_bytes(agent.0.id())?;
    Ok(AgentCost { flows: listed, frames_per_s, cpu_share, idle_cpu_share, peak_bytes, listing_s })
}

fn until(failure: &str, mut is_done: impl FnMut() -> io::Result<bool>) -> Outcome<()> {
    let began = Instant::now();
    while !is_done()? {
        if began.elapsed() > PATIENCE {
            return Err(failure.into());
        }
    }
    Ok(())
}

fn start_card(home: &Path) -> Outcome<Background> {
    let [host, fabric] = ["host", "fabric"].map(|name| Some(End::Socket(home.join(name))));
    let mut setup = Setup::default();
    let card = CardSetup { pcie: Some(home.join("pcie")), host, fabric, ..CardSetup::default() };
    setup.cards.insert("card".into(), card);
    Ok(Background::start(setup, Options::MODEL, |rack| drop(rack.run()))?)
}

struct Nic {
    stream: UnixStream,
    flows: u32,
    psn: u32,
}

impl Nic {
    /// Sends a frame of each flow. A card that is slower holds it back.
    fn round(&mut self) -> io::Result<()> {
        let (began, burst) = (Instant::now(), self.flows.div_ceil(BURSTS as u32));
        for first in (0..self.flows).step_by(burst as usize) {
            let mut bytes = Vec::new();
            for flow in first..self.flows.min(first + burst) {
                let request = Roce::new(RC_SEND_ONLY)
                    .between([10, 0, 0, 1], [10, 0, 1, (flow % PEERS) as u8]);
                let frame = Roce { dscp: 26, ..request }
                    .qp(Qpn(0x100 + flow / PEERS))
                    .psn(Psn(self.psn))
                    .build();
                bytes.extend((frame.len() as u32).to_be_bytes());
                bytes.extend(frame);
            }
            self.stream.write_all(&bytes)?;
            thread::sleep((ROUND * (first + burst) / self.flows).saturating_sub(began.elapsed()));
        }
        self.psn += 1;
        Ok(())
    }
}

struct Agent(Child);

impl Agent {
    fn share_during(&self, work: impl FnOnce() -> io::Result<()>) -> Outcome<f64> {
        let (began, before) = (Instant::now(), usage::process_time(self.0.id())?);
        work()?;
        Ok((usage::process_time(self.0.id())? - before).div_duration_f64(began.elapsed()))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
