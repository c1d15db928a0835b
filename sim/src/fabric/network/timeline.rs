//! Goodput and round trips over a run of unknown length, in spans that double as it goes on.

use super::micros;
use crate::fabric::outcome::Span;

const MOST_SPANS: usize = 256;
/// Shorter spans would show single packets.
const LEAST_SPAN_BITS: u32 = 9;

#[derive(Clone, Copy, Default)]
struct Sums {
    payload: u64,
    round_trips: u64,
    total_time: u64,
    longest_time: u64,
}

#[derive(Default)]
pub struct Timeline {
    spans: Vec<Sums>,
    doublings: u32,
}

impl Timeline {
    #[inline]
    pub fn add_payload(&mut self, now: u64, bytes: u64) {
        self.at(now).payload += bytes;
    }

    #[inline]
    pub fn add_round_trip(&mut self, now: u64, time: u64) {
        let sums = self.at(now);
        sums.round_trips += 1;
        sums.total_time += time;
        sums.longest_time = sums.longest_time.max(time);
    }

    /// The spans until `end`.
    pub fn spans(&mut self, end: u64) -> Vec<Span> {
        self.at(end);
        let length = 1 << (LEAST_SPAN_BITS + self.doublings);
        let spans = (0..).zip(&self.spans).map(|(index, sums)| Span {
            start_us: micros(index * length),
            goodput_gbps: 8.0 * sums.payload as f64 / length as f64,
            round_trip_us: (sums.total_time.checked_div(sums.round_trips))
                .map(|mean| [mean, sums.longest_time].map(micros)),
        });
        spans.collect()
    }

    #[inline]
    fn at(&mut self, now: u64) -> &mut Sums {
        loop {
            let index = (now >> (LEAST_SPAN_BITS + self.doublings)) as usize;
            if index < self.spans.len() {
                return &mut self.spans[index];
            } else if index < MOST_SPANS {
                self.spans.resize(index + 1, Sums::default());
            } else {
                self.double();
            }
        }
    }

    fn double(&mut self) {
        let merge = |pair: &[Sums]| {
            pair.iter().fold(Sums::default(), |a, b| Sums {
                payload: a.payload + b.payload,
                round_trips: a.round_trips + b.round_trips,
                total_time: a.total_time + b.total_time,
                longest_time: a.longest_time.max(b.longest_time),
            })
        };
        self.spans = self.spans.chunks(2).map(merge).collect();
        self.doublings += 1;
    }
}
