//! Congestion control that does too much, or nothing.

use heddle_abi::Counter::{NpCnpSent, RxBytesPhy, TxPacketsPhy, TxSprayed};
use heddle_abi::PortId::{self, Fabric, Host};
use heddle_abi::PriorityCounter::{RxBufDiscard, RxMarked, RxPauseDuration, TxPauseDuration};
use heddle_abi::settings::PRIORITIES;
use heddle_abi::{Class, Qpn};

use super::beyond;
use crate::doctor::finding::{Check, Finding};
use crate::doctor::watch::Watch;

const CNP_STORM: Check = Check("cnp-storm");
const OSCILLATION: Check = Check("oscillation");
const ECN_MARKS: Check = Check("ecn-marks");

/// A storm has more CNPs than this in a second...
const STORM_RATE: f64 = 1000.0;
/// ...and more than one for this many frames. At 100 Gb/s a healthy fabric passes the rate alone.
const FRAMES_A_CNP: u64 = 100;
/// A rate oscillates if it crosses from this part of its peak...
const HIGH: f64 = 0.75;
/// ...to this part, or back, so many times.
const LOW: f64 = 0.5;
const SWINGS: usize = 4;
/// Below this part of its peak the sender has nothing to send, as between a job's collectives.
const IDLE: f64 = 0.02;
/// Pauses for this part of the time are congestion that marks should have prevented.
const CONGESTED_SHARE: f64 = 0.01;

/// The CNPs that the card passes or sends to whoever is beyond `port`.
fn cnps_to(watch: &Watch, port: PortId) -> u64 {
    watch.gain(port.other(), Class::Cnp) + watch.gain(port, NpCnpSent)
}

pub fn cnp_storm(watch: &Watch) -> Vec<Finding> {
    let storms = [(Host, Fabric), (Fabric, Host)].into_iter().filter_map(|(senders, onward)| {
        let (cnps, frames) = (cnps_to(watch, senders), watch.gain(onward, TxPacketsPhy));
        let rate = cnps as f64 / watch.seconds();
        if rate <= STORM_RATE || cnps * FRAMES_A_CNP <= frames {
            return None;
        }
        let mut seen = format!("{rate:.0} CNPs a second go to {}", beyond(senders));
        let flows = watch.flows.iter().filter(|(_, counts)| counts.cnps != 0);
        if let Some((key, _)) = flows.max_by_key(|(_, counts)| counts.cnps) {
            seen += &format!("; QP {} of {} gets the most, from {}", Qpn(key.dest_qp), key.dst, key.src);
        }
        let fix = "unless this is an incast, marking starts too early: raise `kmin` and `kmax` on the \
                   switches and in [ecn], or the NICs' `min_time_between_cnps`";
        Some(CNP_STORM.warn(seen, fix))
    });
    CNP_STORM.or_ok(storms, "none")
}

pub fn oscillation(watch: &Watch) -> Finding {
    let rates = watch.gains(Host, RxBytesPhy).zip(watch.intervals());
    let rates = Vec::from_iter(
        rates.map(|(bytes, (from, to))| bytes as f64 * 8e-9 / (to.at - from.at).as_secs_f64()),
    );
    let peak = rates.iter().copied().fold(0.0, f64::max);
    let trough = rates.iter().copied().fold(peak, f64::min);
    let extremes = rates.iter().filter(|&&rate| rate >= HIGH * peak || rate <= LOW * peak);
    let mut highs = Vec::from_iter(extremes.map(|&rate| rate >= HIGH * peak));
    highs.dedup();
    let swings = highs.len().saturating_sub(1);
    if swings < SWINGS || trough <= IDLE * peak || cnps_to(watch, Host) == 0 {
        return OSCILLATION.ok("none");
    }
    OSCILLATION.warn(
        format!("under CNPs, the NIC's rate swung {swings} times between {trough:.1} and {peak:.1} Gb/s"),
        "unless the job sends so, marking is too steep: widen `kmin` to `kmax` or lower `pmax`, and let \
         `heddle tune` find DCQCN settings to match",
    )
}

pub fn missing_marks(watch: &Watch) -> Finding {
    // A spraying card takes the fabric's marks itself, and pauses its NIC as a matter of course.
    if watch.gain(Fabric, TxSprayed) != 0 {
        return ECN_MARKS.skip("the card sprays, and does its own congestion control");
    }
    let queues = || (0..PRIORITIES as u8).flat_map(|it| PortId::ALL.map(|port| (port, it)));
    let marked: u64 = queues().map(|(port, it)| watch.gain(port, (RxMarked, it))).sum();
    let seen_marks: u64 = watch.flows.iter().map(|(_, counts)| counts.ce_marks).sum();
    let cnps: u64 = PortId::ALL.map(|port| cnps_to(watch, port)).iter().sum();
    if marked + seen_marks + cnps != 0 {
        return ECN_MARKS.ok(format!("{} marks and {cnps} CNPs", marked.max(seen_marks)));
    }
    let has_roce = watch.flows.iter().any(|(_, counts)| counts.packets != 0);
    let is_long = |port, counter| watch.share_of_time(port, counter) >= CONGESTED_SHARE;
    let paused = (0..PRIORITIES as u8).find(|&it| is_long(Fabric, (RxPauseDuration, it)));
    let full = queues().find(|&(port, it)| {
        is_long(port, (TxPauseDuration, it)) || watch.gain(port, (RxBufDiscard, it)) != 0
    });
    match (paused, full) {
        (Some(priority), _) if has_roce => ECN_MARKS.warn(
            format!("the fabric pauses priority {priority}, and no mark or CNP comes"),
            format!("turn on ECN for priority {priority} on the switches, below their XOFF, and on the NICs"),
        ),
        (_, Some((port, priority))) if has_roce => ECN_MARKS.warn(
            format!("priority {priority} from {} fills the card's buffer, and nothing is marked", beyond(port)),
            if watch.terms.marked.contains(&priority) {
                "turn on ECN on the sending NICs, or lower `kmin` in [ecn]".into()
            } else {
                format!("add priority {priority} to [ecn]")
            },
        ),
        _ => ECN_MARKS.ok("no congestion calls for any"),
    }
}

#[cfg(test)]
mod tests {
    use heddle_driver::Counts;

    use super::*;
    use crate::doctor::finding::Verdict::{Ok, Skipped, Warning};
    use crate::doctor::finding::assert_findings;

    #[test]
    fn a_storm_is_many_cnps_both_for_the_time_and_for_the_traffic() {
        let notified = |cnps, frames| {
            let watch = Watch::idle("").with(Fabric, Class::Cnp, &[cnps]).with(
                Fabric,
                TxPacketsPhy,
                &[frames],
            );
            let flow = |cnps| Counts { cnps, ..Counts::default() };
            cnp_storm(&watch.with_flow(0x11, flow(1)).with_flow(0x12, flow(9)))
        };
        assert_findings(
            notified(2000, 10_000),
            &[(Warning, "20000 CNPs a second go to the NIC; QP 0x")],
        );
        assert_findings(notified(2000, 10_000), &[(Warning, "12 of 10.0.0.2")]);
        assert_findings(notified(2000, 300_000), &[(Ok, "none")]);
        assert_findings(notified(50, 100), &[(Ok, "none")]);
        let own = Watch::idle("").with(Fabric, NpCnpSent, &[500]);
        assert_findings(cnp_storm(&own), &[(Warning, "go to the fabric")]);
    }

    #[test]
    fn a_rate_oscillates_if_cnps_swing_it_and_the_sender_never_rests() {
        for (gigabits, cnps, verdict, text) in [
            (&[96, 90, 60, 24, 60][..], 5, Warning, "between 24.0 and 96.0 Gb/s"),
            (&[96, 90, 60, 24, 60], 0, Ok, "none"),
            (&[96, 80, 90], 5, Ok, "none"),
            (&[96, 96, 30, 0], 5, Ok, "none"),
            (&[[96; 10], [30; 10]].concat(), 5, Ok, "none"),
        ] {
            let bytes = Vec::from_iter(gigabits.iter().map(|rate| rate * 12_500_000));
            let watch =
                Watch::idle("").with(Host, RxBytesPhy, &bytes).with(Fabric, Class::Cnp, &[cnps]);
            assert_findings([oscillation(&watch)], &[(verdict, text)]);
        }
    }

    #[test]
    fn marks_are_missed_only_under_congestion() {
        let busy = |config| {
            Watch::idle(config).with_flow(0x11, Counts { packets: 9000, ..Counts::default() })
        };
        let paused = || busy("").with(Fabric, (RxPauseDuration, 3), &[5000]);
        let pausing = |config| busy(config).with(Fabric, (TxPauseDuration, 3), &[5000]);
        for (watch, verdict, text) in [
            (busy(""), Ok, "no congestion"),
            (paused(), Warning, "ECN for priority 3 on the switches"),
            (Watch { flows: vec![], ..paused() }, Ok, "no congestion"),
            (paused().with(Fabric, Class::Cnp, &[1]), Ok, "20 CNPs"),
            (paused().with(Fabric, TxSprayed, &[1]), Skipped, "sprays"),
            (pausing("qos = {}\npfc.priorities = [3]"), Warning, "add priority 3 to [ecn]"),
            (pausing("qos = {}\npfc.priorities = [3]\necn = {}"), Warning, "lower `kmin`"),
            (pausing("").with(Fabric, (RxMarked, 3), &[1]), Ok, "20 marks"),
        ] {
            assert_findings([missing_marks(&watch)], &[(verdict, text)]);
        }
    }
}
