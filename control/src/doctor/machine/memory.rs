//! Locked memory and huge pages.

use super::Machine;
use crate::agent::locked_bytes;
use crate::doctor::finding::{Check, Finding};

const LOCKED_MEMORY: Check = Check("locked-memory");
const HUGE_PAGES: Check = Check("huge-pages");
const TRANSPARENT: Check = Check("transparent-huge-pages");

impl Machine<'_> {
    /// That of this session, which the programs started from it inherit.
    pub(super) fn locked_memory(&self) -> Finding {
        let limits = self.text("proc/self/limits").unwrap_or_default();
        let line = limits.lines().find_map(|line| line.strip_prefix("Max locked memory"));
        let Some(limit) = line.and_then(|line| line.split_whitespace().next()) else {
            return LOCKED_MEMORY.skip("the limit cannot be read");
        };
        let Ok(bytes) = limit.parse::<u64>() else {
            return LOCKED_MEMORY.ok(limit);
        };
        let fix = "add `* - memlock unlimited` to /etc/security/limits.conf, and \
                   `LimitMEMLOCK=infinity` to the unit of slurmd or of whatever starts jobs";
        let (limit, needed) = (bytes >> 10, locked_bytes() >> 10);
        if limit < needed {
            LOCKED_MEMORY
                .fail(format!("{limit} KiB, and an agent needs {needed} for each card"), fix)
        } else {
            LOCKED_MEMORY.warn(format!("{limit} KiB, which bounds what a user can register"), fix)
        }
    }

    pub(super) fn huge_pages(&self) -> Finding {
        match (self.pages("nr"), self.pages("free")) {
            (Some(0), _) => HUGE_PAGES.warn(
                "none of 2 MiB is reserved, so rings and pools take more of the IOMMU's and the NIC's caches",
                "reserve two for each card and enough for the memory pools: `sysctl vm.nr_hugepages=512`",
            ),
            (Some(all), Some(0)) => {
                HUGE_PAGES.warn(format!("all {all} of 2 MiB are in use"), "raise `vm.nr_hugepages`")
            }
            (Some(all), Some(free)) => HUGE_PAGES.ok(format!("{free} of {all} are free")),
            _ => HUGE_PAGES.skip("this kernel has none of 2 MiB"),
        }
    }

    pub(super) fn transparent_huge_pages(&self) -> Finding {
        const FOLDER: &str = "sys/kernel/mm/transparent_hugepage";
        let choice = |file| {
            let choices = self.text(&format!("{FOLDER}/{file}"))?;
            Some(choices.split(['[', ']']).nth(1)?.to_owned())
        };
        let fix = format!(
            "write `madvise` to /{FOLDER}/enabled, and boot with transparent_hugepage=madvise"
        );
        match (choice("enabled").as_deref(), choice("defrag").as_deref()) {
            (None, _) => TRANSPARENT.skip("this kernel has none"),
            (Some("always"), Some("always")) => {
                TRANSPARENT.warn("any page fault may wait while memory is compacted", fix)
            }
            (Some("never"), _) if self.pages("free").unwrap_or(0) == 0 => {
                TRANSPARENT.warn("never, and no huge page is free, so pools get small pages", fix)
            }
            (Some(enabled), _) => TRANSPARENT.ok(enabled),
        }
    }

    fn pages(&self, kind: &str) -> Option<u64> {
        self.text(&format!("sys/kernel/mm/hugepages/hugepages-2048kB/{kind}_hugepages"))?
            .parse()
            .ok()
    }
}
