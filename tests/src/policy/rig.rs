//! A card that a file has configured.

use std::iter;
use std::path::Path;

use heddle_abi::{Fate, PortId, Sizes};
use heddle_driver::config::Config;
use heddle_driver::{Driver, Options, Traffic};
use heddle_sim::bench::{Bench, BenchBus, Engine};

/// The port that sent a frame on, and what it sent.
pub type Left = Option<(PortId, Vec<u8>)>;

pub struct Card {
    pub bench: Bench,
    pub driver: Option<Driver<BenchBus>>,
}

/// Runs a test on a card of each engine that has these sizes and this configuration.
pub fn on_cards_of(sizes: Sizes, text: &str, test: impl Fn(&mut Card)) {
    for &engine in Engine::BUILT {
        println!("on {engine:?}");
        let bench = Bench::new(engine, sizes).unwrap();
        let options = Options { traffic: Traffic::Paused, ..Options::default() };
        let mut card = Card { driver: Some(Driver::open(bench.bus(), options).unwrap()), bench };
        card.configure(text);
        test(&mut card);
    }
}

pub fn on_each_card(text: &str, test: impl Fn(&mut Card)) {
    on_cards_of(Sizes::SMALL, text, test);
}

impl Card {
    pub fn driver(&mut self) -> &mut Driver<BenchBus> {
        self.driver.as_mut().unwrap()
    }

    pub fn configure(&mut self, text: &str) {
        let config = Config::parse(text, Path::new("heddle.toml")).unwrap();
        self.driver().configure(&config).unwrap();
    }

    /// Sends frames at line rate. Returns each one's fate, and what left in its place.
    pub fn play(&self, port: PortId, frames: &[Vec<u8>]) -> Vec<(Fate, Left)> {
        frames.iter().for_each(|frame| self.bench.send(port, frame));
        self.bench.settle();
        let outcome = || {
            self.bench.take_outcome(|outcome| {
                (outcome.fate, outcome.egress.zip(outcome.output.map(Vec::from)))
            })
        };
        let outcomes = Vec::from_iter(iter::from_fn(outcome));
        assert_eq!(outcomes.len(), frames.len());
        outcomes
    }

    /// The fate of one frame, which leaves as it came if it is forwarded.
    #[track_caller]
    pub fn fate(&self, port: PortId, frame: &[u8]) -> Fate {
        let (fate, left) = self.play(port, &[frame.into()]).remove(0);
        if fate == Fate::Forwarded {
            assert_eq!(left, Some((port.other(), frame.into())));
        } else {
            assert_eq!(left.is_some(), fate.leaves());
        }
        fate
    }

    /// Asserts the fate of each frame.
    #[track_caller]
    pub fn expect(&self, cases: &[(PortId, Vec<u8>, Fate)]) {
        for (case, (port, frame, fate)) in cases.iter().enumerate() {
            assert_eq!(self.fate(*port, frame), *fate, "case {case}");
        }
    }
}
