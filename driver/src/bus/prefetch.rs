//! A hint to the processor's cache.

/// Starts to bring a value into the processor's cache, and does not wait for it.
#[inline(always)]
#[allow(unsafe_code, reason = "stable Rust has no portable prefetch")]
pub(crate) fn prefetch<T: Copy>(value: &T) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program sees.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(*value);
}
