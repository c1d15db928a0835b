//! `heddle bench scheduler`.

use clap::Args;
use heddle_driver::units::format_bytes;
use heddle_sim::benchmark::scheduler::incast::Incast;
use heddle_sim::benchmark::scheduler::trials::Means;
use heddle_sim::benchmark::scheduler::{self, Scheduler};
use indicatif::HumanCount;

use super::rows::{
    HOST, NANOSECONDS, NUMBER, PERCENT, Row, SIMULATED, Target, Unit, print_rows, row,
};
use super::{Seeds, with_bar};
use crate::output::{Failure, Output};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    seeds: Seeds,
}

pub fn run(Options { seeds }: Options, output: Output) -> Result<(), Failure> {
    let (first, last) = seeds.first_and_last();
    let results = with_bar(|progress| scheduler::measure(first..=last, progress))?;
    let setting = format!(
        "Seeds {first} to {last}. The host's figures use no NIC. Nothing here ran on hardware."
    );
    print_rows(output, &results, &rows(&results), &setting)
}

fn rows(results: &Scheduler) -> Vec<Row> {
    use Target::{AtLeast, AtMost, None};
    let cut = |name: &str, share: f64, target| row(name, SIMULATED, 100.0 * share, PERCENT, target);
    let mut rows = Vec::from_iter(results.buffers.iter().map(|timing| {
        let name =
            format!("Getting and returning a buffer of {}", format_bytes(timing.bytes as u64));
        row(&name, HOST, timing.get_ns, NANOSECONDS, AtMost(50.0))
    }));
    rows.extend([
        cut("Fewer bytes across NUMA nodes than round-robin", results.numa_cut, AtLeast(90.0)),
        cut("The same for the worst seed", results.numa.worst_cut, None),
        cut("The same at 10 Gb/s instead of 100", results.numa_light.cut, None),
    ]);
    rows.extend(results.dispatch.iter().map(|timing| {
        let name = format!("Scheduling a message among {} QPs", HumanCount(timing.qps as u64));
        row(&name, HOST, timing.schedule_ns, NANOSECONDS, AtMost(100.0))
    }));
    rows.extend(incast_rows("Bursts, shared buffer", &results.incast));
    rows.extend(incast_rows("Bursts, 512 KB queue", &results.incast_unshared));
    let uplink = &results.uplink;
    let p99 = |name: &str, means: Means| row(name, SIMULATED, means.p99_us, Unit(" us", 1), None);
    rows.extend([
        p99("Slow uplink: p99 with learned weights", uplink.learned),
        p99("The same with no slow link", uplink.healthy),
        cut("Lower than with fixed weights", results.p99_cut, AtLeast(62.0)),
        cut("Lower than an even split without windows", uplink.cut(uplink.even), None),
    ]);
    rows
}

fn incast_rows(name: &str, incast: &Incast) -> Vec<Row> {
    use Target::{AtLeast, AtMost, None};
    let Incast { adaptive, best, plain, .. } = *incast;
    let count = |name: &str, means: Means, target| {
        row(name, SIMULATED, means.retransmitted, NUMBER, target)
    };
    let fixed = format!("The same with the best fixed window, {}", format_bytes(best.window));
    let goodput = 100.0 * adaptive.goodput_gbps / best.means.goodput_gbps;
    // Where that window loses nothing there is no cut to measure, but there must be no rise.
    let limit = if incast.cut().is_some() { None } else { AtMost(0.0) };
    let mut rows = vec![
        count(&format!("{name}: retransmissions"), adaptive, limit),
        count("The same with no scheduler", plain, None),
        count(&fixed, best.means, None),
        row("Goodput beside that window's", SIMULATED, goodput, PERCENT, AtLeast(100.0)),
    ];
    let cut =
        |cut| row("Fewer retransmissions than it", SIMULATED, 100.0 * cut, PERCENT, AtLeast(86.0));
    rows.extend(incast.cut().map(cut));
    rows
}
