//! One load's use of its [`Budget`].
//!
//! Parsers report errors as text, and some of those become warnings. Exceeding the budget and a failed read must do
//! neither, so the first such failure is recorded here. It fails every later check, and decides the load's error.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rastrum_scene::{Attribute, Material, Mesh, MeshRenderer, Object, Scene, TexturePixels};
use rastrum_workers::{Budget, BudgetError, Reservation};

use crate::ImportErrorKind;
use crate::error::Result;

/// The bytes of an object in the scene's array, which doubles as it grows, and of its links.
const OBJECT_BYTES: u64 = 2 * (size_of::<Object>() as u64 + 48);
/// The same for a mesh with its small allocations, and for a material with its maps.
pub(crate) const MESH_BYTES: u64 = 2 * size_of::<Mesh>() as u64 + 512;
pub(crate) const MATERIAL_BYTES: u64 = 2 * size_of::<Material>() as u64 + 1024;

/// A failure that ends a load.
#[derive(Clone)]
pub(crate) struct Failure {
    pub kind: ImportErrorKind,
    pub cause: String,
}

/// Clones share their state.
#[derive(Clone)]
pub(crate) struct LoadBudget {
    budget: Budget,
    failure: Arc<OnceLock<Failure>>,
    retained: Arc<Mutex<Reservation>>,
}

/// Memory that is reserved until this is dropped.
pub(crate) struct ScratchReservation {
    reservation: Reservation,
    owner: LoadBudget,
    purpose: &'static str,
}

impl ScratchReservation {
    /// Raises the reservation to `bytes`, if it is smaller.
    pub fn ensure_capacity(&mut self, bytes: u64) -> Result<()> {
        let result = self.reservation.resize(bytes.max(self.reservation.bytes()), self.purpose);
        result.map_err(|error| self.owner.record_budget_error(error))
    }
}

impl LoadBudget {
    pub fn new(budget: &Budget) -> LoadBudget {
        let retained = Arc::new(Mutex::new(budget.create_reservation()));
        LoadBudget { budget: budget.clone(), failure: Arc::default(), retained }
    }

    /// Returns the budget for a model within this load, whose retained memory is released with it.
    pub fn create_child(&self) -> LoadBudget {
        LoadBudget { failure: self.failure.clone(), ..LoadBudget::new(&self.budget) }
    }

    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => Err(failure.cause.clone()),
            None => self.budget.check().map_err(|error| self.record_budget_error(error)),
        }
    }

    /// Reserves `bytes` until the load ends.
    pub fn retain(&self, bytes: u64, purpose: &'static str) -> Result<()> {
        let result = self.retained.lock().unwrap_or_else(PoisonError::into_inner).grow(bytes, purpose);
        result.map_err(|error| self.record_budget_error(error))
    }

    /// Reserves `bytes` until the result is dropped.
    pub fn reserve_scratch(&self, bytes: u64, purpose: &'static str) -> Result<ScratchReservation> {
        let reservation = self.budget.reserve(bytes, purpose).map_err(|error| self.record_budget_error(error))?;
        Ok(ScratchReservation { reservation, owner: self.clone(), purpose })
    }

    /// Exchanges all that was retained for a reservation of what `scene` holds.
    pub fn reserve_scene(&self, scene: &Scene) -> Result<Reservation> {
        let empty = self.budget.create_reservation();
        let mut retained = std::mem::replace(&mut *self.retained.lock().unwrap_or_else(PoisonError::into_inner), empty);
        retained.resize(count_scene_bytes(scene), "the scene").map_err(|error| self.record_budget_error(error))?;
        Ok(retained)
    }

    pub fn get_failure(&self) -> Option<&Failure> {
        self.failure.get()
    }

    /// Records an error of the operating system for the file `name`, unless it says that the file is absent or private.
    pub fn record_io_error(&self, name: &std::path::Path, error: &io::Error) {
        use ErrorKind::{InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound, PermissionDenied};
        if !matches!(
            error.kind(),
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename | InvalidInput
        ) {
            let cause = format!("reading {:?} failed: {error}", name.file_name().unwrap_or_default());
            self.failure.get_or_init(|| Failure { kind: ImportErrorKind::Io, cause });
        }
    }

    fn record_budget_error(&self, error: BudgetError) -> String {
        let create_failure = || Failure { kind: ImportErrorKind::Budget(error), cause: error.to_string() };
        self.failure.get_or_init(create_failure).cause.clone()
    }
}

/// Returns the bytes that adding `object` to a scene takes.
pub(crate) fn count_object_bytes(object: &Object) -> u64 {
    // Each renderer has a list of materials, which is the allocator's smallest block.
    let renderer_bytes = object.renderers.capacity() * size_of::<MeshRenderer>() + object.renderers.len() * 32;
    OBJECT_BYTES + (object.name.len() + size_of_val(&*object.morph_weights) + renderer_bytes) as u64
}

/// Returns the bytes of a mesh's vertex attributes.
pub(crate) fn count_vertex_bytes(mesh: &Mesh) -> u64 {
    let attributes = Attribute::ALL.into_iter().filter_map(|attribute| mesh.attribute(attribute));
    attributes.map(|(values, _)| size_of_val(values.as_slice()) as u64).sum()
}

/// Returns the bytes that a scene holds. An array that is shared counts once.
fn count_scene_bytes(scene: &Scene) -> u64 {
    let mut addresses = HashSet::new();
    let mut array_bytes = 0;
    let mut add_array = |address: *const (), bytes: usize| {
        if addresses.insert(address) {
            array_bytes += bytes as u64;
        }
    };
    let rest_meshes = scene.deformers.iter().map(|deformer| &deformer.rest);
    for mesh in scene.assets.meshes.iter().map(|(_, mesh)| mesh).chain(rest_meshes) {
        for (values, _) in Attribute::ALL.into_iter().filter_map(|attribute| mesh.attribute(attribute)) {
            add_array(values.as_ptr().cast(), values.capacity() * size_of::<f32>());
        }
        for indices in [Some(&**mesh.indices()), mesh.sources().map(|sources| &sources.indices)].into_iter().flatten() {
            add_array(indices.as_ptr().cast(), indices.capacity() * size_of::<u32>());
        }
    }
    for (_, texture) in scene.assets.textures.iter() {
        if let TexturePixels::Bytes(bytes) = texture.pixels() {
            add_array(bytes.as_ptr().cast(), bytes.len());
        }
    }
    for deformer in &scene.deformers {
        let target_bytes = deformer.targets.iter().flatten().map(|(_, values)| size_of_val(&**values)).sum();
        add_array(deformer.targets.as_ptr().cast(), target_bytes);
        if let Some(skin) = &deformer.skin {
            add_array(skin.influences.as_ptr().cast(), size_of_val(&*skin.influences));
            add_array(skin.joints.as_ptr().cast(), size_of_val(&*skin.joints));
        }
    }
    for animation in &scene.animations {
        add_array(animation.channels.as_ptr().cast(), size_of_val(&*animation.channels));
        for values in animation.channels.iter().flat_map(|channel| [&channel.times, &channel.values]) {
            add_array(values.as_ptr().cast(), size_of_val(&**values));
        }
    }
    array_bytes
        + scene.objects().map(|(_, object)| count_object_bytes(object)).sum::<u64>()
        + scene.assets.meshes.iter().len() as u64 * MESH_BYTES
        + scene.assets.materials.iter().len() as u64 * MATERIAL_BYTES
}
