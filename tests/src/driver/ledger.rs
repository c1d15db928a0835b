//! A reader of the stream of flows that checks the stream's own rules.

use std::collections::{BTreeMap, BTreeSet};

use heddle_abi::FlowKey;
use heddle_driver::{Counts, EndReason, Flow, FlowEvent, Pair, Tally};

#[derive(Default)]
pub struct Ledger {
    pub live: BTreeMap<FlowKey, Flow>,
    pub ended: Vec<(Flow, EndReason)>,
    pub unattributed: BTreeMap<FlowKey, Tally>,
    pub corrupt: u64,
    pub paired: Vec<Pair>,
    pub unpaired: Vec<Pair>,
}

impl Ledger {
    pub fn follow(&mut self, event: FlowEvent) {
        match event {
            FlowEvent::New(flow) => {
                assert_ne!(flow.counts, Counts::default(), "{flow:?} is made up");
                assert_eq!(self.live.insert(flow.key, flow), None, "{flow:?} began twice");
            }
            FlowEvent::Updated(flow) => self.update(flow),
            FlowEvent::Ended(flow, reason) => {
                self.update(flow);
                self.live.remove(&flow.key);
                self.ended.push((flow, reason));
            }
            FlowEvent::Paired(pair) => self.paired.push(pair),
            FlowEvent::Unpaired(pair) => self.unpaired.push(pair),
            FlowEvent::Unattributed(miss) => {
                self.unattributed.entry(miss.key).or_default().add(&miss.sample);
            }
            FlowEvent::Corrupt(_) => self.corrupt += 1,
            FlowEvent::Lagged(events) => panic!("the stream dropped {events} events"),
        }
    }

    fn update(&mut self, flow: Flow) {
        let before = self.live.insert(flow.key, flow).expect("a flow begins with `New`");
        assert!(before.counts.packets <= flow.counts.packets);
    }

    /// The flows, live or ended.
    pub fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.live.values().chain(self.ended.iter().map(|(flow, _)| flow))
    }

    /// All that each key has carried, in any flow or in none.
    pub fn totals(&self) -> BTreeMap<FlowKey, Counts> {
        let mut totals = BTreeMap::<_, Counts>::new();
        let missed = self.unattributed.iter().map(|(key, tally)| (*key, tally.counts));
        for (key, counts) in self.flows().map(|flow| (flow.key, flow.counts)).chain(missed) {
            *totals.entry(key).or_default() += counts;
        }
        totals
    }

    pub fn ended_keys(&self, why: EndReason) -> BTreeSet<FlowKey> {
        self.ended.iter().filter(|(_, reason)| *reason == why).map(|(flow, _)| flow.key).collect()
    }
}
