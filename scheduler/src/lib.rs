//! The verbs QP scheduler: channels that stripe over well-placed and well-paced QPs.
//!
//! [`policy`] decides and does no I/O, so the fabric simulator runs the same code. All that needs
//! libibverbs is behind the feature `verbs`.

pub mod memory;
pub mod numa;
pub mod policy;
pub mod report;
mod sys;

mod card;
mod reporter;

pub use card::{Card, CardError, FlowNews};
pub use report::QueueRecord;
pub use reporter::{Guidance, Reporter};

#[cfg(feature = "verbs")]
mod channel;
#[cfg(feature = "verbs")]
mod error;
#[cfg(feature = "verbs")]
pub mod perf;
#[cfg(feature = "verbs")]
mod runtime;
#[cfg(feature = "verbs")]
pub mod verbs;

#[cfg(feature = "verbs")]
pub use {
    channel::{Access, Channel, Event, Grant, GrantId},
    error::{Error, Result},
    runtime::{ChannelOptions, Deadlock, Options, Scheduler},
};
