//! Commands as no driver would write them.

use heddle_abi::policy::{Counts, Edition, POLICY_ENTRIES};
use heddle_abi::rings::{Envelope, Operation};
use heddle_abi::spray::PATHS;
use heddle_abi::{Command, Fault, FlowId, Layout, Line, Section, Sizes};
use rand::Rng;

use crate::card::support::random::Dice;
use crate::card::support::{Rig, Twins, soaking};

/// A command with junk in every bit that it does not use, and now and then a bad one.
fn raw_command(dice: &mut Dice, sizes: &Sizes) -> Line {
    let commands = &Operation::ALL[1..=Operation::CommitPolicy as usize];
    let operation = dice.pick(&[commands, &[Operation::ReadPairs, Operation::ReadPaths]].concat());
    let entries = match operation {
        Operation::ReadPairs => sizes.pairs(),
        Operation::ReadPaths => sizes.pairs() * PATHS,
        _ if operation >= Operation::WritePolicyValue => POLICY_ENTRIES,
        _ => sizes.table_slots(),
    };
    let writes = format!("{operation:?}").starts_with("Write");
    let count = if writes { 1 } else { dice.below(12) };
    let index = if dice.one_in(4) { entries - count } else { dice.below(entries - count) };
    let mut envelope = Envelope { operation, index: index as u32, count: count as u32 };
    let mut unknown_operation = 0;
    match dice.below(200) {
        0 => envelope.index = (entries - count + 1) as u32,
        1 => envelope.index |= 1 << dice.below(24),
        2 => envelope.count ^= 1 << dice.below(24),
        3 => (envelope.index, envelope.count) = (0xFF_FFFF, 1),
        4 => {
            (envelope.operation, unknown_operation) =
                (Operation::Invalid, dice.pick(&[0, 11, 12, 15]))
        }
        _ => {}
    }
    let mut line = Line(dice.0.random());
    if operation == Operation::WriteRecord {
        // An enumeration's spare codes mean nothing, so the two need not keep them alike.
        line = Command::WriteRecord { flow: FlowId(0), record: dice.any() }.encode();
    } else if operation == Operation::CommitPolicy && !dice.one_in(50) {
        // A commit takes long for each entry.
        let counts = [(); Section::ALL.len()].map(|()| dice.below(3) as u8);
        let counts = Counts::from_fn(|section| counts[section as usize]);
        line = Command::CommitPolicy { edition: Edition { counts, ..dice.any() } }.encode();
    }
    let unused = dice.0.random::<u64>() << <Envelope as heddle_abi::layout::Field>::BITS;
    line.0[0] = envelope.to_word() | unknown_operation | unused;
    line
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn raw_commands_good_and_bad() {
    for (seed, sizes) in [(1, Sizes::SMALL), (2, Sizes::FULL)] {
        let (mut twins, mut dice, mut faults) = (Twins::new(sizes), Dice::new(seed), 0);
        for _ in 0..if soaking() { 5000 } else { 60 } {
            let commands: Vec<_> =
                (0..dice.below(60)).map(|_| raw_command(&mut dice, &sizes)).collect();
            // A read of half the full table is a test of its own.
            let short = |line: &Line| {
                !(1024..=sizes.table_slots() as u32).contains(&Envelope::unpack(line).count)
            };
            twins.set_conditions(dice.conditions());
            if twins.run_lines(&commands.into_iter().filter(short).collect::<Vec<_>>())
                != Fault::Absent
            {
                faults += 1;
                twins.both(Rig::restart);
            }
        }
        assert!(faults > 10, "only {faults} bad commands were tried");
    }
}
