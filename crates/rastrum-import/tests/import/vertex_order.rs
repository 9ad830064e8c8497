//! New positions are given in the order and coordinates of the file, however the importer arranged its vertices.

use glam::DVec3;

use crate::support::*;

/// Faces use the vertices out of order, and the first is not used.
const POINTS: [[f64; 3]; 5] = [[9.0, 9.0, 9.0], [0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
const FACES: [[u32; 3]; 4] = [[4, 2, 3], [3, 2, 1], [1, 2, 4], [4, 3, 1]];

fn format_rows<T: std::fmt::Display>(prefix: &str, rows: impl IntoIterator<Item = [T; 3]>) -> String {
    rows.into_iter().map(|[a, b, c]| format!("{prefix}{a} {b} {c}\n")).collect()
}

#[track_caller]
fn assert_moves_rigidly(model: &Model, points: &[[f64; 3]]) {
    let mesh = drawn(model)[0].0;
    let moved_points: Vec<DVec3> = points.iter().map(|&point| DVec3::from(point) + DVec3::X).collect();
    let expected: Vec<[f32; 3]> = mesh.positions().iter().map(|&[x, y, z]| [x + 1.0, y, z]).collect();
    assert_eq!(replace_source_positions(mesh, &moved_points).unwrap().positions(), expected);
}

#[test]
fn obj_and_ply_take_the_files_vertices_near_and_far_from_the_origin() {
    for offset in [0.0, 5_000_000.0] {
        let points = POINTS.map(|[x, y, z]| [x + offset, y, z]);
        for smoothing in ["", "s 1\n"] {
            let faces = format_rows("f ", FACES.map(|face| face.map(|index| index + 1)));
            let model = load(format!("{}{smoothing}{faces}", format_rows("v ", points)));
            assert_moves_rigidly(&model, &points);
            assert_moves_rigidly(&model, &points[1..]);
            let error = replace_source_positions(drawn(&model)[0].0, &[DVec3::ZERO; 3]).unwrap_err();
            assert_eq!(error, MeshError::WrongSourceCount { expected: 5, found: 3 });
        }
        let header = "ply\nformat ascii 1.0\nelement vertex 5\nproperty double x\nproperty double y\nproperty double z\n\
                      element face 4\nproperty list uchar int vertex_indices\nend_header\n";
        assert_moves_rigidly(
            &load(format!("{header}{}{}", format_rows("", points), format_rows("3 ", FACES))),
            &points,
        );
    }
}

#[test]
fn gltf_takes_the_accessors_vertices_when_a_primitive_uses_a_few_of_them() {
    let points: Vec<[f32; 3]> = (0..20u8).map(|index| [f32::from(index), f32::from(index % 3), 0.0]).collect();
    let mut gltf = Gltf::triangle();
    gltf.attribute("POSITION", &points);
    gltf.primitive()["indices"] = json!(gltf.accessor(&[[17u32], [15], [19]]));
    assert_moves_rigidly(&load(gltf.glb()), &Vec::from_iter(points.iter().map(|point| point.map(f64::from))));
}
