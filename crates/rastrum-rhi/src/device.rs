//! The device: resources, validation, and the back end behind them.

use crate::validation::{check_mesh, check_pipeline, check_submission, check_texture};
use crate::*;

/// What went wrong on a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// A resource or command breaks the interface's rules.
    #[error("{0}")]
    Invalid(String),
    /// The work is valid, and too large for this device.
    #[error("{0}")]
    TooLarge(String),
    /// There is no such device here.
    #[error("{0}")]
    Unavailable(String),
    /// The device has stopped working.
    #[error("{0}")]
    Lost(String),
    /// The job ran out of time or memory, or was cancelled.
    #[error(transparent)]
    Budget(#[from] BudgetError),
    /// A shader ran for too long.
    #[error("{shader}: a loop in `{entry_point}` did not end within {limit} iterations")]
    EndlessLoop {
        /// The shader's name.
        shader: String,
        /// The stage that ran.
        entry_point: String,
        /// The most iterations allowed.
        limit: u32,
    },
}

/// Something that draws.
pub trait Backend: Send {
    /// A description for people.
    fn name(&self) -> String;

    /// Runs valid commands, and returns when the targets' memory holds the result.
    fn submit(
        &mut self,
        resources: &Resources,
        list: &CommandList,
        targets: &mut [Target],
        workers: &Workers,
    ) -> Result<(), DeviceError>;

    /// Frees whatever it made for a resource.
    fn release(&mut self, handle: Handle);

    /// Frees the large buffers that it keeps only to make the next submission faster.
    fn release_scratch_memory(&mut self);
}

/// A [`Backend`] with its resources and threads.
pub struct Device {
    backend: Box<dyn Backend>,
    resources: Resources,
    workers: Workers,
    bound: validation::Bound,
}

impl Device {
    /// A device with no resources.
    pub fn new(backend: Box<dyn Backend>, workers: Workers) -> Device {
        Device { backend, resources: Resources::default(), workers, bound: Default::default() }
    }

    /// A description for people.
    pub fn name(&self) -> String {
        self.backend.name()
    }

    /// The threads that it works on, for others to share.
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// The limits of the job that it is working on.
    pub fn budget(&self) -> &Budget {
        &self.workers.budget
    }

    /// Sets the limits for all later work.
    pub fn set_budget(&mut self, budget: Budget) {
        self.workers.budget = budget;
    }

    /// Frees the large buffers that the back end keeps only to make the next submission faster.
    pub fn release_scratch_memory(&mut self) {
        self.backend.release_scratch_memory();
    }

    /// Every live resource.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// Makes a buffer.
    pub fn create_buffer(&mut self, words: Vec<u32>) -> BufferHandle {
        self.resources.buffers.insert(Buffer { words, version: 0 })
    }

    /// The words of a buffer, to change or resize. A submission sees them as they are when it is made.
    ///
    /// # Panics
    /// If the buffer was destroyed.
    pub fn edit_buffer(&mut self, handle: BufferHandle) -> &mut Vec<u32> {
        let buffer = &mut self.resources.buffers[handle];
        buffer.version += 1;
        &mut buffer.words
    }

    /// Makes a texture.
    pub fn create_texture(&mut self, texture: Texture) -> Result<TextureHandle, DeviceError> {
        check_texture(&texture)?;
        Ok(self.resources.textures.insert(texture))
    }

    /// Makes a mesh.
    pub fn create_mesh(&mut self, mesh: Mesh) -> Result<MeshHandle, DeviceError> {
        check_mesh(&mesh)?;
        Ok(self.resources.meshes.insert(mesh))
    }

    /// Makes a pipeline.
    pub fn create_pipeline(&mut self, pipeline: Pipeline) -> Result<PipelineHandle, DeviceError> {
        check_pipeline(&pipeline)?;
        Ok(self.resources.pipelines.insert(pipeline))
    }

    /// Makes a descriptor set. Its entries are checked against the pipelines that it is drawn with.
    pub fn create_set(&mut self, set: DescriptorSet) -> SetHandle {
        self.resources.sets.insert(set)
    }

    /// Frees a resource. Its handle is never valid again.
    pub fn destroy(&mut self, handle: Handle) {
        self.backend.release(handle);
        match handle {
            Handle::Buffer(handle) => drop(self.resources.buffers.remove(handle)),
            Handle::Texture(handle) => drop(self.resources.textures.remove(handle)),
            Handle::Mesh(handle) => drop(self.resources.meshes.remove(handle)),
            Handle::Pipeline(handle) => drop(self.resources.pipelines.remove(handle)),
            Handle::Set(handle) => drop(self.resources.sets.remove(handle)),
        }
    }

    /// Checks all the commands, then runs them. Returns when the targets' memory holds the result.
    pub fn submit(&mut self, list: &CommandList, targets: &mut [Target]) -> Result<(), DeviceError> {
        self.budget().check()?;
        check_submission(&self.resources, list, targets, &mut self.bound)?;
        self.backend.submit(&self.resources, list, targets, &self.workers)
    }
}
