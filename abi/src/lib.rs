//! What the card and its host agree on, each defined once.
//!
//! A layout is written inside a macro such as [`flow_layouts!`] that hands it to an emitter. This
//! crate's emitter makes the host's types; the core's makes its signal bundles; and the register
//! manual is printed from the same descriptions.

pub mod counters;
pub mod flow;
pub mod frame;
pub mod hash;
pub mod headers;
pub mod icrc;
pub mod layout;
pub mod numbers;
pub mod opcode;
pub mod pci;
pub mod policy;
pub mod registers;
pub mod rings;
pub mod routing;
pub mod settings;
pub mod shell;
pub mod sizes;
pub mod spray;

pub use counters::{Counter, PriorityCounter};
pub use flow::{Action, FlowKey, Record, Sequence, Slot};
pub use frame::{Class, Connect, ConnectStep, Fate, Fields, Nak, Order, Sample, Transport};
pub use layout::{Layout, Line};
pub use numbers::{FlowId, Gid, Iova, PortId, Psn, Qpn};
pub use policy::{Match, Policy, Rule, RuleOutcome, Section, Tap};
pub use registers::Register;
pub use rings::{Command, Event, Fault, Report, Status};
pub use routing::Routing;
pub use shell::{Serial, ShellCounter};
pub use sizes::Sizes;
