//! Meshes from a program's own arrays, given what a file's would be given.

use std::num::NonZeroUsize;

use glam::DVec3;
use rastrum_scene::{Attribute, Mesh, MeshError, Topology};
use rastrum_workers::Budget;

use crate::error::Result;
use crate::geometry::{Geometry, picked};
use crate::source::Source;
use crate::{ImportError, LoadOptions, normals};

/// Vertices and triangles. What is empty is absent; the rest have one value for each position.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are the attributes")]
pub struct MeshArrays {
    pub positions: Vec<[f32; 3]>,
    /// Counter-clockwise, seen from the front.
    pub triangles: Vec<[u32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    /// Linear RGBA.
    pub colors: Vec<[f32; 4]>,
}

impl MeshArrays {
    /// Builds the mesh. [`Mesh::sources`] says which of these vertices each of its own came from.
    ///
    /// If there are no normals, it gets smooth ones that keep edges sharper than `crease_angle` radians. With
    /// `tangents` and coordinates it gets tangents, as normal maps and anisotropy need.
    ///
    /// # Errors
    /// If the arrays differ in length, an index is out of range, or `budget` is exceeded.
    pub fn into_mesh(
        self,
        crease_angle: f32,
        tangents: bool,
        budget: Budget,
    ) -> std::result::Result<Mesh, ImportError> {
        let options = LoadOptions {
            threads: Some(NonZeroUsize::MIN),
            crease_angle: Some(crease_angle),
            budget,
            ..LoadOptions::default()
        };
        let source = Source::new(None, &options);
        source.conclude(self.build_mesh(tangents, &source), "the mesh")
    }

    fn build_mesh(self, tangents: bool, source: &Source) -> Result<Mesh> {
        let MeshArrays { positions, triangles, normals, uvs, colors } = self;
        source.budget.retain(size_of_val(&*colors) as u64, "the mesh")?;
        let (colors, alphas) = colors.into_iter().map(|[r, g, b, a]| ([r, g, b], a)).unzip();
        let mut geometry =
            Geometry { positions, triangles, normals, uvs: [uvs, Vec::new()], colors, alphas, ..Geometry::default() };
        geometry.check()?;
        if geometry.normals.is_empty() {
            geometry.add_normals(source.crease_angle(), &source.workers, &source.budget)?;
        }
        if tangents && !geometry.uvs[0].is_empty() {
            geometry.add_tangents(0, &source.budget)?;
        }
        geometry.into_mesh(&source.budget)
    }
}

/// Returns the mesh with new positions, which are in the order and coordinates of the file or array that it came from.
///
/// For a mesh that uses only some of its file's vertices, `points` may be all of those or just the ones that it uses.
///
/// # Errors
/// If `points` has neither length.
pub fn replace_source_positions(mesh: &Mesh, points: &[DVec3]) -> std::result::Result<Mesh, MeshError> {
    let (expected, indices, origin) = match mesh.sources() {
        Some(sources) => (sources.count, &*sources.indices, sources.origin),
        None => (mesh.positions().len(), &[][..], DVec3::ZERO),
    };
    let positions: Vec<[f32; 3]> = points.iter().map(|point| (point - origin).as_vec3().into()).collect();
    if points.len() == expected {
        return reshaped(mesh, if indices.is_empty() { positions } else { picked(&positions, indices) });
    }
    let mut used_indices = indices.to_vec();
    radsort::sort(&mut used_indices);
    used_indices.dedup();
    if indices.is_empty() || points.len() != used_indices.len() {
        return Err(MeshError::WrongSourceCount { expected, found: points.len() });
    }
    reshaped(mesh, indices.iter().map(|index| positions[used_indices.partition_point(|used| used < index)]).collect())
}

/// The mesh with new positions. If it has normals they are made again, smooth wherever triangles share a vertex.
pub fn reshaped(mesh: &Mesh, positions: Vec<[f32; 3]>) -> std::result::Result<Mesh, MeshError> {
    let mesh = mesh.clone().with(Attribute::Position, positions)?;
    if mesh.attribute(Attribute::Normal).is_none() || mesh.topology() != Topology::Triangles {
        return Ok(mesh);
    }
    let triangles: Vec<[u32; 3]> = mesh.triangles().iter().map(|&[a, b, c]| [a, c, b]).collect();
    let normals = normals::shared(mesh.positions(), &triangles);
    mesh.with(Attribute::Normal, normals)
}
