//! The numbers behind spraying's decisions, which the core and the model share.

/// The numbers behind the sender's decisions.
pub mod sender {
    /// The least window.
    pub const LEAST_WINDOW: u16 = 64;
    /// The window of a new stream, and the most that one keeps over a rest.
    pub const FIRST_WINDOW: u16 = 1024;
    /// The largest window, and the most units that are kept.
    pub const MOST_WINDOW: u16 = 8192;
    /// A frame that fills a smaller window than this asks for feedback.
    pub const SMALL_WINDOW: u16 = 2048;
    /// What a window gains in a round trip without marks.
    pub const GAIN: u16 = 64;
    /// What it loses for each marked unit.
    pub const CUT: u16 = 4;
    /// A stream that has sent nothing for this long has rested.
    pub const REST: u32 = 200;
    /// The units in flight on a path that weigh as much as one of lateness.
    pub const UNITS_PER_LATE: u16 = 2;
    /// One feedback in this many lowers the stream's tolerance by one, and gives another port to a
    /// path that is as late as that.
    pub const REDRAW_ODDS: u32 = 8;
    /// The least tolerance, with which a stream starts.
    pub const LEAST_TOLERANCE: u8 = 5;
    /// What such a redraw adds to it, so that redraws become rare where no port is better.
    pub const TOLERANCE_STEP: u8 = 5;
    /// The least that a loss leaves, as another port may be a dead one.
    pub const TOLERANCE_AFTER_LOSS: u8 = 64;
    /// The lateness of a new port: enough for a repair to prefer an idle path that is known to work.
    pub const UNTRIED_LATE: u8 = 16;
    /// A frame is lost once one has arrived that was sent this much, and a round trip, later.
    pub const OVERTAKEN: u16 = 16;
    /// It is lost too if no feedback comes for this long and two round trips.
    pub const UNANSWERED: u32 = 24;
    /// How often that time doubles. It does not for the second repair: if the feedback's path is
    /// dead, only a duplicate moves it.
    pub const MOST_DOUBLINGS: u8 = 2;
    /// A pair with more units waiting than this may be in the way of others.
    pub const BACKLOG: u16 = 1024;
    /// It is, if a frame has waited this long...
    pub const LONG_WAIT: u32 = 100;
    /// ...and the NIC has sent data to another peer within this time.
    pub const SHARED: u32 = 500;
    /// A frame of no more units than this is taken for an ACK or a CNP, and not for data.
    pub const ANSWER_UNITS: u16 = 2;
}

/// The numbers behind the receiver's decisions.
pub mod receiver {
    /// Feedback follows this many units...
    pub const REPORT_UNITS: u16 = 256;
    /// ...of which each frame has at least this many.
    pub const LEAST_UNITS: u16 = 8;
    /// It follows any arrival by no more than this.
    pub const REPORT_TICKS: u32 = 20;
    /// It follows a frame that lets this many units be delivered.
    pub const REPORT_RELEASED: u16 = 1024;
}

/// The numbers behind the life of a pair.
pub mod life {
    /// The probes for which frames wait.
    pub const PROBES: u8 = 3;
    /// The ticks from a probe that had no answer to the next, at first.
    pub const FIRST_BACKOFF: u32 = 1024;
    /// How often that time doubles.
    pub const MOST_BACKOFFS: u8 = 10;
    /// The ticks for which a peer without a pair is compared with those that have one.
    pub const CONTEST: u32 = 1024;
}
