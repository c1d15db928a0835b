//! Each fault has a kernel that is rejected, and a twin that passes.

use rust_hdl::prelude::ast::{VerilogExpression as Expression, VerilogOp, VerilogOpUnary};
use rust_hdl::prelude::*;

use super::{Fault, check};

#[derive(Clone, Copy, Debug, PartialEq, LogicState)]
enum State {
    Idle,
    Busy,
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, LogicStruct)]
struct Pair {
    low: Bits<4>,
    high: Bits<4>,
}

#[derive(Default, LogicInterface)]
#[join = "Sink"]
struct Source {
    data: Signal<Out, Bits<8>>,
}

#[derive(Default, LogicInterface)]
#[join = "Source"]
struct Sink {
    data: Signal<In, Bits<8>>,
}

#[derive(Default, LogicBlock)]
struct Relay {
    from: Sink,
    to: Source,
}

impl Logic for Relay {
    #[hdl_gen]
    fn update(&mut self) {
        self.to.data.next = self.from.data.val();
    }
}

/// A block with the inputs that all tests share, more fields, and a kernel.
macro_rules! block {
    ({ $($field:ident: $kind:ty),* } $($update:tt)*) => {{
        #[derive(Default, LogicBlock)]
        struct Tested {
            a: Signal<In, Bits<8>>,
            b: Signal<In, Bits<8>>,
            n: Signal<In, Bits<2>>,
            p: Signal<In, Bit>,
            q: Signal<In, Bit>,
            half: Signal<In, Bits<16>>,
            wide: Signal<In, Bits<32>>,
            state: Signal<In, State>,
            $($field: $kind),*
        }
        #[allow(clippy::precedence, clippy::needless_range_loop)]
        impl Logic for Tested {
            $($update)*
        }
        Tested::default()
    }};
}

/// The caller gives `#[hdl_gen]` and `self`, which must come from where the kernels do.
macro_rules! twins {
    (
        $hash:tt $hdl_gen:tt $self:ident
        $($test:ident $fields:tt $fault:ident $place:literal $bad:tt $good:tt)*
    ) => {$(
        #[test]
        fn $test() {
            let bad = check(&block!($fields $hash $hdl_gen fn update(&mut $self) $bad));
            assert_eq!(found(bad), [(Fault::$fault, $place.into())]);
            let good = check(&block!($fields $hash $hdl_gen fn update(&mut $self) $good));
            assert_eq!(found(good), []);
        }
    )*};
}

fn found(result: Result<(), super::LintError>) -> Vec<(Fault, String)> {
    let findings = result.err().into_iter().flat_map(|error| error.findings);
    findings.map(|finding| (finding.fault, finding.expression)).collect()
}

type Flag = Signal<Out, Bit>;
type Byte = Signal<Out, Bits<8>>;
type Scratch = Signal<Local, Bits<8>>;

twins! {
    #[hdl_gen] self

    mask_under_comparison { y: Flag } Precedence "a & b == b"
    { self.y.next = self.a.val() & self.b.val() == self.b.val(); }
    { self.y.next = (self.a.val() & self.b.val()) == self.b.val() && self.p.val() | self.q.val(); }

    sum_under_comparison { y: Flag } EvaluatedWider "a + 1"
    { self.y.next = self.a.val() + 1 == self.b.val(); }
    { self.y.next = self.a.val() + self.b.val() == self.b.val(); }

    sum_that_cannot_carry { y: Flag } EvaluatedWider "bit_cast::<8, _>(n) + 253"
    { self.y.next = bit_cast::<8, 2>(self.n.val()) + 253 > self.b.val(); }
    { self.y.next = bit_cast::<8, 2>(self.n.val()) + 252 > self.b.val(); }

    difference_under_comparison { y: Flag } EvaluatedWider "a - b"
    { self.y.next = self.a.val() - self.b.val() < 4; }
    { self.y.next = ((self.a.val() - self.b.val()) & 0xf0) == 0; }

    sum_under_right_shift { y: Byte } EvaluatedWider "a + 1"
    { self.y.next = (self.a.val() + 1) >> 1; }
    { self.y.next = ((self.a.val() + self.b.val()) >> 1) ^ self.a.val(); }

    context_from_a_sibling { y: Byte } EvaluatedWider "a << 1"
    { self.y.next = ((self.a.val() << 1) >> 2) + 1; }
    { self.y.next = ((self.a.val() >> 2) << 1) + 1; }

    inversion_under_cast { y: Byte } EvaluatedWider "!n"
    { self.y.next = bit_cast::<8, 2>(!self.n.val()); }
    { self.y.next = !bit_cast::<8, 32>(self.wide.val() + 1); }

    sum_as_index { y: Flag } EvaluatedWider "n + 1"
    { self.y.next = self.a.val().get_bit((self.n.val() + 1).index()); }
    { self.y.next = self.wide.val().get_bit(8 * self.n.val().index() + 3); }

    sum_of_indices { y: Flag } EvaluatedNarrower "n + n"
    { self.y.next = self.a.val().get_bit(self.n.val().index() + self.n.val().index()); }
    { self.y.next = self.a.val().get_bit(self.n.val().index() + 1); }

    sum_as_shift { y: Byte } EvaluatedWider "n + 1"
    { self.y.next = self.a.val() << (self.n.val() + 1); }
    { self.y.next = self.a.val() << self.n.val(); }

    sum_under_reduction { y: Flag } EvaluatedWider "a + 1"
    { self.y.next = (self.a.val() + 1).any(); }
    { self.y.next = (self.a.val() & 3).any() & !self.b.val().xor(); }

    literal_under_all { y: Flag } EvaluatedWider "(a | 1)"
    { self.y.next = (self.a.val() | 1).all(); }
    { self.y.next = (self.a.val() | !self.b.val()).all(); }

    product_under_reduction { y: Flag } EvaluatedNarrower "half * half"
    { self.y.next = (self.half.val() * self.half.val()).any(); }
    { self.y.next = self.half.val() * self.half.val() == self.wide.val(); }

    inverted_bit_replaced { y: Byte } EvaluatedWider "!p"
    { self.y.next = self.a.val().replace_bit(2, !self.p.val()); }
    { self.y.next = self.a.val().replace_bit(2, !self.p.val() & self.q.val()); }

    sum_in_condition { y: Byte } EvaluatedWider "a + 1"
    { self.y.next = 0.into(); if self.a.val() + 1 == 0 { self.y.next = self.a.val(); } }
    { self.y.next = 0.into(); if !self.p.val() & self.q.val() { self.y.next = self.a.val() + 1; } }

    inversion_in_match { y: Flag } EvaluatedWider "!n"
    { match (!self.n.val()).index() { 0 => self.y.next = true, _ => self.y.next = false } }
    { match self.n.val().index() { 3 => self.y.next = true, _ => self.y.next = false } }

    number_too_large { y: Byte } NumberTooLarge "256"
    { self.y.next = self.a.val(); if self.p.val() { self.y.next = 256.into(); } }
    { self.y.next = self.a.val(); if self.p.val() { self.y.next = 255.into(); } }

    slice_past_the_top { y: [Byte; 4] } PastTopBit "wide.get_bits::<8>(8 * i + 3)"
    { for i in 0..4 { self.y[i].next = self.wide.val().get_bits::<8>(8 * i + 3); } }
    { for i in 0..4 { self.y[3 - i].next = self.wide.val().get_bits::<8>(7 * i + 3); } }

    bit_below_the_bottom { y: Flag } PastTopBit "a.get_bits::<1>(i - 1)"
    { for i in 0..4 { self.y.next = self.a.val().get_bit(i - 1); } }
    { for i in 0..4 { if i > 0 { self.y.next = self.a.val().get_bit(i - 1); } } }

    slice_of_a_slice { y: Flag } SliceOfExpression "a.get_bits::<4>(4)"
    { self.y.next = self.a.val().get_bits::<4>(4).get_bit(1); }
    { self.y.next = self.a.val().get_bit(5); }

    branch_without_assignment { y: Flag } Unassigned "y"
    { if self.p.val() { self.y.next = true; } else if self.q.val() { self.y.next = false; } }
    { if self.p.val() { self.y.next = true; } else { self.y.next = self.q.val(); } }

    spare_code_of_an_enumeration { y: Flag } Unassigned "y"
    {
        match self.state.val() {
            State::Idle => self.y.next = true,
            State::Busy => self.y.next = false,
            State::Done => self.y.next = false,
        }
    }
    {
        match self.state.val() {
            State::Idle => self.y.next = self.state.val() != State::Busy,
            _ => self.y.next = self.state.val() == State::Done,
        }
    }

    field_without_assignment { y: Signal<Out, Pair> } Unassigned "y"
    { self.y.next.low = self.a.val().get_bits::<4>(0); }
    { self.y.next.low = self.a.val().get_bits::<4>(0); self.y.next.high = 0.into(); }

    local_read_first { y: Byte, t: Scratch } ReadBeforeWrite "t"
    { self.y.next = self.t.val(); self.t.next = self.a.val(); }
    { self.t.next = self.a.val(); self.t.next = self.t.val() + 1; self.y.next = self.t.val(); }

    output_read_between_assignments { y: Byte, z: Byte } ReadBeforeWrite "y"
    { self.y.next = self.a.val(); self.z.next = self.y.val(); self.y.next = self.b.val(); }
    {
        self.y.next = self.a.val();
        self.z.next = 0.into();
        if self.p.val() { self.z.next = self.y.val(); } else { self.y.next = self.b.val(); }
    }

    only_constants { y: Byte } NeverRuns "y"
    { self.y.next = 1.into(); }
    { self.y.next = self.a.val() & 1; }

    shadowed_index { y: Flag } ShadowedIndex "_i"
    { for _i in 0..2 { for _i in 2..4 { self.y.next = self.a.val().get_bit(_i); } } }
    { for i in 0..2 { for j in 2..4 { self.y.next = self.a.val().get_bit(i + j); } } }

    exclusive_or_in_array_index { y: [Flag; 2] } ArrayIndex "y[i^1]"
    { for i in 0..2 { self.y[i ^ 1].next = self.a.val().get_bit(i); } }
    { for i in 0..2 { self.y[1 - i].next = self.a.val().get_bit(i); } }

    rust_constant { y: Flag } UnknownName "TOP"
    { self.y.next = self.a.val().get_bit(TOP); }
    { for top in TOP..8 { self.y.next = self.a.val().get_bit(top); } }

    signed_number { y: Flag } Signed "signed_cast(a)"
    { self.y.next = signed_cast(self.a.val()) < signed_cast(self.b.val()); }
    { self.y.next = self.a.val() < self.b.val(); }

    join_in_a_branch { r: [Relay; 2] } OverriddenLink "r[1].from.data"
    { if self.p.val() { Source::join(&mut self.r[0].to, &mut self.r[1].from); } }
    {
        self.r[0].from.data.next = self.a.val();
        Source::join(&mut self.r[0].to, &mut self.r[1].from);
    }
}

const TOP: usize = 7;

/// A block whose kernel is a syntax tree that no Rust source gives.
#[derive(LogicBlock)]
struct Built {
    a: Signal<In, Bits<8>>,
    y: Byte,
    _kernel: ast::VerilogBlock,
}

impl Logic for Built {
    fn update(&mut self) {}

    fn hdl(&self) -> Verilog {
        Verilog::Combinatorial(self._kernel.clone())
    }
}

/// Checks a kernel that assigns `value` to the four bits of `y` at each offset.
fn nibbles(offsets: &[usize], value: Expression) -> Vec<Fault> {
    let slice = |&offset: &usize| ast::VerilogStatement::SliceAssignment {
        base: Expression::Signal("y".into()),
        width: 4,
        offset: Expression::Literal(offset.into()),
        replacement: value.clone(),
    };
    let _kernel = offsets.iter().map(slice).collect();
    let block = Built { a: Signal::default(), y: Signal::default(), _kernel };
    found(check(&block)).into_iter().map(|(fault, _)| fault).collect()
}

fn a() -> Expression {
    Expression::Signal("a".into())
}

#[test]
fn built_slices_must_cover_their_signal_and_stay_inside_it() {
    assert_eq!(nibbles(&[0, 4], a()), []);
    assert_eq!(nibbles(&[0, 3], a()), [Fault::Unassigned]);
    assert_eq!(nibbles(&[0, 4, 5], a()), [Fault::PastTopBit]);
}

#[test]
fn built_trees_need_their_parentheses() {
    let binary = |op, right| Expression::Binary(a().into(), op, Box::new(right));
    let any = |operand| Expression::Unary(VerilogOpUnary::Any, Box::new(operand));
    let (sum, difference) = (binary(VerilogOp::Add, a()), binary(VerilogOp::Sub, a()));
    assert_eq!(nibbles(&[0, 4], any(sum.clone())), [Fault::Precedence]);
    assert_eq!(nibbles(&[0, 4], any(Expression::Paren(sum.clone().into()))), []);
    assert_eq!(nibbles(&[0, 4], binary(VerilogOp::Sub, difference)), [Fault::Precedence]);
    assert_eq!(nibbles(&[0, 4], binary(VerilogOp::Add, sum)), []);
}

#[test]
fn a_field_may_not_have_the_name_of_a_childs_port() {
    let bad = block!({ relay_to_data: Signal<Out, Bits<8>>, relay: Relay } #[hdl_gen] fn update(&mut self) {
        self.relay.from.data.next = self.a.val();
        self.relay_to_data.next = self.relay.to.data.val();
    });
    let good = block!({ relayed: Signal<Out, Bits<8>>, relay: Relay } #[hdl_gen] fn update(&mut self) {
        self.relay.from.data.next = self.a.val();
        self.relayed.next = self.relay.to.data.val();
    });
    assert_eq!(check(&bad).unwrap_err().findings[0].fault, Fault::NameClash);
    assert_eq!(check(&good), Ok(()));
}

#[test]
fn no_signal_or_child_may_be_named_by_a_keyword() {
    #[derive(Default, LogicBlock)]
    struct Latch {
        latch: Signal<In, Bit>,
    }

    impl Logic for Latch {
        fn update(&mut self) {}
    }

    let bad = block!({ output: Byte, priority: Signal<Local, Bit>, always: Latch } fn update(&mut self) {});
    let good = block!({ outputs: Byte, time: [Flag; 2], ever: Latch } fn update(&mut self) {});
    let names = ["output", "priority", "always", "always.latch"];
    assert_eq!(found(check(&bad)), names.map(|name| (Fault::Keyword, name.into())));
    assert_eq!(check(&good), Ok(()));
}

#[test]
fn the_message_names_the_block_the_expression_and_the_fix() {
    let bad = block!({ y: Flag } #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val() & self.b.val() == 0;
    });
    assert_eq!(
        check(&TopWrap::new(bad)).unwrap_err().to_string(),
        "the emitted Verilog would differ from the Rust:\n  \
         top.uut: `a & b == 0`: Verilog groups these operators differently; add parentheses"
    );
}
