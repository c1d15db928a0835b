//! The Verilated RTL as a bench's core.

mod bridge;
mod checkers;
mod ffi;
mod mac;

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::path::Path;

use heddle_abi::sizes::CLOCK_HZ;
use heddle_abi::{Fate, PortId, Sizes};
use heddle_model::Verdict;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::clock::Cycles;
use super::pcie::Link;
use super::wires::Wires;
use super::world::Core;
use super::{BenchError, Conditions};
use bridge::Bridge;
use checkers::{Activity, Answers, Violation};
use ffi::{Inputs, Outputs, Verilated};
use mac::{Beat, Receiver, Transmitter};

/// A violation, and the pins on which it showed.
struct Fault(&'static str, Violation);

impl Fault {
    fn on(pins: &'static str) -> impl Fn(Violation) -> Self {
        move |violation| Self(pins, violation)
    }
}

#[derive(Default)]
struct Port {
    receiver: Receiver,
    transmitter: Transmitter,
    verdicts: Answers,
}

pub(super) struct RtlCore {
    verilated: Verilated,
    inputs: Inputs,
    /// As they are after the last edge, and so throughout the next cycle.
    outputs: Outputs,
    ports: [Port; 2],
    bridge: Bridge,
    activity: Activity,
    conditions: Conditions,
    random: SmallRng,
    tracing: bool,
}

impl RtlCore {
    pub fn new(sizes: Sizes) -> Result<Self, BenchError> {
        let conditions = Conditions::default();
        Ok(Self {
            verilated: Verilated::new(sizes).ok_or(BenchError::NotVerilated(sizes))?,
            inputs: Inputs::default(),
            outputs: Outputs::default(),
            ports: Default::default(),
            bridge: Bridge::default(),
            activity: Activity::default(),
            random: SmallRng::seed_from_u64(conditions.seed),
            conditions,
            tracing: false,
        })
    }

    fn cycle(&mut self, now: Cycles, wires: &mut Wires, link: &mut Link) -> Result<(), Fault> {
        let mut active = false;
        if self.outputs.verdict_valid {
            let Outputs { verdict_port, verdict_fate, verdict_egress, verdict_hit: hit, .. } =
                self.outputs;
            let [port, egress] =
                [verdict_port, verdict_egress].map(|pin| PortId::ALL[usize::from(pin)]);
            let fate = Fate::ALL[usize::from(verdict_fate)];
            self.ports[port as usize].verdicts.answer().map_err(Fault::on("verdict"))?;
            wires.judge(port, now, Verdict { fate, egress, hit });
            active = true;
        }
        wires.beats_stored += u64::from(self.outputs.storing_0) + u64::from(self.outputs.storing_1);
        let links = u8::from(wires.link_up[0]) | u8::from(wires.link_up[1]) << 1;
        active |= std::mem::replace(&mut self.inputs.link_up, links) != links;
        for port in PortId::ALL {
            active |= self.receive(now, port, wires) | self.transmit(now, port, wires)?;
        }
        let stall = self.conditions.dma;
        active |= self.bridge.drive(now, link, &mut self.inputs, stall, &mut self.random);
        active |= self.bridge.sample(now, link, &self.inputs, &self.outputs)?;

        self.inputs.now = now.as_nanos();
        self.verilated.tick(&self.inputs, &mut self.outputs, edges(now));
        if active {
            self.activity.note();
        }
        self.activity.end_cycle().map_err(Fault::on("idle"))
    }

    fn receive(&mut self, now: Cycles, port: PortId, wires: &mut Wires) -> bool {
        let pins = &mut self.inputs;
        let Port { receiver, verdicts, .. } = &mut self.ports[port as usize];
        let beat = receiver.step(now, (wires, port), self.conditions.receive, &mut self.random);
        if beat.is_some_and(|beat| beat.last) {
            verdicts.ask();
        }
        let Beat { data, keep, last, user } =
            beat.unwrap_or_else(|| receiver.junk(&mut self.random));
        let values = (beat.is_some(), data, keep, last, user);
        match port {
            PortId::Host => {
                (
                    pins.rx_0_tvalid,
                    pins.rx_0_tdata,
                    pins.rx_0_tkeep,
                    pins.rx_0_tlast,
                    pins.rx_0_tuser,
                ) = values;
            }
            PortId::Fabric => {
                (
                    pins.rx_1_tvalid,
                    pins.rx_1_tdata,
                    pins.rx_1_tkeep,
                    pins.rx_1_tlast,
                    pins.rx_1_tuser,
                ) = values;
            }
        }
        beat.is_some()
    }

    fn transmit(&mut self, now: Cycles, port: PortId, wires: &mut Wires) -> Result<bool, Fault> {
        let (pins, inputs) = (&self.outputs, &mut self.inputs);
        let (name, ready, (valid, data, keep, last)) = match port {
            PortId::Host => {
                let values = (pins.tx_0_tvalid, pins.tx_0_tdata, pins.tx_0_tkeep, pins.tx_0_tlast);
                ("tx_0", &mut inputs.tx_0_tready, values)
            }
            PortId::Fabric => {
                let values = (pins.tx_1_tvalid, pins.tx_1_tdata, pins.tx_1_tkeep, pins.tx_1_tlast);
                ("tx_1", &mut inputs.tx_1_tready, values)
            }
        };
        let transmitter = &mut self.ports[port as usize].transmitter;
        *ready = transmitter.ready(now, self.conditions.transmit[port as usize], &mut self.random);
        let offer = valid.then_some(Beat { data, keep, last, user: false });
        transmitter.step(now, (wires, port), offer, *ready).map_err(Fault::on(name))?;
        Ok(valid && *ready)
    }
}

/// When the clock falls and rises in a cycle, in picoseconds.
fn edges(cycle: Cycles) -> [u64; 2] {
    const PICOSECONDS: u128 = 1_000_000_000_000;
    let halves = 2 * u128::from(cycle.0);
    [halves, halves + 1].map(|half| (half * PICOSECONDS / (2 * u128::from(CLOCK_HZ))) as u64)
}

impl Core for RtlCore {
    fn next_work(&self, wires: &Wires, _: &Link) -> Cycles {
        if !self.outputs.idle || self.activity.is_recent() {
            return Cycles(0);
        }
        let beat_at = |port: PortId| {
            let receiver = &self.ports[port as usize].receiver;
            receiver.next_beat_at(wires.arriving(port), self.conditions.receive)
        };
        beat_at(PortId::Host).min(beat_at(PortId::Fabric))
    }

    fn step(&mut self, now: Cycles, wires: &mut Wires, link: &mut Link) {
        if let Err(Fault(pins, violation)) = self.cycle(now, wires, link) {
            panic!("the core broke the protocol of {pins} at {} ns: {violation}", now.as_nanos());
        }
    }

    fn function_reset(&mut self) {
        self.bridge.function_reset();
        self.activity.note();
    }

    fn set_conditions(&mut self, conditions: Conditions) {
        (self.conditions, self.random) = (conditions, SmallRng::seed_from_u64(conditions.seed));
    }

    fn trace(&mut self, path: &Path) -> Result<(), BenchError> {
        let mut open = || {
            if self.tracing {
                return Err(io::Error::other("this bench already writes one"));
            }
            // Verilator does not say why it cannot open a file.
            File::create(path)?;
            self.tracing =
                self.verilated.trace(&CString::new(path.as_os_str().as_encoded_bytes())?);
            if self.tracing { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        open().map_err(|source| BenchError::Waveform { path: path.into(), source })
    }
}
