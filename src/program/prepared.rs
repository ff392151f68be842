//! A query that is planned once and then run for many values of the params.

use super::World;
use crate::model::{Buffer, Definition, Params, Query};
use crate::term::{Result, Value};

/// Made by [`World::prepare`]. The facts stay as they were then, including any that rules derived from other queries.
///
/// ```
/// use whichone::program::{Program, World};
/// use whichone::term::Value;
///
/// let model = "param bias = 0.5.  query both = P(flip(bias)) ** 2.";
/// let program = Program::from_text("coins.model", model)?;
/// let mut both = World::new(&program).prepare("both")?;
/// both.set("bias", 0.1)?;
/// both.run()?;
/// assert!((both.get(&[]).unwrap() - 0.01).abs() < 1e-12);
/// # Ok::<(), whichone::term::Error>(())
/// ```
pub struct Prepared {
    world: World,
    definition: Definition,
    params: Params,
    query: Query,
    buffer: Buffer,
    has_answer: bool,
}

impl Prepared {
    pub(super) fn new(mut world: World, definition: Definition) -> Result<Prepared> {
        let (params, mut buffer) = (world.program().params.clone(), Buffer::default());
        let query = world.ground(&definition, &params, Query::new)?;
        query.set_up(&mut buffer);
        Ok(Prepared { world, definition, params, query, buffer, has_answer: false })
    }

    /// Changes a param that has no keys, for the runs that follow.
    pub fn set(&mut self, param: &str, value: f64) -> Result<()> {
        self.params.values_mut(self.world.program().settable(param, value)?)[0] = value;
        Ok(())
    }

    /// Computes the whole answer. Work that depends on no param was done already.
    pub fn run(&mut self) -> Result<()> {
        self.has_answer = false;
        if self.query.is_provisional {
            self.query = self.world.ground(&self.definition, &self.params, Query::new)?;
            self.query.set_up(&mut self.buffer);
        }
        self.has_answer = self.query.run(&self.params, &mut self.buffer);
        if self.has_answer {
            return Ok(());
        }
        self.world
            .ground(&self.definition, &self.params, |query, context, terms| Err(Query::explain(query, context, terms)))
    }

    /// From the last run, the number or probability in the row that starts with these values.
    pub fn get(&self, row: &[Value]) -> Option<f64> {
        self.has_answer.then(|| self.query.get(row, &self.buffer))?
    }

    /// The world that its values belong to.
    pub fn world(&self) -> &World {
        &self.world
    }
}
