//! Requests over a Unix socket. A connection carries one line of JSON, and then its answer: one
//! line, or a *stream* of one for each item and a last whose result is `null`.

mod client;
mod server;

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use client::{CallError, Stream, call, stream};
pub use server::{Call, Caller, Reply, Server, serve};

/// Why a server did not do as asked. A cluster's links carry it too, so its layout is part of their
/// protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The request is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The work failed, or is not the caller's to ask for.
    #[error("{0}")]
    Failed(String),
}

impl Refusal {
    /// A failure with this cause.
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer<T> {
    Result(T),
    Error(Refusal),
}

fn read_line<T: DeserializeOwned>(mut stream: impl BufRead) -> io::Result<T> {
    let mut line = Vec::with_capacity(1024);
    if stream.read_until(b'\n', &mut line)? == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection has ended"));
    }
    Ok(serde_json::from_slice(&line)?)
}

fn write_line(mut stream: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut stream, value)?;
    stream.write_all(b"\n")
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    use super::*;
    use crate::socket::listen;

    #[test]
    fn a_silent_or_confused_client_keeps_no_other_waiting() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let (listener, _file) = listen(&path).unwrap();
        let _server = Server::start(listener, |divisor: u8, caller, reply| {
            assert!(caller.is_privileged && caller.pid == std::process::id());
            reply.send(100u8.checked_div(divisor).ok_or(Refusal::failed("zero")))
        });

        let _silent = UnixStream::connect(&path).unwrap();
        let confused = call::<u8>(&path, &"two", Duration::ZERO).unwrap_err();
        assert!(matches!(confused, CallError::Refused(Refusal::Invalid(_))), "{confused}");
        assert_eq!(call::<u8>(&path, &0, Duration::ZERO).unwrap_err().to_string(), "zero");
        assert_eq!(call::<u8>(&path, &2, Duration::ZERO).unwrap(), 50);
    }

    #[test]
    fn a_stream_that_is_cut_short_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let (listener, _file) = listen(&path).unwrap();
        let _server = Server::start(listener, |is_whole: bool, _, reply| {
            (1..=3).try_for_each(|item| reply.item(&item))?;
            if is_whole { reply.end(Ok(())) } else { Ok(()) }
        });
        let items = |is_whole: bool| {
            Vec::from_iter(stream::<u8>(&path, &is_whole).unwrap().map(Result::ok))
        };
        assert_eq!(items(true), [Some(1), Some(2), Some(3)]);
        assert_eq!(items(false), [Some(1), Some(2), Some(3), None]);
    }
}
