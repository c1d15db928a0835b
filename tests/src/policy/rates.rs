//! Tenants' rate limits.

use std::iter;
use std::time::Duration;

use heddle_abi::Fate::{ActionDrop, Forwarded, RateDrop};
use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::{PriorityCounter, Sizes};
use heddle_sim::bench::{FarEnd, Stream};
use heddle_sim::traffic::Roce;

use super::frames::*;
use super::rig::*;
use crate::card::support::checker::{ALL_GOOD, inspect};

/// With FCS, preamble and gap, 1,000 bytes.
fn kilobyte(tenant: u8, dscp: u8) -> Vec<u8> {
    let frame = send(&format!("10.{tenant}.0.1"), &format!("10.{tenant}.0.2"));
    Roce { dscp, ..frame }.frame_length(976).build()
}

#[test]
fn a_tenant_above_its_rate_is_marked_and_then_dropped() {
    let text = r#"tenant = [
        { name = "red", prefixes = "10.1.0.0/16", rate = "10Gbps", burst = "8KB", limit = "40KB" },
        { name = "blue", prefixes = "10.2.0.0/16" },
    ]"#;
    on_each_card(text, |card| {
        // Each tenant sends at 50 Gb/s, so each frame of red adds 800 bytes to its excess.
        let frames = Vec::from_iter((0..600).map(|n| kilobyte(1 + (n % 2) as u8, 0)));
        let ecn = |(_, left): &(_, Left)| {
            left.as_ref().map(|(_, frame)| inspect(frame)).map(|seen| {
                assert_eq!(seen.checks, ALL_GOOD);
                seen.ecn
            })
        };
        let seen = Vec::from_iter(card.play(Host, &frames).iter().map(ecn));
        let [red, blue] =
            [0, 1].map(|first| Vec::from_iter(seen[first..].iter().copied().step_by(2)));
        assert!(blue.iter().all(|&ecn| ecn == Some(2)));
        let first = |ecn| red.iter().position(|&seen| seen == ecn).unwrap();
        assert!(first(Some(3)).abs_diff(10) <= 1 && first(None).abs_diff(50) <= 1, "{red:?}");
        assert!(red.iter().flatten().count().abs_diff(40 + 300 / 5) <= 1);

        assert_eq!(card.fate(Fabric, &kilobyte(1, 0)), Forwarded, "each port has its own debt");
        card.bench.advance(Duration::from_micros(40));
        assert_eq!(card.fate(Host, &kilobyte(1, 0)), Forwarded);
    });
}

const OWNED: &str = r#"
    qos.dscp2prio = { 26 = 3, 34 = 4 }
    pfc.priorities = [3, 4]
    tenant = [
        { name = "red", prefixes = "10.1.0.0/16", rate = "10G", limit = "180KB", owns_priority = 4 },
        { name = "blue", prefixes = "10.2.0.0/16", rate = "10G", limit = "180KB" },
    ]
    rule = [{ match.dst_ip = "10.1.7.7", action = "drop" }, { action = "forward" }]
"#;

#[test]
fn only_an_owner_is_paused_instead_of_dropped() {
    on_cards_of(Sizes::FULL, OWNED, |card| {
        let flood = |tenant, dscp, priority| {
            let streams = vec![Stream::new(priority, iter::repeat_n(kilobyte(tenant, dscp), 400))];
            card.bench.connect(Host, FarEnd { metres: 300, streams, ..FarEnd::default() });
            card.bench.settle();
            let pauses = card.bench.priority_counter(Host, priority, PriorityCounter::TxPause);
            (pauses > 0, card.bench.fate_counter(Host, RateDrop) > 0)
        };
        assert_eq!(flood(1, 34, 4), (true, false));
        assert_eq!(card.bench.fate_counter(Host, Forwarded), 400);
        assert_eq!(flood(2, 26, 3), (false, true));
    });
}

#[test]
fn nobody_else_gets_on_an_owned_priority() {
    on_cards_of(Sizes::FULL, OWNED, |card| {
        card.expect(&[
            (Host, kilobyte(1, 34), Forwarded),
            (Host, kilobyte(1, 26), Forwarded),
            (Host, kilobyte(2, 26), Forwarded),
            (Host, kilobyte(2, 34), ActionDrop),
            (Fabric, kilobyte(2, 34), ActionDrop),
            (Host, Roce { dscp: 34, ..send("10.1.0.1", "10.1.7.7") }.build(), ActionDrop),
        ]);
    });
}
