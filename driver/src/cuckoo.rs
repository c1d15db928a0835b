//! Where each flow lives in the card's table. This is also the driver's only index of keys.

use std::array::from_fn;
use std::hint::black_box;

use heddle_abi::hash::{BUCKET_SLOTS, CANDIDATES, KeyHash, WAYS};
use heddle_abi::{FlowId, Sizes};

use crate::bus::prefetch;

/// The most slots that one search for room looks beyond.
const SEARCH_LIMIT: usize = 4096;
/// A cell holds its flow's id plus one in this many bits, and a tag of its hash above them.
const ID_BITS: u32 = 18;
const EMPTY: u32 = 0;

/// A slot that a search has reached, and the step whose occupant could move into it.
#[derive(Clone, Copy)]
struct Step {
    slot: u32,
    parent: Option<u16>,
}

/// The layout of the table.
pub(crate) struct Cuckoo {
    sizes: Sizes,
    /// By slot. Four bytes each keep the whole table in a core's cache.
    cells: Vec<u32>,
    /// By flow id.
    hashes: Vec<u64>,
    /// A search has failed since the last removal. Others then look only one move deep, so that
    /// a flood of misses on a full table stays cheap.
    crowded: bool,
    steps: Vec<Step>,
    moved: Vec<u32>,
}

#[inline]
fn tag(hash: KeyHash) -> u32 {
    // The multiplication draws on all ways' rows, as keys in one bucket share one of them.
    (hash.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (32 + ID_BITS)) as u32
}

#[inline]
fn flow_in(cell: u32) -> Option<FlowId> {
    (cell % (1 << ID_BITS)).checked_sub(1).map(FlowId)
}

/// A bit for each column whose cell passes `test`. Which ones do is a branch that no processor
/// can predict.
#[inline]
fn columns(cells: [u32; CANDIDATES], test: impl Fn(u32) -> bool) -> u32 {
    (0..CANDIDATES).fold(0, |mask, column| mask | u32::from(test(cells[column])) << column)
}

impl Cuckoo {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            sizes,
            cells: vec![EMPTY; sizes.table_slots()],
            hashes: vec![0; sizes.table_slots()],
            crowded: false,
            steps: Vec::new(),
            moved: Vec::new(),
        }
    }

    /// Takes the page faults of an empty table now.
    pub fn prefault(&mut self) {
        // Else the compiler sees that they are zero already.
        black_box(&mut self.cells).fill(EMPTY);
        black_box(&mut self.hashes).fill(0);
    }

    /// The flow in a slot.
    #[inline]
    pub fn occupant(&self, slot: u32) -> Option<FlowId> {
        flow_in(self.cells[slot as usize])
    }

    /// Starts to bring a hash's cells into the processor's cache.
    #[inline(always)]
    pub fn foresee(&self, hash: KeyHash) {
        for slot in hash.slots(&self.sizes).into_iter().step_by(BUCKET_SLOTS) {
            prefetch(&self.cells[slot as usize]);
        }
    }

    /// The flow with this hash that `is_it` accepts.
    #[inline(always)]
    pub fn find(&self, hash: KeyHash, is_it: impl Fn(FlowId) -> bool) -> Option<FlowId> {
        let (cells, is_tagged) = (self.cells_of(hash), |cell: u32| cell >> ID_BITS == tag(hash));
        let first = columns(cells, is_tagged).trailing_zeros() as usize;
        let tagged = cells.get(first..)?.iter().copied().filter(|&cell| is_tagged(cell));
        tagged.filter_map(flow_in).find(|&flow| is_it(flow))
    }

    /// The slot of a flow that is in the table.
    pub fn slot_of(&self, flow: FlowId) -> u32 {
        let mut slots = self.hash_of(flow).slots(&self.sizes).into_iter();
        slots.find(|&slot| self.occupant(slot) == Some(flow)).expect("the flow is in the table")
    }

    /// Puts a flow in one of its hash's slots.
    #[inline]
    pub fn set(&mut self, slot: u32, flow: FlowId, hash: KeyHash) {
        self.cells[slot as usize] = tag(hash) << ID_BITS | (flow.0 + 1);
        self.hashes[flow.0 as usize] = hash.0;
    }

    /// Empties a slot.
    pub fn clear(&mut self, slot: u32) {
        self.cells[slot as usize] = EMPTY;
        self.crowded = false;
    }

    /// Empties one of the hash's slots, moving as few flows as can be, and returns it.
    #[inline(always)]
    pub fn make_room(&mut self, hash: KeyHash) -> Option<u32> {
        self.moved.clear();
        self.empty_slot(hash).or_else(|| self.displace(hash))
    }

    /// The slots that the last [`Self::make_room`] moved flows into. Written to the card in this
    /// order, each overwrites only a flow that the one before has copied.
    #[inline]
    pub fn moved(&self) -> &[u32] {
        &self.moved
    }

    fn hash_of(&self, flow: FlowId) -> KeyHash {
        KeyHash(self.hashes[flow.0 as usize])
    }

    /// What a hash's slots hold, by column. Each bucket is one load.
    #[inline(always)]
    fn cells_of(&self, hash: KeyHash) -> [u32; CANDIDATES] {
        let (slots, all) = (hash.slots(&self.sizes), self.cells.as_chunks::<BUCKET_SLOTS>().0);
        let buckets: [_; WAYS] =
            from_fn(|way| all[slots[way * BUCKET_SLOTS] as usize / BUCKET_SLOTS]);
        from_fn(|column| buckets.as_flattened()[column])
    }

    /// The first of a hash's slots that is empty.
    #[inline(always)]
    fn empty_slot(&self, hash: KeyHash) -> Option<u32> {
        let empty = columns(self.cells_of(hash), |cell| cell == EMPTY);
        hash.slots(&self.sizes).get(empty.trailing_zeros() as usize).copied()
    }

    /// Searches breadth first from full slots. The path is a shortest one, so no slot is on it twice.
    fn displace(&mut self, full: KeyHash) -> Option<u32> {
        let limit = if self.crowded { CANDIDATES } else { SEARCH_LIMIT };
        self.steps.clear();
        self.steps.extend(full.slots(&self.sizes).map(|slot| Step { slot, parent: None }));
        for at in 0..limit {
            let from = self.steps.get(at)?.slot;
            let hash = self.hash_of(self.occupant(from)?);
            if let Some(empty) = self.empty_slot(hash) {
                return Some(self.shift(at, empty));
            }
            if self.steps.len() < limit {
                let others = hash.slots(&self.sizes).into_iter().filter(|&slot| slot != from);
                self.steps.extend(others.map(|slot| Step { slot, parent: Some(at as u16) }));
            }
        }
        self.crowded = true;
        None
    }

    /// Moves each flow on the path to step `last` one slot on, the last one first.
    fn shift(&mut self, last: usize, mut empty: u32) -> u32 {
        let mut next = Some(last);
        while let Some(Step { slot, parent }) = next.map(|at| self.steps[at]) {
            assert!(!self.moved.contains(&slot), "slot {slot} holds a flow that has no copy");
            self.cells.swap(slot as usize, empty as usize);
            self.moved.push(empty);
            (empty, next) = (slot, parent.map(usize::from));
        }
        empty
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use heddle_abi::{FlowKey, Gid, Qpn};
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// The share of slots in use at the first insert that fails.
    fn load(sizes: Sizes, keys: impl Fn(u32) -> FlowKey) -> f64 {
        let mut table = Cuckoo::new(sizes);
        let placed = (0..).map_while(|n| {
            let hash = KeyHash::of(&keys(n));
            table.make_room(hash).map(|slot| table.set(slot, FlowId(n), hash))
        });
        placed.count() as f64 / sizes.table_slots() as f64
    }

    #[test]
    fn keys_of_every_shape_fill_the_table() {
        type Address = fn(u32) -> Gid;
        let families: [(&str, Address); 3] = [
            ("IPv4", |host| Ipv4Addr::from(0x0A00_0000 + host).into()),
            ("IPv6 hosts", |host| Gid(0xFD00 << 112 | u128::from(host))),
            ("IPv6 subnets", |host| Gid(0xFD00 << 112 | u128::from(host) << 64 | 1)),
        ];
        // Each gives the source, the destination, the VLAN and the QP of the nth key.
        type Shape = fn(u32) -> [u32; 4];
        let shapes: [(&str, Shape); 9] = [
            ("QPs", |n| [1, 2, 0, n]),
            ("strided QPs", |n| [1, 2, 0, n << 6]),
            ("sources", |n| [n, 2, 0, 17]),
            ("destinations", |n| [1, n, 0, 17]),
            ("both addresses", |n| [n, n + 1, 0, 17]),
            ("all in step", |n| [n, n, 0, n]),
            ("peers by QPs", |n| [1, n / 128, 0, n % 128]),
            ("all to all", |n| [n % 100, n / 100 % 100, 0, n / 10_000]),
            ("VLANs by QPs", |n| [1, 2, n % 4096, n / 4096]),
        ];
        for (family, address) in families {
            for (shape, parts) in shapes {
                let load = load(Sizes::FULL, |n| {
                    let [src, dst, vlan, qp] = parts(n);
                    let (src, dst) = (address(src), address(dst));
                    FlowKey { src, dst, vlan: vlan as u16, dest_qp: Qpn(qp) }
                });
                println!("{family}, {shape}: {load:.4}");
                assert!(load >= 0.97, "{family}, {shape}: {load}");
            }
        }
    }

    #[test]
    fn random_keys_fill_tables_of_every_size() {
        for table_bits in 8..=17 {
            let load = load(Sizes { table_bits, ..Sizes::FULL }, |n| {
                let mut rng = SmallRng::seed_from_u64(u64::from(n) << 8 | u64::from(table_bits));
                let (src, dst) = (Gid(rng.random()), Gid(rng.random()));
                FlowKey { src, dst, vlan: 0, dest_qp: Qpn(rng.random_range(0..=Qpn::MAX.0)) }
            });
            assert!(load >= 0.97, "{table_bits} bits: {load}");
        }
    }

    /// Replays each move on a second table, as the card would, through churn at full load.
    #[test]
    fn no_write_hides_a_flow() {
        let sizes = Sizes { table_bits: 6, ..Sizes::SMALL };
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut table, mut card) = (Cuckoo::new(sizes), vec![None; sizes.table_slots()]);
        let mut hashes = vec![None; sizes.table_slots()];
        let mut longest = 0;
        for _ in 0..20_000 {
            let id = rng.random_range(0..hashes.len());
            if hashes[id].take().is_some() {
                let slot = table.slot_of(FlowId(id as u32));
                table.clear(slot);
                card[slot as usize] = None;
            }
            let hash = KeyHash(rng.random());
            let Some(last) = table.make_room(hash) else { continue };
            table.set(last, FlowId(id as u32), hash);
            longest = longest.max(table.moved().len());
            for &written in table.moved().iter().chain([&last]) {
                card[written as usize] = table.occupant(written);
                for (flow, hash) in (0..).map(FlowId).zip(&hashes) {
                    let Some(hash): Option<KeyHash> = *hash else { continue };
                    assert!(hash.slots(&sizes).iter().any(|&at| card[at as usize] == Some(flow)));
                    assert_eq!(table.find(hash, |found| found == flow), Some(flow));
                }
            }
            hashes[id] = Some(hash);
        }
        assert!(longest >= 3, "the longest path had {longest} moves");
    }

    #[test]
    fn keys_that_share_all_their_slots_are_refused_without_harm() {
        let (mut table, hash) = (Cuckoo::new(Sizes::SMALL), KeyHash(7));
        for flow in (0..CANDIDATES as u32).map(FlowId) {
            let slot = table.make_room(hash).unwrap();
            table.set(slot, flow, hash);
        }
        assert_eq!(table.make_room(hash), None);
        assert_eq!(table.find(hash, |flow| flow == FlowId(5)), Some(FlowId(5)));
        assert!(table.make_room(KeyHash(!7)).is_some());
    }
}
