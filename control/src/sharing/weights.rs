//! What a rack has learned of the cost of reaching each peer.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::{PeerWeight, SchedulerSummary};

/// The highest weight that is passed on.
const HEAVIEST: f32 = 64.0;
/// Weights are passed on in such steps, so that noise is no news.
const STEP: f32 = 0.25;
/// The most peers that are kept for each node, and that are passed on.
const MOST_PEERS: usize = 256;
/// How long a weight outlives its last measurement.
const LIFE: Duration = Duration::from_secs(300);

/// No delay is less than the least.
pub fn is_plausible(it: &PeerWeight) -> bool {
    it.weight >= 1.0
}

/// One node's last weight for each peer, and when it was measured.
#[derive(Default)]
pub struct Votes(BTreeMap<IpAddr, (f32, Instant)>);

impl Votes {
    /// Each user has one voice, however many schedulers it runs.
    pub fn hear(&mut self, schedulers: &[SchedulerSummary], now: Instant) {
        let all = schedulers.iter().flat_map(|scheduler| {
            let plausible = scheduler.weights.iter().filter(|it| is_plausible(it));
            plausible.map(|it| ((it.peer, scheduler.client.uid), it.weight.min(HEAVIEST)))
        });
        let of_users = medians(all).map(|((peer, _), weight)| (peer, weight));
        self.0.extend(medians(of_users).map(|(peer, weight)| (peer, (weight, now))));
        if self.0.len() > MOST_PEERS {
            let mut newest_first = Vec::from_iter(std::mem::take(&mut self.0));
            newest_first.sort_by_key(|&(_, (_, at))| Reverse(at));
            self.0.extend(newest_first.into_iter().take(MOST_PEERS));
        }
    }
}

/// The costliest peers, by the median of the nodes that know each.
pub fn agree<'a>(nodes: impl Iterator<Item = &'a Votes>, now: Instant) -> Vec<PeerWeight> {
    let fresh = nodes.flat_map(|votes| &votes.0).filter(|(_, (_, at))| now < *at + LIFE);
    let agreed = medians(fresh.map(|(&peer, &(weight, _))| (peer, weight)))
        .map(|(peer, weight)| PeerWeight { peer, weight: (weight / STEP).round() * STEP });
    let mut costly = Vec::from_iter(agreed.filter(|it| it.weight > 1.0));
    costly.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    costly.truncate(MOST_PEERS);
    costly
}

/// Of two middle values it takes the lower, which is nearer to giving no advice.
fn medians<K: Ord>(values: impl Iterator<Item = (K, f32)>) -> impl Iterator<Item = (K, f32)> {
    let mut groups = BTreeMap::<K, Vec<f32>>::new();
    values.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups.into_iter().map(|(key, mut values)| {
        values.sort_by(f32::total_cmp);
        (key, values[(values.len() - 1) / 2])
    })
}
