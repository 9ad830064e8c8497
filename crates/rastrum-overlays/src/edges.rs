//! Wireframes and feature edges.

use glam::Affine3A;
use rastrum_render::{PassError, RenderPass, RenderPassContext};
use rastrum_scene::*;
use rustc_hash::FxHashMap;

use crate::creases;
use crate::kit::Kit;

/// The most memory that finding edges takes for one triangle, and for one vertex.
const SCRATCH_BYTES_PER_TRIANGLE: u64 = 120;
const SCRATCH_BYTES_PER_VERTEX: u64 = 56;

/// Lines along the edges of the visible meshes, with hidden lines removed.
pub struct EdgesPass {
    kit: Kit,
    angle: f32,
    /// For each of the scene's meshes, the state that it was in and its lines.
    lines: FxHashMap<MeshHandle, (Option<Revision>, MeshHandle)>,
    visible: Vec<(MeshHandle, ObjectHandle, Affine3A)>,
}

impl EdgesPass {
    /// Black lines on rims, and on creases of 30 degrees or more.
    pub fn features() -> EdgesPass {
        EdgesPass::sharper_than(29.9f32.to_radians())
    }

    /// Thin black lines on every side of every triangle.
    pub fn wireframe() -> EdgesPass {
        EdgesPass::sharper_than(0.0).with_width(1.0)
    }

    /// Black lines on rims, and where faces meet at this many radians or more.
    pub fn sharper_than(angle: f32) -> EdgesPass {
        EdgesPass { kit: Kit::new(Color::BLACK), angle, lines: FxHashMap::default(), visible: Vec::new() }
    }

    /// With lines of this colour.
    pub fn with_color(mut self, color: Color) -> EdgesPass {
        self.kit.material().base_color = color.to_linear();
        self
    }

    /// With lines this many pixels wide. The default is 1.5.
    pub fn with_width(mut self, pixels: f32) -> EdgesPass {
        self.kit.material().line_width = pixels;
        self
    }
}

impl RenderPass for EdgesPass {
    fn name(&self) -> &str {
        "edges"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        let (meshes, Kit { assets, material, .. }) = (&context.scene_assets().meshes, &mut self.kit);
        for (_, (_, stale)) in self.lines.extract_if(|&mesh, (revision, _)| meshes.revision_of(mesh) != *revision) {
            assets.meshes.remove(stale);
        }
        self.visible.clear();
        self.visible.extend(context.scene_data().visible_items.iter().map(|item| (item.mesh, item.object, item.world)));
        self.visible.sort_unstable_by_key(|&(mesh, object, _)| (mesh, object));
        self.visible.dedup_by_key(|&mut (mesh, object, _)| (mesh, object));
        let groups = || self.visible.chunk_by(|a, b| a.0 == b.0);
        for handle in groups().map(|group| group[0].0) {
            if let Some(mesh) = meshes.get(handle).filter(|_| !self.lines.contains_key(&handle)) {
                let scratch_bytes = mesh.triangles().len() as u64 * SCRATCH_BYTES_PER_TRIANGLE
                    + mesh.positions().len() as u64 * SCRATCH_BYTES_PER_VERTEX;
                let _scratch = context.budget().reserve(scratch_bytes, "a mesh's edges")?;
                let lines = Mesh::lines(mesh.positions().to_vec(), creases::edges(mesh, self.angle))?;
                self.lines.insert(handle, (meshes.revision_of(handle), assets.meshes.add(lines)));
            }
        }
        for group in groups() {
            let (_, lines) = self.lines[&group[0].0];
            if assets.meshes.get(lines).is_some_and(|lines| !lines.indices().is_empty()) {
                context.draw_instances(assets, lines, *material, "edges", group.iter().map(|item| item.2))?;
            }
        }
        Ok(())
    }
}
