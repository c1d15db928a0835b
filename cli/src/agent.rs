//! `heddle agent`.

use std::env;
use std::io;
use std::net::SocketAddr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixDatagram};
use std::path::PathBuf;

use heddle_control::agent::{DEFAULT_SOCKET, Host, Setup};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;

use crate::output::{Failure, note};

#[derive(clap::Args)]
pub struct Arguments {
    /// A PCI address, or unix:SOCKET for a simulated card; may be repeated [default: all of the host's]
    #[arg(long = "card", value_name = "ADDRESS")]
    cards: Vec<String>,
    /// Configure the cards with this heddle.toml [default: they keep their policies]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Take requests here
    #[arg(long, value_name = "SOCKET", default_value = DEFAULT_SOCKET)]
    socket: PathBuf,
    /// Keep ended flows and the cluster's policy here [default: /var/lib/heddle, or SOCKET.state]
    #[arg(long, value_name = "FOLDER")]
    state: Option<PathBuf>,
    /// Serve the dashboard and /metrics here [default: 127.0.0.1:9791, or any port with --socket]
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
    /// The node's name in its cluster [default: the host's]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(
    Arguments { cards, config, socket, state, listen, name }: Arguments,
) -> Result<(), Failure> {
    let setup = Setup { name, cards, config, socket, state, listen, kernel: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let outcome = runtime.block_on(serve(setup));
    runtime.shutdown_background();
    outcome
}

async fn serve(setup: Setup) -> Result<(), Failure> {
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    let mut stop =
        async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };

    let host = tokio::select! {
        started = spawn_blocking(|| Host::start(setup, |news| note(news))) => started?,
        () = stop() => return Ok(()),
    };
    let host =
        host.map_err(
            |error| if error.is_bad_input() { Failure::bad_input(error) } else { error.into() },
        )?;
    // A journal has more readers than the key is for.
    if let Some((address, _key)) = host.dashboard().and_then(|it| it.split_once('#')) {
        note(format_args!("the dashboard is at {address}, and `heddle status` gives its key"));
    }
    tell_systemd("READY=1")?;
    loop {
        tokio::select! {
            // The agent's log has the outcome.
            _ = hangup.recv() => drop(host.reload()),
            () = stop() => break,
        }
    }
    // A second signal ends an agent that is stuck in the kernel, or on a socket.
    tokio::select! {
        stopped = spawn_blocking(|| drop(host)) => Ok(stopped?),
        () = stop() => Err(anyhow::anyhow!("stopped before its cards were closed").into()),
    }
}

fn tell_systemd(news: &str) -> io::Result<()> {
    let Ok(socket) = env::var("NOTIFY_SOCKET") else { return Ok(()) };
    let address = match socket.strip_prefix('@') {
        Some(name) => net::SocketAddr::from_abstract_name(name),
        None => net::SocketAddr::from_pathname(socket),
    };
    UnixDatagram::unbound()?.send_to_addr(news.as_bytes(), &address?).map(drop)
}
