//! What the sender's parts tell its sequencer, and what that tells them.

use rust_hdl::prelude::*;

use crate::bundle::bundle;

bundle! {
    /// What happens in this clock. At most one is set.
    struct Doing {
        /// A new pair is set up.
        opens: bool,
        /// The errand has its effect.
        applies: bool,
        /// The last wish is granted.
        acts: bool,
        /// The first waiting frame goes on as it is.
        passes: bool,
        /// A stream is readied, from the answer to a probe.
        starts: bool,
        /// The paths begin to take in feedback.
        learns: bool,
        /// The oldest kept frame is freed.
        frees: bool,
        /// A path is read.
        peeks: bool,
        /// The rest of the feedback is taken in.
        judges: bool,
        /// A repair is called off, as the frame has not even left.
        forgoes: bool,
        /// The path of a lost frame is left.
        blames: bool,
        /// A frame's path is chosen...
        chooses: bool,
        /// ...and the frame is sent.
        stamps: bool,
        /// The pair is given up.
        closes: bool,
    }
}

bundle! {
    /// The next step that a pair's state calls for.
    enum Wish {
        /// None.
        Rest,
        /// Start over with probes, at once.
        Woo,
        /// Send a probe.
        Probe,
        /// Stop waiting for an answer to the probes.
        GoPlain,
        /// Let the first waiting frame go on as it is.
        Pass,
        /// Start to spray, as the plain frames have settled.
        Begin,
        /// Take the oldest kept frame for lost, as no feedback has come.
        Repair,
        /// Give up the kept frames, as the stream makes no progress.
        Abandon,
        /// Spray no new frame.
        End,
        /// Go plain, as no frame is kept any more.
        EndStream,
        /// Ask the peer to end its stream.
        Leave,
        /// Give up the pair.
        Close,
    }
}

bundle! {
    /// How many frames a pair has.
    struct Stock {
        kept_frames: Bits<10>,
        kept_units: Bits<16>,
        waiting_units: Bits<16>,
        keeps_any: bool,
        has_waiting: bool,
    }
}

bundle! {
    /// Where a frame was last sent.
    struct Ticket {
        path: Bits<4>,
        generation: Bits<2>,
        sent: Bits<16>,
    }
}
