//! Against a likeness of the kernel. The tests in guests ask the real one.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netlink_packet_core::{DefaultNla, Emitable};
use rustix::io::Errno;

use super::*;
use crate::host::netlink::{Attributes, Kernel, Question};
use crate::host::nldev::*;

type Entry = Vec<(u16, u32)>;

/// One device, whose QPs are on its second port, and whose every domain is this process's.
struct Likeness {
    qps: Vec<Entry>,
    /// The QPs that are destroyed just after a dump has listed them.
    fleeting: Vec<Entry>,
    questions: Arc<AtomicUsize>,
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let attribute = DefaultNla::new(kind, value.into());
    let mut bytes = vec![0; attribute.buffer_len()];
    attribute.emit(&mut bytes);
    bytes
}

fn numbers(entry: &[(u16, u32)]) -> Vec<u8> {
    let each = entry.iter().map(|(kind, value)| attribute(*kind, &value.to_ne_bytes()));
    each.flatten().collect()
}

impl Kernel for Likeness {
    fn ask(&mut self, question: &Question, hear: &mut dyn FnMut(Attributes)) -> io::Result<()> {
        self.questions.fetch_add(1, Relaxed);
        let answer = match (question.kind - NLDEV, question.attributes) {
            (CMD_GET, []) => {
                let device = numbers(&[(ATTR_DEV_INDEX, 7), (ATTR_PORT_INDEX, 2)]);
                [device, attribute(ATTR_DEV_NAME, b"rxe0\0")].concat()
            }
            (CMD_RES_QP_GET, [(ATTR_DEV_INDEX, 7)]) => {
                for part in self.fleeting.chunks(300).chain(self.qps.chunks(300)) {
                    let entries =
                        part.iter().flat_map(|qp| attribute(ATTR_RES_QP_ENTRY, &numbers(qp)));
                    hear(Attributes(&attribute(ATTR_RES_QP, &entries.collect::<Vec<_>>())));
                }
                return Ok(());
            }
            (CMD_RES_QP_GET, [_, (ATTR_PORT_INDEX, 1), _]) => Err(Errno::AGAIN)?,
            (CMD_RES_QP_GET, [_, _, number]) => {
                numbers(self.qps.iter().find(|qp| qp.contains(number)).ok_or(Errno::NOENT)?)
            }
            (CMD_RES_PD_GET, [_, _]) => numbers(&[(ATTR_RES_PID, std::process::id())]),
            _ => Err(Errno::INVAL)?,
        };
        hear(Attributes(&answer));
        Ok(())
    }
}

fn host(qps: Vec<Entry>, fleeting: Vec<Entry>) -> (Rdma, Arc<AtomicUsize>) {
    let questions = Arc::<AtomicUsize>::default();
    let kernel = Likeness { qps, fleeting, questions: questions.clone() };
    (Rdma { nldev: Nldev(Box::new(kernel)) }, questions)
}

fn ours(number: u32) -> Entry {
    vec![(ATTR_RES_LQPN, number), (ATTR_RES_RQPN, number + 1), (ATTR_RES_PID, std::process::id())]
}

#[test]
fn qps_have_their_peers_and_owners() {
    let of_the_kernel = vec![(ATTR_RES_LQPN, 1)];
    let of_an_ended_thread = vec![(ATTR_RES_LQPN, 30), (ATTR_RES_RQPN, 0), (ATTR_RES_PDN, 4)];
    let of_no_process = vec![(ATTR_RES_LQPN, 40), (ATTR_RES_PID, u32::MAX)];
    let (mut rdma, _) =
        host(vec![of_the_kernel, ours(20), of_an_ended_thread, of_no_process], vec![]);
    let qps = rdma.qps().unwrap();
    let seen: Vec<_> = (qps.iter())
        .map(|qp| (qp.number, qp.peer_number, qp.owner.as_ref().map(|owner| owner.pid)))
        .collect();
    let us = Some(std::process::id());
    assert_eq!(seen, [(1, None, None), (20, Some(21), us), (30, None, us), (40, None, None)]);
    for qp in qps {
        assert_eq!(rdma.qp("rxe0", qp.number).unwrap(), Some(qp));
    }
    assert_eq!(rdma.qp("rxe0", 99).unwrap(), None);
    assert_eq!(rdma.qp("rxe1", 20).unwrap(), None);
}

#[test]
fn an_id_that_the_kernel_does_not_give_again_names_nobody() {
    let (mut rdma, _) = host(vec![ours(30)], vec![ours(20)]);
    let qps = rdma.qps().unwrap();
    let owned: Vec<_> = qps.iter().map(|qp| (qp.number, qp.owner.is_some())).collect();
    assert_eq!(owned, [(20, false), (30, true)]);
}

#[test]
fn a_dump_reads_each_process_once() {
    let (mut rdma, questions) = host((0..50_000).map(ours).collect(), vec![]);
    let qps = rdma.qps().unwrap();
    let first = qps[0].owner.as_ref().unwrap();
    assert_eq!(Arc::strong_count(first), 50_000);
    assert_eq!(questions.load(Relaxed), 4);
}

#[test]
fn this_host_answers_with_or_without_rdma() {
    assert_eq!(Rdma::open().unwrap().qp("no such device", 1).unwrap(), None);
}

#[test]
fn the_numbers_are_those_of_the_kernels_header() {
    let mut source = "#include <rdma/rdma_netlink.h>\n".to_owned();
    source += &format!("_Static_assert(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, 0) == {NLDEV}, \"\");\n");
    for (name, value) in UAPI {
        source += &format!("_Static_assert(RDMA_NLDEV_{name} == {value}, \"{name}\");\n");
    }
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-xc", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}

#[test]
fn damaged_attributes_give_no_more_than_the_message_holds() {
    let entries = [20, 30].map(|qp| attribute(ATTR_RES_QP_ENTRY, &numbers(&ours(qp))));
    let whole = [attribute(ATTR_DEV_NAME, b"rxe0\0"), attribute(ATTR_RES_QP, &entries.concat())];
    let read = |bytes: &[u8]| {
        let entries = Attributes(bytes).all(ATTR_RES_QP).flat_map(|it| it.all(ATTR_RES_QP_ENTRY));
        let qps = entries.filter_map(|entry| entry.number(ATTR_RES_LQPN));
        qps.count() + usize::from(Attributes(bytes).text(ATTR_DEV_NAME).is_some())
    };
    let whole = whole.concat();
    assert_eq!(read(&whole), 3);
    for at in 0..whole.len() {
        assert!(read(&whole[..at]) <= 1);
        for byte in 0..=u8::MAX {
            assert!(read(&[&whole[..at], &[byte], &whole[at + 1..]].concat()) <= 3);
        }
    }
}
