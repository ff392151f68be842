//! Runs a graph: a plan turns it into a flat tape of loops over one buffer.
//!
//! A plan depends only on the graph's shape, so it is made once and kept, and a new word or a changed param only
//! reruns it. This is the one module with `unsafe` code, all of which rests on the addresses that `plan` works out.

mod allocator;
mod cache;
mod kernels;
mod lanes;
mod nest;
mod plan;
mod scalar;
mod schedule;
mod threads;
mod vector;

use std::cell::RefCell;
use std::sync::Arc;

use self::kernels::Memory;
use self::plan::{Plan, Step, Tiling};
use super::params::{Params, Slots};
use super::tensor::{Axis, Graph, Input, NodeId, Tensor};

/// Addresses have 32 bits, so no tape with more cells may run.
pub const MAX_ADDRESS: usize = u32::MAX as usize;
/// A thread does not hold on to a buffer larger than this.
const MAX_SPARE_CELLS: usize = 30_000_000;

enum Feed {
    Scalar(f64),
    Table(Arc<[f64]>),
    Params(Slots),
}

/// A plan with its inputs: all that is needed to compute some tensors for any values of the params.
pub struct Tape {
    plan: Arc<Plan>,
    feeds: Vec<Feed>,
}

/// The cells in a cache line. Tables start on one.
const LINE: usize = 8;

/// The memory that a tape runs in. It is aligned by hand, because an aligned allocation would be cleared page by page.
#[derive(Default)]
pub struct Buffer(Vec<f64>);

impl Buffer {
    /// Lends this thread's spare buffer.
    pub fn borrow<T>(work: impl FnOnce(&mut Buffer) -> T) -> T {
        thread_local!(static SPARE: RefCell<Buffer> = RefCell::default());
        // It is taken out, in case the work runs another tape.
        let mut buffer = SPARE.take();
        let result = work(&mut buffer);
        if buffer.0.len() <= MAX_SPARE_CELLS {
            SPARE.set(buffer);
        }
        result
    }

    fn cells(&mut self, plan: &Plan) -> &mut [f64] {
        if self.0.len() < plan.cells + LINE {
            assert!(plan.cells <= MAX_ADDRESS);
            // The old one goes first, so that the two are never held at once.
            self.0 = vec![];
            self.0 = vec![0.0; plan.cells + LINE];
        }
        let start = self.start();
        &mut self.0[start..]
    }

    fn start(&self) -> usize {
        (self.0.as_ptr().addr() / size_of::<f64>()).wrapping_neg() % LINE
    }
}

impl Tape {
    /// It fails with the axes of a table that is too large.
    pub fn new(graph: &Graph, results: &[&Tensor], params: &Params) -> Result<Tape, Vec<Axis>> {
        let roots: Vec<NodeId> = results.iter().map(|tensor| tensor.node).collect();
        let order = graph.needed(&roots).map_err(<[Axis]>::to_vec)?;
        let plan = cache::plan(graph, &order, &roots);
        let feed = |input: &Input| match input {
            Input::Scalar(number) => Feed::Scalar(*number),
            Input::Table(table) => Feed::Table(table.clone()),
            Input::Params(read) => Feed::Params(params.locate(read)),
        };
        Ok(Tape { plan, feeds: order.iter().filter_map(|id| graph.input_of(*id)).map(feed).collect() })
    }

    /// How many table operations it has.
    pub fn len(&self) -> usize {
        self.plan.nodes
    }

    /// How many numbers it holds at once.
    pub fn cells(&self) -> usize {
        self.plan.cells
    }

    /// How many additions take as long as setting it up and running it.
    pub fn operations(&self) -> f64 {
        self.plan.operations
    }

    /// Does the work that depends on no param. It stays good for as long as nothing else uses the buffer.
    pub fn set_up(&self, buffer: &mut Buffer) {
        let cells = buffer.cells(&self.plan);
        for (feed, place) in self.feeds.iter().zip(&self.plan.inputs) {
            match feed {
                Feed::Scalar(number) => cells[place.start] = *number,
                Feed::Table(table) => cells[place.clone()].copy_from_slice(table),
                Feed::Params(_) => {}
            }
        }
        self.execute(&self.plan.fixed, cells);
    }

    /// Does the rest, in a buffer that has been set up.
    pub fn run(&self, params: &Params, buffer: &mut Buffer) {
        let cells = buffer.cells(&self.plan);
        for (feed, place) in self.feeds.iter().zip(&self.plan.inputs) {
            if let Feed::Params(slots) = feed {
                params.fill(slots, &mut cells[place.clone()]);
            }
        }
        self.execute(&self.plan.varying, cells);
    }

    /// One of the results, after a run.
    pub fn result<'a>(&self, which: usize, buffer: &'a Buffer) -> &'a [f64] {
        &buffer.0[buffer.start()..][self.plan.results[which].clone()]
    }

    fn execute(&self, steps: &[Step], cells: &mut [f64]) {
        let memory = Memory(cells.as_mut_ptr());
        for step in steps {
            match step {
                // SAFETY: `cells` is at least as long as the plan asks, and is borrowed for the whole run.
                Step::Plain(instructions) => unsafe { kernels::run(&self.plan.nests, instructions, memory) },
                Step::Tiled(tiling) if tiling.parts == 1 => run_part(&self.plan, tiling, 0, memory),
                Step::Tiled(tiling) => {
                    let (plan, tiling) = (self.plan.clone(), tiling.clone());
                    threads::share(tiling.parts, move |part| run_part(&plan, &tiling, part, memory));
                }
            }
        }
    }
}

fn run_part(plan: &Plan, tiling: &Tiling, part: usize, memory: Memory) {
    let mut instructions = vec![];
    for tile in tiling.tiles_of(part) {
        instructions.clear();
        instructions.extend(tiling.instructions(part, tile));
        // SAFETY: as in `execute`, which waits for each part. Parts write to separate cells, and their nests touch
        // only their own.
        unsafe { kernels::run(&plan.nests, &instructions, memory) };
    }
}
