//! Cube maps of radiance, with faces in the order +X, -X, +Y, -Y, +Z, -Z.

use glam::Vec3A;
use rastrum_workers::Workers;

pub struct Cube {
    pub side: usize,
    pub texels: Vec<Vec3A>,
}

/// The direction of a place on a face. Both coordinates run from -1 to 1, the second downward.
pub fn direction(face: usize, s: f32, t: f32) -> Vec3A {
    Vec3A::from([[1., -t, -s], [-1., -t, s], [s, 1., t], [s, -1., -t], [s, -t, 1.], [-s, -t, -1.]][face]).normalize()
}

/// Blends the four pixels around a place, which is not negative and counts from the centre of the first.
pub fn bilinear(x: f32, y: f32, pixel: impl Fn(usize, usize) -> Vec3A) -> Vec3A {
    let (left, top) = (x as usize, y as usize);
    let row = |y| pixel(left, y).lerp(pixel(left + 1, y), x - left as f32);
    row(top).lerp(row(top + 1), y - top as f32)
}

impl Cube {
    /// Calls `texel` with the face and the place of each texel's centre.
    pub fn from_fn(side: usize, workers: &Workers, texel: impl Fn(usize, f32, f32) -> Vec3A + Sync) -> Cube {
        let (mut texels, place) =
            (vec![Vec3A::ZERO; 6 * side * side], |k: usize| (2 * k + 1) as f32 / side as f32 - 1.0);
        workers.for_each(&mut vec![(); workers.threads()], texels.chunks_mut(side).enumerate(), |(), (row, texels)| {
            texels.iter_mut().enumerate().for_each(|(x, out)| *out = texel(row / side, place(x), place(row % side)));
        });
        Cube { side, texels }
    }

    pub fn halved(&self) -> Cube {
        let pairs = |rows: &[Vec3A]| {
            let (upper, lower) = rows.split_at(self.side);
            upper.chunks(2).zip(lower.chunks(2)).map(|(a, b)| (a[0] + a[1] + b[0] + b[1]) / 4.0).collect::<Vec<_>>()
        };
        Cube { side: self.side / 2, texels: self.texels.chunks(2 * self.side).flat_map(pairs).collect() }
    }

    pub fn sample(&self, to: Vec3A) -> Vec3A {
        let (size, [x, y, z]) = (to.abs(), to.to_array());
        let (face, major, s, t) = match size.max_position() {
            0 => (usize::from(x < 0.0), size.x, -z * x.signum(), -y),
            1 => (2 + usize::from(y < 0.0), size.y, x, z * y.signum()),
            _ => (4 + usize::from(z < 0.0), size.z, x * z.signum(), -y),
        };
        let (side, half) = (self.side, self.side as f32 / 2.0);
        let [s, t] = [s, t].map(|place| (place * (half / major) + half - 0.5).max(0.0));
        bilinear(s, t, |x, y| self.texels[(face * side + y.min(side - 1)) * side + x.min(side - 1)])
    }
}
