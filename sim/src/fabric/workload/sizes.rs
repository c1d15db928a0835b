//! Distributions of message sizes.

use std::path::Path;

use rand::Rng;
use rand::rngs::SmallRng;

use super::options::size;
use super::{Fault, MAX_BYTES, lines};

const MAX_POINTS: usize = 1 << 20;

#[derive(Debug)]
pub(super) enum Sizes {
    Fixed(u64),
    /// From the first to the second, which is larger, with each decade as likely as another.
    LogUniform(f64, f64),
    /// From a share of 0 to one of 1, and linear between the points.
    Cdf(Vec<Point>),
}

/// A size, and the share of messages that are no larger.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    bytes: f64,
    share: f64,
}

impl Sizes {
    /// Reads a size, a range such as `4KB..1MB`, or the file of that name.
    pub fn read(text: &str) -> Result<Self, Fault> {
        let (least, most) = text.split_once("..").unwrap_or((text, text));
        let why = match (size(least.trim()), size(most.trim())) {
            (Ok(least), Ok(most)) if least == most => return Ok(Self::Fixed(least)),
            (Ok(least), Ok(most)) if least < most => {
                return Ok(Self::LogUniform(least as f64, most as f64));
            }
            (Ok(_), Ok(_)) => format!("`{text}` runs backwards; write {most}..{least}"),
            _ if Path::new(text).exists() => return Self::read_cdf(Path::new(text)),
            (Err(why), _) | (_, Err(why)) => {
                format!("`{text}` is no file, and no size or range: {why}")
            }
        };
        Err(Fault::Value { name: "size", why })
    }

    fn read_cdf(path: &Path) -> Result<Self, Fault> {
        let mut points = Vec::<Point>::new();
        lines::each(path, |fields| {
            let point = Point::read(fields)?;
            if points
                .last()
                .is_some_and(|last| point.bytes < last.bytes || point.share < last.share)
            {
                return Err("its size or its percentile is less than the one before".into());
            }
            if points.len() == MAX_POINTS {
                return Err(format!("a distribution has at most {MAX_POINTS} points"));
            }
            points.push(point);
            Ok(())
        })?;
        let whole = points.last().map_or(0.0, |last| last.share);
        if whole != 100.0 && whole != 1.0 {
            return Err(Fault::Unfit(format!("the distribution ends at {whole}, not at 100 or 1")));
        }
        points.insert(0, Point { share: 0.0, ..points[0] });
        points.iter_mut().for_each(|point| point.share /= whole);
        Ok(Self::Cdf(points))
    }

    pub fn mean(&self) -> f64 {
        match self {
            Self::Fixed(bytes) => *bytes as f64,
            Self::LogUniform(least, most) => (most - least) / (most / least).ln(),
            Self::Cdf(points) => {
                let part = |pair: &[Point]| {
                    pair[0].bytes.midpoint(pair[1].bytes).max(1.0) * (pair[1].share - pair[0].share)
                };
                points.windows(2).map(part).sum()
            }
        }
    }

    pub fn draw(&self, random: &mut SmallRng) -> u64 {
        let share: f64 = random.random();
        let bytes = match self {
            Self::Fixed(bytes) => return *bytes,
            Self::LogUniform(least, most) => least * (most / least).powf(share),
            Self::Cdf(points) => {
                let next = points.partition_point(|point| point.share <= share);
                let (low, high) = (points[next - 1], points[next]);
                low.bytes
                    + (high.bytes - low.bytes) * (share - low.share) / (high.share - low.share)
            }
        };
        (bytes.round() as u64).max(1)
    }
}

impl Point {
    fn read(fields: &[&str]) -> Result<Self, String> {
        let within =
            |text: &str, most| text.parse().ok().filter(|value| (0.0..=most).contains(value));
        let point = match fields {
            [bytes, share] => within(bytes, MAX_BYTES as f64).zip(within(share, 100.0)),
            _ => None,
        };
        point.map(|(bytes, share)| Self { bytes, share }).ok_or_else(|| {
            format!("`{}` is not a size in bytes and a percentile up to 100", fields.join(" "))
        })
    }
}
