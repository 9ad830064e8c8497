//! Blurring radiance by GGX lobes, with filtered importance sampling (Křivánek and Colbert, 2008), and projecting it on
//! nine spherical harmonics (Ramamoorthi and Hanrahan, 2001).

use std::f32::consts::{PI, TAU};

use glam::Vec3A;
use rastrum_workers::Workers;

use crate::cube::{Cube, direction};

pub struct Prefiltered {
    pub side: u32,
    pub texels: Vec<u32>,
    pub scale: f32,
    pub irradiance: [[f32; 3]; 9],
}

pub fn prefilter(radiance: Cube, workers: &Workers) -> Prefiltered {
    let sharp: Vec<Cube> =
        std::iter::successors(Some(radiance), |cube| (cube.side > 1).then(|| cube.halved())).collect();
    let brightest = sharp[0].texels.iter().fold(Vec3A::ZERO, |most, &texel| most.max(texel)).max_element();
    let (scale, mut texels) = ((brightest / 32768.0).max(f32::MIN_POSITIVE), Vec::new());
    for (level, cube) in sharp.iter().enumerate() {
        // The largest level serves mirrors and the background, and no shader reads those under 8 texels a side.
        let blurred = (level > 0 && (8..512).contains(&cube.side)).then(|| blur(&sharp, cube.side, workers));
        texels.extend(blurred.as_ref().unwrap_or(cube).texels.iter().map(|&texel| shared_exponent(texel / scale)));
    }
    let irradiance = irradiance(&sharp[sharp.len() - 6]);
    Prefiltered { side: sharp[0].side as u32, texels, scale, irradiance }
}

fn blur(sharp: &[Cube], side: usize, workers: &Workers) -> Cube {
    let alpha_squared = ((9 - side.ilog2()) as f32 / 6.0).powi(8);
    let count = ((1 << 18) / (side * side)).clamp(8, 2048);
    // Each direction about +Z, with the level whose texels are as large as its share of the lobe.
    let tap = |k: usize| {
        let share = (k as f32 + 0.5) / count as f32;
        let cosine_squared = (1.0 - share) / (1.0 + (alpha_squared - 1.0) * share);
        let density = alpha_squared / (4.0 * PI * (1.0 + (alpha_squared - 1.0) * cosine_squared).powi(2));
        let wanted_side = (4.0 * PI / 6.0 * density * count as f32).sqrt();
        let level = (sharp[0].side as f32 / wanted_side).log2().round().clamp(0.0, sharp.len() as f32 - 3.0);
        let (rise, (sine, cosine)) = (2.0 * cosine_squared - 1.0, (k as f32 * 0.618_034 % 1.0 * TAU).sin_cos());
        let reach = (1.0 - rise * rise).max(0.0).sqrt();
        (Vec3A::new(reach * cosine, reach * sine, rise), &sharp[level as usize])
    };
    let taps: Vec<(Vec3A, &Cube)> = (0..count).map(tap).filter(|(to, _)| to.z > 0.0).collect();
    let total: f32 = taps.iter().map(|(to, _)| to.z).sum();
    Cube::from_fn(side, workers, |face, s, t| {
        let normal = direction(face, s, t);
        let across = Vec3A::Y.cross(normal).normalize();
        let along = normal.cross(across);
        taps.iter().map(|(to, cube)| cube.sample(across * to.x + along * to.y + normal * to.z) * to.z).sum::<Vec3A>()
            / total
    })
}

fn irradiance(cube: &Cube) -> [[f32; 3]; 9] {
    // Each harmonic's normalisation squared, times 4π and its band's share of the clamped cosine.
    const GAINS: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 3.75, 0.9375, 0.3125];
    let (side, mut sums, mut total) = (cube.side, [Vec3A::ZERO; 9], 0.0);
    for (index, &texel) in cube.texels.iter().enumerate() {
        let [s, t] = [index % side, index / side % side].map(|k| (2 * k + 1) as f32 / side as f32 - 1.0);
        let ([x, y, z], area) = (direction(index / (side * side), s, t).to_array(), (1.0 + s * s + t * t).powf(-1.5));
        let terms = [1.0, x, y, z, x * y, y * z, z * x, x * x - y * y, 3.0 * z * z - 1.0];
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += texel * (term * area));
        total += area;
    }
    sums.iter_mut().zip(GAINS).for_each(|(sum, gain)| *sum *= gain / total);
    (sums[0], sums[8]) = (sums[0] - sums[8], sums[8] * 3.0);
    sums.map(Vec3A::into)
}

/// Three 9-bit mantissas, red lowest, and a 5-bit exponent: each channel is mantissa × 2^(exponent - 24).
fn shared_exponent(color: Vec3A) -> u32 {
    let exponent = ((color.max_element() * 1.001).to_bits() >> 23).saturating_sub(111).min(31);
    let mantissas = color * f32::from_bits((151 - exponent) << 23) + 0.5;
    let [red, green, blue] = mantissas.to_array().map(|mantissa| (mantissa as u32).min(511));
    red | green << 9 | blue << 18 | exponent << 27
}
