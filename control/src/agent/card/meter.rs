//! What a card has done since its last report.

use std::cmp::Reverse;
use std::mem;
use std::net::IpAddr;

use heddle_abi::settings::PRIORITIES;
use heddle_abi::spray::Phase;
use heddle_abi::{Class, Counter, Fate, Gid, PortId, PriorityCounter};
use heddle_driver::{CounterId, Counts, Flow, Result};
use rustc_hash::FxHashMap;

use super::driven::CardDriver;
use crate::telemetry::{CardReport, MOST_PEERS, PeerReport, Totals};

/// Those of a flow's counts that the agent follows.
#[derive(Clone, Copy, Default)]
pub struct Gain {
    pub packets: u64,
    pub bytes: u64,
    pub retransmissions: u32,
    pub gaps: u32,
    ce_marks: u32,
    has_failed: bool,
}

impl Gain {
    #[inline]
    pub fn of(counts: &Counts) -> Self {
        Self {
            packets: counts.packets,
            bytes: counts.bytes,
            retransmissions: counts.retransmissions as u32,
            gaps: counts.gaps as u32,
            ce_marks: counts.ce_marks as u32,
            has_failed: counts.fatal_naks > 0,
        }
    }

    #[inline]
    pub fn since(self, before: Self) -> Self {
        Self {
            packets: self.packets.saturating_sub(before.packets),
            bytes: self.bytes.saturating_sub(before.bytes),
            retransmissions: self.retransmissions.wrapping_sub(before.retransmissions),
            gaps: self.gaps.wrapping_sub(before.gaps),
            ce_marks: self.ce_marks.wrapping_sub(before.ce_marks),
            has_failed: self.has_failed && !before.has_failed,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Sent {
    bytes: u64,
    packets: u64,
    resent: u64,
}

#[derive(Default)]
pub struct Meter {
    /// What the flows have added in this period.
    totals: Totals,
    peers: FxHashMap<Gid, Sent>,
    /// As of the last report. A counter that was not read then has gained nothing.
    counters: FxHashMap<(PortId, CounterId), u64>,
    repairs: FxHashMap<(IpAddr, IpAddr, u16), u64>,
}

impl Meter {
    pub fn count_new_flow(&mut self) {
        self.totals.new_flows += 1;
    }

    #[inline]
    pub fn count(&mut self, flow: &Flow, gain: Gain) {
        self.totals.marked += u64::from(gain.ce_marks);
        self.totals.qp_errors += u64::from(gain.has_failed);
        if !flow.inbound {
            self.totals.retransmissions += u64::from(gain.retransmissions);
            let sent = self.peers.entry(flow.key.dst).or_default();
            sent.bytes += gain.bytes;
            sent.packets += gain.packets;
            sent.resent += u64::from(gain.retransmissions);
        }
    }

    /// Ends the period. The report lacks the card's names.
    pub fn take(&mut self, driver: &mut CardDriver) -> Result<CardReport> {
        let (links, mut totals) = (driver.links()?, mem::take(&mut self.totals));
        totals += self.read_counters(driver)?;
        Ok(CardReport {
            is_alive: true,
            links: [links.host, links.fabric],
            flows: driver.occupancy() as u32,
            totals,
            peers: self.take_peers(driver)?,
            ..CardReport::default()
        })
    }

    fn read_counters(&mut self, driver: &mut CardDriver) -> Result<Totals> {
        use PriorityCounter::{RxBufDiscard, RxMarked, RxPauseDuration, TxPauseDuration};
        let before = mem::take(&mut self.counters);
        let priorities = driver.policy().settings.priorities[PortId::Fabric as usize];
        let of_priorities = |counter, is_wanted: fn(&_) -> bool| {
            let wanted =
                (0..PRIORITIES as u8).filter(|&it| is_wanted(&priorities[usize::from(it)]));
            Vec::from_iter(wanted.map(|priority| CounterId::from((counter, priority))))
        };
        let lossless = |counter| of_priorities(counter, |it| it.lossless);
        let losses = Vec::from_iter(Fate::ALL.iter().copied().filter(is_loss).map(CounterId::from));
        let mut gain = |ports: &[PortId], counters: &[CounterId]| -> Result<u64> {
            let mut sum = 0u64;
            for (&port, &id) in
                ports.iter().flat_map(|port| counters.iter().map(move |id| (port, id)))
            {
                let count = driver.counter(port, id)?;
                self.counters.insert((port, id), count);
                sum = sum.saturating_add(
                    before.get(&(port, id)).map_or(0, |&old| count.saturating_sub(old)),
                );
            }
            Ok(sum)
        };
        let (both, fabric) = (&PortId::ALL, &[PortId::Fabric]);
        Ok(Totals {
            sent_bytes: gain(fabric, &[Counter::TxBytesPhy.into()])?,
            received_bytes: gain(fabric, &[Counter::RxBytesPhy.into()])?,
            packets: gain(both, &[Counter::FlowHits.into(), Counter::FlowMisses.into()])?,
            marked: gain(both, &of_priorities(RxMarked, |it| it.marking != Default::default()))?,
            cnps: gain(both, &[Class::Cnp.into(), Counter::NpCnpSent.into()])?,
            repairs: gain(fabric, &[Counter::TxSprayRepairs.into()])?,
            drops: gain(both, &losses)?,
            lossless_drops: gain(both, &lossless(RxBufDiscard))?,
            watchdog_events: gain(both, &[Counter::TxPauseStormErrorEvents.into()])?,
            paused_us: gain(fabric, &lossless(RxPauseDuration))? / 1000,
            pausing_us: gain(fabric, &lossless(TxPauseDuration))? / 1000,
            ..Totals::default()
        })
    }

    fn take_peers(&mut self, driver: &mut CardDriver) -> Result<Vec<PeerReport>> {
        let (before, mut round_trips) = (mem::take(&mut self.repairs), FxHashMap::default());
        let pairs =
            if driver.policy().settings.spray.enabled { driver.spray_pairs()? } else { Vec::new() };
        for pair in pairs.into_iter().filter(|pair| pair.phase == Phase::Spraying) {
            let (key, repairs) = (
                (pair.local, pair.remote, pair.vlan),
                pair.paths.iter().map(|it| it.repairs).sum(),
            );
            self.repairs.insert(key, repairs);
            let gained = before.get(&key).map_or(0, |&old| repairs.saturating_sub(old));
            self.peers.entry(pair.remote.into()).or_default().resent += gained;
            round_trips.insert(pair.remote, pair.round_trip);
        }
        let mut peers =
            Vec::from_iter(self.peers.drain().filter(|(_, it)| it.packets + it.resent > 0));
        peers.sort_unstable_by_key(|&(address, it)| (Reverse((it.resent, it.bytes)), address));
        let peers =
            peers.into_iter().take(MOST_PEERS).map(|(gid, Sent { bytes, packets, resent })| {
                let address = gid.into();
                PeerReport {
                    address,
                    bytes,
                    packets,
                    resent,
                    round_trip: round_trips.get(&address).copied(),
                }
            });
        Ok(peers.collect())
    }
}

/// Frames that were meant for the card do not leave it either.
fn is_loss(fate: &Fate) -> bool {
    !fate.leaves() && !matches!(fate, Fate::PauseEnded | Fate::Answered | Fate::Taken)
}
