//! Running a command list: which passes go together, and how their work is shared out.

use std::ops::Range;
use std::sync::OnceLock;

use rastrum_rhi::{
    Backend, Budget, BudgetError, BufferReservation, Command, CommandList, DeviceError, Handle, Memory, Pass, Rect,
    Resources, Target, Workers,
};
use rastrum_spmd::Isa;
use smallvec::SmallVec;

use crate::binning::{self, Bins, Task};
use crate::frame::{Frame, Lists};
use crate::image::SharedImage;
use crate::store::Store;
use crate::tile::Worker;

/// Passes are binned together until they hold this many clusters, which bounds the memory of the bins.
const CLUSTER_BUDGET: usize = 1 << 20;
/// Less work than this, counted in pixels, takes less time than waking another thread.
const SMALL_JOB: usize = 1 << 15;
/// About as much work as drawing one cluster, in pixels.
const CLUSTER_COST: usize = 64;

/// Scratch memory up to this size is kept between jobs, because small jobs would spend their time allocating it again.
const RETAINED_SCRATCH_BYTES: u64 = 32 << 20;

/// How the CPU device works. No choice here changes what is drawn.
#[derive(Clone, Copy, Debug)]
pub struct CpuOptions {
    /// The instruction set. The default is the fastest that the processor has.
    pub isa: Isa,
    /// Whether clusters that cannot be seen are skipped. Switching it off is for testing.
    pub culling: bool,
}

impl Default for CpuOptions {
    fn default() -> Self {
        CpuOptions { isa: Isa::best(), culling: true }
    }
}

/// The software rasterizer.
#[derive(Default)]
pub struct CpuBackend {
    options: CpuOptions,
    store: Store,
    workers: Vec<Worker>,
    bins: Vec<Bins>,
    lists: Lists,
    tasks: Vec<Task>,
    /// Each with its pass and that one's bins.
    tiles: Vec<(usize, Range<usize>, Rect)>,
    /// Memory for the targets that have none of their own.
    transient: Vec<TransientImage>,
}

#[derive(Default)]
struct TransientImage {
    bytes: Vec<u8>,
    reservation: BufferReservation,
}

impl CpuBackend {
    /// A rasterizer with these options.
    pub fn new(options: CpuOptions) -> CpuBackend {
        CpuBackend { options, ..CpuBackend::default() }
    }
}

impl Backend for CpuBackend {
    fn name(&self) -> String {
        format!("CPU ({})", self.options.isa.name())
    }

    fn release(&mut self, handle: Handle) {
        self.store.release(handle);
    }

    fn release_scratch_memory(&mut self) {
        let reservations = (self.transient.iter().map(|image| &image.reservation))
            .chain(self.bins.iter().map(|bins| &bins.reservation))
            .chain(self.workers.iter().map(|worker| &worker.entries_reservation))
            .chain([&self.lists.bindings_reservation]);
        if reservations.map(BufferReservation::bytes).sum::<u64>() > RETAINED_SCRATCH_BYTES {
            let store = std::mem::take(&mut self.store);
            *self = CpuBackend { store, ..CpuBackend::new(self.options) };
        }
    }

    fn submit(
        &mut self,
        resources: &Resources,
        list: &CommandList,
        targets: &mut [Target],
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        if targets.iter().any(|target| matches!(target.memory, Memory::External(_))) {
            return Err(DeviceError::Invalid("the CPU device cannot draw into a GPU's texture".to_owned()));
        }
        self.store.prepare(resources, list, workers)?;
        self.workers.resize_with(workers.threads(), Worker::default);
        resize_transient_images(targets, &mut self.transient, &workers.budget)?;
        let mut transient = std::mem::take(&mut self.transient);
        let result = self.run(resources, list, &share(targets, &mut transient), workers);
        self.transient = transient;
        result
    }
}

/// Gives each of the `targets` that has no memory of its own an image of its size, in order.
fn resize_transient_images(
    targets: &[Target],
    images: &mut Vec<TransientImage>,
    budget: &Budget,
) -> Result<(), BudgetError> {
    let transient_targets = targets.iter().filter(|target| matches!(target.memory, Memory::Transient));
    images.resize_with(transient_targets.clone().count(), TransientImage::default);
    for (target, image) in transient_targets.zip(images) {
        let byte_count = u64::from(target.size[0]) * u64::from(target.size[1]) * target.format.pixel_bytes() as u64;
        image.reservation.ensure_capacity(budget, byte_count, "a render target")?;
        image.bytes.reserve_exact((byte_count as usize).saturating_sub(image.bytes.len()));
        image.bytes.resize(byte_count as usize, 0);
    }
    Ok(())
}

fn share<'a>(targets: &'a mut [Target], transient: &'a mut [TransientImage]) -> SmallVec<SharedImage<'a>, 32> {
    let mut spare = transient.iter_mut();
    let image = |target: &'a mut Target| {
        let pixel_bytes = target.format.pixel_bytes();
        let bytes = if let Memory::Host(bytes) = &mut target.memory {
            &mut **bytes
        } else {
            &mut spare.next().expect("there is one for each").bytes
        };
        SharedImage::new(bytes, target.size, pixel_bytes)
    };
    targets.iter_mut().map(image).collect()
}

impl CpuBackend {
    fn run(
        &mut self,
        resources: &Resources,
        list: &CommandList,
        images: &[SharedImage],
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        for (waves, copy) in list.stages(images.len()) {
            for wave in waves {
                for passes in self.within_budget(list, &wave) {
                    self.draw(resources, list, passes, images, workers)?;
                }
            }
            if let Some(&Command::Copy { target, area, texture: handle }) = copy {
                let texture = &resources.textures[handle];
                // SAFETY: no pass is running, so there is no window.
                self.store.copy(handle, texture, unsafe { images[target].words_from(area) }, workers)?;
            }
        }
        Ok(())
    }

    fn clusters(&self, list: &CommandList, pass: &Pass) -> usize {
        let of_draw = |draw: &rastrum_rhi::Draw| {
            let parts = &self.store.meshes[self.store.plans[draw.pipeline].order() as usize][draw.mesh];
            parts.iter().map(|part| part.clusters.len()).sum::<usize>() * draw.instances.len()
        };
        list.draws[pass.draws.clone()].iter().map(of_draw).sum()
    }

    fn within_budget<'a>(&self, list: &CommandList, wave: &'a [&'a Pass]) -> SmallVec<&'a [&'a Pass], 8> {
        let mut clusters = 0;
        let is_last = |pass: &&Pass| {
            clusters += self.clusters(list, pass);
            let full = clusters > CLUSTER_BUDGET;
            clusters *= usize::from(!full);
            full
        };
        wave.split_inclusive(is_last).collect()
    }

    fn draw(
        &mut self,
        resources: &Resources,
        list: &CommandList,
        passes: &[&Pass],
        images: &[SharedImage],
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        let frame = Frame::new(
            self.options,
            (resources, &self.store),
            list,
            passes,
            std::mem::take(&mut self.lists),
            &workers.budget,
        )?;
        let failure = OnceLock::new();
        let attempt = |work: &mut dyn FnMut() -> Result<(), DeviceError>| {
            if failure.get().is_none()
                && let Err(error) = work()
            {
                failure.get_or_init(|| error);
            }
        };

        let tasks = &mut self.tasks;
        binning::split(&frame, workers.threads(), tasks);
        if self.bins.len() < tasks.len() {
            self.bins.resize_with(tasks.len(), Bins::default);
        }
        let clusters: usize = tasks.iter().map(|task| task.clusters).sum();
        let threads = |work: usize| (1 + work / SMALL_JOB).min(workers.threads());
        workers.for_each(
            &mut self.workers[..threads(clusters * 4)],
            tasks.iter().zip(&mut self.bins),
            |worker, (task, bins)| {
                attempt(&mut || bins.fill(&frame.pass(task.pass), task, &mut worker.vertices));
            },
        );

        let (tiles, mut pixels) = (&mut self.tiles, 0);
        tiles.clear();
        for (index, pass) in passes.iter().enumerate() {
            let bins =
                tasks.partition_point(|task| task.pass < index)..tasks.partition_point(|task| task.pass <= index);
            let (area, side) = (pass.area, 1 << frame.pass(index).tile_shift());
            pixels += area.width as usize * area.height as usize * pass.samples as usize;
            for y in (0..area.height).step_by(side as usize) {
                let tile = |x| Rect { x, y, width: (area.width - x).min(side), height: (area.height - y).min(side) };
                tiles.extend((0..area.width).step_by(side as usize).map(|x| (index, bins.clone(), tile(x))));
            }
        }
        let work = pixels + clusters * CLUSTER_COST;
        workers.for_each(&mut self.workers[..threads(work)], tiles.iter(), |worker, &(index, ref bins, tile)| {
            let (context, bins) = (frame.pass(index), &self.bins[bins.clone()]);
            let area = Rect { x: context.pass.area.x + tile.x, y: context.pass.area.y + tile.y, ..tile };
            // SAFETY: passes that run together share no target, and a pass's tiles do not overlap.
            let window = |attachment: rastrum_rhi::Attachment| unsafe { images[attachment.target].window(area) };
            attempt(&mut || worker.draw_tile(&context, bins, tile, context.pass.attachments.map(|a| a.map(window))));
        });
        self.lists = frame.into_lists();
        failure.into_inner().map_or(Ok(()), Err)
    }
}
