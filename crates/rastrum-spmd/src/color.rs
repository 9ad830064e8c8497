//! Colour in lanes: linear fractions for filtering and blending, sRGB bytes for images.

use std::sync::LazyLock;

use crate::shuffle::{estimate_inverse_sqrt, gather, halves, multiply_fractions};
use crate::*;

/// Full intensity as a 15-bit fraction. It is 255 × 128, so that bytes convert by a shift.
pub const ONE: i32 = 255 << 7;

/// Linear colours as 15-bit fractions, two channels in each lane.
#[derive(Clone, Copy)]
pub struct Fractions<S: Simd> {
    /// Red in the low half, blue in the high half.
    pub red_blue: Ints<S>,
    /// Green in the low half, alpha in the high half.
    pub green_alpha: Ints<S>,
}

/// The linear fraction of each sRGB byte.
pub static SRGB_TO_FRACTION: LazyLock<[u32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let x = byte as f64 / 255.0;
        let linear = if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
        (linear * f64::from(ONE)).round() as u32
    })
});

impl<S: Simd> Fractions<S> {
    /// From floats, which are limited to [0, 1].
    #[inline(always)]
    pub fn from_floats([red, green, blue, alpha]: [Floats<S>; 4]) -> Self {
        Fractions {
            red_blue: to_fraction(red) | (to_fraction(blue) << 16u32),
            green_alpha: to_fraction(green) | (to_fraction(alpha) << 16u32),
        }
    }

    /// From linear RGBA bytes.
    #[inline(always)]
    pub fn from_bytes(rgba: Ints<S>) -> Self {
        Fractions { red_blue: (rgba << 7u32) & 0x7f80_7f80, green_alpha: (rgba >> 1u32) & 0x7f80_7f80 }
    }

    /// Premultiplied, from sRGB bytes with straight alpha.
    #[inline(always)]
    pub fn from_srgb(rgba: Ints<S>) -> Self {
        let table = &*SRGB_TO_FRACTION;
        Fractions {
            red_blue: gather(table, rgba & 255) | (gather(table, (rgba >> 16u32) & 255) << 16u32),
            green_alpha: gather(table, (rgba >> 8u32) & 255) | ((rgba >> 1u32) & (ONE << 16)),
        }
        .premultiplied()
    }

    /// Channel `k` of red, green, blue and alpha, in [0, 1].
    #[inline(always)]
    pub fn channel(self, k: usize) -> Floats<S> {
        let pair = if k.is_multiple_of(2) { self.red_blue } else { self.green_alpha };
        to_floats(if k < 2 { pair & 0xffff } else { pair >> 16u32 }) * (1.0 / ONE as f32)
    }

    /// Moves towards `other`. Both halves of each lane of `weight` hold the share, out of 32768.
    #[inline(always)]
    pub fn mix(self, other: Self, weight: Ints<S>) -> Self {
        Fractions {
            red_blue: mix(self.red_blue, other.red_blue, weight),
            green_alpha: mix(self.green_alpha, other.green_alpha, weight),
        }
    }

    /// The colour multiplied by its alpha.
    #[inline(always)]
    pub fn premultiplied(self) -> Self {
        // Taking away the transparent share leaves an opaque colour exactly as it is.
        let transparency = self.alpha_weight() ^ 0x7fff_7fff;
        Fractions {
            red_blue: self.red_blue - multiply_fractions(self.red_blue, transparency),
            green_alpha: self.green_alpha - multiply_fractions(self.green_alpha, transparency & 0xffff),
        }
    }

    /// This premultiplied colour laid over `below`.
    #[inline(always)]
    pub fn over(self, below: Self) -> Self {
        let zero = ints(self.red_blue.simd, 0);
        self.plus(below.mix(Fractions { red_blue: zero, green_alpha: zero }, self.alpha_weight()))
    }

    /// The sum, limited to full intensity.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Fractions {
            red_blue: add(self.red_blue, other.red_blue),
            green_alpha: add(self.green_alpha, other.green_alpha),
        }
    }

    /// This premultiplied colour as sRGB bytes with straight alpha.
    #[inline(always)]
    pub fn to_srgb(self) -> Ints<S> {
        let simd = self.red_blue.simd;
        let mut red = to_floats(self.red_blue & 0xffff);
        let mut green = to_floats(self.green_alpha & 0xffff);
        let mut blue = to_floats(self.red_blue >> 16u32);
        let alpha = (self.green_alpha + (64 << 16)) >> 23u32;
        if alpha.simd_lt(255).any_true() {
            let gain = floats(simd, ONE as f32) / to_floats((self.green_alpha >> 16u32).max(1));
            // What rounding leaves of an unseen colour must not be scaled up.
            let gain = alpha.simd_lt(255).select(alpha.simd_gt(0).select(gain, floats(simd, 0.0)), floats(simd, 1.0));
            let one = ONE as f32;
            (red, green, blue) = ((red * gain).min(one), (green * gain).min(one), (blue * gain).min(one));
        }
        encode(red) | (encode(green) << 8u32) | (encode(blue) << 16u32) | (alpha << 24u32)
    }

    /// Alpha as a weight for `mix`. Full alpha is 32767, which changes no fraction by more than one.
    #[inline(always)]
    fn alpha_weight(self) -> Ints<S> {
        let alpha = self.green_alpha >> 16u32;
        both_halves(alpha + (alpha >> 8u32))
    }
}

/// Copies the low half of each lane into its empty high half.
#[inline(always)]
pub fn both_halves<S: Simd>(low: Ints<S>) -> Ints<S> {
    low | (low << 16u32)
}

#[inline(always)]
fn mix<S: Simd>(from: Ints<S>, to: Ints<S>, weight: Ints<S>) -> Ints<S> {
    (halves(from) + halves(multiply_fractions((halves(to) - halves(from)).bitcast(), weight))).bitcast()
}

#[inline(always)]
fn add<S: Simd>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    halves(a).saturating_add(halves(b)).min(ONE as i16).bitcast()
}

#[inline(always)]
fn to_fraction<S: Simd>(value: Floats<S>) -> Ints<S> {
    truncate(limit(value, 0.0, 1.0).mul_add(ONE as f32, 0.5))
}

/// The sRGB byte of a fraction, by a polynomial in its fourth root that is within 0.01 of a level.
#[inline(always)]
fn encode<S: Simd>(fraction: Floats<S>) -> Ints<S> {
    let x = fraction * (1.0 / ONE as f32);
    let root = estimate_inverse_sqrt(estimate_inverse_sqrt(x));
    let curve = root.mul_add(20.739_496, -85.554_1).mul_add(root, 286.285_2).mul_add(root, 50.014_015);
    let curve = curve.mul_add(root, -16.475_845 + 0.5);
    truncate(x.simd_gt(0.003_130_8).select(curve, x.mul_add(12.92 * 255.0, 0.5)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opaque_srgb_bytes_survive_a_round_trip() {
        for isa in Isa::available() {
            for byte in 0..=255 {
                let pixel = i32::from_le_bytes([byte, 255 - byte, byte / 2, 255]);
                let back = dispatch!(isa, simd => Fractions::from_srgb(ints(simd, pixel)).to_srgb()[0]);
                assert_eq!(back, pixel, "byte {byte} on {}", isa.name());
            }
        }
    }
}
