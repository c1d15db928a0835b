//! Divides each port's relay buffer, so that no lossless frame finds it full.

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::settings::{Settings, WIRE_OVERHEAD};
use heddle_abi::sizes::{CELL_BYTES, CLOCK_HZ};
use heddle_abi::{PortId, Sizes};
use serde::Serialize;

use super::ports::{self, Link};
use super::units::LINE_BITS_PER_S;

const BYTES_PER_S: f64 = LINE_BITS_PER_S / 8.0;
const CABLE_S_PER_METRE: f64 = 5e-9;
const QUANTUM_BYTES: usize = 64;
/// How long IEEE 802.3 lets a 100 Gb/s station go on sending after a pause.
const REACTION_QUANTA: usize = 394;
/// An allowance for one station's MAC, PCS, RS-FEC, PMA and PMD, out and in together.
const INTERFACE_QUANTA: usize = 220;
/// From a frame's last beat to the PFC frame that it causes.
const LAG_CLOCKS: f64 = 40.0;
/// The wire bytes of the frame that takes the most cells for its time, and of a PFC frame.
pub(super) const SHORTEST_ON_WIRE: usize = MIN_FRAME + WIRE_OVERHEAD;
/// The cells of the largest frame. The card takes one whatever the MTU, and a frame is held
/// against a limit before it is counted, so each limit can be passed by this much.
pub(super) const FRAME: usize = MAX_FRAME.div_ceil(CELL_BYTES);
/// The cells that no priority counts: a frame that arrives and one that awaits its verdict; and for
/// each egress port, a frame that is read and one that has left its queue to be read next.
const IN_TRANSIT: usize = 6 * FRAME;
/// From XOFF to XON: more than a frame, so that no single one causes both.
const HYSTERESIS: usize = 2 * FRAME;
/// The least that lossy priorities share: a frame for the busiest, and one for the rest.
const LEAST_LOSSY: usize = 2 * FRAME;

/// How one port's relay buffer is divided, in cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Buffer {
    /// A lossless priority's sender is paused from here...
    pub xoff: usize,
    /// ...until here.
    pub xon: usize,
    /// What each lossless priority may take above `xoff`.
    pub headroom: usize,
    /// What the lossy priorities may hold together.
    pub lossy_limit: usize,
    /// What one of them may hold.
    pub lossy_priority_limit: usize,
    /// What is kept for mirrored frames, frames in transit, and frames that pass a limit.
    pub reserved: usize,
}

impl Link {
    /// The wire bytes that can arrive after the card decides to pause; and the time, in bytes, until
    /// frames come again after it decides to resume.
    pub(super) fn round_trip(&self) -> usize {
        let seconds = 2.0 * self.cable.0 * CABLE_S_PER_METRE + LAG_CLOCKS / CLOCK_HZ as f64;
        let stations = (2 * INTERFACE_QUANTA + REACTION_QUANTA) * QUANTUM_BYTES;
        // One frame is ahead of the PFC frame, and the peer has just begun another.
        let frames = 2 * (self.largest_frame + WIRE_OVERHEAD) + SHORTEST_ON_WIRE;
        (seconds * BYTES_PER_S).ceil() as usize + stations + frames
    }
}

impl Buffer {
    fn new(link: &Link, lossless: usize, sizes: Sizes) -> Result<Self, String> {
        let cells = sizes.buffer_cells();
        let overshoots = 2 * FRAME;
        let reserved = sizes.mirror_cells() + overshoots;
        if lossless == 0 {
            return Ok(Self { reserved, ..Self::default() }.with_lossy(cells - reserved));
        }
        let reserved = reserved + IN_TRANSIT;
        let round_trip = link.round_trip().div_ceil(SHORTEST_ON_WIRE);
        // The frame that crosses XOFF, and the one that is arriving then.
        let headroom = round_trip + 2 * FRAME;
        let least_xoff = round_trip + HYSTERESIS;
        let needed = lossless * (least_xoff + headroom) + LEAST_LOSSY + reserved;
        let spare = cells.checked_sub(needed).ok_or_else(|| {
            format!(
                "needs {needed} cells of {CELL_BYTES} bytes, but has {cells}: with {}m of cable and \
                 frames of {} bytes, each of {lossless} lossless priorities takes {least_xoff} up to \
                 XOFF and {headroom} of headroom, and other frames take {}",
                link.cable.0,
                link.largest_frame + heddle_abi::headers::FCS_BYTES,
                LEAST_LOSSY + reserved,
            )
        })?;
        // A late XOFF gives ECN the time to act first.
        let xoff = least_xoff + spare / (lossless + 1);
        let lossy = cells - reserved - lossless * (xoff + headroom);
        let xon = xoff - HYSTERESIS;
        Ok(Self { xoff, xon, headroom, reserved, ..Self::default() }.with_lossy(lossy))
    }

    /// One priority gets half, and less than all even with a frame beyond its limit.
    fn with_lossy(self, cells: usize) -> Self {
        Self { lossy_limit: cells, lossy_priority_limit: (cells / 2).min(cells - FRAME), ..self }
    }
}

/// Sets the thresholds of both ports.
pub(super) fn divide(
    links: &[Link; 2],
    sizes: Sizes,
    settings: &mut Settings,
) -> Result<[Buffer; 2], String> {
    let mut buffers = [Buffer::default(); 2];
    for port in PortId::ALL {
        let (index, name) = (port as usize, ports::name(port));
        let priorities = &mut settings.priorities[index];
        let lossless = priorities.iter().filter(|priority| priority.lossless).count();
        let buffer = Buffer::new(&links[index], lossless, sizes).map_err(|shortage| {
            format!(
                "the {name} port's buffer {shortage}. Lower `cable` or `mtu` in [port.{name}], \
                 or make fewer priorities lossless"
            )
        })?;
        for priority in priorities {
            priority.limit = buffer.lossy_priority_limit as u16;
            if priority.lossless {
                priority.limit = (buffer.xoff + buffer.headroom - FRAME) as u16;
                (priority.xoff, priority.xon) = (buffer.xoff as u16, buffer.xon as u16);
            }
        }
        settings.ports[index].lossy_limit = buffer.lossy_limit as u16;
        buffers[index] = buffer;
    }
    Ok(buffers)
}
