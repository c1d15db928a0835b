//! How the NICs and switches behave.

mod presets;

use std::time::Duration;

use heddle_abi::settings::WIRE_OVERHEAD;

/// All that a preset sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The switches.
    pub switch: Switch,
    /// The NICs' reliable transport.
    pub transport: Transport,
    /// The NICs' congestion control.
    pub dcqcn: Dcqcn,
    /// How long frames are on the wire. A run with cards always has Ethernet's.
    pub framing: Framing,
    /// How long a NIC or switch goes on starting frames after a pause has reached it.
    pub pause_reaction: Duration,
}

/// A shared-buffer switch. Sizes are bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch {
    /// Its buffer, PFC's headroom included.
    pub buffer: Buffer,
    /// Whether data is lossless.
    pub pfc: bool,
    /// A port pauses its sender when it holds two frames and this share of the free buffer.
    pub pause_share: f64,
    /// No packet that leaves a shorter queue is marked.
    pub kmin: u32,
    /// Every packet that leaves a longer queue is marked.
    pub kmax: u32,
    /// The chance of a mark at `kmax`.
    pub pmax: f64,
}

/// The size of a switch's buffer, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// This much for each port, all shared.
    PerPort(u64),
    /// This much, however many ports it has.
    Total(u64),
}

/// RC with go-back-N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transport {
    /// The payload of a full packet: a multiple of 4, from 256 to 4,096.
    pub mtu: u32,
    /// The most packets that one ACK covers.
    pub ack_every: u32,
    /// ACKs and NAKs have the CNPs' priority, and not their data's.
    pub urgent_acks: bool,
    /// How soon a gap is answered with another NAK. With none, it gets one.
    pub nak_interval: Option<Duration>,
    /// How long a requester first waits for an answer.
    pub timeout: Duration,
    /// How often it tries again without progress, before its QP fails.
    pub retries: u8,
}

impl Transport {
    /// The nanoseconds that a requester waits after so many timeouts in a row. They double up to a
    /// limit, as with ConnectX's adaptive retransmission, so that long queues alone fail no QP.
    #[inline]
    pub(super) fn wait(&self, timeouts: u8) -> u64 {
        const MOST_DOUBLINGS: u8 = 6;
        super::nanos(self.timeout) << timeouts.min(MOST_DOUBLINGS)
    }
}

/// How a receiver tells a sender of marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notification {
    /// With CNPs, at least this far apart for each QP.
    Cnp(Duration),
    /// With a flag in each marked packet's ACK, and in each NAK.
    Ack,
}

/// DCQCN. Rates are bits a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dcqcn {
    /// The receiver's part.
    pub notification: Notification,
    /// Alpha at the first CNP.
    pub initial_alpha: f64,
    /// The share of alpha that an update keeps: 1 - g.
    pub alpha_kept: f64,
    /// The time between updates.
    pub alpha_period: Duration,
    /// Each CNP raises alpha and restarts its timer. Otherwise each period that had a CNP does.
    pub alpha_per_cnp: bool,
    /// The rate that the first CNP sets, before its cut.
    pub first_rate: Option<u64>,
    /// A cut takes alpha times this share of the rate.
    pub cut_gain: f64,
    /// The least share of the rate that a cut leaves.
    pub least_left: f64,
    /// The floor.
    pub min_rate: u64,
    /// The least time between cuts.
    pub cut_period: Duration,
    /// Every cut sets the target to the current rate. Otherwise only one after an increase does.
    pub clamp_target: bool,
    /// Increases by the timer count for that, and not only those by the byte counter.
    pub clamp_after_timer: bool,
    /// The time from a cut or an increase by the timer to the next.
    pub increase_period: Duration,
    /// The bytes from a cut or an increase by the byte counter to the next.
    pub increase_bytes: Option<u64>,
    /// The steps of fast recovery: F.
    pub fast_steps: u32,
    /// The additive step.
    pub additive_step: u64,
    /// The hyper step.
    pub hyper_step: u64,
    /// The nth hyper step is n times as large, as in QCN.
    pub hyper_grows: bool,
}

/// The bytes for which a frame takes the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    extra: i32,
    least: u32,
}

impl Framing {
    /// With FCS, preamble and gap.
    pub const ETHERNET: Self = Self { extra: WIRE_OVERHEAD as i32, least: 84 };
    /// The ns-3 forks count 48 bytes of headers where a frame has 58, and nothing between frames.
    pub const NS3: Self = Self { extra: -10, least: 60 };

    /// The wire's bytes for a frame of `length` without FCS.
    pub fn wire_bytes(self, length: u32) -> u32 {
        length.saturating_add_signed(self.extra).max(self.least)
    }
}
