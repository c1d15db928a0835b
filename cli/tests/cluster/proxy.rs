//! A cable that can be pulled out.

use std::io;
use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// While it is cut it holds back what it is given, as TCP does, and delivers that afterwards.
pub struct Proxy {
    pub address: SocketAddr,
    is_cut: watch::Sender<bool>,
}

impl Proxy {
    pub fn start(runtime: &Runtime, target: SocketAddr) -> Self {
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let proxy =
            Self { address: listener.local_addr().unwrap(), is_cut: watch::Sender::new(false) };
        let is_cut = proxy.is_cut.subscribe();
        runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                tokio::spawn(join(caller, target, is_cut.clone()));
            }
        });
        proxy
    }

    pub fn cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

async fn join(
    mut caller: TcpStream,
    target: SocketAddr,
    is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut target = TcpStream::connect(target).await?;
    let (caller, target) = (caller.split(), target.split());
    let (up, down) =
        tokio::join!(carry(caller.0, target.1, is_cut.clone()), carry(target.0, caller.1, is_cut));
    up.and(down)
}

async fn carry(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer).await?;
        is_cut.wait_for(|is_cut| !is_cut).await.map_err(io::Error::other)?;
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer[..length]).await?;
    }
}
