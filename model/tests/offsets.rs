//! An offset inside a register is no register, as in the core.

use heddle_abi::{Counter, PortId, Register, Sizes};
use heddle_model::Card;

#[test]
fn a_misaligned_read_gives_zero() {
    let (mut card, port) = (Card::new(Sizes::SMALL), PortId::Host);
    card.receive(port, &mut vec![0; 60], false, 0);
    for offset in [Register::Identity.offset(), Counter::RxPacketsPhy.offset(port)] {
        assert_ne!(card.read(offset, 0), 0);
        assert_eq!(card.read(offset + 4, 0), 0);
    }
}

#[test]
fn a_misaligned_write_does_nothing() {
    let mut card = Card::new(Sizes::SMALL);
    card.write(Register::CommandTail.offset(), 1);
    card.write(Register::Start.offset() + 4, 0);
    assert_eq!(card.next_request(0), None);
    card.write(Register::Start.offset(), 0);
    assert!(card.next_request(0).is_some());
}
