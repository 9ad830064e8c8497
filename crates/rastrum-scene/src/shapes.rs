//! Simple meshes of size 1, centred on the origin, with normals, tangents and texture coordinates.

use std::f32::consts::{PI, TAU};

use glam::Vec3;

use crate::{Attribute, Mesh, Winding};

#[derive(Default)]
struct Patches {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    tangents: Vec<[f32; 4]>,
    uvs: Vec<[f32; 2]>,
    triangles: Vec<[u32; 3]>,
}

impl Patches {
    /// Adds a grid. `point` gives position, normal and tangent; seen from the front, u runs right and v down.
    fn add(&mut self, columns: u32, rows: u32, point: impl Fn(f32, f32) -> [Vec3; 3]) {
        let first = self.positions.len() as u32;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let uv = [column as f32 / columns as f32, row as f32 / rows as f32];
            let [position, normal, tangent] = point(uv[0], uv[1]);
            self.positions.push(position.into());
            self.normals.push(normal.into());
            self.tangents.push(tangent.extend(1.0).into());
            self.uvs.push(uv);
            if row < rows && column < columns {
                let (top, bottom) = (first + row * (columns + 1) + column, first + (row + 1) * (columns + 1) + column);
                self.triangles.extend([[top, top + 1, bottom + 1], [top, bottom + 1, bottom]]);
            }
        }
    }

    fn add_square(&mut self, normal: Vec3, right: Vec3, distance: f32) {
        self.add(1, 1, |u, v| [normal * distance + right * (u - 0.5) + normal.cross(right) * (0.5 - v), normal, right]);
    }

    fn mesh(self) -> Mesh {
        Mesh::new(self.positions, self.triangles, Winding::Clockwise)
            .and_then(|mesh| mesh.with(Attribute::Normal, self.normals))
            .and_then(|mesh| mesh.with(Attribute::Tangent, self.tangents))
            .and_then(|mesh| mesh.with(Attribute::Uv, self.uvs))
            .expect("each vertex has every attribute")
    }
}

impl Mesh {
    /// A cube with a whole texture on each face.
    pub fn cube() -> Mesh {
        let mut patches = Patches::default();
        for normal in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z] {
            patches.add_square(normal, if normal.y == 0.0 { Vec3::Y.cross(normal) } else { Vec3::X }, 0.5);
        }
        patches.mesh()
    }

    /// A square in the XZ plane that faces +Y. The top of a texture lies towards -Z.
    pub fn plane() -> Mesh {
        let mut patches = Patches::default();
        patches.add_square(Vec3::Y, Vec3::X, 0.0);
        patches.mesh()
    }

    /// A sphere of diameter 1. The middle of a texture faces +Z.
    pub fn sphere() -> Mesh {
        let mut patches = Patches::default();
        patches.add(64, 32, |u, v| {
            // The seam and the poles get exactly equal positions, so that no crack opens there.
            let (sine, cosine) = (TAU * (u % 1.0 - 0.5)).sin_cos();
            let radius = (PI * v).sin().max(0.0);
            let normal = Vec3::new(radius * sine, (PI * v).cos(), radius * cosine);
            [normal / 2.0, normal, Vec3::new(cosine, 0.0, -sine)]
        });
        patches.mesh()
    }
}
