//! A channel's control connection: its first lines, and the thread that reads the rest.

use std::io::{BufReader, ErrorKind};
use std::net::TcpStream;
use std::time::Duration;

use heddle_driver::config::DSCPS;
use rustix::net::sockopt;

use super::{ChannelOptions, Shared};
use crate::channel::Terms;
use crate::channel::control::{self, Greeting, VERSION};
use crate::error::cannot;
use crate::policy::{MAX_LANES, default_lanes};
use crate::verbs::{Path, Source};
use crate::{Error, Result};

const MOST_DSCP: u8 = DSCPS - 1;
/// How long a peer may take to greet, or to read; and the silence after which TCP asks if it is there.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn exchange(
    shared: &Shared,
    stream: TcpStream,
    options: &ChannelOptions,
) -> Result<(Terms, BufReader<TcpStream>)> {
    let (device, name, cores) = {
        let resources = &shared.lock().resources;
        (resources.device.clone(), resources.waits.name.clone(), resources.cores)
    };
    let lanes = options.qps.unwrap_or(default_lanes(cores, options.concurrency));
    if !(1..=MAX_LANES).contains(&lanes) || options.dscp > MOST_DSCP {
        return Err(Error::Invalid(format!(
            "a channel has 1 to {MAX_LANES} QPs, and a DSCP of up to {MOST_DSCP}"
        )));
    }
    let addresses = stream.local_addr().and_then(|local| Ok([local, stream.peer_addr()?]));
    let [local, peer] =
        addresses.map_err(cannot("use the connection"))?.map(|it| it.ip().to_canonical());
    let source = device.source(local)?;
    let own = Greeting {
        heddle: VERSION,
        name,
        lanes,
        insists: options.qps.is_some(),
        mtu: source.mtu,
        reads: device.most_reads,
    };
    let (theirs, reader) = trade(&stream, &own).map_err(cannot("greet the peer"))?;
    if theirs.heddle != VERSION {
        return Err(Error::Protocol(format!(
            "speaks version {}, and not {VERSION}",
            theirs.heddle
        )));
    }
    if !(1..=MAX_LANES).contains(&theirs.lanes) {
        return Err(Error::Protocol(format!("asks for {} QPs", theirs.lanes)));
    }
    // An end whose user chose wins, and else the smaller number.
    let (_, lanes) = (!own.insists, own.lanes).min((!theirs.insists, theirs.lanes));
    let source = Source { mtu: own.mtu.min(theirs.mtu), ..source };
    let path = Path {
        source,
        peer,
        dscp: options.dscp,
        timeout: options.timeout,
        reads: own.reads.min(theirs.reads),
    };
    Ok((Terms { stream, local, path, peer_name: theirs.name, lanes }, reader))
}

fn trade(stream: &TcpStream, own: &Greeting) -> std::io::Result<(Greeting, BufReader<TcpStream>)> {
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    sockopt::set_socket_keepalive(stream, true)?;
    sockopt::set_tcp_keepidle(stream, PATIENCE)?;
    sockopt::set_tcp_keepintvl(stream, PATIENCE / 10)?;
    control::write(stream, own)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    let theirs = control::read(&mut reader)?;
    stream.set_read_timeout(None)?;
    Ok((theirs, reader))
}

/// Passes on each line until the connection ends.
pub fn listen(shared: &Shared, key: u64, mut reader: BufReader<TcpStream>) {
    loop {
        let line = control::read(&mut reader).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => {
                Error::Protocol(format!("sent a line that cannot be read ({error})"))
            }
            _ => Error::Closed,
        });
        let is_last = line.is_err();
        shared.lock().on_channel(key, |channel, resources| match channel.failure {
            None => channel.obey(resources, line?),
            Some(_) => Ok(()),
        });
        if is_last {
            return;
        }
    }
}
