//! What an expression is while grounding: one value, or one for each cell of some axes.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use crate::model::domain::Domain;
use crate::model::tensor::{Axes, Axis, Tensor, cells, include, positions, renamed};
use crate::term::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sym {
    Known(Value),
    Pick(Pick),
    Number(Tensor),
    /// Ones and zeros that stand for `true` and `false`.
    Truth(Tensor),
    /// A term with some part that is not known.
    Term(Value, Rc<[Sym]>),
    Domain(Domain),
    Distribution(Rc<Distribution>),
    /// A density's definition, and all its arguments but the last.
    Density(usize, Rc<[Sym]>),
}

/// A value for each cell, all of them known while grounding. A function of a choice is another index into another
/// domain over the same axis, never a new axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    pub axes: Axes,
    pub domain: Domain,
    /// Each cell's position in the domain, or [`MISSING`]. `None` if the one axis runs through the domain itself.
    pub index: Option<Arc<[u32]>>,
}

/// Marks a cell with no value, such as a row that a relation lacks.
pub const MISSING: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Distribution {
    /// Its own axes. Any others in `log_p` belong to its arguments.
    pub axes: Axes,
    /// A plain pick along each of its axes, alone or inside terms.
    pub value: Sym,
    pub log_p: Tensor,
    /// Before normalising.
    pub log_total: Tensor,
    /// Cheaper than the total, and -∞ or NaN just where that is.
    pub witness: Tensor,
}

impl Hash for Pick {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.axes, &self.domain, self.index.as_ref().map(|index| &index[..index.len().min(8)])).hash(state);
    }
}

impl Pick {
    pub fn along(axis: Axis, domain: Domain) -> Pick {
        Pick { axes: [axis].into_iter().collect(), domain, index: None }
    }

    pub fn of(axes: Axes, values: impl Iterator<Item = Option<Value>>) -> Pick {
        let (domain, index) = Domain::indexing(values, MISSING);
        Pick { axes, domain, index: Some(index) }
    }

    /// The same values, under other names for the axes.
    pub fn over(&self, axes: Axes) -> Pick {
        Pick { axes, domain: self.domain.clone(), index: self.index.clone() }
    }

    pub fn len(&self) -> usize {
        cells(&self.axes) as usize
    }

    #[inline]
    pub fn position(&self, cell: usize) -> Option<usize> {
        self.index.as_ref().map_or(Some(cell), |index| (index[cell] != MISSING).then_some(index[cell] as usize))
    }

    pub fn value(&self, cell: usize) -> Option<Value> {
        self.position(cell).map(|position| self.domain.value(position))
    }

    pub fn is_complete(&self) -> bool {
        self.index.as_ref().is_none_or(|index| !index.contains(&MISSING))
    }

    /// A number for each cell, given one for each value of the domain.
    pub fn spread(&self, numbers: Arc<[f64]>, missing: f64) -> Arc<[f64]> {
        let Some(index) = &self.index else { return numbers };
        index.iter().map(|position| numbers.get(*position as usize).copied().unwrap_or(missing)).collect()
    }

    /// Reads its values by the cells of a table over these axes, which include its own.
    pub fn column(self, axes: &[Axis]) -> Column {
        let cells = (self.axes[..] != *axes && !self.axes.is_empty()).then(|| positions(&self.axes, axes));
        Column { pick: self, cells }
    }
}

pub struct Column {
    pick: Pick,
    cells: Option<Vec<usize>>,
}

impl Column {
    #[inline]
    pub fn at(&self, cell: usize) -> Option<Value> {
        let own = if self.pick.axes.is_empty() { 0 } else { cell };
        self.pick.value(self.cells.as_ref().map_or(own, |cells| cells[cell]))
    }
}

impl From<Pick> for Sym {
    fn from(pick: Pick) -> Sym {
        if pick.domain.len() == 1 && pick.is_complete() { Sym::Known(pick.domain.value(0)) } else { Sym::Pick(pick) }
    }
}

impl Sym {
    pub fn known(&self) -> Option<Value> {
        if let Sym::Known(value) = self { Some(*value) } else { None }
    }

    /// Whether it can take part in arithmetic everywhere.
    pub fn is_numeric(&self) -> bool {
        match self {
            Sym::Known(value) => value.as_operand().is_some(),
            Sym::Pick(pick) => pick.domain.values().all(|value| value.as_operand().is_some()),
            _ => self.is_computed(),
        }
    }

    pub fn is_truth(&self) -> bool {
        let is_truth = |value| value == Value::TRUE || value == Value::FALSE;
        match self {
            Sym::Known(value) => is_truth(*value),
            Sym::Pick(pick) => pick.domain.values().all(is_truth),
            _ => matches!(self, Sym::Truth(_)),
        }
    }

    /// How deeply its unknown parts nest.
    pub fn depth(&self) -> usize {
        match self {
            Sym::Term(_, parts) | Sym::Density(_, parts) => 1 + parts.iter().map(Sym::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Whether its values are only known once a tape has run.
    pub fn is_computed(&self) -> bool {
        matches!(self, Sym::Number(_) | Sym::Truth(_))
    }

    pub fn renamed(&self, rename: &mut dyn FnMut(Axis) -> Axis) -> Sym {
        let mut all = |parts: &[Sym]| parts.iter().map(|part| part.renamed(rename)).collect();
        match self {
            Sym::Known(_) | Sym::Domain(_) => self.clone(),
            Sym::Term(name, parts) => Sym::Term(*name, all(parts)),
            Sym::Density(id, parts) => Sym::Density(*id, all(parts)),
            Sym::Pick(pick) => Sym::Pick(pick.over(renamed(&pick.axes, rename))),
            Sym::Number(tensor) => Sym::Number(tensor.renamed(rename)),
            Sym::Truth(tensor) => Sym::Truth(tensor.renamed(rename)),
            Sym::Distribution(distribution) => Sym::Distribution(Rc::new(distribution.renamed(rename))),
        }
    }
}

impl Distribution {
    pub fn renamed(&self, rename: &mut dyn FnMut(Axis) -> Axis) -> Distribution {
        Distribution {
            axes: renamed(&self.axes, rename),
            value: self.value.renamed(rename),
            log_p: self.log_p.renamed(rename),
            log_total: self.log_total.renamed(rename),
            witness: self.witness.renamed(rename),
        }
    }
}

pub fn axes_of<'a>(picks: impl IntoIterator<Item = &'a Pick>) -> Axes {
    let mut axes = Axes::new();
    picks.into_iter().for_each(|pick| include(&mut axes, &pick.axes));
    axes
}
