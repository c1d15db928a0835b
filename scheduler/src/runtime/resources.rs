//! What all of a scheduler's channels share.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Options;

use super::poller::Poller;
use super::waits::Waits;
use crate::channel::{Lane, RECEIVES, REQUESTS};
use crate::error::cannot;
use crate::memory::Pool;
use crate::numa::{self, Machine, Place};
use crate::policy::placement::Placer;
use crate::policy::{Dispatcher, Limits, TenantId};
use crate::verbs::Device;
use crate::{Error, Guidance, Result};

/// A flow's source, destination and destination QP. A QP does not know its VLAN.
pub type FlowName = (IpAddr, IpAddr, u32);

pub struct Resources {
    pub device: Arc<Device>,
    pub pool: Pool,
    pub pollers: Vec<Arc<Poller>>,
    pub dispatcher: Dispatcher,
    pub default_tenant: TenantId,
    pub placer: Placer,
    pub waits: Waits,
    /// By token: each QP's channel and lane.
    pub owners: FxHashMap<u64, (u64, usize)>,
    /// The flows to QPs that have gone, of which the card has yet to hear.
    pub retired: Vec<FlowName>,
    pub lanes_in_use: usize,
    /// Those of channels that wait for the rack's budget.
    pub lanes_awaited: usize,
    pub most_lanes: usize,
    pub guidance: Guidance,
    pub qp_errors: u64,
    pub cores: usize,
    last_token: u64,
    random: RandomState,
    epoch: Instant,
}

impl Resources {
    pub fn new(options: &Options) -> Result<Self> {
        if options.threads_per_node == 0 || options.most_qps == 0 || options.period.is_zero() {
            return Err(Error::Invalid(
                "threads_per_node, most_qps and period must be above 0".into(),
            ));
        }
        let device = Arc::new(Device::open(options.device.as_deref())?);
        let machine = Machine::read().map_err(cannot("read the NUMA nodes"))?;
        let cores_of = |node| machine.places().iter().rev().filter(move |place| place.node == node);
        let places = machine
            .nodes()
            .into_iter()
            .flat_map(|node| cores_of(node).take(options.threads_per_node));
        let places = Vec::from_iter(places.copied());
        // Any one queue may get every QP, and with each the completions of the one that it replaced.
        let each = 2 * (REQUESTS + RECEIVES);
        let most_lanes = options.most_qps.min(device.most_completions / each);
        let pollers = places
            .iter()
            .map(|&place| Poller::new(&device, place, most_lanes * each).map(Arc::new));
        let nic = device.hardware.as_deref().and_then(numa::node_of_device);
        let limits = options.limits.unwrap_or(if device.hardware.is_some() {
            Limits::HARDWARE
        } else {
            Limits::SOFTWARE
        });
        let slices_per_lane = limits.slices_per_lane.min((REQUESTS - RECEIVES) as u32);
        let mut dispatcher = Dispatcher::new(Limits { slices_per_lane, ..limits });
        Ok(Self {
            pool: Pool::new(device.clone(), options.pool.clone())?,
            pollers: pollers.collect::<Result<_>>()?,
            default_tenant: dispatcher.add_tenant(NonZeroU32::MIN),
            dispatcher,
            placer: Placer::new(&machine, &places, nic),
            waits: Waits::new(options.period),
            owners: FxHashMap::default(),
            retired: Vec::new(),
            lanes_in_use: 0,
            lanes_awaited: 0,
            most_lanes,
            guidance: Guidance::default(),
            qp_errors: 0,
            cores: machine.places().len(),
            last_token: 0,
            random: RandomState::new(),
            epoch: Instant::now(),
            device,
        })
    }

    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    pub fn instant(&self, time: Duration) -> Instant {
        self.epoch + time
    }

    /// A QP at this place, whose flow label none of its `siblings` has.
    pub fn new_lane(
        &mut self,
        channel: u64,
        number: usize,
        place: Place,
        siblings: &[Lane],
    ) -> Result<Lane> {
        let poller = self
            .pollers
            .iter()
            .find(|poller| poller.place == place)
            .expect("the placer has only these");
        self.last_token += 2;
        let mut draws = (0u64..).map(|draw| self.random.hash_one((self.last_token, draw)));
        let random = draws
            .find(|&random| siblings.iter().all(|it| it.flow_label != Lane::label(random)))
            .unwrap_or(0);
        let lane =
            Lane::new(&self.device, &poller.queue, (&self.pool, place), self.last_token, random)?;
        self.owners.insert(lane.token, (channel, number));
        Ok(lane)
    }

    /// Destroys a QP. Its late completions are ignored.
    pub fn retire(&mut self, local: IpAddr, peer: IpAddr, lane: Lane) {
        self.owners.remove(&lane.token);
        self.retired.push((peer, local, lane.endpoint().qp));
    }
}
