//! The facts of one run, derived on demand.

use std::sync::Arc;

use smallvec::SmallVec;

use super::strata::Rule;
use super::{RelationId, Rules};
use crate::term::{Budget, Limits, Relation, Result, Terms};

/// The relations of one [`Rules`]: what the host has given, and what has been derived so far. Clones share rows.
///
/// A relation is known only while everything that was read to derive it is known too.
#[derive(Clone, Debug)]
pub struct Database {
    pub(super) given: Vec<Option<Arc<Relation>>>,
    pub(super) known: Vec<Option<Arc<Relation>>>,
    /// By the index of each external: how it was last computed.
    computed: Vec<Option<Arc<Computed>>>,
    /// How many facts are written or given.
    input: usize,
    /// When to give up.
    pub limits: Limits,
}

/// An external is costly, and what it reads is often derived again only to come out the same.
#[derive(Debug)]
struct Computed {
    from: Vec<Arc<Relation>>,
    rows: Arc<Relation>,
}

fn same(old: &Arc<Relation>, new: &Arc<Relation>) -> bool {
    Arc::ptr_eq(old, new) || old.len() == new.len() && old.rows().eq(new.rows())
}

impl Database {
    /// A database with nothing given or derived.
    pub fn new(rules: &Rules) -> Database {
        let nothing = vec![None; rules.definitions.len()];
        let input = rules.definitions.iter().map(|definition| definition.facts.len()).sum();
        Database { given: nothing.clone(), known: nothing, computed: vec![], input, limits: Limits::BATCH }
    }

    /// What one call may spend.
    pub fn budget(&self) -> Budget {
        Budget::new(self.limits, self.input)
    }

    /// Replaces the rows that the host gives for a relation, and forgets what was derived from the old ones.
    pub fn set(&mut self, rules: &Rules, id: RelationId, rows: Arc<Relation>) {
        let signature = rules.signature(id);
        assert_eq!(rows.arity(), signature.arity, "rows of the wrong length for {signature}");
        if self.given[id.index()].as_ref().map_or(rows.is_empty(), |old| same(old, &rows)) {
            return;
        }
        self.input = self.input + rows.len() - self.given[id.index()].as_ref().map_or(0, |old| old.len());
        self.given[id.index()] = (!rows.is_empty()).then_some(rows);
        self.invalidate(rules, id);
    }

    /// Forgets a relation and what was derived from it, so that they are derived again when needed.
    pub fn forget(&mut self, rules: &Rules, id: RelationId) {
        self.computed.clear();
        self.invalidate(rules, id);
    }

    fn invalidate(&mut self, rules: &Rules, id: RelationId) {
        let mut stale: SmallVec<usize, 64> = SmallVec::inline([rules.definitions[id.index()].stratum]);
        while let Some(stratum) = stale.pop() {
            for member in &rules.strata[stratum].members {
                if self.known[member.index()].take().is_some() {
                    stale.extend(&rules.definitions[member.index()].readers);
                }
            }
        }
    }
}

/// Computes the [`External`](super::External) at an index, given the relations by [`RelationId::index`]. Those that it
/// reads are all there.
pub type Compute<'a> = dyn FnMut(usize, &[Option<Arc<Relation>>], &mut Terms) -> Result<Relation> + 'a;

/// Everything that it takes to derive facts.
pub struct Engine<'a> {
    /// The program.
    pub rules: &'a Rules,
    /// A database made for that program.
    pub database: &'a mut Database,
    /// The interner that the program was compiled with, or one above it.
    pub terms: &'a mut Terms,
    /// Computes the external relations.
    pub externals: &'a mut Compute<'a>,
    /// Pays for all that this engine does.
    pub budget: &'a Budget,
}

impl Engine<'_> {
    /// The rows of a relation, deriving only what that needs.
    #[inline]
    pub fn get(&mut self, id: RelationId) -> Result<&Arc<Relation>> {
        if self.database.known[id.index()].is_none() {
            // This recurses once for each stratum in a chain, and a program may have any number.
            stacker::maybe_grow(512 << 10, 4 << 20, || self.derive(self.rules.definitions[id.index()].stratum))?;
        }
        Ok(self.database.known[id.index()].as_ref().expect("it has just been derived"))
    }

    /// Derives every relation that does not depend on any of `varying`.
    pub fn derive_all_but(&mut self, varying: &[RelationId]) -> Result<()> {
        let (rules, varies) = (self.rules, self.rules.varying_with(varying));
        let mut fixed = rules.strata.iter().map(|stratum| stratum.members[0]).filter(|id| !varies(*id));
        fixed.try_for_each(|id| self.get(id).map(drop))
    }

    /// Derives what a rule reads, unless one of the relations that it needs turns out empty. Says whether it can run.
    #[inline]
    pub(super) fn prepare(&mut self, rule: &Rule) -> Result<bool> {
        for id in &rule.needs {
            if self.get(*id)?.is_empty() {
                return Ok(false);
            }
        }
        rule.consults.iter().try_for_each(|id| self.get(*id).map(drop))?;
        Ok(true)
    }

    fn compute(&mut self, index: usize, reads: &[RelationId]) -> Result<Arc<Relation>> {
        let from = reads.iter().map(|id| self.get(*id).cloned()).collect::<Result<Vec<_>>>()?;
        let Database { computed, known, .. } = &mut *self.database;
        computed.resize(computed.len().max(index + 1), None);
        let rows = match &computed[index] {
            Some(last) if last.from.iter().zip(&from).all(|(old, new)| same(old, new)) => last.rows.clone(),
            _ => Arc::new((self.externals)(index, known, self.terms)?),
        };
        computed[index] = Some(Arc::new(Computed { from, rows: rows.clone() }));
        Ok(rows)
    }

    fn derive(&mut self, stratum: usize) -> Result<()> {
        let stratum = &self.rules.strata[stratum];
        if let Some(computed) = &stratum.computed {
            self.database.known[stratum.members[0].index()] = Some(self.compute(computed.index, &computed.reads)?);
            return Ok(());
        }
        let rules = self.runnable(stratum)?;
        if rules.is_empty() {
            stratum.members.iter().for_each(|id| self.database.known[id.index()] = Some(self.seed(*id)));
            return Ok(());
        }
        for (id, grown) in stratum.members.iter().zip(self.fixpoint(stratum, &rules, |_| {})?) {
            let rows = if grown.relation.is_empty() { self.seed(*id) } else { Arc::new(grown.relation) };
            self.database.known[id.index()] = Some(rows);
        }
        Ok(())
    }

    /// The rows that a relation has before any rule runs.
    pub(super) fn seed(&self, id: RelationId) -> Arc<Relation> {
        let facts = &self.rules.definitions[id.index()].facts;
        match &self.database.given[id.index()] {
            None => facts.clone(),
            Some(given) if facts.is_empty() => given.clone(),
            Some(given) => Arc::new(Relation::from_rows(given.arity(), facts.rows().chain(given.rows()))),
        }
    }
}
