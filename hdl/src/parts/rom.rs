use rust_hdl::prelude::*;

use crate::bundle::Unpack;

/// A table of constants, which answers in the same clock. Synthesis puts a large one in block RAM
/// if a register follows it.
#[derive(LogicBlock, Default)]
pub struct Rom<T: Unpack, const A: usize> {
    pub address: Signal<In, Bits<A>>,
    pub data: Signal<Out, T>,
    _words: Vec<u64>,
}

impl<T: Unpack, const A: usize> Rom<T, A> {
    /// Takes the first 2^A of `words`.
    pub fn new(words: impl IntoIterator<Item = u64>) -> Self {
        let words: Vec<_> = words.into_iter().take(1 << A).collect();
        assert_eq!(words.len(), 1 << A);
        Self { _words: words, ..Default::default() }
    }
}

impl<T: Unpack, const A: usize> Logic for Rom<T, A> {
    fn update(&mut self) {
        self.data.next = T::from_number(self._words[self.address.val().index()]);
    }

    fn connect(&mut self) {
        self.data.connect();
    }

    fn hdl(&self) -> Verilog {
        let (bits, depth) = (T::BITS, self._words.len());
        let contents: String = (self._words.iter().enumerate())
            .map(|(address, word)| format!("initial words[{address}] = {bits}'h{word:x};\n"))
            .collect();
        let code = format!(
            "reg [{bits}-1:0] words [0:{depth}-1];\n{contents}assign data = words[address];"
        );
        Verilog::Wrapper(Wrapper { code, cores: String::new() })
    }
}
