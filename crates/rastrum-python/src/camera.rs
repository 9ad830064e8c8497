//! Cameras.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rastrum::glam::DVec3;
use rastrum::{CalibratedCamera, CameraStack, CameraView, ClearMode, Color, Projection, Viewport};

use crate::{Rows, affine, choice, rows};

/// The focal lengths, the principal point and the OpenGL pose.
pub type Calibration = ([f64; 2], [f64; 2], Rows);

pub fn calibration(camera: CalibratedCamera) -> Calibration {
    (camera.focal.into(), camera.centre.into(), rows(camera.camera_to_world))
}

#[pyfunction]
pub fn from_opencv(focal: [f64; 2], centre: [f64; 2], world_to_camera: Rows, size: [u32; 2]) -> Calibration {
    calibration(CalibratedCamera::from_opencv(focal.into(), centre.into(), affine(&world_to_camera), size))
}

#[pyfunction]
pub fn from_opengl(camera_to_world: Rows, size: [u32; 2], degrees: f64) -> Calibration {
    calibration(CalibratedCamera::from_opengl(affine(&camera_to_world), size, degrees.to_radians()))
}

#[pyfunction]
pub fn look_at(eye: [f64; 3], target: [f64; 3], up: [f64; 3]) -> Rows {
    rows(CalibratedCamera::pose(eye.into(), DVec3::from(target) - DVec3::from(eye), up.into()))
}

/// The fields of the Python class.
#[derive(FromPyObject)]
struct Fields {
    size: [u32; 2],
    focal: [f64; 2],
    center: [f64; 2],
    pose: Rows,
    near: Option<f32>,
    far: Option<f32>,
    ortho_height: Option<f32>,
    viewport: [f32; 4],
    overlay: bool,
    depth: f32,
    clear: String,
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Camera {
    pub calibrated: CalibratedCamera,
    rest: rastrum::Camera,
    ortho_height: Option<f32>,
}

impl Camera {
    pub fn view(&self, scene: &rastrum::Scene) -> CameraView {
        let mut view = self.calibrated.view(scene, self.rest.clone());
        view.camera.projection =
            self.ortho_height.map_or(view.camera.projection, |height| Projection::Orthographic { height });
        view
    }
}

#[pymethods]
impl Camera {
    #[new]
    fn new(fields: Fields, background: [u8; 4], layers: u32) -> PyResult<Camera> {
        let Fields {
            size,
            focal,
            center,
            pose,
            near,
            far,
            ortho_height,
            viewport: [x, y, width, height],
            overlay,
            depth,
            clear,
        } = fields;
        let clears = [
            ("auto", ClearMode::Auto),
            ("color-and-depth", ClearMode::ColorAndDepth),
            ("depth-only", ClearMode::DepthOnly),
            ("none", ClearMode::None),
        ];
        let rest = rastrum::Camera {
            near,
            far,
            depth,
            layers,
            stack: if overlay { CameraStack::Overlay } else { CameraStack::Base },
            clear: choice("clear", &clear, &clears)?,
            background: Color(background),
            viewport: Viewport::new(x, y, width, height),
            ..Default::default()
        };
        Ok(Camera {
            calibrated: CalibratedCamera {
                size,
                focal: focal.into(),
                centre: center.into(),
                camera_to_world: affine(&pose),
            },
            rest,
            ortho_height,
        })
    }

    fn intrinsics(&self) -> [[f64; 3]; 3] {
        self.calibrated.intrinsics()
    }

    fn world_to_camera(&self) -> Rows {
        rows(self.calibrated.world_to_camera())
    }

    fn points<'py>(&self, py: Python<'py>, depth: PyReadonlyArray2<f32>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(
            py,
            self.calibrated
                .points(depth.as_slice()?, self.ortho_height.map(f64::from))
                .flat_map(|point| point.to_array())
                .collect(),
        ))
    }
}
