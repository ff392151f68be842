//! How much work one call may take, in rules and models together.

use std::cell::Cell;

/// The most that one call may take, whatever relations and queries it needs.
///
/// They hold for up to half a million facts given or written, and beyond that grow in proportion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Facts derived, and rows of queries.
    pub facts: usize,
    /// The work of joining rules and laying out models. A step is some nanoseconds, and keeps a few bytes at most.
    pub steps: usize,
    /// Rounds of one recursion.
    pub rounds: usize,
    /// Numbers that a model's tables hold at once, of eight bytes each.
    pub cells: usize,
    /// Arithmetic on those tables, counted in additions.
    pub operations: usize,
}

const USUAL_INPUT: usize = 500_000;

impl Limits {
    /// For whole programs and tables. It is the default.
    pub const BATCH: Limits = Limits {
        facts: 10_000_000,
        steps: 250_000_000,
        rounds: 1_000_000,
        cells: 200_000_000,
        operations: 100_000_000_000u64 as usize,
    };
    /// For the turns of a conversation, where someone is waiting.
    pub const TURN: Limits = Limits {
        facts: 2_000_000,
        steps: 50_000_000,
        rounds: 100_000,
        operations: 10_000_000_000u64 as usize,
        ..Limits::BATCH
    };

    /// Each limit multiplied, for a job that is known to be large.
    pub fn times(self, factor: f64) -> Limits {
        let [facts, steps, rounds, cells, operations] =
            [self.facts, self.steps, self.rounds, self.cells, self.operations]
                .map(|limit| (limit as f64 * factor) as usize);
        Limits { facts, steps, rounds, cells, operations }
    }
}

/// What one call has left.
#[derive(Debug)]
pub struct Budget {
    /// What it began with.
    pub limits: Limits,
    pub(crate) facts: Allowance,
    pub(crate) steps: Allowance,
    pub(crate) operations: Allowance,
}

impl Budget {
    /// A whole budget, for work that starts from this many facts.
    pub fn new(limits: Limits, input: usize) -> Budget {
        let limits = limits.times(input.max(USUAL_INPUT) as f64 / USUAL_INPUT as f64);
        let [facts, steps, operations] = [limits.facts, limits.steps, limits.operations].map(Cell::new).map(Allowance);
        Budget { limits, facts, steps, operations }
    }
}

#[derive(Debug)]
pub(crate) struct Allowance(Cell<usize>);

impl Allowance {
    pub fn left(&self) -> usize {
        self.0.get()
    }

    /// Says whether there was enough. If not, nothing is left.
    #[inline]
    pub fn take(&self, amount: usize) -> bool {
        self.0.replace(self.left().saturating_sub(amount)) >= amount
    }
}
