//! The model language. Each file in tests/models is a case, and those in tests/models/failing must be refused.

use std::path::Path;
use std::sync::Arc;

use whichone::program::{Loader, Program, StoredParams, World};
use whichone::term::{Relation, Result, Terms, Unary, Value};

/// The program of a rule file and a model file.
pub fn program(rules: &str, model: &str) -> Result<Arc<Program>> {
    Loader::texts(&[("test.rules", rules), ("test.model", model)]).program(&["test.rules", "test.model"])
}

/// The program of a file, whose messages name no folder.
pub fn program_in(path: &Path) -> Result<Arc<Program>> {
    let read = |name: &str| std::fs::read_to_string(path.with_file_name(name)).map_err(|error| error.kind().into());
    Loader::reading(read).program(&[path.file_name().unwrap().to_str().unwrap()])
}

/// The last number in the first row of an expression's answer.
#[track_caller]
fn number(model: &str, expression: &str) -> f64 {
    let answer = World::new(&program("", &format!("let zero = 0. {model}")).unwrap()).query(expression);
    answer.unwrap_or_else(|error| panic!("{error}")).rows[0].last().unwrap().as_operand().unwrap()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!(got == wanted || (got - wanted).abs() <= 1e-9 * wanted.abs(), "{got} is not {wanted}");
}

fn run_file(path: &Path) -> Result<String> {
    let program = program_in(path)?;
    let (mut world, mut lines) = (World::new(&program), vec![]);
    let round =
        |value: &Value| value.as_number().and_then(|x| Value::number((x * 1e6).round() / 1e6)).unwrap_or(*value);
    for id in program.shown().into_iter().chain(program.queries().map(|query| query.relation)) {
        let show = |row: &[Value], terms: &Terms| {
            terms.show_fact(&program.signature(id).name, &Vec::from_iter(row.iter().map(round)))
        };
        lines.extend(world.get(id)?.sorted(world.terms()).into_iter().map(|row| show(row, world.terms())));
    }
    Ok(lines.join("\n"))
}

#[test]
fn programs() {
    insta::glob!("../models", "*.model", |path| insta::assert_snapshot!(run_file(path).unwrap()));
}

#[test]
fn failing_programs() {
    insta::glob!("../models/failing", "*.model", |path| insta::assert_snapshot!(run_file(path).unwrap_err()));
}

#[test]
fn distributions_have_their_textbook_values() {
    let density = |of: &str, x: &str| number("", &format!("P({of} = {x})"));
    assert_near(density("binomial(5, 0.3)", "2"), 10.0 * 0.09 * 0.343);
    assert_near(density("binomial(3, 0)", "0"), 1.0);
    assert_near(density("poisson(2)", "3"), 8.0 / 6.0 * (-2f64).exp());
    assert_near(density("normal(1, 2)", "3"), (-0.5f64).exp() / (8.0 * std::f64::consts::PI).sqrt());
    assert_near(density("log_normal(0, 1)", "1"), 1.0 / std::f64::consts::TAU.sqrt());
    assert_near(density("beta(2, 3)", "0.5"), 1.5);
    assert_near(density("gamma(2, 3)", "1"), 9.0 * (-3f64).exp());
    assert_near(density("exponential(2)", "-1"), 0.0);
    assert_near(density("between(1, 5)", "2"), 0.25);
    assert_near(number("", "P(t < 1 for t ~ quantiles(1000, normal(0, 1)))"), 0.841);
    assert_near(number("", "E(quantiles(4, between(0, 8)))"), 4.0);
}

#[test]
fn evidence_that_would_underflow_is_kept() {
    // One state leads by a factor of 9^400, and then the other catches up and passes it by one step.
    let chain = "model last {
        s[0] ~ uniform(0..1).
        for t in 1..801 {
          s[t] ~ weighted(to = s[t - 1] for to in 0..1).
          observe t > 400 ~ flip(0.1 + 0.8 * s[t]).
        }
        return s[801].
    }";
    assert_near(number(chain, "P(last = 1)"), 0.9);
    let tiny = "model m { x ~ uniform(0..3). factor -5000 * x. return x >= 2. }";
    assert_near(number(tiny, "log(P(m))"), -10_000.0);
}

#[test]
fn what_is_ruled_out_or_nested_raises_no_error() {
    let guarded = "model m { x ~ uniform(-1..2). condition x > 0. factor log(x). return x. }";
    assert_near(number(guarded, "P(m = 2)"), 2.0 / 3.0);
    let nested = "model over(n) { x ~ uniform(0..1). condition x > n. return x. }
        model m { n ~ uniform(0..1). observe 1 ~ over(n). return n. }";
    assert_near(number(nested, "P(m = 0)"), 1.0);
}

#[test]
fn what_needs_a_known_value_is_worked_out_for_each() {
    let model = "let die(sides) = uniform(1..sides).  let fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2).
        model m { sides ~ uniform({2, 4}). roll ~ die(sides). return roll. }";
    assert_near(number(model, "P(m = 1)"), 0.375);
    assert_near(number(model, "sum(fib(n) for n in 0..40)"), 267_914_295.0);
}

#[test]
fn deep_recursion_and_wide_stars_are_fine() {
    assert_near(number("let up(n) = if n = 0 then 0 else 1 + up(n - 1).", "up(15000)"), 15_000.0);
    let star = "model hub { h ~ flip(0.5).
        for i in 1..3000 { x[i] ~ flip(if h then 0.5001 else 0.5). condition x[i]. } return h. }";
    assert_near(number(star, "P(hub)"), 1.0 / (1.0 + 1.0002f64.powi(-3000)));
}

#[test]
fn huge_texts_are_refused() {
    let huge = [
        format!("let a = {}1{}.", "(".repeat(5000), ")".repeat(5000)),
        format!("let a = 1{}.", "+1".repeat(20_000)),
        format!("let a = {}1.", "-".repeat(20_000)),
        format!("let a = {}1.", "if true then 1 else ".repeat(3000)),
        format!("model m {{ {} {{ }} return 1. }}", "if true { } else ".repeat(3000)),
    ];
    for text in huge {
        assert_eq!(program("", &text).unwrap_err().code(), "limit", "{}", &text[..30]);
    }
    assert_near(number(&format!("let a = {}1{}.", "(1 + ".repeat(98), ")".repeat(98)), "a + 0"), 99.0);
    assert_near(number(&format!("let a = 1{}.", " + 1".repeat(900)), "a + 0"), 901.0);
}

#[test]
fn vector_functions_equal_scalar_ones() {
    let sizes = [
        0.0,
        5e-324,
        1e-310,
        1e-300,
        1e-17,
        0.3,
        0.707,
        1.0,
        1.0 + 1e-12,
        1.42,
        2.5,
        36.9,
        700.0,
        709.7,
        710.0,
        9e5,
        1e300,
    ];
    let mut numbers: Vec<f64> = sizes.into_iter().chain([f64::INFINITY]).flat_map(|size| [size, -size]).collect();
    numbers.extend((1..1500).map(|step| f64::from(step) / 997.0));
    let functions = [
        ("exp", Unary::Exp),
        ("log", Unary::Log),
        ("sigmoid", Unary::Sigmoid),
        ("softplus", Unary::Softplus),
        ("tanh", Unary::Tanh),
        ("sin", Unary::Sin),
        ("cos", Unary::Cos),
    ];
    for (name, function) in functions {
        let program = program("#defined at/2.", &format!("query y(at(I, X)) = {name}(X).")).unwrap();
        let defined = numbers.iter().enumerate().filter(|(_, x)| !function.apply(**x).is_nan());
        let mut world = World::new(&program);
        let rows = defined.map(|(at, x)| [Value::count(at), Value::number(*x).unwrap()]);
        world.set(program.relation("at", 2).unwrap(), Relation::from_rows(2, rows));
        for row in world.query("y(_, X, Y)").unwrap().rows {
            let (x, got) = (row[0].as_number().unwrap(), row[1].as_number().unwrap());
            let (wanted, floor) = (function.apply(x), if name == "tanh" { 3e-16 } else { 1e-306 });
            assert!(
                got == wanted || (got - wanted).abs() <= 1e-15 * wanted.abs() + floor,
                "{name}({x}) = {got}, not {wanted}"
            );
        }
    }
    assert_near(
        number("", "sum((i * 0.1 \\ 0.3 - 0.15) ** 2 for i in -99..99)"),
        (-99..100).map(|i| (f64::from(i) * 0.1 % 0.3 - 0.15).powi(2)).sum(),
    );
}

#[test]
fn draws_follow_the_distribution_and_the_seed() {
    let model = "let one = draw(weighted(x for x in 1..3)).  query a = one.  query b = one.
        query share = mean(draw(flip(0.2 + 1e-9 * i)) for i in 1..4000).";
    let drawn = |seed: usize, query: &str| {
        let answer = World::new(&program(&format!("seed({seed})."), model).unwrap()).query(query).unwrap();
        answer.rows[0][0].as_number().unwrap()
    };
    assert!((drawn(0, "share(X)") - 0.2).abs() < 0.02);
    let draws = || Vec::from_iter((0..20).map(|seed| drawn(seed, "a(X), b(X)")));
    assert_eq!(draws(), draws());
    assert!(draws().contains(&2.0) && draws().contains(&3.0));
}

#[test]
fn large_relations_read_the_same_when_sparse_or_kept() {
    let rules = "item(0..4999). city(X, X \\ 7) :- item(X). #defined hit/2.";
    let model = "default hit = 0. model m { x ~ softmax(hit(y) for y in item(_)). return city(x). }";
    let table = World::new(&program(rules, model).unwrap());
    for (hit, city) in [(3, 3.0), (4997, 6.0)] {
        let mut world = table.clone();
        world.add_facts("turn", &format!("hit({hit}, 9). hit(-1, 50).")).unwrap();
        let answer = world.query("top(1, m)").unwrap().rows.remove(0);
        assert_eq!(answer[0].as_number(), Some(city));
        assert_near(answer[1].as_number().unwrap(), (713.0 + 9f64.exp()) / (4999.0 + 9f64.exp()));
    }
}

#[test]
fn a_prepared_query_follows_its_params() {
    let model = "param lean = 1.  let leaning = softmax(lean * x for x in 0..3).
        query plain = leaning.  query shortlisted = sum(x for x in top(2, leaning)).  query coin = flip(lean).";
    let world = World::new(&program("", model).unwrap());
    let run = |name: &str, lean: f64, row: &[Value]| {
        let mut query = world.prepare(name).unwrap();
        query.set("lean", lean).unwrap();
        query.run().map(|()| query.get(row).unwrap())
    };
    assert_near(run("plain", 0.0, &[Value::count(2)]).unwrap(), 0.25);
    assert_eq!([1.0, -1.0].map(|lean| run("shortlisted", lean, &[]).unwrap()), [5.0, 1.0]);
    assert_eq!(run("coin", 2.0, &[Value::TRUE]).unwrap_err().code(), "invalid");
}

#[test]
fn stored_params_survive_edits_and_refuse_damage() {
    let file = r#"{"version": 1, "params": {"gone": {"value": 1}, "w": {"columns": ["x", ["y"]],
        "rows": [[[["f", 1, {"set": [2]}]], [1.5, 2.5]], [[7], [3.5, 4.5]]]}}}"#;
    let stored = StoredParams::parse("test", file).unwrap();
    assert_eq!(StoredParams::parse("again", &stored.to_string()).unwrap(), stored);
    let load = |model: &str| program("k(f(1, {2}), y). k(7, \"x\"). k(8, y).", model).unwrap().with_params(&stored);
    let mut world = World::new(&load("param added = 1. param w[A, B] ~ normal(100, 1).").unwrap());
    assert_eq!(world.query("sum(w[A, B] for k(A, B))").unwrap().rows, [[Value::count(106)]]);
    assert_eq!(world.query("fitted(w, K)").unwrap().rows.len(), 2);
    assert_eq!(load("param w[A] = 0.").unwrap_err().code(), "bad_params");
    for damaged in [&file[..60], &file.replace("\"version\": 1", "\"version\": 2"), "[]"] {
        assert_eq!(StoredParams::parse("test", damaged).unwrap_err().code(), "bad_params");
    }
}

#[test]
fn line_endings_change_nothing() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_near(number(&format!("% A comment.{ending}let two = 2.{ending}"), "two + 1"), 3.0);
    }
}

#[test]
fn a_one_to_one_result_has_the_chances_of_a_many_to_one_that_equals_it() {
    let model = "param p = 0.3.
        model shifted(by) { k ~ binomial(3, p). return by + 2 * k. }
        model padded(by) { k ~ binomial(3, p). spare ~ uniform(0..1). return by + 2 * k + min(spare, 0 * by). }
        query plain(by in 0..4) = shifted(by). query oracle(by in 0..4) = padded(by).
        query average(by in 0..4) = E(shifted(by)).";
    let mut world = World::new(&Program::from_text("a.model", model).unwrap());
    let [plain, oracle] = ["plain", "oracle"].map(|name| world.rows::<[f64; 3]>(name).unwrap());
    assert_eq!((plain.len(), oracle.len()), (20, 20));
    assert!(plain.concat().iter().zip(oracle.concat()).all(|(a, b)| (a - b).abs() < 1e-12), "{plain:?} {oracle:?}");
    assert!(world.rows::<[f64; 2]>("average").unwrap().iter().all(|[by, mean]| (by + 1.8 - mean).abs() < 1e-12));
}

#[test]
fn a_choice_with_many_links_needs_no_table_over_them_all() {
    // Whichever of the four goes first has factors over all the rest, and 150 ** 4 cells would be refused.
    let model = "domain D = 0..149.
        model m {
          x ~ uniform(D). a ~ uniform(D). b ~ uniform(D). c ~ uniform(D).
          condition a = b. condition b = c. condition a = c.
          condition x <= a. condition x <= b. factor log(1 + (x = c)). factor log(2 + (x > c)).
          return c.
        }";
    assert_near(number(model, "P(m = 3)"), 5.0 / (2..=151).sum::<i32>() as f64);
}
