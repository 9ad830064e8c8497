//! Decoding textures. Their content tells their format.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba, RgbaImage};
use rastrum_scene::Texture;

use crate::budget::LoadBudget;
use crate::error::{Result, ensure, guarded};
use crate::side_files::Purpose;
use crate::source::Source;
use crate::{ImportError, LoadOptions};

/// What a decoder may allocate for metadata, such as a compressed colour profile.
const METADATA_BYTES: u64 = 16 << 20;
/// An image may claim this many bytes of pixels for each byte of its file, or `MIN_CLAIMED_BYTES` if that is more.
const MAX_COMPRESSION_RATIO: u64 = 1 << 16;
const MIN_CLAIMED_BYTES: u64 = 64 << 20;
/// The budget is checked each time that a decoder has consumed this many bytes.
const READ_BLOCK_BYTES: usize = 32 << 10;

/// What an image's header says about decoding it.
#[derive(Clone, Copy)]
pub(crate) struct ImageHeader {
    pub size: [u32; 2],
    /// The bytes of its pixels in the file's own colour type.
    native_bytes: u64,
    /// The most memory that decoding takes besides the result.
    pub scratch_bytes: u64,
}

impl ImageHeader {
    pub fn count_pixels(self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// Refuses a size that a file of `file_bytes` cannot hold, before memory is reserved for it.
    pub fn check_claim(self, file_bytes: usize) -> Result<ImageHeader> {
        let [width, height] = self.size;
        ensure!(self.count_pixels() > 0, "it has no pixels");
        let max_bytes = (file_bytes as u64).saturating_mul(MAX_COMPRESSION_RATIO).max(MIN_CLAIMED_BYTES);
        ensure!(self.native_bytes <= max_bytes, "a file of {file_bytes} bytes cannot hold {width}x{height} pixels");
        Ok(self)
    }
}

/// Decodes images in parallel, once their sizes are known to be within the limits. Each may fail by itself.
pub(crate) fn decode_all(images: &[&[u8]], source: &mut Source) -> Result<Vec<Result<RgbaImage>>> {
    let mut jobs = Vec::new();
    for &bytes in images {
        let header = guarded(|| read_header(bytes, &source.budget));
        if let Ok(header) = header {
            source.texture_bytes = source.texture_bytes.saturating_add(header.count_pixels().saturating_mul(4));
            source.options.limits.check_texture(header.size, source.texture_bytes)?;
        }
        jobs.push((bytes, header.and_then(|header| header.check_claim(bytes.len()))));
    }
    let budget = &source.budget;
    let mut headers: Vec<ImageHeader> = jobs.iter().flat_map(|(_, header)| header).copied().collect();
    budget.retain(headers.iter().map(|header| 4 * header.count_pixels()).sum(), "the decoded textures")?;
    // Each thread decodes one image at a time.
    headers.sort_by_key(|header| std::cmp::Reverse(header.scratch_bytes));
    let scratch_bytes = headers.iter().take(source.workers.threads()).map(|header| header.scratch_bytes).sum();
    let _scratch = budget.reserve_scratch(scratch_bytes, "decoding textures")?;
    let decoded = source.workers.map(&jobs, |(bytes, header)| guarded(|| decode(bytes, header.clone()?, budget)));
    budget.check().map(|()| decoded)
}

/// A texture from the bytes of an image file. Messages call it `name`.
pub fn decode_texture(name: &str, bytes: &[u8], options: &LoadOptions) -> std::result::Result<Texture, ImportError> {
    let mut source = Source::new(None, options);
    let decoded = decode_all(&[bytes], &mut source).and_then(|mut images| images.remove(0));
    source.conclude(decoded.map(texture), name)
}

pub(crate) fn texture(image: RgbaImage) -> Texture {
    Texture::from_bytes(image.dimensions().into(), image.into_raw()).expect("empty images are refused")
}

/// The texture in a side file. One that is missing or broken is a warning.
pub(crate) fn load(name: &str, source: &mut Source) -> Result<Option<Texture>> {
    let image = match source.read(&[name], None, Purpose::Appearance) {
        Ok(bytes) => {
            decode_all(&[&bytes], source)?.remove(0).map_err(|cause| format!("{name:?} cannot be decoded: {cause}"))
        }
        Err(cause) => Err(cause),
    };
    image.map(|image| Some(texture(image))).or_else(|cause| source.warn(format!("texture {cause}")).map(|()| None))
}

fn describe(error: impl std::fmt::Display) -> String {
    error.to_string()
}

/// An image's bytes, which fail to read once the budget is exceeded. That is what interrupts a decoder.
struct CheckedReader<'a> {
    bytes: Cursor<&'a [u8]>,
    budget: &'a LoadBudget,
}

impl Read for CheckedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.budget.check().map_err(io::Error::other)?;
        self.bytes.read(buffer)
    }
}

impl Seek for CheckedReader<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(position)
    }
}

/// Returns a reader whose decoder may allocate `pixel_bytes` besides what metadata needs.
fn create_reader<'a>(
    bytes: &'a [u8],
    pixel_bytes: u64,
    budget: &'a LoadBudget,
) -> Result<ImageReader<BufReader<CheckedReader<'a>>>> {
    // TGA alone has no signature, but its second and third bytes can be only a few things.
    let is_tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..]);
    let format = if is_tga { ImageFormat::Tga } else { image::guess_format(bytes).map_err(describe)? };
    let checked = BufReader::with_capacity(READ_BLOCK_BYTES, CheckedReader { bytes: Cursor::new(bytes), budget });
    let mut reader = ImageReader::with_format(checked, format);
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(pixel_bytes.saturating_add(bytes.len() as u64 + METADATA_BYTES));
    reader.limits(limits);
    Ok(reader)
}

/// Decodes an image in the file's own colour type.
pub(crate) fn decode_native(bytes: &[u8], header: ImageHeader, budget: &LoadBudget) -> Result<DynamicImage> {
    create_reader(bytes, header.native_bytes + header.scratch_bytes, budget)?.decode().map_err(describe)
}

#[cfg(feature = "codecs")]
fn basis(bytes: &[u8]) -> Option<Result<basisu::Transcoder<'_>>> {
    let is_basis = bytes.starts_with(b"\xabKTX 20\xbb") || bytes.starts_with(b"sB");
    is_basis
        .then(|| basisu::Transcoder::new(bytes).map_err(|error| format!("it is not valid Basis Universal: {error:?}")))
}

pub(crate) fn read_header(bytes: &[u8], budget: &LoadBudget) -> Result<ImageHeader> {
    #[cfg(feature = "codecs")]
    if let Some(transcoder) = basis(bytes) {
        let size: [u32; 2] = transcoder?.base_dimensions().into();
        // A block of 16 pixels takes 16 bytes once the supercompression is undone.
        let block_bytes = u64::from(size[0]) * u64::from(size[1]);
        return Ok(ImageHeader { size, native_bytes: 0, scratch_bytes: block_bytes.saturating_mul(2) });
    }
    let reader = create_reader(bytes, 0, budget)?;
    let format = reader.format();
    let decoder = reader.into_decoder().map_err(describe)?;
    let native_bytes = decoder.total_bytes();
    let conversion_bytes = if decoder.color_type() == ColorType::Rgba8 { 0 } else { native_bytes };
    // PNG is decoded row by row. The others may copy the file, and keep all coefficients or planes until the end.
    let decoder_bytes = match format {
        Some(ImageFormat::Png) => 0,
        _ => native_bytes.saturating_mul(2).saturating_add(2 * bytes.len() as u64),
    };
    Ok(ImageHeader {
        size: decoder.dimensions().into(),
        native_bytes,
        scratch_bytes: conversion_bytes.saturating_add(decoder_bytes),
    })
}

fn decode(bytes: &[u8], header: ImageHeader, budget: &LoadBudget) -> Result<RgbaImage> {
    budget.check()?;
    #[cfg(feature = "codecs")]
    if let Some(transcoder) = basis(bytes) {
        let [width, height] = header.size;
        let mut pixels = transcoder?
            .transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE)
            .map_err(|error| format!("its Basis Universal data is broken: {error:?}"))?;
        pixels.truncate(width as usize * height as usize * 4);
        return RgbaImage::from_raw(width, height, pixels).ok_or_else(|| "it has too few pixels".to_owned());
    }
    Ok(match decode_native(bytes, header, budget)? {
        // The commonest kind, which the library widens at a fraction of this speed.
        DynamicImage::ImageRgb8(image) => {
            let widen = |&[red, green, blue]: &[u8; 3]| [red, green, blue, 255];
            let pixels: Vec<[u8; 4]> = image.as_chunks().0.iter().map(widen).collect();
            RgbaImage::from_raw(image.width(), image.height(), pixels.into_flattened()).expect("it has as many pixels")
        }
        DynamicImage::ImageRgba8(image) => image,
        // Unlike `into_rgba8`, this is generic, and so it is optimised with this crate.
        other => other.to::<Rgba<u8>>(),
    })
}
