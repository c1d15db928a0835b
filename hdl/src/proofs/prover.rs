//! Runs Yosys's SAT solver on a block inside its wrapper.

use heddle_firmware::synthesis::Yosys;
use rust_hdl::prelude::Block;

/// The longest induction that is tried, in clocks.
const INDUCTION: usize = 4;
/// The longest run from power-up that is searched, in clocks.
const SEARCH: usize = 20;

/// What the wrappers include.
const HEADERS: [(&str, &str); 4] = [
    ("queue.svh", include_str!("queue.svh")),
    ("fifo.svh", include_str!("state/fifo.svh")),
    ("short_fifo.svh", include_str!("state/short_fifo.svh")),
    ("words.svh", include_str!("state/words.svh")),
];

/// Memories become registers first, so that a wrapper can name their words. `check` refuses a name
/// that the design lacks.
const PREPARE: &str = "
    read_verilog -formal block.v
    read_verilog -formal -sv wrapper.sv
    hierarchy -check -top proof
    proc
    memory_collect
    memory_map
    flatten
    setattr -set keep 1 w:exercised
    opt -keepdc -fast
    check -assert
    async2sync
    chformal -lower
";

/// A block's Verilog, as the module `block`, and the module `proof` that wraps it.
pub struct Proof {
    yosys: Yosys,
    verilog: String,
    wrapper: String,
}

impl Proof {
    /// The wrapper has each of `numbers` as a macro.
    pub fn new<B: Block>(
        build: impl FnOnce() -> B + Send + 'static,
        wrapper: &str,
        numbers: &[(&str, usize)],
    ) -> Self {
        let macros = numbers.iter().map(|(name, number)| format!("`define {name} {number}\n"));
        Self {
            yosys: Yosys::find().unwrap_or_else(|error| panic!("{error}")),
            verilog: crate::emit("block", build).unwrap_or_else(|error| panic!("{error}")),
            wrapper: macros.chain([wrapper.into()]).collect(),
        }
    }

    /// Proves every assertion for all time, and finds a run that the assumptions allow in which the
    /// wrapper's `exercised` rises.
    pub fn holds(&self) {
        let induction = format!("-tempinduct -maxsteps {INDUCTION} -prove-asserts -show-public");
        let log = self.solve(&self.verilog, "", &induction);
        let trace = log.rfind("Solving problem").map_or(&*log, |last| &log[last..]);
        assert!(log.contains("Induction step proven: SUCCESS!"), "the proof fails:\n{trace}");
        let exercised =
            self.refutes(&self.verilog, "chformal -assert -remove", "-prove exercised 0");
        assert!(exercised, "the assumptions allow no run that exercises the block");
    }

    /// Replaces `right` with `wrong` in the Verilog, and finds a run that breaks the assertion
    /// `promise`. The others are removed, so that a broken invariant does not count.
    #[track_caller]
    pub fn catches(&self, promise: &str, right: &str, wrong: &str) {
        assert_eq!(self.verilog.matches(right).count(), 1, "`{right}` must be there once");
        let only = format!("select -assert-count 1 c:{promise}\ndelete t:$assert c:{promise} %d");
        let caught = self.refutes(&self.verilog.replace(right, wrong), &only, "-prove-asserts");
        assert!(caught, "{promise} survives `{wrong}` for {SEARCH} clocks");
    }

    /// Whether a run from power-up contradicts `claim`.
    fn refutes(&self, verilog: &str, steps: &str, claim: &str) -> bool {
        let search = format!("-tempinduct-baseonly -maxsteps {SEARCH} -set-init-zero {claim}");
        self.solve(verilog, steps, &search).contains("model found for base case: FAIL!")
    }

    fn solve(&self, verilog: &str, steps: &str, problem: &str) -> String {
        let script = format!("{PREPARE}{steps}\nopt_clean\ntee -o log sat -set-assumes {problem}");
        let files = [&HEADERS[..], &[("block.v", verilog), ("wrapper.sv", &self.wrapper)]].concat();
        let log = self.yosys.run(&script, &files, "log").unwrap_or_else(|error| panic!("{error}"));
        String::from_utf8_lossy(&log).into()
    }
}
