//! What tests ask of a rig once its traffic has ended.

use std::collections::BTreeMap;

use heddle_abi::spray::Kind;
use heddle_abi::{Counter, Gid, PortId};
use heddle_driver::CounterId;
use heddle_model::parse_headers;

use super::{Rig, us};

impl Rig {
    /// Runs until no frame is on its way, and no card holds a cell.
    #[track_caller]
    pub fn finish(&mut self) {
        let mut progress = (0, self.now());
        while !self.is_at_rest() {
            self.run(us(10));
            let received = self.network.borrow().hosts.iter().map(|it| it.received.len()).sum();
            if received != progress.0 {
                progress = (received, self.now());
            }
            let is_stuck = self.now() > progress.1 + self.longest_stall;
            assert!(!is_stuck, "nothing has arrived since {:?}\n{}", progress.1, self.describe());
        }
    }

    fn is_at_rest(&self) -> bool {
        let crossings = self.crossings().len();
        let is_empty = || self.network.borrow().is_empty();
        is_empty()
            && (0..self.drivers.len()).all(|host| self.cells(host) == [0, 0])
            && is_empty()
            && crossings == self.crossings().len()
    }

    /// Finishes, and forgets all the traffic so far.
    #[track_caller]
    pub fn start_afresh(&mut self) {
        self.finish();
        self.expected.clear();
        let network = &mut *self.network.borrow_mut();
        network.crossings.clear();
        network.hosts.iter_mut().for_each(|host| host.received.clear());
    }

    /// Finishes, and checks that the RoCEv2 that NICs got was expected, and came once and in order.
    /// Returns the places of the frames that did not come, among those of their pair.
    #[track_caller]
    pub fn assert_in_order(&mut self) -> Vec<usize> {
        self.finish();
        let (lost, intruder) = self.compare();
        assert!(intruder.is_none(), "{}\n{}", intruder.unwrap(), self.describe());
        lost
    }

    /// The same, and none is lost.
    #[track_caller]
    pub fn assert_delivered(&mut self) {
        let lost = self.assert_in_order();
        assert!(lost.is_empty(), "frames {lost:?} were lost\n{}", self.describe());
    }

    fn compare(&self) -> (Vec<usize>, Option<String>) {
        let network = self.network.borrow();
        let mut received = by_pair(network.hosts.iter().flat_map(|host| &host.received));
        let mut lost = Vec::new();
        for (key, expected) in by_pair(&self.expected) {
            let mut next = 0;
            for frame in received.remove(&key).unwrap_or_default() {
                let Some(skipped) = expected[next..].iter().position(|&it| it == frame) else {
                    let earlier = expected.iter().position(|&it| it == frame);
                    let cause = match (earlier, expected.get(next)) {
                        (Some(place), _) => format!("frame {place} came after frame {}", next - 1),
                        (None, Some(due)) => difference(next, due, frame),
                        (None, None) => format!("one more frame came: {frame:02x?}"),
                    };
                    return (lost, Some(format!("{key:?}: {cause}")));
                };
                lost.extend(next..next + skipped);
                next += skipped + 1;
            }
            lost.extend(next..expected.len());
        }
        (lost, received.keys().next().map(|key| format!("nobody sent the frames of {key:?}")))
    }

    /// Checks that no card has repaired, refused or given up anything.
    #[track_caller]
    pub fn assert_untroubled(&self) {
        use Counter::*;
        self.assert_none(&[TxSprayRepairs, RxSprayStrays, RxSprayDuplicates]);
        self.assert_none(&[TxSprayFallbacks, RxSprayDiscards]);
    }

    /// Checks that these counters are zero on each card's fabric port.
    #[track_caller]
    pub fn assert_none(&self, counters: &[Counter]) {
        for host in 0..self.drivers.len() {
            for counter in counters {
                let count = self.register(host, counter.offset(PortId::Fabric));
                assert!(count == 0, "host {host} counts {counter:?}\n{}", self.describe());
            }
        }
    }

    /// How a host's RoCEv2 has entered the switch, with each run of frames as one word.
    pub fn manner(&self, host: usize) -> Vec<&'static str> {
        let crossings = self.crossings();
        let mut words =
            Vec::from_iter(crossings.iter().filter(|it| it.from == host).filter_map(|it| {
                it.is(Kind::Data).then_some("sprayed").or(it.fields().has_bth.then_some("plain"))
            }));
        words.dedup();
        words
    }

    /// Each card's state, for the message of a test that fails.
    fn describe(&self) -> String {
        let of_host = |host| {
            let counters = PortId::ALL.map(|port| {
                let read = |id: CounterId| (id.name(), self.register(host, id.offset(port)));
                Vec::from_iter(CounterId::all().map(read).filter(|it| it.1 != 0))
            });
            format!("host {host}: cells {:?}, counters {counters:?}\n", self.cells(host))
        };
        (0..self.drivers.len()).map(of_host).collect()
    }
}

fn difference(place: usize, due: &[u8], came: &[u8]) -> String {
    let differing = due.iter().zip(came).enumerate().filter(|(_, (due, came))| due != came);
    let bytes =
        differing.take(32).map(|(at, (due, came))| format!("{at}: {came:02x} for {due:02x}"));
    format!(
        "frame {place} of {} bytes came with {}, and {:?}",
        due.len(),
        came.len(),
        Vec::from_iter(bytes)
    )
}

/// The RoCEv2 frames, by source, destination and VLAN.
fn by_pair<'a>(
    frames: impl IntoIterator<Item = &'a Vec<u8>>,
) -> BTreeMap<(Gid, Gid, u16), Vec<&'a [u8]>> {
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for frame in frames {
        let fields = parse_headers(frame, PortId::Host).fields;
        if fields.has_bth {
            pairs.entry((fields.src, fields.dst, fields.vlan)).or_default().push(&frame[..]);
        }
    }
    pairs
}
