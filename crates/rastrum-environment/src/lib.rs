//! Light from all around, in the form that shaders read: a cube map for reflections and a quadratic for diffuse light.

mod cube;
mod prefilter;

use std::f32::consts::{PI, TAU};
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use cube::Cube;
use glam::{Vec3, Vec3A};
use rastrum_workers::Workers;

/// A panorama, prefiltered for every roughness. Clones share their data.
#[derive(Clone)]
pub struct EnvironmentMap {
    side: u32,
    texels: Arc<Vec<u32>>,
    scale: f32,
    irradiance: [[f32; 3]; 9],
}

impl EnvironmentMap {
    /// The direction to the studio's key light. It is a directional light and no part of the map, so it casts shadows.
    pub const STUDIO_KEY: Vec3 = Vec3::new(-0.259_281, 0.777_844, 0.572_478);

    /// From linear RGB in rows, the top one straight up, with u = atan2(z, x) / 2π + ½. Values that are not finite
    /// count as black. Returns `None` if the pixels do not match the size.
    pub fn from_equirectangular(
        size: [u32; 2],
        pixels: &[[f32; 3]],
        threads: Option<NonZeroUsize>,
    ) -> Option<EnvironmentMap> {
        let ([width, height], workers) = (size.map(|side| side as usize), Workers::new(threads));
        (width.checked_mul(height)? == pixels.len() && !pixels.is_empty()).then_some(())?;
        let pixel = |x: usize, y: usize| {
            let value = Vec3A::from(pixels[y.min(height - 1) * width + x % width]);
            if value.is_finite() { value.clamp(Vec3A::ZERO, Vec3A::splat(1e20)) } else { Vec3A::ZERO }
        };
        let sample = |to: Vec3A| {
            let x = (to.z.atan2(to.x) / TAU + 1.5) * width as f32 - 0.5;
            cube::bilinear(x, (to.y.clamp(-1.0, 1.0).acos() / PI * height as f32 - 0.5).max(0.0), pixel)
        };
        // Where the panorama is finer than the cube, each texel takes several samples, or it could miss the sun.
        let side = (width / 4).next_power_of_two().clamp(128, 1024);
        let taps = width.div_ceil(4 * side);
        let offset = |tap: usize| ((2 * tap + 1) as f32 / taps as f32 - 1.0) / side as f32;
        let texel = |face, x: f32, y: f32| {
            let directions =
                (0..taps * taps).map(|k| cube::direction(face, x + offset(k % taps), y + offset(k / taps)));
            directions.map(sample).sum::<Vec3A>() / (taps * taps) as f32
        };
        let prefilter::Prefiltered { side, texels, scale, irradiance } =
            prefilter::prefilter(Cube::from_fn(side, &workers, texel), &workers);
        Some(EnvironmentMap { side, texels: Arc::new(texels), scale, irradiance })
    }

    /// Soft boxes in a grey room. It is prefiltered when Rastrum is built.
    pub fn studio() -> &'static EnvironmentMap {
        static STUDIO: LazyLock<EnvironmentMap> = LazyLock::new(|| {
            let (side, scale, irradiance) = include!(concat!(env!("OUT_DIR"), "/studio.rs"));
            let steps =
                miniz_oxide::inflate::decompress_to_vec(include_bytes!(concat!(env!("OUT_DIR"), "/studio.bin")));
            let mut texel = 0u32;
            let next = |&step: &[u8; 4]| {
                texel = texel.wrapping_add(u32::from_le_bytes(step));
                texel
            };
            let texels = steps.expect("the build script deflated it").as_chunks().0.iter().map(next).collect();
            EnvironmentMap { side, texels: Arc::new(texels), scale, irradiance }
        });
        &STUDIO
    }

    /// The side of the cube's largest level. The level of side n is for the roughness ((9 - log₂ n) / 6)².
    pub fn side(&self) -> u32 {
        self.side
    }

    /// All levels of the cube, largest first, as RGB9E5. Times [`EnvironmentMap::scale`] they are radiance.
    pub fn texels(&self) -> &Arc<Vec<u32>> {
        &self.texels
    }

    /// What the texels were divided by, to keep them in range.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// What a white matte surface reflects: the factors of 1, x, y, z, xy, yz, zx, x² - y² and z² of its normal.
    pub fn irradiance(&self) -> [Vec3; 9] {
        self.irradiance.map(Vec3::from)
    }
}

impl PartialEq for EnvironmentMap {
    /// Whether one is a clone of the other.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.texels, &other.texels)
    }
}

impl std::fmt::Debug for EnvironmentMap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("EnvironmentMap").field("side", &self.side).finish_non_exhaustive()
    }
}
