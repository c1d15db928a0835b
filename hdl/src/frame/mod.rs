//! What travels between the core's blocks. A frame's bytes stay in the relay buffer.

mod beat;
mod descriptor;
mod edits;
mod node;
mod seal;

pub use beat::{Arrival, Beat, Offer, Outgoing};
pub use descriptor::{
    Checksums, Descriptor, LinkHeader, PauseHeard, Shape, Solicitation, Tag, Traits, Verdict,
};
pub use edits::{Note, Patch, Rewrap, Wrapping};
pub use node::{AsStored, CELL, Chain, GivenUp, Handover, NODE, Node};
pub use seal::{ECHOES, Seal, TICKET, Told};
