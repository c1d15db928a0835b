//! Where the cards and the NICs are, and where their interrupts go.

use std::collections::BTreeSet;
use std::path::Path;

use heddle_scheduler::numa;

use super::Machine;
use crate::doctor::finding::{Check, Finding};
use crate::host::{attribute, names_in};

const IRQ_AFFINITY: Check = Check("irq-affinity");
const NUMA: Check = Check("numa");

impl Machine<'_> {
    pub(super) fn irq_affinity(&self) -> Vec<Finding> {
        let functions = self.functions().into_iter();
        let findings = functions.filter_map(|(name, it)| Some(self.interrupts(&it)?.about(name)));
        let mut findings = Vec::from_iter(findings);
        if findings.is_empty() {
            findings.push(IRQ_AFFINITY.skip("no card or NIC has interrupts on"));
        }
        findings
    }

    /// A NIC has an interrupt for each CPU, the far ones too: only having none near is a fault.
    fn interrupts(&self, function: &Path) -> Option<Finding> {
        let near_list = attribute(function.join("local_cpulist"))?;
        let near = members(&near_list);
        let irqs = names_in(function.join("msi_irqs"));
        let targets = |irq: &String| {
            let list =
                |file| self.text(&format!("proc/irq/{irq}/{file}")).filter(|it| !it.is_empty());
            list("effective_affinity_list").or_else(|| list("smp_affinity_list"))
        };
        let lists = Vec::from_iter(irqs.iter().filter_map(targets));
        let used = BTreeSet::from_iter(lists.iter().flat_map(|list| members(list)));
        let first = used.first()?;
        let which = match &irqs[..] {
            [only] => format!("IRQ {only}"),
            _ => format!("IRQs {} to {}", irqs[0], irqs[irqs.len() - 1]),
        };
        let fix = format!(
            "spread {which} over CPUs {near_list} in /proc/irq/IRQ/smp_affinity_list, and keep irqbalance from moving them"
        );
        Some(if used.is_disjoint(&near) {
            IRQ_AFFINITY.warn(format!("no interrupt goes to its own node's CPUs, {near_list}"), fix)
        } else if lists.len() > 1 && used.len() == 1 && near.len() > 1 {
            IRQ_AFFINITY.warn(format!("all {} interrupts go to CPU {first}", lists.len()), fix)
        } else {
            IRQ_AFFINITY.ok(format!("its own node serves {which}"))
        })
    }

    pub(super) fn numa(&self) -> Vec<Finding> {
        let nodes =
            self.text("sys/devices/system/node/online").map_or(1, |list| members(&list).len());
        if nodes <= 1 {
            return vec![NUMA.ok("one node")];
        }
        let mut faults = Vec::new();
        if self.text("proc/sys/kernel/numa_balancing").is_some_and(|mode| mode != "0") {
            faults.push(NUMA.warn(
                "automatic balancing is on, and stalls threads to move their pages",
                "`sysctl kernel.numa_balancing=0`, and bind each job to its NIC's node",
            ));
        }
        let (mut cards, mut nic_nodes) = (Vec::new(), BTreeSet::new());
        for (name, function) in self.functions() {
            match numa::node_of_device(&function) {
                Some(node) if self.cards.iter().any(|(card, _)| card == name) => {
                    cards.push((name, node))
                }
                Some(node) => _ = nic_nodes.insert(node),
                None => {
                    let seen = "the firmware does not say which node it is on";
                    let fix = "update the firmware, or write the node to its `numa_node` in sysfs";
                    faults.push(NUMA.warn(seen, fix).about(name));
                }
            }
        }
        for (card, node) in cards {
            if !nic_nodes.is_empty() && !nic_nodes.contains(&node) {
                let seen = format!("it is on node {node}, which has no NIC");
                faults.push(NUMA.warn(seen, "move it to a slot on its NIC's node").about(card));
            }
        }
        NUMA.or_ok(faults, format!("{nodes} nodes"))
    }
}

/// A list that cannot be read has none.
fn members(list: &str) -> BTreeSet<u16> {
    numa::parse_list(list).into_iter().flatten().collect()
}
