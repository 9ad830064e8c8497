//! The device's own forms of resources, made when a submission first needs them.

use std::sync::OnceLock;

use rastrum_rhi::{
    self as rhi, Budget, CommandList, Descriptor, DeviceError, Format, Handle, Pixels, Resources, Workers,
};
use rastrum_spmd::texture::{Texels, Texture};
use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use crate::geometry::{Order, PART_TRIANGLES, Part, build_part};

use crate::pipeline::Plan;

#[derive(Default)]
pub(crate) struct Store {
    pub plans: SecondaryMap<rhi::PipelineHandle, Plan>,
    pub textures: SecondaryMap<rhi::TextureHandle, Texture>,
    /// One map for each `Order`.
    pub meshes: [SecondaryMap<rhi::MeshHandle, Vec<Part>>; 2],
}

enum Job {
    Texture(rhi::TextureHandle),
    Part(rhi::MeshHandle, Order, usize),
}

enum Built {
    Texture(rhi::TextureHandle, Texture),
    Part(rhi::MeshHandle, Order, Part),
}

impl Store {
    pub fn release(&mut self, handle: Handle) {
        match handle {
            Handle::Pipeline(handle) => drop(self.plans.remove(handle)),
            Handle::Texture(handle) => drop(self.textures.remove(handle)),
            Handle::Mesh(handle) => self.meshes.iter_mut().for_each(|meshes| drop(meshes.remove(handle))),
            Handle::Buffer(_) | Handle::Set(_) => {}
        }
    }

    /// Makes everything that the list draws with and that is not here yet, in parallel.
    pub fn prepare(&mut self, resources: &Resources, list: &CommandList, workers: &Workers) -> Result<(), DeviceError> {
        let descriptors = list.sets.iter().filter_map(|&set| resources.sets.get(set)).flat_map(|set| &set.entries);
        let textures =
            descriptors.filter_map(|entry| if let Descriptor::Texture(t) = entry.1 { Some(t) } else { None });
        let is_due = |&handle: &rhi::TextureHandle| {
            !self.textures.contains_key(handle) && resources.textures.get(handle).is_some_and(|t| texels(t).is_some())
        };
        let mut jobs: Vec<Job> =
            textures.filter(is_due).collect::<FxHashSet<_>>().into_iter().map(Job::Texture).collect();
        for draw in &list.draws {
            if !self.plans.contains_key(draw.pipeline) {
                self.plans.insert(draw.pipeline, Plan::new(&resources.pipelines[draw.pipeline]));
            }
            let order = self.plans[draw.pipeline].order();
            if !self.meshes[order as usize].contains_key(draw.mesh) {
                self.meshes[order as usize].insert(draw.mesh, Vec::new());
                let parts = resources.meshes[draw.mesh].triangles.len().div_ceil(PART_TRIANGLES);
                jobs.extend((0..parts).map(|part| Job::Part(draw.mesh, order, part)));
            }
        }

        let build = |job: &Job| match *job {
            Job::Texture(handle) => {
                let description = &resources.textures[handle];
                let texels = texels(description).expect("only such textures are due");
                let mut texture = blank(description, texels, &workers.budget)?;
                texture.fill(texels, description.size[0] as usize, workers)?;
                Ok(Built::Texture(handle, texture))
            }
            Job::Part(mesh, order, part) => {
                Ok(Built::Part(mesh, order, build_part(&resources.meshes[mesh], part, order, &workers.budget)?))
            }
        };
        // After a failure the remaining jobs are skipped and nothing is kept, so that no mesh is left without some parts.
        let failure = OnceLock::<DeviceError>::new();
        let built = workers.map(&jobs, |job| match failure.get() {
            None => build(job).map_err(|error| failure.set(error)).ok(),
            Some(_) => None,
        });
        if let Some(error) = failure.into_inner() {
            for job in jobs {
                if let Job::Part(mesh, order, _) = job {
                    self.meshes[order as usize].remove(mesh);
                }
            }
            return Err(error);
        }
        for built in built.into_iter().flatten() {
            match built {
                Built::Part(mesh, order, part) => self.meshes[order as usize][mesh].push(part),
                Built::Texture(handle, texture) => drop(self.textures.insert(handle, texture)),
            }
        }
        Ok(())
    }

    /// Replaces a texture's pixels with those of a target.
    pub fn copy(
        &mut self,
        handle: rhi::TextureHandle,
        texture: &rhi::Texture,
        (pixels, stride): (&[[u8; 4]], usize),
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        let texels = if matches!(texture.pixels, Pixels::Copied(Format::Color)) {
            Texels::Srgb(pixels)
        } else {
            Texels::Words(pixels)
        };
        if !self.textures.contains_key(handle) {
            self.textures.insert(handle, blank(texture, texels, &workers.budget)?);
        }
        Ok(self.textures[handle].fill(texels, stride, workers)?)
    }
}

fn texels(texture: &rhi::Texture) -> Option<Texels<'_>> {
    match &texture.pixels {
        Pixels::Srgb(bytes) => Some(Texels::Srgb(bytes.as_chunks().0)),
        Pixels::Linear(bytes) => Some(Texels::Bytes(bytes.as_chunks().0)),
        Pixels::Float(floats) => Some(Texels::Floats(floats.as_chunks().0)),
        Pixels::SharedExponent(words) => Some(Texels::SharedExponent(words)),
        Pixels::Copied(_) => None,
    }
}

fn blank(texture: &rhi::Texture, texels: Texels, budget: &Budget) -> Result<Texture, DeviceError> {
    let [width, height] = texture.size;
    Texture::blank(texture.size, texture.cube, texture.mipmaps, texels, budget)?
        .ok_or_else(|| DeviceError::TooLarge(format!("a texture of {width}x{height} pixels takes more than 8 GiB")))
}
