//! Hands out addresses in a tape's buffer, and takes them back for reuse.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

/// A place smaller than this is reused only for a table of its own size, which is quicker than fitting one in.
const SMALL: usize = 1024;

/// The room that a table takes, so that a kernel may finish its last vector.
pub fn padded(cells: usize) -> usize {
    (cells + 7).next_multiple_of(8)
}

#[derive(Default)]
pub struct Allocator {
    /// How long the buffer must be.
    pub end: usize,
    small: FxHashMap<usize, Vec<usize>>,
    /// The length of each larger gap, by its start. No two touch.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, shortest first.
    by_length: BTreeSet<(usize, usize)>,
}

impl Allocator {
    pub fn take(&mut self, cells: usize) -> usize {
        let room = padded(cells);
        if room < SMALL {
            return self.small.get_mut(&room).and_then(Vec::pop).unwrap_or_else(|| self.fit(room));
        }
        self.fit(room)
    }

    pub fn give_back(&mut self, mut start: usize, cells: usize) {
        let mut end = start + padded(cells);
        if end - start < SMALL {
            return self.small.entry(end - start).or_default().push(start);
        }
        if let Some(earlier) = self.gap_ending_at(start) {
            start -= self.close(earlier);
        }
        end += self.close(end);
        self.open(start, end - start);
    }

    /// Uses the shortest gap that will do, or else lengthens the buffer.
    fn fit(&mut self, room: usize) -> usize {
        let best = self.by_length.range((room, 0)..).next().map(|(_, start)| *start);
        let start = best.or_else(|| self.gap_ending_at(self.end)).unwrap_or(self.end);
        if let Some(spare @ 1..) = self.close(start).checked_sub(room) {
            self.open(start + room, spare);
        }
        self.end = self.end.max(start + room);
        start
    }

    fn gap_ending_at(&self, end: usize) -> Option<usize> {
        self.gaps.range(..end).next_back().filter(|(start, length)| *start + *length == end).map(|(start, _)| *start)
    }

    fn open(&mut self, start: usize, length: usize) {
        self.gaps.insert(start, length);
        self.by_length.insert((length, start));
    }

    /// Returns the length of the gap that started here, if one did.
    fn close(&mut self, start: usize) -> usize {
        let length = self.gaps.remove(&start).unwrap_or(0);
        self.by_length.remove(&(length, start));
        length
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn live_tables_never_overlap_and_gaps_are_reused() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let (mut memory, mut live, mut most_live) = (Allocator::default(), Vec::<(usize, usize)>::new(), 0);
        for _ in 0..5000 {
            if random.random_range(0..40) < live.len() {
                let (start, cells) = live.swap_remove(random.random_range(0..live.len()));
                memory.give_back(start, cells);
                continue;
            }
            let cells = random.random_range(1..=[20, 3000, 100_000][live.len() % 3]);
            let start = memory.take(cells);
            assert!(start % 8 == 0 && start + padded(cells) <= memory.end);
            assert!(live.iter().all(|&(other, len)| other + padded(len) <= start || start + padded(cells) <= other));
            live.push((start, cells));
            most_live = most_live.max(live.iter().map(|(_, len)| len).sum());
        }
        assert!(memory.end < 3 * most_live, "{} cells for {most_live}", memory.end);
    }
}
