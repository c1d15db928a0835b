//! The captures of links. Each frame has the time at which it took the wire.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use crate::capture::{Precision, Writer};
use crate::fabric::{FabricError, NEVER, Tap};

/// A card tells of a frame a little before its start, or only at its end. So frames are held for
/// this many nanoseconds, and written in order.
const HELD: u64 = 2000;

#[derive(Default)]
pub struct Taps {
    files: Vec<(Tap, Writer)>,
    /// By time and serial number: a link, and its frame.
    held: BTreeMap<(u64, u64), (usize, Vec<u8>)>,
    added: u64,
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> FabricError {
    |source| FabricError::Tap { path: path.into(), source }
}

impl Taps {
    pub fn new(taps: &[Tap]) -> Result<Self, FabricError> {
        let create = |tap: &Tap| {
            let writer = Writer::create(&tap.path, Precision::Nano).map_err(failure(&tap.path))?;
            Ok((tap.clone(), writer))
        };
        let files = taps.iter().map(create).collect::<Result<_, FabricError>>()?;
        Ok(Self { files, held: BTreeMap::new(), added: 0 })
    }

    pub fn is_on(&self, link: u32) -> bool {
        self.files.iter().any(|(tap, _)| tap.link == link as usize)
    }

    pub fn add(&mut self, link: u32, at: u64, frame: Vec<u8>, now: u64) -> Result<(), FabricError> {
        self.added += 1;
        self.held.insert((at, self.added), (link as usize, frame));
        self.write_before(now.saturating_sub(HELD))
    }

    pub fn finish(mut self) -> Result<(), FabricError> {
        self.write_before(NEVER)?;
        self.files.into_iter().try_for_each(|(tap, file)| file.finish().map_err(failure(&tap.path)))
    }

    fn write_before(&mut self, end: u64) -> Result<(), FabricError> {
        while let Some(oldest) = self.held.first_entry().filter(|oldest| oldest.key().0 < end) {
            let ((at, _), (link, frame)) = oldest.remove_entry();
            for (tap, file) in self.files.iter_mut().filter(|(tap, _)| tap.link == link) {
                let time = Duration::from_nanos(at);
                file.write(time, &frame, frame.len()).map_err(failure(&tap.path))?;
            }
        }
        Ok(())
    }
}
