//! A run in progress: the event loop, and the state that its parts share.
//!
//! Events fall on whole nanoseconds. Ports keep picoseconds, so no rounding adds up on a busy link.

mod agenda;
mod cards;
mod deadlock;
mod hosts;
pub mod ledger;
mod links;
mod pauses;
mod ports;
mod routes;
mod switches;
mod taps;
mod timeline;

use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::buffers::Buffers;
use super::classes::Classes;
use super::frames::Codec;
use super::outcome::{Counts, Detail, Run};
use super::packet::{End, Packets, mix};
use super::segments::longest_frame;
use super::settings::Framing;
use super::{FabricError, Scenario, bound, nanos};
use crate::bench::Cabled;
use agenda::Agenda;

/// Picoseconds in a nanosecond.
const PS: u64 = 1000;
/// No run goes on for longer, so its picoseconds never overflow.
const HORIZON: u64 = nanos(Duration::MAX);
/// The events between two reports of progress.
const REPORT_EVERY: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The last bit of a packet reaches a port.
    Arrive {
        port: u32,
        packet: u32,
    },
    /// A port's wire is free.
    Free {
        port: u32,
    },
    /// A port acts on PFC.
    Obey {
        port: u32,
        class: u8,
        quanta: u16,
    },
    /// A pause may have run out.
    Resume {
        port: u32,
        class: u8,
    },
    /// A switch repeats its pause.
    Refresh {
        port: u32,
        class: u8,
    },
    /// A QP's rate may let it send.
    Pace(End),
    /// A requester's deadline may have come.
    Timer(End),
    Cnp(End),
    /// Messages are due to be posted.
    Post,
    /// A host's scheduler may have a slice to post.
    Dispatch {
        host: u32,
    },
    /// Schedulers hear what their QPs have met.
    Sweep,
    Card {
        host: u32,
    },
    Reroute {
        link: u32,
    },
    /// The run looks whether it is stuck.
    Check,
}

pub struct Network<'a> {
    scenario: &'a Scenario<'a>,
    framing: Framing,
    classes: Classes,
    /// In nanoseconds.
    now: u64,
    agenda: Agenda<Event>,
    random: SmallRng,
    packets: Packets,
    codec: Codec,
    buffers: Buffers,
    ports: ports::Ports,
    links: links::Links,
    taps: taps::Taps,
    switches: switches::Switches,
    hosts: hosts::Hosts,
    cards: cards::Cards,
    ledger: ledger::Ledger<'a>,
    timeline: timeline::Timeline,
    counts: Counts,
    /// It has given up.
    is_stuck: bool,
    /// The first thing that went wrong outside the simulation, which ends the run.
    error: Option<FabricError>,
}

impl<'a> Network<'a> {
    pub fn new(scenario: &'a Scenario<'a>) -> Result<Self, FabricError> {
        let classes = Classes::of(scenario.workload)?;
        Ok(Self {
            scenario,
            framing: scenario.framing(),
            now: 0,
            agenda: Agenda::new(),
            // Not the stream from which the workload was drawn.
            random: SmallRng::seed_from_u64(mix(scenario.seed, u64::MAX)),
            packets: Packets::default(),
            codec: Codec::new(scenario.settings.transport.mtu),
            buffers: Buffers::new(longest_frame(scenario.settings.transport.mtu) as usize),
            ports: ports::Ports::new(scenario, &classes),
            switches: switches::Switches::new(scenario, &classes)?,
            hosts: hosts::Hosts::new(scenario, &classes)?,
            cards: cards::Cards::new(scenario, &classes)?,
            links: links::Links::new(scenario),
            taps: taps::Taps::new(scenario.taps)?,
            ledger: ledger::Ledger::new(scenario.workload),
            timeline: timeline::Timeline::default(),
            counts: Counts::default(),
            is_stuck: false,
            error: None,
            classes,
        })
    }

    pub fn run(mut self, mut progress: impl FnMut(u64)) -> Result<Run, FabricError> {
        self.agenda.add(0, Event::Post);
        self.agenda.add(self.patience(), Event::Check);
        self.plan_reroutes();
        self.plan_sweep();
        let until = self.scenario.until.map_or(HORIZON, nanos);
        let (mut due, mut events, mut reported) = (Vec::new(), 0, 0);
        while self.ledger.is_open()
            && !self.is_stuck
            && self.error.is_none()
            && let Some(now) = self.agenda.next(&mut due)
        {
            self.now = now.min(until);
            if now > until {
                break;
            }
            self.handle_all(&due);
            events += due.len() + std::mem::take(&mut self.cards.effort);
            if events >= REPORT_EVERY {
                progress(self.ledger.delivered - reported);
                (events, reported) = (0, self.ledger.delivered);
            }
        }
        progress(self.ledger.delivered - reported);
        self.finish()
    }

    #[inline]
    fn handle_all(&mut self, due: &[Event]) {
        for &event in due {
            self.handle(event);
            self.serve_woken();
        }
    }

    #[inline]
    fn handle(&mut self, event: Event) {
        match event {
            Event::Arrive { port, packet } => match self.ports[port].switch() {
                Some(switch) => self.forward(switch, port, packet),
                None => self.deliver(port / 2, packet),
            },
            Event::Free { port } => self.serve(port),
            Event::Obey { port, class, quanta } => self.obey(port, class, quanta),
            Event::Resume { port, class } => self.resume(port, class),
            Event::Refresh { port, class } => self.refresh(port, class),
            Event::Pace(end) => self.paced(end),
            Event::Timer(end) => self.timer(end),
            Event::Cnp(end) => self.send_owed_cnp(end),
            Event::Post => self.post_due(),
            Event::Dispatch { host } => self.dispatch(host),
            Event::Sweep => self.sweep(),
            Event::Card { host } => self.run_card(host),
            Event::Reroute { link } => self.switches.routes.avoid(link),
            Event::Check => self.check(),
        }
    }

    fn plan_reroutes(&mut self) {
        for (link, cable) in (0..).zip(self.scenario.topology.links()) {
            if let Some(at) = cable.failure.and_then(|it| it.at.checked_add(it.rerouted_after?)) {
                self.agenda.add(nanos(at), Event::Reroute { link });
            }
        }
    }

    fn finish(mut self) -> Result<Run, FabricError> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.counts.dropped += self.cards.sum(Cabled::dropped);
        let priorities = self.classes.data_priorities();
        self.counts.marks += self.cards.sum(|card| card.marked(priorities));
        let bounds = bound::bounds(self.scenario);
        let (flows, parts) = self.ledger.flows(&bounds.messages);
        let deadlock = if flows.unfinished > 0 { self.find_deadlock() } else { None };
        let detail = Detail {
            link_load: self.ports.loads(self.now),
            traffic: self.ledger.traffic(),
            timeline: self.timeline.spans(self.now),
        };
        std::mem::take(&mut self.taps).finish()?;
        let run = Run {
            balance: self.scenario.balance,
            seed: self.scenario.seed,
            makespan_us: micros(self.now),
            ideal_us: bounds.makespan / 1e3,
            counts: self.counts,
            flows,
            parts,
            deadlock,
            pairs: None,
            detail,
        };
        Ok(Run { pairs: self.inspect()?, ..run })
    }
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

fn picos(span: Duration) -> u64 {
    nanos(span) * PS
}
