//! Where a domain's files disagree with each other, or with the engine. Nothing is run.

use rustc_hash::FxHashMap;

use super::contract::Contract;
use super::{Domain, shared};
use crate::rules::{Outline, RelationId, Survey};
use crate::term::{Diagnostic, Signature, Span, Value, nearest};

/// No conversation is possible without these.
const ESSENTIAL: [(&str, usize, &str); 5] = [
    ("parse_as", 1, "parse_as(Rule) starts the parse; `#include \"discourse.rules\".` defines it"),
    ("reading", 4, "reading(From, To, Move, Score) gives words a meaning; `#include \"discourse.rules\".` defines it"),
    ("attach", 4, "attach(Move, To, Relation, Score) places a move; `#include \"discourse.rules\".` defines it"),
    ("belief", 2, "belief(Item, P) is usually a model's query: `query belief = wanted().`"),
    ("next", 2, "next(Move, Score) proposes what the engine does"),
];

impl Domain {
    /// The mistakes that show in the files alone, yet do not stop them from loading. See docs/commands.md.
    pub fn mismatches(&self) -> Vec<Diagnostic> {
        let inputs = self.0.contract.all_given();
        let mut survey = self.program().survey(&inputs);
        let mut problems = self.undefined_relations(&survey);
        problems.extend(self.stray_relations());
        problems.extend(self.unread_grammar_rules(&mut survey));
        problems.extend(self.unknown_grammar_rules(&mut survey));
        problems.extend(self.unworded_moves(&mut survey));
        problems.extend(self.program().stale_params());
        problems.extend(self.stale_policies());
        problems.dedup();
        problems
    }

    fn undefined_relations(&self, survey: &Survey) -> Vec<Diagnostic> {
        let lacking = ESSENTIAL
            .into_iter()
            .filter(|(name, arity, _)| self.program().relation(name, *arity).is_none_or(|id| survey.is_undefined(id)));
        let problem = |(name, arity, hint)| {
            Diagnostic::new("undefined", format!("nothing defines `{name}/{arity}`, which the engine reads")).hint(hint)
        };
        lacking.map(problem).collect()
    }

    /// Those that nothing reads, and that are a slip away from one that is read.
    fn stray_relations(&self) -> Vec<Diagnostic> {
        let (program, outputs) = (self.program(), Contract::outputs());
        let (read, unread): (Vec<_>, Vec<_>) = program.relations().partition(|(id, _)| program.is_read(*id));
        let is_open = |id| program.place(id).is_none_or(shared::holds);
        let open = Vec::from_iter(read.into_iter().filter(|(id, _)| is_open(*id)).map(|(_, other)| other.clone()));
        let stray = unread.into_iter().filter(|(_, found)| !outputs.contains(found)).filter_map(|(id, found)| {
            let hint = (meant(found, &outputs).map(|meant| format!("the engine reads `{meant}`")))
                .or_else(|| meant(found, &open).map(|meant| format!("the rules read `{meant}`")))?;
            let place = program.place(id).filter(|place| !shared::holds(place))?;
            Some(Diagnostic::new("unread", format!("nothing reads `{found}`")).at(place).hint(hint))
        });
        stray.collect()
    }

    fn unread_grammar_rules(&self, survey: &mut Survey) -> Vec<Diagnostic> {
        let (grammar, terms) = (&self.0.grammar, self.program().terms());
        // For each constant: what the rules that name it lack, unless one of them can apply.
        let mut named = FxHashMap::<Value, Option<RelationId>>::default();
        for mention in survey.mentions() {
            named.entry(mention.value).and_modify(|lacks| *lacks = lacks.and(mention.lacks)).or_insert(mention.lacks);
        }
        let starts = self.0.contract.parse_as.0.map_or(vec![(Outline::Anything, None)], |id| survey.column(id, 0));
        let may_start = |name: &str| {
            let mut symbols = [terms.find_symbol(name), terms.find_text(name)].into_iter().flatten();
            symbols.any(|symbol| starts.iter().any(|(start, _)| start.meets(&Outline::Exactly(symbol))))
        };
        let by_position = survey.read_by_position(self.0.contract.node.0, self.0.contract.child.0);
        let reads_children = |(parent, text): &(&str, &Span)| {
            shared::holds(text) || terms.find_symbol(parent).is_some_and(|name| by_position.contains(&name))
        };
        let own = grammar.rules(may_start).into_iter().filter(|rule| !shared::holds(rule.text));
        let unread = own.filter_map(|rule| {
            let name = rule.name.text();
            let problem = |title: String| Diagnostic::new("unread", title).at(rule.name);
            match terms.find_symbol(name).and_then(|symbol| named.get(&symbol)) {
                _ if !rule.is_reached => Some(
                    problem(format!("no parse can reach the grammar rule `{name}`"))
                        .hint("call it from another rule, such as `description`, or name it in parse_as(Rule)"),
                ),
                Some(None) => None,
                _ if !rule.makes_node || rule.replaces.is_some_and(shared::holds) => None,
                Some(Some(lacking)) => {
                    let lacking = self.program().signature(*lacking);
                    let title = format!("the grammar rule `{name}` is read through `{lacking}`, which nothing defines");
                    Some(problem(title).hint(format!("write a rule for `{lacking}`")))
                }
                None if rule.parents.iter().any(reads_children) => None,
                None => Some(
                    problem(format!("no rule reads the grammar rule `{name}`"))
                        .hint(format!("read it with node(N, {name}), or write `{name} = _{{ … }}` to make no node")),
                ),
            }
        });
        unread.collect()
    }

    fn unknown_grammar_rules(&self, survey: &mut Survey) -> Vec<Diagnostic> {
        let (contract, terms, rules) = (&self.0.contract, self.program().terms(), self.0.grammar.rules(|_| true));
        let starts = contract.parse_as.0.into_iter().flat_map(|id| survey.column(id, 0));
        let mut wanted = Vec::from_iter(starts.filter_map(|start| match start {
            (Outline::Exactly(name), Some(place)) => Some((name, place, false)),
            _ => None,
        }));
        wanted.extend(survey.sought(contract.node.0, 1).map(|(name, place)| (name, place, true)));
        let unknown = |(name, place, as_node): (Value, &Span, bool)| {
            let name = terms.plain(name);
            let problem = |title: String| Diagnostic::new("unknown_name", title).at(place);
            match rules.iter().rfind(|rule| rule.name.text() == name) {
                None => Some(
                    problem(format!("the grammar has no rule `{name}`"))
                        .suggest(&name, rules.iter().map(|rule| rule.name.text())),
                ),
                Some(rule) if as_node && !rule.makes_node => Some(
                    problem(format!("the grammar rule `{name}` makes no node"))
                        .label(rule.name, "defined here")
                        .hint("remove the `_` before its brace"),
                ),
                Some(_) => None,
            }
        };
        wanted.into_iter().filter(|(_, place, _)| !shared::holds(place)).filter_map(unknown).collect()
    }

    fn unworded_moves(&self, survey: &mut Survey) -> Vec<Diagnostic> {
        let [proposed, worded] = [self.0.contract.next, self.0.contract.say]
            .map(|read| Vec::from_iter(read.0.into_iter().flat_map(|id| survey.column(id, 0))));
        let (mut problems, mut seen) = (vec![], vec![Outline::Anything]);
        for (turn, place) in proposed {
            for made in if let Outline::Term(Value::TUPLE, moves) = turn { moves } else { vec![turn] } {
                if !seen.contains(&made) && !worded.iter().any(|(worded, _)| worded.meets(&made)) {
                    problems.push(place.into_iter().fold(unworded(&made.show(self.program().terms())), Diagnostic::at));
                    seen.push(made);
                }
            }
        }
        problems
    }

    fn stale_policies(&self) -> Vec<Diagnostic> {
        let untrained = self.0.learned.iter().filter_map(|learned| learned.weights.clone().err()).flatten();
        let stored = self.stored_policies().policies.keys();
        let undeclared = stored.filter(|name| self.learned_policies().all(|known| known != *name)).map(|name| {
            Diagnostic::new("untrained", format!("the policy `{name}` is stored, but the rules give it no actions"))
                .hint("delete it from models/*.policy.json, or add rows of policy_action(Policy, Action)")
        });
        untrained.chain(undeclared).collect()
    }
}

/// The error for a move that we would make in silence.
pub(super) fn unworded(form: &str) -> Diagnostic {
    Diagnostic::new("no_wording", format!("the move `{form}` has no wording"))
        .hint("give it a row of say(Move, Text); the text may be \"\"")
}

/// The relation that has this one's name with another arity, or its arity with nearly its name.
fn meant<'a>(found: &Signature, known: &'a [Signature]) -> Option<&'a Signature> {
    let rivals = known.iter().filter(|other| other.arity == found.arity).map(|other| other.name.as_str());
    let name = nearest(&found.name, rivals).unwrap_or(&found.name);
    known.iter().find(|other| other.name == name)
}
