//! From the totals that a card reports to what each flow has gained.

use std::mem;

use heddle_abi::FlowKey;
use heddle_driver::Counts;
use rustc_hash::FxHashMap;

use crate::FlowNews;

/// Two full tables of flows.
const GENERATION: usize = 1 << 18;

/// Each flow's counts, as last reported. An agent tells only of its last few thousand ends, so a
/// flow is also forgotten once a whole generation of others has been heard of since.
#[derive(Default)]
pub struct Totals {
    recent: FxHashMap<FlowKey, Counts>,
    older: FxHashMap<FlowKey, Counts>,
}

impl Totals {
    pub fn gain(&mut self, &FlowNews { key, counts, ended }: &FlowNews) -> Counts {
        let before = self.recent.remove(&key).or_else(|| self.older.remove(&key));
        if !ended {
            if self.recent.len() == GENERATION {
                self.older = mem::take(&mut self.recent);
            }
            self.recent.insert(key, counts);
        }
        // Smaller totals are those of a card that has restarted.
        counts.since(before.filter(|before| before.packets <= counts.packets).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use heddle_abi::Qpn;

    use super::*;

    fn gain(totals: &mut Totals, qp: u32, packets: u64, ended: bool) -> u64 {
        let key = FlowKey { dest_qp: Qpn(qp), ..FlowKey::default() };
        let counts = Counts { packets, ..Counts::default() };
        totals.gain(&FlowNews { key, counts, ended }).packets
    }

    #[test]
    fn a_flow_starts_from_nothing_after_a_restart_or_its_end() {
        let mut totals = Totals::default();
        let news = [(5, false), (12, false), (3, false), (4, true), (6, false)];
        let gains = news.map(|(packets, ended)| gain(&mut totals, 2, packets, ended));
        assert_eq!(gains, [5, 7, 3, 1, 6]);
    }

    #[test]
    fn flows_whose_end_is_never_told_do_not_pile_up_or_displace_a_busy_one() {
        let (mut totals, mut packets) = (Totals::default(), 0);
        for qp in 3..3 * GENERATION as u32 {
            gain(&mut totals, qp, 1, false);
            if qp % 100_000 == 0 {
                packets += 10;
                assert_eq!(gain(&mut totals, 2, packets, false), 10);
            }
        }
        assert!(totals.recent.len() + totals.older.len() <= 2 * GENERATION);
    }
}
