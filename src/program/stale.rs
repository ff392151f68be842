//! Finds params files that do not fit the models as they now stand.

use super::Program;
use super::models::params_beside;
use crate::model::Body;
use crate::rules::{RelationId, Survey};
use crate::term::Diagnostic;

impl Program {
    /// `inputs` are the relations that the host sets.
    pub(crate) fn survey<'a>(&'a self, inputs: &'a [RelationId]) -> Survey<'a> {
        Survey::new(&self.rules, &self.terms, inputs)
    }

    /// Stored params that no model declares or allows, and those that a `fit` block learns but its file lacks.
    pub(crate) fn stale_params(&self) -> Vec<Diagnostic> {
        let (declared, mut problems) = (&self.models().params, vec![]);
        let stale = |file: &str, why: String| {
            let problem = Diagnostic::new("bad_params", format!("{file} was fitted for another model: {why}"));
            problem.hint("run `whichone fit` again, or delete what is out of date")
        };
        for (file, name) in &self.stored_names {
            let Some(id) = declared.iter().position(|param| param.name == *name) else {
                problems.push(stale(file, format!("no param is called `{name}`")));
                continue;
            };
            let (low, high) = declared[id].bounds.ends();
            if let Some(value) = self.params.values(id).iter().find(|value| !(low..=high).contains(value)) {
                let why = format!("`{name}` runs from {low} to {high}, but is stored as {value}");
                problems.push(stale(file, why).at(&declared[id].span));
            }
        }
        for block in self.models().fit_blocks() {
            let file = params_beside(&block.span.source.name).filter(|file| self.files.contains(file));
            let (Some(file), Body::Fit { learns, .. }) = (file, &block.body) else { continue };
            for param in self.models().uses(block).params.into_iter().map(|id| &declared[id]) {
                let is_learned = learns.is_empty() || learns.iter().any(|name| name.text() == param.name);
                if is_learned && self.stored_names.iter().all(|(_, name)| *name != param.name) {
                    problems.push(stale(&file, format!("it lacks `{}`", param.name)).at(&param.span));
                }
            }
        }
        problems
    }
}
