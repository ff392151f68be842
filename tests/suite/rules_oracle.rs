//! The rule engine against an evaluator that tries every value for every variable, until nothing changes.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use whichone::program::Reason;
use whichone::term::{Relation, Value};

use crate::rules::{shown, world};

const VALUES: usize = 4;
/// Relations `2n` and `2n + 1` may read each other; negation and counting read only earlier pairs.
const RELATIONS: usize = 8;

type Facts = BTreeSet<(usize, [usize; 2])>;

/// Arguments 0 to 2 are variables, 3 is the number 1, and 4 is `_`.
type Atom = (usize, [usize; 2]);

#[derive(Clone, Debug)]
struct Rule {
    head: Atom,
    positive: Vec<Atom>,
    negated: Option<Atom>,
    less: Option<[usize; 2]>,
    /// Exactly two values stand beside this argument in this relation.
    counted: Option<(usize, usize)>,
}

fn rule() -> impl Strategy<Value = Rule> {
    (2..RELATIONS).prop_flat_map(|head| {
        let (below, sometimes) = (head / 2 * 2, 0.3);
        let atom = |relations| (0..relations, [0..5usize, 0..5usize]);
        let parts = (
            [0..3usize, 0..3usize],
            prop::collection::vec(atom(below + 2), 1..4),
            prop::option::weighted(sometimes, atom(below)),
            prop::option::weighted(sometimes, [0..4usize, 0..4usize]),
            prop::option::weighted(sometimes, (0..below, 0..4usize)),
        );
        parts.prop_map(move |(arguments, positive, negated, less, counted): (_, Vec<Atom>, Option<Atom>, _, _)| {
            let is_unsafe = |at| at < 3 && !positive.iter().any(|(_, arguments)| arguments.contains(&at));
            let safe = |at| if is_unsafe(at) { 3 } else { at };
            Rule {
                head: (head, arguments.map(safe)),
                negated: negated.map(|(relation, arguments)| (relation, arguments.map(safe))),
                less: Option::map(less, |sides: [usize; 2]| sides.map(safe)),
                counted: Option::map(counted, |(relation, at)| (relation, safe(at))),
                positive,
            }
        })
    })
}

fn written(rule: &Rule) -> String {
    let names = ["X", "Y", "Z", "1", "_"];
    let atom = |(relation, [a, b]): &Atom| format!("r{relation}({}, {})", names[*a], names[*b]);
    let body = (rule.negated.iter().map(|negated| format!("not {}", atom(negated))))
        .chain(rule.less.map(|[a, b]| format!("{} < {}", names[a], names[b])))
        .chain(rule.counted.map(|(relation, at)| format!("#count {{ A : r{relation}({}, A) }} = 2", names[at])))
        .chain(rule.positive.iter().map(atom));
    format!("{} :- {}.\n", atom(&rule.head), Vec::from_iter(body).join(", "))
}

fn consequence(rule: &Rule, values: [usize; 4], facts: &Facts) -> Option<Atom> {
    let count = |(relation, arguments): &Atom| {
        let fits = |row: &[usize; 2]| arguments.iter().zip(row).all(|(at, value)| *at == 4 || values[*at] == *value);
        facts.range((*relation, [0, 0])..(relation + 1, [0, 0])).filter(|(_, row)| fits(row)).count()
    };
    let holds = rule.positive.iter().all(|atom| count(atom) > 0)
        && rule.negated.is_none_or(|atom| count(&atom) == 0)
        && rule.less.is_none_or(|[a, b]| values[a] < values[b])
        && rule.counted.is_none_or(|(relation, at)| count(&(relation, [at, 4])) == 2);
    holds.then(|| (rule.head.0, rule.head.1.map(|at| values[at])))
}

fn naive(rules: &[Rule], mut facts: Facts) -> Facts {
    for pair in 1..RELATIONS / 2 {
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, facts.len()) != facts.len() {
            for rule in rules.iter().filter(|rule| rule.head.0 / 2 == pair) {
                for n in 0..VALUES.pow(3) {
                    facts.extend(consequence(rule, [n % VALUES, n / VALUES % VALUES, n / VALUES / VALUES, 1], &facts));
                }
            }
        }
    }
    facts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// After each change of the given rows, whatever was derived before it.
    #[test]
    fn the_engine_agrees_and_can_prove_it(
        rules in prop::collection::vec(rule(), 1..14),
        changes in prop::collection::vec((0..4usize, prop::collection::vec([0..VALUES, 0..VALUES], 0..16), 0..RELATIONS), 1..6),
    ) {
        let declared = (0..RELATIONS).map(|relation| format!("#defined r{relation}/2.\n"));
        let mut world = world(&String::from_iter(declared.chain(rules.iter().map(written)))).unwrap();
        let (ids, mut given) = (world.program().shown(), Facts::new());
        for (changed, rows, asked) in changes {
            given.retain(|(relation, _)| *relation != changed);
            given.extend(rows.iter().map(|row| (changed, *row)));
            world.set(ids[changed], Relation::from_rows(2, rows.iter().map(|row| row.map(Value::count))));
            world.get(ids[asked]).unwrap();
        }
        let expected = Vec::from_iter(naive(&rules, given).iter().map(|(relation, [a, b])| format!("r{relation}({a},{b})")));
        prop_assert_eq!(shown(&mut world).unwrap(), expected.join("\n"));

        for fact in expected.iter().rev().step_by(7) {
            let mut ancestors = vec![];
            for claim in world.why(fact).unwrap().remove(0).claims.into_iter().filter(|claim| claim.reason != Reason::Checked) {
                ancestors.truncate(claim.depth);
                prop_assert!(expected.contains(&claim.text) && !ancestors.contains(&claim.text), "{claim:?}");
                ancestors.push(claim.text);
            }
        }
    }

    /// A comment before a fact sends it to the grammar.
    #[test]
    fn the_quick_reader_of_facts_agrees_with_the_grammar(
        arguments in prop::collection::vec(r#"-?[0-9.]{1,3}|[-0-9e.]{1,4}|[a-b_'A]{1,2}|not|"[a\\"é]{0,2}"| "#, 1..3),
        end in r"\.{1,2}| \.|",
    ) {
        let outcome = |start| {
            let text = format!("{start}p({}){end}", arguments.join(","));
            world(&text).and_then(|mut world| shown(&mut world)).map_err(|error| error.code())
        };
        prop_assert_eq!(outcome(""), outcome("%* *%"));
    }
}
