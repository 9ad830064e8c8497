//! Deciding what to render: which cameras, into what, in which order, clearing what.

mod order;
mod request;
mod surface;

pub(crate) use order::Arranger;
use rastrum_scene::{CameraView, ObjectHandle, Scene};
pub use request::*;
pub use surface::*;

use crate::RenderError;

/// Turns a scene's cameras into requests. It adds no passes and draws nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct SceneRenderRequestPlanner {
    /// A camera that renders alone, to the surface. If it is not usable, the scene's cameras render.
    pub override_camera: Option<ObjectHandle>,
}

impl SceneRenderRequestPlanner {
    /// The requests in their final order, with their areas and clears resolved.
    pub fn plan(&self, scene: &Scene, template: &RenderSurface) -> Result<Vec<CameraRenderRequest>, RenderError> {
        let views = match self.override_camera.and_then(|camera| usable_camera(scene, camera)) {
            Some(mut alone) => {
                alone.camera.target = None;
                vec![alone]
            }
            None => usable_cameras(scene).collect(),
        };
        let requests = views.into_iter().map(|view| CameraRenderRequest::new(scene, view, template));
        let mut requests: Vec<_> = requests.collect::<Result<_, _>>()?;
        let count = Arranger::default().arrange(scene, &mut requests)?.len();
        requests.truncate(count);
        Ok(requests)
    }

    /// Requests for the scene's cameras that draw textures, which other views of the scene may show.
    pub fn plan_textures(scene: &Scene, template: &RenderSurface) -> Result<Vec<CameraRenderRequest>, RenderError> {
        let draws_texture = |&&handle: &&ObjectHandle| {
            scene.object(handle).is_some_and(|o| o.camera.iter().any(|c| c.target.is_some()))
        };
        let views = scene.cameras().iter().filter(draws_texture).filter_map(|&camera| usable_camera(scene, camera));
        views.map(|view| CameraRenderRequest::new(scene, view, template)).collect()
    }
}

/// The scene's cameras that are enabled and on active objects, in traversal order.
pub fn usable_cameras(scene: &Scene) -> impl Iterator<Item = CameraView> {
    scene.cameras().iter().filter_map(|&camera| usable_camera(scene, camera))
}

/// The view of one camera, if it is enabled and on an active object.
pub fn usable_camera(scene: &Scene, camera: ObjectHandle) -> Option<CameraView> {
    scene.camera_view(camera).filter(|view| view.camera.enabled && scene.is_active(camera))
}
