//! A bound on connections, so that no local user can take all of an agent's descriptors.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use axum::serve::Listener;
use rustix::net::{Shutdown, shutdown};
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

/// One more ends the oldest. If it had to wait instead, idle clients could keep Prometheus out.
const MOST_CONNECTIONS: usize = 128;

pub struct Bounded {
    listener: TcpListener,
    /// The oldest first.
    open: VecDeque<Weak<OwnedFd>>,
}

impl Bounded {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, open: VecDeque::new() }
    }
}

impl Listener for Bounded {
    type Io = Join<Reader, OwnedWriteHalf>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.listener).await;
            let Ok(_socket) = stream.as_fd().try_clone_to_owned().map(Arc::new) else { continue };
            self.open.retain(|socket| socket.strong_count() > 0);
            self.open.push_back(Arc::downgrade(&_socket));
            if self.open.len() > MOST_CONNECTIONS
                && let Some(oldest) = self.open.pop_front().and_then(|it| it.upgrade())
            {
                let _ = shutdown(oldest, Shutdown::Both);
            }
            let (half, writer) = stream.into_split();
            return (tokio::io::join(Reader { half, _socket }, writer), peer);
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

/// While it lives, the listener can end its connection.
pub struct Reader {
    half: OwnedReadHalf,
    _socket: Arc<OwnedFd>,
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.half).poll_read(context, buffer)
    }
}
