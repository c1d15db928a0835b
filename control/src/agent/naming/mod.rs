//! Asking the kernel whose each flow is, and which two are one connection.
//!
//! An inbound flow names its local QP. The kernel then gives that QP's process and its peer's
//! number, and so the outbound flow too.

mod kernel;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use heddle_abi::{FlowKey, Qpn, Transport};
use heddle_driver::{Flow, Pair};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Log;
use super::card::Station;
use crate::host::RdmaDevice;
use crate::lock;
pub use kernel::Kernel;
use kernel::Qps;

/// For more flows than this, it is cheaper to list every QP.
const MOST_LOOKUPS: usize = 256;
/// Doubts wait for this long, and longer for each flow and QP that the last ones had looked at.
const DOUBT_PERIOD: Duration = Duration::from_millis(200);
const REST_PER_LOOK: Duration = Duration::from_micros(500);
/// The most flows of one card that wait to be looked at again.
const MOST_DOUBTS: usize = 1 << 17;
/// The devices' GIDs take milliseconds each to read. So that is rare, unless an address is unknown.
const DEVICES_PERIOD: Duration = Duration::from_secs(60);
const SEARCH_PERIOD: Duration = Duration::from_secs(1);

/// Flows of one card.
#[derive(Default)]
pub struct Inquiry {
    /// They are named at once, as their process may soon end.
    pub new: Vec<Subject>,
    /// Their QP may be another by now. There can be very many, again and again, so they take turns.
    pub doubted: Vec<Subject>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject {
    key: FlowKey,
    inbound: bool,
    src_qp: Option<Qpn>,
    is_connected: bool,
}

impl From<&Flow> for Subject {
    fn from(&Flow { key, inbound, src_qp, transport, .. }: &Flow) -> Self {
        Self {
            key,
            inbound,
            src_qp,
            is_connected: matches!(transport, Transport::Rc | Transport::Uc),
        }
    }
}

impl Subject {
    fn local_address(&self) -> IpAddr {
        if self.inbound { self.key.dst.into() } else { self.key.src.into() }
    }

    fn local_qp(&self) -> Option<Qpn> {
        if self.inbound { Some(self.key.dest_qp) } else { self.src_qp }
    }
}

pub struct Namer {
    kernel: Box<dyn Kernel>,
    devices: Vec<RdmaDevice>,
    devices_read: Option<Instant>,
    looks: usize,
    /// By the card's address.
    doubts: FxHashMap<String, (Arc<Station>, FxHashSet<Subject>)>,
}

impl Namer {
    /// Runs until no card is left.
    pub fn run(kernel: Box<dyn Kernel>, inquiries: Receiver<(Arc<Station>, Inquiry)>, log: Log) {
        let mut namer = Self {
            kernel,
            devices: Vec::new(),
            devices_read: None,
            looks: 0,
            doubts: FxHashMap::default(),
        };
        let (mut due, mut last_failure) = (Instant::now(), String::new());
        loop {
            let wait = if namer.doubts.is_empty() {
                Duration::MAX
            } else {
                due.saturating_duration_since(Instant::now())
            };
            let mut outcome = match inquiries.recv_timeout(wait) {
                Ok((station, inquiry)) => namer.hear(station, inquiry),
                Err(RecvTimeoutError::Timeout) => Ok(()),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if Instant::now() >= due && !namer.doubts.is_empty() {
                outcome = outcome.and(namer.settle_doubts());
                due = Instant::now() + DOUBT_PERIOD + REST_PER_LOOK * namer.looks as u32;
            }
            if let Some(failure) =
                outcome.err().map(|it| it.to_string()).filter(|it| *it != last_failure)
            {
                log(&format!("cannot learn from the kernel whose flows these are: {failure}"));
                last_failure = failure;
            }
        }
    }

    fn hear(&mut self, station: Arc<Station>, Inquiry { new, doubted }: Inquiry) -> io::Result<()> {
        let is_known = |it: &Subject| {
            self.devices.iter().any(|one| one.addresses.contains(&it.local_address()))
        };
        let period = if new.iter().all(is_known) { DEVICES_PERIOD } else { SEARCH_PERIOD };
        if self.devices_read.is_none_or(|read| read.elapsed() > period) {
            self.devices_read = Some(Instant::now());
            self.devices = self.kernel.devices()?;
        }
        if self.devices.is_empty() {
            return Ok(());
        }
        let sender = new.iter().filter(|it| !it.inbound).find_map(|it| self.device(&station, it));
        if let Some(RdmaDevice { name, netdev, .. }) = sender {
            lock(&station.known).device = Some((name.clone(), netdev.clone()));
        }
        let (plain, unpaired): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|it| it.local_qp().is_some());
        if !unpaired.is_empty() || !doubted.is_empty() {
            let entry = self.doubts.entry(station.address.clone());
            let (_, doubts) = entry.or_insert_with(|| (station.clone(), FxHashSet::default()));
            doubts.extend(
                unpaired.into_iter().chain(doubted).take(MOST_DOUBTS.saturating_sub(doubts.len())),
            );
        }
        self.name(&station, &plain)
    }

    fn settle_doubts(&mut self) -> io::Result<()> {
        self.looks = 0;
        for (station, doubts) in std::mem::take(&mut self.doubts).into_values() {
            // Many have ended or been paired since.
            let current = station.ask(move |card| {
                let flows = doubts.iter().filter_map(|it| card.driver.flow(&it.key));
                Ok(Vec::from_iter(flows.map(|flow| Subject::from(&flow))))
            });
            self.name(&station, &current.unwrap_or_default())?;
        }
        Ok(())
    }

    /// The device that has a flow's local address. Of several, it is the card's own.
    fn device(&self, station: &Station, subject: &Subject) -> Option<&RdmaDevice> {
        let address = subject.local_address();
        let mut holders = self.devices.iter().filter(|it| it.addresses.contains(&address));
        match (holders.next(), holders.next()) {
            (only, None) => only,
            _ => self.devices.iter().find(|it| station.answers_to(&it.name)),
        }
    }

    fn name(&mut self, station: &Station, subjects: &[Subject]) -> io::Result<()> {
        let subjects = subjects.iter().filter(|it| it.key.dest_qp > Qpn::MANAGEMENT);
        let subjects = Vec::from_iter(
            subjects.filter_map(|it| Some((it, self.device(station, it)?.name.clone()))),
        );
        let is_hard = |(it, _): &(&Subject, _)| it.local_qp().is_none() && it.is_connected;
        let is_listed = subjects.len() > MOST_LOOKUPS || subjects.iter().any(is_hard);
        let mut qps = Qps::new(&mut *self.kernel, is_listed)?;
        self.looks += subjects.len() + qps.listed();
        let mut namings = Vec::new();
        for (subject, device) in &subjects {
            namings.extend(qps.name(subject, device)?.map(|naming| (naming, device)));
        }
        if namings.is_empty() {
            return Ok(());
        }

        // A QP can name any number as its peer's. It gets no datagrams, and no flow that another QP
        // still sends.
        let pairs = Vec::from_iter(namings.iter().map(|(it, _)| {
            Some(Pair { key: it.key, src_qp: it.src_qp.filter(|_| !it.is_inferred)? })
        }));
        let partners = station.ask(move |card| {
            Ok(Vec::from_iter(pairs.iter().map(|&pair| card.driver.flow(&pair?.reversed().key))))
        });
        for ((naming, device), partner) in namings.iter_mut().zip(partners.unwrap_or_default()) {
            let Some(Flow { transport, src_qp: sender, .. }) = partner else { continue };
            if transport == Transport::Ud {
                naming.src_qp = None;
            } else if let Some(rival) = sender.filter(|&sender| sender != naming.key.dest_qp) {
                let its_peer = qps.get(device, rival)?.and_then(|qp| qp.peer_number);
                naming.src_qp.take_if(|peer| Some(peer.0) == its_peer);
            }
        }
        let namings = Vec::from_iter(namings.into_iter().map(|(naming, _)| naming));
        // A lost card's flows are asked about again when it returns.
        let _ = station.ask(move |card| card.book.name(&mut card.driver, &namings));
        Ok(())
    }
}
