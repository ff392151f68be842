//! Two queries of the size that large tables and long dialogues bring. Each is timed from new facts to the answer's
//! rows, so grounding and planning are included. Give `--scale 10` for ten times the size.

use std::time::Instant;

use whichone::program::{Loader, World};
use whichone::term::{Relation, Result, Value};

const GROUPED: &str = "
    default matched = 0.
    model wanted { x ~ uniform(item(_)). factor matched(x). return x. }
    model its_city { x ~ wanted. return city(x). }
    query answer = top(10, its_city).";

const LINKED: &str = "
    domain Item = item(_).
    domain Group = subsets(Item, 3).
    let size(g) = sum(look(d) for d in g).
    let shared(a, b) = length(intersection(a, b)).
    let described(m) = softmax(-sum((look(d) - said(m)) ** 2 for d in g) for g in Group).
    model last_group {
      for said(M, _) {
        g[M] ~ uniform(top(32, described(M))).
        observe g[M] ~ described(M).
        if M > 0 { factor shared(g[M - 1], g[M]) - abs(size(g[M - 1]) - size(g[M])). }
      }
      return g[max(M for said(M, _))].
    }
    query answer = last_group.";

/// Spreads whole numbers over 0..range, the same way on every run.
fn scatter(seed: usize, range: usize) -> usize {
    (seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) % range
}

fn pairs(rows: impl Iterator<Item = (usize, f64)>) -> Relation {
    Relation::from_rows(2, rows.filter_map(|(key, number)| Some([Value::count(key), Value::number(number)?])))
}

/// Times a model with these items and this fact about each, for new rows of the relation `names[1]` each time.
fn time(title: &str, model: &str, names: [&str; 2], fixed: Relation, turn: impl Fn(usize) -> Relation) -> Result<()> {
    let loader = Loader::texts(&[("bench.model", model)]).input("item", 1).input(names[0], 2).input(names[1], 2);
    let program = loader.program(&["bench.model"])?;
    let id = |name, arity| program.relation(name, arity).expect("the model has it");
    let mut table = World::new(&program);
    table.set(id("item", 1), Relation::from_rows(1, fixed.rows().map(|row| [row[0]])));
    table.set(id(names[0], 2), fixed);
    let mut times = vec![];
    for round in 0..21 {
        let (facts, start, mut world) = (turn(round), Instant::now(), table.clone());
        world.set(id(names[1], 2), facts);
        assert!(!world.get(id("answer", 2))?.is_empty());
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    let first = times.remove(0);
    times.sort_by(f64::total_cmp);
    println!("{title}: median {:.2} ms; first {first:.2} ms", times[times.len() / 2]);
    Ok(())
}

fn main() -> Result<()> {
    let scale =
        std::env::args().skip_while(|argument| argument != "--scale").nth(1).and_then(|scale| scale.parse().ok());
    let (items, mentions) = (1_000_000 * scale.unwrap_or(1), 10 * scale.unwrap_or(1));

    let cities = pairs((0..items).map(|item| (item, (item * 7 % (items / 10)) as f64)));
    let matches =
        |round| pairs((0..items / 1000).map(|nth| (nth * 1000 + round, 5.0 + scatter(nth, 100) as f64 / 20.0)));
    let title = format!("{items} items, {} matches, grouped by {} values", items / 1000, items / 10);
    time(&title, GROUPED, ["city", "matched"], cities, matches)?;

    let looks = pairs((0..20).map(|item| (item, scatter(item, 1000) as f64 / 250.0)));
    let said = |round| pairs((0..mentions).map(|nth| (nth, scatter(100 * round + nth, 1000) as f64 / 250.0)));
    time(
        &format!("{mentions} linked mentions, each over the top 32 of 1140 groups"),
        LINKED,
        ["look", "said"],
        looks,
        said,
    )
}
