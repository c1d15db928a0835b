use rust_hdl::prelude::*;

use super::{NewLink, RELEASES, Release};
use crate::frame::{CELL, Chain};
use crate::parts::{Merge, Ram, Style};

/// Walks released frames and frees their cells: a frame's last cell in one clock and each other
/// in three, which is faster than they fill.
///
/// Each source's queue can hold every frame, so a release is never refused. It has its own copy of
/// the links, so that it never delays a reader.
#[derive(LogicBlock, Default)]
pub struct Releaser {
    pub clock: Signal<In, Clock>,
    pub new_link: Signal<In, NewLink>,
    pub releases: [Signal<In, Release>; RELEASES],
    pub frees: Signal<Out, Bit>,
    pub freed: Signal<Out, Bits<CELL>>,
    request: Signal<Local, Release>,
    chain: Signal<Local, Chain>,
    released: Merge<Chain, RELEASES>,
    links: Ram<Bits<CELL>, CELL>,
    /// What is left of the frame.
    rest: DFF<Chain>,
    walking: DFF<Bit>,
    /// Clocks since the link of `rest` was asked for.
    waited: DFF<Bits<2>>,
    finishing: Signal<Local, Bit>,
    freeing: DFF<Bit>,
    passed: DFF<Bits<CELL>>,
}

impl Releaser {
    pub fn new(cell_bits: usize) -> Self {
        Self {
            released: Merge::new(cell_bits),
            links: Ram::new(Style::Block, cell_bits),
            ..Default::default()
        }
    }
}

impl Logic for Releaser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, released, links, waited, freeing, passed);
        dff_setup!(self, clock, rest, walking);
        self.links.write.next = self.new_link.val().valid;
        self.links.write_address.next = self.new_link.val().from;
        self.links.write_data.next = self.new_link.val().to;
        self.links.read_address.next = self.rest.q.val().head;

        self.finishing.next = self.walking.q.val() && self.rest.q.val().cells == 1;
        self.freeing.d.next = self.finishing.val();
        self.passed.d.next = self.rest.q.val().head;
        self.waited.d.next = 0.into();
        if self.waited.q.val() == 2 {
            self.freeing.d.next = true;
            self.rest.d.next.head = self.links.read_data.val();
            self.rest.d.next.cells = self.rest.q.val().cells - 1;
        } else if self.walking.q.val() && !self.finishing.val() {
            self.waited.d.next = self.waited.q.val() + 1;
        }

        for i in 0..RELEASES {
            self.request.next = self.releases[i].val();
            self.chain.next = self.request.val().chain;
            self.released.pushes[i].next = self.request.val().valid && self.chain.val().cells.any();
            self.released.items[i].next = self.chain.val();
        }
        self.released.clear.next = false;
        self.released.pop.next = false;
        if self.finishing.val() || !self.walking.q.val() {
            self.released.pop.next = self.released.valid.val();
            self.walking.d.next = self.released.valid.val();
            self.rest.d.next = self.released.head.val();
        }
        self.frees.next = self.freeing.q.val();
        self.freed.next = self.passed.q.val();
    }
}
