//! Typed arrays in buffers: interleaved, quantised or sparse.

use super::buffers::Buffers;
use super::schema::Accessor;
use crate::error::{Result, ensure, item};

const BYTE: u32 = 5120;
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

/// What components are read as.
pub(super) trait Component: Copy + Default {
    fn from_integer(value: i64, scale: f32) -> Self;
    fn from_float(value: f32) -> Self;
}

impl Component for f32 {
    fn from_integer(value: i64, scale: f32) -> f32 {
        if scale == 1.0 { value as f32 } else { (value as f32 / scale).max(-1.0) }
    }

    fn from_float(value: f32) -> f32 {
        value
    }
}

impl Component for u32 {
    fn from_integer(value: i64, _: f32) -> u32 {
        value as u32
    }

    fn from_float(value: f32) -> u32 {
        value as u32
    }
}

impl Accessor {
    /// What its integers are divided by.
    pub fn scale(&self) -> f32 {
        let largest = [(BYTE, 127.0), (UNSIGNED_BYTE, 255.0), (SHORT, 32767.0), (UNSIGNED_SHORT, 65535.0)];
        largest.into_iter().find(|kind| self.normalized && kind.0 == self.component_type).map_or(1.0, |kind| kind.1)
    }

    pub fn components(&self) -> usize {
        [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)]
            .into_iter()
            .find(|kind| kind.0 == self.kind)
            .map_or(0, |kind| kind.1)
    }
}

/// Elements in a run of bytes.
struct Elements<'a> {
    bytes: &'a [u8],
    stride: Option<usize>,
    count: usize,
    component_type: u32,
    scale: f32,
    /// The elements to read, in rising order, or `None` for all.
    picks: Option<&'a [u32]>,
}

impl Buffers<'_> {
    /// An accessor's elements, which must have `N` components.
    pub fn read<T: Component, const N: usize>(&self, index: usize) -> Result<Vec<[T; N]>> {
        self.read_some(index, None)
    }

    /// Only the elements at `picks`, which are in rising order.
    pub fn read_some<T: Component, const N: usize>(&self, index: usize, picks: Option<&[u32]>) -> Result<Vec<[T; N]>> {
        self.elements(item(&self.root.accessors, index, "accessor")?, picks)
            .map_err(|cause| format!("accessor {index}: {cause}"))
    }

    fn elements<T: Component, const N: usize>(
        &self,
        accessor: &Accessor,
        picks: Option<&[u32]>,
    ) -> Result<Vec<[T; N]>> {
        let (&Accessor { count, component_type, .. }, scale) = (accessor, accessor.scale());
        ensure!(accessor.components() == N, "it is a {:?} where {N} components are needed", accessor.kind);
        if let Some(&last) = picks.and_then(<[u32]>::last) {
            ensure!((last as usize) < count, "index {last} is out of range: there are {count} vertices");
        }
        let wanted = picks.map_or(count, <[u32]>::len);
        self.spend(wanted, size_of::<[T; N]>())?;
        let bytes = |view, offset| Ok::<_, String>(self.view(view)?.get(offset..).unwrap_or_default());
        let mut values = match accessor.buffer_view {
            Some(view) => {
                let (bytes, stride) = (bytes(view, accessor.byte_offset)?, self.root.buffer_views[view].byte_stride);
                Elements { bytes, stride, count, component_type, scale, picks }.decode()?
            }
            None => vec![[T::default(); N]; wanted],
        };
        if let Some(sparse) = &accessor.sparse {
            let (places, changes, count) = (&sparse.indices, &sparse.values, sparse.count);
            self.spend(count, size_of::<[T; N]>())?;
            let elements =
                |bytes, component_type| Elements { bytes, stride: None, count, component_type, scale, picks: None };
            let indices: Vec<[u32; 1]> =
                elements(bytes(places.buffer_view, places.byte_offset)?, places.component_type).decode()?;
            let changes = elements(bytes(changes.buffer_view, changes.byte_offset)?, component_type).decode()?;
            for ([index], change) in indices.into_iter().zip(changes) {
                ensure!((index as usize) < accessor.count, "a sparse index is out of range");
                if let Ok(place) = picks.map_or(Ok(index as usize), |picks| picks.binary_search(&index)) {
                    values[place] = change;
                }
            }
        }
        Ok(values)
    }
}

impl Elements<'_> {
    fn decode<T: Component, const N: usize>(&self) -> Result<Vec<[T; N]>> {
        let scale = self.scale;
        match self.component_type {
            BYTE => self.each(|bytes| T::from_integer(i8::from_le_bytes(bytes).into(), scale)),
            UNSIGNED_BYTE => self.each(|bytes| T::from_integer(u8::from_le_bytes(bytes).into(), scale)),
            SHORT => self.each(|bytes| T::from_integer(i16::from_le_bytes(bytes).into(), scale)),
            UNSIGNED_SHORT => self.each(|bytes| T::from_integer(u16::from_le_bytes(bytes).into(), scale)),
            UNSIGNED_INT => self.each(|bytes| T::from_integer(u32::from_le_bytes(bytes).into(), 1.0)),
            FLOAT => self.each(|bytes| T::from_float(f32::from_le_bytes(bytes))),
            unknown => Err(format!("its component type {unknown} is unknown")),
        }
    }

    fn each<T, const N: usize, const SIZE: usize>(&self, convert: impl Fn([u8; SIZE]) -> T) -> Result<Vec<[T; N]>> {
        let (count, stride) = (self.count, self.stride.filter(|&stride| stride != 0).unwrap_or(N * SIZE));
        ensure!(stride >= N * SIZE, "its stride of {stride} bytes is less than an element");
        let room = self.bytes.len().checked_sub(N * SIZE).map_or(0, |spare| spare / stride + 1);
        ensure!(count <= room, "its count of {count} runs beyond the end of its buffer view, which holds only {room}");
        let element = |index: usize| {
            let components = self.bytes[index * stride..][..N * SIZE].as_chunks().0;
            std::array::from_fn(|k| convert(components[k]))
        };
        Ok(match self.picks {
            Some(picks) => picks.iter().map(|&index| element(index as usize)).collect(),
            None => (0..count).map(element).collect(),
        })
    }
}
