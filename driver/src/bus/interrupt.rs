//! The card's MSI-X vector, as an eventfd.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use vmm_sys_util::eventfd::{EFD_CLOEXEC, EFD_NONBLOCK, EventFd};

use super::error::{BusError, cannot};

/// Raises a card's interrupt from the host.
#[derive(Clone)]
pub struct Waker(Arc<EventFd>);

impl Waker {
    /// Ends the bus's present wait, or else its next.
    pub fn wake(&self) {
        // It fails only while it is raised already.
        let _ = self.0.write(1);
    }
}

pub(super) struct Interrupt {
    pub event: Arc<EventFd>,
}

impl Interrupt {
    pub fn new() -> Result<Self, BusError> {
        let event = EventFd::new(EFD_CLOEXEC | EFD_NONBLOCK).map_err(cannot("make an eventfd"))?;
        Ok(Self { event: event.into() })
    }

    pub fn waker(&self) -> Waker {
        Waker(self.event.clone())
    }

    /// Returns whether one came. A signal ends the wait early.
    #[allow(unsafe_code, reason = "vfio-ioctls takes an `EventFd`, which lacks `AsFd`")]
    pub fn wait(&self, timeout: Duration) -> Result<bool, BusError> {
        // SAFETY: `self` keeps it open.
        let event = unsafe { BorrowedFd::borrow_raw(self.event.as_raw_fd()) };
        match poll(&mut [PollFd::new(&event, PollFlags::IN)], timeout.try_into().ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(self.event.read().is_ok()),
            Err(error) => Err(cannot("wait for an interrupt")(error)),
        }
    }
}
