//! Axis-aligned boxes.

use glam::{Affine3A, Vec3, Vec3A};

/// A box whose sides follow the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Bounds {
    /// The box of the points that are finite, if there are any.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Option<Bounds> {
        let finite = points.into_iter().map(Vec3A::from).filter(|point| point.is_finite());
        let (min, max) = finite.fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(min, max), p| (min.min(p), max.max(p)));
        min.is_finite().then(|| Bounds { min: min.into(), max: max.into() })
    }

    /// The middle.
    pub fn centre(&self) -> Vec3 {
        self.min / 2.0 + self.max / 2.0
    }

    /// Half of each side.
    pub fn half_size(&self) -> Vec3 {
        self.max / 2.0 - self.min / 2.0
    }

    /// Its eight corners.
    pub fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|k| Vec3::select(glam::BVec3::new(k & 1 != 0, k & 2 != 0, k & 4 != 0), self.max, self.min))
    }

    /// The box around this one after a transform.
    pub fn transformed(&self, matrix: &Affine3A) -> Bounds {
        let (centre, half_size) = (matrix.transform_point3(self.centre()), matrix.matrix3.abs() * self.half_size());
        Bounds { min: centre - half_size, max: centre + half_size }
    }
}
