//! A winner as the commands that would apply it.

use std::collections::BTreeSet;

use heddle_sim::fabric::Scenario;
use heddle_sim::fabric::keys::mlx5::{PARAMETERS, Parameter};
use heddle_sim::fabric::settings::{Settings, Switch};
use serde::Serialize;

use crate::output::table;

#[derive(Serialize)]
pub struct Recipe {
    /// What `--set` makes the winner with, from the starting settings.
    pub set: Vec<String>,
    mlx5: Vec<NicSetting>,
    switch: SwitchSettings,
}

#[derive(Serialize)]
struct NicSetting {
    name: &'static str,
    start: Option<f64>,
    value: u32,
    unit: &'static str,
    sysfs: String,
    debugfs: &'static str,
}

#[derive(Serialize)]
struct SwitchSettings {
    kmin_bytes: u32,
    kmax_bytes: u32,
    pmax_percent: u32,
    priorities: BTreeSet<u8>,
}

impl Recipe {
    /// Has the NIC's settings that differ from the start or from those that it ships with, so that
    /// it is complete from either. Switches ship with no common settings, so it has all of theirs.
    pub fn new(scenario: &Scenario, tuned: &Settings) -> Self {
        let (start, shipped) = (&scenario.settings, &Settings::MLX5);
        let nic_setting = |parameter: &Parameter| {
            let [start, shipped, value] = [start, shipped, tuned].map(|it| parameter.value(it));
            let Parameter { name, unit, debugfs, .. } = *parameter;
            let value = value.filter(|_| value != start || value != shipped)? as u32;
            Some(NicSetting { name, start, value, unit, sysfs: parameter.sysfs(), debugfs })
        };
        let Switch { kmin, kmax, pmax, .. } = tuned.switch;
        Self {
            set: tuned.changes_from(start),
            mlx5: PARAMETERS.iter().filter_map(nic_setting).collect(),
            switch: SwitchSettings {
                kmin_bytes: kmin,
                kmax_bytes: kmax,
                pmax_percent: (100.0 * pmax).round() as u32,
                priorities: scenario.workload.connections.iter().map(|it| it.priority).collect(),
            },
        }
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.nic_text(), self.switch.text())
    }

    fn nic_text(&self) -> String {
        if self.mlx5.is_empty() {
            return "The NICs stay as they ship.".into();
        }
        let rows = self.mlx5.iter().map(|it| {
            let start = it.start.map_or("-".into(), |start| start.to_string());
            [it.name.into(), it.debugfs.into(), it.unit.into(), start, it.value.to_string()]
        });
        let commands = self.mlx5.iter().map(|NicSetting { value, sysfs, .. }| {
            format!("  echo {value} > /sys/class/net/\"$IFACE\"/ecn/{sysfs}")
        });
        format!(
            "{}\n\nOn every mlx5 NIC, with NVIDIA's driver:\n{}",
            table(&["mlx5 setting", "In debugfs", "Unit", "Start", "Tuned"], 3, rows),
            Vec::from_iter(commands).join("\n")
        )
    }
}

impl SwitchSettings {
    fn text(&self) -> String {
        let Self { kmin_bytes: kmin, kmax_bytes: kmax, pmax_percent: pmax, priorities } = self;
        let mut lines = vec![
            format!("On every switch, ECN: Kmin {kmin} bytes, Kmax {kmax} bytes, Pmax {pmax}%."),
            "  # Cumulus Linux".into(),
        ];
        for class in priorities {
            let set = format!("nv set qos congestion-control default-global traffic-class {class}");
            let values = [("min-threshold", kmin), ("max-threshold", kmax), ("probability", pmax)];
            lines.extend(values.map(|(name, value)| format!("  {set} {name} {value}")));
        }
        lines.push("  # SONiC".into());
        lines
            .push(format!("  ecnconfig -p AZURE_LOSSLESS -gmin {kmin} -gmax {kmax} -gdrop {pmax}"));
        lines.join("\n")
    }
}
