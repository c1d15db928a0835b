//! Output-queued switches: ECMP, a shared buffer with dynamic thresholds, PFC and RED marking.

use heddle_abi::settings::PRIORITIES;
use rand::Rng;

use super::Network;
use super::ports::PAUSE_BYTES;
use super::routes::Routes;
use crate::fabric::classes::{Classes, URGENT};
use crate::fabric::packet::mix;
use crate::fabric::segments::longest_frame;
use crate::fabric::settings::Buffer;
use crate::fabric::topology::{Link, NodeId};
use crate::fabric::{Balance, FabricError, Scenario};

/// A queue's bytes are counted in 32 bits.
const LARGEST_BUFFER: u64 = 1 << 31;

struct Switch {
    salt: u64,
    /// What is left of its shared buffer. The ports' reserves can take it below zero.
    free: i64,
}

pub struct Switches {
    all: Vec<Switch>,
    pub routes: Routes,
    /// By host.
    leaves: Vec<u32>,
    /// By link.
    headrooms: Vec<u32>,
    /// What each lane may hold however full the buffer is: two frames.
    reserve: u32,
}

/// The bytes that can still come after a switch has decided to pause: a round trip, the frame that
/// made it decide, one ahead of its PFC frames, and one that the far end has begun.
fn headroom(link: &Link, frame: u64, scenario: &Scenario) -> u64 {
    const ROUNDING: std::time::Duration = std::time::Duration::from_nanos(4);
    let mut time = 2 * link.delay + scenario.settings.pause_reaction + ROUNDING;
    if link.ends[0].index() < scenario.topology.hosts() && scenario.engine(link.ends[0]).is_some() {
        time += super::cards::PAUSE_LAG;
    }
    (time.as_secs_f64() * link.rate as f64 / 8.0).ceil() as u64
        + 3 * frame
        + PRIORITIES as u64 * PAUSE_BYTES
}

impl Switches {
    pub fn new(scenario: &Scenario, classes: &Classes) -> Result<Self, FabricError> {
        let Scenario { topology, settings, .. } = scenario;
        let hosts = topology.hosts();
        let longest = longest_frame(settings.transport.mtu);
        let frame = u64::from(scenario.framing().wire_bytes(longest));
        let lossless = if settings.switch.pfc { classes.data().len() as u64 } else { 0 };
        let headrooms =
            Vec::from_iter(topology.links().iter().map(|it| headroom(it, frame, scenario)));

        let mut needs = vec![(0, 0); topology.nodes() - hosts];
        for (link, headroom) in topology.links().iter().zip(&headrooms) {
            for switch in link.ends.iter().filter_map(|node| node.index().checked_sub(hosts)) {
                needs[switch].0 += 1;
                needs[switch].1 += lossless * (headroom + 2 * frame);
            }
        }
        let all = needs.iter().enumerate().map(|(index, &(ports, set_aside))| {
            let buffer = LARGEST_BUFFER.min(match settings.switch.buffer {
                Buffer::PerPort(bytes) => bytes.saturating_mul(ports),
                Buffer::Total(bytes) => bytes,
            });
            let needed = set_aside + 2 * frame;
            if buffer < needed && ports > 0 {
                let name = topology.name(NodeId((hosts + index) as u32));
                return Err(FabricError::Unfit(format!(
                    "switch {name} has a buffer of {buffer} bytes, but its links need {needed} \
                     for PFC's headroom and their frames: set a larger `buffer`"
                )));
            }
            let free = buffer as i64 - set_aside as i64;
            Ok(Switch { salt: mix(scenario.seed, index as u64), free })
        });
        Ok(Self {
            all: all.collect::<Result<_, _>>()?,
            routes: Routes::new(topology),
            leaves: (0..hosts as u32)
                .map(|it| topology.leaf_of(NodeId(it)).0 - hosts as u32)
                .collect(),
            headrooms: headrooms.iter().map(|&bytes| bytes.min(LARGEST_BUFFER) as u32).collect(),
            reserve: 2 * frame as u32,
        })
    }
}

impl Network<'_> {
    /// A packet has come into a switch.
    #[inline]
    pub(super) fn forward(&mut self, switch: u32, ingress: u32, id: u32) {
        self.packets[id].ingress = ingress;
        match self.choose_port(switch, id) {
            Some(egress) if self.admit(switch, egress, id) => self.enqueue(egress, id),
            _ => self.drop_packet(id),
        }
    }

    #[inline]
    fn choose_port(&mut self, switch: u32, id: u32) -> Option<u32> {
        let packet = &self.packets[id];
        let leaf = self.switches.leaves[packet.dst as usize];
        if leaf == switch {
            return Some(2 * packet.dst + 1);
        }
        let draw = match self.scenario.balance {
            Balance::PacketSpray => self.random.random(),
            _ => mix(self.switches.all[switch as usize].salt, packet.hash.into()),
        };
        let ports = self.switches.routes.toward(switch, leaf);
        ports.get((((draw >> 32) * ports.len() as u64) >> 32) as usize).copied()
    }

    #[inline]
    fn is_lossless(&self, class: u8) -> bool {
        class != URGENT && self.scenario.settings.switch.pfc
    }

    /// The shared bytes above which a lane pauses its far end.
    #[inline]
    fn threshold(&self, switch: u32) -> u32 {
        let free = self.switches.all[switch as usize].free.max(0) as f64;
        self.switches.reserve + (free * self.scenario.settings.switch.pause_share).min(free) as u32
    }

    #[inline]
    fn admit(&mut self, switch: u32, egress: u32, id: u32) -> bool {
        let packet = &self.packets[id];
        let (ingress, class, bytes) = (packet.ingress, packet.class, u32::from(packet.wire_bytes));
        if self.is_lossless(class) {
            let threshold = self.threshold(switch);
            let lane = &mut self.ports[(ingress, class)];
            if lane.headroom_used != 0 || lane.shared + bytes > threshold {
                let fits =
                    lane.headroom_used + bytes <= self.switches.headrooms[ingress as usize / 2];
                lane.headroom_used += if fits { bytes } else { 0 };
                self.pause_sender(ingress, class);
                return fits;
            }
            lane.shared += bytes;
        } else {
            // A lossy queue may grow as long as what it leaves free.
            let room = self.switches.all[switch as usize].free.max(self.switches.reserve.into());
            if i64::from(self.ports[(egress, class)].queued + bytes) > room {
                return false;
            }
        }
        self.switches.all[switch as usize].free -= i64::from(bytes);
        true
    }

    /// The next packet of a switch's queue.
    #[inline]
    pub(super) fn take_from_switch(&mut self, switch: u32, port: u32, class: u8) -> Option<u32> {
        let lane = &mut self.ports[(port, class)];
        let id = lane.pop(&self.packets)?;
        let behind = lane.queued;
        if behind == 0 {
            self.ports[port].waiting &= !(1 << class);
        } else if behind > self.scenario.settings.switch.kmin {
            self.maybe_mark(id, behind);
        }
        let (ingress, mut bytes) = (self.packets[id].ingress, self.packets[id].wire_bytes.into());
        let mut pausing = false;
        if self.is_lossless(class) {
            let lane = &mut self.ports[(ingress, class)];
            let from_headroom = lane.headroom_used.min(bytes);
            bytes -= from_headroom;
            lane.headroom_used -= from_headroom;
            lane.shared -= bytes;
            pausing = lane.pausing;
        }
        self.switches.all[switch as usize].free += i64::from(bytes);
        if pausing && self.may_release(switch, ingress, class) {
            self.announce(ingress, class, false);
        }
        Some(id)
    }

    fn maybe_mark(&mut self, id: u32, queued: u32) {
        let (packet, red) = (&mut self.packets[id], &self.scenario.settings.switch);
        let chance = || red.pmax * f64::from(queued - red.kmin) / f64::from(red.kmax - red.kmin);
        if packet.markable
            && !packet.marked
            && (queued > red.kmax || self.random.random::<f64>() < chance())
        {
            packet.marked = true;
            self.counts.marks += 1;
        }
    }

    pub(super) fn may_release(&self, switch: u32, port: u32, class: u8) -> bool {
        let lane = &self.ports[(port, class)];
        lane.headroom_used == 0 && lane.shared + self.switches.reserve <= self.threshold(switch)
    }
}
