//! What can go wrong.

use std::net::IpAddr;
use std::sync::Arc;

use crate::memory::PoolError;

/// Why a call or an operation failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The host has no device to use.
    #[error(
        "there is no {0} with an active Ethernet port: check `rdma link`, and that libibverbs and its providers are installed"
    )]
    NoDevice(String),
    /// The device cannot keep one peer from another's memory.
    #[error("{0} has no memory windows of type 2B, which keep each grant to its own peer")]
    NoWindows(String),
    /// The connection does not go through the device.
    #[error(
        "{device} has no RoCEv2 GID for {address}: connect through one of its interfaces, or name another device"
    )]
    NoGid {
        /// The device.
        device: String,
        /// The local address of the connection.
        address: IpAddr,
    },
    /// An option, or an operation's arguments, cannot be used. Nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// The rack's budget of QPs has had no room for a channel.
    #[error(
        "the rack's budget gives this scheduler {share} QPs, and it holds {held} and needs {qps} more: close a channel, or raise the rack's `qp_budget`"
    )]
    OverBudget {
        /// The scheduler's share.
        share: u32,
        /// The QPs of its other channels.
        held: usize,
        /// Those of this one.
        qps: usize,
    },
    /// A message does not fit the peer's next receive, which stays for the next message.
    #[error("the message has {bytes} bytes, but the peer's buffer for it has {room}")]
    TooLong {
        /// Its length.
        bytes: u64,
        /// The buffer's.
        room: u64,
    },
    /// The peer has taken back the memory.
    #[error("the peer has revoked the grant")]
    Revoked,
    /// The peer has closed the channel, or gone.
    #[error("the peer has closed the channel")]
    Closed,
    /// The channel has failed at the peer's end, with this error.
    #[error("the channel has failed at the peer, which says {0:?}")]
    PeerFailed(String),
    /// Replacing QPs has not helped.
    #[error(
        "{failures} QPs in a row have failed, the last with {last}: check the path to the peer"
    )]
    Unreachable {
        /// How many.
        failures: usize,
        /// The status of the last one's completion.
        last: String,
    },
    /// The peer has broken the protocol.
    #[error("the peer {0}: check that it runs the same release")]
    Protocol(String),
    /// There is no registered memory.
    #[error(transparent)]
    Pool(Arc<PoolError>),
    /// The system refused something else.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: &'static str,
        /// Why it failed.
        cause: String,
    },
}

impl From<PoolError> for Error {
    fn from(error: PoolError) -> Self {
        Self::Pool(Arc::new(error))
    }
}

/// The result of a call to the scheduler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Makes any error, with its innermost cause, an [`Error::System`].
pub(crate) fn cannot<E: std::error::Error>(action: &'static str) -> impl Fn(E) -> Error {
    move |error| {
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        Error::System { action, cause: causes.last().map(ToString::to_string).unwrap_or_default() }
    }
}
