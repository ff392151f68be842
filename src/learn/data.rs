//! What a fit learns from, and how that becomes worlds to ground in.

use std::convert::Infallible;
use std::hash::Hash;
use std::sync::Arc;

use crate::dialogue::{Domain, Episode};
use crate::model::{Context, Definition, Objective, Params};
use crate::program::{Gaps, Program, RelationId, Rows, World};
use crate::term::{Error, Relation, Result, Value};

/// A program, and the cases that its `fit` block is to explain.
#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// Each row is a case. A batch of them is `row/1`.
    Table(&'a Arc<Program>, &'a (dyn Rows + Sync)),
    /// Each episode is a case, seen as the facts at its end.
    Episodes(&'a Domain, &'a [Episode]),
}

/// The data under one version of the program.
pub enum Worlds<'a> {
    Table { world: Box<World>, row: RelationId, rows: Vec<usize>, gaps: Gaps },
    Episodes(Domain, &'a [Episode]),
}

impl<'a> Data<'a> {
    /// The rules and models.
    pub fn program(self) -> &'a Arc<Program> {
        match self {
            Data::Table(program, _) => program,
            Data::Episodes(domain, _) => domain.program(),
        }
    }

    /// `blocks` are all that will be grounded in them.
    pub(super) fn worlds(self, program: &Arc<Program>, blocks: &[&Definition]) -> Result<Worlds<'a>> {
        let table = match self {
            Data::Episodes(domain, episodes) => return Ok(Worlds::Episodes(domain.with_program(program)?, episodes)),
            Data::Table(_, table) => table,
        };
        let (mut world, row) = (Box::new(World::new(program)), program.relation("row", 1).expect("`fit` declares it"));
        let gaps = world.set_table_for(table, Some(blocks))?;
        let rows: Vec<usize> = world.get(row)?.rows().filter_map(|row| row[0].as_count()).collect();
        // What does not depend on the batch is derived once, here.
        world.set(row, batch(&rows[..rows.len().min(1)]));
        blocks.iter().try_for_each(|block| world.ground(block, &program.params, |_, _, _| Ok(())))?;
        world.share_terms();
        Ok(Worlds::Table { world, row, rows, gaps })
    }
}

fn batch(rows: &[usize]) -> Relation {
    Relation::from_rows(1, rows.iter().map(|row| [Value::count(*row)]))
}

impl Worlds<'_> {
    /// The cases, in groups that are held out together: one participant's episodes, or the rows with one value of a
    /// column. So what is held out is as new as real use will be.
    pub fn groups(&self, column: Option<&str>) -> Result<Vec<Vec<usize>>> {
        fn gather<K: Hash + Eq>(cases: impl Iterator<Item = (usize, Option<K>)>) -> Vec<Vec<usize>> {
            let mut groups = indexmap::IndexMap::<_, Vec<usize>>::new();
            cases.for_each(|(case, key)| groups.entry(key.ok_or(case)).or_default().push(case));
            groups.into_values().collect()
        }
        Ok(match (self, column) {
            (Worlds::Episodes(_, episodes), _) => {
                gather(episodes.iter().map(|episode| episode.participant.as_deref()).enumerate())
            }
            (Worlds::Table { rows, .. }, None) => rows.iter().map(|row| vec![*row]).collect(),
            (Worlds::Table { world, rows, .. }, Some(column)) => {
                let cells = World::clone(world).cells_of(column)?;
                gather(rows.iter().map(|row| (*row, cells.get(row))))
            }
        })
    }

    /// Shares cases out among worlds: an episode to each, or at most `most` rows and nearly as many to each.
    pub fn share_out(&self, cases: &[usize], most: usize) -> Vec<Vec<usize>> {
        let worlds = if let Worlds::Table { .. } = self { cases.len().div_ceil(most) } else { cases.len() };
        (0..worlds).map(|nth| cases[cases.len() * nth / worlds..cases.len() * (nth + 1) / worlds].to_vec()).collect()
    }

    /// Whether a block can be shown some of the cases alone. One that does not go by `row` sees the whole table.
    pub fn can_divide(&self, block: &Definition) -> bool {
        !matches!(self, Worlds::Table { world, row, .. } if !world.program().depends_on(block, *row))
    }

    pub fn gaps(&self) -> Gaps {
        if let Worlds::Table { gaps, .. } = self { gaps.clone() } else { Gaps::default() }
    }

    /// Does some work in the world of these cases. An error names the case at fault, if one is.
    pub fn within<T>(&self, cases: &[usize], work: impl Fn(&mut World) -> Result<T>) -> Result<T> {
        self.attempt(cases, &work).map_err(|error| match error.code() {
            "limit" => error,
            _ => {
                let culprits = narrowed(cases, |some| self.attempt(some, &work).is_err());
                self.attempt(culprits, &work).err().unwrap_or(error)
            }
        })
    }

    /// Why the log-likelihood of these cases is not finite. Auditing is slow, so the cases are narrowed first.
    pub fn explain(&self, block: &Definition, cases: &[usize], params: &Params) -> Error {
        let score = |block: &_, context: &Context, terms: &mut _| {
            Ok(Objective::new(block, &[], context, terms)?.run(params, &mut []))
        };
        let fails =
            |some: &_| !self.attempt(some, |world| world.ground(block, params, score)).is_ok_and(f64::is_finite);
        let audit = |block: &_, context: &Context, terms: &mut _| Err(Objective::explain(block, context, terms));
        let Err(error): Result<Infallible> =
            self.attempt(narrowed(cases, fails), |world| world.ground(block, params, audit));
        error
    }

    fn attempt<T>(&self, cases: &[usize], work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        let (kind, world) = match self {
            Worlds::Episodes(domain, episodes) => ("episode", domain.world_after(&episodes[cases[0]])),
            Worlds::Table { world, row, .. } => {
                let mut world = World::clone(world);
                world.set(*row, batch(cases));
                ("data row", Ok(world))
            }
        };
        world.and_then(|mut world| work(&mut world)).map_err(|error| match cases {
            [only] => error.within(format_args!("{kind} {}", only + 1)),
            _ => error,
        })
    }
}

/// Halves some failing cases for as long as one half still fails.
fn narrowed(mut cases: &[usize], fails: impl Fn(&[usize]) -> bool) -> &[usize] {
    while cases.len() > 1
        && let Some(half) = cases.chunks(cases.len().div_ceil(2)).find(|half| fails(half))
    {
        cases = half;
    }
    cases
}
