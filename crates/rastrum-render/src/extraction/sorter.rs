//! A radix sort that keeps its memory, which the ones in libraries do not.

const DIGIT_BITS: u32 = 8;
/// Fewer pairs than this are faster to compare.
const FEW: usize = 256;

#[derive(Default)]
pub(super) struct Sorter {
    spare: Vec<(u32, u32)>,
}

impl Sorter {
    /// Sorts pairs whose second halves already rise.
    pub fn sort(&mut self, pairs: &mut [(u32, u32)]) {
        if pairs.len() < FEW {
            return pairs.sort_unstable();
        }
        let digit = |key: u32, place: usize| (key >> (place as u32 * DIGIT_BITS)) as u8 as usize;
        let mut counts = [[0u32; 1 << DIGIT_BITS]; 4];
        pairs.iter().for_each(|&(key, _)| (0..4).for_each(|place| counts[place][digit(key, place)] += 1));
        self.spare.resize(self.spare.len().max(pairs.len()), (0, 0));
        let (mut to, mut from, mut is_in_spare) = (&mut self.spare[..pairs.len()], pairs, false);
        for (place, next) in counts.iter_mut().enumerate() {
            if next[digit(from[0].0, place)] as usize == from.len() {
                continue;
            }
            next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &pair in &*from {
                let next = &mut next[digit(pair.0, place)];
                to[*next as usize] = pair;
                *next += 1;
            }
            (from, to, is_in_spare) = (to, from, !is_in_spare);
        }
        if is_in_spare {
            to.copy_from_slice(from);
        }
    }
}

#[test]
fn it_agrees_with_a_comparison_sort() {
    let mut sorter = Sorter::default();
    for (count, mask) in [(3, u32::MAX), (900, u32::MAX), (700, 0xff), (256, 0xff00_0f0f), (300, 0)] {
        let mut pairs = Vec::from_iter((0..count).map(|k: u32| (k.wrapping_mul(0x9e37_79b1) & mask, k)));
        let mut expected = pairs.clone();
        expected.sort_unstable();
        sorter.sort(&mut pairs);
        assert_eq!(pairs, expected);
    }
}
