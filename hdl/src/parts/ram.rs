//! RAM templates. Every RAM is zero at power-up, and a read that meets a write gives the old word.
//!
//! Only their Verilog is ever simulated, so their `update` is empty.

use rust_hdl::prelude::*;

/// The kind of block that a RAM is built from.
#[derive(Clone, Copy)]
pub enum Style {
    Block,
    Ultra,
}

impl Style {
    fn name(self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Ultra => "ultra",
        }
    }
}

/// Declares `words`. FPGA memory starts as zero, so only simulators need the loop.
fn storage<T: Synth>(style: &str, depth_bits: usize) -> String {
    let (top, depth) = (T::BITS - 1, 1 << depth_bits);
    format!(
        "(* ram_style = \"{style}\" *) reg [{top}:0] words [0:{depth}-1];
`ifndef SYNTHESIS
integer word;
initial for (word = 0; word < {depth}; word = word + 1) words[word] = 0;
`endif
"
    )
}

/// One write port, and one read port that answers two clocks later. Addresses wrap at its depth.
#[derive(LogicBlock)]
pub struct Ram<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub write: Signal<In, Bit>,
    pub write_address: Signal<In, Bits<A>>,
    pub write_data: Signal<In, T>,
    pub read_address: Signal<In, Bits<A>>,
    pub read_data: Signal<Out, T>,
    _style: Style,
    _depth_bits: usize,
}

impl<T: Synth, const A: usize> Ram<T, A> {
    pub fn new(style: Style, depth_bits: usize) -> Self {
        assert!(depth_bits <= A);
        Self {
            clock: Default::default(),
            write: Default::default(),
            write_address: Default::default(),
            write_data: Default::default(),
            read_address: Default::default(),
            read_data: Default::default(),
            _style: style,
            _depth_bits: depth_bits,
        }
    }
}

impl<T: Synth, const A: usize> Default for Ram<T, A> {
    fn default() -> Self {
        Self::new(Style::Block, A)
    }
}

impl<T: Synth, const A: usize> Logic for Ram<T, A> {
    fn update(&mut self) {}

    fn connect(&mut self) {
        self.read_data.connect();
    }

    fn hdl(&self) -> Verilog {
        let (top, high) = (T::BITS - 1, self._depth_bits - 1);
        Verilog::Custom(format!(
            "{}reg [{top}:0] fetched;
always @(posedge clock) begin
    fetched <= words[read_address[{high}:0]];
    read_data <= fetched;
    if (write) words[write_address[{high}:0]] <= write_data;
end",
            storage::<T>(self._style.name(), self._depth_bits)
        ))
    }
}

/// An UltraRAM with a port that only reads, and one that reads or writes. Both answer two clocks
/// later. Addresses wrap at its depth.
#[derive(LogicBlock, Default)]
pub struct TwoPortRam<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub read_address: Signal<In, Bits<A>>,
    pub read_data: Signal<Out, T>,
    pub shared_address: Signal<In, Bits<A>>,
    pub write: Signal<In, Bit>,
    pub write_data: Signal<In, T>,
    pub shared_data: Signal<Out, T>,
    _depth_bits: usize,
}

impl<T: Synth, const A: usize> TwoPortRam<T, A> {
    pub fn new(depth_bits: usize) -> Self {
        assert!(depth_bits <= A);
        Self { _depth_bits: depth_bits, ..Default::default() }
    }
}

impl<T: Synth, const A: usize> Logic for TwoPortRam<T, A> {
    fn update(&mut self) {}

    fn connect(&mut self) {
        self.read_data.connect();
        self.shared_data.connect();
    }

    fn hdl(&self) -> Verilog {
        let (top, high) = (T::BITS - 1, self._depth_bits - 1);
        Verilog::Custom(format!(
            "{}reg [{top}:0] fetched, shared_fetched;
always @(posedge clock) begin
    fetched <= words[read_address[{high}:0]];
    read_data <= fetched;
    if (write) words[shared_address[{high}:0]] <= write_data;
    else shared_fetched <= words[shared_address[{high}:0]];
    shared_data <= shared_fetched;
end",
            storage::<T>(Style::Ultra.name(), self._depth_bits)
        ))
    }
}

/// A shallow RAM in LUTs, which answers in the same clock.
#[derive(LogicBlock, Default)]
pub struct LutRam<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub write: Signal<In, Bit>,
    pub write_address: Signal<In, Bits<A>>,
    pub write_data: Signal<In, T>,
    pub read_address: Signal<In, Bits<A>>,
    pub read_data: Signal<Out, T>,
}

impl<T: Synth, const A: usize> Logic for LutRam<T, A> {
    fn update(&mut self) {}

    fn connect(&mut self) {
        self.read_data.connect();
    }

    fn hdl(&self) -> Verilog {
        Verilog::Wrapper(Wrapper {
            code: format!(
                "{}always @(posedge clock) if (write) words[write_address] <= write_data;
assign read_data = words[read_address];",
                storage::<T>("distributed", A)
            ),
            cores: String::new(),
        })
    }
}
