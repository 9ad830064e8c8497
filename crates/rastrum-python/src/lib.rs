//! `rastrum._native`. The Python side checks arguments and holds the docs; `_native.pyi` lists what is here.

mod camera;
mod dataset;
mod forking;
mod limits;
mod material;
mod objects;
mod renderer;
mod scene;

use std::ffi::OsString;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rastrum::glam::{DAffine3, DMat4};

pyo3::create_exception!(rastrum, LoadError, PyValueError, "A file cannot be read. The message names it and the cause.");
pyo3::create_exception!(rastrum, RenderError, PyRuntimeError, "Nothing could be rendered or written.");

#[global_allocator]
static ALLOCATOR: rastrum::HugePageAllocator = rastrum::HugePageAllocator;

/// A matrix as Python has it.
type Rows = [[f64; 4]; 4];

fn affine(rows: &Rows) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array_2d(rows).transpose())
}

fn rows(matrix: DAffine3) -> Rows {
    DMat4::from(matrix).transpose().to_cols_array_2d()
}

fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn failed(error: impl std::fmt::Display) -> PyErr {
    RenderError::new_err(format!("{error:#}"))
}

/// The value for one of some names.
fn choice<T: Clone>(argument: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
    let found = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1.clone());
    found.ok_or_else(|| invalid(format!("{argument} must be one of {}, not {name:?}", names())))
}

#[pyfunction]
fn command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| rastrum_cli::run(words))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::camera::{Camera, from_opencv, from_opengl, look_at};
    #[pymodule_export]
    use super::dataset::Dataset;
    #[pymodule_export]
    use super::forking::{after_fork, before_fork};
    #[pymodule_export]
    use super::limits::Limits;
    #[pymodule_export]
    use super::material::{Environment, Material, Shader, Texture, css_color, to_linear};
    #[pymodule_export]
    use super::renderer::{Renderer, Settings, encode_png, save_image};
    #[pymodule_export]
    use super::scene::Scene;
    #[pymodule_export]
    use super::{LoadError, RenderError, command};

    #[pymodule_export]
    const ALPHA_THRESHOLD: f32 = rastrum::RenderSurface::ALPHA_THRESHOLD;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
