//! Changes to links, as options state them: `leaf0-spine3:rate=25G,loss=1%`.

use std::time::Duration;

use heddle_driver::units;

use super::{DELAYS, Failure, Link, Topology, TopologyError, checks};

/// The `KEY=VALUE` items of a list that commas separate.
pub(super) struct Options<'a> {
    items: Vec<(&'static str, &'a str)>,
}

impl<'a> Options<'a> {
    /// Splits a list that may hold each of the `keys` once.
    pub fn split(list: &'a str, keys: &[&'static str]) -> Result<Self, String> {
        let mut items = Vec::new();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let known = item.split_once('=').and_then(|(typed, value)| {
                Some((*keys.iter().find(|key| key.eq_ignore_ascii_case(typed.trim()))?, value))
            });
            let (key, value) = known.ok_or_else(|| {
                format!("expected KEY=VALUE with a key among {}, not {item:?}", keys.join(", "))
            })?;
            if items.iter().any(|&(earlier, _)| earlier == key) {
                return Err(format!("{key} is given twice: remove one"));
            }
            items.push((key, value.trim()));
        }
        Ok(Self { items })
    }

    /// Reads a key's value, if it was given.
    pub fn get<T>(
        &self,
        key: &str,
        read: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let given = self.items.iter().find(|&&(given, _)| given == key);
        given
            .map(|(_, value)| read(value).map_err(|cause| format!("{key}={value}: {cause}")))
            .transpose()
    }
}

/// What a change sets. The rest of a link stays.
pub(super) struct Change {
    rate: Option<u64>,
    delay: Option<Duration>,
    loss: Option<f64>,
    down: Option<Duration>,
    reroute: Option<Duration>,
}

impl Change {
    pub fn read(options: &Options) -> Result<Self, String> {
        Ok(Self {
            rate: options.get("rate", units::rate)?,
            delay: options.get("delay", units::duration)?,
            loss: options.get("loss", units::share)?,
            down: options.get("down", units::duration)?,
            reroute: options.get("reroute", units::duration)?,
        })
    }

    pub fn applied_to(&self, link: &Link) -> Result<Link, String> {
        let at = self.down.or(link.failure.map(|failure| failure.at));
        let rerouted_after = self.reroute.or(link.failure.and_then(|old| old.rerouted_after));
        if at.is_none() && rerouted_after.is_some() {
            return Err("reroute counts from the link's death: add down=TIME".into());
        }
        let changed = Link {
            ends: link.ends,
            rate: self.rate.unwrap_or(link.rate),
            delay: self.delay.unwrap_or(link.delay).max(*DELAYS.start()),
            loss: self.loss.unwrap_or(link.loss),
            failure: at.map(|at| Failure { at, rerouted_after }),
        };
        checks::cable(&changed).map(|()| changed)
    }
}

impl Topology {
    /// Changes a link, as in `leaf0-spine3:rate=25G,delay=2us,loss=1%,down=100us,reroute=1ms`.
    /// `all` stands for every link, and takes `rate`, `delay` and `loss`. After an error, nothing
    /// has changed.
    pub fn edit(&mut self, typed: &str) -> Result<(), TopologyError> {
        const KEYS: [&str; 5] = ["rate", "delay", "loss", "down", "reroute"];
        let refuse = |cause| TopologyError::Link { typed: typed.into(), cause };
        // A node's name may hold a colon, but no value does.
        let (name, list) = (typed.rsplit_once(':').filter(|(_, list)| list.contains('=')))
            .ok_or_else(|| refuse(r#"expected LINK:KEY=VALUE, such as "all:loss=1%""#.into()))?;
        let (links, keys) = if name.trim().eq_ignore_ascii_case("all") {
            (0..self.links.len(), &KEYS[..3])
        } else {
            let link = self.link_between(name)?;
            (link..link + 1, &KEYS[..])
        };
        let change = Options::split(list, keys).and_then(|options| Change::read(&options));
        let change = change.map_err(refuse)?;
        // What suits one of these links suits them all, so only the first can be refused.
        for link in &mut self.links[links] {
            *link = change.applied_to(link).map_err(refuse)?;
        }
        Ok(())
    }
}
