//! The report as people read it.

use heddle_abi::headers::{Ipv4, Ipv6};
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::sizes::CELL_BYTES;
use heddle_driver::config::Buffer;

use super::{Buffers, Entries, Priority, Report, Spray};
use crate::output::table;

impl Report {
    pub(super) fn tables(&self) -> String {
        let header = ["PRIORITY", "DSCP", "PFC", "SHARE", "KMIN", "KMAX"];
        let priorities = table(&header, 3, self.priorities.iter().map(Priority::row));
        let tenants = (self.tenants.iter().zip(1..)).map(|(tenant, number)| {
            [tenant.name.clone(), format!("{number}"), or_dash(tenant.quota)]
        });
        let tenants =
            (!self.tenants.is_empty()).then(|| table(&["TENANT", "NUMBER", "QUOTA"], 1, tenants));
        let buffers = self.buffers.as_ref().map(Buffers::table);
        let spray = self.spray.as_ref().map(Spray::table);
        let tables = [Some(self.entries.table()), Some(priorities), buffers, spray, tenants];
        Vec::from_iter(tables.into_iter().flatten()).join("\n\n")
    }
}

impl Entries {
    fn table(&self) -> String {
        let rows = [
            ("rules", self.rules),
            ("guards", self.guards),
            ("sources", self.sources),
            ("destinations", self.destinations),
            ("routes", self.routes),
            ("neighbours", self.neighbours),
        ];
        let row = |(name, used): (&str, usize)| [name.into(), format!("{used}/{SECTION_ENTRIES}")];
        table(&["ENTRIES", "USED"], 1, rows.map(row))
    }
}

impl Buffers {
    fn table(&self) -> String {
        let row = |name: &str, cells: fn(&Buffer) -> usize| {
            let cells =
                [self.host, self.fabric].map(|buffer| Some(cells(&buffer)).filter(|&n| n > 0));
            [name.into(), or_dash(cells[0]), or_dash(cells[1])]
        };
        let rows = [
            row("XOFF", |buffer| buffer.xoff),
            row("XON", |buffer| buffer.xon),
            row("headroom", |buffer| buffer.headroom),
            row("all lossy priorities", |buffer| buffer.lossy_limit),
            row("one lossy priority", |buffer| buffer.lossy_priority_limit),
            row("reserved", |buffer| buffer.reserved),
        ];
        table(&[&format!("CELLS OF {CELL_BYTES} BYTES"), "HOST", "FABRIC"], 1, rows)
    }
}

impl Priority {
    fn row(&self) -> [String; 6] {
        let runs = self.dscps.chunk_by(|dscp, next| dscp + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        [
            self.priority.to_string(),
            or_dash((!self.dscps.is_empty()).then(|| Vec::from_iter(runs).join(","))),
            if self.lossless { "on" } else { "off" }.into(),
            self.share.map_or("strict".into(), |share| format!("{:.1}%", 100.0 * share)),
            or_dash(self.kmin),
            or_dash(self.kmax),
        ]
    }
}

impl Spray {
    fn table(&self) -> String {
        let ipv6_mtu = self.fabric_mtu + Ipv6::BYTES - Ipv4::BYTES;
        let rows = [
            ("priority", self.priority.to_string()),
            ("prefixes", self.prefixes.to_string()),
            ("most pairs", self.pairs.to_string()),
            ("least fabric MTU", self.fabric_mtu.to_string()),
            ("...with IPv6", ipv6_mtu.to_string()),
            ("patience", format!("{}us", self.patience_us)),
            ("settle", format!("{}us", self.settle_us)),
            ("silence", format!("{}us", self.silence_us)),
        ];
        table(&["SPRAYING", ""], 1, rows.map(|(name, value)| [name.into(), value]))
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
