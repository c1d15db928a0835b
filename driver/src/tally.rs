//! A flow's counts, from the frames that missed and from the card's wrapping records.

use std::ops::AddAssign;
use std::time::Duration;

use heddle_abi::flow::{Step, TICK_SHIFT, ticks};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::{Nak, PortId, Record, Sample, Sequence, Transport};

use crate::Miss;
use crate::rerouting::Watch;

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a flow has carried. These do not wrap.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub struct Counts { $($(#[$doc])* pub $name: u64,)* }

        impl AddAssign for Counts {
            fn add_assign(&mut self, more: Self) {
                $(self.$name = self.$name.saturating_add(more.$name);)*
            }
        }

        impl Counts {
            /// What has been gained since `before`.
            pub fn since(self, before: Self) -> Self {
                Self { $($name: self.$name.saturating_sub(before.$name),)* }
            }
            /// What a record has gained, if each counter has gained less than its range.
            fn between(old: &Record, new: &Record) -> Self {
                Self { $($name: u64::from(new.$name.wrapping_sub(old.$name))
                    & ones(const { width_of::<Record>(stringify!($name)) }),)* }
            }

            /// These counts of a record's, with the high bits that bring them up to `known`. They may
            /// be a little below it, as a record lacks some of the frames that missed.
            pub(crate) fn widened(self, known: Self) -> Self {
                Self { $($name: {
                    let range = 1 << const { width_of::<Record>(stringify!($name)) };
                    let lacking = known.$name.saturating_sub(range / 16).saturating_sub(self.$name);
                    self.$name.saturating_add(lacking.checked_next_multiple_of(range).unwrap_or(0))
                },)* }
            }

            /// A record with the low bits of these counts.
            fn to_record(self) -> Record {
                Record { $($name: self.$name as _,)* ..Record::default() }
            }
        }
    };
}

counts! {
    /// Frames with a good ICRC.
    packets,
    /// Their bytes, without FCS.
    bytes,
    /// Those with a CE mark.
    ce_marks,
    /// Those that are CNPs.
    cnps,
    /// Those that are sequence-error NAKs.
    sequence_naks,
    /// Those that are receiver-not-ready NAKs.
    rnr_naks,
    /// Those that are any other NAK.
    fatal_naks,
    /// Reliable requests that were sent before.
    retransmissions,
    /// Requests that came after missing ones.
    gaps,
    /// Frames with a bad ICRC. They count nowhere else.
    icrc_errors,
}

/// Counts one flow's frames on the host, exactly as the card would.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// What the flow has carried.
    pub counts: Counts,
    /// The last transport service that a frame told.
    pub transport: Transport,
    /// The kind of the last fatal NAK.
    pub last_fatal: Nak,
    /// Where the requests that were [added](Self::add) stand.
    pub sequence: Sequence,
}

impl Tally {
    /// Counts the flow's next frame.
    pub fn add(&mut self, sample: &Sample) {
        if sample.icrc_error {
            self.counts += Counts { icrc_errors: 1, ..Counts::default() };
            return;
        }
        let step = self.sequence.follow(sample);
        self.counts += Counts {
            packets: 1,
            bytes: sample.length.into(),
            ce_marks: sample.marked.into(),
            cnps: sample.cnp.into(),
            sequence_naks: (sample.nak == Nak::OutOfSequence).into(),
            rnr_naks: (sample.nak == Nak::NotReady).into(),
            fatal_naks: sample.nak.is_fatal().into(),
            retransmissions: (step == Step::Retransmission).into(),
            gaps: (step == Step::Gap).into(),
            icrc_errors: 0,
        };
        if sample.nak.is_fatal() {
            self.last_fatal = sample.nak;
        }
        if sample.transport != Transport::Unknown {
            self.transport = sample.transport;
        }
    }
}

/// All that the driver knows of a flow's frames.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    pub tally: Tally,
    /// The card's time at the last frame with a good ICRC.
    pub last_seen: Option<Duration>,
    pub watch: Watch,
    /// The card's record as last written or read. The tally includes it.
    record: Record,
}

impl History {
    /// Counts a frame that missed.
    pub fn add(&mut self, miss: &Miss) {
        self.tally.add(&miss.sample);
        if !miss.sample.icrc_error {
            self.last_seen = self.last_seen.max(Some(miss.seen));
            self.record.inbound = miss.port == PortId::Fabric;
        }
    }

    /// The record from which the card is to go on counting.
    pub fn seed(&mut self) -> Record {
        let Tally { counts, transport, last_fatal, sequence } = self.tally;
        let last_seen = ticks(self.last_seen.unwrap_or_default().as_nanos() as u64);
        let inbound = self.record.inbound;
        self.record =
            Record { transport, last_fatal, sequence, last_seen, inbound, ..counts.to_record() };
        self.record
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// What the card has counted since the record that this knows, if anything.
    pub fn gained_by(&self, record: &Record) -> Option<Counts> {
        Some(Counts::between(&self.record, record)).filter(|&gained| gained != Counts::default())
    }

    /// Counts what the card's record has gained. `now` is the card's time after it was read.
    pub fn absorb(&mut self, record: &Record, now: Duration) {
        let gained = Counts::between(&self.record, record);
        self.tally.counts += gained;
        if gained.packets > 0 {
            self.last_seen = self.last_seen.max(Some(widen_time(record.last_seen, now)));
        }
        if gained.fatal_naks > 0 {
            self.tally.last_fatal = record.last_fatal;
        }
        if record.transport != self.record.transport {
            self.tally.transport = record.transport;
        }
        self.record = *record;
    }
}

/// The latest time up to `now` at which the card's ticks read `seen`. Ticks wrap every 275 s, so
/// after a longer time without a sweep a flow looks more recent than it is, and never ages early.
pub(crate) fn widen_time(seen: u32, now: Duration) -> Duration {
    let now = now.as_nanos() as u64;
    let age = ticks(u64::from(ticks(now).wrapping_sub(seen)) << TICK_SHIFT);
    Duration::from_nanos((now >> TICK_SHIFT).saturating_sub(age.into()) << TICK_SHIFT)
}

#[cfg(test)]
mod tests {
    use heddle_abi::Layout;
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    const TICK: Duration = Duration::from_nanos(1 << TICK_SHIFT);
    const WRAP: Duration = TICK.saturating_mul(1 << width_of::<Record>("last_seen"));

    #[test]
    fn counts_are_widened_across_many_wraps() {
        let mut rng = SmallRng::seed_from_u64(2);
        let (mut history, mut truth) = (History::default(), Counts::default());
        for _ in 0..1000 {
            let [a, b, c, d, e, f, g, h] = std::array::from_fn(|_| rng.random_range(0..1 << 26));
            truth += Counts {
                packets: rng.random_range(0..1 << 26),
                bytes: rng.random_range(0..1 << 34),
                ce_marks: a,
                cnps: b,
                sequence_naks: c,
                rnr_naks: d,
                fatal_naks: e,
                retransmissions: f,
                gaps: g,
                icrc_errors: h,
            };
            let on_card = Record::unpack(&truth.to_record().pack());
            history.absorb(&on_card, Duration::ZERO);
            assert_eq!(history.tally.counts, truth);
            assert_eq!(history.gained_by(&on_card), None);
        }
    }

    #[test]
    fn no_counter_wraps_in_two_default_sweeps_with_one_flow_filling_both_ports() {
        const BYTES_PER_SECOND: f64 = 2.0 * 100e9 / 8.0;
        const LEAST_BYTES_ON_THE_WIRE: f64 = 84.0;
        let bytes = BYTES_PER_SECOND * 2.0 * crate::Options::default().sweep_period.as_secs_f64();
        let frames = (bytes / LEAST_BYTES_ON_THE_WIRE) as u64;
        let gained = Counts {
            packets: frames,
            bytes: bytes as u64,
            ce_marks: frames,
            cnps: frames,
            sequence_naks: frames,
            rnr_naks: frames,
            fatal_naks: frames,
            retransmissions: frames,
            gaps: frames,
            icrc_errors: frames,
        };
        let on_card = Record::unpack(&gained.to_record().pack());
        assert_eq!(Counts::between(&Record::default(), &on_card), gained);
    }

    #[test]
    fn an_earlier_drivers_counts_give_a_record_its_high_bits() {
        let (range, bytes) = (1 << 34, |bytes| Counts { bytes, ..Counts::default() });
        for (known, truth) in [
            (100, 100),
            (300 * range + 5, 300 * range + 9),
            (300 * range - 5, 300 * range + 9),
            (300 * range + 5, 300 * range - 4096),
        ] {
            assert_eq!(bytes(truth % range).widened(bytes(known)), bytes(truth));
        }
    }

    #[test]
    fn a_seed_and_later_misses_each_count_once() {
        let sample = Sample { length: 100, ..Sample::default() };
        let (key, fate) = Default::default();
        let miss = Miss { key, sample, port: PortId::Host, seen: Duration::ZERO, fate, tenant: 0 };
        let mut history = History::default();
        history.add(&miss);
        let seed = history.seed();
        history.add(&miss);
        assert_eq!(history.gained_by(&seed), None);
        history.absorb(&Record { packets: 2, bytes: 200, ..seed }, Duration::ZERO);
        assert_eq!(history.tally.counts, Counts { packets: 3, bytes: 300, ..Counts::default() });
    }

    #[test]
    fn a_time_is_exact_within_one_wrap_and_never_too_early() {
        let mut rng = SmallRng::seed_from_u64(3);
        for _ in 0..100_000 {
            let then = rng.random_range(0..1 << 61) >> rng.random_range(0..61);
            let age = Duration::from_nanos(rng.random_range(0..1 << 46) >> rng.random_range(0..46));
            let (seen, then) = (ticks(then), Duration::from_nanos(then));
            let widened = widen_time(seen, then + age);
            assert!(then < widened + TICK && widened <= then + age);
            assert!(age + TICK >= WRAP || widened <= then);
        }
    }
}
