//! The least time in which messages cross the fabric, alone and together.

use super::cuts::Cuts;
use super::distances::{Distance, between_leaves};
use super::loads::{Load, Loads};
use super::{Earliest, Until};
use crate::fabric::Scenario;
use crate::fabric::workload::Message;

pub struct Transit<'a> {
    fabric: Fabric<'a>,
    loads: Loads,
    /// For each cut, what leaves through it and what enters.
    backlogs: Vec<[Option<Backlog>; 2]>,
    /// The cuts that have a backlog.
    used: Vec<usize>,
}

struct Fabric<'a> {
    scenario: &'a Scenario<'a>,
    cuts: Cuts,
    /// By connection.
    between_leaves: Vec<Distance>,
}

/// A message's way through one cut.
struct Crossing {
    cut: usize,
    is_inward: bool,
    /// From the first frame's start until a frame is at the cut.
    before: f64,
    /// From a frame's end on the cut until the receiver has it.
    after: f64,
}

/// Bytes that are at a cut no earlier than `start`, and that need at least `after` beyond it.
#[derive(Clone, Copy)]
struct Backlog {
    start: f64,
    bytes: f64,
    after: f64,
}

impl<'a> Transit<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let cuts = Cuts::new(scenario.topology);
        let between_leaves = between_leaves(scenario.topology, &scenario.workload.connections);
        Self {
            loads: Loads::new(scenario),
            backlogs: vec![[None; 2]; cuts.all.len()],
            used: Vec::new(),
            fabric: Fabric { scenario, cuts, between_leaves },
        }
    }

    /// The least times from a message's posting to its delivery, and to its completion.
    pub fn alone(&mut self, message: &Message) -> [f64; 2] {
        let (frames, mut longest) = (self.loads.of(message.bytes), 0.0_f64);
        for load in [frames.all].into_iter().chain(frames.full) {
            self.fabric.cross(message, load, |Crossing { cut, before, after, .. }| {
                longest = longest.max(before + load.bytes / self.fabric.cuts.all[cut].rate + after);
            });
        }
        let [request, ack] = self.handshake(message);
        [request + longest, request + longest + ack]
    }

    /// The earliest time at which all of some messages can be done, given the cuts that they share.
    /// Taking the latest first tries, for each time, the set that is posted from then on.
    pub fn together(&mut self, messages: &mut [u32], earliest: &[Earliest], until: Until) -> f64 {
        let posted = |message: u32| earliest[message as usize].posted;
        messages.sort_unstable_by(|&a, &b| posted(b).total_cmp(&posted(a)));
        let mut latest = 0.0_f64;
        for &index in &*messages {
            let message = &self.fabric.scenario.workload.messages[index as usize];
            let (load, [request, ack]) =
                (self.loads.of(message.bytes).all, self.handshake(message));
            let ack = if until == Until::Completion { ack } else { 0.0 };
            self.fabric.cross(message, load, |Crossing { cut, is_inward, before, after }| {
                let (start, after) = (posted(index) + request + before, after + ack);
                let backlog = self.backlogs[cut][usize::from(is_inward)].get_or_insert_with(|| {
                    self.used.push(cut);
                    Backlog { start, bytes: 0.0, after }
                });
                backlog.start = backlog.start.min(start);
                backlog.bytes += load.bytes;
                backlog.after = backlog.after.min(after);
                let crossed = self.fabric.cuts.all[cut].finish(backlog.start, backlog.bytes);
                latest = latest.max(crossed + backlog.after);
            });
        }
        self.used.drain(..).for_each(|cut| self.backlogs[cut] = [None; 2]);
        latest
    }

    /// The times that a READ's request takes before the data, and an ACK after it.
    fn handshake(&self, message: &Message) -> [f64; 2] {
        let [up, across, down] = self.fabric.legs(message);
        let time = |frame| (up + across + down).time(frame);
        [self.loads.request, self.loads.ack].map(|frame| frame.map_or(0.0, time))
    }
}

impl Fabric<'_> {
    /// The sender's link, the way between the leaves, and the receiver's link.
    fn legs(&self, message: &Message) -> [Distance; 3] {
        let connection = self.scenario.workload.connections[message.connection as usize];
        let links = self.scenario.topology.links();
        let [up, down] =
            [connection.src, connection.dst].map(|it| Distance::of(&links[it.index()]));
        [up, self.between_leaves[message.connection as usize], down]
    }

    /// Visits the cuts that a message's frames must cross.
    fn cross(&self, message: &Message, load: Load, mut visit: impl FnMut(Crossing)) {
        let connection = self.scenario.workload.connections[message.connection as usize];
        let legs @ [first, _, last] = self.legs(message);
        let [up, across, down] = legs.map(|leg| leg.time(load.least));
        let (src, dst) = (connection.src.index(), connection.dst.index());
        visit(Crossing {
            cut: src,
            is_inward: false,
            before: 0.0,
            after: first.delay + across + down,
        });
        visit(Crossing { cut: dst, is_inward: true, before: up + across, after: last.delay });
        for [out, into] in self.cuts.between(connection.src, connection.dst) {
            visit(Crossing { cut: out, is_inward: false, before: up, after: down });
            visit(Crossing { cut: into, is_inward: true, before: up, after: down });
        }
    }
}
