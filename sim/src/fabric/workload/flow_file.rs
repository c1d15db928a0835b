//! The flow files of HPCC's and ConWeave's simulators.

use std::path::Path;
use std::time::Duration;

use super::draft::{Draft, Traffic};
use super::options::{Options, number};
use super::{Connection, Fault, MAX_BYTES, MAX_MESSAGES, MAX_PRIORITY, MAX_START, hosts, lines};
use crate::fabric::topology::Topology;

const LAYOUT: &str = "`src dst priority bytes start_seconds`, perhaps with a port before the bytes";

/// A count, then a line for each flow.
#[derive(Debug)]
pub(super) struct FlowFile {
    flows: Vec<Flow>,
    /// The earliest start.
    origin: Duration,
}

#[derive(Debug)]
struct Flow {
    connection: Connection,
    bytes: u64,
    start: Duration,
}

impl FlowFile {
    pub fn named(options: &mut Options) -> Result<Self, Fault> {
        Self::read(Path::new(options.argument("a path", "flows.txt")?), options.topology)
    }

    pub fn read(path: &Path, topology: &Topology) -> Result<Self, Fault> {
        let (mut count, mut columns, mut found, mut flows) = (None, None, 0, Vec::new());
        lines::each(path, |fields| {
            let Some(stated) = count else {
                let stated = number(&fields.join(" "), 1..=MAX_MESSAGES);
                count =
                    Some(stated.map_err(|why| format!("the count of flows comes first: {why}"))?);
                return Ok(());
            };
            if found >= stated {
                // Notes may follow the flows, as in HPCC's sample.
                found += u64::from(fields.len() >= 5 && fields[0].parse::<u64>().is_ok());
                return Ok(());
            }
            let flow = Flow::read(fields, topology)?;
            let first = *columns.get_or_insert(fields.len());
            if fields.len() != first {
                return Err(format!(
                    "it has {} fields, and the first flow has {first}",
                    fields.len()
                ));
            }
            flows.push(flow);
            found += 1;
            Ok(())
        })?;
        let stated = count.ok_or_else(|| Fault::Unfit("the file is empty".into()))?;
        if found != stated {
            return Err(Fault::Count { stated, found });
        }
        let origin = flows.iter().map(|flow| flow.start).min().unwrap_or_default();
        if let Some(late) = flows.iter().position(|flow| flow.start - origin > MAX_START) {
            return Err(Fault::Unfit(format!(
                "flow {} starts more than an hour after the first; start times are in seconds",
                late + 1
            )));
        }
        Ok(Self { flows, origin })
    }
}

impl Flow {
    fn read(fields: &[&str], topology: &Topology) -> Result<Self, String> {
        let (&[src, dst, priority, bytes, start] | &[src, dst, priority, _, bytes, start]) = fields
        else {
            return Err(format!("`{}` is not {LAYOUT}", fields.join(" ")));
        };
        let connection = Connection {
            src: hosts::numbered(src, topology)?,
            dst: hosts::numbered(dst, topology)?,
            priority: number(priority, 0..=MAX_PRIORITY).map_err(|why| format!("priority {why}"))?
                as u8,
        };
        if connection.src == connection.dst {
            return Err(format!("host {src} sends to itself"));
        }
        let bytes = number(bytes, 0..=MAX_BYTES).map_err(|why| format!("size {why}"))?;
        let start =
            seconds(start).ok_or_else(|| format!("start `{start}` is not a number of seconds"))?;
        Ok(Self { connection, bytes, start })
    }
}

/// Reads seconds to the nearest nanosecond. The whole ones are read apart, as a float would blur
/// the fraction of a time of day.
fn seconds(text: &str) -> Option<Duration> {
    let float = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    match text.find('.').map(|point| text.split_at(point)) {
        Some((whole, fraction)) if !text.contains(['e', 'E']) && !whole.is_empty() => {
            Duration::from_secs(whole.parse().ok()?).checked_add(float(&format!("0{fraction}"))?)
        }
        _ => float(text),
    }
}

impl Traffic for FlowFile {
    fn messages(&self) -> u64 {
        self.flows.len() as u64
    }

    fn has_priorities(&self) -> bool {
        true
    }

    fn draw(&self, draft: &mut Draft) {
        for flow in &self.flows {
            let connection = draft.add(flow.connection);
            draft.send(connection, flow.bytes, flow.start - self.origin);
        }
    }
}
