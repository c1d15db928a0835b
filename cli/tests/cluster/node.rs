//! An agent whose card misbehaves on cue.

use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use heddle_abi::Sizes;
use heddle_control::agent::{Agent, Card, Configs};
use heddle_control::cluster::{UplinkSettings, uplink};
use heddle_control::observe::QueueRow;
use heddle_control::telemetry::{CardReport, PeerReport, Totals};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinSet;

/// The numbers of rules at which every card rejects a policy, stops reporting, and drops frames.
pub const REJECTED: usize = 11;
pub const DEADLY: usize = 12;
pub const LOSSY: usize = 13;

/// Every card sends to this address, which is in rack `b`.
const PEER: [u8; 4] = [10, 2, 0, 9];

#[derive(Default)]
struct Cued {
    rules: AtomicUsize,
    most_rules: AtomicUsize,
}

fn rules(configs: &Configs) -> usize {
    configs.common.plan(Sizes::FULL).unwrap().policy.rules.len()
}

impl Card for Cued {
    fn serial(&self) -> Option<String> {
        Some("card".into())
    }

    fn check(&self, configs: &Configs) -> Result<(), String> {
        self.most_rules.fetch_max(rules(configs), Ordering::Relaxed);
        if rules(configs) == REJECTED { Err("too many rules".into()) } else { Ok(()) }
    }

    fn configure(&self, configs: &Arc<Configs>) -> Result<(), String> {
        self.rules.store(rules(configs), Ordering::Relaxed);
        Ok(())
    }

    fn revert(&self) {
        unreachable!("configuring never fails");
    }

    fn report(&self) -> CardReport {
        let drops = if self.rules.load(Ordering::Relaxed) == LOSSY { 500 } else { 0 };
        let (address, bytes, packets) = (IpAddr::from(PEER), 1_000_000, 1000);
        CardReport {
            serial: "card".into(),
            is_alive: true,
            links: [true; 2],
            totals: Totals { sent_bytes: bytes, packets, drops, ..Totals::default() },
            peers: vec![PeerReport { address, bytes, packets, resent: 0, round_trip: None }],
            ..CardReport::default()
        }
    }

    fn records(&self, _: usize) -> Vec<QueueRow> {
        Vec::new()
    }
}

/// It dies when this is dropped.
pub struct Node {
    pub agent: Arc<Agent>,
    card: Arc<Cued>,
    log: Arc<Mutex<String>>,
    _tasks: JoinSet<()>,
}

impl Node {
    pub fn start(runtime: &Runtime, name: &str, settings: UplinkSettings) -> Self {
        let (card, log) = (Arc::<Cued>::default(), Arc::<Mutex<String>>::default());
        let agent = Arc::new(Agent::new(name.into(), vec![card.clone()]));
        let (reporting, reports) = watch::channel(Arc::default());
        let (mut tasks, written) = (JoinSet::new(), log.clone());
        let write = move |news: &str| written.lock().unwrap().extend([news, "\n"]);
        tasks.spawn_on(uplink::run(agent.clone(), settings, reports, write), runtime.handle());
        let (reporter, cued) = (agent.clone(), card.clone());
        let report = async move {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                if cued.rules.load(Ordering::Relaxed) != DEADLY {
                    reporting.send_replace(reporter.report().into());
                }
            }
        };
        tasks.spawn_on(report, runtime.handle());
        Self { agent, card, log, _tasks: tasks }
    }

    pub fn rules(&self) -> usize {
        self.card.rules.load(Ordering::Relaxed)
    }

    /// The most that it has ever been offered.
    pub fn most_rules(&self) -> usize {
        self.card.most_rules.load(Ordering::Relaxed)
    }

    pub fn has_logged(&self, words: &str) -> bool {
        self.log.lock().unwrap().contains(words)
    }
}
