//! PFC that does not end, and PFC that does not work.

use heddle_abi::Counter::TxPauseStormErrorEvents;
use heddle_abi::PortId;
use heddle_abi::PriorityCounter::{RxBufDiscard, RxPauseDuration};
use heddle_abi::settings::PRIORITIES;

use super::beyond;
use crate::doctor::finding::{Check, Finding};
use crate::doctor::watch::Watch;

const PAUSE_STORM: Check = Check("pause-storm");
const LOSSLESS_DROPS: Check = Check("lossless-drops");
/// An incast of ten to one pauses each sender for this part of the time.
const STORM_SHARE: f64 = 0.9;

pub fn storm(watch: &Watch) -> Vec<Finding> {
    let storms = PortId::ALL.into_iter().filter_map(|port| {
        let shares = (0..PRIORITIES as u8).map(|it| (it, watch.share_of_time(port, (RxPauseDuration, it))));
        let (priority, share) = shares.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let events = watch.gain(port, TxPauseStormErrorEvents);
        if share <= STORM_SHARE && events == 0 {
            return None;
        }
        let mut seen = format!("{} paused priority {priority} for {:.0}% of the time", beyond(port), share * 100.0);
        if events != 0 {
            seen += &format!(", and the watchdog began to ignore it (events: {events})");
        }
        let mut fix = match port {
            PortId::Host => "the NIC has stopped taking frames: look in `dmesg` and at its PCIe link, and reset it",
            PortId::Fabric => "follow the switches' pause counters to the port where it starts, and turn on their PFC watchdog",
        }
        .to_owned();
        if !watch.terms.has_watchdog {
            fix += "; `watchdog = true` in [pfc] keeps it from spreading through this card";
        }
        Some(PAUSE_STORM.fail(seen, fix))
    });
    PAUSE_STORM.or_ok(storms, "none")
}

pub fn lossless_drops(watch: &Watch) -> Vec<Finding> {
    let queues = watch.terms.lossless.iter().flat_map(|&it| PortId::ALL.map(|port| (port, it)));
    let drops = queues.filter_map(|(port, priority)| {
        let (frames, who) = (watch.gain(port, (RxBufDiscard, priority)), beyond(port));
        (frames != 0).then(|| {
            LOSSLESS_DROPS.fail(
                format!("{frames} frames of priority {priority} from {who} found no room"),
                format!("check that {who} obeys PFC on priority {priority} and maps DSCPs as the card does, and that the port's `cable` and `mtu` are not too low"),
            )
        })
    });
    LOSSLESS_DROPS.or_ok(drops, "none")
}

#[cfg(test)]
mod tests {
    use heddle_abi::PortId::{Fabric, Host};

    use super::*;
    use crate::doctor::finding::Verdict::{Failure, Ok};
    use crate::doctor::finding::assert_findings;

    const LOSSLESS: &str = "qos = {}\npfc.priorities = [3]\n";

    #[test]
    fn a_storm_is_a_pause_that_hardly_ends() {
        let paused = |config, port, us| Watch::idle(config).with(port, (RxPauseDuration, 3), &[us]);
        assert_findings(storm(&paused(LOSSLESS, Fabric, 60_000)), &[(Ok, "none")]);
        assert_findings(
            storm(&paused(LOSSLESS, Fabric, 99_000)),
            &[(Failure, "the fabric paused priority 3 for 99%")],
        );
        let unguarded = format!("{LOSSLESS}pfc.watchdog = false");
        assert_findings(
            storm(&paused(&unguarded, Host, 99_000)),
            &[(Failure, "reset it; `watchdog = true`")],
        );
        let brief = paused(LOSSLESS, Host, 10_000).with(Host, TxPauseStormErrorEvents, &[1]);
        assert_findings(storm(&brief), &[(Failure, "events: 20")]);
    }

    #[test]
    fn only_a_lossless_priority_may_not_drop() {
        let dropping = |priority| Watch::idle(LOSSLESS).with(Host, (RxBufDiscard, priority), &[2]);
        assert_findings(lossless_drops(&dropping(0)), &[(Ok, "none")]);
        assert_findings(
            lossless_drops(&dropping(3)),
            &[(Failure, "40 frames of priority 3 from the NIC")],
        );
    }
}
