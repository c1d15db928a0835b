//! What tests read from a rig's counters.

use std::collections::BTreeMap;

use heddle_abi::{Class, Counter, Fate, PortId, Register};
use heddle_driver::CounterId;

use super::Rig;

impl Rig {
    /// Passes a frame, and returns the class whose counter took it.
    pub fn class_of(&self, frame: &[u8]) -> Class {
        let count = |&class| self.bench.class_counter(PortId::Host, class);
        let before: Vec<_> = Class::ALL.iter().map(count).collect();
        self.pass(frame);
        let risen = Class::ALL.iter().zip(before).filter(|(class, before)| count(class) > *before);
        match risen.collect::<Vec<_>>()[..] {
            [(&class, _)] => class,
            ref classes => panic!("one frame was counted as {classes:?}"),
        }
    }

    /// A counter's sum over both ports.
    pub fn total(&self, counter: Counter) -> u64 {
        PortId::ALL.map(|port| self.bench.counter(port, counter)).iter().sum()
    }

    /// The frames of both ports that met a fate.
    pub fn total_of(&self, fate: Fate) -> u64 {
        PortId::ALL.map(|port| self.bench.fate_counter(port, fate)).iter().sum()
    }

    /// Every counter, by port and name.
    pub fn counters(&self) -> BTreeMap<(PortId, String), u64> {
        let of_port = |port| {
            let read =
                move |id: CounterId| ((port, id.name()), self.bench.register(id.offset(port)));
            CounterId::all().map(read)
        };
        PortId::ALL.into_iter().flat_map(of_port).collect()
    }

    /// Settles, and checks that every frame was sent or counted as dropped, and every cell freed.
    pub fn assert_balanced(&self) {
        use Counter::*;
        self.bench.settle();
        let mut passed = 0;
        for port in PortId::ALL {
            let sum = |counters: &[Counter]| -> u64 {
                counters.iter().map(|&counter| self.bench.counter(port, counter)).sum()
            };
            let classes = |takes: fn(Class) -> bool| -> u64 {
                let taken = Class::ALL.iter().filter(|&&class| takes(class));
                taken.map(|&class| self.bench.class_counter(port, class)).sum()
            };
            let fates = |leaves| -> u64 {
                let taken = Fate::ALL.iter().filter(|fate| fate.leaves() == leaves);
                taken.map(|&fate| self.bench.fate_counter(port, fate)).sum()
            };
            let (judged, left) = (sum(&[RxPacketsPhy]) - sum(&[RxOverruns]), fates(true));
            assert_eq!(judged, left + fates(false), "{port:?}: fates");
            assert_eq!(judged, classes(|_| true), "{port:?}: classes");
            assert_eq!(classes(Class::is_roce), sum(&[FlowHits, FlowMisses, RxIcrcErrors]));
            assert_eq!(self.bench.register(Register::cells(port).offset()), 0, "{port:?}: cells");
            passed += left + sum(&[TxPauseCtrlPhy, NpCnpSent, TxNeighbourAnswers, TxInjected]);
        }
        assert_eq!(self.total(TxPacketsPhy), passed, "out is not what passed and what was made");
    }
}
