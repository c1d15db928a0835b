//! The end that answers, with a thread for each client.

use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustix::net::sockopt::socket_peercred;
use rustix::net::{Shutdown, shutdown};
use rustix::process::geteuid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Refusal, read_line, write_line};
use crate::lock;

/// The longest request.
const REQUEST_BYTES: u64 = 1 << 20;
/// How long a client may take to write more of its request, or to read more of the answer.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
/// The most connections of one unprivileged user, and of all.
const MOST_OF_ONE: usize = 64;
const MOST_OF_ALL: usize = 512;

/// Who asks, by the kernel's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    /// Its user.
    pub uid: u32,
    /// Its process.
    pub pid: u32,
    /// It is root, or the server's own user.
    pub is_privileged: bool,
}

impl Caller {
    fn of(client: &UnixStream) -> io::Result<Self> {
        let peer = socket_peercred(client)?;
        let is_privileged = peer.uid.is_root() || peer.uid == geteuid();
        Ok(Self { uid: peer.uid.as_raw(), pid: peer.pid.as_raw_pid() as u32, is_privileged })
    }
}

/// The way back to a client.
pub struct Reply<'a>(BufWriter<&'a UnixStream>);

impl Reply<'_> {
    /// Gives the whole answer.
    pub fn send(&mut self, result: Result<impl Serialize, Refusal>) -> io::Result<()> {
        write_line(&mut self.0, &result.map_or_else(Answer::Error, Answer::Result))
    }

    /// Adds to a stream.
    pub fn item(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.send(Ok(item))
    }

    /// Sends the items so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    /// Ends a stream.
    pub fn end(&mut self, outcome: Result<(), Refusal>) -> io::Result<()> {
        self.send(outcome)
    }

    /// Waits for as long as the client takes to read, as a pager or Wireshark may.
    pub fn be_patient(&mut self) -> io::Result<()> {
        self.0.get_ref().set_write_timeout(None)
    }
}

/// Takes no more clients once it is dropped.
pub struct Server(Arc<UnixListener>);

impl Server {
    /// Calls `answer` with each request, on the client's own thread.
    pub fn start<R: DeserializeOwned>(
        listener: UnixListener,
        answer: impl Fn(R, Caller, &mut Reply) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let server = Self(listener.into());
        let (listener, answer, seats) = (server.0.clone(), Arc::new(answer), Seats::default());
        thread::spawn(move || {
            for client in listener.incoming() {
                match client {
                    Ok(client) => drop(admit(client, &seats, answer.clone())),
                    Err(error) if error.kind() == ErrorKind::InvalidInput => break,
                    // The process has no file to spare, until a client leaves.
                    Err(_) => thread::sleep(Duration::from_millis(100)),
                }
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = shutdown(&*self.0, Shutdown::Both);
    }
}

/// The user of each unprivileged connection.
type Seats = Arc<Mutex<Vec<u32>>>;

struct Seat(Seats, u32);

impl Seat {
    fn take(seats: &Seats, uid: u32) -> Option<Self> {
        let mut taken = lock(seats);
        let own = taken.iter().filter(|&&user| user == uid).count();
        (own < MOST_OF_ONE && taken.len() < MOST_OF_ALL).then(|| {
            taken.push(uid);
            Self(seats.clone(), uid)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = lock(&self.0);
        if let Some(at) = taken.iter().position(|&user| user == self.1) {
            taken.swap_remove(at);
        }
    }
}

fn admit<R: DeserializeOwned>(
    client: UnixStream,
    seats: &Seats,
    answer: Arc<impl Fn(R, Caller, &mut Reply) -> io::Result<()> + Send + Sync + 'static>,
) -> io::Result<()> {
    let caller = Caller::of(&client)?;
    client.set_read_timeout(Some(CLIENT_PATIENCE))?;
    client.set_write_timeout(Some(CLIENT_PATIENCE))?;
    let seat = (!caller.is_privileged).then(|| Seat::take(seats, caller.uid));
    if let Some(None) = seat {
        let refusal = Refusal::failed("too many requests are under way: try again");
        return Reply(BufWriter::new(&client)).end(Err(refusal));
    }
    let attend = move || {
        let _seat = seat;
        let mut reply = Reply(BufWriter::with_capacity(1 << 16, &client));
        match read_line(BufReader::new((&client).take(REQUEST_BYTES))) {
            Ok(request) => answer(request, caller, &mut reply),
            Err(error) => reply.end(Err(Refusal::Invalid(format!(
                "not a request of up to {REQUEST_BYTES} bytes: {error}"
            )))),
        }
    };
    thread::Builder::new().spawn(attend).map(drop)
}

/// A request whose client waits for another thread.
pub struct Call<R> {
    /// What is asked.
    pub request: R,
    reply: Sender<Result<Value, Refusal>>,
}

impl<R> Call<R> {
    /// Answers. This never waits for the client.
    pub fn answer(self, result: Result<impl Serialize, Refusal>) {
        let _ = self
            .reply
            .send(result.and_then(|it| serde_json::to_value(it).map_err(Refusal::failed)));
    }
}

/// Sends each client's request to `calls`.
pub fn serve<R, M>(listener: UnixListener, calls: Sender<M>) -> Server
where
    R: DeserializeOwned,
    M: From<Call<R>> + Send + 'static,
{
    Server::start(listener, move |request, _, client| {
        let (reply, answer) = mpsc::channel();
        let _ = calls.send(Call { request, reply }.into());
        client.send(answer.recv().unwrap_or(Err(Refusal::failed("it is stopping"))))
    })
}
