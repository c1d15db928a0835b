//! What each BTH opcode implies.

use crate::headers::{Aeth, Deth, Reth};
use crate::layout::host_type;
use crate::{Class, Order, Transport};

/// Hands the opcode table's layout to `$emit`.
#[macro_export]
macro_rules! opcode_layouts {
    ($emit:ident) => {
        $emit! {
            /// What an opcode implies.
            struct OpcodeTraits {
                /// The class of a well-formed frame.
                class: Class,
                /// Its transport service.
                transport: Transport,
                /// What its PSN means.
                order: Order,
                /// The bytes that must follow the BTH, before any payload.
                extension_bytes: u8 = 6,
                /// An AETH follows the BTH.
                has_aeth: bool,
                /// It is a READ request. Its RETH follows the BTH, or on XRC the XRCETH.
                reads: bool,
            }
        }
    };
}
opcode_layouts!(host_type);

/// RC SEND only.
pub const RC_SEND_ONLY: u8 = 0x04;
/// RC WRITE only.
pub const RC_WRITE_ONLY: u8 = 0x0A;
/// RC READ request.
pub const RC_READ_REQUEST: u8 = 0x0C;
/// RC acknowledge.
pub const RC_ACKNOWLEDGE: u8 = 0x11;
/// UD SEND only.
pub const UD_SEND_ONLY: u8 = 0x64;
/// Congestion notification.
pub const CNP: u8 = 0x81;
/// The size of the header that leads each XRC request.
pub const XRCETH_BYTES: usize = 4;
/// The zeros behind a CNP's BTH.
pub const CNP_RESERVED: usize = 16;

const IMMEDIATE: usize = 4;
const IETH: usize = 4;
const FETH: usize = 4;
const ATOMIC_ETH: usize = 28;
const ATOMIC_ACK_ETH: usize = 8;

/// The extension bytes of an operation on RC, if RC has it.
const fn rc_extension(operation: u8) -> Option<usize> {
    Some(match operation {
        0x00..=0x02 | 0x04 | 0x07 | 0x08 | 0x0E => 0,
        0x03 | 0x05 | 0x09 => IMMEDIATE,
        0x06 | 0x0A | 0x0C | 0x1D => Reth::BYTES,
        0x0B => Reth::BYTES + IMMEDIATE,
        0x0D | 0x0F..=0x11 => Aeth::BYTES,
        0x12 => Aeth::BYTES + ATOMIC_ACK_ETH,
        0x13 | 0x14 => ATOMIC_ETH,
        0x16 | 0x17 => IETH,
        0x1C => FETH + Reth::BYTES,
        _ => return None,
    })
}

const fn describe(opcode: u8) -> OpcodeTraits {
    use Order::{Reliable, Unordered, Unreliable};
    let operation = opcode & 0x1F;
    let responds = matches!(operation, 0x0D..=0x12);
    let (class, transport, order, extension) = match (opcode, rc_extension(operation)) {
        (0x00..=0x1F, Some(bytes)) if responds => (Class::Rc, Transport::Rc, Unordered, bytes),
        (0x00..=0x1F, Some(bytes)) => (Class::Rc, Transport::Rc, Reliable, bytes),
        (0x20..=0x2B, Some(bytes)) => (Class::Uc, Transport::Uc, Unreliable, bytes),
        (0x64 | 0x65, Some(bytes)) => (Class::Ud, Transport::Ud, Unordered, Deth::BYTES + bytes),
        (0xA0..=0xBF, Some(bytes)) if responds => (Class::Xrc, Transport::Xrc, Unordered, bytes),
        (0xA0..=0xBF, Some(bytes)) => (Class::Xrc, Transport::Xrc, Reliable, XRCETH_BYTES + bytes),
        (CNP, _) => (Class::Cnp, Transport::Unknown, Unordered, CNP_RESERVED),
        _ => (Class::RoceOther, Transport::Unknown, Unordered, 0),
    };
    OpcodeTraits {
        class,
        transport,
        order,
        extension_bytes: extension as u8,
        has_aeth: responds && extension > 0,
        reads: matches!(order, Reliable) && operation == RC_READ_REQUEST,
    }
}

/// The traits of every opcode, by its value.
pub static TRAITS: [OpcodeTraits; 256] = {
    let mut table = [describe(0); 256];
    let mut opcode = 0;
    while opcode < table.len() {
        table[opcode] = describe(opcode as u8);
        opcode += 1;
    }
    table
};
