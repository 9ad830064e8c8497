//! Where a model's cameras stand.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{Dataset, DatasetEntry, DatasetError, ViewOrder};
use crate::{CalibratedCamera, Model};

/// The share of the picture that the model's bounding sphere fills.
const FILL: f64 = 0.95;

pub(super) struct Rig {
    pub cameras: Vec<CalibratedCamera>,
    /// The middle of the model's box, in the file's coordinates.
    pub centre: DVec3,
    /// The radius of the bounding sphere around `centre`.
    pub radius: f64,
    /// The scene units in one level of a depth image. It is the least power of ten with which nothing overflows.
    pub depth_step: f64,
}

impl Rig {
    /// Returns the sine of the angle at which a camera sees the edge of the bounding sphere.
    pub fn compute_radius_over_distance(dataset: &Dataset) -> f64 {
        let aspect = f64::from(dataset.size[0]) / f64::from(dataset.size[1]);
        ((dataset.fov / 2.0).tan() * aspect.min(1.0) * FILL).atan().sin()
    }

    /// Cameras at one distance, each in a band of its own of equal area, and a golden angle round from the last.
    pub fn new(dataset: &Dataset, model: &Model, entry: &DatasetEntry) -> Result<Rig, DatasetError> {
        let (scene, mut radius) = (&model.scene, 0f32);
        let middle = scene.bounds().map(|bounds| bounds.centre()).unwrap_or_default();
        scene.for_each_point(|point| radius = radius.max(point.distance(middle)));
        if !radius.is_normal() {
            return Err(DatasetError::NothingToDraw);
        }
        let distance = f64::from(radius) / Rig::compute_radius_over_distance(dataset);
        let (centre, upright) = (middle.as_dvec3() + scene.origin, scene.up.rotation().as_dquat().normalize());

        let mut random = Random(dataset.seed);
        entry.view_key.bytes().for_each(|byte| random = Random(random.next().to_bits() ^ u64::from(byte)));
        let (start, [low, high]) = (random.next(), dataset.elevations.map(f64::sin));
        let camera = |view: u32| {
            let rise = low + (high - low) * (f64::from(view) + random.next()) / f64::from(dataset.views);
            let azimuth = (start + f64::from(view) * 0.381_966_011 + (random.next() - 0.5) * 0.05) * TAU;
            let level = (1.0 - rise * rise).max(0.0).sqrt();
            let back = upright * DVec3::new(azimuth.sin() * level, rise, azimuth.cos() * level);
            CalibratedCamera::from_opengl(
                CalibratedCamera::pose(centre + back * distance, -back, upright * DVec3::Y),
                dataset.size,
                dataset.fov,
            )
        };
        let mut cameras: Vec<CalibratedCamera> = (0..dataset.views).map(camera).collect();
        if entry.view_order == ViewOrder::Shuffled {
            // The Fisher-Yates shuffle.
            for last in (1..cameras.len()).rev() {
                cameras.swap(last, (random.next() * (last + 1) as f64) as usize);
            }
        }
        let exponent = ((distance + f64::from(radius)) / 65_000.0).log10().ceil();
        Ok(Rig { cameras, centre, radius: radius.into(), depth_step: 1.0 / 10f64.powi(-exponent as i32) })
    }
}

/// SplitMix64. A library's generator might change between releases, and a dataset must be able to go on.
struct Random(u64);

impl Random {
    /// From 0 to 1.
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)]
            .iter()
            .fold(self.0, |z, &(shift, factor)| (z ^ z >> shift).wrapping_mul(factor));
        (mixed >> 11) as f64 / (1u64 << 53) as f64
    }
}
