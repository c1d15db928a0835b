//! Prometheus's view. Each level gives the same figures of its members, under names of its own, so
//! that nothing counts twice when several levels are scraped.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{Health, Member, Trouble};
use crate::telemetry::Totals;

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Debug)]
struct Family {
    name: String,
    help: &'static str,
    kind: MetricType,
    samples: Vec<(Labels, f64)>,
}

/// What `/metrics` answers. It displays in Prometheus's text format.
#[derive(Clone, Debug, Default)]
pub struct Metrics(Vec<Family>);

impl Metrics {
    /// Adds the gauge `heddle_<name>`.
    pub fn gauge(mut self, name: &str, help: &'static str, value: f64) -> Self {
        self.add(name, help, MetricType::Gauge, [(Labels::new(), value)]);
        self
    }

    /// Adds the counter `heddle_<name>_total`.
    pub fn counter(mut self, name: &str, help: &'static str, value: u64) -> Self {
        self.add(name, help, MetricType::Counter, [(Labels::new(), value as f64)]);
        self
    }

    pub(super) fn of_cards(cards: &[Member]) -> Self {
        let mut metrics = Self::of_members("card", Labels::new(), cards);
        let ports = [("host", Trouble::HostLinkDown), ("fabric", Trouble::FabricLinkDown)];
        let links = cards.iter().filter(|card| card.is_up).flat_map(|card| {
            ports.map(|(port, down)| {
                let labels = vec![("card", card.name.to_string()), ("port", port.into())];
                (labels, (!card.troubles.has(down)).into())
            })
        });
        metrics.add("card_link_up", "Whether the port has a link.", MetricType::Gauge, links);
        metrics
    }

    pub(super) fn of_nodes(rack: &str, nodes: &[Member]) -> Self {
        Self::of_members("node", vec![("rack", rack.into())], nodes)
    }

    pub(super) fn of_racks(racks: &[Member]) -> Self {
        let mut metrics = Self::of_members("rack", Labels::new(), racks);
        let nodes = racks.iter().flat_map(|rack| {
            Health::ALL.map(|health| {
                let labels =
                    vec![("rack", rack.name.to_string()), ("health", health.name().into())];
                (labels, rack.census.count(health).into())
            })
        });
        metrics.add("rack_nodes", "The nodes in each state of health.", MetricType::Gauge, nodes);
        metrics
    }

    fn of_members(level: &'static str, common: Labels, members: &[Member]) -> Self {
        let mut metrics = Self::default();
        let mut add = |name: &str, help, kind, figure: &dyn Fn(&Member) -> Option<f64>| {
            let samples = members.iter().filter_map(|member| {
                let labels = common.iter().cloned().chain([(level, member.name.to_string())]);
                Some((labels.collect(), figure(member)?))
            });
            metrics.add(&format!("{level}_{name}"), help, kind, samples);
        };
        for &(name, help, count) in Totals::FIELDS {
            let (name, scale) = match name.strip_suffix("_us") {
                Some(name) => (format!("{name}_seconds"), 1e6),
                None => (name.into(), 1.0),
            };
            add(&name, help.trim(), MetricType::Counter, &|it| {
                Some(count(&it.totals) as f64 / scale)
            });
        }
        let mut gauge = |name, help, figure: &dyn Fn(&Member) -> Option<f64>| {
            add(name, help, MetricType::Gauge, figure)
        };
        gauge("up", "Whether it answers.", &|it| Some(it.is_up.into()));
        gauge("flows", "Flows in the cards' tables.", &|it| Some(it.vitals.flows as f64));
        gauge("worst_path_resent_ratio", "Packets sent again on the worst path.", &|it| {
            Some(it.vitals.resent.ratio())
        });
        let seconds =
            |it: &Member, which: usize| Some(f64::from(it.vitals.round_trips?[which]) / 1e9);
        gauge("round_trip_seconds", "The mean round trip of sprayed paths.", &|it| seconds(it, 0));
        gauge("longest_round_trip_seconds", "The longest of them.", &|it| seconds(it, 1));
        metrics
    }

    fn add(
        &mut self,
        name: &str,
        help: &'static str,
        kind: MetricType,
        samples: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        let (name, samples) = (format!("heddle_{name}"), samples.into_iter().collect());
        self.0.push(Family { name, help, kind, samples });
    }
}

impl Collector for Metrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        for Family { name, help, kind, samples } in &self.0 {
            let mut family = out.encode_descriptor(name, help, None, *kind)?;
            for (labels, value) in samples {
                let mut sample = family.encode_family(labels)?;
                match kind {
                    MetricType::Counter => {
                        sample.encode_counter::<NoLabelSet, _, f64>(value, None)?
                    }
                    _ => sample.encode_gauge(value)?,
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self.clone()));
        prometheus_text::encode(out, &registry)
    }
}
