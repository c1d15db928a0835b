use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::pins::{BEAT, DmaData, DmaRead};

bundle! {
    /// A wish for lines of host memory. It stands until it is taken.
    struct ReadRequest {
        address: Bits<64>,
        lines: Bits<4>,
        valid: bool,
    }
}

bundle! {
    /// A line of host memory.
    struct ReadData {
        line: Bits<BEAT>,
        error: bool,
        valid: bool,
    }
}

/// Shares DMA reads between the command fetcher (tag 0) and the injector (tag 1), in turn. Data reaches
/// its owner a clock after it comes.
#[derive(LogicBlock, Default)]
pub struct HostReader {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub requests: [Signal<In, ReadRequest>; 2],
    pub taken: [Signal<Out, Bit>; 2],
    pub data: [Signal<Out, ReadData>; 2],
    pub dma_read: DmaRead,
    pub dma_data: DmaData,
    turn: DFF<Bits<1>>,
    request: Signal<Local, ReadRequest>,
    arrived: DFF<ReadData>,
    arrived_tag: DFF<Bits<1>>,
    delivered: Signal<Local, ReadData>,
}

impl Logic for HostReader {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, arrived, arrived_tag);
        dff_setup!(self, clock, turn);
        self.request.next = self.requests[0].val();
        if self.turn.q.val() == 1 {
            self.request.next = self.requests[1].val();
        }
        self.dma_read.valid.next = self.running.val() && self.request.val().valid;
        self.dma_read.address.next = self.request.val().address;
        self.dma_read.lines.next = self.request.val().lines;
        self.dma_read.tag.next = self.turn.q.val();
        if !self.request.val().valid || self.dma_read.ready.val() {
            self.turn.d.next = !self.turn.q.val();
        }

        self.arrived.d.next.line = self.dma_data.line.val();
        self.arrived.d.next.error = self.dma_data.error.val();
        self.arrived.d.next.valid = self.dma_data.valid.val();
        self.arrived_tag.d.next = self.dma_data.tag.val();
        self.delivered.next = self.arrived.q.val();
        for tag in 0..2 {
            self.taken[tag].next = self.dma_read.ready.val() && self.turn.q.val().index() == tag;
            self.delivered.next.valid =
                self.arrived.q.val().valid && self.arrived_tag.q.val().index() == tag;
            self.data[tag].next = self.delivered.val();
        }
    }
}
