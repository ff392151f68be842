//! What a fit learns from, and how that becomes worlds to ground in.

use std::hash::Hash;
use std::sync::Arc;

use crate::dialogue::{Domain, Episode};
use crate::model::Definition;
use crate::program::{Gaps, Program, RelationId, Rows, World};
use crate::term::{Relation, Result, Value};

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

    /// Does some work in the world of these cases.
    pub fn within<T>(&self, cases: &[usize], work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        match self {
            Worlds::Table { world, row, .. } => {
                let mut world = World::clone(world);
                world.set(*row, batch(cases));
                work(&mut world)
            }
            Worlds::Episodes(domain, episodes) => (domain.world_after(&episodes[cases[0]]))
                .and_then(|mut world| work(&mut world))
                .map_err(|error| error.within(format_args!("episode {}", cases[0] + 1))),
        }
    }
}
