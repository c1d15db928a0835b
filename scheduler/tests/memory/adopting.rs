//! An application's own memory, and finding a region by address.

use std::ops::{Deref, DerefMut};

use heddle_scheduler::memory::Buffer;

use crate::{MIB, Nic};

#[test]
fn a_vector_is_registered_in_place_for_the_life_of_its_buffer() {
    let nic = Nic::default();
    let (pool, vector) = (nic.pool(0), vec![3; 5000]);
    let address = vector.as_ptr().addr();
    let buffer = pool.adopt(vector).unwrap();
    assert!(buffer.address() == address && buffer[..] == [3; 5000] && nic.reaches(&buffer));
    let region = pool.region_of(address + 4999, 1).unwrap();
    assert_eq!((region.address, region.bytes), (address, 5000));
    assert_eq!([5001, usize::MAX].map(|bytes| pool.region_of(address, bytes)), [None; 2]);
    drop(buffer);
    assert_eq!((nic.bytes(), pool.region_of(address, 1)), (0, None));
    assert!(nic.reaches(&pool.adopt(Vec::new()).unwrap()));
}

/// A buffer without its header.
struct Payload(Buffer);

impl Deref for Payload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[16..]
    }
}

impl DerefMut for Payload {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0[16..]
    }
}

#[test]
fn memory_within_a_region_is_not_registered_again() {
    let nic = Nic::default();
    let (pool, other) = (nic.pool(MIB), nic.pool(0));
    let payload = || Payload(pool.get(1024).unwrap());
    let buffer = pool.adopt(payload()).unwrap();
    assert!(buffer.len() == 1008 && nic.reaches(&buffer) && nic.registrations() == 1);
    assert!(other.adopt(payload()).unwrap().is_of(&other) && nic.registrations() == 2);
    assert_eq!(pool.statistics().held_bytes, 1024);
    drop(buffer);
    assert_eq!(pool.statistics().held_bytes, 0);
}

/// Its bytes lie within itself, and it gives other ones each time.
struct Fickle {
    bytes: [u8; 100],
    asked: usize,
    nic: Nic,
}

impl Deref for Fickle {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &[]
    }
}

impl DerefMut for Fickle {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.asked += 1;
        &mut self.bytes[10 * self.asked..]
    }
}

impl Drop for Fickle {
    fn drop(&mut self) {
        assert_eq!(
            (self.asked, self.nic.bytes()),
            (1, 0),
            "it is asked once, and deregistered first"
        );
        assert_eq!(self.bytes[9..11], [0, 5]);
    }
}

#[test]
fn an_owner_that_changes_its_answer_changes_nothing() {
    let nic = Nic::default();
    let fickle = Fickle { bytes: [0; 100], asked: 0, nic: nic.clone() };
    let mut moved = Box::new(nic.pool(0).adopt(fickle).unwrap());
    moved.fill(5);
    assert!(moved[..] == [5; 90] && nic.reaches(&moved));
}

#[test]
fn an_applications_region_is_listed_while_it_lives() {
    let pool = Nic::default().pool(0);
    let sizes = || Vec::from_iter(pool.listings().iter().map(|listing| listing.bytes));
    let buffer = pool.adopt(vec![0u8; 5000]).unwrap();
    assert_eq!(sizes(), [5000]);
    drop(buffer);
    assert!(sizes().is_empty());
}
