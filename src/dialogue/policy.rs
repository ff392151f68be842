//! Learned policies: what the rules declare of them, and choosing an action by its value. See docs/policies.md.

use super::contract::Contract;
use super::conversation::Conversation;
use super::q_function::{Axis, MAX_GRID_POINTS, StoredPolicies, basis, grid_points, value};
use crate::program::World;
use crate::term::{Diagnostic, Error, Result, Value};

/// A policy for which the rules declare actions.
pub struct Learned {
    /// As a host writes it.
    pub name: String,
    pub axes: Vec<Axis>,
    pub actions: Vec<String>,
    /// The simulated partner to train against.
    pub partner: Option<String>,
    /// For each action; or why the stored ones will not do.
    pub(super) weights: Result<Vec<Vec<f64>>>,
    symbol: Value,
    feature_terms: Vec<Value>,
    action_terms: Vec<Value>,
}

/// A state in which a learned policy has a choice to make.
#[derive(Clone, Debug)]
pub struct Decision {
    /// For each axis, from 0 to 1.
    pub features: Vec<f64>,
    /// Indexes of the policy's actions; at least one.
    pub possible: Vec<usize>,
}

impl Learned {
    /// Every learned policy of a domain.
    pub(super) fn all(world: &mut World, contract: &Contract, stored: &StoredPolicies) -> Result<Vec<Learned>> {
        let actions = contract.policy_action.get(world)?;
        let one = |rows: &[[Value; 2]]| {
            let (symbol, action_terms) = (rows[0][0], Vec::from_iter(rows.iter().map(|row| row[1])));
            let (axes, partner) =
                (contract.policy_axis.of(world, &[symbol])?, contract.policy_partner.of(world, &[symbol])?);
            let terms = world.terms();
            let mut learned = Learned {
                name: terms.plain(symbol).replace('_', "-"),
                axes: axes.iter().map(|row| axis(contract, world, row)).collect::<Result<_>>()?,
                actions: action_terms.iter().map(|action| terms.show(*action).to_string()).collect(),
                partner: partner.first().map(|row| terms.plain(row[1])),
                weights: Ok(vec![]),
                symbol,
                feature_terms: axes.iter().map(|row| row[1]).collect(),
                action_terms,
            };
            if grid_points(&learned.axes).is_none() {
                let title = format!("the knots of `{}` multiply to more than {MAX_GRID_POINTS}", learned.name);
                return Err(Diagnostic::new("limit", title).hint("give its axes fewer knots").into());
            }
            learned.weights = learned.weights_in(stored);
            Ok(learned)
        };
        actions.chunk_by(|a, b| a[0] == b[0]).map(one).collect()
    }

    fn weights_in(&self, stored: &StoredPolicies) -> Result<Vec<Vec<f64>>> {
        let stale = |why: &str| {
            let problem = Diagnostic::new("untrained", format!("the policy `{}` {why}", self.name));
            Error::from(problem.hint(format!("run `whichone train DOMAIN --policy {}`", self.name)))
        };
        let function = stored.policies.get(&self.name).ok_or_else(|| stale("has not been trained"))?;
        if function.axes != self.axes {
            return Err(stale("was trained with other axes"));
        }
        // The values of the remaining actions would count on it.
        if let Some(gone) = function.weights.keys().find(|action| !self.actions.contains(action)) {
            return Err(stale(&format!("was trained with the action `{gone}`, which is gone")));
        }
        let weights = |action| {
            function.weights.get(action).cloned().ok_or_else(|| stale(&format!("lacks the action `{action}`")))
        };
        self.actions.iter().map(weights).collect()
    }
}

fn axis(contract: &Contract, world: &World, row: &[Value; 5]) -> Result<Axis> {
    match (row[2].as_number(), row[3].as_number(), row[4].as_count()) {
        (Some(low), Some(high), Some(knots @ 2..)) if low < high && (high - low).is_finite() => {
            Ok(Axis { feature: world.terms().show(row[1]).to_string(), low, high, knots })
        }
        _ => Err(contract.policy_axis.refuse(
            world,
            row,
            "an axis runs from a number to a higher one, with 2 knots or more",
        )),
    }
}

impl Conversation {
    /// The place among the domain's learned policies of the one in force, if it is learned.
    fn learned(&mut self) -> Result<Option<usize>> {
        let policy = self.world.get(self.domain.0.contract.policy.0)?;
        Ok(self.domain.0.learned.iter().position(|learned| policy.position(&[learned.symbol]).is_some()))
    }

    /// The choice before us, if the policy is learned and one of its actions is possible.
    pub fn decision(&mut self) -> Result<Option<Decision>> {
        let Some(learned) = self.learned()? else { return Ok(None) };
        let (contract, learned, world) = (&self.domain.0.contract, &self.domain.0.learned[learned], &mut self.world);
        let rows = contract.possible_action.unsorted(world)?;
        let possible =
            Vec::from_iter((0..learned.actions.len()).filter(|at| rows.contains(&[learned.action_terms[*at]])));
        if possible.is_empty() {
            return Ok(None);
        }
        let rows = contract.state_feature.unsorted(world)?;
        let scaled = |(axis, feature): (&Axis, &Value)| {
            let mut own = rows.iter().filter(|row| row[0] == *feature);
            let Some(row) = own.next() else { return Ok(0.0) };
            let number = row[1].as_operand().filter(|_| own.next().is_none());
            let number =
                number.ok_or_else(|| contract.state_feature.refuse(world, row, "a feature has one value, a number"))?;
            Ok(((number - axis.low) / (axis.high - axis.low)).clamp(0.0, 1.0))
        };
        let features = learned.axes.iter().zip(&learned.feature_terms).map(scaled).collect::<Result<_>>()?;
        Ok(Some(Decision { features, possible }))
    }

    /// Each possible action's index, name and value, best first.
    pub fn action_values(&mut self) -> Result<Vec<(usize, &str, f64)>> {
        let (Some(decision), Some(learned)) = (self.decision()?, self.learned()?) else { return Ok(vec![]) };
        let learned = &self.domain.0.learned[learned];
        let (weights, basis) =
            (learned.weights.as_ref().map_err(Error::clone)?, basis(&learned.axes, &decision.features));
        let valued = decision.possible.into_iter().map(|at| (at, &*learned.actions[at], value(&weights[at], &basis)));
        let mut values = Vec::from_iter(valued);
        values.sort_by(|a, b| b.2.total_cmp(&a.2));
        Ok(values)
    }

    /// Tells the rules which action to take: this one, or else the best.
    pub fn choose_action(&mut self, forced: Option<usize>) -> Result<()> {
        let Some(learned) = self.learned()? else { return Ok(()) };
        let chosen = if forced.is_some() { forced } else { self.action_values()?.first().map(|best| best.0) };
        let row = chosen.map(|at| [self.domain.0.learned[learned].action_terms[at]]);
        self.domain.0.contract.chosen_action.set(&mut self.world, row);
        Ok(())
    }
}
