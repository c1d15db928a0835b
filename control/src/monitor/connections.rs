//! Bounds on connections, so that no local user can take all of an agent's descriptors.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::serve::Listener;
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep};

/// Any more wait in the kernel's queue.
const MOST_CONNECTIONS: usize = 128;
const LONGEST_SILENCE: Duration = Duration::from_secs(90);

pub struct Bounded {
    listener: TcpListener,
    places: Arc<Semaphore>,
}

impl Bounded {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(MOST_CONNECTIONS)) }
    }
}

impl Listener for Bounded {
    type Io = Join<Reader, OwnedWriteHalf>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let _place = self.places.clone().acquire_owned().await.expect("nothing closes it");
        let (stream, peer) = Listener::accept(&mut self.listener).await;
        let (half, writer) = stream.into_split();
        let silence = Box::pin(tokio::time::sleep(LONGEST_SILENCE));
        (tokio::io::join(Reader { half, silence, _place }, writer), peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

/// Holds a place, and fails once its client has been silent for too long.
pub struct Reader {
    half: OwnedReadHalf,
    silence: Pin<Box<Sleep>>,
    _place: OwnedSemaphorePermit,
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.half).poll_read(context, buffer);
        if read.is_pending() {
            return self
                .silence
                .as_mut()
                .poll(context)
                .map(|()| Err(io::ErrorKind::TimedOut.into()));
        }
        self.silence.as_mut().reset(Instant::now() + LONGEST_SILENCE);
        read
    }
}
