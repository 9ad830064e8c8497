//! The lane operations of shaders, on the bits of their values. Compiled and interpreted shaders both call these.
//!
//! `mul_add`, `mul_sub`, `neg_mul_add` and the `fast_` ones round differently on different instruction sets. For
//! numbers, the rest give the same bits everywhere.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, TAU};

use fearless_simd::u32x16;

use crate::shuffle::estimate_inverse_sqrt;
use crate::*;

macro_rules! float_ops {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<S: Simd>($($argument: Ints<S>),*) -> Ints<S> {
            $(let $argument = from_bits($argument);)*
            Bytes::bitcast($body)
        }
    )*};
}

macro_rules! int_ops {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<S: Simd>($($argument: Ints<S>),*) -> Ints<S> {
            Bytes::bitcast($body)
        }
    )*};
}

float_ops! {
    /// `a + b`
    add(a, b) { a + b }
    /// `a - b`
    sub(a, b) { a - b }
    /// `a × b`
    mul(a, b) { a * b }
    /// `a / b`
    div(a, b) { a / b }
    /// `a × b + c`
    mul_add(a, b, c) { a.mul_add(b, c) }
    /// `a × b - c`
    mul_sub(a, b, c) { a.mul_sub(b, c) }
    /// `c - a × b`
    neg_mul_add(a, b, c) { (-a).mul_add(b, c) }
    /// `(a, b, c) · (d, e, f)`. As one operation it saves the interpreter four passes over memory.
    dot(a, b, c, d, e, f) { a * d + b * e + c * f }
    /// `a + (b - a) × c`
    mix(a, b, c) { a + (b - a) * c }
    /// `a + (b - a) × c`, fused.
    fast_mix(a, b, c) { (b - a).mul_add(c, a) }
    /// `(a, b, c) · (d, e, f)`, fused.
    fast_dot(a, b, c, d, e, f) { c.mul_add(f, b.mul_add(e, a * d)) }
    /// The smaller value.
    min(a, b) { a.min(b) }
    /// The larger value.
    max(a, b) { a.max(b) }
    /// `√a`
    sqrt(a) { a.sqrt() }
    /// `1 / √a`
    inverse_sqrt(a) { floats(a.simd, 1.0) / a.sqrt() }
    /// `1 / √a` to about 22 bits, by one Newton step from an estimate.
    fast_inverse_sqrt(a) {
        let estimate = estimate_inverse_sqrt(a);
        (a * estimate).mul_add(estimate, -3.0) * (estimate * -0.5)
    }
    /// Rounds down.
    floor(a) { a.floor() }
    /// Rounds up.
    ceil(a) { a.ceil() }
    /// Rounds to the nearest whole number, ties to even.
    round(a) { a.round_ties_even() }
    /// Rounds towards zero.
    trunc(a) { a.trunc() }
    /// `2ᵃ`
    exp2(a) {
        let a = limit(a, -127.0, 128.0);
        let whole = a.round_ties_even();
        let terms = [1.0, LN_2, 0.240_226_5, 0.055_503_28, 0.009_618_004, 0.001_340_027_4, 0.000_154_763];
        polynomial(a - whole, terms) * from_bits((truncate(whole) + 127) << 23u32)
    }
    /// `log₂ a`, or minus infinity if `a` is not positive.
    log2(a) {
        let exponent = (bits(a) - FRAC_1_SQRT_2.to_bits() as i32) >> 23u32;
        let mantissa = from_bits(bits(a) - (exponent << 23u32));
        let t = (mantissa - 1.0) / (mantissa + 1.0);
        let result = to_floats(exponent) + t * polynomial(t * t, [2.885_39, 0.961_798_85, 0.576_713_7, 0.431_753_37]);
        a.simd_gt(0.0).select(result, floats(a.simd, f32::NEG_INFINITY))
    }
    /// `sin a`
    sin(a) { sine_of_turns(a * (1.0 / TAU)) }
    /// `cos a`
    cos(a) { sine_of_turns(a * (1.0 / TAU) + 0.25) }
    /// `atan a`
    atan(a) {
        let steep = a.abs().simd_gt(1.0);
        let t = steep.select(floats(a.simd, 1.0) / a.abs(), a.abs());
        let terms = [
            0.999_999_94, -0.333_320_95, 0.199_713_74, -0.140_294_12, 0.099_427_31, -0.059_904_255, 0.024_556_749,
            -0.004_780_336_7,
        ];
        let angle = t * polynomial(t * t, terms);
        steep.select(floats(a.simd, FRAC_PI_2) - angle, angle).copysign(a)
    }
    /// `a == b`
    equal(a, b) { a.simd_eq(b).to_vector() }
    /// `a < b`
    less(a, b) { a.simd_lt(b).to_vector() }
    /// `a <= b`
    less_equal(a, b) { a.simd_le(b).to_vector() }
    /// The nearest `i32` towards zero.
    to_signed(a) { a.to_int_precise::<Ints<S>>() }
    /// The nearest `u32` towards zero.
    to_unsigned(a) { a.to_int_precise::<u32x16<S>>() }
}

int_ops! {
    /// `a`
    copy(a) { a }
    /// `b` where `a` is true, else `c`.
    select(a, b, c) { a.simd_lt(0).select(b, c) }
    /// `a + b`, wrapping.
    int_add(a, b) { a + b }
    /// `a - b`, wrapping.
    int_sub(a, b) { a - b }
    /// `a × b`, wrapping.
    int_mul(a, b) { a * b }
    /// `a == b`
    int_equal(a, b) { a.simd_eq(b).to_vector() }
    /// `a / b`, or `a` where that has no value.
    signed_div(a, b) { each_lane(a, b, |a, b| a.checked_div(b).unwrap_or(a)) }
    /// `a < b`
    signed_less(a, b) { a.simd_lt(b).to_vector() }
    /// `a >> b`
    signed_shift_right(a, b) { a >> (b & 31) }
    /// `a / b`, or `a` where that has no value.
    unsigned_div(a, b) { each_lane(a, b, |a, b| (a as u32 / (b as u32).max(1)) as i32) }
    /// `a < b`
    unsigned_less(a, b) { unsigned(a).simd_lt(unsigned(b)).to_vector() }
    /// `a >> b`
    unsigned_shift_right(a, b) { unsigned(a) >> unsigned(b & 31) }
    /// `a << b`
    shift_left(a, b) { a << (b & 31) }
    /// `a & b`
    and(a, b) { a & b }
    /// `a | b`
    or(a, b) { a | b }
    /// `a ^ b`
    xor(a, b) { a ^ b }
    /// The number of set bits.
    count_ones(a) { a.count_ones() }
    /// The number of clear bits above the highest set one.
    leading_zeros(a) { each_lane(a, a, |a, _| a.leading_zeros() as i32) }
    /// The bits in reverse order.
    reverse_bits(a) { a.reverse_bits() }
    /// The float nearest to an `i32`.
    from_signed(a) { to_floats(a) }
    /// The float nearest to a `u32`.
    from_unsigned(a) { unsigned(a).to_float::<Floats<S>>() }
}

#[inline(always)]
fn each_lane<S: Simd>(a: Ints<S>, b: Ints<S>, op: impl Fn(i32, i32) -> i32) -> Ints<S> {
    let mut result = a.to_array();
    for (a, b) in result.iter_mut().zip(b.to_array()) {
        *a = op(*a, b);
    }
    Ints::load_array(a.simd, result)
}

/// Terms run from the constant upwards. All polynomials here are minimax fits over the ranges that they are given.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Floats<S>, terms: [f32; N]) -> Floats<S> {
    let mut sum = floats(x.simd, terms[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum * x + terms[k];
    }
    sum
}

#[inline(always)]
fn sine_of_turns<S: Simd>(turns: Floats<S>) -> Floats<S> {
    let half_turn = turns - turns.round_ties_even();
    let quarter_turn = half_turn.abs().min(floats(turns.simd, 0.5) - half_turn.abs()).copysign(half_turn);
    quarter_turn * polynomial(quarter_turn * quarter_turn, [TAU, -41.341_682, 81.602_486, -76.581_39, 39.761_547])
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! assert_close {
        ($op:ident, $exact:expr, $range:expr) => {
            for step in 0..=2000 {
                let x = $range.start + ($range.end - $range.start) * step as f32 / 2000.0;
                let exact: f64 = $exact(f64::from(x));
                for isa in Isa::available() {
                    let found = dispatch!(isa, simd => from_bits($op(bits(floats(simd, x))))[0]);
                    let error = (f64::from(found) - exact).abs() / exact.abs().max(1.0);
                    assert!(error < 3e-6, "{}({x}) is {found} on {}, not {exact}", stringify!($op), isa.name());
                }
            }
        };
    }

    #[test]
    fn functions_match_the_standard_library() {
        assert_close!(exp2, f64::exp2, -30.0..30.0);
        assert_close!(log2, f64::log2, 1e-6..100.0);
        assert_close!(sin, f64::sin, -10.0..10.0);
        assert_close!(cos, f64::cos, -10.0..10.0);
        assert_close!(atan, f64::atan, -20.0..20.0);
        assert_close!(fast_inverse_sqrt, |x: f64| x.powf(-0.5), 1e-3..50.0);
    }
}
