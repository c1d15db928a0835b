//! Mirrored, punted and injected frames.

use std::time::Duration;
use std::{iter, thread};

use heddle_abi::headers::MAX_FRAME;
use heddle_abi::rings::HostFrame;
use heddle_abi::settings::Trust;
use heddle_abi::{Counter, Event, Fate, FlowKey, Line, Policy, PortId, Rule, RuleOutcome};
use heddle_driver::bus::{Bus, BusError, DmaMemory};
use heddle_driver::{
    Buffers, Driver, Error, FrameBuffer, Injections, InputError, Options, ReceivedFrame,
};
use heddle_sim::bench::{BenchBus, Engine};
use heddle_sim::traffic::pfc;

use super::faults::EVENT_RING;
use super::rig::*;

const MIRRORED: u32 = 0;
const PUNTED: u32 = 1;
const PATIENCE: Duration = Duration::from_millis(5);

pub fn mirror(key: FlowKey) -> Rule {
    let outcome = RuleOutcome { mirror: true, ..RuleOutcome::default() };
    Rule { outcome, ..rule_for_qp(key.dest_qp, DROP) }
}

fn rules() -> [Rule; 2] {
    let outcome = RuleOutcome { action: DROP, mirror: true, count_only: false };
    let punt = Rule { outcome, ..mirror(key(PUNTED)) };
    [mirror(key(MIRRORED)), punt]
}

fn with_buffers(receive: usize, send: usize, bytes: usize) -> Options {
    Options { buffers: Buffers { receive, send, bytes }, ..Options::default() }
}

fn tapped_card(engine: Engine, options: Options) -> Rig {
    let mut rig = Rig::new(engine, options);
    rig.set_rules(&rules()).unwrap();
    rig
}

fn frame(flow: u32, psn: u32, length: usize) -> Vec<u8> {
    request(key(flow), psn).frame_length(length).build()
}

/// Sends mirrored frames slowly enough for PCIe.
fn trickle(rig: &Rig, psns: std::ops::Range<u32>) {
    for psn in psns {
        rig.bench.send(PortId::Host, &frame(MIRRORED, psn, 100));
        rig.bench.settle();
    }
}

fn receive_all(rig: &mut Rig) -> Vec<ReceivedFrame> {
    rig.bench.settle();
    iter::from_fn(|| rig.driver.receive().unwrap()).collect()
}

fn filled(driver: &mut Driver<impl Bus>, bytes: &[u8]) -> FrameBuffer {
    let mut buffer = driver.borrow_buffer(PATIENCE).unwrap().expect("a buffer comes free");
    buffer[..bytes.len()].copy_from_slice(bytes);
    buffer
}

fn inject(driver: &mut Driver<impl Bus>, bytes: &[u8], port: PortId, priority: u8) -> u64 {
    let buffer = filled(driver, bytes);
    driver.send(buffer, bytes.len(), port, priority).unwrap()
}

#[test]
fn mirrored_and_punted_frames_arrive_as_they_were_received() {
    on_each_engine(|engine| {
        let mut rig = tapped_card(engine, with_buffers(2, 0, 16_384));
        // The card's ticks have wrapped.
        rig.bench.advance(Duration::from_secs(300));
        rig.driver.poll().unwrap();
        let lengths = [62, 64, 66, 258, 1502, MAX_FRAME];
        for (length, port) in lengths.into_iter().zip(PortId::ALL.into_iter().cycle()) {
            for flow in [MIRRORED, PUNTED] {
                rig.bench.settle();
                let (bytes, before) = (frame(flow, 0, length), rig.bench.now());
                rig.bench.send(port, &bytes);
                let [got] = &receive_all(&mut rig)[..] else { panic!("one frame arrives") };
                assert_eq!((&got[..], got.length, got.port), (&bytes[..], length, port));
                assert!((before - Duration::from_micros(2)..rig.bench.now()).contains(&got.seen));
                assert_eq!(got.dropped, flow == PUNTED);
                assert_eq!(rig.bench.take_sent(port.other()).is_empty(), got.dropped);
            }
        }
    });
}

/// A bus that remembers its last mapping, which is the pool.
struct Spy(BenchBus, Option<DmaMemory>);

impl Bus for Spy {
    fn read(&mut self, offset: u32) -> u64 {
        self.0.read(offset)
    }

    fn write(&mut self, offset: u32, value: u64) {
        self.0.write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        self.0.reset()
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        Ok(self.1.insert(self.0.map(lines)?).clone())
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        self.0.wait(timeout)
    }

    fn now(&self) -> Duration {
        self.0.now()
    }
}

#[test]
fn the_caller_has_the_very_memory_that_the_card_reaches() {
    on_each_engine(|engine| {
        let bench = small_card(engine);
        let mut driver = Driver::open(Spy(bench.bus(), None), with_buffers(1, 1, 256)).unwrap();
        driver.set_policy(&policy_of(&rules())).unwrap();
        let pool = driver.bus().1.clone().unwrap();
        let bytes = frame(PUNTED, 0, 200);
        bench.send(PortId::Host, &bytes);
        bench.settle();
        let punted = driver.receive().unwrap().unwrap();
        assert_eq!(punted.as_ptr().addr(), pool.host_address());
        // Not even the bus can change a frame that is on loan.
        pool.store(0, &Line::default());

        let buffer = filled(&mut driver, &punted);
        assert_eq!(buffer.as_ptr().addr(), pool.host_address() + 256);
        driver.send(buffer, punted.len(), PortId::Fabric, 0).unwrap();
        assert_eq!(bench.take_sent(PortId::Fabric), [bytes]);
    });
}

#[test]
fn a_long_frame_is_cut_to_its_buffer_and_spares_the_next() {
    on_each_engine(|engine| {
        let mut rig = tapped_card(engine, with_buffers(2, 0, 128));
        trickle(&rig, 0..2);
        let second = receive_all(&mut rig).pop().unwrap();
        for length in [126, 128, 130, 4096] {
            rig.driver.poll().unwrap();
            rig.bench.settle();
            let bytes = frame(MIRRORED, 2, length);
            rig.bench.send(PortId::Host, &bytes);
            let [got] = &receive_all(&mut rig)[..] else { panic!("one frame arrives") };
            assert_eq!((&got[..], got.length), (&bytes[..length.min(128)], length));
            assert_eq!(rig.bench.take_sent(PortId::Fabric).last(), Some(&bytes));
        }
        assert_eq!(second[..], frame(MIRRORED, 1, 100));
    });
}

#[test]
fn a_host_that_holds_every_buffer_stalls_nothing() {
    on_each_engine(|engine| {
        let mut rig = tapped_card(engine, with_buffers(4, 0, 256));
        trickle(&rig, 0..4);
        let mut held = receive_all(&mut rig);
        rig.play((4..1000).map(|psn| request(key(MIRRORED), psn)));
        assert_eq!(rig.host_counter(Fate::Forwarded), 1000);
        assert_eq!(rig.host_counter(Counter::RxOutOfBuffer), 996);
        assert_eq!(rig.driver.counters().unwrap().total().cells_in_use, 0);

        // Buffers come back in any order, and from any thread.
        let returned = [held.remove(3), held.remove(1)];
        let places = returned.each_ref().map(|frame| frame.as_ptr());
        thread::spawn(|| drop(returned)).join().unwrap();
        rig.driver.wait(Duration::ZERO).unwrap();
        rig.bench.settle();
        trickle(&rig, 1000..1003);
        held.extend(receive_all(&mut rig));
        assert_eq!([held[2].as_ptr(), held[3].as_ptr()], places);
        let bytes: Vec<_> = held.iter().map(|frame| frame.to_vec()).collect();
        assert_eq!(bytes, [0, 2, 1000, 1001].map(|psn| frame(MIRRORED, psn, 100)));
        assert_eq!(rig.host_counter(Counter::RxMirrored), 6);
    });
}

#[test]
fn a_frame_ends_a_wait() {
    on_each_engine(|engine| {
        let mut rig = tapped_card(engine, with_buffers(1, 0, 256));
        rig.driver.insert(&specs(0..1)).unwrap();
        let start = rig.bench.now();
        rig.driver.wait(PATIENCE).unwrap();
        assert!(rig.bench.now() >= start + PATIENCE);
        rig.bench.send(PortId::Host, &frame(MIRRORED, 0, 100));
        rig.driver.wait(PATIENCE).unwrap();
        assert!(rig.bench.now() < start + PATIENCE + Duration::from_micros(50));
        assert!(rig.driver.receive().unwrap().is_some());
    });
}

#[test]
fn frames_pass_between_the_answers_in_the_smallest_ring() {
    on_each_engine(|engine| {
        let options = Options { rings: SMALLEST_RINGS, ..with_buffers(1000, 24, 128) };
        let mut rig = tapped_card(engine, options);
        rig.driver.insert(&specs(0..100)).unwrap();
        send_all(&rig.bench, (0..2000).map(|psn| request(key(MIRRORED), psn)));
        for _ in 0..20 {
            inject(&mut rig.driver, &[7; 60], PortId::Host, 0);
        }
        assert_eq!(rig.driver.remove(&keys(1..100)).unwrap().len(), 99);
        rig.bench.settle();

        let mut received = 0;
        while let batch @ 1.. = receive_all(&mut rig).len() as u64 {
            received += batch;
        }
        assert!(received > 100);
        assert_eq!(rig.host_counter(Counter::RxMirrored), received);
        assert_eq!(rig.host_counter(Counter::RxOutOfBuffer), 2000 - received);
        assert_eq!((rig.driver.finish_sending(PATIENCE).unwrap().sent, rig.account()), (20, 2000));
    });
}

#[test]
fn injected_frames_leave_whole_and_short_ones_are_padded() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, with_buffers(0, 2, 16_384));
        for port in PortId::ALL {
            let frames = [MAX_FRAME, 513, 512, 65, 64, 60, 59, 14]
                .map(|length| (1..=u8::MAX).cycle().skip(length).take(length).collect::<Vec<_>>());
            for bytes in &frames {
                inject(&mut rig.driver, bytes, port, 0);
            }
            let padded = frames.map(|mut bytes| {
                bytes.resize(bytes.len().max(60), 0);
                bytes
            });
            assert_eq!(rig.bench.take_sent(port), padded);
        }
        let injections = rig.driver.finish_sending(PATIENCE).unwrap();
        assert_eq!(injections, Injections { sent: 16, ..Injections::default() });
        assert_eq!(rig.counter(Counter::TxInjected), 16);
    });
}

#[test]
fn an_injection_keeps_its_buffer_while_its_priority_is_paused() {
    on_each_engine(|engine| {
        let mut policy = Policy::default();
        policy.settings.card.trust = Trust::Pcp;
        policy.settings.ports[1].ends_pauses = true;
        policy.settings.priorities[1][3].lossless = true;
        policy.settings.priorities[1][3].xoff = 64;
        let mut rig = Rig::new(engine, with_buffers(0, 1, 128));
        rig.driver.set_policy(&policy).unwrap();
        rig.bench.send(PortId::Fabric, &pfc(&[(3, 10_000)]));
        rig.bench.advance(Duration::from_micros(2));
        inject(&mut rig.driver, &[7; 60], PortId::Fabric, 3);
        assert!(rig.driver.borrow_buffer(Duration::from_micros(20)).unwrap().is_none());
        assert_eq!(rig.driver.finish_sending(Duration::ZERO).unwrap().waiting, 1);
        assert_eq!(rig.driver.finish_sending(PATIENCE).unwrap().sent, 1);
    });
}

#[test]
fn a_frame_that_the_card_cannot_read_is_reported() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, with_buffers(0, 1, 128));
        for number in 0..3 {
            rig.bench.fail_dma_reads(number == 1);
            assert_eq!(inject(&mut rig.driver, &[7; 60], PortId::Host, 0), number);
            rig.bench.settle();
        }
        let injections = rig.driver.finish_sending(PATIENCE).unwrap();
        assert_eq!(injections, Injections { waiting: 0, sent: 2, failed: 1, last_failed: Some(1) });
        assert_eq!(rig.bench.take_sent(PortId::Host).len(), 2);
    });
}

#[test]
fn a_wait_for_a_dead_card_to_send_ends() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, with_buffers(0, 1, 128));
        rig.bench.set_dead(true);
        inject(&mut rig.driver, &[7; 60], PortId::Host, 0);
        assert!(matches!(rig.driver.finish_sending(Duration::MAX), Err(Error::Dead { .. })));
    });
}

#[test]
fn bad_calls_are_refused_and_lose_no_buffer() {
    let bench = small_card(Engine::Model);
    let open = |options| Driver::open(bench.bus(), options);
    let refusal = |options| open(options).err().unwrap().to_string();
    assert!(refusal(with_buffers(1000, 25, 128)).contains("1025"));
    assert!(refusal(with_buffers(usize::MAX, 1, 128)).contains("takes 1024"));
    for bytes in [0, 64, 1500, 32_768] {
        assert!(refusal(with_buffers(1, 1, bytes)).contains(&format!("is {bytes}")));
    }
    let mut bare = open(Options::default()).unwrap();
    assert!(bare.receive().unwrap_err().to_string().contains("buffers.receive"));
    assert!(bare.borrow_buffer(PATIENCE).unwrap_err().to_string().contains("buffers.send"));
    drop(bare);

    let options = with_buffers(0, 1, 128);
    let foreign = filled(&mut open(options).unwrap(), &[7; 60]);
    let mut driver = open(options).unwrap();
    let refused = driver.send(foreign, 60, PortId::Host, 0);
    assert!(matches!(refused, Err(Error::Input(InputError::ForeignBuffer))));
    for (length, priority, cause) in [(13, 0, "13 bytes"), (129, 0, "to 128"), (60, 8, "is 8")] {
        let buffer = filled(&mut driver, &[]);
        let error = driver.send(buffer, length, PortId::Host, priority).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(inject(&mut driver, &[7; 128], PortId::Host, 7), 0);
    drop(driver);

    let options = with_buffers(3, 2, 2048);
    bench.limit_locked_memory(Options::default().locked_bytes());
    assert!(refusal(options).contains(&options.locked_bytes().to_string()));
    bench.limit_locked_memory(options.locked_bytes());
    assert!(open(options).is_ok());
}

#[test]
fn a_reset_in_mid_frame_breaks_no_frame_and_leaks_no_cell() {
    on_each_engine(|engine| {
        let options = with_buffers(2, 1, 16_384);
        let [passing, injected] = [0, 1].map(|psn| frame(MIRRORED, psn, 4096));
        let mut rig = tapped_card(engine, options);
        for delay in (0..3000).step_by(100) {
            rig.bench.settle();
            trickle(&rig, 0..1);
            let [survivor] = &receive_all(&mut rig)[..] else { panic!("one frame arrives") };
            assert_eq!(rig.bench.take_sent(PortId::Fabric).len(), 1);
            rig.bench.send(PortId::Host, &passing);
            inject(&mut rig.driver, &injected, PortId::Host, 0);
            rig.bench.advance(Duration::from_nanos(delay));
            rig = rig.reopen(options);

            assert_eq!(rig.bench.take_sent(PortId::Fabric), [&passing[..]]);
            assert!(rig.bench.take_sent(PortId::Host).iter().all(|sent| *sent == injected));
            assert!(receive_all(&mut rig).iter().all(|got| got[..] == passing));
            assert_eq!(rig.driver.finish_sending(Duration::ZERO).unwrap(), Injections::default());
            assert_eq!(survivor[..], frame(MIRRORED, 0, 100));
        }
        assert_eq!(rig.driver.counters().unwrap().total().cells_in_use, 0);
    });
}

#[test]
fn a_card_that_names_the_wrong_buffer_is_not_believed() {
    // The caller holds buffer 0. Buffers 1 and 2 are on offer, 3 is spare and 4 is being sent.
    let frame = HostFrame { length: 0x3FFF, ..HostFrame::default() };
    let received = [0, 1, 3, 4, 5, 1 << 20].map(|buffer| Event::FrameReceived { buffer, frame });
    let sent = [0, 1, 3, 4, 5].map(|buffer| Event::FrameSent { buffer, frame });
    on_each_engine(|engine| {
        for lie in received.into_iter().chain(sent) {
            let mut rig = tapped_card(engine, with_buffers(3, 2, 128));
            trickle(&rig, 0..1);
            let held = receive_all(&mut rig);
            // Each lie is told twice, so it is false even where it could be true once.
            rig.bench.corrupt_dma_writes(move |place, line| {
                if place.mapping == EVENT_RING {
                    *line = lie.encode();
                }
            });
            inject(&mut rig.driver, &[7; 60], PortId::Host, 0);
            trickle(&rig, 1..2);
            assert!(matches!(rig.driver.receive(), Err(Error::Protocol(_))), "{lie:?}");
            assert!(matches!(rig.driver.receive(), Err(Error::Stopped(_))));
            assert_eq!(held[0][..], self::frame(MIRRORED, 0, 100));
        }
    });
}
