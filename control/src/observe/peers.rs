//! A card's paths, smoothed over a few seconds: a collective sends in bursts, and loss is rare.

use std::net::IpAddr;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Share, Traffic};
use crate::telemetry::{MOST_PEERS, PeerReport};

const HALF_LIFE_SECONDS: f32 = 2.0;
const FORGOTTEN_AFTER_SECONDS: f32 = 10.0;

/// Sums in which the past fades.
#[derive(Debug, Default)]
struct Peer {
    seconds: f32,
    bytes: f32,
    packets: f32,
    resent: f32,
    round_trip: Option<u32>,
    unheard_seconds: f32,
}

#[derive(Debug, Default)]
pub struct Peers(FxHashMap<IpAddr, Peer>);

impl Peers {
    pub fn hear(&mut self, reports: &[PeerReport], period: Duration) {
        let seconds = period.as_secs_f32();
        let kept = (-seconds / HALF_LIFE_SECONDS).exp2();
        let is_crowded = self.0.len() > MOST_PEERS;
        self.0.retain(|_, peer| {
            let was_heard = peer.unheard_seconds == 0.0;
            peer.seconds = peer.seconds * kept + seconds;
            peer.bytes *= kept;
            peer.packets *= kept;
            peer.resent *= kept;
            peer.unheard_seconds += seconds;
            peer.unheard_seconds < FORGOTTEN_AFTER_SECONDS && (was_heard || !is_crowded)
        });
        for report in reports.iter().take(MOST_PEERS) {
            let peer = self.0.entry(report.address).or_insert(Peer { seconds, ..Peer::default() });
            peer.bytes += report.bytes as f32;
            peer.packets += report.packets as f32;
            peer.resent += report.resent as f32;
            peer.round_trip =
                report.round_trip.map(|time| time.as_nanos().try_into().unwrap_or(u32::MAX));
            peer.unheard_seconds = 0.0;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (IpAddr, Traffic)> {
        self.0.iter().map(|(&address, peer)| {
            let rate = (8.0 * peer.bytes / peer.seconds) as u64;
            // One packet that is sent again says nothing of a path, however few it carries.
            let resent = (peer.resent - 1.0).max(0.0);
            let resent = Share::of(resent.into(), peer.packets.into());
            (address, Traffic { rate, resent, round_trip: peer.round_trip })
        })
    }
}
