//! Meshes in storage buffers, split where one buffer cannot hold them.

use rastrum_rhi::Mesh;
use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use crate::context::Context;

/// `GPU_MESH_HEADER` in `cell.wgsl`.
const HEADER_WORDS: usize = 20;
/// An attribute is always read as four words, so the last needs some after it.
const SPARE_WORDS: usize = 4;

pub(crate) struct Part {
    /// The vertices and the indices.
    pub group: wgpu::BindGroup,
    pub indices: wgpu::Buffer,
    pub triangles: u32,
    /// How many low bits of an index name the vertex.
    pub vertex_bits: u32,
}

pub(crate) fn upload(context: &Context, layout: &wgpu::BindGroupLayout, mesh: &Mesh) -> Vec<Part> {
    let stride: usize = mesh.attributes.iter().flatten().map(|attribute| attribute.components).sum();
    let room = (context.buffer_bytes as usize / 4).saturating_sub(HEADER_WORDS + SPARE_WORDS);
    let (corners, vertices) = (mesh.corners(), mesh.positions().len());
    if !corners.is_empty() && vertices <= corners.len() * 3 && vertices * stride <= room && corners.len() * 3 <= room {
        return vec![part(context, layout, mesh, 0..vertices as u32, corners.as_flattened())];
    }
    // A section of a larger mesh, or a mesh that is too large: each part gets only its own vertices.
    let renumbered = |corners: &[[u32; 3]]| {
        let (mut origins, mut known) = (Vec::new(), FxHashMap::default());
        let mut number = |&vertex: &u32| {
            *known.entry(vertex).or_insert_with(|| {
                origins.push(vertex);
                origins.len() as u32 - 1
            })
        };
        let indices: Vec<u32> = corners.as_flattened().iter().map(&mut number).collect();
        part(context, layout, mesh, origins.into_iter(), &indices)
    };
    corners.chunks((room / (3 * stride)).max(1)).map(renumbered).collect()
}

fn part(
    context: &Context,
    layout: &wgpu::BindGroupLayout,
    mesh: &Mesh,
    vertices: impl ExactSizeIterator<Item = u32>,
    indices: &[u32],
) -> Part {
    let vertex_bits = vertices.len().next_power_of_two().ilog2();
    let mut words = vec![0; HEADER_WORDS];
    words[0] = vertex_bits;
    for (location, attribute) in mesh.attributes.iter().enumerate() {
        let components = attribute.as_ref().map_or(0, |attribute| attribute.components as u32);
        (words[2 + location], words[10 + location]) = (words[1], components);
        words[1] += components;
    }
    words.reserve(vertices.len() * words[1] as usize + SPARE_WORDS);
    for vertex in vertices {
        for attribute in mesh.attributes.iter().flatten() {
            words.extend(
                attribute.values[vertex as usize * attribute.components..][..attribute.components]
                    .iter()
                    .map(|v| v.to_bits()),
            );
        }
    }
    words.extend([0; SPARE_WORDS]);
    let triangles = indices.len() as u32 / 3;
    let (vertices, indices) = (
        context.buffer_with(&words, BufferUsages::STORAGE),
        context.buffer_with(indices, BufferUsages::STORAGE | BufferUsages::INDEX),
    );
    let group = context.bind(layout, [(0, vertices.as_entire_binding()), (1, indices.as_entire_binding())]);
    Part { group, indices, triangles, vertex_bits }
}
