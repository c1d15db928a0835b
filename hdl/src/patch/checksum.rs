use rust_hdl::prelude::*;

/// Updates an Internet checksum for one changed word (RFC 1624, equation 3), in two clocks. A
/// wrong checksum stays wrong.
#[derive(LogicBlock, Default)]
pub struct ChecksumPatch {
    pub clock: Signal<In, Clock>,
    pub checksum: Signal<In, Bits<16>>,
    pub old_word: Signal<In, Bits<16>>,
    pub new_word: Signal<In, Bits<16>>,
    pub patched: Signal<Out, Bits<16>>,
    old_sum: Signal<Local, Bits<16>>,
    taken_out: Signal<Local, Bits<16>>,
    sum: DFF<Bits<18>>,
    folded: Signal<Local, Bits<17>>,
    new_sum: DFF<Bits<16>>,
}

impl Logic for ChecksumPatch {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sum, new_sum);
        self.old_sum.next = !self.checksum.val();
        self.taken_out.next = !self.old_word.val();
        self.sum.d.next = bit_cast::<18, 16>(self.old_sum.val())
            + bit_cast::<18, 16>(self.taken_out.val())
            + bit_cast::<18, 16>(self.new_word.val());

        self.folded.next = bit_cast::<17, 16>(self.sum.q.val().get_bits::<16>(0))
            + bit_cast::<17, 2>(self.sum.q.val().get_bits::<2>(16));
        self.new_sum.d.next = self.folded.val().get_bits::<16>(0)
            + bit_cast::<16, 1>(self.folded.val().get_bits::<1>(16));
        self.patched.next = !self.new_sum.q.val();
    }
}
