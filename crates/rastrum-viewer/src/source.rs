//! Loading a file, and loading it again when it changes, on a thread of its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{Event, EventKind, RecursiveMode, Watcher};
use rastrum::{CameraView, Model};

/// Editors and exporters write in several steps. A file is read when it has been left alone for this long.
const QUIET: Duration = Duration::from_millis(80);

/// What a viewer shows.
pub struct Content {
    /// The file.
    pub path: PathBuf,
    /// Its model.
    pub model: Model,
    /// Where the free camera starts.
    pub view: CameraView,
}

/// Reads a file.
pub type Loader = Box<dyn Fn(&Path) -> Result<Content> + Send>;

enum Message {
    Open(PathBuf),
    Changed(Vec<PathBuf>),
    Stop,
}

pub(crate) struct Source(Sender<Message>);

impl Source {
    /// Watches the files of `first`, and gives `deliver` the result of each later load.
    pub fn start(first: &Content, loader: Loader, deliver: impl Fn(Result<Content>) + Send + 'static) -> Source {
        let (sender, messages) = channel();
        let mut watch = Watch {
            path: first.path.clone(),
            files: HashSet::new(),
            is_whole: true,
            watcher: None,
            sender: sender.clone(),
        };
        let watching = watch.follow(&first.model);
        std::thread::spawn(move || {
            watching.unwrap_or_else(|error| deliver(Err(error)));
            while let Some(path) = watch.wait(&messages) {
                match loader(&path).and_then(check_shaders) {
                    Ok(content) => {
                        watch.path = path;
                        let watching = watch.follow(&content.model);
                        deliver(Ok(content));
                        watching.unwrap_or_else(|error| deliver(Err(error)));
                    }
                    Err(error) => {
                        watch.is_whole &= path != watch.path;
                        deliver(Err(error));
                    }
                }
            }
        });
        Source(sender)
    }

    #[cfg_attr(not(feature = "window"), expect(dead_code, reason = "only a window has input"))]
    pub fn open(&self, path: PathBuf) {
        self.0.send(Message::Open(path)).ok();
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.0.send(Message::Stop).ok();
    }
}

/// A shader out of view would otherwise fail later, when the last good model is gone.
fn check_shaders(content: Content) -> Result<Content> {
    content.model.scene.assets.shaders.iter().try_for_each(|(_, shader)| rastrum::check_shader(shader))?;
    Ok(content)
}

struct Watch {
    path: PathBuf,
    files: HashSet<PathBuf>,
    /// Whether `files` are all that it needs. After a failure, any file near them may be the cure.
    is_whole: bool,
    watcher: Option<notify::RecommendedWatcher>,
    sender: Sender<Message>,
}

impl Watch {
    /// It watches folders, because many programs save by replacing the file.
    fn follow(&mut self, model: &Model) -> Result<()> {
        self.is_whole = model.warnings.is_empty();
        let before = std::mem::replace(
            &mut self.files,
            model.files.iter().filter_map(|file| file.canonicalize().ok()).collect(),
        );
        if self.files != before {
            let sender = self.sender.clone();
            let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
                if let Some(event) = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_))) {
                    sender.send(Message::Changed(event.paths)).ok();
                }
            })?;
            for folder in self.files.iter().filter_map(|file| file.parent()).collect::<HashSet<_>>() {
                watcher.watch(folder, RecursiveMode::NonRecursive)?;
            }
            self.watcher = Some(watcher);
        }
        Ok(())
    }

    /// Waits until a file is to be read. `None` means that the viewer has gone.
    fn wait(&mut self, messages: &Receiver<Message>) -> Option<PathBuf> {
        let mut due: Option<Instant> = None;
        loop {
            let message = match due.map(|due| messages.recv_timeout(QUIET.saturating_sub(due.elapsed()))) {
                Some(Err(_)) => return Some(self.path.clone()),
                Some(Ok(message)) => message,
                None => messages.recv().ok()?,
            };
            match message {
                Message::Stop => return None,
                Message::Open(path) => return Some(path),
                Message::Changed(paths) if paths.iter().any(|path| self.files.contains(path)) => {
                    due = Some(Instant::now())
                }
                Message::Changed(_) if !self.is_whole => due = due.or(Some(Instant::now())),
                Message::Changed(_) => {}
            }
        }
    }
}
