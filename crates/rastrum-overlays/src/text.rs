//! A panel of text.

use glam::{BVec2, UVec2, Vec2};
use rastrum_render::{PassError, RenderPass, RenderPassContext};
use rastrum_scene::{Color, MapKind};

use crate::kit::{self, Kit};
use crate::lettering::Lettering;

/// A corner of a camera's area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the corners")]
pub enum Corner {
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

/// White text on a dark panel. Long lines wrap, and what does not fit the area is left out.
///
/// To change it between frames, add it to a sequence inside an `Arc<Mutex<_>>`.
pub struct TextPass {
    kit: Kit,
    text: String,
    corner: Corner,
    height: f32,
    panel: Color,
    /// The area and the scale that the picture of the text was made for.
    made_for: Option<(Vec2, f32)>,
}

impl TextPass {
    /// Text 16 pixels high.
    pub fn new(text: impl Into<String>, corner: Corner) -> TextPass {
        TextPass {
            kit: Kit::new(Color::WHITE),
            text: text.into(),
            corner,
            height: 16.0,
            panel: Color([14, 15, 18, 235]),
            made_for: None,
        }
    }

    /// With letters this many pixels high.
    pub fn with_height(self, height: f32) -> TextPass {
        TextPass { height, made_for: None, ..self }
    }

    /// With a panel of this colour.
    pub fn with_panel(self, panel: Color) -> TextPass {
        TextPass { panel, made_for: None, ..self }
    }

    /// Changes the text. With none it draws nothing.
    pub fn set_text(&mut self, text: &str) {
        if self.text != text {
            (self.text, self.made_for) = (text.to_owned(), None);
        }
    }

    fn make(&mut self, area: Vec2, height: f32) {
        let lettering = Lettering::new(height);
        let padding = (Vec2::new(0.5, 0.25) * height).round();
        let room = ((area - height - 2.0 * padding) / lettering.cell).as_uvec2().max(UVec2::ONE);
        let lines =
            Vec::from_iter(self.text.lines().flat_map(|line| wrapped(line, room.x as usize)).take(room.y as usize));
        let cells =
            Vec2::new(lines.iter().map(|line| line.chars().count()).max().unwrap_or(0) as f32, lines.len() as f32);
        let size = (cells * lettering.cell + 2.0 * padding).as_uvec2().max(UVec2::ONE);
        let mut pixels = vec![self.panel.0; size.element_product() as usize];
        for (row, line) in lines.iter().enumerate() {
            for (column, letter) in line.chars().enumerate().filter(|(_, letter)| !letter.is_whitespace()) {
                let corner = padding + Vec2::new(column as f32, row as f32) * lettering.cell;
                lettering.paint(letter, corner, Color::WHITE.0, &mut pixels, size.x as usize);
            }
        }
        self.kit.set_map(MapKind::BaseColor, size.into(), pixels);
    }
}

/// Pieces of at most `columns` characters, which end at spaces where they can.
fn wrapped(line: &str, columns: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let line = rest.take()?;
        let Some((limit, next)) = line.char_indices().nth(columns) else { return Some(line) };
        let end = line[..limit + next.len_utf8()].rfind(' ').filter(|&space| space > 0).unwrap_or(limit);
        rest = Some(line[end..].trim_start());
        Some(&line[..end])
    })
}

impl RenderPass for TextPass {
    fn name(&self) -> &str {
        "text"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        if self.text.is_empty() {
            return Ok(());
        }
        let (area, scale) = kit::area(context);
        if self.made_for.replace((area, scale)) != Some((area, scale)) {
            self.make(area, self.height * scale);
        }
        let margin = Vec2::splat(self.height * scale / 2.0);
        let is_far = BVec2::new(
            matches!(self.corner, Corner::TopRight | Corner::BottomRight),
            matches!(self.corner, Corner::BottomLeft | Corner::BottomRight),
        );
        self.kit.draw_sprite(context, Vec2::select(is_far, area - margin - self.kit.sprite_size(), margin))
    }
}

#[test]
fn lines_wrap_at_spaces_or_else_anywhere() {
    assert_eq!(Vec::from_iter(wrapped("één twee drieëndertig", 8)), ["één twee", "drieënde", "rtig"]);
    assert_eq!(Vec::from_iter(wrapped("", 8)), [""]);
}
