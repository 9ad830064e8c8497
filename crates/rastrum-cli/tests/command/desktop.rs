//! The viewer's real window on an X server of the test's own, with xdotool for a user.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use image::RgbaImage;

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub struct Desktop {
    viewer: Running,
    _server: Running,
    pub directory: TestDirectory,
    display: String,
    pub window: String,
}

impl Desktop {
    /// Opens the viewer in the top left corner. Without Xvfb and xdotool the test is skipped, which in CI is a failure.
    pub fn open(directory: TestDirectory, arguments: &str, scale: &str) -> Option<Desktop> {
        let mut server = Command::new("Xvfb");
        server
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "800x600x24", "-fbdir"])
            .arg(directory.path("screen"));
        std::fs::create_dir(directory.path("screen")).unwrap();
        let started =
            Command::new("xdotool").output().and_then(|_| server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn());
        let Ok(mut server) = started.map(Running) else {
            assert!(std::env::var_os("CI").is_none(), "CI must test the window");
            writeln!(std::io::stderr(), "\nSKIPPED a window test: it needs Xvfb and xdotool").ok();
            return None;
        };
        let display = format!(":{}", BufReader::new(server.0.stdout.take()?).lines().next().unwrap().unwrap());
        let viewer = directory
            .command(arguments)
            .env("DISPLAY", &display)
            .env("WINIT_X11_SCALE_FACTOR", scale)
            .stderr(Stdio::null())
            .spawn();
        let mut desktop =
            Desktop { viewer: Running(viewer.unwrap()), _server: server, directory, display, window: String::new() };
        desktop.window = desktop
            .wait("a window", || Some(desktop.act("search --onlyvisible --name Rastrum")).filter(|id| !id.is_empty()));
        desktop.act(&format!("windowfocus --sync {}", desktop.window));
        Some(desktop)
    }

    pub fn act(&self, words: &str) -> String {
        let output = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Reads the server's own memory, which is an XWD file.
    fn screenshot(&self) -> RgbaImage {
        let bytes = std::fs::read(self.directory.path("screen/Xvfb_screen0")).unwrap();
        let pixels = bytes[bytes.len() - 800 * 600 * 4..].as_chunks().0.iter();
        RgbaImage::from_vec(800, 600, pixels.flat_map(|&[blue, green, red, _]| [red, green, blue, 255]).collect())
            .unwrap()
    }

    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            let found = look();
            if found.is_some() || start.elapsed() > PATIENCE {
                let path = format!("{}/window {what}.png", env!("CARGO_TARGET_TMPDIR"));
                self.screenshot().save(&path).unwrap();
                return found.unwrap_or_else(|| panic!("the screen never showed {what}; see {path}"));
            }
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Does something, and waits for a screen that is as wanted.
    #[track_caller]
    pub fn expect(&self, words: &str, what: &str, is_wanted: impl Fn(&RgbaImage) -> bool) -> RgbaImage {
        self.act(words);
        self.wait(what, || Some(self.screenshot()).filter(&is_wanted))
    }

    #[track_caller]
    pub fn expect_title(&self, title: &str) {
        self.wait(title, || (self.act(&format!("getwindowname {}", self.window)) == title).then_some(()));
    }

    /// Waits until no thread of the viewer has woken for a while.
    pub fn expect_sleep(&self) {
        let wakings = || {
            let threads = std::fs::read_dir(format!("/proc/{}/task", self.viewer.0.id())).unwrap();
            let states = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("status")).ok());
            Vec::from_iter(states.flat_map(|state| {
                Vec::from_iter(state.lines().filter(|line| line.contains("ctxt_switches")).map(str::to_owned))
            }))
        };
        self.wait("nothing new", || {
            let before = wakings();
            std::thread::sleep(Duration::from_millis(600));
            (wakings() == before).then_some(())
        });
    }

    pub fn quit(mut self) {
        self.act("key ctrl+q");
        assert!(self.viewer.0.wait().unwrap().success());
    }
}

/// How many pixels have a colour.
pub fn count(screen: &RgbaImage, color: [u8; 4]) -> usize {
    screen.pixels().filter(|pixel| pixel.0 == color).count()
}

/// The mean place of the pixels that have a colour.
pub fn middle(screen: &RgbaImage, color: [u8; 4]) -> [u32; 2] {
    let found = screen.enumerate_pixels().filter(|(.., pixel)| pixel.0 == color);
    found.fold([0; 2], |[left, top], (x, y, _)| [left + x, top + y]).map(|sum| sum / count(screen, color).max(1) as u32)
}
