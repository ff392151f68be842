//! What a fit learns from, and how that becomes worlds to ground in.

use std::sync::Arc;

use rand::Rng;
use rand::seq::SliceRandom;

use crate::dialogue::{Domain, Episode};
use crate::model::Definition;
use crate::program::{Program, RelationId, Rows, World};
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
    Table { world: Box<World>, row: RelationId, count: usize },
    Episodes(Domain, &'a [Episode]),
}

impl<'a> Data<'a> {
    pub(super) fn program(self) -> &'a Arc<Program> {
        match self {
            Data::Table(program, _) => program,
            Data::Episodes(domain, _) => domain.program(),
        }
    }

    pub(super) fn worlds(self, program: &Arc<Program>, block: &Definition) -> Result<Worlds<'a>> {
        match self {
            Data::Episodes(domain, episodes) => Ok(Worlds::Episodes(domain.with_program(program)?, episodes)),
            Data::Table(_, rows) => {
                let mut world = Box::new(World::new(program));
                let (count, row) =
                    (world.set_table(rows)?, program.relation("row", 1).expect("a `fit` block declares it"));
                // What does not depend on the batch is derived once, here.
                world.set(row, Relation::from_rows(1, (0..count.min(1)).map(|first| [Value::count(first)])));
                world.ground(block, &program.params, |_, _, _| Ok(()))?;
                world.share_terms();
                Ok(Worlds::Table { world, row, count })
            }
        }
    }
}

impl Worlds<'_> {
    /// The cases of each world, in random order: those to learn from, and about this share to hold out.
    pub fn split(
        &self,
        block: &Definition,
        held_out: f64,
        batch: usize,
        random: &mut impl Rng,
    ) -> [Vec<Vec<usize>>; 2] {
        let (mut groups, per_world): (Vec<Vec<usize>>, _) = match self {
            // A block that does not go by `row` sees the whole table at once, and must be counted once.
            Worlds::Table { world, row, count } if *count > 0 && !world.program().depends_on(block, *row) => {
                return [vec![(0..*count).collect()], vec![]];
            }
            Worlds::Table { count, .. } => ((0..*count).map(|row| vec![row]).collect(), batch),
            // One participant's episodes stay together, so that what is held out is as new as real use will be.
            Worlds::Episodes(_, episodes) => {
                let mut groups = indexmap::IndexMap::<_, Vec<usize>>::new();
                for (case, episode) in episodes.iter().enumerate() {
                    groups.entry(episode.participant.as_deref().ok_or(case)).or_default().push(case);
                }
                (groups.into_values().collect(), 1)
            }
        };
        groups.shuffle(random);
        let (aside, rest) = groups.split_at((groups.len() as f64 * held_out) as usize);
        // Worlds are of nearly equal size, so that no step rests on a few rows left over.
        [rest.concat(), aside.concat()].map(|cases| {
            let size = cases.len().div_ceil(cases.len().div_ceil(per_world).max(1));
            cases.chunks(size.max(1)).map(<[usize]>::to_vec).collect()
        })
    }

    /// Does some work in the world of these cases.
    pub fn within<T>(&self, cases: &[usize], work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        match self {
            Worlds::Table { world, row, .. } => {
                let mut world = World::clone(world);
                world.set(*row, Relation::from_rows(1, cases.iter().map(|case| [Value::count(*case)])));
                work(&mut world)
            }
            Worlds::Episodes(domain, episodes) => (domain.world_after(&episodes[cases[0]]))
                .and_then(|mut world| work(&mut world))
                .map_err(|error| error.within(format_args!("episode {}", cases[0] + 1))),
        }
    }
}
