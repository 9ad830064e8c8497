//! Running a command list, and turning whatever goes wrong into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rastrum_rhi::{Backend, Command, CommandList, DeviceError, Handle, Memory, Rect, Resources, Target, Workers};
use wgpu::ErrorFilter;

use crate::context::{Context, GpuOptions};
use crate::drawing::Drawer;
use crate::images::Images;
use crate::plan::{Step, plan};

/// The device on a GPU.
pub struct GpuBackend {
    context: Context,
    /// The options with which to open another device, unless the application owns this one.
    reopen_options: Option<GpuOptions>,
    /// Made by the first submission, and again after one that fails, which may have left invalid objects behind.
    state: Option<(Drawer, Images)>,
    /// Set if the last submission failed in a way that may have left the device lost, or still busy with its work. It
    /// is the last field, so that it holds the last reference to the queue when the backend is dropped.
    failed_queue: Option<FailedQueue>,
}

/// A queue that is dropped on a thread of its own, because dropping waits for work that may have exceeded a timeout.
struct FailedQueue(Option<wgpu::Queue>);

impl Drop for FailedQueue {
    fn drop(&mut self) {
        let queue = self.0.take();
        // If no thread can be started, the queue is dropped here.
        std::thread::Builder::new().name("rastrum-gpu-drop".into()).spawn(move || drop(queue)).ok();
    }
}

impl GpuBackend {
    /// Opens the fastest adapter.
    pub fn open(options: GpuOptions) -> Result<GpuBackend, DeviceError> {
        Ok(GpuBackend {
            context: Context::open(options)?,
            reopen_options: Some(options),
            state: None,
            failed_queue: None,
        })
    }

    /// Draws on a device that the application owns. It can then draw into that application's textures.
    pub fn on_device(device: wgpu::Device, queue: wgpu::Queue, options: GpuOptions) -> GpuBackend {
        GpuBackend {
            context: Context::new(device, queue, options),
            reopen_options: None,
            state: None,
            failed_queue: None,
        }
    }

    /// Replaces the device with a new one. Resources are uploaded again when a submission needs them.
    fn reopen_device(&mut self) -> Result<(), DeviceError> {
        let Some(options) = self.reopen_options else { return Ok(()) };
        self.context = Context::open(options)?;
        self.failed_queue = None;
        Ok(())
    }
}

impl Backend for GpuBackend {
    fn name(&self) -> String {
        let info = self.context.device.adapter_info();
        format!("GPU ({}, {})", info.name, info.backend)
    }

    fn release(&mut self, handle: Handle) {
        if let Some((drawer, _)) = &mut self.state {
            drawer.store.release(handle);
        }
    }

    fn release_scratch_memory(&mut self) {
        if let Some((_, images)) = &mut self.state {
            images.release_large_pages();
        }
    }

    fn submit(
        &mut self,
        resources: &Resources,
        list: &CommandList,
        targets: &mut [Target],
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        if self.failed_queue.is_some() {
            self.reopen_device()?;
        }
        let context = &self.context;
        let scopes = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory]
            .map(|kind| context.device.push_error_scope(kind));
        // wgpu panics on some faults of a lost device.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let (drawer, images) = self.state.get_or_insert_with(|| (Drawer::new(context), Images::default()));
            Submission { context, drawer, images, resources, list }.run(targets, workers)
        }));
        let reported: Vec<wgpu::Error> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        let result = match reported.first() {
            Some(wgpu::Error::OutOfMemory { .. }) => Err(DeviceError::TooLarge("the GPU is out of memory".to_owned())),
            Some(error) => Err(DeviceError::Invalid(format!(
                "the GPU refused the work: {}",
                error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
            ))),
            None => outcome.unwrap_or_else(|_| Err(DeviceError::Lost("the GPU's driver failed".to_owned()))),
        };
        self.state.take_if(|_| result.is_err());
        // wgpu reports the use of a lost device as several kinds of error. Only a refused reservation leaves it as it was.
        let needs_reopening = match &result {
            Ok(()) => false,
            Err(DeviceError::Budget(error)) => !error.is_out_of_memory(),
            Err(_) => true,
        };
        self.failed_queue = needs_reopening.then(|| FailedQueue(Some(context.queue.clone())));
        result
    }
}

struct Submission<'a> {
    context: &'a Context,
    drawer: &'a mut Drawer,
    images: &'a mut Images,
    resources: &'a Resources,
    list: &'a CommandList,
}

impl Submission<'_> {
    fn run(mut self, targets: &mut [Target], workers: &Workers) -> Result<(), DeviceError> {
        let (context, new_encoder) = (self.context, || self.context.device.create_command_encoder(&Default::default()));
        let mut encoder = new_encoder();
        self.images.lay_out(context, targets, &workers.budget)?;
        self.drawer.store.prepare(context, &mut encoder, self.resources, self.list, &workers.budget)?;
        context.refill(&mut self.drawer.instance_list, &self.list.instances);
        self.bring_in(&mut encoder, targets)?;

        let (steps, mut reads) = (plan(self.list, self.images, context.cell_side), Vec::new());
        for (step, finished) in steps.iter().zip(finished_by(&steps, targets.len())) {
            workers.budget.check()?;
            match *step {
                Step::Draw(ref group) => {
                    self.drawer.draw(context, &mut encoder, (self.resources, self.list, self.images), group)?
                }
                Step::Copy { target, area, texture } => {
                    let store = &mut self.drawer.store;
                    store.blitter.export(
                        context,
                        &mut encoder,
                        self.images,
                        (target, area),
                        &store.textures[texture].0,
                    );
                    store.blitter.make_mipmaps(context, &mut encoder, &store.textures[texture].0);
                }
            }
            let mut for_host = Vec::new();
            for index in finished {
                let whole = Rect::of_size(targets[index].size);
                match external(&targets[index])? {
                    Some(texture) => {
                        self.drawer.store.blitter.export(context, &mut encoder, self.images, (index, whole), texture)
                    }
                    None => for_host.extend(matches!(targets[index].memory, Memory::Host(_)).then_some(index)),
                }
            }
            let started = self.images.start_reading(context, &mut encoder, &for_host);
            let commands = std::mem::replace(&mut encoder, new_encoder()).finish();
            // Submitting to lavapipe can block until its earlier work is done, and no timeout would end that wait.
            if context.is_software {
                context.wait_for_submission(None, &workers.budget)?;
            }
            let submission = context.queue.submit([commands]);
            let submission = submission.ok_or_else(|| DeviceError::Lost("the GPU did not take the work".to_owned()))?;
            reads.extend(started.into_iter().map(|read| read.after(submission.clone())));
        }
        if steps.is_empty() {
            context.queue.submit([encoder.finish()]);
        }
        self.drawer.transfer.drop_unused_textures();
        self.images.finish_reading(context, reads, targets, workers)
    }

    /// Gives the device the present pixels of each target, unless the first thing done to it is to clear it whole.
    fn bring_in(&mut self, encoder: &mut wgpu::CommandEncoder, targets: &[Target]) -> Result<(), DeviceError> {
        let mut is_read = vec![false; targets.len()];
        for command in self.list.commands.iter().rev() {
            match command {
                Command::Copy { target, .. } => is_read[*target] = true,
                Command::Pass(pass) => {
                    for attachment in
                        pass.attachments.iter().flatten().filter(|attachment| attachment.load || attachment.store)
                    {
                        is_read[attachment.target] =
                            attachment.load || pass.area != Rect::of_size(targets[attachment.target].size);
                    }
                }
            }
        }
        for (index, target) in targets.iter().enumerate().filter(|&(index, _)| is_read[index]) {
            if let Memory::Host(bytes) = &target.memory {
                self.images.upload(self.context, index, bytes);
            } else if let Some(texture) = external(target)? {
                self.drawer.store.blitter.import(self.context, encoder, self.images, index, texture);
            }
        }
        Ok(())
    }
}

/// For each step, the targets that no later step writes.
fn finished_by(steps: &[Step], targets: usize) -> Vec<Vec<usize>> {
    let (mut finished, mut seen) = (vec![Vec::new(); steps.len()], vec![false; targets]);
    for (step, finished) in steps.iter().zip(&mut finished).rev() {
        let Step::Draw(group) = step else { continue };
        let stored = group
            .cells
            .iter()
            .flat_map(|cell| cell.pass.attachments.iter().flatten())
            .filter(|attachment| attachment.store);
        finished.extend(
            stored.map(|attachment| attachment.target).filter(|&target| !std::mem::replace(&mut seen[target], true)),
        );
    }
    finished
}

fn external<'a>(target: &Target<'a>) -> Result<Option<&'a wgpu::Texture>, DeviceError> {
    let Memory::External(object) = target.memory else { return Ok(None) };
    let texture =
        object.downcast_ref::<wgpu::Texture>().filter(|texture| [texture.width(), texture.height()] == target.size);
    texture.map(Some).ok_or_else(|| {
        DeviceError::Invalid("an external target must be a `wgpu::Texture` of the target's size".to_owned())
    })
}

#[cfg(test)]
mod tests {
    use rastrum_rhi::{Attachment, Format, Pass};

    use super::*;

    const CLEAR_COLOR: [u8; 4] = [255, 0, 255, 255];

    fn clear_pixel(backend: &mut GpuBackend) -> Result<[u8; 4], DeviceError> {
        let mut list = CommandList::default();
        list.commands.push(Command::Pass(Pass {
            area: Rect::of_size([1, 1]),
            samples: 1,
            attachments: [Some(Attachment { target: 0, load: false, store: true }), None, None, None],
            clear_color: CLEAR_COLOR,
            view: Default::default(),
            immediates: [0; _],
            draws: 0..0,
        }));
        let mut pixel = [0; 4];
        let target = Target { size: [1, 1], format: Format::Color, memory: Memory::Host(&mut pixel) };
        backend.submit(&Resources::default(), &list, &mut [target], &Workers::new(None))?;
        Ok(pixel)
    }

    #[test]
    fn a_lost_device_fails_one_submission_and_is_then_reopened() {
        let Ok(mut backend) = GpuBackend::open(GpuOptions::default()) else {
            assert!(std::env::var_os("CI").is_none(), "CI needs a GPU adapter, such as lavapipe");
            return eprintln!("skipped: there is no GPU adapter");
        };
        assert_eq!(clear_pixel(&mut backend), Ok(CLEAR_COLOR));
        backend.context.device.destroy();
        assert!(clear_pixel(&mut backend).is_err());
        assert_eq!(clear_pixel(&mut backend), Ok(CLEAR_COLOR));
    }
}
