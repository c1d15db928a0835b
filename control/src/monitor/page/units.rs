//! Figures as people read them.

/// What figures are divided by, and what they are then in.
pub type Unit = (f64, &'static str);

const RATES: [Unit; 6] =
    [(1.0, "b/s"), (1e3, "kb/s"), (1e6, "Mb/s"), (1e9, "Gb/s"), (1e12, "Tb/s"), (1e15, "Pb/s")];
const TIMES: [Unit; 4] = [(1.0, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s")];
const SIZES: [Unit; 5] = [(1.0, "B"), (1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB")];

/// The one that suits so many bits a second.
pub fn rate_unit(rate: f64) -> Unit {
    fitting(&RATES, rate)
}

/// The one that suits so many nanoseconds.
pub fn time_unit(nanoseconds: f64) -> Unit {
    fitting(&TIMES, nanoseconds)
}

pub fn rate(bits_a_second: u64) -> String {
    three_digits(&RATES, bits_a_second as f64)
}

pub fn time(nanoseconds: impl Into<f64>) -> String {
    three_digits(&TIMES, nanoseconds.into())
}

pub fn size(bytes: u64) -> String {
    three_digits(&SIZES, bytes as f64)
}

/// Such as `10,240`.
pub fn count(count: impl Into<u64>) -> String {
    let mut digits = count.into().to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// Such as `1 node` or `2 nodes`.
pub fn several(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

fn fitting(units: &[Unit], figure: f64) -> Unit {
    *units.iter().rfind(|unit| figure >= 0.9995 * unit.0).unwrap_or(&units[0])
}

fn three_digits(units: &[Unit], figure: f64) -> String {
    let (size, name) = fitting(units, figure);
    let places = match figure / size {
        _ if size == 1.0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{:.places$} {name}", figure / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_at_the_edges_of_units() {
        let rates = [0, 999, 999_499, 999_500, 9_996_000, 98_700_000_000].map(rate);
        assert_eq!(rates, ["0 b/s", "999 b/s", "999 kb/s", "1.00 Mb/s", "10.0 Mb/s", "98.7 Gb/s"]);
        assert_eq!([0u32, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
    }
}
