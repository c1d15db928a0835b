//! The holes, and each block's figures.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use crate::coverage::{Coverage, Kind, Point};
use crate::probes::ArmKind;

#[derive(Default)]
struct Share {
    covered: usize,
    all: usize,
}

impl Share {
    fn add(&mut self, is_covered: bool, count: usize) {
        self.covered += usize::from(is_covered) * count;
        self.all += count;
    }
}

impl Display for Share {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { covered, all } = self;
        // Rounded down, so that 100% means all.
        let permille = (1000 * covered).checked_div(*all).unwrap_or(1000);
        write!(f, "{covered:>8} of {all:<6} {:>3}.{}%", permille / 10, permille % 10)
    }
}

#[derive(Default)]
struct Figures {
    lines: Share,
    branches: Share,
    toggles: Share,
}

impl Figures {
    fn add(&mut self, point: &Point) {
        for &seen in &point.seen {
            self.lines.add(seen, point.statements.len());
            match point.kind {
                Kind::Arm(ArmKind::Kernel) => {}
                Kind::Arm(_) => self.branches.add(seen, 1),
                Kind::Register => self.toggles.add(seen, 1),
            }
        }
    }
}

/// The child of the top that a path lies in. The largest are split into their own children.
fn block(path: &str) -> &str {
    let mut names = path.split('.');
    match names.next().unwrap_or_default() {
        "" => "top",
        outer if outer == "pipeline" || outer == "spray" || outer.starts_with("ports_") => {
            &path[..outer.len() + names.next().map_or(0, |inner| 1 + inner.len())]
        }
        outer => outer,
    }
}

fn table(f: &mut Formatter, title: &str, points: &[Point]) -> fmt::Result {
    let (mut blocks, mut whole) = (BTreeMap::<_, Figures>::new(), Figures::default());
    for point in points {
        blocks.entry(block(&point.path)).or_default().add(point);
        whole.add(point);
    }
    writeln!(f, "\n{title:<24}{:>25}{:>25}{:>25}", "lines", "branches", "toggles")?;
    for (block, Figures { lines, branches, toggles }) in blocks.into_iter().chain([("all", whole)])
    {
        writeln!(f, "{block:<24}{lines}{branches}{toggles}")?;
    }
    Ok(())
}

/// Such as `0 4-7`.
fn unseen_bits(seen: &[bool]) -> String {
    let unseen = Vec::from_iter((0..seen.len()).filter(|&bit| !seen[bit]));
    let ranges = unseen.chunk_by(|low, high| low + 1 == *high).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(ranges).join(" ")
}

impl Display for Coverage<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let merged = self.merged();
        let holes = merged.iter().filter(|point| point.seen.contains(&false));
        let (registers, arms): (Vec<_>, _) = holes.partition(|point| point.kind == Kind::Register);
        writeln!(f, "Bits that have not both risen and fallen in any copy:")?;
        for Point { path, source, seen, .. } in registers {
            let (missed, all) = (seen.iter().filter(|&&seen| !seen).count(), seen.len());
            writeln!(f, "  {path}: {source}: {missed} of {all}: {}", unseen_bits(seen))?;
        }
        writeln!(f, "\nBranches that no copy has taken:")?;
        for Point { path, source, statements, .. } in arms {
            writeln!(f, "  {path}: {source} {{ {} }}", statements.join(" "))?;
        }
        table(f, "Each copy apart", &self.points)?;
        table(f, "Copies merged", &merged)
    }
}
