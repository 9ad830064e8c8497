//! GIF and APNG, written a few frames at a time so that memory does not grow with their length.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Draft, ImageFiles, ImageFormat, Outcome, WRITE_BUFFER_BYTES, WriteError};
use crate::{FrameBuffer, Outputs};

/// An animation that loops, on its way into one of some [`ImageFiles`].
pub struct Movie<'a> {
    files: &'a ImageFiles,
    path: PathBuf,
    draft: Draft,
    /// Shared with the encoder, which does not give its writer back, so that it can be closed with a check.
    file: Arc<File>,
    encoder: Encoder<BufWriter<Arc<File>>>,
}

impl ImageFiles {
    /// Starts a `.gif` or `.apng` that will get exactly `frames` pictures of `size`.
    pub fn start_movie(
        &self,
        path: &Path,
        size: [u32; 2],
        frames: u32,
        per_second: f32,
    ) -> Result<Movie<'_>, WriteError> {
        let format = ImageFormat::of(path, Outputs::COLOR)?;
        let start = || -> Outcome<_> {
            let (draft, file) = self.create_draft(path)?;
            let file = Arc::new(file);
            let out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file.clone());
            let encoder = Encoder::new(format, out, size, frames, per_second)?;
            Ok(Movie { files: self, path: path.to_owned(), draft, file, encoder })
        };
        start().map_err(|cause| WriteError::new(path, cause))
    }
}

impl Movie<'_> {
    /// Adds the next pictures. For a GIF, each finds its palette on a thread of its own.
    pub fn add(&mut self, pictures: &[&FrameBuffer]) -> Result<(), WriteError> {
        self.encoder.add(pictures).map_err(|cause| WriteError::new(&self.path, cause))
    }

    /// Adds it to the files that it was started from.
    pub fn finish(self) -> Result<(), WriteError> {
        let kept = self.encoder.finish().and_then(|()| {
            let file = Arc::into_inner(self.file).expect("finishing drops the encoder");
            self.files.finish_draft(self.draft, file)
        });
        kept.map_err(|cause| WriteError::new(&self.path, cause))
    }
}

pub(super) enum Encoder<W: Write> {
    Apng(png::Writer<W>),
    #[cfg(feature = "codecs")]
    Gif {
        out: gif::Encoder<W>,
        written: usize,
        per_second: f32,
    },
}

impl<W: Write> Encoder<W> {
    pub fn new(format: ImageFormat, out: W, size: [u32; 2], frames: u32, per_second: f32) -> Outcome<Self> {
        match format {
            ImageFormat::Apng => {
                let mut encoder = super::encode::png_encoder(out, size, png::ColorType::Rgba);
                let parts = (per_second * (60_000.0 / per_second.max(1.0)).floor()).round();
                encoder.set_animated(frames, 0)?;
                encoder.set_frame_delay((parts / per_second).round() as u16, parts as u16)?;
                encoder.validate_sequence(true);
                Ok(Encoder::Apng(encoder.write_header()?))
            }
            #[cfg(feature = "codecs")]
            ImageFormat::Gif if per_second > 50.0 => Err("viewers play no GIF faster than 50 frames a second".into()),
            #[cfg(feature = "codecs")]
            ImageFormat::Gif => {
                let mut out = gif::Encoder::new(out, size[0].try_into()?, size[1].try_into()?, &[])?;
                out.set_repeat(gif::Repeat::Infinite)?;
                Ok(Encoder::Gif { out, written: 0, per_second })
            }
            _ => Err("only .gif and .apng hold an animation".into()),
        }
    }

    pub fn add(&mut self, pictures: &[&FrameBuffer]) -> Outcome {
        match self {
            Encoder::Apng(out) => pictures.iter().try_for_each(|p| out.write_image_data(p.pixels().as_flattened()))?,
            #[cfg(feature = "codecs")]
            Encoder::Gif { out, written, per_second } => {
                // Delays are whole hundredths of a second. Rounding the times keeps their sum right.
                let time = |frame: usize| (frame as f64 * 100.0 / f64::from(*per_second)).round();
                for frame in rastrum_rhi::Workers::new(pictures.len().try_into().ok()).map(pictures, |p| gif_frame(p)) {
                    out.write_lzw_pre_encoded_frame(&gif::Frame {
                        delay: (time(*written + 1) - time(*written)) as u16,
                        ..frame
                    })?;
                    *written += 1;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        match self {
            Encoder::Apng(out) => Ok(out.finish()?),
            #[cfg(feature = "codecs")]
            Encoder::Gif { out, .. } => Ok(out.into_inner()?.flush()?),
        }
    }
}

#[cfg(feature = "codecs")]
fn gif_frame(picture: &FrameBuffer) -> gif::Frame<'static> {
    let solid = |&[red, green, blue, alpha]: &[u8; 4]| if alpha < 128 { [0; 4] } else { [red, green, blue, 255] };
    let (mut pixels, [width, height]) = (picture.pixels().iter().map(solid).collect::<Vec<_>>(), picture.size());
    let mut frame = gif::Frame::from_rgba_speed(width as u16, height as u16, pixels.as_flattened_mut(), 10);
    frame.dispose = gif::DisposalMethod::Background;
    frame.make_lzw_pre_encoded();
    frame
}
