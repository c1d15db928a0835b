//! Packet sequence numbers, each case started on both sides of the wrap.

use heddle_abi::flow::Step::{self, Gap, Ordinary, Retransmission};
use heddle_abi::{Order, Psn, Sample, Sequence};

const STARTS: [Psn; 5] = [Psn(0), Psn(1), Psn(0x7F_FFFF), Psn(0xFF_FFFE), Psn(0xFF_FFFF)];

/// A packet, by how far its PSN is from the start.
type Packet = (i32, Sample);

fn packet(offset: i32, order: Order, spans: bool) -> Packet {
    (offset, Sample { order, spans, ..Sample::default() })
}

fn request(offset: i32) -> Packet {
    packet(offset, Order::Reliable, false)
}

#[track_caller]
fn follows<const N: usize>(packets: [Packet; N], expected: [Step; N]) {
    for start in STARTS {
        let mut sequence = Sequence::default();
        let steps = packets
            .map(|(offset, sample)| sequence.follow(&Sample { psn: start.plus(offset), ..sample }));
        assert_eq!(steps, expected, "from {start:?}");
    }
}

#[test]
fn distances_hold_across_the_wrap() {
    assert_eq!((Psn(0xFF_FFFE).plus(3), Psn(1).plus(-3)), (Psn(1), Psn(0xFF_FFFE)));
    for start in STARTS {
        for distance in [-0x80_0000, -65_536, -1, 0, 1, 65_536, 0x7F_FFFF] {
            assert_eq!(start.plus(distance).since(start), distance);
        }
    }
}

#[test]
fn packets_in_order_are_ordinary() {
    follows([0, 1, 2, 3].map(request), [Ordinary; 4]);
}

#[test]
fn a_loss_is_one_gap_and_going_back_is_retransmission() {
    follows(
        [0, 2, 3, 1, 2, 3, 4].map(request),
        [Ordinary, Gap, Ordinary, Retransmission, Retransmission, Retransmission, Ordinary],
    );
}

#[test]
fn a_jump_out_of_the_window_starts_a_new_connection() {
    follows([0, 65_536].map(request), [Ordinary, Gap]);
    follows([0, 65_537, 65_538].map(request), [Ordinary; 3]);
    follows([0, -65_535].map(request), [Ordinary, Retransmission]);
    follows([0, -65_536, -65_535].map(request), [Ordinary; 3]);
}

#[test]
fn only_the_packet_after_a_long_read_may_jump() {
    let read = packet(0, Order::Reliable, true);
    follows([read, read, request(9), request(11)], [Ordinary, Retransmission, Ordinary, Gap]);
}

#[test]
fn responses_leave_the_sequence_alone() {
    follows([request(0), packet(500, Order::Unordered, false), request(1)], [Ordinary; 3]);
}

#[test]
fn unreliable_requests_have_gaps_but_no_retransmissions() {
    let packets = [0, 2, 1].map(|offset| packet(offset, Order::Unreliable, false));
    follows(packets, [Ordinary, Gap, Ordinary]);
}
