//! Where a flow may live in the cuckoo table.
//!
//! A key has one bucket of two slots in each of four ways. The hash is a fixed random matrix over
//! GF(2), then one quadratic round. A linear hash alone would leave half of a way out of reach
//! for one run of sequential keys in eight.

use crate::layout::{Field, ones};
use crate::{FlowKey, Layout, Sizes};

/// The independent hashes of a key.
pub const WAYS: usize = 4;
/// The slots of one bucket.
pub const BUCKET_SLOTS: usize = 2;
/// The slots that may hold a key. A slot's index modulo this is its column; the rest is its row.
pub const CANDIDATES: usize = WAYS * BUCKET_SLOTS;
/// Way `w` takes its row from the hash's bits from `w` times this upward.
pub const WAY_BITS: usize = 16;
/// The quadratic round adds, for each pair, the AND of these two right rotations.
pub const ROTATIONS: [(u32, u32); 2] = [(17, 31), (43, 5)];

/// What each bit of a packed key adds to the linear part: the outputs of SplitMix64.
pub const COLUMNS: [u64; FlowKey::BITS] = {
    let mut columns = [0; FlowKey::BITS];
    let mut bit = 0;
    while bit < columns.len() {
        let mut z = (bit as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        columns[bit] = z ^ z >> 31;
        bit += 1;
    }
    columns
};

/// [`COLUMNS`] summed for every value of each key byte.
static BYTE_SUMS: [[u64; 256]; FlowKey::BITS.div_ceil(8)] = {
    let mut sums = [[0; 256]; FlowKey::BITS.div_ceil(8)];
    let mut bit = 0;
    while bit < COLUMNS.len() {
        let (table, weight) = (&mut sums[bit / 8], 1 << (bit % 8));
        let mut lower = 0;
        while lower < weight {
            table[weight + lower] = table[lower] ^ COLUMNS[bit];
            lower += 1;
        }
        bit += 1;
    }
    sums
};

/// The hash of a flow's key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyHash(pub u64);

impl KeyHash {
    /// Hashes a key as the card does.
    #[inline]
    pub fn of(key: &FlowKey) -> Self {
        let bytes = key.pack().0.map(u64::to_le_bytes);
        let terms = BYTE_SUMS.iter().zip(bytes.as_flattened());
        let linear = terms.fold(0, |sum, (table, &byte)| sum ^ table[usize::from(byte)]);
        let product = |&(a, b): &(u32, u32)| linear.rotate_right(a) & linear.rotate_right(b);
        Self(ROTATIONS.iter().map(product).fold(linear, |sum, term| sum ^ term))
    }

    /// The indices of the slots that may hold the key, by column.
    #[inline]
    pub fn slots(self, sizes: &Sizes) -> [u32; CANDIDATES] {
        std::array::from_fn(|column| {
            let row = (self.0 >> (column / BUCKET_SLOTS * WAY_BITS) & ones(WAY_BITS)) as usize;
            ((row * CANDIDATES + column) & (sizes.table_slots() - 1)) as u32
        })
    }
}
