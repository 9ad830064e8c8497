//! Moving lanes together and apart.

use super::*;

/// Indices below 256 that rise by at most one from lane to lane, so that reading them needs no gather.
#[derive(Clone, Copy, Default)]
pub struct Rising {
    offsets: Lanes,
    /// What the offsets of each half count from.
    starts: [u8; 2],
}

impl Rising {
    /// Prepares them for any number of reads.
    #[inline(always)]
    pub fn new<S: Simd>(indices: Ints<S>) -> Rising {
        let (simd, [first, middle, last]) = (indices.simd, [indices[0] as u8, indices[8] as u8, indices[15] as u8]);
        // A load that starts on a cache line is twice as fast.
        let start = std::hint::select_unpredictable(first / 16 == last / 16, first / 16 * 16, first);
        narrow_cut!(simd, {
            let starts = from_ymm(simd, [_mm256_set1_epi32(first.into()), _mm256_set1_epi32(middle.into())]);
            Rising { offsets: (indices - starts).into(), starts: [first, middle] }
        });
        Rising { offsets: (indices - i32::from(start)).into(), starts: [start, middle] }
    }

    /// The values at the indices. There must be 15 more after the last that an index could name.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, values: &[i32]) -> Ints<S> {
        let (first, offsets) = (usize::from(self.starts[0]), self.offsets.ints(simd));
        narrow_cut!(simd, {
            let (low, high) =
                (ymm(load_at(simd, values, first))[0], ymm(load_at(simd, values, self.starts[1].into()))[0]);
            from_ymm(
                simd,
                [_mm256_permutevar8x32_epi32(low, ymm(offsets)[0]), _mm256_permutevar8x32_epi32(high, ymm(offsets)[1])],
            )
        });
        permute(load_at(simd, values, first), offsets)
    }
}

/// For each mask of eight lanes, a byte for each lane: where packing takes it from, and where unpacking does.
#[cfg(target_arch = "x86_64")]
static ORDERS: [[u64; 256]; 2] = {
    let (mut orders, mut k) = ([[0; 256]; 2], 0usize);
    while k < 256 * 8 {
        let (mask, lane) = (k / 8, k % 8);
        let rank = (mask & ((1 << lane) - 1)).count_ones() as u64;
        orders[0][mask] |= ((mask >> lane & 1) * lane) as u64 * (1 << (8 * rank));
        orders[1][mask] |= rank << (8 * lane);
        k += 1;
    }
    orders
};

#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx2")]
fn reorder(half: __m256i, order: u64) -> __m256i {
    _mm256_permutevar8x32_epi32(half, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(order as i64)))
}

/// Stores the lanes whose bits are set in `mask` side by side, from `at`. The rest of those 16 values get any of its lanes, or zero.
#[inline(always)]
pub fn store_packed<S: Simd>(values: &mut [i32], at: usize, mask: u16, vector: Ints<S>) {
    let (simd, place) = (vector.simd, &mut values[at..at + LANES]);
    narrow_cut!(simd, {
        let ([low, high], [first, second]) = (ymm(vector), mask.to_le_bytes());
        let halves: [[i32; 8]; 2] = bytemuck::cast([
            reorder(low, ORDERS[0][usize::from(first)]),
            reorder(high, ORDERS[0][usize::from(second)]),
        ]);
        place[..8].copy_from_slice(&halves[0]);
        place[first.count_ones() as usize..][..8].copy_from_slice(&halves[1]);
    });
    vector.compress(mask_of(simd, mask)).store_slice(place);
}

/// Moves the values from `at` to the lanes whose bits are set in `mask`. The other lanes mean nothing.
#[inline(always)]
pub fn load_packed<S: Simd>(simd: S, values: &[i32], at: usize, mask: u16) -> Ints<S> {
    let place = &values[at..at + LANES];
    narrow_cut!(simd, {
        let [first, second] = mask.to_le_bytes();
        let [low, high] = [0, first.count_ones() as usize]
            .map(|start| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&place[start..][..8])));
        from_ymm(simd, [reorder(low, ORDERS[1][usize::from(first)]), reorder(high, ORDERS[1][usize::from(second)])])
    });
    Ints::from_slice(simd, place).expand(mask_of(simd, mask))
}
