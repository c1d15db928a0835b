//! Memory that the host shares with the card.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{mem, slice};

use heddle_abi::rings::ALIGNMENT;
use heddle_abi::{Iova, Line};
use memmap2::{MmapMut, MmapRaw};

type Words = [AtomicU64; 8];

/// A mapping that the card reaches, from which a bus hands out memory.
pub struct Pages {
    map: Arc<MmapRaw>,
    iova: Iova,
    lines_taken: usize,
}

impl Pages {
    /// Takes over a writable, page-aligned mapping whose first byte has the address `iova`.
    pub fn new(map: MmapRaw, iova: Iova) -> Self {
        assert!(map.as_ptr().cast::<Words>().is_aligned());
        Self { map: Arc::new(map), iova, lines_taken: 0 }
    }

    /// The most lines that can still be taken.
    pub fn lines_left(&self) -> usize {
        (self.map.len() / Line::BYTES).saturating_sub(self.lines_taken)
    }

    /// Takes the next lines, from the start of a page. Panics if there are too few.
    pub fn take(&mut self, lines: usize) -> DmaMemory {
        assert!(lines <= self.lines_left());
        let first = self.lines_taken;
        self.lines_taken += lines.next_multiple_of(ALIGNMENT / Line::BYTES);
        let iova = Iova(self.iova.0 + (first * Line::BYTES) as u64);
        DmaMemory { map: self.map.clone(), first, lines, loans: Arc::default(), iova }
    }
}

/// Lines that the card reaches at [`Self::iova`]. Clones share them.
///
/// The card writes at any time, so every access to a line is atomic. Loads acquire and stores
/// release, which orders lines with the indices that cover them.
///
/// The driver may divide memory that nobody has used into buffers, and lend those out as bytes.
/// While a buffer is on loan, its lines load as zero and ignore stores.
#[derive(Clone)]
pub struct DmaMemory {
    map: Arc<MmapRaw>,
    /// Its lines within `map`, which only its clones share.
    first: usize,
    lines: usize,
    /// The first use settles this for good, so no unchecked access can overlap a loan.
    loans: Arc<OnceLock<Option<Loans>>>,
    iova: Iova,
}

/// Which buffers are on loan.
struct Loans {
    buffer_lines: usize,
    is_lent: Box<[Mutex<bool>]>,
}

impl Loans {
    fn lock(&self, buffer: usize) -> MutexGuard<'_, bool> {
        self.is_lent[buffer].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DmaMemory {
    /// Zeroed memory for a card in this process, which reaches it at `iova`.
    pub fn new(lines: usize, iova: Iova) -> Self {
        let map = MmapMut::map_anon(lines * Line::BYTES).expect("out of memory");
        Pages::new(map.into(), iova).take(lines)
    }

    /// The card's address for the first line.
    pub fn iova(&self) -> Iova {
        self.iova
    }

    /// The host's address for the first line.
    pub fn host_address(&self) -> usize {
        self.words().as_ptr().addr()
    }

    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// Reads a line. Each of its words is read whole.
    #[inline]
    pub fn load(&self, index: usize) -> Line {
        let load = |word: &AtomicU64| u64::from_le(word.load(Ordering::Acquire));
        self.unless_lent(index, |words| Line(words.each_ref().map(load)))
    }

    /// Writes a line.
    #[inline(always)]
    pub fn store(&self, index: usize, line: &Line) {
        let values = line.0;
        self.unless_lent(index, move |words| {
            for (word, value) in words.iter().zip(values) {
                word.store(value.to_le(), Ordering::Release);
            }
        });
    }

    #[inline(always)]
    #[allow(unsafe_code, reason = "the memory is a mapping")]
    fn words(&self) -> &[Words] {
        // SAFETY: `Pages` has checked that these lines are aligned and within the mapping, which
        // lives as long as `self`. Any bytes are valid atomics, whoever else writes them.
        unsafe {
            slice::from_raw_parts(self.map.as_ptr().cast::<Words>().add(self.first), self.lines)
        }
    }

    #[inline(always)]
    fn unless_lent<T: Default>(&self, index: usize, access: impl FnOnce(&Words) -> T) -> T {
        match self.loans.get() {
            Some(None) => access(&self.words()[index]),
            _ => self.under_lock(index, access),
        }
    }

    /// Out of line, so that a ring's line goes from registers straight to memory.
    #[cold]
    fn under_lock<T: Default>(&self, index: usize, access: impl FnOnce(&Words) -> T) -> T {
        let loans = self.loans.get_or_init(|| None).as_ref();
        let is_lent = loans.map(|loans| loans.lock(index / loans.buffer_lines));
        if is_lent.as_deref() == Some(&true) { T::default() } else { access(&self.words()[index]) }
    }
}

/// DMA memory as buffers of one size.
pub(crate) struct DmaBuffers(DmaMemory);

impl DmaBuffers {
    /// Divides memory into buffers, unless it has been used.
    pub fn divide(memory: DmaMemory, buffer_lines: usize) -> Option<Self> {
        let is_lent = (0..memory.lines().div_ceil(buffer_lines)).map(|_| Mutex::default());
        memory.loans.set(Some(Loans { buffer_lines, is_lent: is_lent.collect() })).ok()?;
        Some(Self(memory))
    }

    /// Lends a buffer, unless it is on loan.
    pub fn lend(&self, buffer: usize) -> Option<Loan> {
        let was_lent = mem::replace(&mut *self.loans().lock(buffer), true);
        (!was_lent).then(|| Loan { buffers: Self(self.0.clone()), buffer })
    }

    /// Whether a loan is of one of these buffers.
    pub fn has_lent(&self, loan: &Loan) -> bool {
        Arc::ptr_eq(&self.0.loans, &loan.buffers.0.loans)
    }

    fn loans(&self) -> &Loans {
        self.0.loans.get().and_then(Option::as_ref).expect("`divide` has set it")
    }
}

/// The bytes of one buffer, to which nothing else in this process has access. It keeps them
/// allocated, even after the bus has unmapped them.
pub(crate) struct Loan {
    buffers: DmaBuffers,
    buffer: usize,
}

impl Loan {
    pub fn buffer(&self) -> usize {
        self.buffer
    }

    fn lines(&self) -> &[Words] {
        let count = self.buffers.loans().buffer_lines;
        &self.buffers.0.words()[self.buffer * count..][..count]
    }
}

#[allow(unsafe_code, reason = "a frame is read where the card wrote it")]
impl Deref for Loan {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let lines = self.lines();
        // SAFETY: these are the bytes of `lines`, which are initialised, have no padding and live
        // as long as `self`. Nothing in the process writes them meanwhile: a buffer has one loan
        // at a time, and `under_lock` touches a line only while it holds the lock under which
        // loans begin and end. No number that the card sends can change that.
        unsafe { slice::from_raw_parts(lines.as_ptr().cast(), size_of_val(lines)) }
    }
}

#[allow(unsafe_code, reason = "a frame is written where the card reads it")]
impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut [u8] {
        let lines = self.lines();
        // SAFETY: as for `deref`, and `&mut self` excludes this loan's other views. Atomics may be
        // written through a shared reference, and any bytes are a valid `AtomicU64`.
        unsafe { slice::from_raw_parts_mut(lines.as_ptr().cast_mut().cast(), size_of_val(lines)) }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        *self.buffers.loans().lock(self.buffer) = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONES: Line = Line([u64::MAX; 8]);

    #[test]
    fn a_loan_excludes_every_other_access() {
        let memory = DmaMemory::new(4, Iova(0));
        let buffers = DmaBuffers::divide(memory.clone(), 2).unwrap();
        memory.store(2, &Line([0x0201, 0, 0, 0, 0, 0, 0, 0]));
        let mut loan = buffers.lend(1).unwrap();
        assert!(buffers.lend(1).is_none());
        (0..4).for_each(|line| memory.store(line, &ONES));
        assert_eq!((&loan[..3], loan.len()), (&[1, 2, 0][..], 128));
        assert_eq!([1, 2].map(|line| memory.load(line)), [ONES, Line::default()]);

        loan[64] = 7;
        drop(loan);
        assert_eq!(memory.load(3).0[0], 7);
        assert!(buffers.lend(1).is_some());
    }

    #[test]
    fn pages_are_handed_out_once_and_aligned() {
        let map = MmapMut::map_anon(3 * ALIGNMENT).unwrap();
        let mut pages = Pages::new(map.into(), Iova(0x8000));
        let [first, second] = [1, 65].map(|lines| pages.take(lines));
        assert_eq!((second.iova(), pages.lines_left()), (Iova(0x9000), 0));
        assert_eq!(second.host_address() - first.host_address(), ALIGNMENT);
    }

    #[test]
    fn memory_is_divided_only_before_its_first_use() {
        let [used, divided] = [(); 2].map(|()| DmaMemory::new(4, Iova(0)));
        used.load(0);
        assert!(DmaBuffers::divide(used, 2).is_none());
        assert!(DmaBuffers::divide(divided.clone(), 2).is_some());
        assert!(DmaBuffers::divide(divided, 4).is_none());
    }
}
