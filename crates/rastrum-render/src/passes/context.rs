//! What a pass can see and draw.

use std::ops::RangeBounds;

use glam::Affine3A;
use rastrum_rhi::Format;
use rastrum_scene::{Assets, MaterialHandle, MeshHandle, RenderQueue};
use rastrum_shaders::feature;

use super::backdrop::{Backdrop, place_of};
use super::draw::{Geometry, Role};
use super::{Encoder, Submission};
use crate::extraction::{instance_record, stroke};
use crate::lighting::{OwnAssets, Surroundings};
use crate::{RenderError, RenderSceneData, RenderSurface, ToneMapping, VisibleRenderItem, pass_name};

/// One request, as its passes and pipeline see it. Everything drawn lands in the request's area, in the order drawn.
///
/// A pass brings its own meshes, materials and shaders in an [`Assets`] that it keeps between frames.
pub struct RenderPassContext<'a> {
    pub(super) data: &'a RenderSceneData<'a>,
    pub(super) scene_assets: &'a Assets,
    pub(super) encoder: Encoder<'a>,
    /// Where the visible items are in the list's instances.
    first_instance: usize,
    own: &'a OwnAssets,
    pub(super) surroundings: Surroundings,
    pub(super) backdrop: Backdrop,
    /// The bits of `FEATURES` that all the request's draws share.
    pub(super) features: u32,
}

impl<'a> RenderPassContext<'a> {
    pub(crate) fn new(
        data: &'a RenderSceneData<'a>,
        (scene_assets, own): (&'a Assets, &'a OwnAssets),
        mut encoder: Encoder<'a>,
        surroundings: Surroundings,
    ) -> Self {
        encoder.view().shadow_views = surroundings.shadow_views;
        encoder.submission.identified.clear();
        encoder.submission.identified.resize(data.visible_items.runs().len(), false);
        let instances = &mut encoder.submission.list.instances;
        let first_instance = instances.len();
        instances.extend(&data.visible_items.order);
        let bits = [
            (encoder.surface.tone_mapping != ToneMapping::None, feature::TONE_MAPPED),
            (surroundings.textures.shadow_map.is_some(), feature::SHADOWED),
            (surroundings.textures.occlusion.is_some(), feature::AMBIENT_OCCLUSION),
        ];
        RenderPassContext {
            features: bits
                .into_iter()
                .fold(data.lighting.features(), |all, (is_set, bit)| all | (u32::from(is_set) * bit)),
            own,
            surroundings,
            backdrop: Backdrop::default(),
            data,
            scene_assets,
            encoder,
            first_instance,
        }
    }

    /// The camera, the lights and the visible items.
    pub fn scene_data(&self) -> &'a RenderSceneData<'a> {
        self.data
    }

    /// The meshes and materials that the visible items name.
    pub fn scene_assets(&self) -> &'a Assets {
        self.scene_assets
    }

    /// The limits of the job. A pass that allocates in proportion to the scene reserves that memory here.
    pub fn budget(&self) -> &rastrum_rhi::Budget {
        self.encoder.device.budget()
    }

    /// Where the request draws.
    pub fn surface(&self) -> &RenderSurface {
        &self.encoder.surface
    }

    /// Draws the visible items in some queues, each with its own material's pass of this name.
    ///
    /// A material whose shader has no such pass gets the built-in one. If there is none either, it is not drawn.
    pub fn draw_items(&mut self, pass: &str, queues: impl RangeBounds<RenderQueue>) -> Result<(), RenderError> {
        // With no colour to draw, the object-id pass does all that is needed.
        if !self.encoder.wanted[Format::Color as usize] {
            return Ok(());
        }
        for (index, (batch, range)) in
            self.data.visible_items.runs().enumerate().filter(|(_, run)| queues.contains(&run.0.queue))
        {
            let instances = self.first_instance + range.start..self.first_instance + range.end;
            let (data, alone) = (self.data, || std::iter::once(range.clone()));
            if batch.is_transmissive {
                self.prepare_backdrop(place_of(data, alone(), None))?;
            }
            self.encoder.submission.identified[index] |=
                self.draw_batch(batch, instances, (self.scene_assets, batch.material), pass, Role::Item)?;
            self.backdrop.note_draw(|| place_of(data, alone(), None));
        }
        Ok(())
    }

    /// Draws the visible items that `filter` picks, all with one material's pass.
    pub fn draw_items_with(
        &mut self,
        assets: &Assets,
        material: MaterialHandle,
        pass: &str,
        mut filter: impl FnMut(&VisibleRenderItem) -> bool,
    ) -> Result<(), RenderError> {
        let items = &self.data.visible_items;
        self.encoder.cache.sync(assets);
        for (batch, range) in items.runs() {
            let instances = &mut self.encoder.submission.list.instances;
            let start = instances.len();
            instances.extend(items.order[range].iter().filter(|&&index| filter(&items.item(index))));
            let picked = start..instances.len();
            if !picked.is_empty() {
                self.draw_batch(batch, picked, (assets, Some(material)), pass, Role::Extra)?;
            }
        }
        Ok(())
    }

    /// Draws a whole mesh with a material's `forward` pass. It has no id, and hides none.
    pub fn draw_mesh(
        &mut self,
        assets: &Assets,
        mesh: MeshHandle,
        material: MaterialHandle,
        world: Affine3A,
    ) -> Result<(), RenderError> {
        self.draw_instances(assets, mesh, material, pass_name::FORWARD, [world])
    }

    /// Draws the ground's shadow, if the surface asks for that. A pipeline does it before it draws what is blended.
    pub fn draw_ground(&mut self) -> Result<(), RenderError> {
        let (OwnAssets { assets, effects, plane }, Surroundings { textures, ground, .. }) =
            (self.own, self.surroundings);
        textures.ground.map_or(Ok(()), |_| self.draw_instances(assets, *plane, *effects, "ground", [ground]))
    }

    /// Draws a whole mesh at each of some places, with any pass of a material. They have no ids, and hide none.
    pub fn draw_instances(
        &mut self,
        assets: &Assets,
        mesh: MeshHandle,
        material: MaterialHandle,
        pass: &str,
        places: impl IntoIterator<Item = Affine3A>,
    ) -> Result<(), RenderError> {
        let Encoder { device, cache, .. } = &mut self.encoder;
        cache.sync(assets);
        let stroke = assets.meshes.get(mesh).map_or([0; 2], |mesh| stroke(mesh, assets.materials.get(material)));
        let Some((mesh, features)) = cache.mesh(device, assets, mesh, None)? else { return Ok(()) };
        let buffer = cache.shared.loose_instances;
        let mut records = places.into_iter().map(|world| instance_record(&world, 0, stroke)).peekable();
        while let Some(&(_, mirrored)) = records.peek() {
            let Submission { list, loose_instances, .. } = self.encoder.submission;
            let start = list.instances.len();
            while let Some((instance, _)) = records.next_if(|record| record.1 == mirrored) {
                list.instances.push(loose_instances.len() as u32);
                loose_instances.push(instance);
            }
            let geometry = Geometry { mesh, features, buffer, instances: start..list.instances.len(), mirrored };
            self.draw(&geometry, (assets, Some(material)), pass, Role::Extra)?;
        }
        Ok(())
    }

    /// Runs a material's pass on every pixel of the request's area. Its fragment stage takes a `Screen`.
    ///
    /// The shader may read `scene_color`, `scene_depth` and `scene_ids`, which hold what is drawn so far.
    pub fn draw_full_screen(
        &mut self,
        assets: &Assets,
        material: MaterialHandle,
        pass: &str,
    ) -> Result<(), RenderError> {
        let Encoder { cache, submission, .. } = &mut self.encoder;
        cache.sync(assets);
        submission.list.instances.push(0);
        let instances = submission.list.instances.len() - 1..submission.list.instances.len();
        let geometry = Geometry {
            mesh: cache.shared.screen,
            features: 0,
            buffer: cache.shared.instances,
            instances,
            mirrored: false,
        };
        self.draw(&geometry, (assets, Some(material)), pass, Role::Screen).map(drop)
    }

    /// Runs a full-screen pass of `effects.wgsl`.
    pub(crate) fn draw_effect(&mut self, pass: &str) -> Result<(), RenderError> {
        self.draw_full_screen(&self.own.assets, self.own.effects, pass)
    }

    /// Draws the depth of the solid items with `depth_only`, or of all that cast shadows with `shadow_caster`.
    pub(crate) fn draw_depth(&mut self, pass: &str) -> Result<(), RenderError> {
        let role = if pass == pass_name::SHADOW_CASTER { Role::Caster } else { Role::Identity };
        for (batch, range) in
            self.data.visible_items.runs().filter(|run| role == Role::Caster || run.0.queue <= RenderQueue::LAST_SOLID)
        {
            let instances = self.first_instance + range.start..self.first_instance + range.end;
            self.draw_batch(batch, instances, (self.scene_assets, batch.material), pass, role)?;
        }
        Ok(())
    }

    /// The object-id pass: depth, ids and normals at pixel centres, for the items that do not have them yet.
    pub(crate) fn draw_identities(&mut self) -> Result<(), RenderError> {
        if self.encoder.wanted[1..].contains(&true) {
            self.encoder.forget_item_replays();
            for (index, (batch, range)) in self.data.visible_items.runs().enumerate() {
                let instances = self.first_instance + range.start..self.first_instance + range.end;
                if !self.encoder.submission.identified[index] {
                    self.draw_batch(
                        batch,
                        instances,
                        (self.scene_assets, batch.material),
                        pass_name::OBJECT_ID,
                        Role::Identity,
                    )?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<(), RenderError> {
        self.encoder.finish()
    }
}
