use heddle_abi::spray::PATHS;
use rust_hdl::prelude::*;

use crate::abi::Echo;
use crate::frame::ECHOES;
use crate::parts::{Ram, Style};
use crate::spray::items::{PAIR, PathPlace};

// The kernel cannot name it.
const _: () = assert!(Echo::BITS == 24);

/// The newest arrival on each path. It shows all of a pair's two clocks after any change.
#[derive(LogicBlock, Default)]
pub struct Echoes {
    pub clock: Signal<In, Clock>,
    pub place: Signal<In, PathPlace>,
    /// The `sent` of an arrival on that path, which must have held for two clocks when it is `noted`.
    pub sent: Signal<In, Bits<16>>,
    pub late: Signal<In, Bits<8>>,
    pub noted: Signal<In, Bit>,
    pub clears: Signal<In, Bit>,
    /// The first path's is highest.
    pub all: Signal<Out, Bits<ECHOES>>,
    lanes: Vec<Ram<Echo, PAIR>>,
    echo: Signal<Local, Echo>,
    lane: Signal<Local, Bits<{ Echo::BITS }>>,
    gathered: Signal<Local, Bits<ECHOES>>,
    chosen: Signal<Local, Bits<16>>,
    echoed: DFF<Bits<16>>,
    lead: Signal<Local, Bits<16>>,
    is_newer: DFF<Bit>,
}

impl Echoes {
    pub fn new(pair_bits: usize) -> Self {
        let lanes = (0..PATHS).map(|_| Ram::new(Style::Block, pair_bits)).collect();
        Self { lanes, ..Default::default() }
    }
}

impl Logic for Echoes {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, echoed, is_newer);
        self.lead.next = self.sent.val() - self.echoed.q.val();
        self.is_newer.d.next = self.lead.val().any() && !self.lead.val().get_bit(15);
        self.gathered.next = 0.into();
        self.chosen.next = 0.into();
        for i in 0..PATHS {
            self.echo.next = self.lanes[i].read_data.val();
            self.lane.next = self.echo.val().into();
            self.gathered.next =
                (self.gathered.val() << 24) | bit_cast::<ECHOES, { Echo::BITS }>(self.lane.val());
            if self.place.val().path.index() == i {
                self.chosen.next = self.chosen.val() | self.echo.val().sent;
            }
            self.echo.next = 0.into();
            if !self.clears.val() {
                self.echo.next.sent = self.sent.val();
                self.echo.next.late = self.late.val();
            }
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].read_address.next = self.place.val().pair;
            self.lanes[i].write.next = self.clears.val()
                || (self.noted.val()
                    && self.is_newer.q.val()
                    && self.place.val().path.index() == i);
            self.lanes[i].write_address.next = self.place.val().pair;
            self.lanes[i].write_data.next = self.echo.val();
        }
        self.echoed.d.next = self.chosen.val();
        self.all.next = self.gathered.val();
    }
}
