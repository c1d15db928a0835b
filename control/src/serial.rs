//! Serial numbers as people write them.

/// What all spellings of one have in common: `0x00AB` is `ab`.
pub fn plain(serial: &str) -> String {
    serial.trim_start_matches(['0', 'x', 'X']).to_ascii_lowercase()
}

pub fn is_same(one: &str, other: &str) -> bool {
    plain(one) == plain(other)
}
