//! Image file formats.

use std::io::{Seek, Write};

#[cfg(feature = "codecs")]
use exr::image::FlatSamples as Samples;

use super::{ImageFormat, Outcome, movie};
use crate::{Color, DepthBuffer, Frame, FrameBuffer, IdBuffer, NormalBuffer, Outputs};

const JPEG_QUALITY: u8 = 92;

/// One of a frame's images.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the variants are the kinds of image")]
pub enum Image<'a> {
    Color(&'a FrameBuffer),
    Depth(&'a DepthBuffer),
    Ids(&'a IdBuffer),
    Normals(&'a NormalBuffer),
}

macro_rules! image_from {
    ($($variant:ident $buffer:ty,)*) => {$(
        impl<'a> From<&'a $buffer> for Image<'a> {
            fn from(buffer: &'a $buffer) -> Self {
                Image::$variant(buffer)
            }
        }
    )*};
}
image_from!(Color FrameBuffer, Depth DepthBuffer, Ids IdBuffer, Normals NormalBuffer,);

impl<'a> Image<'a> {
    /// One of a frame's images, if it has it.
    pub fn of(frame: &'a Frame, kind: Outputs) -> Option<Image<'a>> {
        match kind {
            Outputs::COLOR => frame.color.as_ref().map(Image::Color),
            Outputs::DEPTH => frame.depth.as_ref().map(Image::Depth),
            Outputs::IDS => frame.ids.as_ref().map(Image::Ids),
            Outputs::NORMALS => frame.normals.as_ref().map(Image::Normals),
            _ => None,
        }
    }

    /// Which output it is.
    pub fn kind(self) -> Outputs {
        match self {
            Image::Color(_) => Outputs::COLOR,
            Image::Depth(_) => Outputs::DEPTH,
            Image::Ids(_) => Outputs::IDS,
            Image::Normals(_) => Outputs::NORMALS,
        }
    }

    /// Writes it in a format.
    pub fn encode(self, format: ImageFormat, out: &mut (impl Write + Seek)) -> Outcome {
        use bytemuck::cast_slice;
        match (format, self) {
            (ImageFormat::Png, Image::Color(image)) => {
                png(png_encoder(out, image.size(), png::ColorType::Rgba), cast_slice(image.pixels()))
            }
            (ImageFormat::Png, Image::Depth(image)) => {
                let millimetres = |&depth: &f32| if depth.is_finite() { (depth * 1000.0).max(1.0) } else { 0.0 };
                png16(
                    out,
                    image.size(),
                    png::ColorType::Grayscale,
                    image.pixels().iter().map(millimetres),
                    "a depth in millimetres",
                )
            }
            (ImageFormat::Png, Image::Ids(image)) => {
                png16(out, image.size(), png::ColorType::Grayscale, image.pixels().iter().map(|&id| id as f32), "an id")
            }
            (ImageFormat::Png, Image::Normals(image)) => {
                let level = |part: f32| (part.clamp(-1.0, 1.0) + 1.0) * 32767.5;
                let levels = |&normal: &[f32; 3]| if normal == [0.0; 3] { normal } else { normal.map(level) };
                png16(out, image.size(), png::ColorType::Rgb, image.pixels().iter().flat_map(levels), "a normal")
            }
            (_, Image::Color(image)) if format.is_animated() => {
                let mut encoder = movie::Encoder::new(format, out, image.size(), 1, 1.0)?;
                encoder.add(&[image])?;
                encoder.finish()
            }
            #[cfg(feature = "codecs")]
            (ImageFormat::Exr, Image::Depth(image)) => {
                exr(out, image.size(), vec![("Z", Samples::F32(image.pixels().to_vec()))])
            }
            #[cfg(feature = "codecs")]
            (ImageFormat::Exr, Image::Ids(image)) => {
                exr(out, image.size(), vec![("Y", Samples::U32(image.pixels().to_vec()))])
            }
            #[cfg(feature = "codecs")]
            (ImageFormat::Exr, Image::Normals(image)) => {
                let part = |k: usize| Samples::F32(image.pixels().iter().map(|normal| normal[k]).collect());
                exr(out, image.size(), vec![("R", part(0)), ("G", part(1)), ("B", part(2))])
            }
            (ImageFormat::Jpeg, Image::Color(image)) => jpeg(out, image),
            (ImageFormat::Npy, Image::Color(image)) => npy(out, "u1", image.size(), ", 4", cast_slice(image.pixels())),
            (ImageFormat::Npy, Image::Depth(image)) => npy(out, "f4", image.size(), "", cast_slice(image.pixels())),
            (ImageFormat::Npy, Image::Ids(image)) => npy(out, "u4", image.size(), "", cast_slice(image.pixels())),
            (ImageFormat::Npy, Image::Normals(image)) => {
                npy(out, "f4", image.size(), ", 3", cast_slice(image.pixels()))
            }
            _ => Err(format!("{format:?} cannot hold this kind of image").into()),
        }
    }
}

pub(crate) fn png_encoder<W: Write>(
    out: W,
    [width, height]: [u32; 2],
    color: png::ColorType,
) -> png::Encoder<'static, W> {
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(color);
    encoder.set_compression(png::Compression::Fast);
    encoder
}

pub(crate) fn png(encoder: png::Encoder<impl Write>, data: &[u8]) -> Outcome {
    let mut writer = encoder.write_header()?;
    writer.write_image_data(data)?;
    Ok(writer.finish()?)
}

fn png16(
    out: impl Write,
    size: [u32; 2],
    color: png::ColorType,
    values: impl Iterator<Item = f32>,
    what: &str,
) -> Outcome {
    let mut largest = 0;
    let samples: Vec<[u8; 2]> = values
        .map(|value| (value + 0.5) as u32)
        .inspect(|&value| largest = largest.max(value))
        .map(|value| (value as u16).to_be_bytes())
        .collect();
    if largest > u16::MAX.into() {
        return Err(format!("{what} of {largest} would overflow a 16-bit PNG; use .exr or .npy").into());
    }
    let mut encoder = png_encoder(out, size, color);
    encoder.set_depth(png::BitDepth::Sixteen);
    png(encoder, samples.as_flattened())
}

#[cfg(feature = "codecs")]
fn exr(out: impl Write + Seek, [width, height]: [u32; 2], channels: Vec<(&str, Samples)>) -> Outcome {
    use exr::prelude::{AnyChannel, AnyChannels, Encoding, WritableImage};
    let channels =
        AnyChannels::sort(channels.into_iter().map(|(name, samples)| AnyChannel::new(name, samples)).collect());
    let image =
        exr::image::Image::from_encoded_channels((width as usize, height as usize), Encoding::FAST_LOSSLESS, channels);
    Ok(image.write().non_parallel().to_buffered(out)?)
}

fn jpeg(out: &mut impl Write, image: &FrameBuffer) -> Outcome {
    let over_white = |&pixel: &[u8; 4]| {
        let [red, green, blue, _] = Color(pixel).over(Color::WHITE).0;
        [red, green, blue]
    };
    let (rgb, [width, height]) = (image.pixels().iter().map(over_white).collect::<Vec<_>>(), image.size());
    let mut encoded = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut encoded, JPEG_QUALITY);
    encoder.encode(rgb.as_flattened(), width.try_into()?, height.try_into()?, jpeg_encoder::ColorType::Rgb)?;
    Ok(out.write_all(&encoded)?)
}

/// Version 1.0 of NumPy's format, whose header is padded to a multiple of 64 bytes.
fn npy(out: &mut impl Write, kind: &str, [width, height]: [u32; 2], channels: &str, data: &[u8]) -> Outcome {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let header =
        format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({height}, {width}{channels}), }}");
    out.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
    writeln!(out, "{header:117}")?;
    Ok(out.write_all(data)?)
}
