use heddle_abi::sizes::RULES;
use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::parts::LutRam;

/// The bits of a frame's fields that one slice looks at. With the bank, they fill a LUT's address.
pub const DIGIT: usize = 5;

bundle! {
    /// A row of a slice's table.
    struct Row {
        digit: Bits<DIGIT>,
        bank: bool,
    }
}

bundle! {
    /// What the compiler tells every slice.
    struct Compiling {
        /// Try this digit on the rule that comes with it.
        tries: bool,
        digit: Bits<DIGIT>,
        /// That rule is one of the set.
        applies: bool,
        /// Every rule has been tried: store the row.
        stores: bool,
        row: Row,
    }
}

/// Tells in one clock which rules accept one digit of a frame's fields. The answer for each value
/// of the digit is in a table, which costs a third of the LUTs that comparators would.
#[derive(LogicBlock, Default)]
pub struct Slice {
    pub clock: Signal<In, Clock>,
    pub digit: Signal<In, Bits<DIGIT>>,
    pub bank: Signal<In, Bit>,
    pub accepting: Signal<Out, Bits<RULES>>,
    pub compiling: Signal<In, Compiling>,
    pub value: Signal<In, Bits<DIGIT>>,
    pub mask: Signal<In, Bits<DIGIT>>,
    row: Signal<Local, Row>,
    rows: LutRam<Bits<RULES>, { Row::BITS }>,
    looked_up: DFF<Bits<RULES>>,
    accepts: Signal<Local, Bit>,
    gathered: DFF<Bits<RULES>>,
}

const _: () = assert!(RULES == 64);

impl Logic for Slice {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rows, looked_up);
        dff_setup!(self, clock, gathered);
        self.row.next.digit = self.digit.val();
        self.row.next.bank = self.bank.val();
        self.rows.read_address.next = self.row.val().into();
        self.looked_up.d.next = self.rows.read_data.val();
        self.accepting.next = self.looked_up.q.val();

        self.accepts.next = self.compiling.val().applies
            && !((self.compiling.val().digit ^ self.value.val()) & self.mask.val()).any();
        if self.compiling.val().tries {
            self.gathered.d.next = (self.gathered.q.val() >> 1).replace_bit(63, self.accepts.val());
        }
        self.rows.write.next = self.compiling.val().stores;
        self.rows.write_address.next = self.compiling.val().row.into();
        self.rows.write_data.next = self.gathered.q.val();
    }
}
