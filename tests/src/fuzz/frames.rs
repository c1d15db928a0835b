//! Damaged frames of every kind, on the RTL and the model, under random policies.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use heddle_abi::headers::{Ethernet, Ipv4, Ipv6, MAX_TAGS, Udp, VlanTag, ether_type};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::{Fate, PortId, Psn, Qpn, Sizes, icrc};
use heddle_model::parse_headers;
use heddle_sim::traffic::{Roce, arp_request, lldp, solicitation};

use super::campaign::campaign;
use super::messages::conversations;
use super::mutator::mutate;
use crate::card::support::random::Dice;
use crate::card::support::{Input, Twins};

/// So few and so short that neither the small core's buffer nor its queue of reports fills.
const BURST: usize = 12;
const LONGEST: usize = 1500;
const BURSTS: usize = 10;

/// Makes a frame's IP and UDP lengths fit it again, so that a parser goes on behind them.
pub fn mend_lengths(frame: &mut [u8]) -> Option<()> {
    let (mut kind, mut ip) = (Ethernet::read(frame)?.ether_type, Ethernet::BYTES);
    while ether_type::TAGS.contains(&kind) {
        (kind, ip) = (VlanTag::read(&frame[ip..])?.ether_type, ip + VlanTag::BYTES);
    }
    let (udp, ip_length_at, counted_from) = match kind {
        ether_type::IPV4 => (ip + Ipv4::BYTES, ip + 2, ip),
        ether_type::IPV6 => (ip + Ipv6::BYTES, ip + 4, ip + Ipv6::BYTES),
        _ => return None,
    };
    Udp::read(frame.get(udp..)?)?;
    for (at, from) in [(ip_length_at, counted_from), (udp + 4, udp)] {
        let length = (frame.len() - from) as u16;
        frame[at..at + 2].copy_from_slice(&length.to_be_bytes());
    }
    Some(())
}

fn mend_icrc(frame: &mut [u8]) {
    let parsed = parse_headers(frame, PortId::Host);
    if parsed.fields.has_bth {
        let mended = icrc::compute(&frame[parsed.offsets.ip..parsed.offsets.icrc]);
        frame[parsed.offsets.icrc..][..icrc::BYTES].copy_from_slice(&mended);
    }
}

/// A frame waits out a pause on the clock of its own engine, so the stamps would drift apart.
fn shorten_pauses(frame: &mut [u8]) {
    let tags = (0..=MAX_TAGS).map(|tags| Ethernet::BYTES + tags * VlanTag::BYTES);
    let kind = ether_type::MAC_CONTROL.to_be_bytes();
    if let Some(body) = tags.into_iter().find(|&at| frame.get(at - 2..at) == Some(&kind[..])) {
        frame.iter_mut().skip(body + 4).step_by(2).take(8).for_each(|high| *high = 0);
    }
}

fn examples() -> Vec<Vec<u8>> {
    let packets = [
        Roce::new(RC_SEND_ONLY).payload(100).with_udp_checksum(),
        Roce::read(4096).ipv6().vlan(5),
        Roce::acknowledge(0x60).vlan(5).vlan(6),
        Roce::connect_request(1, Qpn(0x20)),
        Roce::connect_reply(2, 1, Qpn(0x21)).ipv6(),
    ];
    let others = [
        arp_request(Ipv4Addr::new(10, 0, 0, 1), Ipv4Addr::new(10, 0, 0, 2)),
        solicitation(Ipv6Addr::from_bits(1), Ipv6Addr::from_bits(2)),
        lldp(),
    ];
    let messages = conversations().concat().into_iter().step_by(3);
    packets.iter().map(Roce::build).chain(others).chain(messages).collect()
}

fn mutant(dice: &mut Dice, examples: &[Vec<u8>]) -> Input {
    let [mut bytes, donor] = [(); 2].map(|()| match dice.below(8) {
        0 => dice.control_frame(),
        1..4 => {
            let key = dice.key();
            dice.packet(&key, &mut Psn(0)).build()
        }
        _ => examples[dice.below(examples.len())].clone(),
    });
    mutate(dice, &mut bytes, &donor);
    bytes.resize(bytes.len().clamp(1, LONGEST), 0);
    if dice.one_in(2) {
        mend_lengths(&mut bytes);
    }
    if !dice.one_in(4) {
        mend_icrc(&mut bytes);
    }
    shorten_pauses(&mut bytes);
    Input { port: dice.pick(&PortId::ALL), bytes, bad_fcs: false }
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn the_rtl_and_the_model_agree_on_damaged_frames() {
    let examples = examples();
    campaign(16, |case| {
        let mut twins = Twins::new(Sizes::SMALL);
        let inputs = Vec::from_iter((0..BURSTS * BURST).map(|_| mutant(&mut case.dice, &examples)));
        if !case.dice.one_in(4) {
            let policy = case.dice.policy(&inputs, false);
            twins.run(&case.dice.policy_commands(&policy));
        }
        for burst in inputs.chunks(BURST) {
            case.note(burst);
            twins.both(|rig| rig.bench.advance(Duration::from_secs(2)));
            twins.exchange(burst, true);
        }
        twins.compare_hits();
        twins.compare_counters();
        twins.model.total_of(Fate::Forwarded) > inputs.len() as u64 / 2
    });
}
