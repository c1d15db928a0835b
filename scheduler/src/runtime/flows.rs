//! What the card's flows mean for the lanes, and which of them the card is told to pair.

use heddle_abi::{FlowKey, Qpn};
use heddle_driver::{Counts, Pair};
use rustc_hash::FxHashMap;

use super::Shared;
use super::engine::Engine;
use super::resources::FlowName;
use super::totals::Totals;
use crate::channel::control::Control;
use crate::policy::Signals;
use crate::{Card, CardError, FlowNews};

#[derive(Default)]
pub(super) struct Flows {
    totals: Totals,
    /// The flows to our QPs that the card has paired.
    paired: FxHashMap<FlowName, FlowKey>,
    /// Those whose QPs have gone, until the card has been told.
    gone: Vec<FlowKey>,
}

/// What one of a QP's two flows is to it.
#[derive(Clone, Copy)]
struct Owner {
    channel: u64,
    lane: usize,
    is_inbound: bool,
    /// The QP at the flow's source.
    src_qp: u32,
}

impl Flows {
    /// The card is asked outside the lock, as it may be slow.
    pub fn follow(
        &mut self,
        shared: &Shared,
        card: &mut dyn Card,
        retired: &[FlowName],
    ) -> Result<(), CardError> {
        self.gone.extend(retired.iter().filter_map(|name| self.paired.remove(name)));
        let news = card.news()?;
        let new = self.apply(&mut shared.lock(), &news);
        if new.is_empty() && self.gone.is_empty() {
            return Ok(());
        }
        card.pair(&new, &self.gone)?;
        self.gone.clear();
        self.paired.extend(new.iter().map(|pair| (name(&pair.key), pair.key)));
        Ok(())
    }

    /// Returns the pairs that the card does not know, each named by its inbound flow. A QP is paired
    /// when its first frame has shown its VLAN.
    fn apply(&mut self, engine: &mut Engine, news: &[FlowNews]) -> Vec<Pair> {
        if news.is_empty() {
            return Vec::new();
        }
        let (owners, mut new) = (owners(engine), Vec::new());
        for flow @ &FlowNews { key, ended, .. } in news {
            let Counts { packets, bytes, ce_marks, cnps, sequence_naks, retransmissions, .. } =
                self.totals.gain(flow);
            let Some(&Owner { channel, lane, is_inbound, src_qp }) = owners.get(&name(&key)) else {
                engine.resources.placer.note_foreign(bytes);
                continue;
            };
            let pair = Pair { key, src_qp: Qpn(src_qp) };
            let pair = if is_inbound { pair } else { pair.reversed() };
            if ended {
                self.paired.remove(&name(&pair.key));
            } else if !self.paired.contains_key(&name(&pair.key)) && !new.contains(&pair) {
                new.push(pair);
            }
            engine.on_channel(channel, |channel, resources| {
                if channel.failure.is_some() {
                    return Ok(());
                }
                // Marks show only beyond the fabric, at the receiver's card. NAKs and CNPs come back.
                let signals = if is_inbound {
                    channel.tell(&Control::Marks { qp: key.dest_qp.0, packets, ce_marks });
                    Signals { cnps, naks: sequence_naks, ..Signals::default() }
                } else {
                    Signals { retransmissions, ..Signals::default() }
                };
                let now = resources.now();
                resources.dispatcher.signal(channel.id, lane, signals, now);
                Ok(())
            });
        }
        new
    }
}

fn name(key: &FlowKey) -> FlowName {
    (key.src.into(), key.dst.into(), key.dest_qp.0)
}

fn owners(engine: &Engine) -> FxHashMap<FlowName, Owner> {
    let mut owners = FxHashMap::default();
    for (&channel, connection) in &engine.channels {
        let (local, peer) = (connection.terms.local, connection.terms.path.peer);
        for (lane, it) in connection.lanes.iter().enumerate() {
            let (own, Some(theirs)) = (it.endpoint().qp, it.peer_qp) else { continue };
            owners.insert(
                (local, peer, theirs),
                Owner { channel, lane, is_inbound: false, src_qp: own },
            );
            owners.insert(
                (peer, local, own),
                Owner { channel, lane, is_inbound: true, src_qp: theirs },
            );
        }
    }
    owners
}
