//! What travels between spraying's blocks.

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{Feedback, Kind, PairKey};
use crate::bundle::bundle;
use crate::frame::{CELL, ECHOES, Node, Seal, TICKET, Tag};
use crate::priority::PRIORITY;

/// The width of a pair's number.
pub const PAIR: usize = clog2(Sizes::FULL.pairs());
/// The width of a path's.
pub const PATH: usize = clog2(heddle_abi::spray::PATHS);

/// The width of a pair's number in a core of these sizes.
pub fn pair_bits(sizes: Sizes) -> usize {
    clog2(sizes.pairs())
}

bundle! {
    /// What a message borrows from the NIC's frames, beside their addresses.
    struct Envelope {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        tag: Tag,
        is_tagged: bool,
        ipv6: bool,
        dscp: Bits<6>,
    }
}

bundle! {
    /// All that a message needs to reach a peer.
    struct Addresses {
        key: PairKey,
        envelope: Envelope,
    }
}

bundle! {
    /// A frame that is the pairs' business: the NIC's, or a card's.
    struct Call {
        node: Node,
        cells: Bits<6>,
        seal: Seal,
        valid: bool,
        is_from_nic: bool,
        /// A route lets its peer be sprayed to.
        is_named: bool,
        /// If it finds no pair, it opens one.
        may_open: bool,
        is_congested: bool,
    }
}

bundle! {
    /// What the directory says of a call.
    struct Found {
        pair: Bits<PAIR>,
        exists: bool,
        /// For this call.
        was_opened: bool,
    }
}

bundle! {
    /// One of a pair's paths.
    struct PathPlace {
        path: Bits<PATH>,
        pair: Bits<PAIR>,
    }
}

bundle! {
    /// Why the sender turns to a pair.
    enum Job {
        /// Its timers may be due.
        Visit,
        /// It may send.
        Turn,
        /// The NIC has a frame for it.
        Frame,
        /// Its peer's card has sent a message.
        Message,
        /// It is to be given up.
        Retire,
        /// Its frames are read and cleared.
        Count,
        /// The host reads it.
        Inspect,
    }
}

bundle! {
    /// Work for the sender that needs only a pair.
    struct Chore {
        place: PathPlace,
        job: Job,
        valid: bool,
    }
}

bundle! {
    /// Work for the sender.
    struct Errand {
        job: Job,
        pair: Bits<PAIR>,
        exists: bool,
        was_opened: bool,
        /// The pair may go on.
        is_named: bool,
        /// The NIC has had another peer of late.
        is_shared: bool,
        node: Node,
        units: Bits<8>,
        kind: Kind,
        epoch: Bits<16>,
        /// When a frame came, or a probe was sent.
        time: Bits<16>,
        /// That of feedback, or the path to inspect.
        ticket: Bits<TICKET>,
    }
}

bundle! {
    /// A wrapped frame that has its cells.
    struct Parcel {
        head: Bits<CELL>,
        cells: Bits<6>,
        units: Bits<8>,
        priority: Bits<PRIORITY>,
        path: Bits<PATH>,
        came: Bits<16>,
    }
}

bundle! {
    /// Why the receiver turns to a pair.
    enum Duty {
        /// Its timers may be due.
        Visit,
        /// A wrapped frame has come.
        Arrive,
        /// The sender has accepted a probe.
        Open,
        /// The sender has given up the pair.
        Close,
    }
}

bundle! {
    /// Work for the receiver.
    struct Task {
        duty: Duty,
        pair: Bits<PAIR>,
        exists: bool,
        is_congested: bool,
        urgent: bool,
        parcel: Parcel,
        epoch: Bits<16>,
        sequence: Bits<16>,
        sent: Bits<16>,
        time: Bits<16>,
    }
}

bundle! {
    /// The sender has accepted a probe, or given up a pair.
    struct Order {
        pair: Bits<PAIR>,
        epoch: Bits<16>,
        time: Bits<16>,
        closes: bool,
        valid: bool,
    }
}

bundle! {
    /// A message that is only a trailer.
    struct Notice {
        pair: Bits<PAIR>,
        kind: Kind,
        port: Bits<16>,
        epoch: Bits<16>,
        time: Bits<16>,
        valid: bool,
    }
}

bundle! {
    /// Feedback to send.
    struct Report {
        pair: Bits<PAIR>,
        port: Bits<16>,
        epoch: Bits<16>,
        feedback: Feedback,
        echoes: Bits<ECHOES>,
        valid: bool,
    }
}

bundle! {
    /// A kept frame is to be sent.
    struct Sending {
        head: Bits<CELL>,
        priority: Bits<PRIORITY>,
        port: Bits<16>,
        epoch: Bits<16>,
        sequence: Bits<16>,
        sent: Bits<16>,
        time: Bits<16>,
        path: Bits<PATH>,
        urgent: bool,
        /// The far NIC is to see a CE mark.
        marks: bool,
        valid: bool,
    }
}

bundle! {
    /// What spraying counts in one clock.
    struct SprayEvents {
        sprayed: bool,
        repair: bool,
        message: bool,
        fallback: bool,
        abandoned: bool,
        unpaired: bool,
        strays: Bits<2>,
        duplicate: bool,
        discard: bool,
    }
}
