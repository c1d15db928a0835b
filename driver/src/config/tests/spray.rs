//! `[spray]`.

use heddle_abi::spray::SpraySettings;

use super::{plan, policy, refused};

const LOSSLESS: &str = "[qos]\n[pfc]\npriorities = [3]\n";
const SPRAY: &str = "[spray]\nprefixes = '10.0.0.0/16'\n";

fn settings(more: &str) -> SpraySettings {
    policy(&format!("{LOSSLESS}{SPRAY}{more}")).settings.spray
}

#[test]
fn it_is_off_until_prefixes_are_named() {
    assert_eq!(policy(LOSSLESS).settings.spray, SpraySettings::default());
    let policy = policy(&format!("{LOSSLESS}[spray]\nprefixes = ['10.0.0.0/16', 'fd00::/64']"));
    assert!(policy.settings.spray.enabled && !policy.settings.spray.draining);
    assert_eq!(Vec::from_iter(policy.routes.iter().map(|it| it.outcome.sprays)), [true, true]);
    assert!(policy.routes.iter().all(|route| !route.outcome.routed));
}

#[test]
fn times_are_rounded_up_to_ticks() {
    let times = |SpraySettings { retry, settle, silence, .. }| [retry, settle, silence];
    assert_eq!(times(settings("")), [33, 196, 9766]);
    let typed = settings("patience = '30us'\nsettle = '1MS'\nsilence = '16ms'");
    assert_eq!(times(typed), [10, 977, 15_625]);
}

#[test]
fn a_probe_is_as_large_as_the_nics_mtu_lets_data_be() {
    for (mtu, path_mtu) in [(68, 256), (1083, 512), (1500, 1024), (4200, 4096), (9216, 4096)] {
        let beats = settings(&format!("[port.host]\nmtu = {mtu}")).probe_beats;
        assert_eq!(64 * usize::from(beats), path_mtu, "with an MTU of {mtu}");
    }
}

#[test]
fn frames_that_wait_for_a_lost_one_cannot_keep_the_switch_paused() {
    let plan = plan(&format!("{LOSSLESS}{SPRAY}"));
    assert!((1..plan.buffers[1].xon).contains(&plan.policy.settings.spray.early_limit.into()));
}

#[test]
fn it_needs_one_lossless_priority_to_spray() {
    refused(&format!("^{SPRAY}"), "the card must be able to pause its NIC: add [pfc]");
    refused(&format!("{LOSSLESS}{SPRAY}priority = ^4"), "this priority is not in [pfc]");
    let two = LOSSLESS.replace("[3]", "[3, 4]");
    refused(&format!("{two}^{SPRAY}"), "say which `priority` is sprayed");
    assert_eq!(policy(&format!("{two}{SPRAY}priority = 4")).settings.spray.priority, 4);
    let with_cnps = LOSSLESS.replace("[3]", "[6]");
    refused(&format!("{with_cnps}^{SPRAY}"), "feedback has the CNPs' priority 6");
}

#[test]
fn bad_values_are_refused_in_place() {
    refused(&format!("{LOSSLESS}^[spray]"), "missing field `prefixes`");
    refused(&format!("{LOSSLESS}[spray]\nprefixes = ^[]"), "name the peers to spray to");
    refused(&format!("{LOSSLESS}[spray]\nprefixes = ^'10.0.0.0/33'"), "33");
    for key in ["patience", "settle", "silence"] {
        for time in ["9us", "17ms"] {
            refused(&format!("{LOSSLESS}{SPRAY}{key} = ^'{time}'"), "a time from 10us to 16ms");
        }
    }
    let many = Vec::from_iter((0..65).map(|net| format!("10.{net}.0.0/16")));
    refused(&format!("{LOSSLESS}[spray]\nprefixes = ^{many:?}"), "each prefix takes one");
    refused(&format!("{LOSSLESS}[[^spray]]\nprefixes = '10.0.0.0/8'"), "this is not a list");
}

#[test]
fn a_relay_does_not_spray() {
    let page = include_str!("../../../../docs/relay.md");
    let (relay, _) = page.split_once("```toml").unwrap().1.split_once("```").unwrap();
    refused(&format!("{relay}^{SPRAY}"), "a relay has no NIC to spray for");
}
