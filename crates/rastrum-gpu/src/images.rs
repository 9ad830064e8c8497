//! Where targets lie on the device, and their way to and from host memory.
//!
//! Each format has pages of storage. A target is one or more bands of whole rows, and small targets share a page, so
//! that one dispatch stores many and one copy reads them back.

use std::ops::Range;
use std::sync::mpsc;

use rastrum_rhi::{Budget, BufferReservation, DeviceError, Format, Memory, Target, Workers};
use wgpu::{BufferUsages, CommandEncoder};

use crate::context::Context;

/// Pages hold this many pixels, unless one band needs more.
const PAGE_PIXELS: u64 = 4 << 20;
/// Threads copy this much at a time from mapped memory.
const COPY_BYTES: usize = 256 << 10;

/// Pages up to this size in total are kept between jobs.
const RETAINED_BYTES: u64 = 64 << 20;

pub(crate) struct Band {
    pub rows: Range<u32>,
    pub page: usize,
    /// Its first pixel in the page.
    pub start: u32,
}

pub(crate) struct Image {
    pub size: [u32; 2],
    pub format: Format,
    pub bands: Vec<Band>,
}

impl Image {
    /// Each band's bytes in its page, and in the target.
    fn spans(&self) -> impl Iterator<Item = (&Band, u64, Range<usize>)> {
        let (pixel, row) = (self.format.pixel_bytes(), self.format.pixel_bytes() * self.size[0] as usize);
        self.bands.iter().map(move |band| {
            (band, u64::from(band.start) * pixel as u64, band.rows.start as usize * row..band.rows.end as usize * row)
        })
    }
}

/// Targets on their way back to the host.
pub(crate) struct ReadBack {
    staging: wgpu::Buffer,
    /// In the order that they lie in the buffer.
    pieces: Vec<Piece>,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
    submission: Option<wgpu::SubmissionIndex>,
}

impl ReadBack {
    pub fn after(self, submission: wgpu::SubmissionIndex) -> ReadBack {
        ReadBack { submission: Some(submission), ..self }
    }
}

#[derive(Default)]
pub(crate) struct Images {
    pub list: Vec<Image>,
    pages: [Vec<wgpu::Buffer>; 4],
    idle_staging: Vec<wgpu::Buffer>,
    /// Covers the pages and the staging buffers.
    reservation: BufferReservation,
}

impl Images {
    pub fn release_large_pages(&mut self) {
        if self.reservation.bytes() > RETAINED_BYTES {
            *self = Images::default();
        }
    }

    /// Finds a place for each of a submission's targets.
    pub fn lay_out(&mut self, context: &Context, targets: &[Target], budget: &Budget) -> Result<(), DeviceError> {
        let count_bytes = |target: &Target| {
            let copy_count = if matches!(target.memory, Memory::Host(_)) { 2 } else { 1 };
            u64::from(target.size[0]) * u64::from(target.size[1]) * target.format.pixel_bytes() as u64 * copy_count
        };
        self.reservation.ensure_capacity(budget, targets.iter().map(count_bytes).sum(), "the GPU's render targets")?;
        let mut used: [Vec<u64>; 4] = std::array::from_fn(|_| vec![0]);
        let most_pixels = context.buffer_bytes / Format::Normal.pixel_bytes() as u64;
        self.list.clear();
        for &Target { size: [width, height], format, .. } in targets {
            // The same for every format, so that the attachments of a pass have the same bands.
            let band_rows = (most_pixels / u64::from(width)).min(context.cell_side.into()) as u32;
            if band_rows == 0 {
                return Err(DeviceError::TooLarge(format!(
                    "a row of {width} pixels does not fit in one of the GPU's buffers"
                )));
            }
            let pages = &mut used[format as usize];
            let band = |top: u32| {
                let rows = top..(top + band_rows).min(height);
                let pixels = rows.len() as u64 * u64::from(width);
                if pages.last().is_some_and(|&end| end > 0 && end + pixels > PAGE_PIXELS.min(most_pixels)) {
                    pages.push(0);
                }
                let page = pages.len() - 1;
                pages[page] += pixels;
                Band { rows, page, start: (pages[page] - pixels) as u32 }
            };
            self.list.push(Image {
                size: [width, height],
                format,
                bands: (0..height).step_by(band_rows as usize).map(band).collect(),
            });
        }
        for (format, (pages, used)) in Format::ALL.into_iter().zip(self.pages.iter_mut().zip(used)) {
            pages.resize_with(used.len(), || {
                context.buffer(16, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
            });
            pages
                .iter_mut()
                .zip(used)
                .for_each(|(page, pixels)| context.reserve(page, pixels * format.pixel_bytes() as u64));
        }
        Ok(())
    }

    pub fn page(&self, format: Format, index: usize) -> &wgpu::Buffer {
        &self.pages[format as usize][index]
    }

    pub fn upload(&self, context: &Context, target: usize, bytes: &[u8]) {
        let image = &self.list[target];
        image.spans().for_each(|(band, offset, span)| {
            context.queue.write_buffer(self.page(image.format, band.page), offset, &bytes[span])
        });
    }

    /// Starts to bring finished targets back, in as few buffers and copies as the limits allow.
    pub fn start_reading(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        targets: &[usize],
    ) -> Vec<ReadBack> {
        let mut pieces: Vec<Piece> = Vec::new();
        for &target in targets {
            let format = self.list[target].format;
            pieces.extend(self.list[target].spans().map(|(band, offset, span)| Piece {
                target,
                format,
                page: band.page,
                offset,
                span,
            }));
        }
        pieces.sort_by_key(|piece| (piece.format as u8, piece.page, piece.offset));
        let adjoins =
            |a: &Piece, b: &Piece| (a.format, a.page, a.offset + a.span.len() as u64) == (b.format, b.page, b.offset);
        let read = |pieces: &[Piece]| {
            let size = pieces.iter().map(|piece| piece.span.len() as u64).sum();
            let idle = self
                .idle_staging
                .iter()
                .position(|buffer| buffer.size() == size)
                .map(|index| self.idle_staging.swap_remove(index));
            let staging = idle.unwrap_or_else(|| context.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST));
            encoder.copy_buffer_to_buffer(
                self.page(pieces[0].format, pieces[0].page),
                pieces[0].offset,
                &staging,
                0,
                size,
            );
            let (sender, mapped) = mpsc::channel();
            encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
            ReadBack { staging, pieces: pieces.to_vec(), mapped, submission: None }
        };
        pieces.chunk_by(adjoins).map(read).collect()
    }

    /// Waits for each read-back in turn, and copies it to the host while the GPU works on the next.
    pub fn finish_reading(
        &mut self,
        context: &Context,
        reads: Vec<ReadBack>,
        targets: &mut [Target],
        workers: &Workers,
    ) -> Result<(), DeviceError> {
        let lost =
            |error: &dyn std::fmt::Display| DeviceError::Lost(format!("the GPU did not return an image: {error}"));
        self.idle_staging.clear();
        for read in reads {
            context.wait_for_submission(read.submission, &workers.budget)?;
            read.mapped.recv().map_err(|error| lost(&error))?.map_err(|error| lost(&error))?;
            let mapped = read.staging.get_mapped_range(..).map_err(|error| lost(&error))?;

            let (mut copies, mut source) = (Vec::new(), &mapped[..]);
            let mut later = targets.iter_mut().enumerate();
            for pieces in read.pieces.chunk_by(|a, b| a.target == b.target) {
                let span = pieces[0].span.start..pieces[pieces.len() - 1].span.end;
                let from = source.split_off(..span.len()).expect("the buffer holds all its pieces");
                if let Some((_, Target { memory: Memory::Host(bytes), .. })) =
                    later.find(|(index, _)| *index == pieces[0].target)
                {
                    copies.extend(bytes[span].chunks_mut(COPY_BYTES).zip(from.chunks(COPY_BYTES)));
                }
            }
            let threads = workers.threads().min(mapped.len().div_ceil(COPY_BYTES));
            workers.for_each(&mut vec![(); threads], copies.into_iter(), |(), (to, from)| to.copy_from_slice(from));
            drop(mapped);
            read.staging.unmap();
            self.idle_staging.push(read.staging);
        }
        Ok(())
    }
}

/// One band of a target.
#[derive(Clone)]
struct Piece {
    target: usize,
    format: Format,
    page: usize,
    /// Its bytes in the page, and in the target.
    offset: u64,
    span: Range<usize>,
}
