//! The argument and the options of one part.

use std::ops::RangeInclusive;
use std::time::Duration;

use heddle_driver::units;

use super::{Fault, MAX_BYTES, hosts};
use crate::fabric::options::{OptionList, halves};
use crate::fabric::topology::{NodeId, Topology};

/// `name:ARGUMENT,option=value,...`, and the topology whose hosts it names.
pub(super) struct Options<'a> {
    pub topology: &'a Topology,
    pub name: &'a str,
    argument: &'a str,
    list: OptionList<'a>,
}

impl<'a> Options<'a> {
    pub fn new(spec: &'a str, topology: &'a Topology) -> Self {
        let (name, argument, options) = split(spec);
        Self { topology, name, argument, list: OptionList::new(options) }
    }

    /// The text after the colon, which is `what` the pattern needs, such as `example`.
    pub fn argument(&self, what: &'static str, example: &str) -> Result<&'a str, Fault> {
        if self.argument.is_empty() {
            return Err(Fault::NoArgument { what, example: format!("{}:{example}", self.name) });
        }
        Ok(self.argument)
    }

    /// The argument as a size.
    pub fn size(&self) -> Result<u64, Fault> {
        size(self.argument("a size", "16MB")?).map_err(|why| Fault::Value { name: "size", why })
    }

    /// Takes an option, if it was given.
    pub fn take<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        Ok(self.list.take(name, read)?)
    }

    pub fn number(
        &mut self,
        name: &'static str,
        range: RangeInclusive<u64>,
    ) -> Result<Option<u64>, Fault> {
        self.take(name, |text| number(text, range))
    }

    pub fn time(&mut self, name: &'static str) -> Result<Option<Duration>, Fault> {
        self.take(name, units::duration)
    }

    pub fn hosts(&mut self, name: &'static str) -> Result<Option<Vec<NodeId>>, Fault> {
        let topology = self.topology;
        self.take(name, |text| hosts::set(text, topology))
    }

    pub fn choice(
        &mut self,
        name: &'static str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, Fault> {
        self.take(name, |text| {
            let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text));
            choice.copied().ok_or_else(|| format!("`{text}` is not one of {}", choices.join(", ")))
        })
    }

    /// Refuses the options that nothing took.
    pub fn finish(self) -> Result<(), Fault> {
        Ok(self.list.finish()?)
    }
}

/// A part's name, its argument and its list of options.
pub(super) fn split(spec: &str) -> (&str, &str, &str) {
    let (head, options) = halves(spec, ',');
    let (name, argument) = halves(head, ':');
    (name, argument, options)
}

/// Reads a whole number.
pub(super) fn number(text: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    let (least, most) = range.into_inner();
    number.ok_or_else(|| format!("`{text}` is not a whole number from {least} to {most}"))
}

/// Reads the size of a message.
pub(super) fn size(text: &str) -> Result<u64, String> {
    match units::bytes(text)? {
        bytes @ 1..=MAX_BYTES => Ok(bytes),
        _ => Err(format!("`{text}` is not from 1 byte to 1 TiB")),
    }
}
