//! The keys that a ConnectX NIC has, where its drivers keep them, and the values that it takes.

use std::ops::RangeInclusive;

use super::Key;
use crate::fabric::settings::Settings;

/// The top of a range that ends at the port's rate.
const LINE: u32 = u32::MAX;

/// One of the NIC's DCQCN parameters. All are whole numbers.
pub struct Parameter {
    /// Its key, and its file's name in sysfs.
    pub name: &'static str,
    /// Its file in `/sys/kernel/debug/mlx5/<PCI address>/cc_params`, with the kernel's own driver.
    pub debugfs: &'static str,
    /// What its number counts.
    pub unit: &'static str,
    range: RangeInclusive<u32>,
}

const fn parameter(
    name: &'static str,
    debugfs: &'static str,
    unit: &'static str,
    range: RangeInclusive<u32>,
) -> Parameter {
    Parameter { name, debugfs, unit, range }
}

/// Every parameter that the simulator models.
pub static PARAMETERS: &[Parameter] = &[
    parameter("min_time_between_cnps", "np_min_time_between_cnps", "us", 0..=4095),
    parameter("initial_alpha_value", "rp_initial_alpha_value", "1024ths", 1..=1023),
    parameter("dce_tcp_g", "rp_dce_tcp_g", "1024ths", 0..=1023),
    parameter("dce_tcp_rtt", "rp_dce_tcp_rtt", "us", 1..=131_071),
    parameter("rate_to_set_on_first_cnp", "rp_rate_to_set_on_first_cnp", "Mb/s", 0..=LINE),
    parameter("rpg_gd", "rp_gd", "", 10..=11),
    parameter("rpg_min_dec_fac", "rp_min_dec_fac", "%", 0..=100),
    parameter("rpg_min_rate", "rp_min_rate", "Mb/s", 1..=LINE),
    parameter("rate_reduce_monitor_period", "rp_rate_reduce_monitor_period", "us", 1..=1_000_000),
    parameter("clamp_tgt_rate", "rp_clamp_tgt_rate", "", 0..=1),
    parameter("clamp_tgt_rate_after_time_inc", "rp_clamp_tgt_rate_ati", "", 0..=1),
    parameter("rpg_time_reset", "rp_time_reset", "us", 1..=131_071),
    parameter("rpg_byte_reset", "rp_byte_reset", "64 bytes", 1..=32_767),
    parameter("rpg_threshold", "rp_threshold", "", 1..=31),
    parameter("rpg_ai_rate", "rp_ai_rate", "Mb/s", 1..=LINE),
    parameter("rpg_hai_rate", "rp_hai_rate", "Mb/s", 1..=LINE),
];

impl Parameter {
    /// Its file in `/sys/class/net/<interface>/ecn`, with NVIDIA's driver.
    pub fn sysfs(&self) -> String {
        format!("roce_{}/{}", &self.debugfs[..2], self.name)
    }

    /// Its value, unless the settings have no use for it.
    pub fn value(&self, settings: &Settings) -> Option<f64> {
        (self.key().get)(settings)
    }

    fn key(&self) -> &'static Key {
        Key::named(self.name).expect("every parameter is a key")
    }
}

/// The nearest settings that a NIC can have, on a port of so many bits a second.
pub fn nearest(mut settings: Settings, line_rate: u64) -> Settings {
    let shipped = Settings::MLX5;
    settings.dcqcn.alpha_per_cnp = shipped.dcqcn.alpha_per_cnp;
    settings.dcqcn.hyper_grows = shipped.dcqcn.hyper_grows;
    // A NIC's byte counter cannot be switched off.
    settings.dcqcn.increase_bytes = settings.dcqcn.increase_bytes.or(shipped.dcqcn.increase_bytes);
    for parameter in PARAMETERS {
        let (least, most) = parameter.range.clone().into_inner();
        let most = if most == LINE { (line_rate / 1_000_000) as f64 } else { most.into() };
        if let Some(value) = parameter.value(&settings).or(parameter.value(&shipped)) {
            (parameter.key().put)(&mut settings, value.round().min(most).max(least.into()));
        }
    }
    settings
}
