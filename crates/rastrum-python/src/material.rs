//! Materials and what they are made of. None of them belongs to a scene until an object uses it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rastrum::{AlphaMode, Color, EnvironmentMap, LoadOptions, MapKind, Revision, Sampler, Wrap};

use crate::limits::{convert_import_error, reserve_default_memory};
use crate::{choice, failed, invalid};

/// Something that each scene adds once, however many objects use it.
pub struct Shared<T> {
    pub key: Revision,
    pub value: T,
}

fn shared<T>(value: T) -> Arc<Shared<T>> {
    Arc::new(Shared { key: Revision::default(), value })
}

#[pyfunction]
pub fn css_color(text: &str) -> Option<[u32; 4]> {
    csscolorparser::parse(text).ok().map(|color| color.to_rgba8().map(u32::from))
}

#[pyfunction]
pub fn to_linear(color: [u8; 4]) -> [f32; 4] {
    Color(color).to_linear().into()
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Texture(Arc<Shared<rastrum::Texture>>, Sampler);

#[derive(FromPyObject)]
pub enum TextureSource<'py> {
    Bytes(PyReadonlyArray3<'py, u8>),
    Floats(PyReadonlyArray3<'py, f32>),
    Encoded(String, pyo3::pybacked::PyBackedBytes),
}

#[pymethods]
impl Texture {
    #[new]
    fn new(py: Python, source: TextureSource, wrap: &str, nearest: bool) -> PyResult<Texture> {
        let size = |shape: &[usize]| [shape[1] as u32, shape[0] as u32];
        let texture = match source {
            TextureSource::Bytes(array) => {
                reserve_default_memory(array.len(), "the texture")?;
                rastrum::Texture::from_bytes(size(array.shape()), array.as_slice()?.to_vec()).map_err(invalid)
            }
            TextureSource::Floats(array) => {
                reserve_default_memory(array.len() * size_of::<f32>(), "the texture")?;
                rastrum::Texture::from_floats(size(array.shape()), array.as_slice()?.to_vec()).map_err(invalid)
            }
            TextureSource::Encoded(name, bytes) => py
                .detach(|| rastrum::decode_texture(&name, &bytes, &LoadOptions::default()))
                .map_err(convert_import_error),
        }?;
        let wrap = choice("wrap", wrap, &[("repeat", Wrap::Repeat), ("clamp", Wrap::Clamp), ("mirror", Wrap::Mirror)])?;
        Ok(Texture(shared(texture), Sampler { wrap: [wrap; 2], nearest_magnified: nearest, ..Sampler::default() }))
    }
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Shader(Arc<Shared<rastrum::Shader>>);

#[pymethods]
impl Shader {
    #[new]
    fn new(name: String, source: String) -> PyResult<Shader> {
        let shader = rastrum::Shader::new(name, source);
        rastrum::check_shader(&shader).map_err(failed)?;
        Ok(Shader(shared(shader)))
    }
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Environment(pub EnvironmentMap);

#[pymethods]
impl Environment {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Environment> {
        py.detach(|| rastrum::load_environment(path, &LoadOptions::default()))
            .map(Environment)
            .map_err(convert_import_error)
    }

    #[staticmethod]
    fn from_pixels(py: Python, pixels: PyReadonlyArray3<f32>) -> PyResult<Environment> {
        let (size, pixels) = ([pixels.shape()[1] as u32, pixels.shape()[0] as u32], pixels.as_slice()?.as_chunks().0);
        py.detach(|| EnvironmentMap::from_equirectangular(size, pixels, None))
            .map(Environment)
            .ok_or_else(|| invalid("source has no pixels"))
    }
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Material {
    pub plain: Shared<rastrum::Material>,
    pub maps: Vec<(MapKind, Arc<Shared<rastrum::Texture>>, Sampler)>,
    pub shader: Option<Arc<Shared<rastrum::Shader>>>,
}

#[pymethods]
impl Material {
    #[new]
    fn new(
        factors: BTreeMap<String, Vec<f32>>,
        maps: BTreeMap<String, PyRef<Texture>>,
        drawing: (String, f32, bool, bool, Option<f32>),
        shader: Option<PyRef<Shader>>,
        parameters: BTreeMap<String, Vec<f64>>,
    ) -> PyResult<Material> {
        let (alpha_mode, cutoff, double_sided, unlit, point_size) = drawing;
        let modes = [("opaque", AlphaMode::Opaque), ("mask", AlphaMode::CutOut(cutoff)), ("blend", AlphaMode::Blend)];
        let mut value = rastrum::Material {
            alpha_mode: choice("alpha_mode", &alpha_mode, &modes)?,
            double_sided,
            unlit,
            point_size,
            parameters,
            ..Default::default()
        };
        for (name, values) in factors {
            let unknown = || pyo3::exceptions::PyTypeError::new_err(format!("a material has no {name:?}"));
            match value.factor_mut(&name).ok_or_else(unknown)? {
                field if field.len() == values.len() => field.copy_from_slice(&values),
                field => return Err(invalid(format!("{name} must be {} numbers, not {}", field.len(), values.len()))),
            }
        }
        let kinds = MapKind::ALL.map(|(kind, name)| (name, kind));
        let maps = maps
            .iter()
            .map(|(name, texture)| Ok((choice("a key of textures", name, &kinds)?, texture.0.clone(), texture.1)));
        Ok(Material {
            plain: Shared { key: Revision::default(), value },
            maps: maps.collect::<PyResult<_>>()?,
            shader: shader.map(|shader| shader.0.clone()),
        })
    }
}
