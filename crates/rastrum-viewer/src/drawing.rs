//! From the viewer's state to requests and a picture.

use rastrum::glam::Vec2;
use rastrum::*;

use crate::viewer::{Lens, MAIN_PANE, PANES};
use crate::{Channel, Viewer};

const BACKGROUND: Color = Color::rgb(52, 55, 61);
/// Shows between panes, and wherever a scene file's cameras draw nothing.
const GAP: Color = Color::rgb(18, 19, 22);

/// The passes that belong to one model and one scale of the desktop.
pub(crate) struct Passes {
    grid: RenderPassSequence,
    /// One for each of `Lines`.
    lines: [RenderPassSequence; 3],
    /// The axes and the name of each pane.
    marks: [RenderPassSequence; 4],
    outline: RenderPassSequence,
}

fn alone(pass: impl RenderPass + 'static) -> RenderPassSequence {
    RenderPassSequence::default().with(pass)
}

impl Passes {
    pub fn new(scene: &Scene, scale: f32) -> Passes {
        let label = |name| TextPass::new(name, Corner::BottomRight).with_height(14.0 * scale);
        let (features, wireframe) =
            (EdgesPass::features().with_width(1.5 * scale), EdgesPass::wireframe().with_width(scale));
        Passes {
            grid: alone(GridPass::under(scene)),
            lines: [RenderPassSequence::default(), alone(features), alone(wireframe)],
            marks: PANES.map(|(name, _)| alone(AxesPass::new(36.0 * scale)).with(label(name))),
            outline: RenderPassSequence::default(),
        }
    }

    pub fn outline(&mut self, scene: &Scene, selection: Option<ObjectHandle>, scale: f32) {
        self.outline = alone(OutlinePass::around(scene, selection).with_width(2.0 * scale));
    }
}

impl Viewer {
    /// Draws the picture. If a new model cannot be drawn, it shows the last good one and the error.
    pub fn draw(&mut self) -> &FrameBuffer {
        let start = std::time::Instant::now();
        let last_good = self.last_good.take();
        if let Err(error) = self.draw_scene() {
            self.error = Some(error.to_string());
            if let Some(content) = last_good {
                self.replace(content);
                self.draw_scene().ok();
            }
        }
        // There is nowhere left to show a failure of the panels.
        self.draw_panels().ok();
        self.panels.note_frame(start.elapsed(), self.is_moving());
        self.frame.color.as_ref().expect("each of its frames has colour")
    }

    pub(crate) fn draw_scene(&mut self) -> Result<(), RenderError> {
        let channel = self.switches.channel;
        let outputs = Outputs::COLOR | channel.output() | self.selection.map_or(Outputs::NONE, |_| Outputs::IDS);
        if self.frame.target().outputs() != outputs {
            self.frame = Frame::new(self.frame.size(), outputs)?;
        }
        let mut surface = self.renderer.surface(&self.frame.target());
        if channel != Channel::Color {
            (surface.samples, surface.effects.supersampling) = (1, 1);
        }
        if self.switches.split || self.lens == Lens::Stack {
            let Frame { color, depth, ids, normals, .. } = &mut self.frame;
            color.iter_mut().for_each(|image| image.pixels_mut().fill(GAP.0));
            depth.iter_mut().for_each(|image| image.pixels_mut().fill(f32::INFINITY));
            ids.iter_mut().for_each(|image| image.pixels_mut().fill(0));
            normals.iter_mut().for_each(|image| image.pixels_mut().fill([0.0; 3]));
        }
        let requests = self.requests(&surface)?;
        self.renderer.render_requests(&self.content.model.scene, requests, &mut self.frame)?;
        channel.paint(&mut self.frame);
        if self.selection.is_some() {
            self.draw_over(self.passes.outline.clone())?;
        }
        Ok(())
    }

    fn draw_panels(&mut self) -> Result<(), RenderError> {
        let status = if self.switches.status { self.status() } else { String::new() };
        self.draw_over(self.panels.update(&status, self.switches.help, self.error.as_deref(), &self.notice))
    }

    /// Runs passes on all of the picture, as it stands.
    fn draw_over(&mut self, passes: RenderPassSequence) -> Result<(), RenderError> {
        let (scene, effects) = (&self.content.model.scene, Effects { shadows: false, ..Effects::default() });
        let surface = RenderSurface { samples: 1, effects, ..self.frame.target().surface() };
        let blind =
            CameraView::new(Camera { layers: 0, clear: ClearMode::None, ..Camera::default() }, Transform::IDENTITY);
        let mut request = CameraRenderRequest::new(scene, blind, &surface)?;
        request.overlay = passes;
        self.renderer.render_requests(scene, [request], &mut self.frame)
    }

    pub(crate) fn id_at(&mut self, place: Vec2) -> Result<u32, RenderError> {
        let mut frame = Frame::new(self.frame.size(), Outputs::IDS)?;
        let requests = self.requests(&frame.target().surface())?;
        self.renderer.render_requests(&self.content.model.scene, requests, &mut frame)?;
        Ok(frame.ids.and_then(|ids| ids.get(place.x as i32, place.y as i32)).unwrap_or(0))
    }

    fn requests(&self, whole: &RenderSurface) -> Result<Vec<CameraRenderRequest>, RenderError> {
        let (scene, switches) = (self.scene(), self.switches);
        let mut all = SceneRenderRequestPlanner::plan_textures(scene, whole)?;
        for pane in (0..4).filter(|&pane| switches.split || pane == MAIN_PANE) {
            let surface = RenderSurface {
                render_area: if switches.split { quarter(whole.size, pane) } else { whole.render_area },
                ..*whole
            };
            let views = match self.lens {
                Lens::Stack if pane == MAIN_PANE => {
                    usable_cameras(scene).filter(|view| view.camera.target.is_none()).collect()
                }
                _ => vec![filling(self.view(pane))],
            };
            let is_single = views.len() == 1;
            for mut view in views {
                view.camera.background = view.camera.background.over(BACKGROUND);
                let mut request = CameraRenderRequest::new(scene, view, &surface)?;
                // The grid lies under everything, so it needs no depth. A stack is shown as its file has it.
                if switches.grid && !(self.lens == Lens::Stack && pane == MAIN_PANE) {
                    request.pre_scene = self.passes.grid.clone();
                }
                request.post_scene = self.passes.lines[switches.lines as usize].clone();
                if switches.status && is_single {
                    request.overlay = self.passes.marks[pane].clone();
                }
                all.push(request);
            }
        }
        Ok(all)
    }
}

/// The view, with a camera that fills its surface.
fn filling(view: CameraView) -> CameraView {
    let camera = Camera { target: None, viewport: Viewport::FULL, clear: ClearMode::ColorAndDepth, ..view.camera };
    CameraView { camera, ..view }
}

fn quarter(size: [u32; 2], pane: usize) -> Rect {
    let span = |side: u32, is_far: bool| {
        if is_far { (side / 2 + 1, side - side / 2 - 1) } else { (0, (side / 2).saturating_sub(1)) }
    };
    let ((x, width), (y, height)) = (span(size[0], pane & 1 != 0), span(size[1], pane & 2 != 0));
    Rect { x, y, width, height }
}
