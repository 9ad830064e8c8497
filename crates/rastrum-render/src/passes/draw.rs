//! From a mesh, a material and the name of a pass to a device's draws.

use std::ops::Range;

use rastrum_rhi::{self as rhi, Blend, Cull, Rect, RenderState};
use rastrum_scene::{Assets, MapKind, MaterialHandle};
use rastrum_shaders::feature;
use smallvec::SmallVec;

use super::backdrop::place_of;
use super::{Encoder, RenderPassContext};
use crate::cache::{Bindings, MaterialKey, Opacity, PassKey};
use crate::extraction::Batch;
use crate::{RenderError, Semantic};

/// Instances of one mesh.
pub(super) struct Geometry {
    pub mesh: rhi::MeshHandle,
    pub features: u32,
    pub buffer: rhi::BufferHandle,
    pub instances: Range<usize>,
    pub mirrored: bool,
}

impl Geometry {
    /// Whether it is points or lines, whose size is in pixels and which always face the camera.
    fn is_strokes(&self) -> bool {
        self.features & feature::STROKES != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The colour of a visible item, in its own material.
    Item,
    /// The depth, id and normal of a visible item.
    Identity,
    /// The depth of an item as a light sees it.
    Caster,
    /// Anything else with a place in the world.
    Extra,
    Screen,
}

impl RenderPassContext<'_> {
    pub(super) fn draw_batch(
        &mut self,
        batch: &Batch,
        instances: Range<usize>,
        material: (&Assets, Option<MaterialHandle>),
        pass: &str,
        role: Role,
    ) -> Result<bool, RenderError> {
        let Encoder { device, cache, .. } = &mut self.encoder;
        let Some((mesh, features)) = cache.mesh(device, self.scene_assets, batch.mesh, batch.section)? else {
            return Ok(false);
        };
        let geometry = Geometry { mesh, features, buffer: cache.shared.instances, instances, mirrored: batch.mirrored };
        self.draw(&geometry, material, pass, role)
    }

    /// Makes sure that `backdrop_texture` holds what is behind a transmissive surface in `place`.
    pub(super) fn prepare_backdrop(&mut self, place: Rect) -> Result<(), RenderError> {
        if !self.backdrop.is_stale(place) {
            return Ok(());
        }
        let (size, glass) =
            (self.data.camera.size, || self.data.visible_items.runs().filter(|run| run.0.is_transmissive));
        // A rough surface reads the mip level whose texels are this wide.
        let roughness = glass()
            .filter_map(|run| self.scene_assets.materials.get(run.0.material?))
            .map(|material| material.roughness);
        let blur = (size[1] as f32).powf(roughness.fold(0.0, f32::max));
        let held = if place == Rect::of_size(size) {
            place
        } else {
            place_of(self.data, glass().map(|run| run.1), Some(2.0 * blur))
        };
        self.surroundings.textures.backdrop =
            Some(self.encoder.snapshot(Semantic::Backdrop, rhi::Format::Color, held)?);
        self.encoder.view().backdrop = [held.x, held.y, held.width, held.height].map(|pixels| pixels as f32);
        self.backdrop.renew(held);
        Ok(())
    }

    /// Returns whether the draw also did the work of the object-id pass.
    pub(super) fn draw(
        &mut self,
        geometry: &Geometry,
        (assets, handle): (&Assets, Option<MaterialHandle>),
        name: &str,
        role: Role,
    ) -> Result<bool, RenderError> {
        let material = self.encoder.cache.material(assets, handle)?;
        let Some(pass) = self.find_pass(geometry, material, name, role)? else { return Ok(false) };
        let (state, identifies) = self.state(geometry, material, pass, role);
        let (layout, whole) = (self.encoder.cache.layout(pass)?, Rect::of_size(self.data.camera.size));
        if role == Role::Extra && self.encoder.cache.materials[material].material.is_transmissive() {
            self.prepare_backdrop(whole)?;
        }
        let bindings = self.encoder.cache.layouts[layout].sets().iter().flat_map(|set| &set.bindings);
        let snapshots: SmallVec<_, 4> =
            bindings.filter_map(|binding| Some((binding.semantic, binding.semantic.snapshot()?))).collect();
        snapshots
            .iter()
            .try_for_each(|&(semantic, format)| self.encoder.snapshot(semantic, format, whole).map(drop))?;

        let Encoder { device, cache, submission, surface, .. } = &mut self.encoder;
        let bindings = Bindings {
            shader: pass.shader,
            layout,
            material,
            instances: geometry.buffer,
            size: self.data.camera.size,
            textures: self.surroundings.textures,
            anisotropy: surface.effects.anisotropy,
        };
        let sets = match submission.bound.get(&bindings) {
            Some(known) => known.clone(),
            None => {
                let start = submission.list.sets.len();
                cache.bind(device, assets, bindings, &mut submission.list.sets)?;
                submission.bound.entry(bindings).or_insert(start..submission.list.sets.len()).clone()
            }
        };
        let description = &cache.shaders[pass.shader].description.passes[pass.pass];
        let margin = description.margin().filter(|_| role != Role::Screen && !geometry.is_strokes());
        let bounds = margin.map(|margin| rhi::Bounds { instances: geometry.buffer, margin });
        let has_parts = description.has_parts
            && description.blend.is_none()
            && state.blend == Blend::Alpha
            && !geometry.is_strokes();
        let states =
            if has_parts { parts(state, cache.materials[material].opacity) } else { [Some(state), None, None] };
        let layer = match role {
            Role::Identity | Role::Caster => self.encoder.identity_layer(),
            Role::Screen if !snapshots.is_empty() => self.encoder.screen_layer(),
            _ => self.encoder.color_layer(),
        };
        for state in states.into_iter().flatten() {
            let (sets, instances) = (sets.clone(), geometry.instances.clone());
            let draw = |pipeline| rhi::Draw { pipeline, sets, mesh: geometry.mesh, instances, bounds };
            self.encoder.draw(layer, (pass, state), role == Role::Item, draw)?;
        }
        Ok(identifies)
    }

    fn find_pass(
        &self,
        geometry: &Geometry,
        material: MaterialKey,
        name: &str,
        role: Role,
    ) -> Result<Option<PassKey>, RenderError> {
        let cache = &self.encoder.cache;
        let surface = &cache.materials[material].material;
        let is_clear = surface.is_transmissive()
            && surface.transmission >= 0.5
            && !surface.maps.contains_key(&MapKind::Transmission);
        if role == Role::Caster && (geometry.is_strokes() || is_clear) {
            return Ok(None);
        }
        let suits = |pass: &PassKey| cache.shaders[pass.shader].is_full_screen(pass.pass) == (role == Role::Screen);
        let reason = match (cache.find_pass(material, name, geometry.features), role) {
            (Some(pass), _) if suits(&pass) => return Ok(Some(pass)),
            (None, Role::Item | Role::Identity) => return Ok(None),
            (None, _) => format!("its shader has no pass called `{name}`"),
            (Some(_), Role::Screen) => {
                format!("it has no pass `{name}` that takes a `Screen`, as a full-screen pass must")
            }
            (Some(_), _) => format!("its pass `{name}` takes a `Screen`, so it cannot draw a mesh"),
        };
        Err(RenderError::Material { material: surface.name.clone(), reason })
    }

    /// The render state of a draw, and whether it does the work of the object-id pass.
    fn state(&self, geometry: &Geometry, material: MaterialKey, key: PassKey, role: Role) -> (RenderState, bool) {
        let (prepared, shader) = (&self.encoder.cache.materials[material], &self.encoder.cache.shaders[key.shader]);
        let pass = &shader.description.passes[key.pass];
        let is_opaque =
            pass.has_parts && prepared.opacity == Opacity::Full && geometry.features & feature::HAS_COLORS == 0;
        let blend = if is_opaque && pass.blend.is_none() {
            Blend::Replace
        } else {
            pass.blend_for(prepared.material.alpha_mode)
        };
        let (blends, in_world) = (blend != Blend::Replace, role != Role::Screen);
        // The back of a wall stops light too, but an unlit dome that stands for the sky must let it in.
        let has_two_sides =
            prepared.material.double_sided || !in_world || (role == Role::Caster && !prepared.material.unlit);
        let mut state = RenderState {
            features: self.features | prepared.features | geometry.features | if blends { feature::BLENDED } else { 0 },
            cull: pass.cull.unwrap_or(if has_two_sides { Cull::None } else { Cull::Back }),
            mirrored: in_world && geometry.mirrored != self.data.camera.mirrored,
            depth_test: pass.depth_test.unwrap_or(in_world),
            depth_write: pass.depth_write.unwrap_or(in_world && !blends),
            blend,
            opaque: role == Role::Item && !blends && pass.blend.is_none() && !prepared.material.is_transmissive(),
            writes: [true, false, false],
        };
        if geometry.is_strokes() {
            (state.cull, state.mirrored) = (Cull::None, false);
        }
        if geometry.features & feature::HAS_NORMALS == 0 {
            state.features &= !feature::NORMAL_MAP;
        }
        let identifies = role == Role::Item
            && self.encoder.is_fused()
            && !blends
            && state.depth_write
            && shader.identifies(key.pass);
        let is_depth = matches!(role, Role::Identity | Role::Caster);
        if identifies || is_depth {
            let [_, id, normal, _] = self.encoder.wanted;
            state.writes = [identifies, id, normal];
            state.features |= if id { feature::WRITES_ID } else { 0 } | if normal { feature::WRITES_NORMAL } else { 0 };
        }
        if is_depth {
            // A blended surface counts where its alpha is above the surface's `alpha_threshold`.
            state.features |= if blends { feature::CUT_OUT } else { 0 };
            (state.blend, state.depth_write) = (Blend::Replace, true);
        }
        (state, identifies)
    }
}

/// The draws of a blended surface, whose triangles are in no useful order. Where it is all but opaque it writes depth,
/// so that its far side cannot cover its near side. The rest follows, back faces first.
fn parts(state: RenderState, opacity: Opacity) -> [Option<RenderState>; 3] {
    let varies = opacity == Opacity::Mixed || (state.features & feature::HAS_COLORS != 0 && opacity != Opacity::Sheer);
    let part =
        |bit| RenderState { features: state.features | if varies { feature::CUT_OUT | bit } else { 0 }, ..state };
    let solid = (opacity != Opacity::Sheer).then(|| RenderState { depth_write: true, ..part(feature::SOLID_PART) });
    let sheer = (varies || opacity == Opacity::Sheer).then(|| part(feature::SHEER_PART));
    match state.cull {
        Cull::None => [
            solid,
            sheer.map(|s| RenderState { cull: Cull::Front, ..s }),
            sheer.map(|s| RenderState { cull: Cull::Back, ..s }),
        ],
        _ => [solid, sheer, None],
    }
}
