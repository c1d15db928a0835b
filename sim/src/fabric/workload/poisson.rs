//! Flows that arrive at random.

use std::time::Duration;

use heddle_driver::units;
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use rustc_hash::FxHashMap;

use super::Fault;
use super::draft::{Draft, Traffic};
use super::hosts::{Ends, without};
use super::options::Options;
use super::sizes::Sizes;
use crate::fabric::topology::NodeId;

const LOAD: f64 = 0.5;
const LENGTH: Duration = Duration::from_millis(2);

/// The senders' arrivals are drawn as one process, so they come in order.
#[derive(Debug)]
pub(super) struct Poisson {
    from: Vec<NodeId>,
    /// Picks a sender in proportion to its link's rate.
    sender: WeightedIndex<f64>,
    to: Vec<NodeId>,
    sizes: Sizes,
    flows_a_second: f64,
    length: Duration,
    /// The flows of a pair share a connection.
    reuse: bool,
}

impl Poisson {
    pub fn read(options: &mut Options) -> Result<Self, Fault> {
        let (mut from, to) = Ends::read(options)?.or_all()?;
        if to.len() == 1 {
            from = without(&from, &to);
        }
        let sizes = Sizes::read(options.argument("a size, a range or a file", "4KB..1MB")?)?;
        let load = options.take("load", load)?.unwrap_or(LOAD);
        let rates = from.iter().map(|host| options.topology.links()[host.index()].rate as f64);
        Ok(Self {
            sender: WeightedIndex::new(rates.clone()).map_err(|_| Fault::Alone)?,
            flows_a_second: load * rates.sum::<f64>() / 8.0 / sizes.mean(),
            length: options.time("for")?.unwrap_or(LENGTH),
            reuse: options.choice("connections", &["new", "reused"])? == Some("reused"),
            from,
            to,
            sizes,
        })
    }
}

fn load(text: &str) -> Result<f64, String> {
    let load = units::share(text)?;
    if load > 0.0 { Ok(load) } else { Err("it must be more than 0%".into()) }
}

impl Traffic for Poisson {
    fn messages(&self) -> u64 {
        (1.0 + self.flows_a_second * self.length.as_secs_f64()) as u64
    }

    fn draw(&self, draft: &mut Draft) {
        let mut connections = FxHashMap::default();
        let mut now = 0.0;
        while now <= self.length.as_secs_f64() {
            let src = self.from[draft.random.sample(&self.sender)];
            let mut dst = src;
            while dst == src {
                dst = self.to[draft.random.random_range(0..self.to.len())];
            }
            let connection = match self.reuse {
                true => *connections.entry((src, dst)).or_insert_with(|| draft.connect(src, dst)),
                false => draft.connect(src, dst),
            };
            let bytes = self.sizes.draw(&mut draft.random);
            draft.send(connection, bytes, Duration::from_secs_f64(now));
            now -= (1.0 - draft.random.random::<f64>()).ln() / self.flows_a_second;
        }
    }
}
