//! Flattening the scene into what one camera sees.

mod camera;
mod culling;
mod data;
mod flat;
mod instance;
mod lighting;
mod sorter;

pub use camera::CameraData;
use camera::Reach;
pub(crate) use culling::Visibility;
use culling::{Culler, Lists, Spare};
pub use data::{RenderSceneData, VisibleItems, VisibleRenderItem};
pub(crate) use flat::{Batch, FlatScene};
use glam::Vec3A;
pub(crate) use instance::{instance_record, stroke};
pub use lighting::{LightData, LightingData};
use rastrum_scene::{CameraView, Scene, TextureHandle, TexturePixels};
use rustc_hash::FxHashSet;

use crate::CameraRenderRequest;

/// Turns the object tree into [`RenderSceneData`].
///
/// It keeps a flat copy of the scene, which all cameras share and which follows moved objects without a rebuild.
#[derive(Default)]
pub struct RenderSceneExtractor {
    pub(crate) flat: FlatScene,
    cullers: Spare<Culler>,
    lists: Spare<Lists>,
}

impl RenderSceneExtractor {
    /// Does the work that no camera affects. It costs next to nothing if the scene has not changed.
    pub fn update(&mut self, scene: &Scene) {
        self.flat.update(scene);
    }

    /// What a camera sees, in a picture of `size`, of the scene as it was at the last update.
    pub fn extract(&self, view: &CameraView, size: [u32; 2]) -> RenderSceneData<'_> {
        self.assemble(self.cull(view, size))
    }

    pub(crate) fn cull(&self, view: &CameraView, size: [u32; 2]) -> Visibility {
        let mut culler = self.cullers.take();
        let visibility = culler.look(&self.flat, view, size, self.lists.take());
        self.cullers.put(culler);
        visibility
    }

    pub(crate) fn duplicate(&self, visibility: &Visibility) -> Visibility {
        let (mut order, mut runs) = self.lists.take();
        order.clone_from(&visibility.order);
        runs.clone_from(&visibility.runs);
        Visibility { camera: visibility.camera, order, runs }
    }

    pub(crate) fn assemble(&self, visibility: Visibility) -> RenderSceneData<'_> {
        RenderSceneData::new(&self.flat, &self.lists, visibility)
    }
}

/// The rendered textures on the objects that a request's camera has in view.
pub(crate) fn sees_textures(scene: &Scene, request: &CameraRenderRequest) -> FxHashSet<TextureHandle> {
    let (assets, area) = (&scene.assets, request.surface.render_area);
    let frustum = CameraData::new(&request.view, [area.width, area.height], Reach::UNLIMITED).sides();
    let is_rendered = |&texture: &TextureHandle| {
        assets.textures.get(texture).is_some_and(|t| matches!(t.pixels(), TexturePixels::Rendered))
    };
    let mut seen = FxHashSet::default();
    for (_, object, world) in
        scene.active_objects().filter(|(_, object, _)| flat::layer_bit(object) & request.view.camera.layers != 0)
    {
        for renderer in object.renderers.iter().filter(|renderer| renderer.enabled) {
            let materials = renderer.materials.iter().filter_map(|&material| assets.materials.get(material));
            let mut textures = materials
                .flat_map(|material| material.maps.values())
                .map(|map| map.texture)
                .filter(is_rendered)
                .peekable();
            let bounds =
                textures.peek().and_then(|_| assets.meshes.get(renderer.mesh)?.bounds()).map(|b| b.transformed(&world));
            if bounds.is_some_and(|bounds| {
                frustum
                    .touches(Vec3A::from(bounds.centre()) - request.view.world.translation, bounds.half_size().into())
            }) {
                seen.extend(textures);
            }
        }
    }
    seen
}
