//! Colours as they appear in images.

use glam::Vec4;

/// Red, green, blue and alpha bytes: sRGB with straight alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Color(pub [u8; 4]);

impl Color {
    /// Nothing.
    pub const TRANSPARENT: Color = Color([0; 4]);
    /// Opaque black.
    pub const BLACK: Color = Color::rgb(0, 0, 0);
    /// Opaque white.
    pub const WHITE: Color = Color::rgb(255, 255, 255);

    /// An opaque colour.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Color {
        Color([red, green, blue, 255])
    }

    /// The same colour in linear light, as materials and lights take it.
    pub fn to_linear(self) -> Vec4 {
        let encoded = Vec4::from_array(self.0.map(f32::from)) / 255.0;
        encoded.map(|x| if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }).with_w(encoded.w)
    }

    /// The colour that it makes when laid over an opaque one.
    pub fn over(self, below: Color) -> Color {
        match self.0[3] {
            255 => self,
            0 => below,
            alpha => Color::from_linear(below.to_linear().lerp(self.to_linear(), f32::from(alpha) / 255.0).with_w(1.0)),
        }
    }

    /// The nearest colour to one in linear light.
    pub fn from_linear(linear: Vec4) -> Color {
        let encoded = linear.map(|x| if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 });
        Color(encoded.with_w(linear.w).to_array().map(|x| (x * 255.0).round() as u8))
    }
}
