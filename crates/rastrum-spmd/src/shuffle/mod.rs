//! The operations that `fearless_simd` lacks: table look-ups, gathers and fixed-point products.
//!
//! Each has a portable body that defines its result, and a short cut where an instruction set has a better way.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x4};

use crate::*;

/// Returns `$body` if `$simd` has the instruction set that `$test` looks for.
macro_rules! short_cut {
    ($simd:expr, $test:ident, $body:expr) => {
        #[cfg(not(target_arch = "x86_64"))]
        let _ = $simd;
        #[cfg(target_arch = "x86_64")]
        if $simd.level().$test().is_some() {
            // SAFETY: the token proves that the processor has the instructions. Bodies that touch memory say why
            // they stay in bounds.
            return unsafe { $body };
        }
    };
}

/// Returns `$body` if `$simd` has AVX2 and nothing better.
macro_rules! narrow_cut {
    ($simd:expr, $body:expr) => {
        if !is_wide($simd) {
            short_cut!($simd, as_avx2, $body);
        }
    };
}

// After the macros, which they use.
mod gathers;
mod packing;
mod stores;

pub use gathers::*;
pub use packing::*;
pub use stores::*;

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn zmm<S: Simd>(value: Ints<S>) -> __m512i {
    // SAFETY: both types are 64 plain bytes.
    unsafe { std::mem::transmute(value.to_array()) }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn from_zmm<S: Simd>(simd: S, value: __m512i) -> Ints<S> {
    // SAFETY: both types are 64 plain bytes.
    Ints::load_array(simd, unsafe { std::mem::transmute::<__m512i, [i32; LANES]>(value) })
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn ymm<S: Simd>(value: Ints<S>) -> [__m256i; 2] {
    bytemuck::cast(value.to_array())
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn from_ymm<S: Simd>(simd: S, value: [__m256i; 2]) -> Ints<S> {
    Ints::load_array(simd, bytemuck::cast(value))
}

/// Lane `n` of the result is `table[index[n] % 16]`.
#[inline(always)]
pub fn permute<S: Simd>(table: Ints<S>, index: Ints<S>) -> Ints<S> {
    let simd = index.simd;
    short_cut!(simd, as_avx512, from_zmm(simd, _mm512_permutexvar_epi32(zmm(index), zmm(table))));
    short_cut!(simd, as_avx2, {
        let ([low, high], [first, second]) = (ymm(table), ymm(index));
        let low = from_ymm(simd, [_mm256_permutevar8x32_epi32(low, first), _mm256_permutevar8x32_epi32(low, second)]);
        let high =
            from_ymm(simd, [_mm256_permutevar8x32_epi32(high, first), _mm256_permutevar8x32_epi32(high, second)]);
        (index << 28u32).simd_lt(0).select(high, low)
    });
    table.swizzle_dyn(((index & 15) * 0x0404_0404 + 0x0302_0100).to_bytes())
}

/// Whether a vector fits one of the processor's registers.
#[inline(always)]
#[allow(unused_variables, reason = "only x86 has such registers")]
pub(crate) fn is_wide<S: Simd>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Transposes each 4×4 matrix that four vectors form in a group of four lanes.
#[inline(always)]
fn transpose_blocks<S: Simd>(rows: [Ints<S>; 4]) -> [Ints<S>; 4] {
    let simd = rows[0].simd;
    short_cut!(simd, as_avx512, {
        let [a, b, c, d] = [zmm(rows[0]), zmm(rows[1]), zmm(rows[2]), zmm(rows[3])];
        let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        [
            from_zmm(simd, _mm512_unpacklo_epi64(ab_low, cd_low)),
            from_zmm(simd, _mm512_unpackhi_epi64(ab_low, cd_low)),
            from_zmm(simd, _mm512_unpacklo_epi64(ab_high, cd_high)),
            from_zmm(simd, _mm512_unpackhi_epi64(ab_high, cd_high)),
        ]
    });
    short_cut!(simd, as_avx2, {
        let [a, b, c, d] = [ymm(rows[0]), ymm(rows[1]), ymm(rows[2]), ymm(rows[3])];
        let mut out = [a; 4];
        for k in 0..2 {
            let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a[k], b[k]), _mm256_unpackhi_epi32(a[k], b[k]));
            let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c[k], d[k]), _mm256_unpackhi_epi32(c[k], d[k]));
            out[0][k] = _mm256_unpacklo_epi64(ab_low, cd_low);
            out[1][k] = _mm256_unpackhi_epi64(ab_low, cd_low);
            out[2][k] = _mm256_unpacklo_epi64(ab_high, cd_high);
            out[3][k] = _mm256_unpackhi_epi64(ab_high, cd_high);
        }
        [from_ymm(simd, out[0]), from_ymm(simd, out[1]), from_ymm(simd, out[2]), from_ymm(simd, out[3])]
    });
    let mut out = rows;
    for (k, vector) in out.iter_mut().enumerate() {
        for lane in 0..LANES {
            vector[lane] = rows[lane % 4][lane / 4 * 4 + k];
        }
    }
    out
}

/// Turns four 4×4 blocks of pixels that lie side by side into four rows of 16 pixels, and back.
#[inline(always)]
pub fn blocks_to_rows<S: Simd>([a, b, c, d]: [Ints<S>; 4]) -> [Ints<S>; 4] {
    let ([a0, a1, a2, a3], [b0, b1, b2, b3]) = (quarters(a), quarters(b));
    let ([c0, c1, c2, c3], [d0, d1, d2, d3]) = (quarters(c), quarters(d));
    [
        a0.combine(b0).combine(c0.combine(d0)),
        a1.combine(b1).combine(c1.combine(d1)),
        a2.combine(b2).combine(c2.combine(d2)),
        a3.combine(b3).combine(c3.combine(d3)),
    ]
}

#[inline(always)]
fn quarters<S: Simd>(vector: Ints<S>) -> [i32x4<S>; 4] {
    let (low, high) = vector.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a, b, c, d]
}

/// Multiplies pairs of signed 16-bit fractions: each half of a lane is `round(a × b / 32768)`.
#[inline(always)]
pub fn multiply_fractions<S: Simd>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    let simd = a.simd;
    short_cut!(simd, as_avx512, from_zmm(simd, _mm512_mulhrs_epi16(zmm(a), zmm(b))));
    short_cut!(simd, as_avx2, {
        let (a, b) = (ymm(a), ymm(b));
        from_ymm(simd, [_mm256_mulhrs_epi16(a[0], b[0]), _mm256_mulhrs_epi16(a[1], b[1])])
    });
    let (mut a, b) = (halves(a).to_array(), halves(b).to_array());
    for (a, b) in a.iter_mut().zip(b) {
        *a = ((i32::from(*a) * i32::from(b) + 0x4000) >> 15) as i16;
    }
    i16x32::load_array(simd, a).bitcast()
}

/// The same bits as 16-bit integers.
#[inline(always)]
pub fn halves<S: Simd>(value: Ints<S>) -> i16x32<S> {
    value.bitcast()
}

/// 1 / √x to 11 bits or more. The low bits differ between instruction sets.
#[inline(always)]
pub fn estimate_inverse_sqrt<S: Simd>(x: Floats<S>) -> Floats<S> {
    let simd = x.simd;
    short_cut!(simd, as_avx512, {
        from_bits(from_zmm(simd, _mm512_castps_si512(_mm512_rsqrt14_ps(_mm512_castsi512_ps(zmm(bits(x)))))))
    });
    short_cut!(simd, as_avx2, {
        let [low, high]: [__m256; 2] = bytemuck::cast(x.to_array());
        Floats::load_array(simd, bytemuck::cast([_mm256_rsqrt_ps(low), _mm256_rsqrt_ps(high)]))
    });
    floats(simd, 1.0) / x.sqrt()
}
