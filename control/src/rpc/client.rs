//! The end that asks.

use std::io::{self, BufReader, BufWriter, Write};
use std::marker::PhantomData;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Answer, Refusal, read_line, write_line};

/// How long a server may be busy or silent.
const SERVER_PATIENCE: Duration = Duration::from_secs(90);

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// No answer came.
    #[error("no proper answer came from {}: {cause}", socket.display())]
    Unanswered {
        /// The server's socket.
        socket: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The answer was no.
    #[error(transparent)]
    Refused(Refusal),
}

/// Asks the server at `socket` for work that takes up to `work_time`, and waits for its answer.
pub fn call<T: DeserializeOwned>(
    socket: &Path,
    request: &impl Serialize,
    work_time: Duration,
) -> Result<T, CallError> {
    Connection::open(socket, request, work_time)?.answer()
}

/// Asks for a stream.
pub fn stream<T>(socket: &Path, request: &impl Serialize) -> Result<Stream<T>, CallError> {
    Ok(Stream(Some(Connection::open(socket, request, Duration::ZERO)?), PhantomData))
}

/// The items of an answer. It ends after the last, or after an error.
pub struct Stream<T>(Option<Connection>, PhantomData<T>);

impl<T: DeserializeOwned> Iterator for Stream<T> {
    type Item = Result<T, CallError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.0.as_mut()?.answer().transpose();
        self.0.take_if(|_| !matches!(item, Some(Ok(_))));
        item
    }
}

struct Connection {
    socket: PathBuf,
    answers: BufReader<UnixStream>,
}

impl Connection {
    fn open(
        socket: &Path,
        request: &impl Serialize,
        work_time: Duration,
    ) -> Result<Self, CallError> {
        let open = || {
            let server = UnixStream::connect(socket)?;
            server.set_read_timeout(Some(work_time.saturating_add(SERVER_PATIENCE)))?;
            let mut line = BufWriter::new(&server);
            // A server that refuses may not read on, and its answer says why.
            let _ = write_line(&mut line, request).and_then(|()| line.flush());
            drop(line);
            Ok(Self { socket: socket.into(), answers: BufReader::with_capacity(1 << 16, server) })
        };
        open().map_err(|cause| CallError::Unanswered { socket: socket.into(), cause })
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T, CallError> {
        match read_line(&mut self.answers) {
            Ok(Answer::Result(result)) => Ok(result),
            Ok(Answer::Error(refusal)) => Err(CallError::Refused(refusal)),
            Err(cause) => Err(CallError::Unanswered { socket: self.socket.clone(), cause }),
        }
    }
}
