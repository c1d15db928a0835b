//! Adds probes to the Verilog. It relies on rust-hdl's layout: a module for each instance, a
//! statement on each line, and `begin` and `end` around every arm.

use std::collections::HashMap;

use heddle_hdl::TOP;

/// A variable whose bits start at zero, and are set for good by what they watch.
pub struct Probe<'a> {
    /// Of its instance, such as `ports_0.ingress.icrc`. The top's is empty.
    pub path: String,
    /// Its place among that instance's probes.
    pub number: usize,
    pub subject: Subject<'a>,
}

pub enum Subject<'a> {
    /// Has it run? Its `statements` leave out those of the arms inside it.
    Arm { kind: ArmKind, source: String, statements: Vec<&'a str> },
    /// Which bits have fallen? All start at zero, so those have risen too.
    Register { name: &'a str, next: &'a str, bits: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArmKind {
    /// What a kernel does unconditionally.
    Kernel,
    If,
    /// Whether it is written or not.
    Else,
    Case,
}

impl Probe<'_> {
    pub fn bits(&self) -> usize {
        match self.subject {
            Subject::Arm { .. } => 1,
            Subject::Register { bits, .. } => bits,
        }
    }
}

/// The Verilog with its probes. Cores of all sizes have the same ones, in the same order.
pub struct Design<'a> {
    verilog: String,
    pub probes: Vec<Probe<'a>>,
}

impl<'a> Design<'a> {
    pub fn new(verilog: &'a str) -> Self {
        let lines: Vec<_> = verilog.lines().map(str::trim).collect();
        let modules: HashMap<_, _> = (lines.split(|line| line.starts_with("endmodule")))
            .filter_map(|lines| {
                let start = lines.iter().position(|line| line.starts_with("module "))?;
                Some((lines[start].split([' ', '(']).nth(1)?, &lines[start..]))
            })
            .collect();
        let mut design = Self { verilog: String::new(), probes: Vec::new() };
        design.add(&modules, TOP, String::new());
        design
    }

    /// Adds a module after its children, and so the top last.
    fn add(&mut self, modules: &HashMap<&str, &[&'a str]>, name: &str, path: String) {
        let lines = modules[name];
        for (child, instance) in lines.iter().filter_map(|line| instance(line)) {
            let path = format!("{path}.{instance}");
            self.add(modules, child, path.trim_start_matches('.').into());
        }
        let (mut body, mut subjects) = with_arm_probes(&lines[1..]);
        subjects.extend(lines.iter().filter_map(|line| register(line, lines)));
        self.verilog += &format!("{}\n// verilator tracing_off\n", lines[0]);
        for (number, subject) in subjects.into_iter().enumerate() {
            let probe = Probe { path: path.clone(), number, subject };
            let variable = format!("probe_{number}");
            self.verilog += &format!("reg [{}:0] {variable};\n", probe.bits() - 1);
            if let Subject::Register { name, next, .. } = probe.subject {
                body += &format!("always @(posedge clock) {variable} |= {name} & ~{next};\n");
            }
            self.probes.push(probe);
        }
        self.verilog += &format!("// verilator tracing_on\n{body}endmodule\n");
    }

    /// The Verilog, whose top ends a simulation by writing a line for each probe.
    pub fn writing_to(&self, folder: &str) -> String {
        const NOW: &str = "std::chrono::system_clock::now().time_since_epoch().count()";
        // Verilator formats only 32 bits of a C++ expression.
        let unique = format!("$c32(\"IData({NOW} >> 32)\"), $c32(\"IData({NOW})\")");
        let open_top = self.verilog.trim_end_matches("endmodule\n");
        let mut verilog = format!(
            "// verilator lint_off LATCH\n{open_top}integer probes;\nfinal begin\n\
             probes = $fopen($sformatf(\"%s/%h%h\", {folder:?}, {unique}), \"a\");\n"
        );
        for probes in self.probes.chunks(32) {
            verilog += &format!("$fwrite(probes, \"{}\"", "%h\\n".repeat(probes.len()));
            for Probe { path, number, .. } in probes {
                verilog += &format!(", {}", format!("{path}.probe_{number}").trim_matches('.'));
            }
            verilog += ");\n";
        }
        verilog + "$fclose(probes);\nend\nendmodule\n"
    }
}

/// The module and the name in `heddle_core_host host(`.
fn instance(line: &str) -> Option<(&str, &str)> {
    line.strip_suffix('(')?.split_once(' ').filter(|(module, _)| module.starts_with(TOP))
}

/// The register that a line such as `q <= d;` clocks. A delay counts as its first stage, which the
/// others only copy, and a RAM as its output register.
fn register<'a>(line: &'a str, module: &[&str]) -> Option<Subject<'a>> {
    let statement = line.trim_start_matches("always @(posedge clock) ").strip_suffix(';')?;
    let (name, next) = statement.split_once(" <= ")?;
    let is_name = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if !is_name(name) || !is_name(next) || next.starts_with("stage_") {
        return None;
    }
    let declares =
        |line: &&&str| line.contains("reg ") && line.split([' ', ';']).any(|word| word == name);
    let declaration = module.iter().find(declares)?;
    let top_bit = declaration.split(['[', ':']).nth(1).map_or(Ok(0), str::parse::<usize>).ok()?;
    Some(Subject::Register { name, next, bits: top_bit + 1 })
}

/// A module's lines with a probe set in each arm, and those arms.
fn with_arm_probes<'a>(lines: &[&'a str]) -> (String, Vec<Subject<'a>>) {
    let (mut text, mut arms) = (String::new(), Vec::new());
    let (mut open, mut selectors, mut last_condition) = (Vec::new(), Vec::new(), String::new());
    for (index, &line) in lines.iter().enumerate() {
        text += line;
        text += "\n";
        let head = line.trim_end_matches(" begin");
        let (kind, source) = match line {
            "always @(*) begin" => (ArmKind::Kernel, head.into()),
            _ if open.is_empty() => continue,
            "begin" => (ArmKind::Case, format!("{} {}", selectors.join(" "), lines[index - 1])),
            "else begin" => (ArmKind::Else, format!("else of {last_condition}")),
            _ if line.ends_with(" begin") => (ArmKind::If, head.trim_start_matches("else ").into()),
            "end" => {
                let closed = open.pop().map(|number: usize| &arms[number]);
                let Some(Subject::Arm { kind: ArmKind::If, source, .. }) = closed else { continue };
                last_condition.clone_from(source);
                if lines[index + 1].starts_with("else ") {
                    continue;
                }
                text += "else ";
                (ArmKind::Else, format!("else of {last_condition}"))
            }
            "endcase" => {
                selectors.pop();
                continue;
            }
            _ => {
                if line.starts_with("case (") {
                    selectors.push(line);
                } else if line.ends_with(';')
                    && let Subject::Arm { statements, .. } = &mut arms[open[open.len() - 1]]
                {
                    statements.push(line);
                }
                continue;
            }
        };
        text += &format!("probe_{} = 1;\n", arms.len());
        if line != "end" {
            open.push(arms.len());
        }
        arms.push(Subject::Arm { kind, source, statements: Vec::new() });
    }
    (text, arms)
}
