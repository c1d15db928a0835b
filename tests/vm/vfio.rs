//! The VFIO bus, under the kernel's own vfio-pci.

use heddle_control::agent::{CardStatus, locked_bytes};

use heddle_sim::live::Command;
use heddle_tests::bed::{Cards, Folder, Guest, Machine, TWO_CARDS};

const CARD: &str = "/sys/bus/pci/devices/0000:00:05.0";

struct Host {
    guest: Guest,
    cards: Cards,
    _folder: Folder,
}

impl Host {
    fn boot(machine: Machine) -> Self {
        let folder = Folder::default();
        let cards = Cards::start(folder.path(), TWO_CARDS);
        let guest = Guest::boot(folder.path(), 1, machine);
        guest.write("heddle.toml", "");
        Self { guest, cards, _folder: folder }
    }

    /// The script fails with exit code 1, and says all of `parts`.
    fn assert_refused(&self, script: &str, parts: &[&str]) {
        let (status, output) = self.guest.spawn(script).finish();
        assert!(status == 1 && parts.iter().all(|part| output.contains(part)), "{output}");
    }

    fn restart_card(&self, interface_version: Option<u16>) {
        self.cards.order(Command::Restart { card: "1".into(), interface_version });
    }

    fn number(&self, script: &str) -> u64 {
        self.guest.run(script).trim().parse().unwrap()
    }
}

#[test]
fn each_usual_failure_names_its_fix() {
    let mut host = Host::boot(Machine::Healthy);
    host.assert_refused("heddle agent", &["0000:00:05.0 is bound to no driver", "vfio-pci/new_id"]);
    host.guest.bind_card();
    let (status, output) = host.guest.spawn("heddle agent --card 00:06.0").finish();
    assert!(status == 2 && output.contains("00:06.0 is not a Heddle card"), "{output}");

    let needed = locked_bytes();
    let limited =
        |bytes| format!("prlimit --memlock={bytes} setpriv --bounding-set -ipc_lock heddle agent");
    host.assert_refused(
        &limited(65_536),
        &[&format!("need {needed} bytes"), "is 65536", "ulimit -l"],
    );
    host.guest.run("chmod 0 /dev/vfio/[0-9]*");
    let unprivileged = "setpriv --bounding-set -dac_override heddle agent";
    host.assert_refused(unprivileged, &["/dev/vfio/", "may not be opened: run as root"]);

    host.cards.order(Command::Hang { card: "1".into() });
    host.assert_refused("heddle agent", &["reads as all ones", "/sys/bus/pci/rescan"]);
    host.restart_card(Some(999));
    host.assert_refused("heddle agent", &["interface version 999", "load the bitstream"]);
    host.restart_card(None);

    let agent = host.guest.spawn(&limited(needed));
    agent.wait_until_it_says("driving the card");
    host.assert_refused("heddle agent --socket /run/other", &["another program has 0000:00:05.0"]);
    host.cards.order(Command::Hang { card: "1".into() });
    agent.wait_until_it_says("lost the card: the card does not answer");

    host.restart_card(None);
    host.guest.run("until heddle counters; do sleep 0.2; done");
    host.cards.stop();
}

#[test]
fn a_host_without_an_iommu_is_told_so() {
    let host = Host::boot(Machine::WithoutIommu);
    host.assert_refused("heddle agent", &["has no IOMMU", "intel_iommu=on"]);
    host.guest.run(&format!("echo 1 >{CARD}/remove"));
    host.assert_refused("heddle agent", &["no PCI device has the id 1234:4844"]);
}

#[test]
fn a_shared_group_is_named() {
    let host = Host::boot(Machine::SharedGroup);
    host.guest.bind_card();
    host.assert_refused(
        "heddle agent",
        &["IOMMU group with 0000:00:05.1 (virtio-pci)", "another slot"],
    );
}

#[test]
fn the_driver_uses_huge_pages_and_msix_and_leaves_nothing_behind() {
    let mut host = Host::boot(Machine::Healthy);
    let free_pages = "cat /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages";
    let command_register = format!("od -An -tu1 -j4 -N1 {CARD}/config");
    host.guest.run("echo 4 >/proc/sys/vm/nr_hugepages");
    host.guest.bind_card();
    let agent = host.guest.start_agent();

    assert_eq!(host.guest.card::<CardStatus>("status").table_slots, 1 << 17);
    assert_eq!(host.number(free_pages), 2, "one holds the rings, and one the buffers");
    assert!(host.number("awk '/vfio-msix/ { print $2 }' /proc/interrupts") > 0);
    assert_eq!(host.number(&command_register) & 4, 4, "it is not a bus master");
    // `heddle firmware flash` knows a card in use by either of these.
    assert_eq!(host.number(&format!("cat {CARD}/enable")), 1);
    host.guest.run(&format!("ls -l /proc/$(cat agent.pid)/fd | grep /dev/vfio/$(basename $(readlink {CARD}/iommu_group))$"));

    host.guest.run("kill $(cat agent.pid)");
    agent.succeed();
    assert_eq!((host.number(free_pages), host.number(&command_register) & 4), (4, 0));
    assert_eq!(host.number(&format!("cat {CARD}/enable")), 0);
    host.guest.run("test ! -e /run/heddle.sock; ! grep vfio-msix /proc/interrupts");
    host.cards.stop();
}
