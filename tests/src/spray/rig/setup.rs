//! How a test's cards are configured.

use std::path::Path;
use std::time::Duration;

use heddle_abi::{Policy, Sizes};
use heddle_driver::config::Config;

use super::frames::{DSCP, PRIORITY};
use super::us;

#[derive(Clone, Copy)]
pub struct Setup {
    pub sizes: Sizes,
    /// Those of the lossless priority.
    pub dscps: &'static [u8],
    /// The key `prefixes` of `[spray]`. With none there is no such section.
    pub prefixes: &'static [&'static str],
    /// Its `patience`, `settle` and `silence`. With none they have their defaults.
    pub times: Option<[Duration; 3]>,
    /// More sections.
    pub more: &'static str,
}

impl Setup {
    pub const PATIENCE: Duration = us(60);
    pub const SETTLE: Duration = us(30);
    pub const SILENCE: Duration = us(200);

    /// Times so short that the RTL can sit them out.
    pub const BRISK: Self = Self {
        sizes: Sizes::FULL,
        dscps: &[DSCP],
        prefixes: &["10.0.0.0/8", "fd00::/16"],
        times: Some([Self::PATIENCE, Self::SETTLE, Self::SILENCE]),
        more: "",
    };
    /// A drain under load leaves a long queue of plain frames, which `settle` must outlast too.
    pub const UNHURRIED: Self =
        Self { times: Some([Self::PATIENCE, us(80), Self::SILENCE]), ..Self::BRISK };
    pub const DEFAULT: Self = Self { times: None, ..Self::BRISK };
    pub const PLAIN: Self = Self { prefixes: &[], ..Self::BRISK };
    /// 16 pairs, and room for frames of up to 1 KB.
    pub const SMALL: Self = Self { sizes: Sizes::SMALL, ..Self::BRISK };

    pub fn config(&self) -> Config {
        let mut text = format!("pfc.priorities = [{PRIORITY}]\n");
        text.extend(self.dscps.iter().map(|dscp| format!("qos.dscp2prio.{dscp} = {PRIORITY}\n")));
        if !self.prefixes.is_empty() {
            text += &format!("spray.prefixes = {:?}\n", self.prefixes);
            for (key, time) in
                ["patience", "settle", "silence"].iter().zip(self.times.iter().flatten())
            {
                text += &format!("spray.{key} = \"{}us\"\n", time.as_micros());
            }
        }
        Config::parse(&(text + self.more), Path::new("heddle.toml")).unwrap()
    }

    pub fn policy(&self) -> Policy {
        let mut policy = self.config().plan(Sizes::FULL).unwrap().policy;
        if self.sizes == Sizes::SMALL {
            // No real cable is short enough for its 128 cells, but the rig's are.
            let settings = &mut policy.settings;
            for (port, priorities) in settings.ports.iter_mut().zip(&mut settings.priorities) {
                port.lossy_limit = 16;
                let sprayed = &mut priorities[usize::from(PRIORITY)];
                (sprayed.xon, sprayed.xoff, sprayed.limit) = (32, 40, 104);
            }
            let spray = &mut settings.spray;
            (spray.probe_beats, spray.early_limit, spray.mark_depth) = (16, 24, 80);
        }
        policy
    }
}
