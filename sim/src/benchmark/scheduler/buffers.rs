//! What a registered buffer costs.

use std::hint::black_box;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use heddle_scheduler::memory::{Pool, PoolError, PoolOptions, Registrar, Registration};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::{BATCH, BATCHES, median_ns};

/// From a control message to a large one.
const SIZES: [usize; 5] = [64, 4 << 10, 64 << 10, 256 << 10, 1 << 20];
/// So many buffers are held all along, or as many as fill half of the working set.
const MOST_HELD: usize = 256;

/// One size of buffer.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Timing {
    /// The size.
    pub bytes: usize,
    /// Getting one and giving one back, in wall time.
    pub get_ns: f64,
    /// The share of gets that needed no registration.
    pub hit_rate: f64,
}

/// Registers nothing. A pool that does not grow never calls its registrar, so it is as fast with any.
pub struct NoNic;

impl Registrar for NoNic {
    fn register(&self, _: usize, _: usize) -> io::Result<Box<dyn Registration>> {
        Ok(Box::new(Self))
    }
}

impl Registration for NoNic {
    fn local_key(&self) -> u32 {
        0
    }
}

/// Times each size on a new pool with the default options.
pub fn measure(registrar: Arc<dyn Registrar>) -> Result<Vec<Timing>, PoolError> {
    SIZES.into_iter().map(|bytes| time_gets(registrar.clone(), bytes)).collect()
}

/// Times one size: each new buffer replaces one of those held, at random.
fn time_gets(registrar: Arc<dyn Registrar>, bytes: usize) -> Result<Timing, PoolError> {
    let options = PoolOptions::default();
    let count = (options.working_set / 2 / bytes.max(1)).clamp(1, MOST_HELD);
    let pool = Pool::new(registrar, options)?;
    let mut held = (0..count).map(|_| pool.get(bytes)).collect::<Result<Vec<_>, _>>()?;
    let mut random = SmallRng::seed_from_u64(0);
    let mut times = Vec::with_capacity(BATCHES);
    for _ in 0..BATCHES {
        let turns: [_; BATCH] = std::array::from_fn(|_| random.random_range(0..count));
        let start = Instant::now();
        for turn in turns {
            held[turn] = pool.get(black_box(bytes))?;
        }
        times.push(start.elapsed());
    }
    let get_ns = median_ns(times);
    Ok(Timing { bytes, get_ns, hit_rate: pool.statistics().hit_rate })
}
