//! Whether the card's policy agrees with the DCBX of the switch and of the NIC.

use super::finding::{Check, Finding};
use super::lldp::{Neighbour, TrafficClass};
use crate::agent::PolicyTerms;

const DCBX: Check = Check("dcbx");
const SWITCH: &str = "the switch";
/// By how much of the link two shares may differ.
const SHARE_TOLERANCE: f64 = 0.1;

/// `neighbours` are the last that each port has heard.
pub fn check(terms: &PolicyTerms, [nic, switch]: &[Option<Neighbour>; 2]) -> Vec<Finding> {
    let speakers = [(SWITCH, switch), ("the NIC", nic)].into_iter();
    let speakers = Vec::from_iter(speakers.filter_map(|(role, neighbour)| {
        let neighbour = neighbour.as_ref().filter(|it| it.has_dcbx())?;
        let name = neighbour.name.as_ref();
        Some((name.map_or(role.into(), |name| format!("{role} {name}")), neighbour))
    }));
    if speakers.is_empty() {
        return vec![DCBX.skip("no DCBX has been heard; a switch sends it every 30 s, if at all")];
    }
    let mut faults = Vec::new();
    for (who, neighbour) in &speakers {
        faults.extend(pfc(terms, who, neighbour));
        faults.extend(dscps(terms, who, neighbour));
        faults.extend(terms.lossless.iter().filter_map(|&it| ets(terms, who, neighbour, it)));
    }
    if let [(switch, far), (nic, near)] = &speakers[..]
        && let (Some(far), Some(near)) = (&far.lossless, &near.lossless)
        && terms.lossless.is_empty()
        && far != near
    {
        faults.push(DCBX.fail(
            format!("pauses pass through the card, and {switch} has PFC on {far:?} but {nic} on {near:?}"),
            "give both the same priorities: on the NIC, with `dcb pfc set`",
        ));
    }
    let names = Vec::from_iter(speakers.into_iter().map(|(who, _)| who));
    DCBX.or_ok(faults, format!("the policy agrees with {}", names.join(" and ")))
}

fn pfc(terms: &PolicyTerms, who: &str, neighbour: &Neighbour) -> Option<Finding> {
    let (ours, theirs) = (&terms.lossless, neighbour.lossless.as_ref()?);
    // A spraying card repairs what the fabric loses, so it may face a switch with no PFC.
    let repairs = theirs.is_empty() && terms.sprayed_path_mtu.is_some() && who.starts_with(SWITCH);
    if ours.is_empty() || ours == theirs || repairs {
        return None;
    }
    let seen =
        format!("{who} has PFC on {theirs:?} and the card on {ours:?}, so pauses are ignored");
    Some(DCBX.fail(
        seen,
        match theirs.len() {
            1 | 2 => {
                format!("set `priorities = {theirs:?}` in [pfc], or give {who} PFC on {ours:?}")
            }
            _ => format!("give {who} PFC on {ours:?}"),
        },
    ))
}

fn dscps(terms: &PolicyTerms, who: &str, neighbour: &Neighbour) -> Option<Finding> {
    let differing =
        Vec::from_iter(neighbour.dscp_priorities.iter().filter_map(|&(dscp, theirs)| {
            let ours = *terms.dscp_priorities.get(usize::from(dscp))?;
            let is_lossless = [ours, theirs].iter().any(|it| terms.lossless.contains(it));
            (ours != theirs).then_some((is_lossless, dscp, ours, theirs))
        }));
    let &(is_lossless, dscp, ours, theirs) = differing.iter().max_by_key(|(worst, ..)| worst)?;
    let mut seen =
        format!("{who} gives DSCP {dscp} priority {theirs}, and the card gives it {ours}");
    if differing.len() > 1 {
        seen += &format!("; {} DSCPs differ in all", differing.len());
    }
    let fix = format!("put `{dscp} = {theirs}` in `dscp2prio` of [qos], or change {who}");
    Some(if is_lossless { DCBX.fail(seen, fix) } else { DCBX.warn(seen, fix) })
}

/// Compares a lossless priority with priority 0, which has all unmapped traffic. The card has a
/// queue for each priority and a neighbour may have few, so whole tables are not comparable.
fn ets(terms: &PolicyTerms, who: &str, neighbour: &Neighbour, priority: u8) -> Option<Finding> {
    let classes = neighbour.classes?;
    let (TrafficClass { number, percent }, rest) = (classes[usize::from(priority)], classes[0]);
    if priority != 0 && number == rest.number {
        return (!terms.lossless.contains(&0)).then(|| {
            DCBX.warn(
                format!(
                    "{who} has priorities 0 and {priority} in one class, so a pause holds both"
                ),
                format!("give priority {priority} a traffic class of its own on {who}"),
            )
        });
    }
    let weights =
        [priority, 0].map(|it| Some(terms.weights[usize::from(it)]).filter(|&it| it != 0));
    let (ours, theirs) = (share(weights)?, share([percent, rest.percent])?);
    ((ours - theirs).abs() > SHARE_TOLERANCE).then(|| {
        DCBX.warn(
            format!(
                "against priority 0, {who} gives priority {priority} {:.0}% of the link, and the card {:.0}%",
                theirs * 100.0,
                ours * 100.0
            ),
            format!("make `weights` and `strict` of [qos] follow the ETS of {who}"),
        )
    })
}

/// What the first of two busy queues gets. One with no weight is strict.
fn share(weights: [Option<u8>; 2]) -> Option<f64> {
    match weights.map(|weight| weight.map(f64::from)) {
        [None, _] => Some(1.0),
        [_, None] => Some(0.0),
        [Some(own), Some(other)] => (own + other > 0.0).then(|| own / (own + other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::finding::Verdict::{Failure, Ok, Skipped, Warning};
    use crate::doctor::finding::assert_findings;

    const LOSSLESS: &str = "qos.dscp2prio = { 26 = 3, 48 = 6 }\npfc.priorities = [3]\n";

    fn pausing(priorities: &[u8]) -> Option<Neighbour> {
        Some(Neighbour { lossless: Some(priorities.into()), ..Neighbour::default() })
    }

    fn beside(config: &str, switch: Neighbour) -> Vec<Finding> {
        check(&PolicyTerms::of(config), &[None, Some(switch)])
    }

    #[test]
    fn pfc_must_be_the_same_on_each_link() {
        let (terms, wire) = (PolicyTerms::of(LOSSLESS), PolicyTerms::of(""));
        let spraying = PolicyTerms::of(&format!("{LOSSLESS}spray.prefixes = ['10.0.0.0/8']"));
        for (terms, neighbours, verdict, text) in [
            (&terms, [None, Some(Neighbour::default())], Skipped, "no DCBX"),
            (&terms, [pausing(&[3]), pausing(&[3])], Ok, "the switch and the NIC"),
            (&terms, [None, pausing(&[4])], Failure, "`priorities = [4]`"),
            (&terms, [None, pausing(&[])], Failure, "give the switch PFC on [3]"),
            (&spraying, [None, pausing(&[])], Ok, "agrees"),
            (&spraying, [pausing(&[]), None], Failure, "give the NIC PFC on [3]"),
            (&wire, [pausing(&[4]), pausing(&[4])], Ok, "agrees"),
            (&wire, [pausing(&[3]), pausing(&[4])], Failure, "pass through"),
        ] {
            assert_findings(check(terms, &neighbours), &[(verdict, text)]);
        }
    }

    #[test]
    fn a_dscp_that_differs_is_a_failure_if_it_is_lossless() {
        for (config, map, verdict, text) in [
            (LOSSLESS, vec![(26, 3), (48, 6), (200, 1)], Ok, "agrees"),
            (LOSSLESS, vec![(48, 7)], Warning, "`48 = 7`"),
            (LOSSLESS, vec![(24, 3), (48, 7)], Failure, "`24 = 3`"),
            ("qos.trust = 'pcp'", vec![(24, 3)], Ok, "agrees"),
        ] {
            let switch = Neighbour { dscp_priorities: map, ..Neighbour::default() };
            assert_findings(beside(config, switch), &[(verdict, text)]);
        }
    }

    #[test]
    fn a_lossless_priority_has_its_own_class_and_the_same_share() {
        for (qos, number, percents, verdict, text) in [
            ("", 1, [Some(50), Some(50)], Ok, "agrees"),
            ("", 0, [Some(100), Some(100)], Warning, "in one class"),
            ("", 1, [Some(80), Some(20)], Warning, "80% of the link, and the card 50%"),
            ("qos.weights = { 0 = 1, 3 = 4 }", 1, [Some(80), Some(20)], Ok, "agrees"),
            ("", 1, [None, Some(100)], Warning, "100% of the link"),
            ("qos.strict = [3]", 1, [None, Some(100)], Ok, "agrees"),
        ] {
            let mut classes = [TrafficClass { number: 0, percent: percents[1] }; 8];
            classes[3] = TrafficClass { number, percent: percents[0] };
            let switch = Neighbour { classes: Some(classes), ..Neighbour::default() };
            assert_findings(beside(&format!("{LOSSLESS}{qos}"), switch), &[(verdict, text)]);
        }
    }
}
