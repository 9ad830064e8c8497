//! The viewer in a window.

mod input;

use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use input::{Input, Request};
use rastrum::{PixelFormat, PixelLayout};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use crate::pace::Clock;
use crate::source::Source;
use crate::{Content, Loader, Pace, Tally, Viewer};

/// Opens a window of `size` pixels of the desktop, and runs until it is closed or `pace` ends.
pub fn run_window(viewer: Viewer, loader: Loader, size: [u32; 2], pace: Pace) -> Result<Tally> {
    let advice = "`rastrum render` makes pictures without one, and `--display /dev/fb0` draws on a framebuffer";
    let events = EventLoop::with_user_event()
        .build()
        .map_err(|_| anyhow!("there is no display to open a window on; {advice}"))?;
    let proxy = events.create_proxy();
    let source = Source::start(&viewer.content, loader, move |content| drop(proxy.send_event(content)));
    let (screen, input, is_stale, failure) = Default::default();
    let mut application =
        Application { viewer, source, size, clock: Clock::new(pace), screen, input, is_stale, failure };
    events.run_app(&mut application)?;
    application.failure.map_or(Ok(application.clock.tally), Err)
}

struct Application {
    viewer: Viewer,
    source: Source,
    size: [u32; 2],
    clock: Clock,
    screen: Option<Screen>,
    input: Input,
    /// Whether something has changed since the last frame.
    is_stale: bool,
    failure: Option<anyhow::Error>,
}

struct Screen {
    surface: softbuffer::Surface<Rc<Window>, Rc<Window>>,
    title: String,
    refresh_rate: f32,
}

/// softbuffer's errors cannot be sent between threads.
fn plain(error: softbuffer::SoftBufferError) -> anyhow::Error {
    anyhow!("the window cannot be drawn: {error}")
}

impl Application {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let (title, size) = (self.viewer.title(), LogicalSize::<u32>::from(self.size));
        let window =
            Rc::new(events.create_window(Window::default_attributes().with_title(&title).with_inner_size(size))?);
        let millihertz = window.current_monitor().and_then(|monitor| monitor.refresh_rate_millihertz());
        let context = softbuffer::Context::new(window.clone()).map_err(plain)?;
        let surface = softbuffer::Surface::new(&context, window).map_err(plain)?;
        self.screen =
            Some(Screen { surface, title, refresh_rate: (millihertz.unwrap_or(0) as f32 / 1000.0).max(60.0) });
        Ok(())
    }

    fn draw(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let Some(Screen { surface, title, refresh_rate }) = &mut self.screen else { return Ok(()) };
        let (window, seconds) = (surface.window().clone(), self.clock.start_frame(*refresh_rate));
        let size: [u32; 2] = window.inner_size().into();
        let [Some(width), Some(height)] = size.map(NonZeroU32::new) else { return Ok(()) };
        self.viewer.resize(size, window.scale_factor() as f32)?;
        self.viewer.advance(seconds);
        let picture = self.viewer.draw();
        surface.resize(width, height).map_err(plain)?;
        let mut buffer = surface.buffer_mut().map_err(plain)?;
        PixelLayout::packed(size, PixelFormat::Xrgb8888).write(picture, bytemuck::cast_slice_mut(&mut buffer))?;
        window.pre_present_notify();
        buffer.present().map_err(plain)?;
        if std::mem::replace(title, self.viewer.title()) != *title {
            window.set_title(title);
        }
        if self.clock.end_frame() {
            events.exit();
        }
        Ok(())
    }

    fn check(&mut self, result: Result<()>, events: &ActiveEventLoop) {
        if let Err(error) = result {
            self.failure = Some(error);
            events.exit();
        }
    }
}

impl ApplicationHandler<Result<Content>> for Application {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = if self.screen.is_none() { self.open(events) } else { Ok(()) };
        self.check(opened, events);
    }

    fn user_event(&mut self, _: &ActiveEventLoop, loaded: Result<Content>) {
        self.viewer.receive(loaded);
        self.is_stale = true;
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested if !events.exiting() => {
                self.is_stale = false;
                let drawn = self.draw(events);
                self.check(drawn, events);
            }
            WindowEvent::Resized(_) | WindowEvent::ScaleFactorChanged { .. } => self.is_stale = true,
            event => match self.input.interpret(event, self.viewer.scale) {
                Some(Request::Command(command)) => {
                    self.viewer.apply(command);
                    self.is_stale = true;
                }
                Some(Request::Open(path)) => self.source.open(path.unwrap_or_else(|| self.viewer.content.path.clone())),
                Some(Request::Quit) => events.exit(),
                None => {}
            },
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        events.set_control_flow(ControlFlow::Wait);
        if let Some(screen) =
            self.screen.as_ref().filter(|_| self.is_stale || self.viewer.is_moving() || self.clock.is_counting())
        {
            match Instant::now() < self.clock.due {
                true => events.set_control_flow(ControlFlow::WaitUntil(self.clock.due)),
                false => screen.surface.window().request_redraw(),
            }
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
