//! Drawing shadow maps. Those that no camera affects share one texture, which is kept until the scene changes.

use rastrum_rhi::{Format, Rect, TextureHandle};
use rastrum_scene::{Revision, SceneState};

use super::shadow_fit::ShadowView;
use super::{Lights, Surroundings, Workshop};
use crate::extraction::Visibility;
use crate::{RenderError, Semantic};

const SIDES: std::ops::RangeInclusive<u32> = 256..=2048;
const CASCADE_SIDE: u32 = 1024;

type Key = (Option<(SceneState, [Revision; 4])>, u64, u32, TextureHandle);

#[derive(Default)]
pub(crate) struct Shadows {
    /// The side of the main light's map. It follows the largest picture of the submission.
    side: u32,
    /// What the shared texture was drawn for, and its views: the main light's, then the spot lights'.
    drawn: Option<Key>,
    views: Vec<Option<ShadowView>>,
    /// The submission's `shadow_receiver`, and where the shared views are in it.
    pub receiver: Vec<[[f32; 4]; 5]>,
    first: Option<u32>,
}

impl Shadows {
    pub fn begin(&mut self, longest_side: u32) {
        (self.side, self.first) = (longest_side.next_power_of_two().clamp(*SIDES.start(), *SIDES.end()), None);
        self.receiver.clear();
    }

    pub fn prepare(
        &mut self,
        workshop: &mut Workshop,
        lights: &Lights,
        (visibility, layers): (&Visibility, u32),
        out: &mut Surroundings,
    ) -> Result<(), RenderError> {
        let (flat, spots) = (&workshop.extractor.flat, lights.shadowed_spots());
        if (lights.main().is_none() && spots.is_empty()) || !flat.batches.iter().any(|batch| batch.is_lit) {
            return Ok(());
        }
        // The main light's map is on the left, and the spot lights' are in columns after it.
        let (side, in_column) = (self.side, if spots.len() <= 2 { 1 } else { 2 });
        let (left, spot_side) = (lights.main().map_or(0, |_| side), side / in_column);
        let size = [left + (spots.len() as u32).div_ceil(in_column) * spot_side, side];
        let sheet = workshop.sheet(Semantic::ShadowMap, Format::Depth, size, size)?;
        let layers = layers & flat.layers;
        let key = Some((flat.made_from, lights.version, layers, sheet.texture));
        if self.drawn != key {
            let area = |k: u32| Rect {
                x: left + k / in_column * spot_side,
                y: k % in_column * spot_side,
                width: spot_side,
                height: spot_side,
            };
            self.views.clear();
            self.views.push(lights.main().and_then(|main| ShadowView::whole(flat, main, Rect::of_size([side; 2]))));
            self.views.extend(spots.iter().zip(0..).map(|(spot, k)| Some(ShadowView::spot(spot, area(k)))));
            self.views
                .iter()
                .flatten()
                .try_for_each(|view| workshop.draw_casters(&sheet, view.area, &view.camera(layers)))?;
            workshop.keep(&sheet);
            (self.drawn, self.first) = (key, None);
        }
        let first = *self.first.get_or_insert_with(|| {
            self.receiver.extend(self.views.iter().map(|view| ShadowView::rows(view.as_ref())));
            (self.receiver.len() - self.views.len()) as u32
        });
        let side = side.min(CASCADE_SIDE);
        let cascades = self.views[0].map(|whole| whole.cascades(flat, visibility, side)).unwrap_or_default();
        (out.textures.shadow_map, out.shadow_views) =
            (Some(sheet.texture), [first, self.receiver.len() as u32, cascades.len() as u32]);
        if !cascades.is_empty() {
            let size = [cascades.len() as u32 * side, side];
            let sheet = workshop.sheet(Semantic::ShadowCascades, Format::Depth, size, size)?;
            cascades.iter().try_for_each(|view| workshop.draw_casters(&sheet, view.area, &view.camera(layers)))?;
            out.textures.cascades = Some(workshop.keep(&sheet));
            self.receiver.extend(cascades.iter().map(Some).map(ShadowView::rows));
        }
        Ok(())
    }
}
