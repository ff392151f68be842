//! Fitting params to tables and episodes.

use serde_json::{Value as Json, json};
use whichone::learn::{Data, FitOptions, Fitted, Method, Progress, fit};
use whichone::term::Result;

use crate::models::program;

fn fitted(model: &str, rows: &[Json], options: &FitOptions) -> Result<Fitted> {
    fit(Data::Table(&program("", model)?, &rows.to_vec()), options, &mut |_| {})
}

/// Each person says yes on this many of their 100 rows.
fn answers() -> Vec<Json> {
    let rows = |(who, yeses): (&'static str, usize)| (0..100).map(move |row| json!({"who": who, "yes": row < yeses}));
    [("ann", 80), ("bo", 30)].into_iter().flat_map(rows).collect()
}

const BY_PERSON: &str = r#"param lean[Person] = 0.
    fit answers { for row(R) { observe field(R, "yes") ~ flip(sigmoid(lean[field(R, "who")])). } }"#;

fn on_everything() -> FitOptions {
    FitOptions { held_out: 0.0, rounds: Some(5), batch: 200, rate: 0.1, ..FitOptions::default() }
}

#[test]
fn it_finds_the_maximum_likelihood_by_key() {
    let lean = fitted(BY_PERSON, &answers(), &on_everything()).unwrap().params.params["lean"].clone();
    assert_eq!(json!(lean.columns), json!(["ann", "bo"]));
    for (got, odds) in lean.rows[0].1.iter().zip([4.0, 3.0 / 7.0]) {
        assert!((got - f64::ln(odds)).abs() < 1e-4, "{got}");
    }
}

#[test]
fn a_prior_counts_once_whatever_the_batch() {
    // With unit noise and a prior of precision 100, the posterior mean of 100 ones is a half.
    let model = r#"param mu ~ normal(0, 0.1). fit all { for row(R) { observe field(R, "x") ~ normal(mu, 1). } }"#;
    for batch in [10, 100] {
        let fitted = fitted(model, &vec![json!({"x": 1}); 100], &FitOptions { batch, ..on_everything() }).unwrap();
        assert!((fitted.params.params["mu"].value.unwrap() - 0.5).abs() < 1e-4);
    }
}

#[test]
fn it_stops_when_held_out_rows_stop_gaining() {
    // Ten rows for each key are few enough to be overfitted.
    let rows = Vec::from_iter(
        (0..300u64).map(|row| json!({"who": row % 30, "yes": (row * row * 2_654_435_761) >> 13 & 1 == 0})),
    );
    let (options, mut rounds) =
        (FitOptions { rounds: Some(50), rate: 0.002, held_out: 0.3, ..FitOptions::default() }, vec![]);
    let mut record =
        |progress| rounds.extend(if let Progress::Finished(round) = progress { round.held_out } else { None });
    let fitted = fit(Data::Table(&program("", BY_PERSON).unwrap(), &rows), &options, &mut record).unwrap();
    let Method::Passes(best) = fitted.method else { panic!("rounds were asked for") };
    assert_eq!(fitted.cases, [210, 90]);
    assert_eq!(rounds.len(), best.number + 3);
    assert_eq!(best.held_out, rounds.into_iter().reduce(f64::max));
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            fitted(BY_PERSON, &answers(), &FitOptions { rounds: Some(1), batch: 16, ..FitOptions::default() })
        })
    };
    assert_eq!(on(1).unwrap().params, on(3).unwrap().params);
}

#[test]
fn bad_data_and_runaway_params_are_named() {
    let mut rows = answers();
    rows[41]["yes"] = json!("maybe");
    let error = fitted(BY_PERSON, &rows, &on_everything()).unwrap_err();
    assert!(error.code() == "impossible" && error.to_string().contains("where R = 41"), "{error}");

    let unbounded = "param p = 0.5. fit all { for row(R) { observe true ~ flip(p). } }";
    let error = fitted(unbounded, &rows, &on_everything()).unwrap_err();
    assert!(error.to_string().contains("as the params moved"), "{error}");
    assert_eq!(fitted(BY_PERSON, &[], &on_everything()).unwrap_err().code(), "bad_request");
}

#[test]
fn a_bad_value_deep_in_a_long_table_is_found() {
    let program = program("", crate::inference::SPEAKER).unwrap();
    for column in ["object", "word"] {
        let mut rows = vec![json!({"object": 0, "word": 1}); 12_000];
        rows[11_500][column] = json!("about 1");
        let error = fit(Data::Table(&program, &rows), &FitOptions::default(), &mut |_| {}).unwrap_err();
        assert!(error.to_string().contains("data row 11501: "), "{error}");
    }
}
