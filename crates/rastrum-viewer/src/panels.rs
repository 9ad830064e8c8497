//! The words that the viewer shows.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rastrum::{Color, Corner, RenderPassSequence, TextPass};

use crate::viewer::Lens;
use crate::{Channel, Viewer};

const HELP: &str = "\
Drag          orbit
Right-drag    pan (or Shift+drag)
Ctrl+drag     look around
Wheel, + -    zoom
W A S D Q E   fly
Click         select
Esc           select nothing
F             frame the selection
C             next camera
V             four views
Space         play or pause
← →           scrub
N             next animation
T             turntable
1 2 3 4       colour, normals, depth, ids
G             grid
L             edges, wireframe
I             status and axes
P             save a screenshot
R             reload
H             this help
Ctrl+Q        quit

Drop a file here to open it.";
/// The time of a frame changes no more often than this while things move, so that it can be read.
const READING_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Panels {
    /// The status, the help, a notice and an error.
    texts: [Arc<Mutex<TextPass>>; 4],
    sequence: RenderPassSequence,
    /// How long a recent frame took, and when that was.
    timing: Option<(Duration, Instant)>,
}

impl Panels {
    pub fn new(scale: f32) -> Panels {
        let text = |corner| TextPass::new("", corner).with_height(15.0 * scale);
        let error = text(Corner::BottomLeft).with_panel(Color::rgb(150, 24, 30));
        let texts = [text(Corner::TopLeft), text(Corner::TopRight), text(Corner::BottomRight), error]
            .map(|pass| Arc::new(Mutex::new(pass)));
        Panels {
            sequence: texts.iter().cloned().fold(RenderPassSequence::default(), RenderPassSequence::with),
            texts,
            timing: None,
        }
    }

    pub fn update(&self, status: &str, help: bool, error: Option<&str>, notice: &str) -> RenderPassSequence {
        for (pass, text) in
            self.texts.iter().zip([status, if help { HELP } else { "" }, notice, error.unwrap_or_default()])
        {
            pass.lock().unwrap_or_else(PoisonError::into_inner).set_text(text);
        }
        self.sequence.clone()
    }

    pub fn note_frame(&mut self, took: Duration, is_moving: bool) {
        if !is_moving || self.timing.is_none_or(|(_, when)| when.elapsed() > READING_TIME) {
            self.timing = Some((took, Instant::now()));
        }
    }
}

impl Viewer {
    fn file_name(&self) -> String {
        self.content.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn selected(&self) -> Option<String> {
        let object = self.scene().object(self.selection?)?;
        Some(if object.name.is_empty() { format!("object {}", object.id) } else { object.name.clone() })
    }

    /// A title for its window. It names the selection too, since the desktop has letters that the panels lack.
    pub fn title(&self) -> String {
        let parts = self.selected().into_iter().chain([self.file_name(), "Rastrum".to_owned()]);
        Vec::from_iter(parts).join(" - ").replace(char::is_control, " ")
    }

    pub(crate) fn status(&self) -> String {
        let model = &self.content.model;
        let named = |name: &str, index: usize| if name.is_empty() { index.to_string() } else { name.to_owned() };
        let timing = self
            .panels
            .timing
            .map(|(took, _)| format!("{:.1} ms on ", took.as_secs_f32() * 1000.0))
            .unwrap_or_default();
        let animation = model.scene.animations[self.animations.clone()].first().map(|first| {
            let name =
                if self.animations.len() > 1 { "all".to_owned() } else { named(&first.name, self.animations.start) };
            format!("Animation {name}: {:.2} of {:.2} s", self.time, self.duration())
        });
        let lines = [
            Some(format!("{}, {} triangles", self.file_name(), model.triangles)),
            Some(format!("{timing}{}", self.renderer.device_name())),
            match self.lens {
                Lens::Free => None,
                Lens::File(index) => {
                    Some(format!("Camera {}", named(&model.cameras[index].name, model.cameras[index].index)))
                }
                Lens::Stack => Some("The file's cameras".to_owned()),
            },
            animation,
            (self.switches.channel != Channel::Color).then(|| format!("{:?}", self.switches.channel)),
            self.selected().map(|name| format!("Selected {name}")),
            (!self.switches.help).then(|| "H for help".to_owned()),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n")
    }
}
