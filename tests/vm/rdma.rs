//! RDMA programs between the two guests. Guest 1 is the client.

use std::net::IpAddr;

use heddle_sim::live::Status;
use heddle_tests::bed::{Bed, Guest, Job, wait_for};

use crate::capture::{self, ROCE};

const PORT: &str = "/sys/class/infiniband/rxe0/ports/1";

/// A client and its server.
pub struct Transfer<'a> {
    bed: &'a Bed,
    server: Job<'a>,
    client: Job<'a>,
}

impl<'a> Transfer<'a> {
    pub fn start(bed: &'a Bed, server: &str, client: &str) -> Self {
        let [first, second] = &bed.guests;
        Self { bed, server: second.serve(server), client: first.spawn(client) }
    }

    /// Each round reads 65,000 bytes and writes them back, and the client compares them.
    pub fn rping(bed: &'a Bed, to: &str, rounds: u32) -> Self {
        let rping = format!("rping -a {to} -S 65000 -C {rounds} -V");
        Self::start(bed, &format!("{rping} -s"), &format!("{rping} -c"))
    }

    /// Waits until this many more frames have crossed the first card's host port.
    pub fn run_for(&self, frames: u64) {
        let crossed = |status: Status| status.cards[0].host_frames;
        let goal = crossed(self.bed.cards.status()) + frames;
        wait_for("frames", || {
            assert_eq!(self.client.status(), None, "it is over: {}", self.client.output());
            (crossed(self.bed.cards.status()) >= goal).then_some(())
        });
    }

    /// Waits for both to succeed, and gives their output.
    pub fn succeed(self) -> String {
        // The cause of a client's failure may be at its server.
        let (status, output) = self.client.finish();
        assert_eq!(
            status,
            0,
            "the client says:\n{output}\nthe server says:\n{}",
            self.server.output()
        );
        output + &self.server.succeed()
    }
}

/// The index of the GID that has this address.
pub fn gid_index(guest: &Guest, address: IpAddr) -> String {
    let address = match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    };
    let gid = address.segments().map(|group| format!("{group:04x}")).join(":");
    guest.run(&format!("cd {PORT}/gids; grep -lx {gid} ?")).trim().into()
}

/// The sum of one of Soft-RoCE's counters over both guests.
pub fn counter(bed: &Bed, name: &str) -> u64 {
    let read = |guest: &Guest| guest.run(&format!("cat {PORT}/hw_counters/{name}"));
    bed.guests.iter().map(|guest| read(guest).trim().parse::<u64>().unwrap()).sum()
}

/// Each guest has received just what the other sent, in the same order, and counts nothing out of
/// sequence. On a busy host its timer can still fire, so some may have been sent twice.
pub fn assert_undisturbed(bed: &Bed) {
    assert_in_order(bed, |_| {});
}

/// The same, but QPs may overtake each other, as they do unsprayed on unequal paths.
pub fn assert_each_qp_undisturbed(bed: &Bed) {
    assert_in_order(bed, |frames| frames.sort_by_key(|fields| fields[0].clone()));
}

fn assert_in_order(bed: &Bed, arrange: fn(&mut [Vec<String>])) {
    for name in ["out_of_seq_request", "rcvd_seq_err"] {
        assert_eq!(counter(bed, name), 0, "{name}");
    }
    let names =
        ["infiniband.bth.destqp", "infiniband.bth.psn", "infiniband.bth.opcode", "frame.len"];
    for sender in 1..=2 {
        let frames = |guest: usize, is: &str| {
            let filter = format!("{ROCE} && eth.src {is} 02:00:00:00:00:0{guest}");
            capture::fields(&bed.guests[guest - 1].capture, &filter, &names)
        };
        wait_for("every frame to have arrived", || {
            let (mut sent, mut received) = (frames(sender, "=="), frames(3 - sender, "!="));
            (!sent.is_empty() && sent.len() == received.len()).then(|| {
                arrange(&mut sent);
                arrange(&mut received);
                for (sent, received) in sent.iter().zip(&received) {
                    assert_eq!(sent, received, "from guest {sender}");
                }
            })
        });
    }
}
