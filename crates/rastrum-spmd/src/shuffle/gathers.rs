//! Reading each lane from a place of its own.

use super::*;

/// Lane `n` of the result is `words[index[n]]`, or zero if there is no such word.
#[inline(always)]
pub fn gather<S: Simd>(words: &[u32], index: Ints<S>) -> Ints<S> {
    let mut result = index.to_array();
    for lane in &mut result {
        *lane = words.get(*lane as u32 as usize).copied().unwrap_or(0) as i32;
    }
    Ints::load_array(index.simd, result)
}

/// Sixteen places in an array, from each of which two runs of four words can be read.
pub struct Runs<'a> {
    words: &'a [u32],
    starts: Lanes,
    step: usize,
}

impl<'a> Runs<'a> {
    /// Runs at `index` and `index + step`. An index that would read outside `words` is moved inside.
    ///
    /// # Panics
    /// If `words` is shorter than `step + 4`.
    #[inline(always)]
    pub fn new<S: Simd>(words: &'a [u32], index: Ints<S>, step: usize) -> Self {
        let last = words.len().checked_sub(step.saturating_add(4)).expect("words.len() is at least step + 4");
        let starts: Ints<S> = unsigned(index).min(last.min(i32::MAX as usize) as u32).bitcast();
        Runs { words, starts: starts.into(), step }
    }

    /// The first and the second runs. Lane `n` of vector `k` is word `k` of lane `n`'s run.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S) -> [[Ints<S>; 4]; 2] {
        self.read_at(simd, [0, self.step])
    }

    /// The first runs alone.
    #[inline(always)]
    pub fn read_first<S: Simd>(&self, simd: S) -> [Ints<S>; 4] {
        self.read_at(simd, [0])[0]
    }

    #[inline(always)]
    fn read_at<S: Simd, const N: usize>(&self, simd: S, steps: [usize; N]) -> [[Ints<S>; 4]; N] {
        let mut runs = [[ints(simd, 0); 4]; N];
        for k in 0..4 {
            let starts = [self.start(k), self.start(k + 4), self.start(k + 8), self.start(k + 12)];
            for (rows, step) in runs.iter_mut().zip(steps) {
                rows[k] = self.four(simd, starts, step);
            }
        }
        for rows in &mut runs {
            *rows = transpose_blocks(*rows);
        }
        runs
    }

    #[inline(always)]
    fn start(&self, lane: usize) -> usize {
        // SAFETY: this reads through a reference. It is volatile so that the index comes from memory: extracting it
        // from a vector register takes three times the work.
        unsafe { std::ptr::read_volatile(&self.starts.0[lane]) as u32 as usize }
    }

    #[inline(always)]
    fn four<S: Simd>(&self, simd: S, [a, b, c, d]: [usize; 4], step: usize) -> Ints<S> {
        let low = self.run(simd, a + step).combine(self.run(simd, b + step));
        low.combine(self.run(simd, c + step).combine(self.run(simd, d + step)))
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, start: usize) -> i32x4<S> {
        // SAFETY: whoever made this limited every start so that `start + step + 4` is within the array.
        i32x4::from_slice(simd, bytemuck::cast_slice(unsafe { self.words.get_unchecked(start..start + 4) }))
    }
}

/// Sixty-four entries of four words each.
///
/// With wide registers it is four columns, which are permuted. Elsewhere it is faster to load each entry whole.
#[derive(Default)]
pub struct Table([Lanes; 16]);

impl Table {
    /// Sets the 16 entries from `16 × vector`.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: usize, words: [Ints<S>; 4]) {
        let [a, b, c, d] = if is_wide(words[0].simd) { words } else { blocks_to_rows(transpose_blocks(words)) };
        self.0.as_chunks_mut().0[vector % 4] = [a.into(), b.into(), c.into(), d.into()];
    }

    /// One word of one entry.
    #[inline(always)]
    pub fn word<S: Simd>(&self, simd: S, entry: usize, word: usize) -> i32 {
        if is_wide(simd) { self.0[entry / LANES * 4 + word].0[entry % LANES] } else { flat(&self.0)[entry * 4 + word] }
    }

    /// Lane `n` of vector `k` is word `k` of entry `index[n] % 64`.
    #[inline(always)]
    pub fn look_up<S: Simd>(&self, index: Ints<S>) -> [Ints<S>; 4] {
        let simd = index.simd;
        short_cut!(simd, as_avx512, {
            let mut words = [index; 4];
            for (k, word) in words.iter_mut().enumerate() {
                let low =
                    _mm512_permutex2var_epi32(zmm(self.0[k].ints(simd)), zmm(index), zmm(self.0[k + 4].ints(simd)));
                let high = _mm512_permutex2var_epi32(
                    zmm(self.0[k + 8].ints(simd)),
                    zmm(index),
                    zmm(self.0[k + 12].ints(simd)),
                );
                *word = (index & 32).simd_eq(0).select(from_zmm(simd, low), from_zmm(simd, high));
            }
            words
        });
        Runs { words: bytemuck::cast_slice(&self.0), starts: ((index & 63) << 2u32).into(), step: 0 }.read_first(simd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "at least step + 4")]
    fn a_step_whose_end_overflows_is_refused() {
        Runs::new(&[0; 16], ints(fearless_simd::Fallback::new(), 0), usize::MAX - 1);
    }
}
