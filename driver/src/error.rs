//! What can go wrong.

use std::time::Duration;

use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::registers::{Identity, POOL_BUFFERS};
use heddle_abi::sizes::SizeError;
use heddle_abi::{Fault, FlowKey, Section};

use crate::bus::BusError;
use crate::config::ConfigError;
use crate::options::{LEAST_BUFFER_BYTES, LEAST_RING_BITS, MOST_BUFFER_BYTES, MOST_RING_BITS};

/// The result of a call to the driver.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`Error::Input`], [`Error::Config`] and
/// [`Error::Undrained`], open the card again: it has kept forwarding, and the new driver adopts its
/// tables.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The call was refused, and changed nothing.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The configuration does not fit this card. Nothing was changed.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// Pairs outlasted a drain. The card goes on draining, under its old policy.
    #[error(
        "the card still has {pairs} spraying pairs after draining for {timeout:?}: check that its \
         fabric port is not paused, then try again"
    )]
    Undrained {
        /// Those that are left.
        pairs: usize,
        /// How long the driver waited.
        timeout: Duration,
    },
    /// The bus failed.
    #[error(transparent)]
    Bus(#[from] BusError),
    /// A register read as all ones.
    #[error(
        "the card does not answer (register {offset:#x} reads as all ones): check that it is \
         powered, programmed and still on the PCIe bus"
    )]
    Dead {
        /// The register's place in BAR0.
        offset: u32,
    },
    /// The device is something else.
    #[error(
        "the device is not a Heddle card (its identity is {identity:#018x}): check its address \
         and its bitstream"
    )]
    NotHeddle {
        /// What its identity register holds.
        identity: u64,
    },
    /// The card has another interface.
    #[error(
        "the card has interface version {found}, but this driver needs {}: load the bitstream of \
         this release",
        Identity::CURRENT.version
    )]
    Version {
        /// The card's version.
        found: u16,
    },
    /// The card claims sizes that no core has.
    #[error("the card's sizes are impossible ({0}): reload its bitstream")]
    Sizes(#[from] SizeError),
    /// The card has stopped running commands, and says why.
    #[error("the card stopped at command {command}: {}", explain(*.fault))]
    Fault {
        /// Its reason.
        fault: Fault,
        /// The ring index of the command.
        command: u16,
    },
    /// The card has stopped running commands, and does not say why.
    #[error(
        "the card made no progress on {waiting} commands in {timeout:?}: check the kernel's log \
         for IOMMU faults, then open it again"
    )]
    Stalled {
        /// The commands that are not done.
        waiting: u16,
        /// How long the driver waited.
        timeout: Duration,
    },
    /// The card sent what no working card can.
    #[error("the card {0}: open it again, and reload its bitstream if this recurs")]
    Protocol(String),
    /// No driver can have left the card's table as it is.
    #[error("the card cannot be adopted, as slot {index} {problem}: open it with `wipe` set")]
    Unadoptable {
        /// The slot.
        index: u32,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// An earlier call failed, so the driver no longer knows what the card holds.
    #[error("the driver stopped after an earlier failure: {0}")]
    Stopped(String),
}

fn explain(fault: Fault) -> &'static str {
    match fault {
        Fault::DmaRead => "it could not read host memory; check the kernel's log for IOMMU faults",
        _ => "it found the command invalid; load the bitstream of this release",
    }
}

fn lowercase(section: Section) -> String {
    format!("{section:?}").to_lowercase()
}

/// What is wrong with a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// A ring cannot have that size.
    #[error("{ring} is {bits}, but must be from {LEAST_RING_BITS} to {MOST_RING_BITS}")]
    RingSize {
        /// The option's name.
        ring: &'static str,
        /// Its value.
        bits: u8,
    },
    /// A section of the policy does not fit.
    #[error(
        "there are {count} {}, but a card holds {SECTION_ENTRIES}: merge or remove some",
        lowercase(*.section)
    )]
    TooManyEntries {
        /// The section.
        section: Section,
        /// Its entries.
        count: usize,
    },
    /// A number of the policy is wider than its field.
    #[error(
        "entry {index} of the policy's {} has a number that is wider than its field: the register \
         manual gives each width",
        lowercase(*.section)
    )]
    EntryRange {
        /// The section.
        section: Section,
        /// The entry's place in it, from 0.
        index: usize,
    },
    /// A number of a flow is wider than its field.
    #[error(
        "the flow from {} to QP {} of {} on VLAN {} has a VLAN id over 4095, a QP over 0xffffff, \
         a DSCP over 63 or a tenant over 31",
        .0.src, .0.dest_qp, .0.dst, .0.vlan
    )]
    FlowRange(FlowKey),
    /// A pair names a QP that no connection can have.
    #[error("QP {} of {} cannot be paired: QPs 0 and 1 are for management", .0.dest_qp, .0.dst)]
    ManagementQp(FlowKey),
    /// No priority has that number.
    #[error("the priority is {0}, but must be from 0 to 7")]
    Priority(u8),
    /// No counter has that name.
    #[error("no counter is named {0:?}: `CounterId::all` lists them")]
    CounterName(String),
    /// The pool cannot have that many buffers.
    #[error("`buffers` asks for {0} in all, but a card takes {POOL_BUFFERS}")]
    TooManyBuffers(usize),
    /// A buffer cannot have that size.
    #[error(
        "`buffers.bytes` is {0}, but must be a power of two from {LEAST_BUFFER_BYTES} to \
         {MOST_BUFFER_BYTES}"
    )]
    BufferSize(usize),
    /// The pool has no buffers for this call.
    #[error("the driver has no buffers to {0} frames: open it with `buffers.{0}` above 0")]
    NoBuffers(&'static str),
    /// A frame cannot be sent.
    #[error(
        "a frame of {length} bytes cannot be sent: from these buffers it has {least} to {most}"
    )]
    FrameLength {
        /// Its bytes, without FCS.
        length: usize,
        /// Those of an Ethernet header.
        least: usize,
        /// Those of a buffer, or of the longest frame.
        most: usize,
    },
    /// A buffer is not of this driver's pool.
    #[error("the buffer is another driver's: copy its frame into one from this driver")]
    ForeignBuffer,
}
