//! Prints docs/registers.md from the layouts, and checks that the committed page is the same.

use std::ops::Range;
use std::{env, fs};

use heddle_abi::counters::PRIORITY_PLACES;
use heddle_abi::layout::{Field, Member};
use heddle_abi::policy::*;
use heddle_abi::registers::*;
use heddle_abi::rings::*;
use heddle_abi::settings::*;
use heddle_abi::shell::{REVISION, SERIAL};
use heddle_abi::spray::*;
use heddle_abi::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/registers.md");
const REFRESH: &str = "HEDDLE_REFRESH=1 cargo test -p heddle-abi --test manual";

#[test]
fn the_register_manual_is_current() {
    let page = page();
    if env::var_os("HEDDLE_REFRESH").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let current = fs::read_to_string(PAGE).is_ok_and(|old| old.lines().eq(page.lines()));
    assert!(current, "docs/registers.md is stale; run `{REFRESH}`");
}

/// A layout without its type.
struct Description {
    name: &'static str,
    doc: &'static [&'static str],
    members: &'static [Member],
    bits: usize,
}

fn describe<L: Layout>() -> Description {
    Description { name: L::NAME, doc: L::DOC, members: L::MEMBERS, bits: L::BITS }
}

/// Every layout that is not already shown as a map of BAR0.
fn layouts() -> Vec<Description> {
    let mut all = vec![describe::<Sizes>()];
    macro_rules! add {
        ($(#[$doc:meta])* header $name:ident $members:tt) => {};
        ($(#[$doc:meta])* $kind:ident $name:ident $members:tt) => {
            all.push(describe::<$name>())
        };
    }
    register_layouts!(add);
    ring_layouts!(add);
    flow_layouts!(add);
    routing_layouts!(add);
    frame_layouts!(add);
    policy_layouts!(add);
    setting_layouts!(add);
    spray_layouts!(add);
    all.retain(|layout| layout.name != Register::NAME);
    all
}

fn page() -> String {
    let layouts = layouts();
    let sections: Vec<_> = layouts.iter().map(|layout| section(layout, &layouts)).collect();
    let (registers, counters, sections) = (registers(), counters(), sections.join("\n"));
    let (about_registers, about_counters) = (prose(Register::DOC), prose(Counter::DOC));
    let (priority_counters, policy) = (priority_counters(), policy());
    let shell =
        ShellCounter::ALL.iter().map(|c| (PortId::ALL.map(|port| c.offset(port)), c.name()));
    let (about_shell, shell_counters) =
        (prose(ShellCounter::DOC), counter_table(shell, ShellCounter::MEMBERS));
    let (priority_bytes, payload_bits) = (8 * PRIORITY_PLACES, Payload::BITS);
    let ([serial_low, serial_high], half) = (SERIAL, Serial::HALF);
    let (line_bytes, magic, version) =
        (Line::BYTES, Identity::CURRENT.magic, Identity::CURRENT.version);
    format!(
        "# Registers and rings

Generated from the layouts in `abi/src` by `{REFRESH}`.
This is version {version} of the interface, and its magic number is `{magic:#x}`.

## Registers

BAR0 has {BAR_BYTES} bytes. Every register is 64 bits wide, and is read and written whole.

{about_registers}

{registers}
## Counters

{about_counters}

{counters}
Each priority has these. The offsets are those of priority 0, and each further priority's are {priority_bytes} bytes on.

{priority_counters}
## Rule hits

From `{HITS_BASE:#05x}`, each of the {SECTION_ENTRIES} rules has a register that counts its frames on both ports, since the last commit. A frame counts
for the first rule that matches it, and if that has `count_only`, also for the first that matches and has not. Damaged and
card-to-card frames count for none, and link control and pause frames only for a rule that has `mirror`.

## The shell

{about_shell}

{shell_counters}
The register at `{REVISION:#06x}` holds the first 15 hexadecimal digits of the commit that the bitstream was built from.
Those at `{serial_low:#06x}` and `{serial_high:#06x}` hold the low and the high {half} bits of the serial number, which is the FPGA's device DNA.

## Rings

A ring is made of lines of {line_bytes} bytes, and starts at a multiple of {ALIGNMENT}. Bit 0 of a line is the
lowest bit of its first byte. Indices count lines from zero and wrap at 65,536; a ring may be filled to its last line.

| Line | Written by | Holds | When its ring is full |
|---|---|---|---|
| Command | The host | An [Envelope](#envelope), and from bit {PAYLOAD_AT} the payload of its [Operation](#operation) | The host waits |
| Event | The card | The same, with the operation that it answers | The card waits |
| Report | The card | A [Report](#report) | The card counts it as lost |
| Status | The card | A [Status](#status), sent after the lines that it covers | It is one line, rewritten |

## The pool

Whole frames pass through a pool of at most {POOL_BUFFERS} buffers of one size, which lie end to end from `PoolBase`.

| Frame | The host writes | The card answers with the event |
|---|---|---|
| Mirrored to the host | A free buffer's number to `Offer` | `FrameReceived`, with a [HostFrame](#hostframe) |
| Sent by the host | An [Injection](#injection) to `Inject` | `FrameSent`, with the same |

## The policy

All configuration is one policy of {POLICY_ENTRIES} entries, which `CommitPolicy` replaces as a whole between two frames. An entry
has a value and a mask of {payload_bits} bits each. The value is a key and then an outcome, and the mask is a key. In each
[Section](#section) but the settings, the first entry whose masked key matches a frame gives the outcome, and no match
gives zero. Zero leaves a frame alone, so an empty policy is a wire.

{policy}
## Layouts

A structure is packed with its first field lowest. An address of 128 bits is an IPv6 address, or IPv4 mapped to
`::ffff:a.b.c.d`, as one number whose lowest bits are the address's last byte. Port 0 is the host's, and 1 the fabric's.

{sections}"
    )
}

fn registers() -> String {
    let rows = Register::ALL.iter().zip(Register::MEMBERS).map(|(register, member)| {
        [offset(register.offset()), code(member.name), prose(member.doc)]
    });
    table(["Offset", "Register", "Meaning"], rows)
}

fn counters() -> String {
    let counters = Counter::ALL.iter().map(|c| (PortId::ALL.map(|port| c.offset(port)), c.name()));
    let classes = Class::ALL.iter().map(|c| (PortId::ALL.map(|port| c.offset(port)), c.name()));
    let fates = Fate::ALL.iter().map(|c| (PortId::ALL.map(|port| c.offset(port)), c.name()));
    let members = [Counter::MEMBERS, Class::MEMBERS, Fate::MEMBERS].concat();
    counter_table(counters.chain(classes).chain(fates), &members)
}

fn priority_counters() -> String {
    let counters = PriorityCounter::ALL.iter();
    let counters = counters.map(|c| (PortId::ALL.map(|port| c.offset(port, 0)), c.name(0)));
    counter_table(counters, PriorityCounter::MEMBERS)
}

fn counter_table(counters: impl Iterator<Item = ([u32; 2], String)>, members: &[Member]) -> String {
    let rows = counters.zip(members).map(|(([host, fabric], name), member)| {
        [offset(host), offset(fabric), code(&name), prose(member.doc)]
    });
    table(["Host port", "Fabric port", "Counter", "Meaning"], rows)
}

fn policy() -> String {
    fn matched<K: Layout, O: Layout>(section: Section, _: &[Match<K, O>]) -> [String; 3] {
        let value = format!("{}, and from bit {} {}", link(K::NAME), K::BITS, link(O::NAME));
        row(section, 0..SECTION_ENTRIES, value)
    }
    fn setting<S: Layout>(entries: Range<usize>, order: &str) -> [String; 3] {
        row(Section::Settings, entries, format!("{}{order}", link(S::NAME)))
    }
    fn row(section: Section, entries: Range<usize>, value: String) -> [String; 3] {
        let [first, last] =
            [entries.start, entries.end - 1].map(|at| section.first() as usize + at);
        let entries = if first == last { first.to_string() } else { format!("{first} to {last}") };
        [entries, code(&format!("{section:?}")), value]
    }
    let Policy { rules, guards, sources, destinations, routes, neighbours, settings: _ } =
        Policy::default();
    let rows = [
        matched(Section::Rules, &rules),
        matched(Section::Guards, &guards),
        matched(Section::Sources, &sources),
        matched(Section::Destinations, &destinations),
        matched(Section::Routes, &routes),
        matched(Section::Neighbours, &neighbours),
        setting::<RateLimit>(0..TENANTS, ", by tenant"),
        setting::<PrioritySettings>(PRIORITY_ENTRY..PORT_ENTRY, ", by port and then priority"),
        setting::<PortSettings>(PORT_ENTRY..CARD_ENTRY, ", by port"),
        setting::<CardSettings>(CARD_ENTRY..SPRAY_ENTRY, ""),
        setting::<SpraySettings>(SPRAY_ENTRY..SPRAY_ENTRY + 1, ""),
    ];
    table(["Entries", "Section", "Value"], rows.into_iter())
}

fn section(layout: &Description, all: &[Description]) -> String {
    let Description { name, doc, members, bits } = layout;
    let table = if members[0].kind.is_empty() {
        let rows = members.iter().enumerate();
        let rows =
            rows.map(|(value, member)| [value.to_string(), code(member.name), prose(member.doc)]);
        table(["Value", "Name", "Meaning"], rows)
    } else {
        let mut end = 0;
        let rows = members.iter().map(|&Member { name, kind, bits, doc }| {
            let at = end;
            end += bits;
            let place = if bits == 1 { at.to_string() } else { format!("{}:{at}", end - 1) };
            let is_layout = all.iter().any(|layout| layout.name == kind);
            let kind = if is_layout { link(kind) } else { "".into() };
            [place, code(name), kind, prose(doc)]
        });
        table(["Bits", "Field", "Layout", "Meaning"], rows)
    };
    format!("### {name}\n\n{} It takes {bits} bits.\n\n{table}", prose(doc))
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(N))
}

fn prose(doc: &[&str]) -> String {
    doc.concat().trim().into()
}

fn link(layout: &str) -> String {
    format!("[{layout}](#{})", layout.to_lowercase())
}

fn code(name: &str) -> String {
    format!("`{name}`")
}

fn offset(bytes: u32) -> String {
    format!("`{bytes:#05x}`")
}
