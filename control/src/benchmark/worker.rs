//! A child process that holds some racks: their controllers and their agents. One process cannot
//! open enough files for all.

use std::collections::HashMap;
use std::future::pending;
use std::io::{self, BufRead, Write};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::card::LightCard;
use super::shape::Shape;
use crate::agent::Agent;
use crate::cluster::store::{Etcd, EtcdSettings};
use crate::cluster::{self, Controller, ControllerStatus, RoleSettings, UplinkSettings, uplink};

const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// A line of its input. It answers each with a [`Tally`].
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Starts nodes, and a controller for their rack unless it has one, here or `elsewhere`.
    Add { rack: u32, nodes: Range<u32>, elsewhere: Vec<SocketAddr> },
    /// Counts the cards that have this many rules.
    Count { rules: usize },
}

/// Its first line of input.
#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub shape: Shape,
    pub etcd: Vec<String>,
    pub orchestrators: Vec<SocketAddr>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// From agents to controllers.
    pub agent_bytes: u64,
    /// Between controllers and the orchestrator, both ways.
    pub top_bytes: u64,
    pub cards: u32,
    /// When the last of those cards got its rules.
    pub latest: Option<SystemTime>,
}

struct Worker {
    briefing: Briefing,
    controllers: HashMap<u32, (SocketAddr, Arc<ControllerStatus>)>,
    cards: Vec<Arc<LightCard>>,
    /// Apart from the controllers', so that a lease does not queue behind the agents' work.
    agents: Handle,
}

/// It ends with its input.
pub fn run() -> anyhow::Result<()> {
    cluster::allow_many_links();
    let (runtime, agents) = (one_thread()?, one_thread()?);
    let mut lines = io::stdin().lock().lines();
    let briefing = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let mut worker = Worker {
        briefing,
        controllers: HashMap::new(),
        cards: Vec::new(),
        agents: agents.handle().clone(),
    };
    for line in lines {
        let tally = match serde_json::from_str(&line?)? {
            Order::Count { rules } => worker.count(rules),
            Order::Add { rack, nodes, elsewhere } => {
                runtime.block_on(worker.add(rack, nodes, elsewhere)).map(|()| Tally::default())?
            }
        };
        writeln!(io::stdout(), "{}", serde_json::to_string(&tally)?)?;
    }
    Ok(())
}

/// Each real agent has threads of its own for its cards, but thousands would only thrash.
fn one_thread() -> io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(1).max_blocking_threads(1).enable_all().build()
}

impl Worker {
    async fn add(
        &mut self,
        rack: u32,
        nodes: Range<u32>,
        mut controllers: Vec<SocketAddr>,
    ) -> anyhow::Result<()> {
        if controllers.is_empty() {
            controllers.push(self.controller(rack).await?);
        }
        let shape = self.briefing.shape;
        for node in nodes {
            let card = Arc::new(LightCard::new(shape, rack, node));
            let agent = Agent::new(shape.node(rack, node), vec![card.clone()]);
            // Real agents start at different times, so their reports are spread over the period.
            let phase = REPORT_PERIOD * node / shape.rack_size;
            self.agents.spawn(live(
                agent.into(),
                UplinkSettings::local(Shape::rack(rack), &controllers),
                phase,
            ));
            self.cards.push(card);
        }
        Ok(())
    }

    async fn controller(&mut self, rack: u32) -> anyhow::Result<SocketAddr> {
        if let Some(&(address, _)) = self.controllers.get(&rack) {
            return Ok(address);
        }
        let Briefing { etcd, orchestrators, .. } = &self.briefing;
        let store =
            Etcd::new(&EtcdSettings { endpoints: etcd.clone(), ..EtcdSettings::default() })?;
        let orchestrators = orchestrators.iter().map(|&address| address.into()).collect();
        let (name, settings) = (Shape::rack(rack), RoleSettings::default());
        let controller = Controller::bind(&name, orchestrators, settings, Arc::new(|_| ())).await?;
        let address = controller.address();
        self.controllers.insert(rack, (address, controller.status()));
        tokio::spawn(controller.run(store, pending()));
        Ok(address)
    }

    fn count(&self, rules: usize) -> Tally {
        let links = || self.controllers.values().map(|(_, status)| status.links());
        let configured = self.cards.iter().filter_map(|card| *card.configured.lock().ok()?);
        let times = Vec::from_iter(configured.filter(|it| it.0 == rules).map(|(_, time)| time));
        Tally {
            agent_bytes: links().map(|it| it.below.received()).sum(),
            top_bytes: links().map(|it| it.above.sent() + it.above.received()).sum(),
            cards: times.len() as u32,
            latest: times.into_iter().max(),
        }
    }
}

async fn live(agent: Arc<Agent>, settings: UplinkSettings, phase: Duration) {
    let (reporting, reports) = watch::channel(Arc::default());
    tokio::spawn(uplink::run(agent.clone(), settings, reports, |_| ()));
    let mut ticks = interval_at(Instant::now() + phase, REPORT_PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        reporting.send_replace(agent.report().into());
    }
}
