//! Frames on their way from the host's pool, one at a time.

use std::collections::VecDeque;

use heddle_abi::flow::ticks;
use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::registers::{Injection, POOL_BUFFERS};
use heddle_abi::rings::HostFrame;
use heddle_abi::{Event, Line};

use super::rings::Rings;
use super::{BURST_LINES, FRAME_TAG, Pool, Request};

#[derive(Default)]
struct Job {
    injection: Injection,
    /// The lines that it needs, and those that it has asked for.
    lines: usize,
    requested: usize,
    bytes: Vec<u8>,
    failed: bool,
    /// A function reset came when it was on offer, so it goes untold.
    abandoned: bool,
}

impl Job {
    fn new(injection: Injection, pool: Pool) -> Self {
        let length = usize::from(injection.length);
        let failed = !(MIN_FRAME..=MAX_FRAME.min(pool.buffer_bytes())).contains(&length);
        let lines = if failed { 0 } else { length.div_ceil(Line::BYTES) };
        Self { injection, lines, failed, ..Self::default() }
    }

    fn is_read(&self) -> bool {
        self.bytes.len() == self.lines * Line::BYTES
    }

    fn event(&self, now_ns: u64) -> Event {
        let Injection { buffer, length, port, .. } = self.injection;
        let frame = HostFrame { length, port, dropped: self.failed, seen: ticks(now_ns) };
        Event::FrameSent { buffer: buffer.into(), frame }
    }
}

#[derive(Default)]
pub struct Injector {
    asked: VecDeque<Injection>,
    current: Option<Job>,
}

impl Injector {
    pub fn ask(&mut self, injection: Injection) {
        if self.asked.len() < POOL_BUFFERS {
            self.asked.push_back(injection);
        }
    }

    /// The frame that is whole and waits for its port.
    #[inline]
    pub fn offer(&self) -> Option<Injection> {
        self.current.as_ref().filter(|job| job.is_read() && !job.failed).map(|job| job.injection)
    }

    pub fn reset(&mut self) {
        self.asked.clear();
        let on_offer = self.offer().and(self.current.take());
        self.current = on_offer.map(|job| Job { abandoned: true, ..job });
    }

    #[inline]
    pub(super) fn next_read(
        &mut self,
        pool: Pool,
        rings: &mut Rings,
        now_ns: u64,
    ) -> Option<Request> {
        loop {
            let job = match &mut self.current {
                Some(job) => job,
                none => none.insert(Job::new(self.asked.pop_front()?, pool)),
            };
            if job.requested < job.lines {
                let lines = (job.lines - job.requested).min(BURST_LINES.into());
                let address = pool.address(job.injection.buffer, job.requested * Line::BYTES);
                job.requested += lines;
                return Some(Request::Read { address, lines: lines as u8, tag: FRAME_TAG });
            }
            rings.complete(self.current.take_if(|job| job.failed && job.is_read())?.event(now_ns));
        }
    }

    pub fn read_completed(&mut self, line: Option<Line>) {
        if let Some(job) = &mut self.current {
            job.failed |= line.is_none();
            job.bytes.extend(line.unwrap_or_default().0.map(u64::to_le_bytes).as_flattened());
        }
    }

    /// The frame on offer, and the event that tells of it.
    pub fn take(&mut self, now_ns: u64) -> Option<(Vec<u8>, Option<Event>)> {
        let mut job = self.current.take()?;
        let event = (!job.abandoned).then(|| job.event(now_ns));
        job.bytes.truncate(job.injection.length.into());
        Some((job.bytes, event))
    }
}
