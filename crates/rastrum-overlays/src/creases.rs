//! Finding a mesh's edges.

use glam::DVec3;
use rastrum_scene::Mesh;
use rustc_hash::FxHashMap;

/// The edges that are not between exactly two faces that meet at less than `angle` radians. Vertices at one place count
/// as one, so a seam in normals or texture coordinates is no edge.
pub(crate) fn edges(mesh: &Mesh, angle: f32) -> Vec<[u32; 2]> {
    let (positions, mut first_at) = (mesh.positions(), FxHashMap::default());
    let weld =
        |(index, position): (u32, &[f32; 3])| *first_at.entry(position.map(|x| (x + 0.0).to_bits())).or_insert(index);
    let welded: Vec<u32> = (0..).zip(positions).map(weld).collect();
    // Each side of each face: its ends in rising order, and the face's normal as if it ran that way.
    let mut sides = Vec::with_capacity(3 * mesh.triangles().len());
    for triangle in mesh.triangles() {
        let [a, b, c] = triangle.map(|corner| DVec3::from(positions[corner as usize].map(f64::from)));
        let Some(normal) = (b - a).cross(c - a).try_normalize() else { continue };
        let [a, b, c] = triangle.map(|corner| welded[corner as usize]);
        sides.extend([(a, b), (b, c), (c, a)].map(|(from, to)| {
            (
                u64::from(from.min(to)) << 32 | u64::from(from.max(to)),
                if from < to { normal } else { -normal }.as_vec3(),
            )
        }));
    }
    sides.sort_unstable_by_key(|&(ends, _)| ends);
    let flattest = if angle > 0.0 { angle.cos() } else { f32::INFINITY };
    let edges = sides.chunk_by(|a, b| a.0 == b.0).filter(|faces| !matches!(faces, [a, b] if -a.1.dot(b.1) > flattest));
    edges.map(|faces| [(faces[0].0 >> 32) as u32, faces[0].0 as u32]).collect()
}

#[test]
fn creases_and_rims_are_edges_and_seams_are_not() {
    let count = |mesh: Mesh, angle| edges(&mesh, angle).len();
    assert_eq!([count(Mesh::cube(), 0.5), count(Mesh::plane(), 0.5), count(Mesh::sphere(), 0.5)], [12, 4, 0]);
    assert_eq!([count(Mesh::cube(), 0.0), count(Mesh::cube(), 1.6)], [18, 0]);
}
