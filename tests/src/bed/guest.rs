//! One QEMU guest, which runs the host's programs on Debian's kernel.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use heddle_abi::pci::{DEVICE, VENDOR};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::process::Process;
use super::{programs, wait_for};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/vm");
const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/vm/guest");

/// What a guest's hardware is like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    /// As a card needs it.
    Healthy,
    /// It has no IOMMU.
    WithoutIommu,
    /// The NIC is another function of the card's device, and so in its IOMMU group.
    SharedGroup,
    /// It has two NUMA nodes, each with one core.
    TwoNodes,
}

/// A running guest. The card is at 0000:00:05.0, and Soft-RoCE's `rxe0` is on `eth0`.
pub struct Guest {
    qemu: RefCell<Process>,
    /// Its working folder, which the host sees too.
    share: PathBuf,
    jobs: Cell<u32>,
    /// The socket of its serial console.
    pub console: PathBuf,
    /// QEMU's own capture of its NIC.
    pub capture: PathBuf,
}

impl Guest {
    /// Starts to boot, on the sockets NUMBER.pcie and NUMBER.nic. Its addresses end in that number.
    pub fn boot(folder: &Path, number: u8, machine: Machine) -> Self {
        let file = |kind: &str| folder.join(format!("{number}.{kind}"));
        fs::create_dir(file("share")).unwrap();
        let iommu = match machine {
            Machine::WithoutIommu => "",
            _ => "-device intel-iommu,intremap=on,caching-mode=on",
        };
        let memory = match machine {
Machine::TwoNodes => "-machine q35 -smp 2,sockets=2
                -object memory-backend-memfd,id=low,size=256M,share=on -numa node,cpus=0,memdev=low
                -object memory-backend-memfd,id=high,size=256M,share=on -numa node,cpus=1,memdev=high",
_ => "-machine q35,memory-backend=all -object memory-backend-memfd,id=all,size=512M,share=on",
};
        let nic_slot = if machine == Machine::SharedGroup { "5.1" } else { "6" };
        let options = format!(
            r#"-nodefaults -display none -no-reboot -accel tcg -cpu max -m 512M
            {memory} {iommu}
            -device {{"driver":"vfio-user-pci","addr":"5","multifunction":true,"socket":{{"type":"unix","path":"{number}.pcie"}}}}
            -netdev stream,id=nic,addr.type=unix,addr.path={number}.nic
            -device virtio-net-pci,netdev=nic,addr={nic_slot},mac=02:00:00:00:00:{number:02x},romfile=
            -object filter-dump,id=dump,netdev=nic,file={number}.pcap
            -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap
            -virtfs local,path={number}.share,mount_tag=share,security_model=none
            -chardev socket,id=console,path={number}.console,server=on,wait=off,logfile={number}.console.log
            -serial chardev:console
            -chardev stdio,id=jobs -device virtio-serial -device virtserialport,chardev=jobs"#
        );
        // On a busy host the timer can tick too late for the kernel's check, which then panics.
        let command_line = format!(
            r#"console=ttyS0 quiet panic=-1 intel_iommu=on mitigations=off no_timer_check number={number} scripts="{SCRIPTS}" modules="{TOOLS}/kernel-root" programs="{}""#,
            programs().display()
        );
        let [qemu, kernel, initramfs] =
            ["qemu", "vmlinuz", "initramfs"].map(|it| format!("{TOOLS}/{it}"));
        // Guests poll their queues, and would take the cards' core.
        let mut words = vec!["nice", &qemu, "-kernel", &kernel, "-initrd", &initramfs];
        words.extend(["-append", &command_line].into_iter().chain(options.split_whitespace()));
        let qemu = RefCell::new(Process::spawn(folder, &number.to_string(), &words));
        let (share, console, capture) = (file("share"), file("console"), file("pcap"));
        Self { qemu, share, jobs: Cell::new(0), console, capture }
    }

    /// Writes a file into its working folder.
    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.share.join(name), text).unwrap();
    }

    /// Starts a shell script, which ends at its first failure.
    pub fn spawn(&self, script: &str) -> Job<'_> {
        let number = self.jobs.replace(self.jobs.get() + 1);
        self.write(&format!("{number}.sh"), script);
        let mut qemu = self.qemu.borrow_mut();
        qemu.assert_alive();
        writeln!(qemu.child.stdin.as_ref().unwrap(), "{number}").unwrap();
        Job { guest: self, script: script.into(), number }
    }

    /// The output of a script that succeeds.
    pub fn run(&self, script: &str) -> String {
        self.spawn(script).succeed()
    }

    /// Starts a server, and waits until it listens: on TCP, or with the connection manager.
    pub fn serve(&self, server: &str) -> Job<'_> {
        let job = self.spawn(&format!(
        r#"{server} &
        until {{ ss -ltp; rdma resource show cm_id; }} | grep -q "LISTEN.*pid.$!\b"; do kill -0 $!; done
        echo listening; wait $!"#
    ));
        job.wait_until_it_says("listening");
        job
    }

    /// The result of a `heddle` command.
    pub fn ask<T: DeserializeOwned>(&self, command: &str) -> T {
        serde_json::from_str(&self.run(&format!("heddle {command} --json"))).unwrap()
    }

    /// What such a command says of the guest's card.
    pub fn card<T: DeserializeOwned>(&self, command: &str) -> T {
        T::deserialize(self.ask::<Value>(command)["cards"][0].take()).unwrap()
    }

    /// Gives the card to vfio-pci.
    pub fn bind_card(&self) {
        self.run(&format!("echo {VENDOR:04x} {DEVICE:04x} >/sys/bus/pci/drivers/vfio-pci/new_id"));
    }

    /// Starts an agent on `heddle.toml`, and waits until it drives the card. Its process id is in
    /// `agent.pid`.
    pub fn start_agent(&self) -> Job<'_> {
        let agent = self.spawn("echo $$ >agent.pid; exec heddle agent --config heddle.toml");
        agent.wait_until_it_says("the dashboard is at");
        agent
    }

    /// Sends that agent a signal, and waits until it has ended.
    pub fn stop_agent(&self, signal: &str) {
        self.run(&format!(
            "kill -{signal} $(cat agent.pid); while kill -0 $(cat agent.pid); do sleep 0.1; done"
        ));
    }
}

/// A script in a guest. Dropping this leaves it running.
pub struct Job<'a> {
    guest: &'a Guest,
    script: String,
    number: u32,
}

impl Job<'_> {
    /// What it has printed so far, errors too.
    pub fn output(&self) -> String {
        self.read("out")
    }

    /// Its exit code, if it has ended.
    pub fn status(&self) -> Option<u8> {
        self.guest.qemu.borrow_mut().assert_alive();
        self.read("status").trim().parse().ok()
    }

    /// Waits for its exit code and output.
    pub fn finish(self) -> (u8, String) {
        (wait_for(&self.script, || self.status()), self.output())
    }

    /// Waits for it to succeed, and gives its output.
    pub fn succeed(self) -> String {
        let script = self.script.clone();
        let (status, output) = self.finish();
        assert_eq!(status, 0, "{script}\n{output}");
        output
    }

    /// Waits until its output has this text.
    pub fn wait_until_it_says(&self, text: &str) {
        wait_for(text, || {
            let (status, output) = (self.status(), self.output());
            assert!(status.is_none() || output.contains(text), "{}\n{output}", self.script);
            output.contains(text).then_some(())
        });
    }

    fn read(&self, kind: &str) -> String {
        let file = self.guest.share.join(format!("{}.{kind}", self.number));
        String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into()
    }
}
