//! Tests that cross crates.

pub mod bed;

#[cfg(test)]
mod card;
#[cfg(test)]
mod driver;
#[cfg(test)]
mod fabric;
#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod policy;
#[cfg(test)]
mod spray;

#[cfg(doctest)]
#[doc = include_str!("../../docs/driver.md")]
struct DriverGuide;

#[cfg(all(doctest, feature = "verbs"))]
#[doc = include_str!("../../docs/scheduler.md")]
struct SchedulerGuide;
