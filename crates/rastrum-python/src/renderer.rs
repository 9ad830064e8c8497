//! Rendering into NumPy's own arrays.

use std::path::PathBuf;

use std::time::{Duration, Instant};

use numpy::{Element, PyReadonlyArray3, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rastrum::*;

use crate::camera::Camera;
use crate::forking::{OfProcess, between_forks};
use crate::limits::{Limits, convert_render_error, reserve_default_memory, run_interruptibly};
use crate::scene::Scene;
use crate::{choice, failed};

/// Cameras are drawn in groups that take about this long, which bounds the memory of their command lists.
const GROUP_DURATION: Duration = Duration::from_millis(100);
const FIRST_GROUP: usize = 16;

#[pyclass(frozen, module = "rastrum._native")]
pub struct Settings {
    render: RenderSettings,
    limits: Limits,
}

#[pymethods]
impl Settings {
    #[new]
    fn new(
        sampling: (u32, u32, u8),
        background: Option<[u8; 4]>,
        tonemap: &str,
        exposure: f32,
        alpha_threshold: f32,
        effects: [bool; 4],
        limits: &Limits,
    ) -> PyResult<Settings> {
        let (samples, supersampling, anisotropy) = sampling;
        let [shadows, ground, ambient_occlusion, environment_background] = effects;
        let mappings = [
            ("neutral", ToneMapping::Neutral),
            ("aces", ToneMapping::Aces),
            ("agx", ToneMapping::Agx),
            ("none", ToneMapping::None),
        ];
        let effects = Effects { shadows, ground, ambient_occlusion, environment_background, anisotropy, supersampling };
        let render = RenderSettings {
            samples,
            tone_mapping: choice("tonemap", tonemap, &mappings)?,
            exposure,
            alpha_threshold,
            background: background.map(Color),
            effects,
        };
        Ok(Settings { render, limits: limits.clone() })
    }
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Renderer(OfProcess<rastrum::Renderer>);

type Array<'py, T> = Option<PyReadwriteArrayDyn<'py, T>>;
/// Colour, depth, ids and normals, for all cameras.
type Arrays<'py> = (Array<'py, u8>, Array<'py, f32>, Array<'py, u32>, Array<'py, f32>);

fn images<'a, T: Element + bytemuck::Pod, P: bytemuck::Pod>(
    array: &'a mut Array<T>,
    [width, height]: [u32; 2],
) -> PyResult<std::slice::ChunksExactMut<'a, P>> {
    let values = array.as_mut().map_or(Ok(&mut [][..]), |array| array.as_slice_mut())?;
    Ok(bytemuck::try_cast_slice_mut(values).unwrap_or_default().chunks_exact_mut(width as usize * height as usize))
}

impl Renderer {
    /// Runs one call's `work` under its settings and limits. The scene is locked throughout, so every camera sees one
    /// state of it. `output_bytes` is the size of the arrays that were allocated for the call.
    fn run_call(
        &self,
        scene: &Bound<Scene>,
        settings: &Settings,
        output_bytes: u64,
        work: impl FnOnce(&mut rastrum::Renderer, &rastrum::Scene) -> PyResult<()> + Send,
    ) -> PyResult<()> {
        run_interruptibly(|cancellation| {
            scene.get().look(scene.py(), |scene| {
                self.0.with(|renderer| {
                    renderer.settings = settings.render;
                    settings.limits.get_overrides().apply_output_limits(renderer);
                    renderer.set_budget(settings.limits.create_budget(cancellation));
                    let reserved = renderer.budget().reserve(output_bytes, "the output images");
                    let _reservation = reserved.map_err(|error| convert_render_error(error.into()))?;
                    work(renderer, scene).inspect_err(|_| renderer.release_unused_memory())
                })
            })
        })
    }
}

#[pymethods]
impl Renderer {
    #[new]
    fn new(py: Python, backend: &str, threads: Option<std::num::NonZeroUsize>) -> PyResult<Renderer> {
        let backends =
            [("cpu", Backend::default()), ("gpu", Backend::Gpu(GpuOptions::default())), ("auto", Backend::Auto)];
        let options = RendererOptions { backend: choice("backend", backend, &backends)?, threads };
        py.detach(|| rastrum::Renderer::with_options(options))
            .map(|renderer| Renderer(OfProcess::new(renderer)))
            .map_err(failed)
    }

    fn device(&self, py: Python) -> PyResult<String> {
        between_forks(py, || Ok(self.0.with(|renderer| renderer.device_name())))
    }

    fn render(
        &self,
        scene: &Bound<Scene>,
        cameras: Vec<Bound<Camera>>,
        size: [u32; 2],
        settings: &Settings,
        mut arrays: Arrays,
        output_bytes: u64,
    ) -> PyResult<()> {
        let cameras: Vec<&Camera> = cameras.iter().map(Bound::get).collect();
        let (mut color, mut depth) = (images(&mut arrays.0, size)?, images(&mut arrays.1, size)?);
        let (mut ids, mut normals) = (images(&mut arrays.2, size)?, images(&mut arrays.3, size)?);
        self.run_call(scene, settings, output_bytes, |renderer, scene| {
            let mut remaining = &cameras[..];
            let mut group_size = FIRST_GROUP;
            while let Some(group) =
                remaining.split_off(..group_size.min(remaining.len())).filter(|group| !group.is_empty())
            {
                let start = Instant::now();
                let mut states = vec![TargetState::Undefined; group.len()];
                let views: Vec<CameraView> = group.iter().map(|camera| camera.view(scene)).collect();
                let targets = states.iter_mut().map(|state| RenderTarget {
                    color: color.next(),
                    depth: depth.next(),
                    ids: ids.next(),
                    normals: normals.next(),
                    ..RenderTarget::empty(size, state)
                });
                renderer.render_views(scene, views.iter().zip(targets)).map_err(convert_render_error)?;
                let ideal_size = group_size as f64 * GROUP_DURATION.div_duration_f64(start.elapsed());
                group_size = (ideal_size as usize).clamp(1, 16 * group_size);
            }
            Ok(())
        })
    }

    /// With no cameras, it draws the scene's own.
    fn render_stack(
        &self,
        scene: &Bound<Scene>,
        cameras: Vec<Bound<Camera>>,
        size: [u32; 2],
        settings: &Settings,
        mut arrays: Arrays,
        output_bytes: u64,
    ) -> PyResult<()> {
        let cameras: Vec<&Camera> = cameras.iter().map(Bound::get).collect();
        let (color, depth) = (images(&mut arrays.0, size)?.next(), images(&mut arrays.1, size)?.next());
        let (ids, normals) = (images(&mut arrays.2, size)?.next(), images(&mut arrays.3, size)?.next());
        self.run_call(scene, settings, output_bytes, |renderer, scene| {
            let mut state = TargetState::DrawnTo;
            let target = RenderTarget { color, depth, ids, normals, ..RenderTarget::empty(size, &mut state) };
            let surface = renderer.surface(&target);
            let mut requests = if cameras.is_empty() {
                SceneRenderRequestPlanner::default().plan(scene, &surface)
            } else {
                SceneRenderRequestPlanner::plan_textures(scene, &surface)
            }
            .map_err(failed)?;
            for camera in cameras {
                requests.push(CameraRenderRequest::new(scene, camera.view(scene), &surface).map_err(failed)?);
            }
            if requests.is_empty() {
                return Err(failed("the scene has no camera of its own; pass cameras"));
            }
            renderer.scene_renderer.render(scene, requests, &mut [target]).map_err(convert_render_error)
        })
    }
}

fn picture(color: &PyReadonlyArray3<u8>) -> PyResult<FrameBuffer> {
    let size = [color.shape()[1] as u32, color.shape()[0] as u32];
    reserve_default_memory(estimate_encoding_bytes(size, Outputs::COLOR) as usize, "encoding the image")?;
    let frame = Frame::new(size, Outputs::COLOR).map_err(failed)?;
    let mut picture = frame.color.expect("it was asked for");
    picture.pixels_mut().as_flattened_mut().copy_from_slice(color.as_slice()?);
    Ok(picture)
}

#[pyfunction]
pub fn encode_png(py: Python, color: PyReadonlyArray3<u8>) -> PyResult<Vec<u8>> {
    let (picture, mut out) = (picture(&color)?, std::io::Cursor::new(Vec::new()));
    py.detach(|| Image::Color(&picture).encode(ImageFormat::Png, &mut out).map_err(failed))?;
    Ok(out.into_inner())
}

#[pyfunction]
pub fn save_image(py: Python, path: PathBuf, color: PyReadonlyArray3<u8>) -> PyResult<()> {
    let picture = picture(&color)?;
    py.detach(|| save(path, &picture)).map_err(|error| pyo3::exceptions::PyOSError::new_err(error.to_string()))
}
