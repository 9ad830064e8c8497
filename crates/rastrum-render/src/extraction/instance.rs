//! The WGSL library's `Instance`.

use glam::{Affine3A, Mat4};
use rastrum_rhi::Instance;
use rastrum_scene::{Material, Mesh, Topology};

/// The least side of a point that is sized by its cloud, in pixels.
const SMALLEST_POINT: f32 = 1.5;

/// An instance, and whether its matrix mirrors.
pub(crate) fn instance_record(world: &Affine3A, id: u32, [pixels, units]: [u32; 2]) -> (Instance, bool) {
    let (x, y, z) = (world.x_axis, world.y_axis, world.z_axis);
    let largest_cofactor =
        y.cross(z).abs().max(z.cross(x).abs()).max(x.cross(y).abs()).max_element().max(f32::MIN_POSITIVE);
    let mirrored = (y.cross(z) / largest_cofactor).dot(x) < 0.0;
    let normal_scale = if mirrored { -1.0 } else { 1.0 } / largest_cofactor;
    let [a, b, c, _] = Mat4::from(*world).transpose().to_cols_array_2d();
    (Instance { rows: [a, b, c], data: [id, normal_scale.to_bits(), pixels, units] }, mirrored)
}

/// The bits of `Instance::stroke`.
pub(crate) fn stroke(mesh: &Mesh, material: Option<&Material>) -> [u32; 2] {
    let sizes = match (mesh.topology(), material.and_then(|material| material.point_size)) {
        (Topology::Triangles, _) => [0.0; 2],
        (Topology::Lines, _) => [material.map_or_else(|| Material::default().line_width, |m| m.line_width), 0.0],
        (Topology::Points, Some(pixels)) => [pixels, 0.0],
        (Topology::Points, None) => {
            // The spacing that the points would have on the faces of their box.
            let half = mesh.bounds().map_or_else(Default::default, |bounds| bounds.half_size().as_dvec3());
            let area = 8.0 * (half.x * half.y + half.y * half.z + half.z * half.x);
            [SMALLEST_POINT, (area / mesh.indices().len() as f64).sqrt() as f32]
        }
    };
    sizes.map(f32::to_bits)
}
