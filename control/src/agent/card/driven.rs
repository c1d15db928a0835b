//! An open card, on its own thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use heddle_abi::{FlowKey, Policy, PortId};
use heddle_driver::bus::{self, Bus, Waker};
use heddle_driver::config::{Config, ListedRule, Tenant};
use heddle_driver::{Buffers, Driver, FlowSpec, Options, Quotas, Result};

use super::book::Book;
use super::meter::Meter;
use super::mirror::Mirror;
use crate::agent::PolicyTerms;
use crate::agent::history::History;
use crate::agent::{
    CardCounters, CardRules, CardStatus, Configs, FlowRecord, RuleStatus, TenantStatus,
};
use crate::telemetry::CardReport;

pub type CardDriver = Driver<Box<dyn Bus>>;

/// With 100,000 flows that all carry frames, sweeps come every two seconds.
const REST_PER_FLOW: Duration = Duration::from_micros(20);
const RECEIVE_BUFFERS: usize = 128;

pub struct Driven {
    pub driver: CardDriver,
    pub book: Book,
    pub mirror: Mirror,
    /// The operator wants no spraying, under any policy.
    pub is_drained: bool,
    meter: Meter,
    /// None if the policy was adopted.
    source: Option<(Config, Vec<Tenant>)>,
    earlier: Option<Earlier>,
    refreshed: Instant,
}

/// All that a configuration changes.
struct Earlier {
    policy: Policy,
    quotas: Quotas,
    source: Option<(Config, Vec<Tenant>)>,
}

impl Driven {
    /// How an agent opens a card.
    pub fn options() -> Options {
        let buffers = Buffers { receive: RECEIVE_BUFFERS, ..Buffers::default() };
        Options { buffers, lldp: true, rest_per_flow: REST_PER_FLOW, ..Options::default() }
    }

    pub fn open(address: &str, history: Arc<History>) -> Result<Self> {
        let mut driver = Driver::open(bus::open(Some(address))?, Self::options())?;
        let book = Book::new(driver.serial()?.into(), history);
        let mut card = Self {
            mirror: Mirror::default(),
            is_drained: false,
            meter: Meter::default(),
            driver,
            book,
            source: None,
            earlier: None,
            refreshed: Instant::now(),
        };
        // What the card did before is in no report.
        card.read_events();
        card.report().map(|_| card)
    }

    /// Takes the flows that the card had when it was last driven.
    pub fn adopt(&mut self, flows: Vec<FlowRecord>) {
        self.read_events();
        self.book.adopt(&mut self.driver, flows);
    }

    pub fn waker(&self) -> Option<Waker> {
        self.driver.bus().waker()
    }

    pub fn poll(&mut self) -> Result<()> {
        self.driver.poll()?;
        self.read_events();
        self.mirror.collect(&mut self.driver, RECEIVE_BUFFERS)
    }

    pub fn read_events(&mut self) {
        self.book.read(self.driver.events(), &mut self.meter);
    }

    /// Brings every count up to now.
    pub fn refresh(&mut self) -> Result<()> {
        self.driver.flush()?;
        self.read_events();
        self.refreshed = Instant::now();
        Ok(())
    }

    /// The same, unless that would be more often than sweeps may come.
    pub fn refresh_sparingly(&mut self) -> Result<()> {
        let rest = REST_PER_FLOW * self.driver.occupancy() as u32;
        if self.refreshed.elapsed() < rest { Ok(()) } else { self.refresh() }
    }

    /// A drained card stays so.
    pub fn configure(&mut self, configs: &Configs) -> Result<()> {
        let (policy, quotas) = (self.driver.policy().clone(), self.driver.quotas());
        // Nothing can close a card again, and its empty policy would leave it open to all.
        self.earlier = (!self.driver.is_closed()).then(|| Earlier {
            policy,
            quotas,
            source: self.source.clone(),
        });
        let config = configs.of(&self.book.serial).clone();
        let config = if self.is_drained { config.drained() } else { config };
        let tenants = self.driver.configure(&config)?.tenants;
        self.source = Some((config, tenants));
        Ok(())
    }

    pub fn revert(&mut self) -> Result<()> {
        let Some(Earlier { policy, quotas, source }) = self.earlier.take() else { return Ok(()) };
        self.driver.set_quotas(quotas);
        self.source = source;
        self.driver.set_policy(&policy)
    }

    pub fn rules(&mut self) -> Result<CardRules> {
        let hits = self.driver.rule_hits()?;
        let filed = self.source.as_ref().map(|(config, _)| config.rules().to_vec());
        let rules = filed.unwrap_or_else(|| ListedRule::all_of(self.driver.policy()));
        let rules = rules.into_iter().map(|rule| RuleStatus { hits: rule.hits(&hits), rule });
        Ok(CardRules { serial: self.book.serial.clone(), rules: rules.collect() })
    }

    /// Whether the policy in force keeps it from spraying. A change that is under way can do so too.
    pub fn is_draining(&self) -> bool {
        self.driver.policy().settings.spray.draining
    }

    /// Gives a flow that is in the table a UDP source port, or its sender's own again.
    pub fn steer(&mut self, key: FlowKey, src_port: Option<u16>) -> Result<()> {
        let spec = self.driver.flow(&key).map(|mut flow| {
            flow.action.set_src_port = src_port.is_some();
            flow.action.src_port = src_port.unwrap_or(0);
            FlowSpec { key, action: flow.action, pinned: flow.pinned, tenant: flow.tenant }
        });
        self.driver.change(spec.as_slice()).map(drop)
    }

    pub fn report(&mut self) -> Result<CardReport> {
        let report = self.meter.take(&mut self.driver)?;
        let (serial, addresses) = (self.book.serial.to_string(), self.book.addresses());
        Ok(CardReport { serial, addresses, ..report })
    }

    /// The part of its status that only the card knows.
    pub fn status(&mut self) -> Result<CardStatus> {
        let links = self.driver.links()?;
        let tenants = self.source.iter().flat_map(|(_, tenants)| tenants);
        let tenants = tenants
            .zip(&self.driver.usage()[1..])
            .map(|(tenant, usage)| TenantStatus {
                name: tenant.name.clone(),
                flows: usage.flows,
                quota: tenant.quota,
                refusals: usage.refusals,
            })
            .collect();
        Ok(CardStatus {
            revision: self.driver.revision()?.map(|revision| format!("{revision:015x}")),
            addresses: self.book.addresses(),
            host_link: links.host,
            fabric_link: links.fabric,
            policy: format!("{:016x}", self.driver.digest()),
            terms: Some(PolicyTerms::new(self.driver.policy())),
            boots_closed: self.driver.sizes().closed,
            closed: self.driver.is_closed(),
            drained: self.is_drained || self.is_draining(),
            flows: self.driver.occupancy(),
            table_slots: self.driver.sizes().table_slots(),
            tenants,
            pairs: self.driver.spray_pairs()?,
            lldp: self.mirror.lldp.iter().flatten().cloned().collect(),
            ..CardStatus::default()
        })
    }

    pub fn counters(&mut self) -> Result<CardCounters> {
        let counters = self.driver.counters()?;
        let [host, fabric] = PortId::ALL.map(|port| counters.port(port).named().collect());
        let driver = [
            ("unattributed_misses", counters.unattributed_misses),
            ("reroutes_congested", counters.reroutes.congested),
            ("reroutes_timed_out", counters.reroutes.timed_out),
        ];
        let driver = driver.into_iter().map(|(name, count)| (name.into(), count)).collect();
        Ok(CardCounters { serial: self.book.serial.clone(), host, fabric, driver })
    }
}
