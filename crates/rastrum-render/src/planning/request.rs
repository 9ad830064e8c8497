//! One camera's work.

use rastrum_scene::{CameraView, Projection, Scene, TexturePixels};

use crate::frame::check_size;
use crate::{Effects, Outputs, Rect, RenderError, RenderPassSequence, RenderSurface, SurfaceTarget, TargetState};

/// One camera drawing to one surface.
#[derive(Clone)]
pub struct CameraRenderRequest {
    /// The camera. Its viewport and target have been applied to `surface`, and are not read again.
    pub view: CameraView,
    /// Where it draws.
    pub surface: RenderSurface,
    /// Runs before the pipeline.
    pub pre_scene: RenderPassSequence,
    /// Runs after the pipeline and the object-id pass.
    pub post_scene: RenderPassSequence,
    /// Runs last.
    pub overlay: RenderPassSequence,
    pub(crate) clear: ResolvedClear,
}

/// What a request clears, given those before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResolvedClear {
    /// Whether it clears colour, ids and normals in all of its area.
    pub color: bool,
    /// Whether it clears depth in all of its area.
    pub depth: bool,
    /// Where else it clears colour, ids and normals: the parts of its area that no earlier request covered.
    pub uncovered: Vec<Rect>,
}

impl ResolvedClear {
    /// Whether, one way or the other, all the colour of the request's area is cleared.
    pub(crate) fn covers(&self, area: Rect) -> bool {
        self.color || self.uncovered == [area]
    }
}

impl CameraRenderRequest {
    /// A request for a camera's viewport within the template's render area, or within the camera's own target.
    pub fn new(scene: &Scene, view: CameraView, template: &RenderSurface) -> Result<CameraRenderRequest, RenderError> {
        let invalid =
            |reason: &str| RenderError::InvalidRequest { camera: view.name.to_string(), reason: reason.to_owned() };
        let mut surface = *template;
        if let Some(texture) = view.camera.target {
            let size =
                scene.assets.textures.get(texture).ok_or_else(|| invalid("its target is not in the scene"))?.size();
            surface = RenderSurface {
                target: SurfaceTarget::Texture(texture),
                samples: template.samples,
                tone_mapping: template.tone_mapping,
                exposure: template.exposure,
                effects: Effects { supersampling: 1, ..template.effects },
                state_after: TargetState::Sampled,
                ..RenderSurface::new(size, Outputs::COLOR)
            };
        }
        surface.render_area =
            surface.area_of(view.camera.viewport).ok_or_else(|| invalid("its viewport is not finite"))?;
        let (pre_scene, post_scene, overlay, clear) = Default::default();
        Ok(CameraRenderRequest { view, surface, pre_scene, post_scene, overlay, clear })
    }

    /// What it clears. Ordering works this out.
    pub fn clear(&self) -> &ResolvedClear {
        &self.clear
    }

    pub(crate) fn invalid(&self, reason: impl Into<String>) -> RenderError {
        RenderError::InvalidRequest { camera: self.view.name.to_string(), reason: reason.into() }
    }

    /// Checks all that does not depend on other requests or on the targets.
    pub(crate) fn validate(&self, scene: &Scene) -> Result<(), RenderError> {
        let (camera, surface, axes) = (&self.view.camera, &self.surface, self.view.world.matrix3);
        check_size(surface.size, u32::MAX)?;
        let (lens_is_valid, lens_rule, least_near) = match camera.projection {
            Projection::Perspective { fov } => {
                (fov > 0.0 && fov < std::f32::consts::PI, "its field of view must be between 0 and 180 degrees", 0.0)
            }
            Projection::Pinhole { focal, centre } => {
                let is_valid = focal.iter().all(|&length| length > 0.0)
                    && [focal, centre].as_flattened().iter().all(|value| value.is_finite());
                (is_valid, "its focal lengths must be positive and its centre finite", 0.0)
            }
            Projection::Orthographic { height } => {
                (height > 0.0 && height.is_finite(), "its height must be a positive number", f32::NEG_INFINITY)
            }
        };
        let near_is_valid = camera.near.is_none_or(|near| near > least_near && near.is_finite());
        let far_is_valid =
            camera.far.is_none_or(|far| far > camera.near.unwrap_or(0.0) && (far.is_finite() || least_near == 0.0));
        let has_direction = axes.z_axis.normalize_or_zero().cross(axes.y_axis.normalize_or_zero()).length() > 1e-6;
        let texture_fits = match surface.target {
            SurfaceTarget::Target(_) => true,
            SurfaceTarget::Texture(texture) => scene.assets.textures.get(texture).is_some_and(|texture| {
                matches!(texture.pixels(), TexturePixels::Rendered)
                    && texture.size() == surface.size
                    && surface.attachments == Outputs::COLOR
            }),
        };
        let rules = [
            (lens_is_valid, lens_rule),
            (near_is_valid, "its near plane must be finite, and in perspective positive"),
            (far_is_valid, "its far plane must be beyond its near plane, and finite unless in perspective"),
            (self.view.world.is_finite() && has_direction, "its transform must be finite and give it a direction"),
            (!camera.depth.is_nan(), "its depth is NaN"),
            (surface.render_area.fits(surface.size), "its render area reaches outside the surface"),
            (matches!(surface.samples, 1 | 4), "its surface must have 1 or 4 samples"),
            (surface.exposure >= 0.0 && surface.exposure.is_finite(), "its exposure must be finite and not negative"),
            ((1..=8).contains(&surface.effects.supersampling), "its supersampling must be from 1 to 8"),
            (texture_fits, "its target must be a rendered texture of the surface's size, with colour only"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(self.invalid(rule)))
    }
}
