//! The model and the RTL side by side, given the same inputs and held to the same outputs.

use std::time::Duration;

use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::layout::{ones, width_of};
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::registers::hits_offset;
use heddle_abi::{Command, Event, Fault, Line, PortId, Record, Register, Report, Sizes};
use heddle_sim::bench::{Conditions, Engine, Pacing};

use super::Rig;

/// A frame to send.
#[derive(Clone, Debug)]
pub struct Input {
    pub port: PortId,
    pub bytes: Vec<u8>,
    pub bad_fcs: bool,
}

pub struct Twins {
    pub model: Rig,
    pub rtl: Rig,
    /// How many ticks later than the model the RTL may stamp a frame.
    lag: u32,
    paced: bool,
}

impl Twins {
    pub fn new(sizes: Sizes) -> Self {
        let [model, rtl] = [Engine::Model, Engine::Rtl].map(|engine| Rig::new(engine, sizes));
        Self { model, rtl, lag: 1, paced: true }
    }

    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.rtl.bench.set_conditions(conditions);
        self.paced = conditions.receive == Pacing::LineRate;
    }

    pub fn both(&mut self, mut act: impl FnMut(&mut Rig)) {
        act(&mut self.model);
        act(&mut self.rtl);
    }

    pub fn set_links(&mut self, up: [bool; 2]) {
        for (port, up) in PortId::ALL.into_iter().zip(up) {
            self.both(|rig| rig.bench.set_link(port, up));
        }
    }

    /// Lets the one whose clock is behind catch up. Returns the time.
    pub fn align(&mut self) -> Duration {
        let now = self.model.bench.now().max(self.rtl.bench.now());
        self.both(|rig| rig.bench.advance(now - rig.bench.now()));
        now
    }

    /// Runs commands, and compares their events, the status and the registers.
    pub fn run_lines(&mut self, lines: &[Line]) -> Fault {
        let (expected, fault) = self.model.run_lines(lines);
        let (found, found_fault) = self.rtl.run_lines(lines);
        for (index, (expected, found)) in expected.iter().zip(&found).enumerate() {
            let event = Event::decode(found).filter(|event| event.encode() == *found);
            let mut event = event.unwrap_or_else(|| panic!("event {index} is {found:x?}"));
            let expected = Event::decode(expected).unwrap();
            self.forgive_event(&mut event, &expected);
            assert_eq!(event, expected, "event {index} (the RTL's is left)");
        }
        assert_eq!((found.len(), found_fault), (expected.len(), fault), "events and fault");
        assert_eq!(self.rtl.status(), self.model.status());
        for register in [Register::Tables, Register::Digest, Register::Status, Register::Links] {
            let [found, expected] =
                [&self.rtl, &self.model].map(|rig| rig.bench.register(register.offset()));
            assert_eq!(found, expected, "{register:?}");
        }
        fault
    }

    pub fn run(&mut self, commands: &[Command]) {
        let lines: Vec<_> = commands.iter().map(Command::encode).collect();
        assert_eq!(self.run_lines(&lines), Fault::Absent);
    }

    /// Sends frames, and compares verdicts, bytes, the card's own frames and reports. Unless they go
    /// `in_order`, the ports race, and must not share a flow. Returns how long the RTL
    /// took, and its reports.
    pub fn exchange(&mut self, inputs: &[Input], in_order: bool) -> (Duration, Vec<Report>) {
        let start = self.align();
        self.both(|rig| {
            for Input { port, bytes, bad_fcs } in inputs {
                match (bad_fcs, in_order) {
                    (true, _) => rig.bench.send_with_bad_fcs(*port, bytes),
                    (false, true) => rig.bench.send_in_order(*port, bytes),
                    (false, false) => rig.bench.send(*port, bytes),
                }
            }
            rig.bench.settle();
        });
        let took = self.rtl.bench.now().saturating_sub(start);
        if !self.paced {
            self.lag = self.lag.max(1 + (took.as_nanos() >> TICK_SHIFT) as u32);
        }

        for (index, input) in inputs.iter().enumerate() {
            let [found, expected] = [&self.rtl, &self.model].map(|rig| {
                rig.bench
                    .take_outcome(|it| (it.fate, it.egress, it.hit, it.output.map(<[u8]>::to_vec)))
            });
            assert!(
                found == expected,
                "frame {index}, of {} bytes: {input:02x?}\nfate, egress, hit and output\n  RTL: {found:02x?}\nmodel: {expected:02x?}",
                input.bytes.len(),
            );
        }
        self.compare_made();
        let [mut found, mut expected] = [&mut self.rtl, &mut self.model].map(Rig::reports);
        if !in_order {
            found.sort_by_key(|report| report.port);
            expected.sort_by_key(|report| report.port);
        }
        for (index, (found, expected)) in found.iter_mut().zip(&expected).enumerate() {
            self.forgive_lag(&mut found.seen, expected.seen);
            assert_eq!(found, expected, "report {index} (the RTL's is left)");
        }
        assert_eq!(found.len(), expected.len(), "reports (the RTL's are left)");
        (took, found)
    }

    /// Compares the frames that the cards themselves have sent. Returns them, by port.
    pub fn compare_made(&self) -> [Vec<Vec<u8>>; 2] {
        PortId::ALL.map(|port| {
            let [found, expected] = [&self.rtl, &self.model].map(|rig| rig.bench.take_made(port));
            for (found, expected) in found.iter().zip(&expected) {
                assert!(found == expected, "{port:?}\n  RTL: {found:02x?}\nmodel: {expected:02x?}");
            }
            assert_eq!(found.len(), expected.len(), "frames made on {port:?} (the RTL's are left)");
            found
        })
    }

    /// Compares the rules' counts of hits, and returns them.
    pub fn compare_hits(&self) -> Vec<u64> {
        let [found, expected] = [&self.rtl, &self.model].map(|rig| {
            Vec::from_iter((0..SECTION_ENTRIES).map(|rule| rig.bench.register(hits_offset(rule))))
        });
        assert_eq!(found, expected, "hits (the RTL's are left)");
        found
    }

    /// Compares every counter but those of pause time.
    pub fn compare_counters(&self) {
        self.compare_counters_and_pauses(Duration::MAX);
    }

    /// Compares every counter. Those of pause time may be this far apart.
    pub fn compare_counters_and_pauses(&self, apart: Duration) {
        let [found, expected] = [&self.rtl, &self.model].map(Rig::counters);
        for ((counter, &found), &expected) in found.iter().zip(expected.values()) {
            let apart = if counter.1.ends_with("duration") { apart.as_nanos() } else { 0 };
            let alike = u128::from(found.abs_diff(expected)) <= apart;
            assert!(alike, "{counter:?} is {found} on the RTL and {expected} on the model");
        }
        self.rtl.assert_balanced();
        self.model.assert_balanced();
    }

    fn forgive_event(&self, found: &mut Event, expected: &Event) {
        use Event::{FrameReceived, FrameSent, Swept};
        match (found, expected) {
            (
                Event::Record { record, .. } | Swept { record, .. },
                Event::Record { record: like, .. } | Swept { record: like, .. },
            ) => {
                self.forgive_lag(&mut record.last_seen, like.last_seen);
                let lag = record.last_cnp.wrapping_sub(like.last_cnp);
                if u64::from(lag) & ones(width_of::<Record>("last_cnp")) <= u64::from(self.lag) {
                    record.last_cnp = like.last_cnp;
                }
            }
            (FrameReceived { frame, .. }, FrameReceived { frame: like, .. }) => {
                self.forgive_lag(&mut frame.seen, like.seen)
            }
            // The model is done with a frame when it starts, and the RTL when it ends. That adds up
            // to a tick for this frame and one for the frame before.
            (FrameSent { frame, .. }, FrameSent { frame: like, .. })
                if frame.seen.wrapping_sub(like.seen) <= self.lag + 2 =>
            {
                frame.seen = like.seen
            }
            _ => {}
        }
    }

    /// The model takes no time, so its stamps are a little earlier.
    fn forgive_lag(&self, found: &mut u32, expected: u32) {
        if found.wrapping_sub(expected) <= self.lag {
            *found = expected;
        }
    }
}
