//! MikkTSpace tangents (Mikkelsen, 2008), which glTF asks for where a file has none.
//!
//! The reference code, and `bevy_mikktspace` after it, sorts corners and edges to find each vertex's fans, which takes
//! longer than all the rest of a first picture. This sums by vertex and handedness. That differs only where separate
//! fans meet in one vertex with the same normal and coordinates.

use glam::{Vec2, Vec3A};
use rustc_hash::FxHashMap;

/// The tangent at each corner of each triangle.
pub(crate) fn at_corners(
    positions: &[[f32; 3]],
    normals: &[[f32; 3]],
    uvs: &[[f32; 2]],
    triangles: &[[u32; 3]],
) -> Vec<[f32; 4]> {
    let mut first_alike = FxHashMap::with_capacity_and_hasher(positions.len(), Default::default());
    let weld = |k: usize| {
        let ([a, b, c], [d, e, f], [u, v]) = (positions[k], normals[k], uvs[k]);
        *first_alike.entry([a, b, c, d, e, f, u, v].map(|value| (value + 0.0).to_bits())).or_insert(k)
    };
    let welded: Vec<usize> = (0..positions.len()).map(weld).collect();

    // For each vertex, the sum over its plain faces and over those whose coordinates are mirrored.
    let mut sums = vec![[Vec3A::ZERO; 2]; positions.len()];
    let add = |triangle: &[u32; 3]| {
        let corners = triangle.map(|index| index as usize);
        let (points, [a, b, c]) = (corners.map(|k| Vec3A::from(positions[k])), corners.map(|k| Vec2::from(uvs[k])));
        // MikkTSpace has v running up, as normal maps do.
        let area = -(b - a).perp_dot(c - a);
        let along_u =
            unit((points[2] - points[0]) * (b.y - a.y) - (points[1] - points[0]) * (c.y - a.y)) * area.signum();
        if !area.is_normal() || along_u == Vec3A::ZERO {
            return None;
        }
        for (k, &vertex) in corners.iter().enumerate() {
            let normal = Vec3A::from(normals[vertex]);
            let flat = |vector: Vec3A| unit(vector - normal * normal.dot(vector));
            let cosine = flat(points[(k + 1) % 3] - points[k]).dot(flat(points[(k + 2) % 3] - points[k]));
            sums[welded[vertex]][usize::from(area < 0.0)] += flat(along_u) * cosine.clamp(-1.0, 1.0).acos();
        }
        Some(area < 0.0)
    };
    let mirrored: Vec<Option<bool>> = triangles.iter().map(add).collect();

    sums.as_flattened_mut().iter_mut().for_each(|sum| *sum = unit(*sum));
    let tangent = |vertex: u32, is_mirrored: Option<bool>| {
        let both = sums[welded[vertex as usize]];
        // A face whose coordinates have no area takes after its neighbours.
        let is_mirrored = is_mirrored.unwrap_or(both[0] == Vec3A::ZERO && both[1] != Vec3A::ZERO);
        let direction = Some(both[usize::from(is_mirrored)]).filter(|&sum| sum != Vec3A::ZERO).unwrap_or(Vec3A::X);
        direction.extend(if is_mirrored { -1.0 } else { 1.0 }).to_array()
    };
    triangles
        .iter()
        .zip(mirrored)
        .flat_map(|(triangle, mirrored)| triangle.map(|vertex| tangent(vertex, mirrored)))
        .collect()
}

fn unit(vector: Vec3A) -> Vec3A {
    vector.normalize_or_zero()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Unwelded corners: a position, a normal, coordinates and a tangent.
    struct Soup(Vec<[f32; 3]>, Vec<[f32; 3]>, Vec<[f32; 2]>, Vec<[f32; 4]>);

    impl bevy_mikktspace::Geometry for Soup {
        fn num_faces(&self) -> usize {
            self.0.len() / 3
        }

        fn num_vertices_of_face(&self, _: usize) -> usize {
            3
        }

        fn position(&self, face: usize, corner: usize) -> [f32; 3] {
            self.0[face * 3 + corner]
        }

        fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
            self.1[face * 3 + corner]
        }

        fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
            let [u, v] = self.2[face * 3 + corner];
            [u, -v]
        }

        fn set_tangent(&mut self, tangent: Option<bevy_mikktspace::TangentSpace>, face: usize, corner: usize) {
            self.3[face * 3 + corner] = tangent.unwrap_or_default().tangent_encoded();
        }
    }

    #[test]
    fn they_equal_the_reference_on_a_rough_sheet_whose_texture_is_mirrored_down_the_middle() {
        let mut rng = SmallRng::seed_from_u64(1);
        let mut vertex = |k: u32| {
            let ([x, y], [a, b, c, d]) =
                ([k % 9, k / 9].map(|at| at as f32), [(); 4].map(|()| rng.random_range(-0.2..0.2f32)));
            ([x + a, y + b, 3.0 * c], Vec3A::new(c, d, 1.0).normalize().to_array(), [(x - 4.0).abs(), y + d])
        };
        let grid = Vec::from_iter((0..81).map(&mut vertex));
        let corners = (0..72).filter(|k| k % 9 < 8).flat_map(|k| [k, k + 1, k + 10, k, k + 10, k + 9].map(|k| grid[k]));
        let (positions, normals, uvs) = corners.collect();
        let mut soup = Soup(positions, normals, uvs, vec![[0.0; 4]; 384]);
        bevy_mikktspace::generate_tangents(&mut soup).unwrap();
        let found = at_corners(&soup.0, &soup.1, &soup.2, Vec::from_iter(0..384).as_chunks().0);
        assert!(found.as_flattened().iter().zip(soup.3.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-5));
        assert_eq!(found.iter().filter(|tangent| tangent[3] < 0.0).count(), 192);
    }
}
