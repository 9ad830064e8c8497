//! Meshes of triangles, lines or points.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use crate::Bounds;

/// The way that a front face's corners run, seen from the front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Winding {
    /// How meshes are stored.
    Clockwise,
    /// As in glTF, OBJ and most other formats.
    CounterClockwise,
}

/// What a mesh's indices make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topology {
    /// Three make a triangle.
    #[default]
    Triangles,
    /// Two make a line, of the material's [`crate::Material::line_width`].
    Lines,
    /// Each is a square that faces the camera, of the material's [`crate::Material::point_size`].
    Points,
}

/// A value that each vertex has. Its number is its location in shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// Three floats.
    Position = 0,
    /// Three floats. A mesh without normals is shaded flat.
    Normal = 1,
    /// A direction, and 1 or -1 for the side that the bitangent is on.
    Tangent = 2,
    /// Two floats.
    Uv = 3,
    /// Two floats: the second set of texture coordinates.
    Uv1 = 4,
    /// Linear RGB or RGBA.
    Color = 5,
}

impl Attribute {
    /// Every attribute, in order of location.
    pub const ALL: [Attribute; 6] =
        [Attribute::Position, Attribute::Normal, Attribute::Tangent, Attribute::Uv, Attribute::Uv1, Attribute::Color];
}

/// A run of a mesh's triangles that has its own material.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MeshSection {
    /// The triangles.
    pub triangles: Range<usize>,
    /// An index into [`crate::MeshRenderer::materials`].
    pub material_slot: usize,
}

/// Why data does not make a mesh.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum MeshError {
    #[error("index {index} is out of range: the mesh has {vertices} vertices")]
    IndexOutOfRange { index: u32, vertices: usize },
    #[error("{attribute:?} has {found} values for {vertices} vertices")]
    WrongCount { attribute: Attribute, found: usize, vertices: usize },
    #[error("{attribute:?} cannot have {components} components")]
    WrongComponents { attribute: Attribute, components: usize },
    #[error("vertices must have the shape ({expected}, 3), not ({found}, 3)")]
    WrongSourceCount { expected: usize, found: usize },
    #[error("a section ends at triangle {end}, but the mesh has {triangles}")]
    SectionOutOfRange { end: usize, triangles: usize },
}

/// How a mesh's vertices relate to those of the file or array that it was made from. Importers reorder vertices, split
/// them at seams and recentre them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VertexSources {
    /// The number of source vertices.
    pub count: usize,
    /// The source vertex of each of the mesh's vertices. It is empty if their indices are the same.
    pub indices: Vec<u32>,
    /// What was subtracted from the source's coordinates.
    pub origin: DVec3,
}

/// Vertices and the triangles, lines or points that they make. Clones share their data.
#[derive(Clone, Debug)]
pub struct Mesh {
    attributes: [Option<Arc<Vec<f32>>>; Attribute::ALL.len()],
    topology: Topology,
    indices: Arc<Vec<u32>>,
    /// For each vertex, whether an index names it. It is empty if all are named.
    used: Arc<[bool]>,
    bounds: Option<Bounds>,
    sections: Vec<(MeshSection, Option<Bounds>)>,
    sources: Option<Arc<VertexSources>>,
}

impl Mesh {
    /// A mesh of triangles whose front faces have the given winding.
    pub fn new(positions: Vec<[f32; 3]>, mut triangles: Vec<[u32; 3]>, winding: Winding) -> Result<Mesh, MeshError> {
        if winding == Winding::CounterClockwise {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        Mesh::indexed(positions, Topology::Triangles, triangles.into_flattened())
    }

    /// A mesh of line segments. Without normals they are not lit.
    pub fn lines(positions: Vec<[f32; 3]>, segments: Vec<[u32; 2]>) -> Result<Mesh, MeshError> {
        Mesh::indexed(positions, Topology::Lines, segments.into_flattened())
    }

    /// A point at each position. Without normals they are not lit.
    pub fn point_cloud(positions: Vec<[f32; 3]>) -> Mesh {
        let indices = (0..positions.len() as u32).collect();
        Mesh::indexed(positions, Topology::Points, indices).expect("each index names a position")
    }

    fn indexed(positions: Vec<[f32; 3]>, topology: Topology, indices: Vec<u32>) -> Result<Mesh, MeshError> {
        if let Some(index) = indices.iter().copied().max().filter(|&index| index as usize >= positions.len()) {
            return Err(MeshError::IndexOutOfRange { index, vertices: positions.len() });
        }
        let (attributes, bounds, sections) = Default::default();
        let mut used = vec![false; positions.len()];
        indices.iter().for_each(|&index| used[index as usize] = true);
        let used = if used.contains(&false) { used.into() } else { Arc::default() };
        let mut mesh = Mesh { attributes, topology, indices: Arc::new(indices), used, bounds, sections, sources: None };
        mesh.attributes[0] = Some(Arc::new(positions.into_flattened()));
        mesh.measure();
        Ok(mesh)
    }

    /// With one value of an attribute for each vertex, in place of any that it had.
    pub fn with<const N: usize>(mut self, attribute: Attribute, values: Vec<[f32; N]>) -> Result<Mesh, MeshError> {
        use Attribute::*;
        if !matches!((attribute, N), (Position | Normal | Color, 3) | (Tangent | Color, 4) | (Uv | Uv1, 2)) {
            return Err(MeshError::WrongComponents { attribute, components: N });
        }
        if values.len() != self.positions().len() {
            return Err(MeshError::WrongCount { attribute, found: values.len(), vertices: self.positions().len() });
        }
        self.attributes[attribute as usize] = Some(Arc::new(values.into_flattened()));
        if attribute == Position {
            self.measure();
        }
        Ok(self)
    }

    /// With a record of where its vertices came from.
    ///
    /// # Errors
    /// If `sources.indices` is neither empty nor one valid index for each vertex.
    pub fn with_sources(mut self, sources: VertexSources) -> Result<Mesh, MeshError> {
        let found = if sources.indices.is_empty() { sources.count } else { sources.indices.len() };
        if found != self.positions().len() {
            return Err(MeshError::WrongSourceCount { expected: self.positions().len(), found });
        }
        if let Some(index) = sources.indices.iter().copied().max().filter(|&index| index as usize >= sources.count) {
            return Err(MeshError::IndexOutOfRange { index, vertices: sources.count });
        }
        self.sources = Some(Arc::new(sources));
        Ok(self)
    }

    /// Where its vertices came from, unless they are the source's own.
    pub fn sources(&self) -> Option<&VertexSources> {
        self.sources.as_deref()
    }

    /// With these sections. Triangles that are in none are not drawn, unless there are no sections at all.
    pub fn with_sections(mut self, sections: Vec<MeshSection>) -> Result<Mesh, MeshError> {
        let triangles = self.triangles().len();
        if let Some(bad) = sections.iter().find(|section| self.triangles().get(section.triangles.clone()).is_none()) {
            return Err(MeshError::SectionOutOfRange { end: bad.triangles.end, triangles });
        }
        self.sections = sections.into_iter().map(|section| (section, None)).collect();
        self.measure();
        Ok(self)
    }

    /// Each vertex's value of an attribute, if there is one. Changing positions calls for [`Mesh::measure`].
    pub(crate) fn values_mut(&mut self, attribute: Attribute) -> impl Iterator<Item = &mut [f32]> {
        let components = self.attribute(attribute).map_or(1, |(_, components)| components);
        let values = self.attributes[attribute as usize].as_mut().map(|values| Arc::make_mut(values).as_mut_slice());
        values.unwrap_or_default().chunks_exact_mut(components)
    }

    pub(crate) fn measure(&mut self) {
        self.bounds = Bounds::of(self.points());
        for index in 0..self.sections.len() {
            let corners = self.triangles()[self.sections[index].0.triangles.clone()].as_flattened();
            self.sections[index].1 = Bounds::of(corners.iter().map(|&k| self.positions()[k as usize].into()));
        }
    }

    /// The positions that are in use, each once.
    pub fn points(&self) -> impl Iterator<Item = Vec3> {
        let used = self.positions().iter().enumerate().filter(|&(index, _)| self.used.get(index) != Some(&false));
        used.map(|(_, &position)| position.into())
    }

    /// The position of each vertex.
    pub fn positions(&self) -> &[[f32; 3]] {
        self.attributes[0].as_ref().map_or(&[], |positions| positions.as_chunks().0)
    }

    /// What its indices make.
    pub fn topology(&self) -> Topology {
        self.topology
    }

    /// The corners of each triangle, clockwise. Lines and points have none.
    pub fn triangles(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }

    /// The components of an attribute for all vertices, and how many each vertex has.
    pub fn attribute(&self, attribute: Attribute) -> Option<(&Arc<Vec<f32>>, usize)> {
        let values = self.attributes[attribute as usize].as_ref()?;
        Some((values, values.len().checked_div(self.positions().len()).unwrap_or(3)))
    }

    /// The vertices of its triangles, lines or points, as shared, flat data.
    pub fn indices(&self) -> &Arc<Vec<u32>> {
        &self.indices
    }

    /// The box around what it draws, if that is anything.
    pub fn bounds(&self) -> Option<Bounds> {
        self.bounds
    }

    /// Its sections, each with the box around its triangles.
    pub fn sections(&self) -> &[(MeshSection, Option<Bounds>)] {
        &self.sections
    }
}
