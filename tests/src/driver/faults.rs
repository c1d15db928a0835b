//! Cards that are dead, foreign or lying, and hosts that cannot map memory.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::registers::{Identity, RingSizes};
use heddle_abi::{Command, Event, FlowId, Layout, Line, PortId, Register, Sizes, Slot, Status};
use heddle_driver::{Buffers, Driver, Error, Options, Result};
use heddle_sim::bench::{Bench, Engine};

use super::frames::mirror;
use super::pairing::{exchange, pair};
use super::rig::*;

/// The driver's mappings, in the order in which it makes them.
pub const EVENT_RING: usize = 1;
const STATUS_LINE: usize = 3;

fn impatient() -> Options {
    Options { command_timeout: Duration::from_micros(200), ..Options::default() }
}

fn open_error(bench: &Bench) -> String {
    Driver::open(bench.bus(), Options::default()).err().expect("open fails").to_string()
}

#[test]
fn a_dead_card_does_not_open() {
    on_each_engine(|engine| {
        let bench = small_card(engine);
        bench.set_dead(true);
        assert!(open_error(&bench).contains("reads as all ones"));
    });
}

#[test]
fn a_card_that_is_not_ours_does_not_open() {
    on_each_engine(|engine| {
        let huge = Sizes { table_bits: 40, ..Sizes::SMALL };
        for (register, value, message) in [
            (Register::Identity, 0x8086_1234, "not a Heddle card"),
            (
                Register::Identity,
                Identity { version: 9, ..Identity::CURRENT }.to_word(),
                "version 9",
            ),
            (Register::Sizes, huge.to_word(), "table_bits is 40"),
            (Register::Sizes, 0, "table_bits is 0"),
            (Register::Sizes, u64::MAX, "all ones"),
            (Register::Tables, u64::MAX, "all ones"),
            (Register::Digest, u64::MAX, "all ones"),
        ] {
            let bench = small_card(engine);
            bench.corrupt_registers(
                move |at, real| if at == register.offset() { value } else { real },
            );
            let error = open_error(&bench);
            assert!(error.contains(message), "{error}");
        }
    });
}

#[test]
fn a_card_that_dies_fails_each_call_soon_and_is_adopted_when_it_is_back() {
    let calls: [fn(&mut Rig) -> Result<()>; 6] = [
        |rig| rig.driver.insert(&specs(1..200)).map(drop),
        |rig| rig.driver.remove(&[key(0)]).map(drop),
        |rig| rig.set_rules(&[]),
        |rig| rig.driver.flush(),
        |rig| rig.driver.counters().map(drop),
        |rig| rig.driver.wait(Duration::MAX).and_then(|()| rig.driver.poll()).map(drop),
    ];
    on_each_engine(|engine| {
        for call in calls {
            let mut rig = Rig::new(engine, Options::default());
            rig.play([request(key(0), 0)]);
            rig.bench.set_dead(true);
            assert!(matches!(call(&mut rig), Err(Error::Dead { .. })));
            assert!(rig.bench.now() < Duration::from_millis(101));

            rig.bench.set_dead(false);
            assert!(matches!(rig.driver.poll(), Err(Error::Stopped(_))));
            assert_eq!(rig.reopen(Options::default()).counts(key(0)).packets, 1);
        }
    });
}

#[test]
fn a_card_that_dies_at_any_read_is_named_as_dead() {
    let survey = |bench: &Bench| -> Result<()> {
        exercise(bench)?;
        let mut driver = Driver::open(bench.bus(), impatient())?;
        driver.set_policy(&policy_of(&[mirror(key(0))]))?;
        driver.rule_hits()?;
        driver.links()?;
        driver.serial()?;
        driver.revision()?;
        driver.spray_pairs()?;
        driver.drain(Duration::from_millis(1))?;
        driver.time().map(drop)
    };
    // The driver reads a register the same way on either engine.
    let survives = |&living_reads: &usize| {
        let (bench, reads) = (small_card(Engine::Model), Rc::new(Cell::new(0)));
        let counted = reads.clone();
        bench.corrupt_registers(move |_, value| {
            if counted.replace(counted.get() + 1) < living_reads { value } else { u64::MAX }
        });
        let outcome = survey(&bench);
        let has_died = reads.get() > living_reads;
        match outcome {
            Ok(()) if !has_died => true,
            // Both halves of the serial number are read before either is judged.
            Err(Error::Dead { .. }) if has_died && reads.get() <= living_reads + 2 => false,
            _ => panic!("{outcome:?} after {} reads, {living_reads} of them alive", reads.get()),
        }
    };
    let reads = (0..).find(survives).unwrap();
    assert!(reads > 100, "{reads} reads");
}

#[test]
fn too_little_locked_memory_is_named() {
    on_each_engine(|engine| {
        let bench = small_card(engine);
        bench.limit_locked_memory(65_536);
        let error = open_error(&bench);
        let needed = Options::default().locked_bytes().to_string();
        assert!(error.contains("RLIMIT_MEMLOCK is 65536") && error.contains(&needed), "{error}");

        // That much is enough.
        bench.limit_locked_memory(needed.parse().unwrap());
        Rig::open(bench, Options::default());
    });
}

#[test]
fn an_impossible_ring_size_is_refused() {
    for event_bits in [0, 2, 16, 255] {
        let options = Options { rings: RingSizes { event_bits, ..SMALLEST_RINGS }, ..paused() };
        let error = Driver::open(small_card(Engine::Model).bus(), options).err().unwrap();
        assert!(error.to_string().contains(&format!("event_bits is {event_bits}")));
    }
}

#[test]
fn a_read_that_the_iommu_blocks_is_named() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.bench.fail_dma_reads(true);
        let error = rig.driver.insert(&specs(0..1)).unwrap_err();
        assert!(matches!(error, Error::Fault { .. }) && error.to_string().contains("IOMMU"));

        rig.bench.fail_dma_reads(false);
        assert_eq!(rig.reopen(Options::default()).driver.occupancy(), 0);
    });
}

/// The error of a removal on a card whose writes to one mapping pass through `lie`.
fn removal_error(engine: Engine, mapping: usize, lie: fn(&Line) -> Line) -> Error {
    let mut rig = Rig::new(engine, impatient());
    rig.driver.insert(&specs(0..1)).unwrap();
    rig.bench.corrupt_dma_writes(move |place, line| {
        if place.mapping == mapping {
            *line = lie(line);
        }
    });
    rig.driver.remove(&[key(0)]).unwrap_err()
}

#[test]
fn a_card_that_makes_no_progress_times_out() {
    on_each_engine(|engine| {
        let stuck = |_: &Line| Status { command_head: 2, ..Status::default() }.pack();
        let error = removal_error(engine, STATUS_LINE, stuck);
        assert!(matches!(error, Error::Stalled { waiting: 2, .. }), "{error}");
    });
}

#[test]
fn impossible_indices_and_answers_are_refused() {
    type Lie = fn(&Line) -> Line;
    let statuses: [Lie; 7] = [
        |line| Status { command_head: 5, ..Status::unpack(line) }.pack(),
        |line| Status { command_head: 1, ..Status::unpack(line) }.pack(),
        |line| Status { event_tail: 0, ..Status::unpack(line) }.pack(),
        |line| Status { event_tail: 2, ..Status::unpack(line) }.pack(),
        |line| Status { event_tail: 5000, ..Status::unpack(line) }.pack(),
        |line| Status { report_tail: 20_000, ..Status::unpack(line) }.pack(),
        |_| Line([u64::MAX; 8]),
    ];
    let events: [Lie; 5] = [
        |_| Event::FrameReceived { buffer: 0, frame: Default::default() }.encode(),
        |_| Event::FrameSent { buffer: 0, frame: Default::default() }.encode(),
        |_| Event::Record { flow: FlowId(100_000), record: Default::default() }.encode(),
        |_| Event::Slot { index: 0, slot: Slot::default() }.encode(),
        |_| Command::CommitPolicy { edition: Default::default() }.encode(),
    ];
    on_each_engine(|engine| {
        let statuses = statuses.iter().map(|&lie| (STATUS_LINE, lie));
        for (mapping, lie) in statuses.chain(events.map(|lie| (EVENT_RING, lie))) {
            let error = removal_error(engine, mapping, lie);
            assert!(matches!(error, Error::Protocol(_)), "{error}");
        }
    });
}

/// Opens a used card and does a little of everything.
fn exercise(bench: &Bench) -> Result<()> {
    let buffers = Buffers { receive: 4, send: 1, bytes: 128 };
    let mut driver = Driver::open(bench.bus(), Options { buffers, ..impatient() })?;
    if let Some(buffer) = driver.borrow_buffer(Duration::ZERO)? {
        driver.send(buffer, 60, PortId::Host, 0)?;
    }
    send_all(bench, (0..30).map(|n| request(key(n), 1)).chain(exchange(2, pair(1))));
    bench.settle();
    driver.flush()?;
    while let Some(frame) = driver.receive()? {
        assert!(frame.len() <= buffers.bytes);
    }
    driver.set_policy(&tenants_on(&[(1, 0)]))?;
    driver.remove(&keys(0..10))?;
    bench.advance(Duration::from_secs(100));
    driver.poll()?;
    driver.counters()?.total();
    driver.events().for_each(drop);
    Ok(())
}
