//! Gives each table an address, reusing those that are done with, and writes the instructions.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::allocator::{Allocator, padded};
use super::kernels::Instruction;
use super::nest::{Kernel, Nest, OPERANDS, Strides, is_matrix_product, stride_along, strides};
use super::schedule::{Group, Member, schedule};
use crate::model::tensor::{Fold, INDEXED, Layout, Map, Node, NodeId, Op};
use crate::term::{Binary, Unary};

/// The cells in a tile: a few such temporaries fit in the first-level cache.
const TILE_CELLS: usize = 2048;
/// A group with this many operations is worth waking other threads for.
const PARALLEL_WORK: f64 = 300_000.0;
/// Parallel work is cut into this many parts on every machine, so results do not depend on the number of threads.
const PARTS: usize = 8;

pub struct Plan {
    pub nests: Vec<Nest>,
    /// The steps that depend on no param.
    pub fixed: Vec<Step>,
    pub varying: Vec<Step>,
    pub inputs: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
    /// The length of the buffer.
    pub cells: usize,
    pub nodes: usize,
    /// See [`Tape::operations`](super::Tape::operations).
    pub operations: f64,
}

pub enum Step {
    Plain(Vec<Instruction>),
    Tiled(Arc<Tiling>),
}

/// Instructions to run once for each tile. A part is a run of tiles with temporaries of its own.
pub struct Tiling {
    body: Vec<Tiled>,
    tiles: usize,
    pub parts: usize,
}

struct Tiled {
    /// The nests for a whole tile, and for the last.
    nests: [u32; 2],
    places: [Place; OPERANDS],
    /// Whether the output is a total across the part's tiles.
    accumulates: bool,
}

#[derive(Clone, Copy, Default)]
struct Place {
    start: usize,
    per_tile: usize,
    per_part: usize,
}

impl Tiling {
    pub fn tiles_of(&self, part: usize) -> Range<usize> {
        self.tiles * part / self.parts..self.tiles * (part + 1) / self.parts
    }

    pub fn instructions(&self, part: usize, tile: usize) -> impl Iterator<Item = Instruction> {
        let (is_first, is_last) = (tile == self.tiles_of(part).start, tile + 1 == self.tiles);
        self.body.iter().map(move |tiled| Instruction {
            nest: tiled.nests[usize::from(is_last)],
            at: tiled.places.map(|place| (place.start + tile * place.per_tile + part * place.per_part) as u32),
            is_fresh: is_first || !tiled.accumulates,
        })
    }
}

struct Planner<'a> {
    nodes: &'a [Node],
    nests: IndexSet<Nest, FxBuildHasher>,
    memory: Allocator,
    address: Vec<usize>,
    /// How many more times each node will be read. A table that must outlast the run never reaches zero.
    uses: Vec<usize>,
}

impl Plan {
    pub fn new(nodes: &[Node], varies: &[bool], roots: &[NodeId]) -> Plan {
        let is_input = |id: &usize| matches!(nodes[*id].op, Op::Input(_));
        let mut uses = vec![0; nodes.len()];
        for (node, varies_itself) in nodes.iter().zip(varies) {
            for argument in node.arguments.iter().map(|(argument, _)| *argument as usize) {
                let lasts = is_input(&argument) || varies[argument] != *varies_itself;
                uses[argument] += 1 + usize::from(lasts);
            }
        }
        roots.iter().for_each(|root| uses[*root as usize] += 1);
        let (nests, memory, address) = (IndexSet::default(), Allocator::default(), vec![0; nodes.len()]);
        let mut planner = Planner { nodes, nests, memory, address, uses };
        let inputs = (0..nodes.len()).filter(is_input).map(|id| planner.allocate(id as NodeId)).collect();
        let [fixed, varying] = [false, true].map(|phase| {
            let ids = (0..nodes.len()).filter(|id| varies[*id] == phase && !is_input(id));
            planner.steps(schedule(nodes, ids.map(|id| id as NodeId)))
        });
        let results = roots.iter().map(|root| planner.range(*root)).collect();
        let operations = nodes.iter().map(operations).sum();
        let (nests, cells) = (Vec::from_iter(planner.nests), planner.memory.end);
        Plan { nests, fixed, varying, inputs, results, cells, nodes: nodes.len(), operations }
    }
}

fn kernel(node: &Node) -> Kernel {
    match node.op {
        _ if is_matrix_product(node) => Kernel::Matrix,
        Op::Map(map) => Kernel::Map(map),
        Op::Fold(fold) => Kernel::Fold(fold),
        Op::Gather { logs } => Kernel::Gather { logs },
        Op::Scatter(fold) => Kernel::Scatter(fold),
        Op::LogDot => Kernel::Map(Map::LogShifted),
        Op::Stack | Op::Input(_) => Kernel::Map(Map::Copy),
    }
}

/// Roughly, in additions of a vector kernel.
fn operations(node: &Node) -> f64 {
    let per_cell = match kernel(node) {
        _ if node.op == Op::LogDot => 0.25,
        Kernel::Matrix => 0.25,
        Kernel::Map(Map::Unary(Unary::Erf | Unary::LogGamma | Unary::Digamma))
        | Kernel::Map(Map::Binary(Binary::Power | Binary::Atan2)) => 60.0,
        Kernel::Map(Map::Unary(_) | Map::Copy | Map::ExpShifted | Map::LogShifted) => 3.0,
        Kernel::Gather { .. } | Kernel::Scatter(_) => 6.0,
        _ => 1.0,
    };
    per_cell * node.loop_cells() as f64
}

/// The output and the arguments of a node.
fn operands(id: NodeId, node: &Node) -> impl Iterator<Item = (NodeId, &Layout)> {
    [(id, &node.out)].into_iter().chain(node.arguments.iter().map(|(id, layout)| (*id, layout)))
}

fn add_plain(steps: &mut Vec<Step>, instructions: Vec<Instruction>) {
    match steps.last_mut() {
        Some(Step::Plain(earlier)) => earlier.extend(instructions),
        _ => steps.push(Step::Plain(instructions)),
    }
}

impl Planner<'_> {
    fn range(&self, id: NodeId) -> Range<usize> {
        let start = self.address[id as usize];
        start..start + self.nodes[id as usize].out_cells()
    }

    fn allocate(&mut self, id: NodeId) -> Range<usize> {
        self.address[id as usize] = self.memory.take(self.nodes[id as usize].out_cells());
        self.range(id)
    }

    fn release(&mut self, id: NodeId) {
        self.uses[id as usize] -= 1;
        if self.uses[id as usize] == 0 {
            self.memory.give_back(self.address[id as usize], self.range(id).len());
        }
    }

    fn steps(&mut self, groups: Vec<Group>) -> Vec<Step> {
        let mut steps = vec![];
        for group in groups {
            match group {
                Group::Single(id) => add_plain(&mut steps, self.single(id)),
                Group::Tiled(members) => {
                    let (tiling, totals) = self.tiled(&members);
                    steps.push(Step::Tiled(Arc::new(tiling)));
                    add_plain(&mut steps, totals);
                }
            }
        }
        steps
    }

    fn instruction(
        &mut self,
        kernel: Kernel,
        dims: &[usize],
        extent: usize,
        tables: &[(usize, Strides)],
    ) -> Instruction {
        let strides = Vec::from_iter(tables.iter().map(|(_, strides)| strides.clone()));
        let nest = self.nests.insert_full(Nest::new(kernel, dims, extent, &strides, false)).0 as u32;
        let at = std::array::from_fn(|operand| tables.get(operand).map_or(0, |(start, _)| *start as u32));
        Instruction { nest, at, is_fresh: true }
    }

    fn single(&mut self, id: NodeId) -> Vec<Instruction> {
        let (node, out) = (&self.nodes[id as usize], self.allocate(id));
        let table = |(id, layout)| (self.address[id as usize], strides(layout, |dim| node.length(dim)));
        let tables: Vec<(usize, Strides)> = operands(id, node).map(table).collect();
        let mut emit = |kernel, dims: &[usize], tables: &[_]| self.instruction(kernel, dims, node.extent, tables);
        let instructions = match node.op {
            Op::Scatter(fold) => vec![
                emit(Kernel::Clear(fold), &[out.len()], &[(out.start, vec![(0, 1)])]),
                emit(kernel(node), &node.dims, &tables),
            ],
            Op::LogDot => vec![
                emit(kernel(node), &node.dims[..node.out.len()], &tables[..4]),
                emit(Kernel::Mend, &node.dims, &[0, 1, 4, 5].map(|operand| tables[operand].clone())),
            ],
            Op::Stack => {
                let slice = |at: usize| (out.start + at * stride_along(&tables[0].1, INDEXED), tables[0].1.clone());
                (0..node.extent)
                    .map(|at| emit(kernel(node), &node.dims, &[slice(at), tables[at + 1].clone()]))
                    .collect()
            }
            _ => vec![emit(kernel(node), &node.dims, &tables)],
        };
        node.arguments.iter().for_each(|(argument, _)| self.release(*argument));
        instructions
    }

    /// The tiling of a group, and the instructions that then add up its parts' totals.
    fn tiled(&mut self, members: &[Member]) -> (Tiling, Vec<Instruction>) {
        let nodes = self.nodes;
        let node_of = |member: &Member| &nodes[member.id as usize];
        let length = node_of(&members[0]).length(members[0].dim);
        let widest = members.iter().map(|member| node_of(member).loop_cells() / length).max().unwrap_or(1);
        let step = match TILE_CELLS / widest {
            few @ ..8 => few.max(2),
            many => many / 8 * 8,
        };
        let tiles = length.div_ceil(step);
        let work: f64 = members.iter().map(|member| operations(node_of(member))).sum();
        let parts = if work >= PARALLEL_WORK { PARTS.min(tiles) } else { 1 };

        // A table that only the group reads is a temporary of one tile.
        let mut reads: FxHashMap<NodeId, usize> = members.iter().map(|member| (member.id, 0)).collect();
        for (argument, _) in members.iter().flat_map(|member| &node_of(member).arguments) {
            reads.entry(*argument).and_modify(|count| *count += 1);
        }
        let mut temporaries = FxHashMap::<NodeId, Range<usize>>::default();
        let mut scratch = Allocator::default();
        for member in members {
            if reads[&member.id] == self.uses[member.id as usize] {
                let cells = node_of(member).out_cells() / length * step;
                let start = scratch.take(cells);
                temporaries.insert(member.id, start..start + cells);
            } else {
                self.allocate(member.id);
            }
            for (argument, _) in &node_of(member).arguments {
                if let (Some(cells), Some(left)) = (temporaries.get(argument), reads.get_mut(argument)) {
                    *left -= 1;
                    if *left == 0 {
                        scratch.give_back(cells.start, cells.len());
                    }
                }
            }
        }
        let scratch_start = self.memory.take(scratch.end * parts);
        let mut borrowed = vec![(scratch_start, scratch.end * parts)];

        let (mut body, mut totals) = (vec![], vec![]);
        for member in members {
            let node = node_of(member);
            let (mut places, mut all_strides) = ([Place::default(); OPERANDS], vec![]);
            for ((id, layout), place) in operands(member.id, node).zip(&mut places) {
                let temporary = temporaries.get(&id);
                let length = |dim| if temporary.is_some() && dim == member.dim { step } else { node.length(dim) };
                let strides = strides(layout, length);
                let per_tile = step * stride_along(&strides, member.dim);
                *place = match temporary {
                    Some(cells) => Place { start: scratch_start + cells.start, per_tile: 0, per_part: scratch.end },
                    None => Place { start: self.address[id as usize], per_tile, per_part: 0 },
                };
                all_strides.push(strides);
            }
            let accumulates = !node.out.contains(&member.dim);
            if let (Op::Fold(fold), true) = (node.op, accumulates && parts > 1) {
                let per_part = padded(node.out_cells());
                places[0] = Place { start: self.memory.take(per_part * parts), per_tile: 0, per_part };
                borrowed.push((places[0].start, per_part * parts));
                totals.push(self.total(member.id, fold, places[0], parts));
            }
            let nests = [step, length - (tiles - 1) * step].map(|len| {
                let mut dims = node.dims.clone();
                dims[member.dim as usize] = len;
                self.nests.insert_full(Nest::new(kernel(node), &dims, node.extent, &all_strides, true)).0 as u32
            });
            body.push(Tiled { nests, places, accumulates });
        }

        borrowed.into_iter().for_each(|(start, cells)| self.memory.give_back(start, cells));
        let arguments = members.iter().flat_map(|member| &node_of(member).arguments);
        arguments.filter(|(id, _)| !temporaries.contains_key(id)).for_each(|(id, _)| self.release(*id));
        (Tiling { body, tiles, parts }, totals)
    }

    fn total(&mut self, id: NodeId, fold: Fold, partial: Place, parts: usize) -> Instruction {
        let out = self.range(id);
        let tables = [(out.start, vec![(1, 1)]), (partial.start, vec![(0, partial.per_part), (1, 1)])];
        self.instruction(Kernel::Fold(fold.of_parts()), &[parts, out.len()], 0, &tables)
    }
}
