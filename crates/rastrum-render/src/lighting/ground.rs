//! The ground's shadow. Two depth images say between which heights the model lies over each place, and from them a
//! shader works out how much of the sky and of the main light each place of the ground has lost.

use std::f32::consts::PI;

use glam::{Affine3A, Vec3};
use rastrum_rhi::{Format, Rect, TextureHandle};
use rastrum_scene::*;

use super::workshop::Workshop;
use super::{Lights, Surroundings};
use crate::{RenderError, Semantic};

const SIDE: u32 = 256;

type Key = ((SceneState, [Revision; 4]), u64, u32, TextureHandle);

#[derive(Default)]
pub(crate) struct Ground {
    /// What the texture was drawn for, and where its square is.
    drawn: Option<(Key, Affine3A)>,
}

impl Ground {
    pub fn prepare(
        &mut self,
        workshop: &mut Workshop,
        scene: &Scene,
        lights: &Lights,
        layers: u32,
        out: &mut Surroundings,
    ) -> Result<(), RenderError> {
        let sheet = workshop.sheet(Semantic::GroundShadow, Format::Color, [2 * SIDE, SIDE], [SIDE; 2])?;
        let layers = layers & workshop.extractor.flat.layers;
        let key = ((scene.state(), scene.assets.revision()), lights.version, layers, sheet.texture);
        if let Some((_, world)) = self.drawn.filter(|(drawn, _)| *drawn == key) {
            (out.textures.ground, out.ground) = (Some(sheet.texture), world);
            return Ok(());
        }
        let upright = scene.up.rotation();
        let Some(bounds) = scene.bounds().map(|bounds| bounds.transformed(&Affine3A::from_quat(upright.inverse())))
        else {
            return Ok(());
        };
        let size = bounds.half_size() * 2.0;
        let side = 1.5 * size.x.hypot(size.z) + 0.8 * size.y;
        if !side.is_normal() {
            return Ok(());
        }
        // A little lower than the model, which may have a floor of its own.
        let (gap, middle) = (side * 2e-4, bounds.centre());
        let (foot, height) = (middle.with_y(bounds.min.y - gap), size.y + 2.0 * gap);

        let effects = workshop.own.assets.materials.get_mut(workshop.own.effects).expect("it is never removed");
        let values = [("side", vec![side]), ("height", vec![height / side]), ("key", key_light(lights).to_vec())];
        effects.parameters =
            values.map(|(name, values)| (name.to_owned(), values.into_iter().map(f64::from).collect())).into();

        let camera = Camera {
            projection: Projection::Orthographic { height: side },
            near: Some(0.0),
            far: Some(height),
            layers,
            ..Camera::default()
        };
        let view = |place: Vec3, along: Vec3, camera| {
            CameraView::new(
                camera,
                Transform::at(upright * place).looking_along(upright * along, upright * Vec3::NEG_Z),
            )
        };
        let above = view(foot + Vec3::Y * height, Vec3::NEG_Y, camera.clone());
        workshop.draw_casters(&sheet, Rect::of_size([SIDE; 2]), &above)?;
        workshop.draw_casters(
            &sheet,
            Rect { x: SIDE, ..Rect::of_size([SIDE; 2]) },
            &view(foot, Vec3::Y, Camera { mirrored: true, ..camera }),
        )?;
        let both = workshop.extractor.cull(&above, [2 * SIDE, SIDE]);
        workshop.draw(&sheet, Rect::of_size([2 * SIDE, SIDE]), (both, false), |context| {
            ["ground_occlusion", "blur_ground"].into_iter().try_for_each(|pass| context.draw_effect(pass))
        })?;
        out.textures.ground = Some(workshop.keep(&sheet));
        out.ground = Affine3A::from_scale_rotation_translation(Vec3::splat(side), upright, upright * foot);
        self.drawn = Some((key, out.ground));
        Ok(())
    }
}

/// `Ground::key` in WGSL.
fn key_light(lights: &Lights) -> [f32; 3] {
    let Some(main) = lights.main() else { return [0.0; 3] };
    let to_light = lights.data.up.rotation().inverse() * -main.direction;
    let direct = main.power() * to_light.y.max(0.0) / PI;
    let sky = lights
        .data
        .environment
        .map()
        .map(EnvironmentMap::irradiance)
        .map_or(0.0, |c| (c[0] + c[2] - c[7]).element_sum());
    [
        to_light.z.atan2(to_light.x),
        to_light.y.clamp(0.0, 1.0).asin(),
        direct / (direct + sky * lights.data.environment_intensity).max(1e-20),
    ]
}
