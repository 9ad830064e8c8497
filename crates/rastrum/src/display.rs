//! Linux framebuffer devices.

use std::ffi::c_ulong;
use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::{FrameBuffer, PixelFormat, PixelLayout};

/// `fb_var_screeninfo` in `linux/fb.h`.
#[derive(Default)]
#[repr(C)]
struct VariableInfo {
    size: [u32; 2],
    virtual_size: [u32; 2],
    offset: [u32; 2],
    bits_per_pixel: u32,
    grayscale: u32,
    /// Red, green and blue: the lowest bit, the number of bits, and whether they are reversed.
    channels: [[u32; 3]; 3],
    rest: [u32; 23],
}

/// `fb_fix_screeninfo` in `linux/fb.h`.
#[derive(Default)]
#[repr(C)]
struct FixedInfo {
    name: [u8; 16],
    address: c_ulong,
    length_and_kinds: [u32; 4],
    steps: [u16; 3],
    line_length: u32,
    registers: c_ulong,
    rest: [u32; 4],
}

const FBIOGET_VSCREENINFO: u16 = 0x4600;
const FBIOGET_FSCREENINFO: u16 = 0x4602;

/// A screen such as `/dev/fb0`.
pub struct Display {
    file: File,
    layout: PixelLayout,
    /// Where the visible pixels start in the file.
    start: u64,
    converted: Vec<u8>,
}

impl Display {
    /// Opens a framebuffer device, and asks it for its size, stride and format.
    pub fn open(path: impl AsRef<Path>) -> Result<Display> {
        let file = File::options().write(true).open(path)?;
        let (mut variable, mut fixed) = (VariableInfo::default(), FixedInfo::default());
        // SAFETY: each request fills the struct that it is given, and any bits are valid in those.
        let answered = unsafe {
            libc::ioctl(file.as_raw_fd(), FBIOGET_VSCREENINFO.into(), &raw mut variable) == 0
                && libc::ioctl(file.as_raw_fd(), FBIOGET_FSCREENINFO.into(), &raw mut fixed) == 0
        };
        if !answered {
            return Err(Error::new(ErrorKind::InvalidInput, "it is not a framebuffer device"));
        }
        let format = match (variable.bits_per_pixel, variable.channels, variable.grayscale) {
            (32, [[0, 8, 0], [8, 8, 0], [16, 8, 0]], 0) => PixelFormat::Rgba8,
            (32, [[16, 8, 0], [8, 8, 0], [0, 8, 0]], 0) => PixelFormat::Xrgb8888,
            (16, [[11, 5, 0], [5, 6, 0], [0, 5, 0]], 0) => PixelFormat::Rgb565,
            (bits, ..) => {
                let message = format!("its {bits}-bit pixels are not RGBA8, XRGB8888 or RGB565; try `fbset -depth 32`");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        let layout = PixelLayout { size: variable.size, format, stride: fixed.line_length as usize };
        let [left, top] = variable.offset.map(u64::from);
        Display::new(file, layout, top * layout.stride as u64 + left * format.bytes() as u64)
    }

    /// Opens a device that reports its layout wrongly, or an existing file that stands in for one.
    pub fn with_layout(path: impl AsRef<Path>, layout: PixelLayout) -> Result<Display> {
        Display::new(File::options().write(true).open(path)?, layout, 0)
    }

    fn new(file: File, layout: PixelLayout, start: u64) -> Result<Display> {
        let about = file.metadata()?;
        let length = about.len().try_into().ok().filter(|_| about.is_file()).unwrap_or(usize::MAX);
        layout.check(length).map_err(Error::other)?;
        Ok(Display { file, layout, start, converted: Vec::new() })
    }

    /// Its size, format and stride.
    pub fn layout(&self) -> PixelLayout {
        self.layout
    }

    /// Shows an opaque picture of its size. It allocates only the first time.
    pub fn show(&mut self, picture: &FrameBuffer) -> Result<()> {
        let packed = PixelLayout::packed(picture.size(), self.layout.format);
        if packed.size != self.layout.size {
            return Err(Error::new(ErrorKind::InvalidInput, "the picture is not the size of the display"));
        }
        self.converted.resize(packed.bytes(), 0);
        packed.write(picture, &mut self.converted).map_err(Error::other)?;
        // Unlike stores to mapped memory, a write makes every driver refresh its panel.
        let runs = self.converted.chunks(if packed == self.layout { packed.bytes() } else { packed.stride });
        (0..)
            .zip(runs)
            .try_for_each(|(row, run)| self.file.write_all_at(run, self.start + row * self.layout.stride as u64))
    }
}
