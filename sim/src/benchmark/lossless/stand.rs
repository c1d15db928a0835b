//! A configured card, its traffic, and a log of its wires.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::headers::{Ethernet, Ipv4, ether_type};
use heddle_abi::opcode::{CNP, RC_SEND_ONLY};
use heddle_abi::settings::WIRE_OVERHEAD;
use heddle_abi::{PortId, Sizes};
use heddle_driver::config::Config;
use heddle_driver::{Buffers, Driver, Options};

use crate::bench::{Bench, BenchBus, Cycles, Engine, FarEnd, LINE_RATE, Passage, Stream};
use crate::benchmark::BenchmarkError;
use crate::traffic::{Roce, pauses_in};

/// A DSCP, and the priority that [`QOS`] gives it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class {
    pub dscp: u8,
    pub priority: u8,
}

pub const DATA: Class = Class { dscp: 26, priority: 3 };
pub const OTHER_DATA: Class = Class { dscp: 34, priority: 4 };
pub const NOTIFICATIONS: Class = Class { dscp: 48, priority: 6 };
pub const BEST_EFFORT: Class = Class { dscp: 0, priority: 0 };

pub const METRES: u32 = 300;
const MACS: [u64; 2] = [0x0200_0000_0A00, 0x0200_0000_0A01];

/// How every configuration starts. It ends inside `[qos]`.
pub const QOS: &str = r#"
port.host = { cable = "300m", mac = "02:00:00:00:0a:00" }
port.fabric = { cable = "300m", mac = "02:00:00:00:0a:01" }
[qos]
dscp2prio = { 26 = 3, 34 = 4, 48 = 6 }
"#;
pub const ONE_LOSSLESS: &str = "[pfc]\npriorities = [3]\n";
/// The buffer is tightest with two.
pub const TWO_LOSSLESS: &str = "[pfc]\npriorities = [3, 4]\n";
pub const ROUTES: &str = r#"
[relay]
name = "bench"
[[relay.route]]
prefix = "10.1.0.0/16"
via = { port = "host", mac = "02:00:00:00:0b:01" }
[[relay.route]]
prefix = "10.2.0.0/16"
via = { port = "fabric", mac = "02:00:00:00:0c:00" }
backup = { port = "host", mac = "02:00:00:00:0b:01" }
"#;

/// A packet of `length` bytes that enters by one port, and that [`ROUTES`] send to another.
pub fn routed(from: PortId, to: PortId, class: Class, length: usize) -> Roce {
    let network = |port: PortId, host| Ipv4Addr::new(10, 1 + port as u8, 0, host);
    let packet = match class {
        NOTIFICATIONS => Roce::new(CNP),
        _ => Roce::new(RC_SEND_ONLY).frame_length(length),
    };
    let packet = packet.between(network(from, 1), network(to, 2));
    Roce { dst_mac: MACS[from as usize], dscp: class.dscp, ..packet }
}

/// One packet, over and over.
pub fn repeated(class: Class, packet: &Roce) -> Stream {
    Stream::new(class.priority, std::iter::repeat(packet.build()))
}

/// What a frame is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Ip {
        dscp: u8,
        src: Ipv4Addr,
    },
    /// PFC that pauses or releases the priority of [`DATA`].
    Pause(bool),
    Other,
}

/// A [`Passage`] without its bytes.
#[derive(Clone, Copy)]
pub struct Seen {
    pub port: PortId,
    pub outbound: bool,
    pub start: Cycles,
    pub end: Cycles,
    pub kind: Kind,
    wire_bits: usize,
}

impl Seen {
    fn of(Passage { port, outbound, start, end, frame }: Passage<'_>) -> Self {
        let ip = Ethernet::read(frame)
            .filter(|ethernet| ethernet.ether_type == ether_type::IPV4)
            .and_then(|_| Ipv4::read(&frame[Ethernet::BYTES..]))
            .map(|ip| Kind::Ip { dscp: ip.dscp, src: ip.src.into() });
        let pause = || pauses_in(frame)?.find(|&(priority, _)| priority == DATA.priority);
        let kind = ip.or_else(|| pause().map(|(_, quanta)| Kind::Pause(quanta > 0)));
        let wire_bits = 8 * (frame.len() + WIRE_OVERHEAD);
        Self { port, outbound, start, end, kind: kind.unwrap_or(Kind::Other), wire_bits }
    }

    pub fn is(&self, class: Class) -> bool {
        matches!(self.kind, Kind::Ip { dscp, .. } if dscp == class.dscp)
    }
}

/// A span of time.
#[derive(Clone, Copy)]
pub struct Window {
    pub from: Cycles,
    pub to: Cycles,
}

impl Window {
    /// The share of it for which `port` sent the frames that `counts` takes.
    pub fn busy(self, log: &[Seen], port: PortId, counts: impl Fn(&Seen) -> bool) -> f64 {
        let sent = log.iter().filter(|seen| seen.outbound && seen.port == port && counts(seen));
        // Times are whole cycles, which frames are not, so this counts bits.
        let bits_inside = |seen: &Seen| {
            let inside = seen.end.min(self.to) - seen.start.max(self.from);
            seen.wire_bits as f64 * inside.0 as f64 / (seen.end - seen.start).0 as f64
        };
        sent.map(bits_inside).sum::<f64>()
            / (LINE_RATE as f64 * (self.to - self.from).as_secs_f64())
    }
}

pub struct Stand {
    pub bench: Bench,
    pub driver: Driver<BenchBus>,
    log: Rc<RefCell<Vec<Seen>>>,
}

impl Stand {
    /// Longer than the longest frame, which is logged only once it has left.
    pub const LOG_LAG: Duration = Duration::from_micros(1);

    /// A card whose configuration is [`QOS`] and these parts.
    pub fn new(engine: Engine, parts: &[&str]) -> Result<Self, BenchmarkError> {
        let bench = Bench::new(engine, Sizes::FULL)?;
        let buffers = Buffers { receive: 32, send: 8, ..Buffers::default() };
        let driver = Driver::open(bench.bus(), Options { buffers, ..Options::default() })?;
        let log = Rc::new(RefCell::new(Vec::new()));
        let writer = Rc::clone(&log);
        bench.watch(move |passage| writer.borrow_mut().push(Seen::of(passage)));
        let mut stand = Self { bench, driver, log };
        stand.configure(&[QOS, &parts.concat()].concat())?;
        Ok(stand)
    }

    pub fn configure(&mut self, text: &str) -> Result<(), BenchmarkError> {
        self.driver.configure(&Config::parse(text, Path::new("heddle.toml"))?)?;
        Ok(())
    }

    pub fn now(&self) -> Cycles {
        self.bench.now().into()
    }

    /// Puts a sender at the end of a port's cable.
    pub fn connect(&self, port: PortId, streams: Vec<Stream>) {
        self.bench.connect(port, FarEnd { metres: METRES, streams, ..FarEnd::default() });
    }

    /// What has been on the wires since the last call.
    pub fn take_log(&self) -> Vec<Seen> {
        self.log.take()
    }

    /// Lets traffic settle in for `lead`, and runs for `span` more.
    pub fn observe(&self, lead: Duration, span: Duration) -> (Window, Vec<Seen>) {
        let from = self.now() + lead.into();
        self.bench.advance(lead + span + Self::LOG_LAG);
        (Window { from, to: from + span.into() }, self.take_log())
    }

    /// Stops the traffic, and gives the card many times as long as its pauses and queues can last.
    pub fn drain(&self) {
        PortId::ALL.into_iter().for_each(|port| self.bench.disconnect(port));
        self.bench.advance(Duration::from_millis(5));
    }
}
