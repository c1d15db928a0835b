//! A card that plans each configuration as a driver does, and makes up its traffic.

use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use heddle_abi::Sizes;

use super::shape::Shape;
use crate::agent::{Card, Configs};
use crate::observe::QueueRow;
use crate::telemetry::{CardReport, PeerReport, Totals};

/// The peers that each card reports. A real card reports up to 64, and with more the top level's
/// share of traffic would be smaller.
pub const PEERS: u32 = 8;
const PACKET_BYTES: u64 = 4096;

pub struct LightCard {
    address: IpAddr,
    peers: Vec<IpAddr>,
    reports: AtomicU64,
    /// The rules of its configuration, and when it got them.
    pub configured: Mutex<Option<(usize, SystemTime)>>,
}

impl LightCard {
    /// Half of its peers are its rack's next nodes, and half are in the next racks.
    pub fn new(shape: Shape, rack: u32, node: u32) -> Self {
        let peers = (1..=PEERS / 2).flat_map(|step| {
            [
                Shape::address(rack, (node + step) % shape.rack_size),
                Shape::address((rack + 2 * step) % shape.racks, node),
            ]
        });
        let (address, peers) = (Shape::address(rack, node), peers.collect());
        Self { address, peers, reports: u64::from(node).into(), configured: None.into() }
    }
}

fn planned_rules(configs: &Configs) -> Result<usize, String> {
    configs.common.plan(Sizes::FULL).map(|it| it.policy.rules.len()).map_err(|it| it.to_string())
}

impl Card for LightCard {
    fn serial(&self) -> Option<String> {
        Some(self.address.to_string())
    }

    fn check(&self, configs: &Configs) -> Result<(), String> {
        planned_rules(configs).map(drop)
    }

    fn configure(&self, configs: &Arc<Configs>) -> Result<(), String> {
        let configured = (planned_rules(configs)?, SystemTime::now());
        *self.configured.lock().map_err(|it| it.to_string())? = Some(configured);
        Ok(())
    }

    /// It is its node's only card, and a failure changes nothing.
    fn revert(&self) {}

    fn report(&self) -> CardReport {
        let wobble = self.reports.fetch_add(1, Ordering::Relaxed) % 100;
        let packets = 250_000 + 1000 * wobble;
        let peer = |&address| PeerReport {
            address,
            bytes: packets * PACKET_BYTES,
            packets,
            resent: 0,
            round_trip: Some(Duration::from_nanos(9000 + 10 * wobble)),
        };
        let sent = packets * u64::from(PEERS);
        CardReport {
            serial: self.address.to_string(),
            is_alive: true,
            links: [true; 2],
            addresses: vec![self.address],
            flows: 16 * PEERS,
            totals: Totals {
                sent_bytes: sent * PACKET_BYTES,
                received_bytes: sent * PACKET_BYTES,
                packets: 2 * sent,
                marked: 100 * wobble,
                cnps: wobble,
                ..Totals::default()
            },
            peers: self.peers.iter().map(peer).collect(),
        }
    }

    fn records(&self, _: usize) -> Vec<QueueRow> {
        Vec::new()
    }
}
