//! The entries that find the tenant at each end of a frame.

use std::net::{Ipv4Addr, Ipv6Addr};

use heddle_abi::policy::{DestinationOutcome, PeerKey, SourceOutcome};
use heddle_abi::{Match, PortId};

use super::Member;
use super::identity::{Identity, add};
use crate::config::addresses::Prefix;
use crate::config::error::fit_entries;
use crate::config::pattern::{Pattern, with};
use crate::config::values::{Flag, items};
use crate::config::{ConfigText, Mistake};

type Source = Match<PeerKey, SourceOutcome>;

pub(super) const ADVICE: &str =
    "a tenant takes one for each combination of its VLANs, prefixes and P_Keys, so merge some";
const SPOOFED: SourceOutcome = SourceOutcome { drop: true, tenant: 0, barred: 0 };

/// Sources have all these entries and more, so these fit if those do.
pub(super) fn destinations(members: &[Member]) -> Vec<Match<PeerKey, DestinationOutcome>> {
    let mut entries = Vec::new();
    for member in members {
        let outcome = DestinationOutcome { tenant: member.number };
        let identities = member.identities.iter().chain(&member.visits);
        entries.extend(identities.map(|identity| identity.pattern().gives(outcome)));
    }
    entries
}

pub(super) fn sources(text: &ConfigText, members: &[Member]) -> Result<Vec<Source>, Mistake> {
    let mut entries = Vec::new();
    for member in members {
        let outcome = SourceOutcome { tenant: member.number, barred: !member.peers, drop: false };
        let sent = |identity: &Identity, from_host: bool| match identity.pattern() {
            anywhere if from_host => anywhere.gives(outcome),
            anywhere => with!(anywhere, port: PortId::Fabric).gives(outcome),
        };
        entries.extend(member.identities.iter().map(|identity| sent(identity, member.is_local)));
        entries.extend(member.visits.iter().map(|visit| sent(visit, false)));
    }
    let (outside, named) = (outside(text, members), entries.len());
    if text.relay.is_none() {
        check_host(text, members, outside, &mut entries)?;
    }
    entries.push(Pattern::default().gives(outside));
    let last = members.last().map_or(&text.tenant[0], |member| member.place);
    let added = match entries.len() - named {
        1 => "one takes the frames of no tenant".into(),
        added => format!("{added} check the host's own addresses and take the frames of no tenant"),
    };
    let advice = format!("{named} are the tenants', and {added}; {ADVICE}");
    fit_entries(last, entries.len(), "source", &advice)?;
    Ok(entries)
}

/// What becomes of frames from no tenant.
fn outside(text: &ConfigText, members: &[Member]) -> SourceOutcome {
    let among_itself = text.isolation.as_ref().and_then(|section| section.get_ref().outside_rdma);
    let peers = members.iter().map(|member| (member.peers & 1) << member.number).sum::<u32>()
        | u32::from(among_itself == Some(Flag(true)));
    SourceOutcome { barred: !peers, ..SourceOutcome::default() }
}

fn from_host(identity: Identity) -> Pattern<PeerKey> {
    with!(identity.pattern(), port: PortId::Host)
}

fn addresses(prefix: Prefix) -> Identity {
    Identity { prefix: Some(prefix), ..Identity::default() }
}

/// Adds what else the host may send from, and drops the rest of its IP.
fn check_host(
    text: &ConfigText,
    members: &[Member],
    outside: SourceOutcome,
    entries: &mut Vec<Source>,
) -> Result<(), Mistake> {
    let plain = |identity| with!(from_host(identity), has_bth: false);
    for (identity, tenant) in without_partitions(members) {
        entries.push(plain(identity).gives(SourceOutcome { tenant, ..SourceOutcome::default() }));
    }
    if let Some(place) = &text.port.host.prefixes {
        let own = &place.get_ref().0;
        fit_entries(place, own.len(), "source", "each prefix takes one")?;
        for member in members {
            for &theirs in member.identities.iter().chain(&member.visits) {
                let Some(ours) = own.iter().find(|&&ours| addresses(ours).overlaps(theirs)) else {
                    continue;
                };
                if theirs.prefix.is_some() {
                    let name = member.text.name();
                    let cause = format!("{ours} is not outside all tenants: {name:?} has {theirs}");
                    return Err(Mistake::at(place, cause));
                }
                // The host's own addresses must not open a VLAN or partition of a remote tenant.
                if !member.is_local {
                    entries.push(from_host(theirs).gives(SPOOFED));
                }
            }
        }
    }
    let own = items(&text.port.host.prefixes).iter();
    entries.extend(own.map(|&prefix| from_host(addresses(prefix)).gives(outside)));

    // DHCP, DAD, neighbour discovery, MLD and IGMP all work before a host has an address.
    let unaddressed = [
        Prefix::masked(Ipv4Addr::UNSPECIFIED.into(), u128::MAX),
        Prefix::masked(Ipv6Addr::UNSPECIFIED.into(), u128::MAX),
        Prefix::masked(Ipv6Addr::from_bits(0xFE80 << 112).into(), u128::MAX << 118),
    ];
    entries.extend(unaddressed.map(|prefix| plain(addresses(prefix)).gives(outside)));
    entries.push(from_host(Identity::default()).gives(SPOOFED));
    Ok(())
}

/// Only RoCEv2 has a P_Key. These are the VLANs and addresses from which local tenants with one send
/// their other IP, each with the tenant that pays for it: 0 if several could be the sender.
fn without_partitions(members: &[Member]) -> Vec<(Identity, u8)> {
    let mut senders = Vec::new();
    for member in members.iter().filter(|member| member.is_local) {
        for identity in member.identities.iter().filter(|identity| identity.partition.is_some()) {
            add(&mut senders, (Identity { partition: None, ..*identity }, member.number));
        }
    }
    let mut payers = Vec::new();
    for &(identity, number) in &senders {
        let is_shared = identity == Identity::default()
            || senders.iter().any(|&(theirs, other)| other != number && theirs.overlaps(identity));
        add(&mut payers, (identity, if is_shared { 0 } else { number }));
    }
    payers
}
