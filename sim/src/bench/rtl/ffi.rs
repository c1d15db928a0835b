//! The Verilated core behind a safe interface. shim.cpp is the other side.

#![allow(unsafe_code, reason = "this is the boundary with C++")]

use std::ffi::{CStr, c_char, c_void};

use heddle_abi::Sizes;

// `Inputs` and `Outputs`: a field for each pin. The shim's structures come from the same list.
include!(concat!(env!("OUT_DIR"), "/pins.rs"));

#[repr(C)]
struct Interface {
    create: unsafe extern "C" fn(closed: bool) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void),
    trace: unsafe extern "C" fn(*mut c_void, *const c_char) -> bool,
    tick: unsafe extern "C" fn(*mut c_void, &Inputs, &mut Outputs, u64, u64),
}

// SAFETY: the shim defines each as a constant, with these functions in this order.
unsafe extern "C" {
    safe static heddle_full_core: Interface;
    safe static heddle_small_core: Interface;
}

pub struct Verilated {
    interface: &'static Interface,
    /// From `interface.create`, and owned until the drop.
    simulation: *mut c_void,
}

impl Verilated {
    /// A core at power-up, if one was built with these sizes.
    pub fn new(sizes: Sizes) -> Option<Self> {
        let interface = match sizes {
            Sizes::FULL => &heddle_full_core,
            _ if Sizes { closed: false, ..sizes } == Sizes::SMALL => &heddle_small_core,
            _ => return None,
        };
        // SAFETY: it has no preconditions.
        Some(Self { interface, simulation: unsafe { (interface.create)(sizes.closed) } })
    }

    /// Starts a waveform. Returns false if the file cannot be opened.
    pub fn trace(&mut self, path: &CStr) -> bool {
        // SAFETY: the simulation is live, and the shim copies the path.
        unsafe { (self.interface.trace)(self.simulation, path.as_ptr()) }
    }

    /// Drives the inputs, gives a rising edge and samples the outputs. The times of the two edges,
    /// in picoseconds, serve only the waveform.
    pub fn tick(&mut self, inputs: &Inputs, outputs: &mut Outputs, [falls, rises]: [u64; 2]) {
        // SAFETY: the simulation is live, and the shim keeps neither reference.
        unsafe { (self.interface.tick)(self.simulation, inputs, outputs, falls, rises) }
    }
}

impl Drop for Verilated {
    fn drop(&mut self) {
        // SAFETY: the simulation is live, and nothing uses it again.
        unsafe { (self.interface.destroy)(self.simulation) }
    }
}
