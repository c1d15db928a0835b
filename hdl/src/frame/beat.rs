//! A frame's bytes, as they come in and go out.

use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::pins::BEAT;

bundle! {
    /// 64 bytes of a frame that is being received.
    struct Beat {
        data: Bits<BEAT>,
        valid: bool,
        first: bool,
        last: bool,
        /// Its place in the frame. It stops at 256.
        index: Bits<9>,
        /// How many of its bytes are the frame's: 1 to 64.
        bytes: Bits<7>,
    }
}

bundle! {
    /// A frame has ended.
    struct Arrival {
        valid: bool,
        /// None of its beats was let in.
        overrun: bool,
        bad_fcs: bool,
        /// It stops at 16,383.
        length: Bits<14>,
    }
}

bundle! {
    /// A beat on its way out.
    struct Outgoing {
        data: Bits<BEAT>,
        last: bool,
        /// If it is the last, the offset of its last byte.
        last_byte: Bits<6>,
    }
}

bundle! {
    /// A beat that waits for a port.
    struct Offer {
        beat: Outgoing,
        valid: bool,
    }
}
