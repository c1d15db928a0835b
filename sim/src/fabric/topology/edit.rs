//! Changes to links, as options state them: `leaf0-spine3:rate=25G,loss=1%`.

use std::time::Duration;

use heddle_driver::units;

use super::{DELAYS, Failure, Link, Topology, TopologyError, checks};
use crate::fabric::options::{OptionError, OptionList};

/// What a change sets. The rest of a link stays.
pub(super) struct Change {
    rate: Option<u64>,
    delay: Option<Duration>,
    loss: Option<f64>,
    down: Option<Duration>,
    reroute: Option<Duration>,
}

impl Change {
    /// Takes the options that suit any number of links.
    pub fn read(options: &mut OptionList) -> Result<Self, OptionError> {
        Ok(Self {
            rate: options.take("rate", units::rate)?,
            delay: options.take("delay", units::duration)?,
            loss: options.take("loss", units::share)?,
            down: None,
            reroute: None,
        })
    }

    /// Reads a whole list. Only one link at a time may die.
    fn parse(list: &str, may_die: bool) -> Result<Self, OptionError> {
        let mut options = OptionList::new(list);
        let mut change = Self::read(&mut options)?;
        if may_die {
            change.down = options.take("down", units::duration)?;
            change.reroute = options.take("reroute", units::duration)?;
        }
        options.finish().map(|()| change)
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
        let refuse = |cause| TopologyError::Link { typed: typed.into(), cause };
        // A node's name may hold a colon, but no value does.
        let (name, list) = (typed.rsplit_once(':').filter(|(_, list)| list.contains('=')))
            .ok_or_else(|| refuse(r#"expected LINK:KEY=VALUE, such as "all:loss=1%""#.into()))?;
        let (links, may_die) = if name.trim().eq_ignore_ascii_case("all") {
            (0..self.links.len(), false)
        } else {
            let link = self.link_between(name)?;
            (link..link + 1, true)
        };
        let change = Change::parse(list, may_die).map_err(|cause| refuse(cause.into()))?;
        // What suits one of these links suits them all, so only the first can be refused.
        for link in &mut self.links[links] {
            *link = change.applied_to(link).map_err(refuse)?;
        }
        Ok(())
    }
}
