//! The agent with the real kernel's RDMA netlink, cgroups and users.

use heddle_control::agent::{CardStatus, FlowRecord, Flows};
use heddle_control::doctor::{Diagnosis, Verdict};
use heddle_control::host::Owner;
use heddle_sim::live::Command;
use heddle_tests::bed::{Bed, Cards, Folder, Guest, Job, Machine, TWO_CARDS, wait_for};

use crate::capture::{self, ROCE};
use crate::rdma::Transfer;

const ALICE: u32 = 1001;
const BOB: u32 = 1002;
/// Where Slurm puts a job under cgroup v2.
const JOBS: &str = "/sys/fs/cgroup/system.slice/slurmstepd.scope";

/// On the model, as nothing here depends on the core.
fn bed() -> Bed {
    let folder = Folder::default();
    let cards = Cards::start_with(folder.path(), TWO_CARDS, "--engine model");
    let bed = Bed::around(cards, folder, "", Machine::Healthy);
    for guest in &bed.guests {
        // The checkout may be in a folder that only its owner can enter.
        guest.run(r#"mkdir /run/bin; mount --bind "$(dirname "$(command -v heddle)")" /run/bin"#);
        guest.run("mount -t cgroup2 none /sys/fs/cgroup");
    }
    bed
}

fn as_user(uid: u32) -> String {
    format!("env PATH=/run/bin:/usr/bin setpriv --reuid {uid} --regid {uid} --clear-groups")
}

/// An unmodified ping-pong that trades its QP numbers over TCP, so that no frame tells the pair.
struct Pingpong<'a> {
    /// Guest 1's end, and guest 2's.
    ends: [Job<'a>; 2],
    owners: [Owner; 2],
}

impl<'a> Pingpong<'a> {
    /// It runs until it is stopped.
    fn start(bed: &'a Bed, uid: u32, job: u16) -> Self {
        let script = |server: &str| {
            format!(
                "mkdir -p {JOBS}/job_{job}/step_0; echo $$ >{JOBS}/job_{job}/step_0/cgroup.procs; echo $$
                exec {} SLURM_JOB_ID=1 nice ibv_rc_pingpong -e -g 1 -s 64 -n 100000000 -p {job} {server}",
                as_user(uid) + " env"
            )
        };
        let server = bed.guests[1].spawn(&script(""));
        bed.guests[1].run(&format!("until ss -ltn | grep -q ':{job} '; do sleep 0.1; done"));
        let ends = [bed.guests[0].spawn(&script("10.0.0.2")), server];
        let owners = ends.each_ref().map(|end| {
            end.wait_until_it_says("\n");
            Owner {
                pid: end.output().lines().next().unwrap().parse().unwrap(),
                uid,
                command: "ibv_rc_pingpong".into(),
                container: None,
                job: Some(job.to_string()),
            }
        });
        Self { ends, owners }
    }

    /// Its inbound and its outbound flow on a guest, once both are named.
    fn flows(&self, bed: &Bed, at: usize) -> [FlowRecord; 2] {
        let (guest, owner) = (&bed.guests[at], &self.owners[at]);
        wait_for("both flows to be named and paired", || {
            assert_eq!(self.ends[at].status(), None, "{}", self.ends[at].output());
            both_of(guest, owner)
        })
    }

    fn stop(self, bed: &Bed) {
        for ((guest, end), owner) in bed.guests.iter().zip(self.ends).zip(self.owners) {
            guest.run(&format!("kill {} || :", owner.pid));
            end.finish();
        }
    }
}

fn both_of(guest: &Guest, owner: &Owner) -> Option<[FlowRecord; 2]> {
    let Flows { mut flows } = guest.ask(&format!("flows --job {}", owner.job.as_ref()?));
    flows.retain(|flow| flow.src_qp.is_some());
    flows.sort_by_key(|flow| !flow.inbound);
    assert!(flows.iter().all(|flow| flow.owner.as_deref() == Some(owner)), "{flows:?}");
    flows.try_into().ok()
}

/// The numbers of a process's one QP and of its peer, as iproute2 has them.
fn qps_of(guest: &Guest, pid: u32) -> [u32; 2] {
    let listed = guest.run(&format!("rdma -j resource show qp pid {pid}"));
    let qps: serde_json::Value = serde_json::from_str(&listed).unwrap();
    ["lqpn", "rqpn"].map(|key| qps[0][key].as_u64().expect(&listed) as u32)
}

#[test]
fn an_unmodified_program_is_named_while_it_runs_and_after() {
    let mut bed = bed();
    let guest = &bed.guests[0];
    // So that the two ends' QPs have different numbers.
    guest.spawn("timeout 5 ibv_rc_pingpong -g 1 10.0.0.2").finish();
    let pingpong = Pingpong::start(&bed, ALICE, 7001);
    for (at, guest) in bed.guests.iter().enumerate() {
        let [inbound, outbound] = pingpong.flows(&bed, at);
        let [own, peer] = qps_of(guest, pingpong.owners[at].pid);
        assert_ne!(own, peer);
        assert_eq!((inbound.key.dest_qp, inbound.src_qp), (own, Some(peer)));
        assert_eq!((outbound.key.dest_qp, outbound.src_qp), (peer, Some(own)));

        let CardStatus { serial, rdma_device, netdev, .. } = guest.card("status");
        assert_eq!((rdma_device.as_deref(), netdev.as_deref()), (Some("rxe0"), Some("eth0")));
        assert_eq!(serial, inbound.card);
        assert_ne!(serial, bed.guests[1 - at].card::<CardStatus>("status").serial);
        for name in [&serial, "rxe0", "0000:00:05.0"] {
            assert_eq!(guest.card::<CardStatus>(&format!("status --card {name}")).serial, serial);
        }
    }

    // A killed agent leaves nothing: the next one asks the kernel again.
    guest.stop_agent("KILL");
    guest.start_agent();
    let keys = pingpong.flows(&bed, 0).map(|flow| flow.key);

    let owner = pingpong.owners[0].clone();
    let remembered = || both_of(guest, &owner).map(|flows| flows.map(|flow| flow.key));
    pingpong.stop(&bed);
    assert_eq!(remembered(), Some(keys));
    guest.stop_agent("TERM");
    guest.start_agent();
    assert_eq!(remembered(), Some(keys));

    // The card forgets its flows, which so end and go into the history.
    bed.cards.order(Command::Restart { card: "1".into(), interface_version: None });
    let have_ended =
        || both_of(guest, &owner).filter(|flows| flows.iter().all(|it| it.ended.is_some()));
    wait_for("the flows to end", have_ended);
    guest.stop_agent("TERM");
    guest.start_agent();
    assert_eq!(have_ended().map(|flows| flows.map(|flow| flow.key)), Some(keys));
    bed.cards.stop();
}

#[test]
fn more_qps_than_one_netlink_message_holds_are_all_named() {
    const QPS: usize = 400;
    let bed = bed();
    let program = format!("ib_write_bw -F -x 1 -u 20 -s 64 -t 1 -q {QPS} --run_infinitely");
    let _transfer = Transfer::start(&bed, &program, &format!("nice {program} 10.0.0.2"));
    let guest = &bed.guests[0];
    let are_named = || {
        let Flows { flows } = guest.ask("flows");
        let is_named = |flow: &FlowRecord| {
            flow.src_qp.is_some()
                && flow.owner.as_ref().is_some_and(|it| it.command == "ib_write_bw")
        };
        (flows.len() == 2 * QPS && flows.iter().all(is_named)).then_some(())
    };
    wait_for("each new flow to be named", are_named);
    // This agent finds them all at once, and so asks for a dump.
    guest.stop_agent("KILL");
    guest.start_agent();
    wait_for("each adopted flow to be named", are_named);
}

#[test]
fn a_user_sees_and_steers_only_its_own_qps() {
    let mut bed = bed();
    let guest = &bed.guests[0];
    let users = [(ALICE, 7001), (BOB, 7002)].map(|(uid, job)| Pingpong::start(&bed, uid, job));
    let [alices, bobs] = users.each_ref().map(|pingpong| pingpong.flows(&bed, 0));
    let as_alice =
        |command: &str| guest.spawn(&format!("{} heddle {command}", as_user(ALICE))).finish();

    let Flows { flows } = serde_json::from_str(&as_alice("flows --json").1).unwrap();
    assert!(
        flows.len() == 2 && alices.iter().all(|own| flows.iter().any(|it| it.key == own.key)),
        "{flows:?}"
    );
    let Flows { flows } = serde_json::from_str(&as_alice("flows --job 7002 --json").1).unwrap();
    assert_eq!(flows, []);
    for command in ["rules", "drain", "reload"] {
        let (status, output) = as_alice(command);
        assert!(status == 1 && output.contains("only root"), "{output}");
    }

    let [own, others] = [alices, bobs].map(|[_, outbound]| outbound.key.dest_qp);
    let steer = |qp| as_alice(&format!("steer 10.0.0.2 {qp} --src-port 50123"));
    let (status, output) = steer(others);
    assert!(status == 2 && output.contains("no flow of this user's"), "{output}");
    assert_eq!(steer(own).0, 0);
    let steered = wait_for("a steered frame", || {
        let filter = format!("{ROCE} && ip.src == 10.0.0.1 && udp.srcport == 50123");
        Some(capture::fields(&bed.guests[1].capture, &filter, &["infiniband.bth.destqp"]))
            .filter(|it| !it.is_empty())
    });
    assert!(steered.concat().iter().all(|qp| *qp == format!("{own:#08x}")), "{steered:?}");
    users.into_iter().for_each(|pingpong| pingpong.stop(&bed));
    bed.cards.stop();
}

#[test]
fn the_doctor_reads_a_real_kernel() {
    let mut bed = bed();
    let guest = &bed.guests[0];
    let faults = |prefix: &str| {
        let output = guest.run(&format!("{prefix} heddle doctor --watch 1s --json 2>/dev/null"));
        let Diagnosis { findings, .. } = serde_json::from_str(&output).unwrap();
        let faults = findings.iter().filter(|it| it.verdict != Verdict::Ok);
        Vec::from_iter(faults.map(|it| format!("{:?} {}", it.verdict, it.check))).join(", ")
    };
    guest.run(
        "ip link set eth0 mtu 1500; echo madvise >/sys/kernel/mm/transparent_hugepage/enabled",
    );
    assert_eq!(faults(""), "Warning locked-memory, Warning huge-pages, Warning mtu, Skipped dcbx");
    guest.run("ip link set eth0 mtu 4200; sysctl vm.nr_hugepages=8");
    assert_eq!(faults("prlimit --memlock=unlimited"), "Skipped dcbx");
    assert_eq!(faults(&format!("prlimit --memlock=unlimited {}", as_user(ALICE))), "Skipped agent");
    bed.cards.stop();
}
