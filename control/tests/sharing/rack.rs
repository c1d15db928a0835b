//! A rack in one thread: schedulers' reporters, their nodes and their controller.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use heddle_abi::FlowKey;
use heddle_control::sharing::{Advice, Client, NodeShare, RackShare, SchedulerReport};
use heddle_control::telemetry::Report;
use heddle_driver::Pair;
use heddle_scheduler::report::Identity;
use heddle_scheduler::{Card, CardError, FlowNews, Guidance, Reporter};

pub struct Scheduler {
    pub node: &'static str,
    uid: u32,
    /// Its whole state, which a test sets.
    pub state: SchedulerReport,
    pub guidance: Guidance,
    reporter: Reporter,
}

pub struct Rack {
    pub schedulers: Vec<Scheduler>,
    pub nodes: BTreeMap<&'static str, NodeShare>,
    pub controller: RackShare,
    pub now: Instant,
    /// The lists of regions that schedulers have sent.
    pub listings_sent: usize,
}

impl Rack {
    pub fn of(nodes: &[&'static str]) -> Self {
        Self {
            schedulers: Vec::new(),
            nodes: nodes.iter().map(|&node| (node, NodeShare::default())).collect(),
            controller: RackShare::default(),
            now: Instant::now(),
            listings_sent: 0,
        }
    }

    /// Starts a scheduler, which reports at once.
    pub fn open(&mut self, node: &'static str, uid: u32, state: SchedulerReport) -> usize {
        let regions = state.regions.or(Some(Vec::new()));
        let state = SchedulerReport { identity: Identity::draw(), regions, ..state };
        let (guidance, reporter) = Default::default();
        self.schedulers.push(Scheduler { node, uid, state, guidance, reporter });
        self.report(self.schedulers.len() - 1);
        self.schedulers.len() - 1
    }

    pub fn report(&mut self, scheduler: usize) {
        let Scheduler { node, uid, state, guidance, reporter } = &mut self.schedulers[scheduler];
        let mut socket = Socket {
            node: self.nodes.get_mut(node).unwrap(),
            client: Client { uid: *uid, pid: 1 },
            now: self.now,
            listings_sent: &mut self.listings_sent,
        };
        guidance.follow(reporter.send(&mut socket, state.clone(), self.now).unwrap().unwrap());
    }

    /// A second in which everybody reports. Gives the nodes' reports, which have not gone up yet.
    pub fn gather(&mut self) -> Vec<(&'static str, Report)> {
        self.now += Duration::from_secs(1);
        (0..self.schedulers.len()).for_each(|scheduler| self.report(scheduler));
        let reports = self.nodes.iter_mut().map(|(&name, node)| {
            let mut report = Report::default();
            node.fill(&mut report, self.now);
            (name, postcard::from_bytes(&postcard::to_stdvec(&report).unwrap()).unwrap())
        });
        reports.collect()
    }

    /// Gives the number of messages of advice.
    pub fn run(&mut self, seconds: usize) -> usize {
        let mut messages = 0;
        for _ in 0..seconds {
            for (name, report) in self.gather() {
                self.controller.hear(name, &report, self.now);
                if let Some(advice) = self.controller.advice(name) {
                    self.nodes.get_mut(name).unwrap().advise(advice);
                    messages += 1;
                }
            }
        }
        messages
    }

    pub fn shares(&self) -> Vec<Option<u32>> {
        self.schedulers.iter().map(|it| it.guidance.share_below(usize::MAX)).collect()
    }
}

struct Socket<'a> {
    node: &'a mut NodeShare,
    client: Client,
    now: Instant,
    listings_sent: &'a mut usize,
}

impl Card for Socket<'_> {
    fn news(&mut self) -> Result<Vec<FlowNews>, CardError> {
        Ok(Vec::new())
    }

    fn pair(&mut self, _: &[Pair], _: &[FlowKey]) -> Result<(), CardError> {
        Ok(())
    }

    fn share(&mut self, report: SchedulerReport) -> Result<Option<Advice>, CardError> {
        *self.listings_sent += usize::from(report.regions.is_some());
        Ok(Some(self.node.hear(self.client, report, self.now)?))
    }
}
