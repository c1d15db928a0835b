//! Edits in every combination keep good checksums good, and bad ones bad.

use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::policy::SourceOutcome;
use heddle_abi::settings::RateLimit;
use heddle_abi::{Action, Match, Policy, PortId};
use heddle_sim::traffic::Roce;

use super::support::checker::{ALL_GOOD, Seen, inspect};
use super::support::fabric::{data, obeying, route};
use super::support::{Rig, always, on_each_engine};

const SRC_PORT: u16 = 50_001;
const DSCP: u8 = 45;
/// Where an untagged IPv4 frame has its header's checksum.
const IPV4_CHECKSUM_AT: usize = 24;

#[derive(Clone, Copy, Debug)]
struct Edits {
    src_port: bool,
    dscp: bool,
    mark: bool,
    relay: Option<PortId>,
}

impl Edits {
    fn all() -> impl Iterator<Item = Self> {
        let relays = [None, Some(PortId::Host), Some(PortId::Fabric)];
        relays.into_iter().flat_map(|relay| {
            (0..8).map(move |bits| {
                let [src_port, dscp, mark] = [1, 2, 4].map(|bit| bits & bit != 0);
                Self { src_port, dscp, mark, relay }
            })
        })
    }

    fn policy(self) -> Policy {
        let mut policy = obeying(&[]);
        let (set_src_port, set_dscp) = (self.src_port, self.dscp);
        let action = Action { set_src_port, src_port: SRC_PORT, set_dscp, dscp: DSCP, drop: false };
        policy.rules.push(always(action));
        policy.routes.extend(self.relay.map(|port| route(port, None)));
        if self.mark {
            // A tenant that any burst takes over its rate, and that is never dropped.
            let outcome = SourceOutcome { tenant: 1, ..SourceOutcome::default() };
            policy.sources.push(Match { outcome, ..Match::default() });
            policy.settings.rates[1] =
                RateLimit { mantissa: 8192, mark_ns: 1, drop_ns: 1 << 27, ..RateLimit::default() };
        }
        policy
    }

    /// Passes frames. A receiver must see these edits in them, and no other change.
    fn check(self, rig: &mut Rig, frames: &[Vec<u8>]) {
        rig.set_policy(&self.policy());
        let over_the_rate = data(0, 2000).build();
        let outputs = rig.pass_all(&[&[over_the_rate], frames].concat());
        for (output, frame) in outputs.into_iter().skip(1).zip(frames) {
            let came = inspect(frame);
            let wanted = Seen {
                src_port: if self.src_port { SRC_PORT } else { came.src_port },
                dscp: if self.dscp { DSCP } else { came.dscp },
                ecn: if self.mark { CONGESTION_EXPERIENCED } else { came.ecn },
                ..came
            };
            let left = output.map(|it| (inspect(&it), it.len()));
            assert_eq!(left, Some((wanted, frame.len())), "{self:?} of {frame:02x?}");
        }
    }
}

/// A packet whole, before a trailer, and with each of its checksums and its payload damaged.
fn variants(packet: Roce) -> Vec<Vec<u8>> {
    let frame = packet.build();
    let damaged = |at: usize| {
        let mut frame = frame.clone();
        frame[at] ^= 0x10;
        frame
    };
    // Counted back over the ICRC and the BTH.
    let udp_checksum_at = packet.overhead() - 4 - 12 - 2;
    let mut frames = vec![[&frame[..], &[0xA5; 7]].concat(), damaged(frame.len() - 5)];
    frames.extend(packet.udp_checksum.then(|| damaged(udp_checksum_at)));
    frames.extend(packet.vlans.is_empty().then(|| damaged(IPV4_CHECKSUM_AT)));
    frames.extend([packet.with_bad_icrc().build(), frame]);
    frames
}

#[test]
fn every_mix_of_edits_leaves_each_checksum_as_good_or_bad_as_it_came() {
    let plain = |length| Roce { ip_id: 0xBEEF, ..data(3, length) };
    let kinds = [66, 131]
        .map(|length| [plain(length), plain(length).vlan(3), plain(length).ipv6().vlan(3).vlan(4)]);
    let packets = kinds.into_iter().flatten().flat_map(|it| [it.clone(), it.with_udp_checksum()]);
    let frames = Vec::from_iter(packets.flat_map(variants));
    let good = frames.iter().filter(|frame| inspect(frame).checks == ALL_GOOD).count();
    assert_eq!((good, frames.len()), (24, 58));
    on_each_engine(|rig| Edits::all().for_each(|edits| edits.check(rig, &frames)));
}

#[test]
fn a_patched_ipv4_checksum_carries_around_its_end() {
    // An edit moves the checksum by less than this, so some of these reach or cross zero.
    const REACH: u16 = 0x120;
    let checksum = |it: &[u8]| i16::from_be_bytes([it[IPV4_CHECKSUM_AT], it[IPV4_CHECKSUM_AT + 1]]);
    let frames = (0..=u16::MAX).map(|ip_id| Roce { ip_id, ..data(3, 60) }.build());
    let frames = Vec::from_iter(frames.filter(|frame| checksum(frame).unsigned_abs() < REACH));
    on_each_engine(|rig| {
        for edits in Edits::all().filter(|it| !it.src_port && it.relay != Some(PortId::Host)) {
            edits.check(rig, &frames);
        }
    });
}
