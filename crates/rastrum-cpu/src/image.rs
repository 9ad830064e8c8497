//! Targets that many threads write at once, each in its own rectangle.

use std::marker::PhantomData;

use rastrum_rhi::Rect;

/// A target's pixels, borrowed for some passes.
#[derive(Clone, Copy)]
pub(crate) struct SharedImage<'a> {
    start: *mut u8,
    size: [u32; 2],
    pixel_bytes: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: the pixels are only reached through `window`, whose callers keep their windows apart.
unsafe impl Send for SharedImage<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedImage<'_> {}

impl<'a> SharedImage<'a> {
    pub fn new(bytes: &'a mut [u8], size: [u32; 2], pixel_bytes: usize) -> Self {
        assert_eq!(bytes.len(), size[0] as usize * size[1] as usize * pixel_bytes);
        SharedImage { start: bytes.as_mut_ptr(), size, pixel_bytes, borrow: PhantomData }
    }

    /// # Safety
    /// No other window that overlaps `area` may exist while this one does.
    pub unsafe fn window(self, area: Rect) -> Window<'a> {
        assert!(area.fits(self.size));
        Window { image: self, area }
    }

    /// The words from the corner of `area` to the end of the image, and the words in a row.
    ///
    /// # Safety
    /// No window may exist while the words are borrowed.
    pub unsafe fn words_from(self, area: Rect) -> (&'a [[u8; 4]], usize) {
        let ([width, height], words) = (self.size.map(|side| side as usize), self.pixel_bytes / 4);
        // SAFETY: this is the memory that `new` was given, and nothing writes to it meanwhile.
        let all = unsafe { std::slice::from_raw_parts(self.start.cast(), width * height * words) };
        (&all[(area.y as usize * width + area.x as usize) * words..], width * words)
    }
}

/// Sole access to a rectangle of a target.
pub(crate) struct Window<'a> {
    image: SharedImage<'a>,
    area: Rect,
}

impl Window<'_> {
    /// The words of the rectangle's rows from `top`. Rows below the rectangle are empty.
    #[inline(always)]
    pub fn four_rows(&mut self, top: usize) -> [&mut [[u8; 4]]; 4] {
        let (SharedImage { start, size, pixel_bytes, .. }, area) = (self.image, self.area);
        [top, top + 1, top + 2, top + 3].map(|y| {
            if y >= area.height as usize {
                return &mut [][..];
            }
            let offset = ((area.y as usize + y) * size[0] as usize + area.x as usize) * pixel_bytes;
            // SAFETY: the rows are distinct and inside the image, and nothing else reaches them while `self` is borrowed.
            unsafe { std::slice::from_raw_parts_mut(start.add(offset).cast(), area.width as usize * pixel_bytes / 4) }
        })
    }
}
