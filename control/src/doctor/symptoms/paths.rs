//! Paths through the fabric that lose or delay frames.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

use heddle_abi::headers::ROCE_PORT;
use heddle_abi::{Qpn, spray};
use heddle_driver::{SprayPair, SprayPath};
use rustc_hash::FxHashMap;

use crate::doctor::finding::{Check, Finding};
use crate::doctor::watch::Watch;

const SICK_PATH: Check = Check("sick-path");
/// A pair or a flow is sick if more than one frame in this many is sent again.
const FRAMES_A_LOSS: u64 = 1000;
/// A path is slow if others overtake it by this much more than they do its pair's median, for
/// most of the watch: 20 us at line rate.
const SLOW_BYTES: u64 = 256 << 10;
/// The most pairs or flows that are shown with each fault, and the most paths of one pair.
const MOST_SHOWN: usize = 3;

/// What names a pair: its addresses, and its VLAN.
type Ends = (IpAddr, IpAddr, u16);

/// What the switches hash.
struct FiveTuple(Ends, u16);

impl fmt::Display for FiveTuple {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self((local, remote, vlan), port) = *self;
        write!(
            out,
            "udp {} > {}",
            SocketAddr::new(local, port),
            SocketAddr::new(remote, spray::PORT)
        )?;
        if vlan == 0 { Ok(()) } else { write!(out, " vlan {vlan}") }
    }
}

/// What has befallen one pair.
#[derive(Default)]
struct History {
    frames: u64,
    repairs: u64,
    /// By source port, the intervals in which it lost a frame.
    losses: BTreeMap<u16, usize>,
    /// By source port, the intervals in which it was slow.
    delays: BTreeMap<u16, usize>,
}

impl History {
    fn add(&mut self, earlier: &SprayPair, later: &SprayPair) {
        let mut lateness = later.paths.map(|path| path.late_bytes);
        lateness.sort_unstable();
        let slow = lateness[lateness.len() / 2] + SLOW_BYTES;
        for (was, is) in earlier.paths.iter().zip(&later.paths) {
            let gain = |count: fn(&SprayPath) -> u64| count(is).saturating_sub(count(was));
            let (frames, repairs) = (gain(|path| path.sent.frames), gain(|path| path.repairs));
            self.frames += frames;
            self.repairs += repairs;
            // The card gives a path another port as soon as it loses a frame: the old is to blame.
            if repairs != 0 && was.port != 0 {
                *self.losses.entry(was.port).or_default() += 1;
            }
            if frames != 0 && is.late_bytes > slow {
                *self.delays.entry(is.port).or_default() += 1;
            }
        }
    }
}

fn histories(watch: &Watch) -> Vec<(Ends, History)> {
    let ends = |pair: &SprayPair| (pair.local, pair.remote, pair.vlan);
    let mut histories = BTreeMap::<Ends, History>::new();
    for (earlier, later) in watch.intervals() {
        let earlier = FxHashMap::from_iter(earlier.pairs.iter().map(|pair| (ends(pair), pair)));
        for pair in &later.pairs {
            if let Some(was) = earlier.get(&ends(pair)) {
                histories.entry(ends(pair)).or_default().add(was, pair);
            }
        }
    }
    let mut histories = Vec::from_iter(histories);
    histories.sort_by_key(|(_, history)| Reverse(history.repairs));
    histories
}

pub fn sick(watch: &Watch) -> Vec<Finding> {
    let histories = histories(watch);
    let lossy = histories.iter().filter_map(|(ends, history)| lossy(*ends, history));
    let slow = histories.iter().filter_map(|(ends, history)| {
        let (&port, _) = history.delays.iter().find(|&(_, &times)| 2 * times >= watch.samples.len())?;
        Some(SICK_PATH.warn(
            format!("{} stays far behind the other paths", FiveTuple(*ends, port)),
            "trace that 5-tuple through the switches, and look for a link that is full or has come up slow",
        ))
    });
    let faults = lossy.take(MOST_SHOWN).chain(slow.take(MOST_SHOWN)).chain(resending(watch));
    SICK_PATH.or_ok(faults, "none")
}

fn lossy(ends: Ends, History { frames, repairs, losses, .. }: &History) -> Option<Finding> {
    let mut ports = Vec::from_iter(losses);
    ports.sort_by_key(|&(_, times)| Reverse(times));
    let tuples = ports.iter().take(MOST_SHOWN).map(|&(&port, _)| FiveTuple(ends, port).to_string());
    (repairs * FRAMES_A_LOSS > *frames && !ports.is_empty()).then(|| {
        SICK_PATH.warn(
            format!("{repairs} of {frames} sprayed frames were lost and repaired, on {}", Vec::from_iter(tuples).join(", ")),
            "trace each 5-tuple through the switches, and look for FCS errors or drops on the link that they share",
        )
    })
}

/// Flows that are not sprayed have the NIC's own source port, which the card does not record.
fn resending(watch: &Watch) -> impl Iterator<Item = Finding> {
    let flows =
        watch.flows.iter().filter(|(_, it)| it.retransmissions * FRAMES_A_LOSS > it.packets);
    let mut flows = Vec::from_iter(flows);
    flows.sort_by_key(|(_, counts)| Reverse(counts.retransmissions));
    flows.into_iter().take(MOST_SHOWN).map(|(key, counts)| {
        let (to, qp) = (SocketAddr::new(key.dst, ROCE_PORT), Qpn(key.dest_qp));
        SICK_PATH.warn(
            format!("{} of {} packets were sent again, on udp {} > {to} for QP {qp}", counts.retransmissions, counts.packets, key.src),
            "`heddle capture` shows its source port: trace that through the switches, or add the peer to \
             [spray] so that the flow is moved. RNR NAKs in `heddle flows` point to the receiver instead",
        )
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use heddle_driver::{Carried, Counts};

    use super::*;
    use crate::doctor::finding::Verdict::{Ok, Warning};
    use crate::doctor::finding::assert_findings;

    /// Each path sends 10 frames in an interval. `change` is given the sample's number, and path 5.
    fn spraying(change: impl Fn(u64, &mut SprayPath)) -> Watch {
        let mut watch = Watch::idle("");
        for (tick, sample) in (0..).zip(&mut watch.samples) {
            let mut paths = std::array::from_fn(|at| SprayPath {
                port: 50_000 + at as u16,
                share: 0.0625,
                late_bytes: 8192,
                repairs: 700,
                sent: Carried { frames: 10 * tick, ..Carried::default() },
                received: Carried::default(),
            });
            change(tick, &mut paths[5]);
            sample.pairs.push(SprayPair {
                local: "fd00::1".parse().unwrap(),
                remote: "fd00::2".parse().unwrap(),
                vlan: 100,
                phase: spray::Phase::Spraying,
                window_bytes: 1 << 20,
                round_trip: Duration::from_micros(9),
                kept_bytes: 0,
                waiting_bytes: 0,
                paths,
            });
        }
        watch
    }

    #[test]
    fn a_loss_is_blamed_on_the_port_that_the_card_has_left() {
        let losing = |repairs| {
            sick(&spraying(|tick, path| {
                if tick >= 7 {
                    (path.repairs, path.port) = (path.repairs + repairs, 61_000);
                }
            }))
        };
        let seen = "9 of 3200 sprayed frames were lost and repaired, on udp [fd00::1]:50005 > [fd00::2]:4797 vlan 100:";
        assert_findings(losing(9), &[(Warning, seen)]);
        assert_findings(losing(1), &[(Ok, "none")]);
    }

    #[test]
    fn a_path_is_slow_if_it_stays_behind() {
        let late = |samples| {
            sick(&spraying(|tick, path| path.late_bytes += u64::from(tick < samples) << 19))
        };
        assert_findings(late(15), &[(Warning, ":50005 > [fd00::2]:4797 vlan 100 stays")]);
        assert_findings(late(3), &[(Ok, "none")]);
    }

    #[test]
    fn a_plain_flow_is_sick_if_it_often_resends() {
        let resent =
            |retransmissions| {
                sick(&Watch::idle("").with_flow(
                    0x11,
                    Counts { packets: 5000, retransmissions, ..Counts::default() },
                ))
            };
        assert_findings(
            resent(60),
            &[(Warning, "60 of 5000 packets were sent again, on udp 10.0.0.1 > 10.0.0.2:4791")],
        );
        assert_findings(resent(2), &[(Ok, "none")]);
    }
}
