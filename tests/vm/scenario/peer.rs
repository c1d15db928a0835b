//! One guest's side of a scenario.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use heddle_control::agent::{AgentCard, DEFAULT_SOCKET};
use heddle_scheduler::memory::Buffer;
use heddle_scheduler::{Channel, ChannelOptions, Event, Options, Scheduler, numa};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

const PORT: u16 = 7000;
pub const DEADLINE: Duration = Duration::from_secs(200);
/// Above the time that RTL cards take over a window.
pub const SLOW: ChannelOptions = ChannelOptions {
    tenant: None,
    qps: Some(3),
    concurrency: 1,
    dscp: 0,
    timeout: Duration::from_secs(8),
};

pub struct Peer {
    pub scheduler: Scheduler,
    pub is_client: bool,
    connect: Box<dyn Fn() -> TcpStream + Sync>,
    line: TcpStream,
}

impl Peer {
    pub fn meet(server: Option<String>) -> Self {
        let is_client = server.is_some();
        let scheduler = Self::open(Options::default());
        // A thread that wanders between nodes would have its QPs replaced.
        numa::pin_thread(0).unwrap();
        let connect: Box<dyn Fn() -> TcpStream + Sync> = match server {
            Some(server) => Box::new(move || TcpStream::connect((server.as_str(), PORT)).unwrap()),
            None => {
                let listener = TcpListener::bind(("::", PORT)).unwrap();
                Box::new(move || listener.accept().unwrap().0)
            }
        };
        Self { scheduler, is_client, line: connect(), connect }
    }

    /// A scheduler that follows the guest's card.
    pub fn open(options: Options) -> Scheduler {
        let card = Box::new(AgentCard::open(DEFAULT_SOCKET.into()).unwrap());
        Scheduler::open(Options { card: Some(card), ..options }).unwrap()
    }

    pub fn channel(&self, options: ChannelOptions) -> Channel {
        self.scheduler.connect((self.connect)(), options).unwrap()
    }

    /// Returns when both sides have come this far.
    pub fn meet_again(&self) {
        (&self.line).write_all(&[0]).and_then(|()| (&self.line).read_exact(&mut [0])).unwrap();
    }

    pub fn buffer(&self, bytes: &[u8]) -> Buffer {
        let mut buffer = self.scheduler.pool().get(bytes.len()).unwrap();
        buffer.copy_from_slice(bytes);
        buffer
    }

    /// The client sends messages of these sizes, and the server must get just those. Each calls
    /// `between` after each message.
    pub fn transfer(&self, channel: &Channel, sizes: &[usize], mut between: impl FnMut(usize)) {
        let messages = Vec::from_iter((0..).zip(sizes).map(|(seed, &size)| data(seed, size)));
        for message in &messages {
            match self.is_client {
                true => channel.send(self.buffer(message)),
                false => channel.receive(self.buffer(&vec![0; message.len() + 3])),
            }
        }
        for (number, message) in messages.iter().enumerate() {
            match next(channel) {
                Event::Sent(buffer, outcome) => {
                    assert!(outcome.map(|()| *buffer == **message).unwrap())
                }
                Event::Received(buffer, length) => {
                    let (got, rest) = buffer.split_at(length.unwrap());
                    assert!(got == *message && rest == [0; 3], "message {number} is wrong");
                }
                _ => panic!("no message"),
            }
            between(number);
        }
    }
}

pub fn data(seed: u64, bytes: usize) -> Vec<u8> {
    let mut data = vec![0; bytes];
    SmallRng::seed_from_u64(seed).fill_bytes(&mut data);
    data
}

pub fn next(channel: &Channel) -> Event {
    channel.wait(DEADLINE).unwrap().expect("an event in time")
}
