//! What is too large to load.

use crate::error::{Result, ensure};

/// Input past any of these is refused before memory is spent on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The bytes of one file.
    pub file_bytes: u64,
    /// The pixels along one side of a texture.
    pub texture_side: u32,
    /// The bytes of all textures, decoded.
    pub texture_bytes: u64,
    /// The triangles, counted for each instance.
    pub triangles: u64,
    /// The objects.
    pub objects: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            file_bytes: 4 << 30,
            texture_side: 16_384,
            texture_bytes: 4 << 30,
            triangles: 500_000_000,
            objects: 5_000_000,
        }
    }
}

fn check(found: u64, limit: u64, what: &str, name: &str) -> Result<()> {
    ensure!(found <= limit, "{found} {what} is past the {name} limit of {limit}");
    Ok(())
}

impl Limits {
    pub(crate) fn check_file(&self, bytes: u64) -> Result<()> {
        check(bytes, self.file_bytes, "bytes", "file-bytes")
    }

    pub(crate) fn check_texture(&self, [width, height]: [u32; 2], total_bytes: u64) -> Result<()> {
        check(width.max(height).into(), self.texture_side.into(), "pixels along a texture", "texture-side")?;
        check(total_bytes, self.texture_bytes, "bytes of decoded textures", "texture-bytes")
    }

    pub(crate) fn check_triangles(&self, count: u64) -> Result<()> {
        check(count, self.triangles, "triangles", "triangles")
    }

    /// Each point or line is drawn as two triangles.
    pub(crate) fn check_strokes(&self, count: u64) -> Result<()> {
        check(count.saturating_mul(2), self.triangles, "triangles, two for each point or line,", "triangles")
    }

    pub(crate) fn check_objects(&self, count: u64) -> Result<()> {
        check(count, self.objects, "objects", "objects")
    }
}
