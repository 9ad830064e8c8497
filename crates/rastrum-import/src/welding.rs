//! Indexed triangles from separate ones: corners at exactly the same place become one vertex.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use crate::budget::{LoadBudget, ScratchReservation};
use crate::error::Result;

/// Corners are welded this many at a time, which stay in the cache.
const BLOCK: usize = 3 << 12;
const RECENT: usize = 1 << 13;
/// The most bytes of the hash table for one vertex, which it takes while it moves to a larger allocation.
const TABLE_BYTES_PER_VERTEX: usize = 18;

/// A position as the bits of its coordinates: three `f32` or three `f64`.
pub(crate) type Bits<const N: usize> = [u32; N];

pub(crate) struct Welder<const N: usize> {
    vertices: Vec<Bits<N>>,
    known: HashTable<u32>,
    triangles: Vec<[u32; 3]>,
    waiting: Vec<[Bits<N>; 3]>,
    reservation: ScratchReservation,
}

#[inline(always)]
fn hash<const N: usize>(bits: &Bits<N>) -> u64 {
    let mut hasher = FxHasher::default();
    bits.iter().for_each(|&word| hasher.write_u32(word));
    hasher.finish()
}

/// Without a branch for each word.
#[inline(always)]
fn same<const N: usize>(a: &Bits<N>, b: &Bits<N>) -> bool {
    a.iter().zip(b).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

impl<const N: usize> Welder<N> {
    /// With room for a closed surface of so many triangles.
    pub fn with_capacity(triangles: usize, budget: &LoadBudget) -> Result<Self> {
        let mut welder = Welder {
            vertices: Vec::new(),
            known: HashTable::new(),
            triangles: Vec::new(),
            waiting: Vec::new(),
            reservation: budget.reserve_scratch(0, "welding the vertices")?,
        };
        // The last block may add all its corners, for which there must be room beforehand.
        welder.reserve_capacity(triangles / 2 + BLOCK.min(3 * triangles), triangles)?;
        welder.known = HashTable::with_capacity(triangles / 2 + 2);
        Ok(welder)
    }

    /// Makes room for this many vertices and triangles in total.
    fn reserve_capacity(&mut self, vertex_count: usize, triangle_count: usize) -> Result<()> {
        let grow = |capacity: usize, count: usize| if count > capacity { count.max(2 * capacity) } else { capacity };
        let vertex_capacity = grow(self.vertices.capacity(), vertex_count);
        let triangle_capacity = grow(self.triangles.capacity(), triangle_count);
        self.reservation.ensure_capacity(
            vertex_capacity as u64 * size_of::<Bits<N>>() as u64
                + vertex_count as u64 * TABLE_BYTES_PER_VERTEX as u64
                + triangle_capacity as u64 * size_of::<[u32; 3]>() as u64,
        )?;
        self.vertices.reserve_exact(vertex_capacity - self.vertices.len());
        self.triangles.reserve_exact(triangle_capacity - self.triangles.len());
        Ok(())
    }

    /// How many triangles it has been given.
    pub fn count(&self) -> usize {
        self.triangles.len() + self.waiting.len()
    }

    #[inline]
    pub fn add(&mut self, triangle: [Bits<N>; 3]) -> Result<()> {
        self.waiting.push(triangle);
        if self.waiting.len() == BLOCK / 3 { self.weld_waiting() } else { Ok(()) }
    }

    /// The vertices in the order of their first use, and the triangles.
    pub fn finish(mut self) -> Result<(Vec<Bits<N>>, Vec<[u32; 3]>)> {
        self.weld_waiting()?;
        self.vertices.shrink_to_fit();
        self.triangles.shrink_to_fit();
        Ok((self.vertices, self.triangles))
    }

    fn weld_waiting(&mut self) -> Result<()> {
        self.reserve_capacity(self.vertices.len() + 3 * self.waiting.len(), self.count())?;
        let Welder { vertices, known, triangles, waiting, .. } = self;
        // Triangles mostly come near their neighbours, so a small table that may forget finds most repeats, with no
        // branch to mispredict. Only the rest are looked up among all vertices.
        let (mut recent, mut places) = (vec![0u16; RECENT], vec![[0u16; 3]; waiting.len()]);
        let (corners, mut distinct) = (waiting.as_flattened_mut(), 0);
        for (k, place) in places.as_flattened_mut().iter_mut().enumerate() {
            let corner = corners[k];
            let slot = &mut recent[(hash(&corner) >> 8) as usize % RECENT];
            let is_repeat = same(&corners[usize::from(*slot)], &corner) & (distinct > 0);
            corners[usize::from(distinct)] = corner;
            *place = std::hint::select_unpredictable(is_repeat, *slot, distinct);
            (*slot, distinct) = (*place, distinct + u16::from(!is_repeat));
        }
        let number = |corner: &Bits<N>| {
            let is_it = |&index: &u32| same(&vertices[index as usize], corner);
            let entry = known.entry(hash(corner), is_it, |&index| hash(&vertices[index as usize]));
            let add = || {
                vertices.push(*corner);
                vertices.len() as u32 - 1
            };
            *entry.or_insert_with(add).get()
        };
        let numbers: Vec<u32> = corners[..distinct.into()].iter().map(number).collect();
        triangles.extend(places.iter().map(|places| places.map(|place| numbers[usize::from(place)])));
        waiting.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_becomes_one_vertex_however_far_apart_its_uses_are() {
        let corner = |k: usize| [(k * k % 10_007) as u32, 0, 7];
        let given: Vec<[Bits<3>; 3]> = (0..BLOCK + 5).map(|k| [k, k + 1, 3 * k].map(corner)).collect();
        let mut welder = Welder::with_capacity(0, &LoadBudget::new(&Default::default())).unwrap();
        given.iter().for_each(|&triangle| welder.add(triangle).unwrap());
        let (vertices, triangles) = welder.finish().unwrap();
        // A prime p has (p + 1) / 2 squares.
        assert_eq!(vertices.len(), 5004);
        assert_eq!(Vec::from_iter(triangles.iter().map(|triangle| triangle.map(|k| vertices[k as usize]))), given);
    }
}
