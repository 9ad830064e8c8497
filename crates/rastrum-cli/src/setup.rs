//! From options to a model, a renderer and a camera.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rastrum::glam::{DVec3, Quat, Vec3};
use rastrum::*;

use crate::options::*;
use crate::terminal;
use crate::values::Background;

const DEFAULT_ORBIT: [f64; 2] = [35.0, 20.0];
/// In degrees. A long lens flatters a whole model; a placed camera usually wants to see more.
const FRAMING_FOV: f32 = 30.0;
const PLACED_FOV: f32 = 45.0;

/// The search for an input's references gets at least this long, even if rendering it gets less.
const MIN_SEARCH_TIMEOUT: Duration = Duration::from_secs(10);

/// Limits that were changed by name. Of several values for one name, the last counts.
#[derive(Clone, Copy)]
pub struct LimitOverrides<'a>(pub &'a [(&'static str, u64)]);

impl LimitOverrides<'_> {
    fn get_value(self, name: &str) -> Option<u64> {
        self.0.iter().rfind(|limit| limit.0 == name).map(|&(_, value)| value)
    }

    fn get_side(self, name: &str) -> Option<u32> {
        self.get_value(name).map(|value| value.try_into().unwrap_or(u32::MAX))
    }

    /// Returns the memory limit in bytes, if it was given.
    pub fn get_memory_limit(self) -> Option<u64> {
        self.get_value("memory")
    }

    /// Returns the limits on what is loaded.
    pub fn get_import_limits(self) -> Limits {
        let default = Limits::default();
        Limits {
            file_bytes: self.get_value("file-bytes").unwrap_or(default.file_bytes),
            texture_side: self.get_side("texture-side").unwrap_or(default.texture_side),
            texture_bytes: self.get_value("texture-bytes").unwrap_or(default.texture_bytes),
            triangles: self.get_value("triangles").unwrap_or(default.triangles),
            objects: self.get_value("objects").unwrap_or(default.objects),
        }
    }

    /// Sets the limits on what `renderer` draws.
    pub fn apply_output_limits(self, renderer: &mut Renderer) {
        let renderer = &mut renderer.scene_renderer;
        renderer.side_limit = self.get_side("output-side").unwrap_or(SceneRenderer::SIDE_LIMIT);
        renderer.sample_limit = self.get_value("output-samples").unwrap_or(SceneRenderer::SAMPLE_LIMIT);
    }
}

impl InputOptions {
    pub fn get_memory_limit(&self) -> Option<u64> {
        LimitOverrides(&self.limit).get_memory_limit()
    }

    /// Starts the budget for one input. `memory_bytes` replaces the option's memory limit.
    pub fn create_budget(&self, memory_bytes: Option<u64>, cancellation: Option<&CancellationToken>) -> Budget {
        let memory_bytes = memory_bytes.or(self.get_memory_limit());
        Budget::new(BudgetOptions { timeout: self.timeout, memory_bytes, cancellation: cancellation.cloned() })
    }

    pub fn load_options(&self, budget: Budget) -> LoadOptions {
        LoadOptions {
            strict: self.strict,
            asset_root: self.asset_root.clone(),
            no_external_files: self.no_external_files,
            threads: self.threads,
            scene: self.scene,
            variant: self.variant.clone(),
            crease_angle: self.crease_angle.map(f32::to_radians),
            limits: LimitOverrides(&self.limit).get_import_limits(),
            budget,
            ..LoadOptions::default()
        }
    }

    /// Returns the options that load a model within the budget and the thread count of `renderer`.
    pub fn get_load_options_for(&self, renderer: &Renderer) -> LoadOptions {
        LoadOptions { threads: renderer.thread_count().try_into().ok(), ..self.load_options(renderer.budget().clone()) }
    }

    /// Returns the files that the model at `path` names.
    pub fn find_references(&self, path: &Path, cancellation: &CancellationToken) -> References {
        let options = BudgetOptions {
            timeout: self.timeout.map(|timeout| timeout.max(MIN_SEARCH_TIMEOUT)),
            memory_bytes: self.get_memory_limit(),
            cancellation: Some(cancellation.clone()),
        };
        find_references(path, &self.load_options(Budget::new(options)))
    }

    /// Loads a model, reports its warnings and poses it.
    pub fn load(&self, path: &Path, options: &LoadOptions) -> Result<Model> {
        let mut model = Model::load(path, options)?;
        model
            .warnings
            .iter()
            .for_each(|warning| terminal::report("warning", &format!("{}: {warning}", path.display())));
        let animations = self.animations(&model, false).with_context(|| path.display().to_string())?;
        if !animations.is_empty() {
            model.scene.animate(animations, self.time.unwrap_or(0.0));
        }
        Ok(model)
    }

    /// The animations that `--animation` names. `--time` alone means the first, if there is one, and so does `playing`.
    pub fn animations(&self, model: &Model, playing: bool) -> Result<Range<usize>> {
        let all = &model.scene.animations;
        let Some(name) = &self.animation else { return Ok(0..all.len().min((playing || self.time.is_some()).into())) };
        model.find_animations(name).ok_or_else(|| absent("animation", name, all.iter().map(|a| &a.name).enumerate()))
    }
}

fn absent<'a>(what: &str, name: &str, known: impl Iterator<Item = (usize, &'a String)>) -> anyhow::Error {
    let known: Vec<String> = known.map(|(index, name)| format!("{index} {name:?}")).collect();
    anyhow!(
        "there is no {what} {name:?}; the file has {}",
        if known.is_empty() { "none".to_owned() } else { known.join(", ") }
    )
}

/// The fastest, unless `RASTRUM_ISA` names another.
fn instruction_set() -> Result<Isa> {
    let Ok(name) = std::env::var("RASTRUM_ISA") else { return Ok(Isa::best()) };
    let names: Vec<&str> = Isa::available().into_iter().map(Isa::name).collect();
    let isa = Isa::available().into_iter().find(|isa| isa.name() == name);
    isa.ok_or_else(|| anyhow!("RASTRUM_ISA is {name:?}, but this processor has {}", names.join(", ")))
}

impl PictureOptions {
    pub fn renderer(&self, input: &InputOptions) -> Result<Renderer> {
        let backend = match self.backend {
            BackendName::Cpu => Backend::Cpu(CpuOptions { isa: instruction_set()?, ..CpuOptions::default() }),
            #[cfg(feature = "gpu")]
            BackendName::Gpu => Backend::Gpu(GpuOptions::default()),
            BackendName::Auto => Backend::Auto,
        };
        let mut renderer = Renderer::with_options(RendererOptions { backend, threads: input.threads })?;
        let tone_mapping = match self.tonemap {
            Tonemap::Neutral => ToneMapping::Neutral,
            Tonemap::Aces => ToneMapping::Aces,
            Tonemap::Agx => ToneMapping::Agx,
            Tonemap::None => ToneMapping::None,
        };
        let effects = Effects {
            shadows: self.shadows == Shadows::On,
            ground: self.ground,
            ambient_occlusion: self.ambient_occlusion,
            environment_background: matches!(self.background, Some(Background::Environment)),
            anisotropy: self.anisotropy,
            supersampling: self.supersample,
        };
        let background = if let Some(Background::Color(color)) = self.background { Some(color) } else { None };
        renderer.settings = RenderSettings {
            samples: self.msaa,
            tone_mapping,
            exposure: self.exposure,
            alpha_threshold: self.alpha_threshold,
            background,
            effects,
        };
        if self.loaded_environment.get().is_none() {
            let mut fingerprint = None;
            let environment = match self.environment_file() {
                Some(path) => {
                    // The environment is the user's own file, so no input's budget applies to it.
                    let options = LoadOptions { fingerprint: true, ..input.load_options(Budget::default()) };
                    let panorama = Panorama::load(path, &options)?;
                    fingerprint = panorama.fingerprint;
                    Environment::Map(panorama.map)
                }
                None if self.environment == Path::new("studio") => Environment::Studio,
                None if effects.environment_background => anyhow::bail!("--environment none has no background to show"),
                None => Environment::None,
            };
            self.loaded_environment.get_or_init(|| LoadedEnvironment { environment, fingerprint });
        }
        LimitOverrides(&input.limit).apply_output_limits(&mut renderer);
        renderer.scene_renderer.check_size(self.size, self.msaa)?;
        Ok(renderer)
    }

    /// Returns the environment. A renderer must have been made first.
    pub fn get_environment(&self) -> &LoadedEnvironment {
        self.loaded_environment.get().expect("making a renderer loads it")
    }

    /// Returns the policy that protects the environment's file and all the `references`.
    pub fn create_write_policy(
        &self,
        staging: &Staging,
        references: impl IntoIterator<Item = References>,
    ) -> WritePolicy {
        let mut protected = ProtectedFiles::default();
        self.environment_file().into_iter().for_each(|path| protected.add_file(path));
        references.into_iter().for_each(|references| protected.add_references(references));
        WritePolicy::new(staging.clone(), protected)
    }

    pub fn environment_file(&self) -> Option<&Path> {
        Some(&*self.environment).filter(|&path| !["studio", "none"].map(Path::new).contains(&path))
    }

    /// Gives a model the surroundings that the options ask for. A renderer must have been made first.
    pub fn dress(&self, Model { scene, files, .. }: &mut Model, up: Option<Up>) {
        files.extend(self.environment_file().map(Path::to_owned));
        scene.environment = self.get_environment().environment.clone();
        scene.environment_rotation = self.environment_rotation[0].to_radians() as f32;
        scene.environment_intensity = self.environment_intensity;
        scene.up = match up {
            Some(Up::Y) => UpAxis::Y,
            Some(Up::Z) => UpAxis::Z,
            None => scene.up,
        };
        if self.point_size.is_some() || self.line_width.is_some() {
            for handle in scene.assets.materials.iter().map(|(handle, _)| handle).collect::<Vec<_>>() {
                let material = scene.assets.materials.get_mut(handle).expect("it was just listed");
                material.point_size = self.point_size.or(material.point_size);
                material.line_width = self.line_width.unwrap_or(material.line_width);
            }
        }
    }
}

impl CameraOptions {
    /// Whether they describe a camera that is not the file's.
    pub fn are_given(&self) -> bool {
        self.orbit.is_some() || self.eye.is_some() || self.fov.is_some() || self.ortho
    }

    /// The file's camera that `--camera` names.
    pub fn named<'a>(&self, model: &'a Model) -> Result<Option<&'a ModelCamera>> {
        let known = || model.cameras.iter().map(|camera| (camera.index, &camera.name));
        self.camera
            .as_ref()
            .map(|name| model.find_camera(name).ok_or_else(|| absent("camera", name, known())))
            .transpose()
    }

    /// Their lens. An orthographic one sees what a perspective one would at `distance`.
    pub fn lens(&self, distance: f32) -> Camera {
        let fov = self.fov.unwrap_or(if self.eye.is_some() { PLACED_FOV } else { FRAMING_FOV }).to_radians();
        let height = 2.0 * distance * (fov / 2.0).tan();
        let projection = if self.ortho { Projection::Orthographic { height } } else { Projection::Perspective { fov } };
        Camera { projection, ..Camera::default() }
    }

    /// The azimuth and elevation in radians, `turn` of a full circle further round.
    pub fn angles(&self, turn: f32) -> (f32, f32) {
        let [azimuth, elevation] = self.orbit.unwrap_or(DEFAULT_ORBIT);
        ((azimuth + 360.0 * f64::from(turn)).to_radians() as f32, elevation.to_radians() as f32)
    }

    /// The camera that they describe, `turn` of a full circle further round what it looks at.
    pub fn view(&self, scene: &Scene, size: [u32; 2], turn: f32) -> Result<CameraView> {
        match self.eye {
            Some(eye) => self.placed(scene, eye, || scene.bounds(), turn),
            None => {
                let (azimuth, elevation) = self.angles(turn);
                Ok(CameraView::orbit(scene, self.lens(1.0), azimuth, elevation, size))
            }
        }
    }

    /// The camera at `eye`. Without `--target` it looks at the middle of `bounds`.
    pub fn placed(
        &self,
        scene: &Scene,
        eye: DVec3,
        bounds: impl FnOnce() -> Option<Bounds>,
        turn: f32,
    ) -> Result<CameraView> {
        let middle = || bounds().map_or(Vec3::ZERO, |bounds| bounds.centre());
        let (eye, up) = ((eye - scene.origin).as_vec3(), scene.up.rotation() * Vec3::Y);
        let direction = self.target.map_or_else(middle, |target| (target - scene.origin).as_vec3()) - eye;
        ensure!(direction != Vec3::ZERO, "--eye is at the point that it looks at; give a different --target");
        let turned = Quat::from_axis_angle(up, turn * std::f32::consts::TAU) * direction;
        Ok(CameraView::new(
            self.lens(direction.length()),
            Transform::at(eye + (direction - turned)).looking_along(turned, up),
        ))
    }
}
