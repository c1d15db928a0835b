//! Bandwidth and latency over a channel, with data that is checked.

mod end;
mod figures;
mod pattern;

use std::collections::VecDeque;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::memory::Pool;
use crate::{Access, Channel, Error, Event, QueueRecord};
use end::End;
pub use figures::{Bandwidth, Latency, Timings};

/// The most memory that a test may take at either end.
const MOST_BYTES: u64 = 4 << 30;
const MOST_DEPTH: usize = 4096;
const MOST_ITERATIONS: u64 = 10_000_000;

/// What the client does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Operation {
    Write,
    Read,
    Send,
}

/// One test. The client chooses it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Test {
    /// What it does.
    pub operation: Operation,
    /// The size of each operation.
    pub bytes: u64,
    /// How many there are.
    pub iterations: u64,
    /// How many are under way.
    pub depth: usize,
}

/// Why a test gave no result.
#[derive(Debug, thiserror::Error)]
pub enum PerfError {
    /// It cannot be run.
    #[error(
        "a test has 1 to {MOST_ITERATIONS} iterations of 1 byte or more, and 1 to {MOST_DEPTH} under way that take up to 4 GiB"
    )]
    Impossible,
    /// The data changed on its way.
    #[error("the data of iteration {0} arrived wrong")]
    Corrupt(u64),
    /// The peer runs something else.
    #[error("the peer is not the other end of such a test")]
    Confused,
    /// The channel failed.
    #[error(transparent)]
    Channel(#[from] Error),
}

type Result<T, E = PerfError> = std::result::Result<T, E>;

impl Test {
    /// Refuses what is past the limits.
    pub fn check(self) -> Result<Self> {
        let is_possible = (1..=MOST_ITERATIONS).contains(&self.iterations)
            && (1..=MOST_DEPTH).contains(&self.depth)
            && (1..=MOST_BYTES).contains(&self.bytes.saturating_mul(self.depth as u64));
        is_possible
            .then_some(Self { depth: self.depth.min(self.iterations as usize), ..self })
            .ok_or(PerfError::Impossible)
    }

    /// Operations take the places of the server's memory in turn, one for each that is under way.
    fn place(&self, iteration: u64) -> u64 {
        iteration % self.depth as u64
    }
}

/// Runs a test against a peer that [serves](serve). Returns its times, and the QPs as they then were.
pub fn run(channel: &Channel, pool: &Pool, test: Test) -> Result<(Timings, Vec<QueueRecord>)> {
    let (test, mut end) = (test.check()?, End::new(channel, pool));
    let body = pattern::body(test.bytes as usize);
    let mut idle = VecDeque::new();
    for _ in 0..test.depth {
        idle.push_back(end.buffer(body.len())?);
        idle.back_mut().expect("it is there").copy_from_slice(&body);
    }
    end.tell(&test)?;
    end.hear::<()>()?;
    let grant = (test.operation != Operation::Send).then(|| end.grant()).transpose()?;

    let (mut timings, began) = (Timings::new(test.bytes), Instant::now());
    let mut starts = VecDeque::new();
    for done in 0..test.iterations {
        while done + (starts.len() as u64) < test.iterations
            && let Some(mut buffer) = idle.pop_front()
        {
            let iteration = done + starts.len() as u64;
            // A read must overwrite a stamp that is wrong.
            pattern::stamp(
                &mut buffer,
                if test.operation == Operation::Read { !test.place(iteration) } else { iteration },
            );
            starts.push_back(began.elapsed());
            let offset = test.place(iteration) * test.bytes;
            match grant {
                None => channel.send(buffer),
                Some(grant) if test.operation == Operation::Read => {
                    channel.read(buffer, grant, offset)
                }
                Some(grant) => channel.write(buffer, grant, offset),
            }
        }
        let (Event::Sent(buffer, outcome)
        | Event::Written(buffer, outcome)
        | Event::Read(buffer, outcome)) = end.next()?
        else {
            return Err(PerfError::Confused);
        };
        outcome?;
        timings.add(starts.pop_front().unwrap_or_default(), began.elapsed());
        if test.operation == Operation::Read && !pattern::matches(&buffer, &body, test.place(done))
        {
            return Err(PerfError::Corrupt(done));
        }
        idle.push_back(buffer);
    }
    let records = channel.records();
    end.tell(&())?;
    end.hear::<Option<u64>>()?
        .map_or(Ok((timings, records)), |iteration| Err(PerfError::Corrupt(iteration)))
}

/// Serves one test. Each message is checked, and of writes the last to each place.
pub fn serve(channel: &Channel, pool: &Pool) -> Result<Test> {
    let mut end = End::new(channel, pool);
    let test = end.hear::<Test>()?.check()?;
    let body = pattern::body(test.bytes as usize);
    let wrong = match test.operation {
        Operation::Send => serve_messages(&mut end, test, &body)?,
        Operation::Write | Operation::Read => serve_memory(&mut end, test, &body)?,
    };
    end.tell(&wrong)?;
    wrong.map_or(Ok(test), |iteration| Err(PerfError::Corrupt(iteration)))
}

fn serve_messages(end: &mut End, test: Test, body: &[u8]) -> Result<Option<u64>> {
    // Twice the depth, as an offer takes as long to arrive as a message.
    let posted = test.iterations.min(2 * test.depth as u64).min(MOST_BYTES / test.bytes);
    for _ in 0..posted {
        end.channel.receive(end.buffer(body.len())?);
    }
    end.tell(&())?;
    let mut wrong = None;
    for iteration in 0..test.iterations {
        let Event::Received(buffer, length) = end.next()? else { return Err(PerfError::Confused) };
        if !pattern::matches(&buffer[..length?], body, iteration) {
            wrong.get_or_insert(iteration);
        }
        if iteration + posted < test.iterations {
            end.channel.receive(buffer);
        }
    }
    end.hear::<()>().map(|()| wrong)
}

fn serve_memory(end: &mut End, test: Test, body: &[u8]) -> Result<Option<u64>> {
    let (mut memory, is_read) =
        (end.buffer(body.len() * test.depth)?, test.operation == Operation::Read);
    memory.fill(0);
    for (number, place) in (0..).zip(memory.chunks_mut(body.len())).filter(|_| is_read) {
        place.copy_from_slice(body);
        pattern::stamp(place, number);
    }
    let id = end.channel.grant(memory, if is_read { Access::Read } else { Access::Write });
    end.tell(&())?;
    end.hear::<()>()?;
    end.channel.revoke(id);
    let Event::Revoked(_, memory) = end.next()? else { return Err(PerfError::Confused) };
    let mut last = (test.iterations - test.depth as u64..test.iterations).filter(|_| !is_read);
    Ok(last.find(|&it| {
        !pattern::matches(&memory[(test.place(it) * test.bytes) as usize..][..body.len()], body, it)
    }))
}
