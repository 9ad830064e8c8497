//! Stores that leave some lanes or the cache alone, and prefetching.

use super::*;

/// Stores the lanes that are true in `mask`.
#[inline(always)]
pub fn store_masked<S: Simd>(place: &mut Lanes, mask: Mask<S>, value: Ints<S>) {
    let simd = value.simd;
    // The reference covers all 16 lanes.
    short_cut!(simd, as_avx512, _mm512_mask_storeu_epi32(place.0.as_mut_ptr(), mask_bits(mask), zmm(value)));
    *place = mask.select(value, place.ints(simd)).into();
}

/// Writes whole cache lines straight to memory, without first reading them into the cache.
pub struct Streaming(());

impl Streaming {
    /// Gives `write` a way to stream. All that it stored is in order with later accesses when this returns or
    /// unwinds.
    #[inline(always)]
    pub fn scope<R>(write: impl FnOnce(&Streaming) -> R) -> R {
        write(&Streaming(()))
    }

    /// Stores a vector, past the cache if it is aligned.
    ///
    /// # Safety
    /// Nothing may touch `place` again before the scope ends.
    #[inline(always)]
    pub unsafe fn store<S: Simd>(&self, place: &mut [[u8; 4]; LANES], value: Ints<S>) {
        if place.as_ptr().addr().is_multiple_of(64) {
            // The reference covers the 64 bytes, which are aligned.
            short_cut!(value.simd, as_avx512, _mm512_stream_si512(place.as_mut_ptr().cast(), zmm(value)));
            short_cut!(value.simd, as_avx2, {
                _mm256_stream_si256(place.as_mut_ptr().cast(), ymm(value)[0]);
                _mm256_stream_si256(place.as_mut_ptr().add(8).cast(), ymm(value)[1]);
            });
        }
        *place = bytemuck::cast(value.to_array());
    }
}

impl Drop for Streaming {
    #[inline(always)]
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has this instruction.
        unsafe {
            _mm_sfence();
        }
        #[cfg(test)]
        tests::FENCE_COUNT.set(tests::FENCE_COUNT.get() + 1);
    }
}

/// Asks for the cache line of `values[index]` ahead of its use. Any index is harmless.
#[inline(always)]
#[allow(unused_variables, reason = "only x86 has a stable prefetch")]
pub fn prefetch<T>(values: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever its address.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast());
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    thread_local! {
        pub static FENCE_COUNT: Cell<u32> = const { Cell::new(0) };
    }

    #[test]
    fn a_scope_ends_with_a_fence_when_it_returns_and_when_it_unwinds() {
        Streaming::scope(|_| assert_eq!(FENCE_COUNT.get(), 0));
        assert_eq!(FENCE_COUNT.get(), 1);
        assert!(std::panic::catch_unwind(|| Streaming::scope(|_| panic!("a failing pass"))).is_err());
        assert_eq!(FENCE_COUNT.get(), 2);
    }
}
