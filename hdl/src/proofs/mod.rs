//! Proofs by induction on the emitted Verilog. Each block has a wrapper in SystemVerilog with its
//! assumptions and promises, and each promise has a broken twin of the block that must fail it.

mod prover;

use prover::Proof;
use rust_hdl::prelude::*;

use crate::buffer::FreeList;
use crate::buffer::cells::Cells;
use crate::classify::Arbiter;
use crate::egress::picker::Picker;
use crate::egress::queue::Movement;
use crate::frame::{CELL, Descriptor};
use crate::parts::{Fifo, ShortFifo, Style};

/// The wrappers know memories of eight words: the fewest with which a `Fifo` holds more than it
/// prefetches.
const DEPTH_BITS: usize = 3;
const ITEM: usize = 2;

#[test]
fn a_short_fifo_is_a_queue() {
    let build = ShortFifo::<Bits<ITEM>, DEPTH_BITS>::default;
    let proof = Proof::new(build, include_str!("short_fifo.sv"), &[("ITEM", ITEM)]);
    proof.holds();
    proof.catches("in_order", "reading_d = 32'h0;", "");
    proof.catches("exact_level", "if (push && ~pop)", "if (push)");
    proof.catches("valid_after_one_clock", "held_q != 32'h1", "held_q != 32'h2");
}

#[test]
fn a_fifo_is_a_queue() {
    let build = || Fifo::<Bits<ITEM>>::new(Style::Block, DEPTH_BITS);
    let proof = Proof::new(build, include_str!("fifo.sv"), &[("ITEM", ITEM)]);
    proof.holds();
    proof.catches("in_order", "fetching_d = 32'h0;", "");
    proof.catches("exact_full", "|(held_q & capacity)", "held_q >= capacity - 1");
    proof.catches("valid_after_four_clocks", "~prefetched_level[32'h2]", "prefetched_level < 2");
}

#[test]
fn the_free_list_lends_each_cell_once_and_loses_none() {
    let build = || FreeList::new(DEPTH_BITS);
    let proof = Proof::new(build, include_str!("free_list.sv"), &[("CELL", CELL)]);
    proof.holds();
    proof.catches("never_a_cell_in_use", "recycled_item = given", "recycled_item = first_free");
    proof.catches("loses_none", "recycled_push = give", "recycled_push = give && ~take");
    proof.catches("exact_in_use", "if (give && ~taken_q)", "if (give)");
}

#[test]
fn the_arbiter_serves_the_ports_in_turn() {
    let descriptor = Descriptor::default();
    let numbers = [
        ("DESCRIPTOR", Descriptor::BITS),
        ("VALID_AT", descriptor.get_my_offset_valid()),
        ("PORT_AT", descriptor.get_my_offset_fields() + descriptor.fields.get_my_offset_port()),
    ];
    let proof = Proof::new(Arbiter::default, include_str!("arbiter.sv"), &numbers);
    proof.holds();
    proof.catches("one_grant", "offered_0 && ~takes_fabric", "offered_0");
    proof.catches("only_to_an_offer", "offered_0 && ~takes_fabric", "~takes_fabric");
    proof.catches("never_idle", "(offered_0 && fabric_had_last_q)", "fabric_had_last_q");
    proof.catches("waits_one_turn", "fabric_had_last_d = takes_fabric", "fabric_had_last_d = 0");
    proof.catches("right_descriptor", "if (takes_fabric)", "if (offered_1)");
}

#[test]
fn the_cells_start_one_reader_a_clock() {
    let proof = Proof::new(|| Cells::new(1), include_str!("cells.sv"), &[("CELL", CELL)]);
    proof.holds();
    proof.catches("one_grant", " && ~takes_first;", ";");
    proof.catches("only_to_a_request", "granted_2 = host", "granted_2 = ~host");
    proof.catches("never_idle", "granted_2 = host", "granted_2 = 0 && host");
    proof.catches("urgent_port_never_waits", "first = requests_0", "first = requests_0 & ~2");
    proof.catches("waits_one_turn", "first_went_last_d = 1'b1", "first_went_last_d = 1'b0");
    proof.catches("host_goes_last", "granted_2 = host", "granted_2 = host[0] || host");
    proof.catches("right_cell", "start_d = second", "start_d = first");
}

#[test]
fn the_picker_takes_one_ready_queue_by_rank() {
    let numbers = [("MOVEMENT", Movement::BITS)];
    let proof = Proof::new(Picker::default, include_str!("picker.sv"), &numbers);
    proof.holds();
    proof.catches("one_pick", "picked_d = highest", "picked_d = eligible");
    proof.catches("only_a_ready_queue", "ready & solvent", "solvent");
    proof.catches("only_when_due", "wanted && ~has_picked_q", "wanted");
    proof.catches("express_first", "if (eligible[8])", "if (eligible == 256)");
    proof.catches("then_the_highest_strict", "ready & ~weighted_q", "ready");
}
