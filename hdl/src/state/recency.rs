use rust_hdl::prelude::*;

/// Whether a stamp lies after `horizon` and no later than `now`, all on a clock that wraps. Two
/// comparisons side by side are shallower than a subtraction and then one.
#[derive(LogicBlock, Default)]
pub struct Recency<const N: usize> {
    pub stamp: Signal<In, Bits<N>>,
    pub horizon: Signal<In, Bits<N>>,
    pub now: Signal<In, Bits<N>>,
    pub is_recent: Signal<Out, Bit>,
}

impl<const N: usize> Logic for Recency<N> {
    #[hdl_gen]
    fn update(&mut self) {
        if self.horizon.val() > self.now.val() {
            self.is_recent.next =
                self.stamp.val() > self.horizon.val() || self.stamp.val() <= self.now.val();
        } else {
            self.is_recent.next =
                self.stamp.val() > self.horizon.val() && self.stamp.val() <= self.now.val();
        }
    }
}
