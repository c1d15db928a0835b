//! The userspace driver.
//!
//! A [`Driver`] sees a card only through a [`bus::Bus`], so the same code runs on hardware and in
//! simulation. It has no thread: its caller alternates [`Driver::wait`] and [`Driver::poll`], and
//! reads [`Driver::events`].

pub mod bus;
pub mod config;
pub mod message;
pub mod units;

mod counters;
mod cuckoo;
mod driver;
mod entries;
mod error;
mod exchanges;
mod flow;
mod frames;
mod options;
mod policy;
mod pool;
mod registers;
mod rerouting;
mod rings;
mod spray;
mod stream;
mod tally;

pub use counters::{CounterId, Counters, PortCounters};
pub use driver::{Driver, Quotas, Usage};
pub use error::{Error, InputError, Result};
pub use flow::{Flow, FlowSpec, Outcome, Pair};
pub use frames::{FrameBuffer, Injections, ReceivedFrame};
pub use options::{Buffers, Options, Traffic};
pub use policy::digest;
pub use rerouting::Reroutes;
pub use spray::{Carried, SprayPair, SprayPath};
pub use stream::{EndReason, FlowEvent, Miss};
pub use tally::{Counts, Tally};
