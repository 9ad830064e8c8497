//! Text as pixels, in Hack, a fixed-width face with Latin, Greek and Cyrillic letters.

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont};
use glam::Vec2;

pub(crate) struct Lettering {
    font: PxScaleFont<FontRef<'static>>,
    /// The whole pixels that each character has.
    pub cell: Vec2,
}

impl Lettering {
    pub fn new(height: f32) -> Lettering {
        let font = FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR).expect("the font is valid");
        let font = font.into_scaled(height.clamp(4.0, 1024.0));
        Lettering { cell: Vec2::new(font.h_advance(font.glyph_id('0')), font.height() * 1.1).round(), font }
    }

    /// Paints a character over the pixels of an image, in the cell whose top left is `corner`.
    pub fn paint(&self, letter: char, corner: Vec2, ink: [u8; 4], pixels: &mut [[u8; 4]], width: usize) {
        let baseline = (corner + Vec2::Y * (self.font.ascent() + self.font.height() * 0.05)).round();
        let glyph = self.font.glyph_id(letter).with_scale_and_position(self.font.scale, (baseline.x, baseline.y));
        let Some(outline) = self.font.outline_glyph(glyph) else { return };
        let start = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let [x, y] = [start.x + x as f32, start.y + y as f32].map(|place| usize::try_from(place as isize).ok());
            if let Some(pixel) = x.filter(|&x| x < width).zip(y).and_then(|(x, y)| pixels.get_mut(y * width + x)) {
                let mix = |from: u8, to: u8| f32::from(from) + (f32::from(to) - f32::from(from)) * coverage.min(1.0);
                *pixel = std::array::from_fn(|k| mix(pixel[k], ink[k]).round() as u8);
            }
        });
    }
}
