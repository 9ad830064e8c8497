//! Refusing a model whose every picture would be blank.

use glam::Vec3;
use rastrum_scene::{Mesh, Scene, Topology};
use rustc_hash::FxHashMap;

use crate::budget::LoadBudget;
use crate::error::{Result, ensure};

pub(crate) fn check_scene(scene: &Scene, budget: &LoadBudget) -> Result<()> {
    let has_mesh = scene.objects().any(|(_, object)| !object.renderers.is_empty());
    ensure!(has_mesh, "the file has nothing to draw: its scene has no mesh");
    // An animation may scale up or morph what has no extent at rest, and a vertex shader may displace it.
    let may_change = !scene.animations.is_empty() || scene.assets.shaders.iter().len() > 0;
    let mut checked_meshes = FxHashMap::default();
    for (_, object, world) in scene.active_objects() {
        budget.check()?;
        let is_placed = world.is_finite() && world.matrix3 != glam::Mat3A::ZERO;
        for renderer in object.renderers.iter().filter(|_| is_placed || may_change) {
            let check_mesh = || {
                let mesh = scene.assets.meshes.get(renderer.mesh).filter(|mesh| mesh.bounds().is_some());
                mesh.is_some_and(|mesh| may_change || has_extent(mesh))
            };
            if *checked_meshes.entry(renderer.mesh).or_insert_with(check_mesh) {
                return Ok(());
            }
        }
    }
    Err("the file has nothing to draw: every mesh is empty, hidden, degenerate or not finite".to_owned())
}

/// Returns whether a mesh is points or lines, or has a finite triangle with an area.
fn has_extent(mesh: &Mesh) -> bool {
    let has_area = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|index| Vec3::from(mesh.positions()[index as usize]).as_dvec3());
        (b - a).cross(c - a).abs().element_sum().is_normal()
    };
    mesh.topology() != Topology::Triangles || mesh.triangles().iter().any(has_area)
}
