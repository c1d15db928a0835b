//! Each flow's counts and health.

use std::cmp::Reverse;
use std::net::IpAddr;

use heddle_abi::{FlowKey, Nak, Transport};
use serde::Serialize;

use super::feedback::{Feedback, Received, Routes, seen};
use crate::replay::ledger::{Account, Accounts, Senders};

/// One flow. What the capture cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FlowReport {
    /// The sender.
    pub src: IpAddr,
    /// The receiver.
    pub dst: IpAddr,
    /// The outer VLAN id; 0 if there is no tag.
    pub vlan: u16,
    /// The receiver's QP.
    pub dest_qp: u32,
    /// The sender's QP, from a connection manager's exchange.
    pub src_qp: Option<u32>,
    /// The transport service.
    pub transport: Option<&'static str>,
    /// Its worst symptom.
    pub health: Health,
    /// Frames with a good ICRC.
    pub packets: u64,
    /// Their bytes, without FCS.
    pub bytes: u64,
    /// Those that are a mirror's copy of another. They are in none of the following symptoms.
    pub duplicates: u64,
    /// Those whose ICRC was cut off.
    pub truncated: u64,
    /// Requests that were sent before.
    pub retransmissions: u64,
    /// Requests that came after missing ones, which either the network or the capture lost.
    pub gaps: u64,
    /// Packets with a CE mark.
    pub ce_marks: u64,
    /// NAKs that it carries. They are about what `dest_qp` sends.
    pub naks: Option<u64>,
    /// Those for a PSN sequence error.
    pub sequence_naks: Option<u64>,
    /// Those for a receiver that was not ready.
    pub rnr_naks: Option<u64>,
    /// Those that end the connection.
    pub fatal_naks: Option<u64>,
    /// The cause of the last fatal NAK that it carried or drew.
    pub failure: Option<&'static str>,
    /// CNPs that it carries. They slow down `dest_qp`.
    pub cnps: u64,
    /// NAKs that it drew, which the other direction carries.
    pub naks_received: Option<u64>,
    /// CNPs that it drew.
    pub cnps_received: Option<u64>,
    /// Frames with a bad ICRC. They count nowhere else.
    pub icrc_errors: Option<u64>,
}

/// A flow's worst symptom, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It has none.
    Ok,
    /// It shows none, but NAKs or CNPs may be out of sight.
    Unknown,
    /// CE marks or CNPs.
    Congested,
    /// Receiver-not-ready NAKs.
    NotReady,
    /// Sequence NAKs, or retransmissions.
    Lossy,
    /// Bad ICRCs.
    Corrupt,
    /// A fatal NAK.
    Failed,
}

/// A report of each flow that carried a good frame, sickest first.
pub(super) fn reports(accounts: &Accounts) -> Vec<FlowReport> {
    let carrying = || accounts.iter().filter(|(_, account)| account.counts.packets > 0);
    let mut routes = Routes::default();
    for (key, account) in carrying() {
        routes.entry((key.src, key.dst)).or_default().add(Feedback::of(account));
    }
    let mut flows = Vec::from_iter(carrying().map(|(&key, account)| {
        FlowReport::new(key, account, Received::find(key, account, accounts, &routes))
    }));
    flows.sort_by_cached_key(|flow| Reverse((flow.health, flow.symptoms(), flow.bytes)));
    flows
}

impl FlowReport {
    fn new(key: FlowKey, account: &Account, received: Received) -> Self {
        let (carried, drawn) = (Feedback::of(account), received.partner.unwrap_or_default());
        let retransmissions = account.genuine(|counts| counts.retransmissions);
        let ce_marks = account.genuine(|counts| counts.ce_marks);
        let mut both = carried;
        both.add(drawn);
        let symptoms = [
            (Health::Failed, both.fatal_naks > 0),
            (Health::Corrupt, account.counts.icrc_errors > 0),
            (Health::Lossy, both.sequence_naks > 0 || retransmissions > 0 && both.rnr_naks == 0),
            (Health::NotReady, both.rnr_naks > 0),
            (Health::Congested, ce_marks + both.cnps > 0),
            (Health::Unknown, both.hides_naks || received.naks.and(received.cnps).is_none()),
        ];
        Self {
            src: key.src.into(),
            dst: key.dst.into(),
            vlan: key.vlan,
            dest_qp: key.dest_qp.0,
            src_qp: if let Senders::One(qp) = account.senders { Some(qp.0) } else { None },
            transport: transport_name(account.transport),
            health: symptoms.iter().find(|(_, shown)| *shown).map_or(Health::Ok, |worst| worst.0),
            packets: account.counts.packets,
            bytes: account.counts.bytes,
            duplicates: account.copies.as_ref().map_or(0, |copies| copies.packets),
            truncated: account.truncated,
            retransmissions,
            gaps: account.counts.gaps,
            ce_marks,
            naks: carried.naks(),
            sequence_naks: seen(carried.sequence_naks, carried.hides_naks),
            rnr_naks: seen(carried.rnr_naks, carried.hides_naks),
            fatal_naks: seen(carried.fatal_naks, carried.hides_naks),
            failure: failure_name(carried.last_fatal).or(failure_name(drawn.last_fatal)),
            cnps: carried.cnps,
            naks_received: received.naks,
            cnps_received: received.cnps,
            icrc_errors: seen(account.counts.icrc_errors, account.truncated > 0),
        }
    }

    fn symptoms(&self) -> u64 {
        let if_known = [self.naks, self.naks_received, self.cnps_received, self.icrc_errors];
        self.retransmissions + self.ce_marks + self.cnps + if_known.iter().flatten().sum::<u64>()
    }
}

fn transport_name(transport: Transport) -> Option<&'static str> {
    match transport {
        Transport::Unknown => None,
        Transport::Rc => Some("RC"),
        Transport::Uc => Some("UC"),
        Transport::Ud => Some("UD"),
        Transport::Xrc => Some("XRC"),
    }
}

fn failure_name(nak: Nak) -> Option<&'static str> {
    match nak {
        Nak::Absent | Nak::NotReady | Nak::OutOfSequence => None,
        Nak::InvalidRequest => Some("invalid request"),
        Nak::RemoteAccess => Some("remote access error"),
        Nak::RemoteOperation => Some("remote operational error"),
        Nak::Reserved => Some("reserved NAK code"),
    }
}
