//! Vertices on their way from a file to a mesh.

use bytemuck::Pod;
use glam::{DVec3, Vec3};
use rastrum_scene::{Attribute, Color, Material, Mesh, Topology, VertexSources, Winding};
use rastrum_workers::Workers;
use rustc_hash::FxHashMap;

use crate::budget::{LoadBudget, MESH_BYTES};
use crate::error::{Result, ensure};
use crate::{normals, tangents};

/// The working memory of `tangents::at_corners`: a hash table, an index and two sums for each vertex, and a tangent and
/// a flat normal for each corner.
const TANGENT_BYTES_PER_VERTEX: u64 = 144;
const TANGENT_BYTES_PER_TRIANGLE: u64 = 88;
const PURPOSE: &str = "the mesh";

/// Attributes that are empty are absent. Triangles run counter-clockwise. As points, every vertex is drawn.
#[derive(Clone, Default)]
pub(crate) struct Geometry {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub tangents: Vec<[f32; 4]>,
    pub uvs: [Vec<[f32; 2]>; 2],
    pub colors: Vec<[f32; 3]>,
    pub alphas: Vec<f32>,
    pub topology: Topology,
    pub triangles: Vec<[u32; 3]>,
    pub segments: Vec<[u32; 2]>,
    /// The index in the file of each vertex, or empty while they are the same.
    pub source_indices: Vec<u32>,
    /// The number of vertices in the file, if `source_indices` is not empty.
    pub source_count: usize,
    /// What was subtracted from the file's coordinates.
    pub origin: DVec3,
}

/// The values at these indices, or none if there are no values.
pub(crate) fn picked<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    if values.is_empty() { Vec::new() } else { indices.iter().map(|&index| values[index as usize]).collect() }
}

/// Renumbers vertices so that each has one value at all its corners. A vertex keeps its number for its first value.
/// Returns the value of every vertex, and the origin of each new one.
pub(crate) fn split<T: Pod + Default, const N: usize>(
    indices: &mut [u32],
    vertices: usize,
    corners: impl Iterator<Item = [T; N]>,
    budget: &LoadBudget,
) -> Result<(Vec<[T; N]>, Vec<u32>)> {
    const PURPOSE: &str = "splitting vertices";
    let value_bytes = size_of::<[T; N]>() as u64;
    let mut scratch = budget.reserve_scratch(vertices as u64 * (value_bytes + 1), PURPOSE)?;
    let (mut values, mut is_set) = (vec![[T::default(); N]; vertices], vec![false; vertices]);
    let (mut origins, mut known) = (Vec::new(), FxHashMap::default());
    for (index, value) in indices.iter_mut().zip(corners) {
        let bits = |value: [T; N]| value.map(bytemuck::cast::<T, u32>);
        if !std::mem::replace(&mut is_set[*index as usize], true) {
            values[*index as usize] = value;
        } else if bits(values[*index as usize]) != bits(value) {
            if origins.len() == origins.capacity() {
                // Until `origins` is full again, `values` and the hash table may double, and the table moves to do so.
                let added_count = 2 * origins.len().max(4) as u64;
                scratch
                    .ensure_capacity(vertices as u64 * (2 * value_bytes + 1) + added_count * (4 * value_bytes + 24))?;
            }
            *index = *known.entry((*index, bits(value))).or_insert_with(|| {
                origins.push(*index);
                values.push(value);
                values.len() as u32 - 1
            });
        }
    }
    values.shrink_to_fit();
    Ok((values, origins))
}

/// Appends a copy of the value at each origin, unless there are no values.
pub(crate) fn extend<T: Copy>(values: &mut Vec<T>, origins: &[u32]) {
    if !values.is_empty() {
        values.reserve_exact(origins.len());
        origins.iter().for_each(|&origin| values.push(values[origin as usize]));
    }
}

/// Numbers the vertices that a part of a mesh uses from zero, in time that does not depend on the whole mesh.
pub(crate) struct Renumbering(Vec<u32>);

impl Renumbering {
    pub fn new(vertices: usize) -> Renumbering {
        Renumbering(vec![0; vertices])
    }

    /// Rewrites the indices, and returns the origin of each vertex.
    pub fn apply(&mut self, indices: &mut [u32]) -> Vec<u32> {
        let mut origins = Vec::new();
        for index in indices {
            let number = &mut self.0[*index as usize];
            if origins.get(*number as usize) != Some(index) {
                *number = origins.len() as u32;
                origins.push(*index);
            }
            *index = *number;
        }
        origins
    }
}

/// Whether a normal or tangent from a file has a direction.
pub(crate) fn is_direction(vector: &[f32]) -> bool {
    Vec3::from_slice(vector).length_squared().is_normal()
}

/// Turns sRGB colours into linear ones. They run to 1, or to 255 if any is well above that.
pub(crate) fn decode_colors(colors: &mut [[f32; 3]]) {
    let scale = if colors.as_flattened().iter().any(|&channel| channel > 2.0) { 1.0 } else { 255.0 };
    let table: [f32; 256] = std::array::from_fn(|byte| Color([byte as u8; 4]).to_linear().x);
    for channel in colors.as_flattened_mut() {
        *channel = table[usize::from((*channel * scale + 0.5) as u8)];
    }
}

/// The material of a mesh whose file gives it none: grey that shows its shape on any background, or white under colours.
pub(crate) fn plain_material(has_colors: bool) -> Material {
    let color = if has_colors { Color::WHITE } else { Color::rgb(184, 188, 194) };
    Material { double_sided: true, roughness: if has_colors { 0.8 } else { 0.45 }, ..Material::colored(color) }
}

impl Geometry {
    /// The other methods rely on this.
    pub fn check(&self) -> Result<()> {
        let vertices = self.positions.len();
        let lengths =
            [self.normals.len(), self.tangents.len(), self.uvs[0].len(), self.uvs[1].len(), self.colors.len()];
        ensure!(lengths.iter().all(|&length| length == 0 || length == vertices), "its attributes differ in count");
        let highest = self
            .triangles
            .as_flattened()
            .iter()
            .chain(self.segments.as_flattened())
            .copied()
            .max()
            .map_or(0, |index| index as usize + 1);
        ensure!(highest <= vertices, "index {} is out of range: there are {vertices} vertices", highest - 1);
        Ok(())
    }

    /// Returns the bytes that one vertex takes, with its source index.
    pub fn count_bytes_per_vertex(&self) -> u64 {
        let attribute_bytes = size_of_val(&*self.positions)
            + size_of_val(&*self.normals)
            + size_of_val(&*self.tangents)
            + self.uvs.iter().map(|uvs| size_of_val(&**uvs)).sum::<usize>()
            + size_of_val(&*self.colors)
            + size_of_val(&*self.alphas);
        (attribute_bytes / self.positions.len().max(1) + size_of::<u32>()) as u64
    }

    /// Copies of the vertices at `origins`, with no triangles or segments.
    pub fn picked(&self, origins: &[u32], budget: &LoadBudget) -> Result<Geometry> {
        budget.retain(origins.len() as u64 * self.count_bytes_per_vertex(), PURPOSE)?;
        let is_source = self.source_indices.is_empty();
        Ok(Geometry {
            positions: picked(&self.positions, origins),
            normals: picked(&self.normals, origins),
            tangents: picked(&self.tangents, origins),
            uvs: self.uvs.each_ref().map(|uvs| picked(uvs, origins)),
            colors: picked(&self.colors, origins),
            alphas: picked(&self.alphas, origins),
            source_indices: if is_source { origins.to_vec() } else { picked(&self.source_indices, origins) },
            source_count: if is_source { self.positions.len() } else { self.source_count },
            origin: self.origin,
            ..Geometry::default()
        })
    }

    fn extend(&mut self, origins: &[u32], budget: &LoadBudget) -> Result<()> {
        if origins.is_empty() {
            return Ok(());
        }
        budget.retain(origins.len() as u64 * self.count_bytes_per_vertex(), PURPOSE)?;
        if self.source_indices.is_empty() {
            self.source_count = self.positions.len();
            budget.retain((self.source_count * size_of::<u32>()) as u64, PURPOSE)?;
            self.source_indices = (0..self.source_count as u32).collect();
        }
        extend(&mut self.source_indices, origins);
        extend(&mut self.positions, origins);
        extend(&mut self.normals, origins);
        extend(&mut self.tangents, origins);
        self.uvs.iter_mut().for_each(|uvs| extend(uvs, origins));
        extend(&mut self.colors, origins);
        extend(&mut self.alphas, origins);
        Ok(())
    }

    /// Splits each vertex into as many as its triangles' corners have different values. See [`split`].
    pub fn split_by<const N: usize>(
        &mut self,
        corners: impl Iterator<Item = [f32; N]>,
        budget: &LoadBudget,
    ) -> Result<(Vec<[f32; N]>, Vec<u32>)> {
        let (values, origins) = split(self.triangles.as_flattened_mut(), self.positions.len(), corners, budget)?;
        budget.retain(size_of_val(&*values) as u64, PURPOSE)?;
        self.extend(&origins, budget)?;
        Ok((values, origins))
    }

    /// Replaces the normals with smooth ones that keep sharp edges.
    pub fn add_normals(&mut self, crease_angle: f32, workers: &Workers, budget: &LoadBudget) -> Result<()> {
        self.normals = Vec::new();
        let (normals, origins) =
            normals::smooth(&self.positions, &mut self.triangles, &[], crease_angle, workers, budget)?;
        self.extend(&origins, budget)?;
        self.normals = normals;
        Ok(())
    }

    /// Adds MikkTSpace tangents for a set of coordinates, and flat normals if there are none. Returns the origin of
    /// each vertex, as some are split.
    pub fn add_tangents(&mut self, uv_set: usize, budget: &LoadBudget) -> Result<Vec<u32>> {
        let mut scratch =
            budget.reserve_scratch(self.triangles.len() as u64 * TANGENT_BYTES_PER_TRIANGLE, "computing tangents")?;
        let mut origins: Vec<u32> = (0..self.positions.len() as u32).collect();
        if self.normals.is_empty() {
            let flat = self.triangles.iter().flat_map(|triangle| {
                let [a, b, c] = triangle.map(|index| Vec3::from(self.positions[index as usize]));
                [(b - a).normalize_or_zero().cross((c - a).normalize_or_zero()).normalize_or(Vec3::Z).to_array(); 3]
            });
            let split;
            (self.normals, split) = self.split_by(flat.collect::<Vec<_>>().into_iter(), budget)?;
            extend(&mut origins, &split);
        }
        scratch.ensure_capacity(
            self.triangles.len() as u64 * TANGENT_BYTES_PER_TRIANGLE
                + self.positions.len() as u64 * TANGENT_BYTES_PER_VERTEX,
        )?;
        let corners = tangents::at_corners(&self.positions, &self.normals, &self.uvs[uv_set], &self.triangles);
        let split;
        (self.tangents, split) = self.split_by(corners.into_iter(), budget)?;
        extend(&mut origins, &split);
        Ok(origins)
    }

    pub fn into_mesh(self, budget: &LoadBudget) -> Result<Mesh> {
        fn with<const N: usize>(mesh: Mesh, attribute: Attribute, values: Vec<[f32; N]>) -> Result<Mesh> {
            if values.is_empty() { Ok(mesh) } else { mesh.with(attribute, values).map_err(|error| error.to_string()) }
        }
        let vertex_count = self.positions.len();
        // A flag for each vertex, the indices of points, and colours joined with their alphas.
        let index_bytes = if self.topology == Topology::Points { size_of::<u32>() } else { 0 };
        let color_bytes = if self.alphas.is_empty() { 0 } else { size_of::<[f32; 4]>() };
        budget.retain(MESH_BYTES + (vertex_count * (2 + index_bytes + color_bytes)) as u64, PURPOSE)?;
        let mesh = match self.topology {
            Topology::Triangles => Mesh::new(self.positions, self.triangles, Winding::CounterClockwise),
            Topology::Lines => Mesh::lines(self.positions, self.segments),
            Topology::Points => Ok(Mesh::point_cloud(self.positions)),
        };
        let mut mesh = mesh.map_err(|error| error.to_string())?;
        if !self.source_indices.is_empty() || self.origin != DVec3::ZERO {
            let count = if self.source_indices.is_empty() { vertex_count } else { self.source_count };
            let sources = VertexSources { count, indices: self.source_indices, origin: self.origin };
            mesh = mesh.with_sources(sources).map_err(|error| error.to_string())?;
        }
        let mesh = with(with(mesh, Attribute::Normal, self.normals)?, Attribute::Tangent, self.tangents)?;
        let [uv, uv1] = self.uvs;
        let mesh = with(with(mesh, Attribute::Uv, uv)?, Attribute::Uv1, uv1)?;
        if self.alphas.iter().all(|&alpha| alpha == 1.0) {
            return with(mesh, Attribute::Color, self.colors);
        }
        with(
            mesh,
            Attribute::Color,
            self.colors.into_iter().zip(self.alphas).map(|([r, g, b], a)| [r, g, b, a]).collect(),
        )
    }
}
