use rust_hdl::prelude::*;

/// A Rust constant that a kernel can read. Its value is in its type, so its block needs no
/// constructor.
pub struct Const<const N: usize, const VALUE: u64>(Constant<Bits<N>>);

/// A constant that a block's constructor chooses.
pub type Parameter<const N: usize> = Const<N, 0>;

impl<const N: usize> Parameter<N> {
    pub fn new(value: impl ToBits) -> Self {
        Self(Constant::new(value.to_bits()))
    }
}

impl<const N: usize, const VALUE: u64> Const<N, VALUE> {
    pub fn val(&self) -> Bits<N> {
        self.0.val()
    }
}

impl<const N: usize, const VALUE: u64> Default for Const<N, VALUE> {
    fn default() -> Self {
        Self(Constant::new(VALUE.into()))
    }
}

impl<const N: usize, const VALUE: u64> Logic for Const<N, VALUE> {
    fn update(&mut self) {}
}

impl<const N: usize, const VALUE: u64> Block for Const<N, VALUE> {
    fn connect_all(&mut self) {}

    fn update_all(&mut self) {}

    fn has_changed(&self) -> bool {
        false
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        self.0.accept(name, probe);
    }
}
