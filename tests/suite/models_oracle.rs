//! Planned inference against a plain enumerator, and gradients against finite differences, on seeded random models.

use std::sync::Arc;

use whichone::program::{Program, StoredParams, World};

use crate::models::program;
use crate::random_models::{KEYED, PARAMS, RULES, Writer, probability};

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * u64::from(crate::effort())
}

fn params([p0, p1, w0, w1, w2]: [f64; 5]) -> StoredParams {
    let keyed = serde_json::json!({"columns": [0, 1, 2], "rows": [[[], [w0, w1, w2]]]});
    let file = serde_json::json!({"version": 1, "params": {"p0": {"value": p0}, "p1": {"value": p1}, "w": keyed}});
    StoredParams::parse("test", &file.to_string()).unwrap()
}

const START: [f64; 5] = [PARAMS[0], PARAMS[1], KEYED[0], KEYED[1], KEYED[2]];

fn load(text: &str) -> Arc<Program> {
    program(RULES, text).unwrap_or_else(|error| panic!("{error}\n{text}")).with_params(&params(START)).unwrap()
}

#[track_caller]
fn assert_close(got: f64, wanted: f64, tolerance: f64, text: &str) {
    assert!((got - wanted).abs() <= tolerance * (1.0 + wanted.abs()), "{got} is not {wanted} in\n{text}");
}

fn with_models(seed: u64) -> Writer {
    let mut writer = Writer::new(seed);
    [2, 3, 5].into_iter().for_each(|statements| writer.model(statements));
    writer
}

#[test]
fn posteriors_equal_enumeration() {
    let mut possible = 0;
    for seed in seeds(300) {
        let mut writer = with_models(seed);
        let call = writer.call();
        let (text, wanted) = (format!("{}query answer = {}.", writer.text, call.text), (call.run)(&vec![]));
        match World::new(&load(&text)).query("answer(X, P)") {
            Err(error) => assert!(wanted.is_empty() && error.code() == "impossible", "{error}\n{text}"),
            Ok(answer) => {
                let rows = answer.rows.iter().map(|row| (row[0].as_number().unwrap(), row[1].as_number().unwrap()));
                assert_close(rows.clone().map(|(_, p)| p).sum(), 1.0, 1e-10, &text);
                rows.for_each(|(value, p)| assert_close(p, probability(&wanted, value), 1e-10, &text));
                possible += 1;
            }
        }
    }
    assert!(possible > 100, "only {possible} models had any mass");
}

/// Long axes of awkward lengths bring in tiles, threads, matrix products and the ends of vectors.
fn with_long_axes(seed: u64) -> (Writer, [(usize, usize); 2]) {
    let mut writer = Writer::new(seed);
    let lengths = [[9, 37, 83], [1, 3, 6011], [2, 131, 127], [19, 1, 1500], [3, 17_001, 2]][seed as usize % 5];
    writer.lengths = vec![lengths[2]];
    let variables = [0, 1].map(|at| (writer.variable(), lengths[at]));
    (writer, variables)
}

#[test]
fn large_tables_equal_plain_arithmetic() {
    for seed in seeds(40) {
        let (mut writer, [(a, rows), (b, columns)]) = with_long_axes(seed);
        let value = writer.aggregate(3);
        let over = format!("v{a} in 0..{}, v{b} in 0..{}", rows - 1, columns - 1);
        let text = format!("{}query answer({over}) = {}.", writer.text, value.text);
        let answer =
            World::new(&load(&text)).query("answer(A, B, X)").unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(answer.rows.len(), rows * columns);
        for row in answer.rows.iter().rev().step_by(1 + rows * columns / 23) {
            let [a, b, got] = [0, 1, 2].map(|column| row[column].as_number().unwrap());
            assert_close(got, (value.run)(&vec![a, b]), 1e-9, &text);
        }
    }
}

#[test]
fn matrix_products_and_their_gradients() {
    let text = "param p0 = 0. param p1 = 0. param w[Key] = 0.25.
        let cell(b, i, j) = sum(sin(i * k + b + p0) * (cos(j + k * p1) + w[k]) for k in 0..20).
        fit all { factor sum(tanh(cell(b, i, j) / 9) for b in 0..1, i in 0..32, j in 0..10). }";
    let w = |k: usize| KEYED.get(k).copied().unwrap_or(0.25);
    let term =
        |b, i, j: usize, k| ((i * k + b) as f64 + PARAMS[0]).sin() * ((j as f64 + k as f64 * PARAMS[1]).cos() + w(k));
    let cell = |at: usize| ((0..21).map(|k| term(at % 2, at / 2 % 33, at / 66, k)).sum::<f64>() / 9.0).tanh();
    assert_close(check_gradient(text).unwrap(), (0..2 * 33 * 11).map(cell).sum(), 1e-11, text);
}

/// Sums of products take a quicker path until one meets zero times infinity. Each length ends a vector differently.
#[test]
fn zero_times_infinity_is_zero_in_every_shape_of_sum() {
    for (cells, terms) in (1..=45).flat_map(|len| [(len, 3), (3, len), (len, 17)]).chain([(6007, 5), (5, 6007)]) {
        let text = format!(
            "param p0 = 0. param p1 = 0. param w[Key] = 0. let base(i, k) = if i \\ 5 = 2 and k = 1 then 0 else i + k + p0.
            query answer(i in 1..{cells}) = sum((k - 1) * log(base(i, k)) for k in 1..{terms})."
        );
        let answer = World::new(&load(&text)).query("answer(I, X)").unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(answer.rows.len(), cells);
        for row in answer.rows.iter() {
            let [i, got] = [0, 1].map(|column| row[column].as_number().unwrap());
            let wanted = (2..=terms).map(|k| (k - 1) as f64 * (i + k as f64 + PARAMS[0]).ln()).sum();
            assert_close(got, wanted, 1e-12, &text);
        }
    }
}

/// Returns the log-likelihood, unless the evidence is impossible.
fn check_gradient(text: &str) -> Option<f64> {
    let program = load(text);
    let at = |values| World::new(&program.with_params(&params(values)).unwrap()).log_likelihood(None);
    let (total, gradient) =
        at(START).map_err(|error| assert_eq!(error.code(), "impossible", "{error}\n{text}")).ok()?;
    let slope =
        |name: &str, key: usize| gradient.params.get(name).map_or(0.0, |p| p.value.unwrap_or_else(|| p.rows[0].1[key]));
    let slopes = [slope("p0", 0), slope("p1", 0), slope("w", 0), slope("w", 1), slope("w", 2)];
    // One direction in which every param moves by its own amount checks them all at once.
    let (direction, step) = ([1.0, -0.7, 0.4, 0.9, -1.3], 1e-7);
    let moved = |by: f64| at(std::array::from_fn(|k| START[k] + by * direction[k])).unwrap().0;
    let along: f64 = slopes.iter().zip(direction).map(|(slope, share)| slope * share).sum();
    assert_close(along, (moved(step) - moved(-step)) / (2.0 * step), 1e-5 + 1e-8 * total.abs(), text);
    Some(total)
}

#[test]
fn gradients_equal_finite_differences() {
    let mut possible = 0;
    for seed in seeds(200) {
        let mut writer = with_models(seed);
        let block = writer.block(1, 3);
        let text = format!("{}fit all {{ {} }}", writer.text, block.text);
        let wanted: f64 = (block.run)(&vec![]).iter().map(|(_, weight)| weight).sum();
        assert_close(check_gradient(&text).map_or(0.0, f64::exp), wanted, 1e-10, &text);
        possible += usize::from(wanted > 0.0);
    }
    assert!(possible > 50, "only {possible} models had any mass");
}

#[test]
fn gradients_through_large_tables() {
    for seed in seeds(10) {
        let (mut writer, [(a, rows), (b, columns)]) = with_long_axes(seed);
        let (value, over) = (writer.aggregate(3), format!("v{a} in 0..{}, v{b} in 0..{}", rows - 1, columns - 1));
        assert!(
            check_gradient(&format!("{}fit all {{ factor mean({} for {over}). }}", writer.text, value.text)).is_some()
        );
    }
}
