//! Vectors of 16 lanes, in registers and in memory.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};

/// The number of lanes in a vector.
pub const LANES: usize = 16;

/// 16 floats.
pub type Floats<S> = f32x16<S>;
/// 16 integers, or the bits of 16 values of any type.
pub type Ints<S> = i32x16<S>;
/// 16 booleans.
pub type Mask<S> = mask32x16<S>;

/// One vector in memory, on a cache line of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [i32; LANES]);

impl Lanes {
    /// Each lane's own index.
    pub const INDEX: Lanes = Lanes([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

    /// Loads the lanes as integers.
    #[inline(always)]
    pub fn ints<S: Simd>(&self, simd: S) -> Ints<S> {
        Ints::load_array_ref(simd, &self.0)
    }

    /// Loads the lanes as floats.
    #[inline(always)]
    pub fn floats<S: Simd>(&self, simd: S) -> Floats<S> {
        self.ints(simd).bitcast()
    }

    /// One lane as a float.
    #[inline(always)]
    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane] as u32)
    }
}

impl<S: Simd> From<Ints<S>> for Lanes {
    #[inline(always)]
    fn from(value: Ints<S>) -> Lanes {
        Lanes(value.to_array())
    }
}

impl<S: Simd> From<Floats<S>> for Lanes {
    #[inline(always)]
    fn from(value: Floats<S>) -> Lanes {
        bits(value).into()
    }
}

/// Views vectors as one run of lanes.
#[inline(always)]
pub fn flat(vectors: &[Lanes]) -> &[i32] {
    bytemuck::cast_slice(vectors)
}

/// Views vectors as one run of lanes.
#[inline(always)]
pub fn flat_mut(vectors: &mut [Lanes]) -> &mut [i32] {
    bytemuck::cast_slice_mut(vectors)
}

/// Loads the 16 values that start at `at`.
#[inline(always)]
pub fn load_at<S: Simd>(simd: S, values: &[i32], at: usize) -> Ints<S> {
    Ints::from_slice(simd, &values[at..at + LANES])
}

/// Stores 16 values, starting at `at`.
#[inline(always)]
pub fn store_at<S: Simd>(values: &mut [i32], at: usize, vector: Ints<S>) {
    vector.store_slice(&mut values[at..at + LANES]);
}

/// The same float in all lanes.
#[inline(always)]
pub fn floats<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::splat(simd, value)
}

/// The same integer in all lanes.
#[inline(always)]
pub fn ints<S: Simd>(simd: S, value: i32) -> Ints<S> {
    Ints::splat(simd, value)
}

/// The bits of floats.
#[inline(always)]
pub fn bits<S: Simd>(value: Floats<S>) -> Ints<S> {
    value.bitcast()
}

/// The floats that have these bits.
#[inline(always)]
pub fn from_bits<S: Simd>(value: Ints<S>) -> Floats<S> {
    value.bitcast()
}

/// The same bits as unsigned integers.
#[inline(always)]
pub fn unsigned<S: Simd>(value: Ints<S>) -> u32x16<S> {
    value.bitcast()
}

/// Converts integers to floats.
#[inline(always)]
pub fn to_floats<S: Simd>(value: Ints<S>) -> Floats<S> {
    value.to_float()
}

/// Converts floats to integers, rounding towards zero. Out of range, the result depends on the instruction set.
#[inline(always)]
pub fn truncate<S: Simd>(value: Floats<S>) -> Ints<S> {
    value.to_int()
}

/// Limits values to a range. NaN gives `low`.
#[inline(always)]
pub fn limit<S: Simd>(value: Floats<S>, low: f32, high: f32) -> Floats<S> {
    // x86's maximum gives its second operand for NaN.
    #[cfg(target_arch = "x86_64")]
    if value.simd.level().as_avx2().is_some() {
        return value.max(low).min(high);
    }
    value.simd_gt(low).select(value, floats(value.simd, low)).min(high)
}

/// One bit for each lane of a mask.
#[inline(always)]
pub fn mask_bits<S: Simd>(mask: Mask<S>) -> u16 {
    mask.to_bitmask() as u16
}

/// The mask whose lanes are these bits.
#[inline(always)]
pub fn mask_of<S: Simd>(simd: S, bits: u16) -> Mask<S> {
    Mask::from_bitmask(simd, bits.into())
}

/// The bits of the first `count` lanes.
#[inline(always)]
pub fn first_lanes(count: usize) -> u16 {
    ((1u32 << count.min(LANES)) - 1) as u16
}

/// The indices of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % LANES);
        bits &= bits.wrapping_sub(1);
        lane
    })
}
