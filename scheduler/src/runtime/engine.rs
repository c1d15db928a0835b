//! Every channel of a scheduler, and the turns between them.

use std::net::Shutdown;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Resources;
use crate::channel::{Connection, Lane, Terms};
use crate::numa;
use crate::policy::{ChannelId, TenantId};
use crate::verbs::Completion;
use crate::{Error, QueueRecord, Result};

pub struct Engine {
    pub channels: FxHashMap<u64, Connection>,
    keys: FxHashMap<ChannelId, u64>,
    last_key: u64,
    pub resources: Resources,
    pub card_failure: Option<String>,
}

impl Engine {
    pub fn new(resources: Resources) -> Self {
        Self {
            channels: FxHashMap::default(),
            keys: FxHashMap::default(),
            last_key: 0,
            resources,
            card_failure: None,
        }
    }

    pub fn add(&mut self, terms: Terms, tenant: Option<TenantId>) -> Result<u64> {
        let resources = &mut self.resources;
        if resources.lanes_in_use + terms.lanes > resources.most_lanes {
            let most = resources.most_lanes;
            return Err(Error::Invalid(format!(
                "the scheduler holds {most} QPs: close a channel, or raise `most_qps`"
            )));
        }
        resources.lanes_in_use += terms.lanes;
        self.last_key += 1;
        let key = self.last_key;
        let id = resources
            .dispatcher
            .add_channel(tenant.unwrap_or(resources.default_tenant), terms.lanes);
        let place = resources.placer.add(key, numa::current_node());
        self.keys.insert(id, key);
        self.channels.insert(key, Connection::new(key, id, terms, place));
        self.on_channel(key, Connection::renew_all);
        match self.channels[&key].failure.clone() {
            None => Ok(key),
            Some(error) => {
                self.remove(key);
                Err(error)
            }
        }
    }

    pub fn remove(&mut self, key: u64) {
        self.on_channel(key, |_, _| Err(Error::Closed));
        if let Some(channel) = self.channels.remove(&key) {
            let _ = channel.terms.stream.shutdown(Shutdown::Read);
            self.keys.remove(&channel.id);
        }
    }

    /// Panics for a channel that has been removed.
    pub fn parts(&mut self, key: u64) -> (&mut Connection, &mut Resources) {
        (self.channels.get_mut(&key).expect("its handle is alive"), &mut self.resources)
    }

    /// Does `work`, and all that follows from it. An error ends the channel.
    pub fn on_channel(
        &mut self,
        key: u64,
        work: impl FnOnce(&mut Connection, &mut Resources) -> Result<()>,
    ) {
        self.attempt(key, |channel, resources| {
            work(channel, resources).and_then(|()| channel.advance(resources))
        });
        if self.dispatch().is_some() {
            self.resources.pollers[0].wake();
        }
    }

    /// Returns when the dispatcher next needs a turn.
    pub fn complete(&mut self, completions: impl Iterator<Item = Completion>) -> Option<Instant> {
        let mut touched = Vec::new();
        for completion in completions {
            let Some(&(key, lane)) = self.resources.owners.get(&Lane::token_of(completion.id))
            else {
                continue;
            };
            self.attempt(key, |channel, resources| channel.complete(resources, lane, completion));
            touched.extend((!touched.contains(&key)).then_some(key));
        }
        // Once for the batch, so that one envelope acknowledges it all.
        touched.into_iter().for_each(|key| self.attempt(key, Connection::advance));
        self.dispatch()
    }

    pub fn records(&self, key: u64) -> Vec<QueueRecord> {
        let channel = &self.channels[&key];
        let record = |(number, lane): (usize, &Lane)| {
            let state = self.resources.dispatcher.lane(channel.id, number);
            QueueRecord {
                qp: lane.endpoint().qp,
                peer: channel.terms.path.peer,
                peer_qp: lane.peer_qp,
                flow_label: lane.flow_label,
                replacements: channel.generations[number] - 1,
                place: lane.place,
                heat: self.resources.placer.heat(key),
                window: state.window,
                in_flight: state.in_flight,
                weight: state.weight,
                bytes: lane.bytes,
                ce_marks: lane.ce_marks,
            }
        };
        channel.lanes.iter().enumerate().map(record).collect()
    }

    fn attempt(
        &mut self,
        key: u64,
        work: impl FnOnce(&mut Connection, &mut Resources) -> Result<()>,
    ) {
        if let Some(channel) = self.channels.get_mut(&key)
            && let Err(error) = work(channel, &mut self.resources)
        {
            channel.fail(&mut self.resources, error);
        }
    }

    fn dispatch(&mut self) -> Option<Instant> {
        let now = self.resources.now();
        while let Some(slice) = self.resources.dispatcher.next(now) {
            self.attempt(self.keys[&slice.channel], |channel, resources| {
                channel.post(resources, slice)
            });
        }
        self.resources.dispatcher.next_wake().map(|time| self.resources.instant(time))
    }
}
