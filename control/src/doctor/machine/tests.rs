use std::os::unix::fs::symlink;

use heddle_abi::pci::{DEVICE, VENDOR};
use tempfile::TempDir;

use super::*;
use crate::doctor::finding::Verdict::{self, Failure, Ok, Skipped, Warning};
use crate::doctor::finding::assert_findings;
use crate::host::lay_out;

const CARD: &str = "sys/bus/pci/devices/0000:3b:00.0";
const CARD_NODE: &str = "sys/bus/pci/devices/0000:3b:00.0/numa_node";
const NIC_NODE: &str = "sys/class/infiniband/mlx5_0/device/numa_node";
const RELEASE: &str = "proc/sys/kernel/osrelease";
const LIMITS: &str = "proc/self/limits";
const RESERVED: &str = "sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";
const FREE: &str = "sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages";
const ENABLED: &str = "sys/kernel/mm/transparent_hugepage/enabled";
const DEFRAG: &str = "sys/kernel/mm/transparent_hugepage/defrag";

/// Two nodes, with a card and a NIC on the second.
fn healthy() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    lay_out(
        root.path(),
        &[
            (RELEASE, "5.15.0-91-generic"),
            (
                LIMITS,
                "Max open files  1024  4096  files\nMax locked memory  unlimited  unlimited  bytes",
            ),
            (RESERVED, "512"),
            (FREE, "500"),
            (ENABLED, "[always] madvise never"),
            (DEFRAG, "always defer defer+madvise [madvise] never"),
            ("sys/kernel/iommu_groups/0/type", "DMA"),
            ("sys/devices/system/node/online", "0-1"),
            ("proc/sys/kernel/numa_balancing", "0"),
            ("proc/irq/70/effective_affinity_list", "9"),
            ("proc/irq/99/smp_affinity_list", "0"),
            ("proc/irq/100/smp_affinity_list", "24"),
            ("sys/class/infiniband/mlx5_0/ports/1/link_layer", "Ethernet"),
            ("sys/class/infiniband/mlx5_0/ports/1/gid_attrs/types/0", "RoCE v2"),
            ("sys/class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0", "eth2"),
            ("sys/class/net/eth2/mtu", "4200"),
        ],
    );
    let place = [("numa_node", "1"), ("local_cpulist", "8-15,24-31")];
    let (card, nic) =
        (root.path().join(CARD), root.path().join("sys/class/infiniband/mlx5_0/device"));
    let [vendor, device] = [VENDOR, DEVICE].map(|id| format!("{id:#06x}"));
    lay_out(&card, &place);
    lay_out(
        &card,
        &[
            ("vendor", &vendor),
            ("device", &device),
            ("iommu_group", ""),
            ("reset", ""),
            ("msi_irqs/70", ""),
        ],
    );
    symlink("../drivers/vfio-pci", card.join("driver")).unwrap();
    lay_out(&nic, &place);
    lay_out(&nic, &[("msi_irqs/99", ""), ("msi_irqs/100", "")]);
    root
}

#[track_caller]
fn assert_faults(root: &TempDir, expected: &[(Verdict, &str)]) {
    let findings = Machine::read(root.path()).check();
    assert_findings(findings.into_iter().filter(|it| it.verdict != Ok), expected);
}

#[test]
fn each_fault_is_found_alone() {
    type Case<'a> = (&'a [(&'a str, &'a str)], &'a [(Verdict, &'a str)]);
    let cases: &[Case] = &[
        (&[], &[]),
        (&[(RELEASE, "5.4")], &[]),
        (&[(RELEASE, "4.18.0-553.el8")], &[(Failure, "5.4 or later")]),
        (&[(RELEASE, "5.3.18")], &[(Failure, "5.4 or later")]),
        (&[(LIMITS, "Max locked memory  65536  unlimited  bytes")], &[(Failure, "64 KiB")]),
        (&[(LIMITS, "Max locked memory  8388608  8388608  bytes")], &[(Warning, "LimitMEMLOCK")]),
        (&[(RESERVED, "0"), (FREE, "0")], &[(Warning, "vm.nr_hugepages=")]),
        (&[(FREE, "0")], &[(Warning, "all 512")]),
        (&[(DEFRAG, "[always] defer never")], &[(Warning, "compacted")]),
        (&[(ENABLED, "always madvise [never]")], &[]),
        (
            &[(ENABLED, "always madvise [never]"), (FREE, "0")],
            &[(Warning, "in use"), (Warning, "small pages")],
        ),
        (
            &[("proc/irq/70/effective_affinity_list", "2")],
            &[(Warning, "IRQ 70 over CPUs 8-15,24-31")],
        ),
        (&[("proc/irq/99/smp_affinity_list", "24")], &[(Warning, "CPU 24: spread IRQs 99 to 100")]),
        (&[("proc/sys/kernel/numa_balancing", "1")], &[(Warning, "numa_balancing=0")]),
        (&[("sys/class/net/eth2/mtu", "1500")], &[(Warning, "ip link set eth2 mtu 4200")]),
        (&[(NIC_NODE, "-1")], &[(Warning, "does not say")]),
        (&[(CARD_NODE, "0")], &[(Warning, "node 0, which has no NIC")]),
        (&[(CARD_NODE, "-1"), ("sys/devices/system/node/online", "0")], &[]),
    ];
    for (changes, expected) in cases {
        let root = healthy();
        lay_out(root.path(), changes);
        assert_faults(&root, expected);
    }
}

#[test]
fn what_vfio_lacks_is_a_failure_only_with_a_card() {
    let root = healthy();
    std::fs::remove_file(root.path().join(CARD).join("driver")).unwrap();
    std::fs::remove_dir_all(root.path().join("sys/kernel/iommu_groups")).unwrap();
    assert_faults(
        &root,
        &[(Failure, "intel_iommu=on"), (Failure, "driverctl set-override 0000:3b:00.0")],
    );
    std::fs::remove_dir_all(root.path().join(CARD)).unwrap();
    assert_faults(&root, &[(Warning, "intel_iommu=on"), (Skipped, "no card")]);
}

#[test]
fn what_cannot_be_read_is_no_failure() {
    let findings = Machine::read("/nonexistent".as_ref()).check();
    assert!(findings.len() == 9 && findings.iter().all(|it| it.verdict < Failure), "{findings:#?}");
}
