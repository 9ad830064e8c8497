//! Executing one request.

use rastrum_rhi::{Budget, BufferReservation, Command, Device, Format, Rect};
use rastrum_scene::{Scene, TextureHandle};
use smallvec::SmallVec;

use crate::cache::ResourceCache;
use crate::extraction::Visibility;
use crate::lighting::{Ground, Lights, OwnAssets, Shadows, Surroundings, Workshop, ambient_occlusion};
use crate::passes::{Encoder, Needs, Submission};
use crate::*;

/// Fewer items than this, over all cameras, are culled faster than another thread wakes.
const PARALLEL_ITEMS: usize = 20_000;

/// The bytes of the flattened scene for each object or item, with the device's copy and the slack of growing arrays.
const FLAT_BYTES_PER_ITEM: u64 = 640;
/// The bytes that a request and its shadow views record for each item that they may see.
const REQUEST_BYTES_PER_ITEM: u64 = 16;
/// The bytes of the records of a batch, and of its mesh in the cache and on the device. Batches come in pairs.
const BYTES_PER_BATCH: u64 = 2048;
/// The bytes of a material that is drawn, in the cache and on the device.
const BYTES_PER_MATERIAL: u64 = 4096;
/// The bytes of a draw in the command list and in the back end, with the slack of growing arrays.
const BYTES_PER_DRAW: u64 = 256;
/// After a scene with more items than this is dropped, the lists that it filled are freed too.
const RETAINED_ITEM_COUNT: usize = 1 << 14;

/// Executes exactly one [`CameraRenderRequest`] at a time: extraction, then its passes and the pipeline.
///
/// A [`SceneRenderer`] drives it. The requests of one render go to the device together.
pub struct CameraRenderer {
    device: Device,
    pipeline: Box<dyn RenderPipeline>,
    object_ids: RenderPassSequence,
    extractor: RenderSceneExtractor,
    cache: ResourceCache,
    submission: Submission,
    own: OwnAssets,
    lights: Lights,
    shadows: Shadows,
    ground: Ground,
    scene_reservation: BufferReservation,
    command_reservation: BufferReservation,
}

impl CameraRenderer {
    /// A renderer that draws on a device with the asset's pipeline.
    pub fn new(mut device: Device, asset: &dyn RenderPipelineAsset) -> CameraRenderer {
        let (cache, object_ids) = (ResourceCache::new(&mut device), RenderPassSequence::default().with(ObjectIdPass));
        let (extractor, submission, own, lights, shadows, ground) = Default::default();
        CameraRenderer {
            device,
            pipeline: asset.create_pipeline(),
            object_ids,
            extractor,
            cache,
            submission,
            own,
            lights,
            shadows,
            ground,
            scene_reservation: BufferReservation::default(),
            command_reservation: BufferReservation::default(),
        }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Sets the limits of time and memory for all later renders.
    pub fn set_budget(&mut self, budget: Budget) {
        self.device.set_budget(budget);
    }

    /// Frees what was made from scenes that have been dropped, which otherwise happens after the next render.
    pub fn release_unused_memory(&mut self) {
        self.cache.release_orphans(&mut self.device);
        self.device.release_scratch_memory();
        if self.extractor.flat.items.len() > RETAINED_ITEM_COUNT {
            self.extractor = RenderSceneExtractor::default();
            self.submission = Submission::default();
            self.scene_reservation = BufferReservation::default();
            self.command_reservation = BufferReservation::default();
            *self.device.edit_buffer(self.cache.shared.instances) = Vec::new();
        }
    }

    /// Reserves the memory for a flattened scene, and for culling it `request_count` times.
    fn reserve_scene_memory(
        &mut self,
        scene: &Scene,
        item_count: usize,
        batch_count: usize,
        request_count: usize,
    ) -> Result<(), RenderError> {
        let material_count = scene.assets.materials.iter().len().min(batch_count);
        let bytes = item_count as u64 * (FLAT_BYTES_PER_ITEM + request_count as u64 * REQUEST_BYTES_PER_ITEM)
            + batch_count as u64 * BYTES_PER_BATCH
            + material_count as u64 * BYTES_PER_MATERIAL;
        Ok(self.scene_reservation.ensure_capacity(self.device.budget(), bytes, "the flattened scene")?)
    }

    /// How many things it has ever created.
    pub fn created(&self) -> CacheCounters {
        self.cache.created
    }

    /// How many things it holds now.
    pub fn live(&self) -> CacheCounters {
        self.cache.live(&self.device)
    }

    /// Does the work that all cameras share, and culls for each.
    pub(crate) fn begin(
        &mut self,
        scene: &Scene,
        requests: &[CameraRenderRequest],
    ) -> Result<SmallVec<Visibility, 8>, RenderError> {
        self.submission.clear();
        self.cache.sync(&scene.assets);
        if self.extractor.flat.needs_rebuild(scene) {
            let item_count = scene.objects().map(|(_, object)| object.renderers.len().max(1)).sum();
            self.reserve_scene_memory(scene, item_count, 0, 0)?;
        }
        self.extractor.update(scene);
        self.reserve_scene_memory(
            scene,
            self.extractor.flat.items.len(),
            self.extractor.flat.batches.len(),
            requests.len(),
        )?;
        let flat = &mut self.extractor.flat;
        match &flat.changed {
            None => {
                bytemuck::cast_slice(&flat.instances).clone_into(self.device.edit_buffer(self.cache.shared.instances))
            }
            Some(changed) if changed.is_empty() => {}
            Some(changed) => {
                let copies = bytemuck::cast_slice_mut(self.device.edit_buffer(self.cache.shared.instances));
                changed.iter().for_each(|&index| copies[index as usize] = flat.instances[index as usize]);
            }
        }
        flat.changed.get_or_insert_default().clear();
        self.lights.update(&flat.lighting, &mut self.device, &mut self.cache)?;
        self.shadows.begin(requests.iter().flat_map(|request| request.surface.size).max().unwrap_or(0));

        let extractor = &self.extractor;
        let budget = self.device.budget();
        let mut all: SmallVec<_, 8> =
            requests.iter().map(|request| (&request.view, request.surface.render_area, None)).collect();
        let threads = &mut vec![(); 1 + extractor.flat.items.len() * all.len() / PARALLEL_ITEMS];
        self.device.workers().for_each(threads, all.iter_mut(), |(), (view, area, visibility)| {
            *visibility = budget.check().is_ok().then(|| extractor.cull(view, [area.width, area.height]));
        });
        self.device.budget().check()?;
        Ok(all.into_iter().filter_map(|(.., visibility)| visibility).collect())
    }

    pub(crate) fn execute(
        &mut self,
        scene: &Scene,
        request: &CameraRenderRequest,
        visibility: Visibility,
        needs: Needs,
    ) -> Result<(), RenderError> {
        self.device.budget().check()?;
        let command_bytes =
            (self.submission.list.draws.len() + self.extractor.flat.batches.len()) as u64 * BYTES_PER_DRAW;
        self.command_reservation.ensure_capacity(self.device.budget(), command_bytes, "the draw commands")?;
        let surroundings = self.surroundings(scene, request, &visibility)?;
        let (data, clear, mut surface) = (self.extractor.assemble(visibility), request.clear(), request.surface);
        surface.clear_color.get_or_insert(request.view.camera.background);
        let encoder = Encoder::new(
            &mut self.device,
            &mut self.cache,
            &mut self.submission,
            (surface, clear),
            &data.camera,
            needs,
        );
        let mut context = RenderPassContext::new(&data, (&scene.assets, &self.own), encoder, surroundings);
        if surface.effects.environment_background
            && surroundings.textures.environment.is_some()
            && clear.covers(surface.render_area)
        {
            context.draw_effect("background")?;
        }
        request.pre_scene.execute(&mut context)?;
        self.pipeline.render(&mut context)?;
        self.object_ids.execute(&mut context)?;
        request.post_scene.execute(&mut context)?;
        request.overlay.execute(&mut context)?;
        context.finish()
    }

    /// Draws what the request's colour depends on, unless that is still there from an earlier one.
    fn surroundings(
        &mut self,
        scene: &Scene,
        request: &CameraRenderRequest,
        visibility: &Visibility,
    ) -> Result<Surroundings, RenderError> {
        let (mut found, effects, layers) =
            (Surroundings::default(), request.surface.effects, request.view.camera.layers);
        if !request.surface.attachments.contains(Outputs::COLOR) {
            return Ok(found);
        }
        let CameraRenderer { device, cache, submission, extractor, own, lights, .. } = self;
        let workshop = &mut Workshop { device, cache, submission, extractor, scene_assets: &scene.assets, own };
        found.textures.environment = lights.environment;
        if effects.shadows {
            self.shadows.prepare(workshop, lights, (visibility, layers), &mut found)?;
        }
        if effects.ground {
            self.ground.prepare(workshop, scene, lights, layers, &mut found)?;
        }
        if effects.ambient_occlusion && lights.environment.is_some() {
            found.textures.occlusion = Some(ambient_occlusion(workshop, visibility)?);
        }
        Ok(found)
    }

    /// Clears the area of a surface whose pixels mean nothing, which costs less than loading them.
    pub(crate) fn forget(&mut self, surface: &RenderSurface) {
        let images =
            Format::ALL.map(|format| surface.attachments.has(format).then(|| self.submission.image(surface, format)));
        self.submission.clear_area(surface.render_area, images, [0; 4]);
    }

    pub(crate) fn discard_color(&mut self, surface: &RenderSurface) {
        self.submission.discard_color(surface);
    }

    /// Makes what was drawn to a texture's surface ready for sampling.
    pub(crate) fn publish(
        &mut self,
        scene: &Scene,
        surface: &RenderSurface,
        texture: TextureHandle,
    ) -> Result<(), RenderError> {
        if let Some(texture) = self.cache.texture(&mut self.device, &scene.assets, texture, true)? {
            let target = self.submission.image(surface, Format::Color);
            self.submission.list.commands.push(Command::Copy { target, area: Rect::of_size(surface.size), texture });
        }
        Ok(())
    }

    pub(crate) fn submit(&mut self, targets: &mut [RenderTarget]) -> Result<(), RenderError> {
        if !self.submission.loose_instances.is_empty() {
            let words = self.device.edit_buffer(self.cache.shared.loose_instances);
            bytemuck::cast_slice(&self.submission.loose_instances).clone_into(words);
        }
        if !self.shadows.receiver.is_empty() {
            // A size that seldom changes spares a GPU from making the buffer again.
            let (words, views) = (self.device.edit_buffer(self.cache.shared.shadow_receiver), &self.shadows.receiver);
            let views: &[u32] = bytemuck::cast_slice(views);
            words.resize(words.len().max(views.len().next_power_of_two()), 0);
            words[..views.len()].copy_from_slice(views);
        }
        self.submission.submit(&mut self.device, targets)
    }

    /// Frees what is no longer needed, whether or not the render succeeded.
    pub(crate) fn end(&mut self, succeeded: bool) {
        if !succeeded {
            (self.shadows, self.ground) = Default::default();
        }
        self.cache.collect(&mut self.device);
    }
}

struct ObjectIdPass;

impl RenderPass for ObjectIdPass {
    fn name(&self) -> &str {
        "object id"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(context.draw_identities()?)
    }
}
