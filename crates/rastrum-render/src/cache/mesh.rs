//! A mesh as a device draws it. Devices know only triangles, so each point or line becomes two, which the library's
//! `place_vertex` spreads out on screen. That gives them the same coverage, clipping and MSAA on every device.

use std::sync::Arc;

use rastrum_rhi as rhi;
use rastrum_scene::{Attribute, Mesh, Topology};
use rastrum_shaders::feature;

/// The locations of `Vertex::corner` and `Vertex::other_end`.
const CORNER: usize = 6;
const OTHER_END: usize = 7;

/// Returns the bytes that [`describe`] allocates. A mesh of triangles is shared and not copied.
pub(super) fn count_quad_bytes(mesh: &Mesh) -> u64 {
    let component_count: usize = Attribute::ALL.into_iter().filter_map(|kind| Some(mesh.attribute(kind)?.1)).sum();
    // Each vertex also has `CORNER`, and those of lines have `OTHER_END`.
    let (quad_count, vertex_words) = match mesh.topology() {
        Topology::Triangles => return 0,
        Topology::Lines => (mesh.indices().len() / 2, component_count + 4),
        Topology::Points => (mesh.indices().len(), component_count + 1),
    };
    quad_count as u64 * (4 * vertex_words as u64 + 6) * 4
}

/// A section of a mesh, and its feature bits.
pub(super) fn describe(mesh: &Mesh, section: Option<usize>) -> (rhi::Mesh, u32) {
    let whole = 0..mesh.triangles().len();
    let triangles = section.and_then(|k| mesh.sections().get(k)).map_or(whole, |s| s.0.triangles.clone());
    let mut described = rhi::Mesh { attributes: Default::default(), indices: mesh.indices().clone(), triangles };
    for attribute in Attribute::ALL {
        let shared = |(values, components): (&Arc<Vec<f32>>, _)| rhi::Attribute { values: values.clone(), components };
        described.attributes[attribute as usize] = mesh.attribute(attribute).map(shared);
    }
    let bits = [
        (Attribute::Normal, feature::HAS_NORMALS),
        (Attribute::Tangent, feature::HAS_TANGENTS),
        (Attribute::Color, feature::HAS_COLORS),
    ];
    let features: u32 = bits.into_iter().filter(|&(kind, _)| mesh.attribute(kind).is_some()).map(|(_, bit)| bit).sum();
    match mesh.topology() {
        Topology::Triangles => (described, features),
        Topology::Lines => (quads(&described, 2), features | feature::STROKES | feature::LINES),
        Topology::Points => (quads(&described, 1), features | feature::STROKES),
    }
}

/// Four vertices for each `ends` indices: two copies of the first end, then two of the last.
fn quads(mesh: &rhi::Mesh, ends: usize) -> rhi::Mesh {
    let count = mesh.indices.len() / ends;
    let copy = |from: &rhi::Attribute, [first, last]: [usize; 2]| {
        let mut values = Vec::with_capacity(count * 4 * from.components);
        for vertex in
            mesh.indices.chunks_exact(ends).flat_map(|ends| [ends[first], ends[first], ends[last], ends[last]])
        {
            values.extend_from_slice(&from.values[vertex as usize * from.components..][..from.components]);
        }
        rhi::Attribute { values: Arc::new(values), components: from.components }
    };
    let mut attributes = mesh.attributes.each_ref().map(|from| Some(copy(from.as_ref()?, [0, ends - 1])));
    attributes[CORNER] = Some(rhi::Attribute { values: Arc::new([0.0, 1.0, 2.0, 3.0].repeat(count)), components: 1 });
    attributes[OTHER_END] = mesh.attributes[0].as_ref().filter(|_| ends == 2).map(|positions| copy(positions, [1, 0]));
    let indices = (0..count as u32).flat_map(|quad| [0, 1, 2, 0, 2, 3].map(|corner| quad * 4 + corner)).collect();
    rhi::Mesh { attributes, indices: Arc::new(indices), triangles: 0..count * 2 }
}
