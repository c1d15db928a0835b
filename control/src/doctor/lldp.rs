//! What a neighbour says of itself in LLDP: IEEE 802.1Qaz's DCBX, the older CEE's, and its MTU.

use heddle_abi::headers::ether_type;
use heddle_abi::settings::PRIORITIES;

const LLDP: [u8; 2] = ether_type::LLDP.to_be_bytes();
const END: u8 = 0;
const SYSTEM_NAME: u8 = 5;
const ORGANISATIONAL: u8 = 127;

// An organisation's id, and its subtype.
const MAXIMUM_FRAME: [u8; 4] = [0x00, 0x12, 0x0F, 4];
const ETS_CONFIGURATION: [u8; 4] = [0x00, 0x80, 0xC2, 9];
const ETS_RECOMMENDATION: [u8; 4] = [0x00, 0x80, 0xC2, 10];
const PFC: [u8; 4] = [0x00, 0x80, 0xC2, 11];
const APPLICATIONS: [u8; 4] = [0x00, 0x80, 0xC2, 12];
const CEE: [u8; 4] = [0x00, 0x1B, 0x21, 2];

const STRICT_ALGORITHM: u8 = 0;
const DSCP_SELECTOR: u8 = 5;
const CEE_GROUPS: u8 = 2;
const CEE_PFC: u8 = 3;
const CEE_ENABLED: u8 = 0x80;

/// One LLDP frame. What it leaves out, or has in a TLV that is too short, is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbour {
    /// Its system's name, with nothing that a terminal would obey.
    pub name: Option<String>,
    /// The largest frame that it takes.
    pub largest_frame: Option<u16>,
    /// The priorities for which it has PFC.
    pub lossless: Option<Vec<u8>>,
    /// Each priority's class: as it recommends them, or else as it has them.
    pub classes: Option<[TrafficClass; PRIORITIES]>,
    /// DSCPs, and their priorities.
    pub dscp_priorities: Vec<(u8, u8)>,
}

/// A queue of a neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrafficClass {
    /// Its number.
    pub number: u8,
    /// Its part of the link. A strict one has none.
    pub percent: Option<u8>,
}

impl Neighbour {
    /// None if this is no LLDP frame.
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let mut neighbour = Self::default();
        for (kind, value) in tlvs(frame.get(12..)?.strip_prefix(&LLDP)?) {
            match (kind, value.split_first_chunk()) {
                (SYSTEM_NAME, _) => {
                    neighbour.name = Some(crate::host::printable(&String::from_utf8_lossy(value)));
                }
                (ORGANISATIONAL, Some((&subtype, value))) => neighbour.take(subtype, value),
                _ => {}
            }
        }
        Some(neighbour)
    }

    /// Whether it has any of DCBX's settings.
    pub fn has_dcbx(&self) -> bool {
        self.lossless.is_some() || self.classes.is_some() || !self.dscp_priorities.is_empty()
    }

    fn take(&mut self, subtype: [u8; 4], value: &[u8]) {
        match (subtype, value) {
            (MAXIMUM_FRAME, &[high, low, ..]) => {
                self.largest_frame = Some(u16::from_be_bytes([high, low]));
            }
            (PFC, &[_, enabled, ..]) => self.lossless = Some(priorities(enabled)),
            (ETS_CONFIGURATION, [_, tables @ ..]) => self.classes = self.classes.or(ets(tables)),
            (ETS_RECOMMENDATION, [_, tables @ ..]) => self.classes = ets(tables).or(self.classes),
            (APPLICATIONS, [_, entries @ ..]) => {
                let dscps = entries.as_chunks().0.iter().filter_map(|&[first, high, dscp]| {
                    (first & 7 == DSCP_SELECTOR && high == 0).then_some((dscp, first >> 5))
                });
                self.dscp_priorities.extend(dscps);
            }
            (CEE, _) => tlvs(value).for_each(|(kind, feature)| self.take_cee(kind, feature)),
            _ => {}
        }
    }

    /// Where a frame has both versions, IEEE's counts.
    fn take_cee(&mut self, kind: u8, feature: &[u8]) {
        let &[_, _, flags, _, ref setting @ ..] = feature else { return };
        match (kind, setting) {
            _ if flags & CEE_ENABLED == 0 => {}
            (CEE_PFC, &[enabled, ..]) => _ = self.lossless.get_or_insert(priorities(enabled)),
            (CEE_GROUPS, _) => self.classes = self.classes.or(classes(setting, |_| false)),
            _ => {}
        }
    }
}

/// Each has 7 bits of kind and 9 of length.
fn tlvs(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&header, rest) = bytes.split_first_chunk()?;
        let (kind, length) = (header[0] >> 1, u16::from_be_bytes(header) & 0x1FF);
        let value;
        (value, bytes) = rest.split_at_checked(length.into())?;
        (kind != END).then_some((kind, value))
    })
}

fn priorities(bits: u8) -> Vec<u8> {
    (0..PRIORITIES as u8).filter(|priority| bits >> priority & 1 == 1).collect()
}

/// ETS adds a third table, of each class's algorithm.
fn ets(tables: &[u8]) -> Option<[TrafficClass; PRIORITIES]> {
    let algorithms = tables.get(12..20)?;
    classes(tables, |class| algorithms[class] == STRICT_ALGORITHM)
}

/// A nibble for each priority names its class, and then a byte for each class has its percent. A
/// class beyond those, CEE's 15, is strict.
fn classes(tables: &[u8], is_strict: impl Fn(usize) -> bool) -> Option<[TrafficClass; PRIORITIES]> {
    let (nibbles, percents) = tables.get(..12)?.split_at(4);
    Some(std::array::from_fn(|priority| {
        let number = nibbles[priority / 2] >> (4 - priority % 2 * 4) & 0xF;
        let percent = percents.get(usize::from(number)).filter(|_| !is_strict(number.into()));
        TrafficClass { number, percent: percent.copied() }
    }))
}

#[cfg(test)]
mod tests;
