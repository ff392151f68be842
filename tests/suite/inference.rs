//! Fitting a few params to convergence: estimates, intervals, posteriors and comparisons.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value as Json, json};
use statrs::function::beta::ln_beta;
use whichone::learn::{CompareOptions, Data, Doubt, FitOptions, Method, Posterior, Summary, compare, fit};

use crate::models::program;

pub const SPEAKER: &str = include_str!("../../benches/speaker.model");

fn whole(model: &str, rows: &[Json], posterior: bool) -> (Summary, Option<Posterior>) {
    let options = FitOptions { posterior, ..FitOptions::default() };
    let fitted = fit(Data::Table(&program("", model).unwrap(), &rows.to_vec()), &options, &mut |_| {});
    let Method::Whole(summary, posterior) = fitted.unwrap_or_else(|error| panic!("{error}")).method else {
        panic!("not few")
    };
    (summary, posterior)
}

#[track_caller]
fn assert_near(got: f64, wanted: f64, tolerance: f64) {
    assert!((got - wanted).abs() < tolerance, "{got} is not {wanted}");
}

fn flips(heads: usize, tails: usize) -> Vec<Json> {
    Vec::from_iter((0..heads + tails).map(|row| json!({"heads": row < heads})))
}

fn coin(params: &str, chance: &str) -> String {
    format!(r#"{params} fit all {{ for row(R) {{ observe field(R, "heads") ~ flip({chance}). }} }}"#)
}

/// The speaker of `SPEAKER`, written out by hand.
fn trials(count: usize, [alpha, cost, lapse]: [f64; 3], seed: u64) -> Vec<Json> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let trial = |row: usize| {
        let heard = [[1.0 / 3.0, 0.5, 0.0, 0.0], [1.0 / 3.0, 0.5, 1.0, 0.0], [1.0 / 3.0, 0.0, 0.0, 1.0f64]][row % 3];
        let weights: [f64; 4] =
            std::array::from_fn(|word| heard[word].powf(alpha) * (-cost * f64::from(word > 1)).exp());
        let mut left = random.random::<f64>();
        let is_said = |word: &usize| {
            left -= (1.0 - lapse) * weights[*word] / weights.iter().sum::<f64>() + lapse / 4.0;
            left < 0.0
        };
        json!({"person": row / 30, "object": row % 3, "word": (0..3).find(is_said).unwrap_or(3)})
    };
    (0..count).map(trial).collect()
}

#[test]
fn intervals_cover_the_truth() {
    let (truth, mut covered, mut means) = ([2.0, 0.8, 0.15], [0; 3], [0.0; 3]);
    for seed in 0..100 {
        let (summary, _) = whole(SPEAKER, &trials(600, truth, seed), false);
        assert!(summary.has_converged);
        for (at, estimate) in summary.estimates.iter().enumerate() {
            covered[at] += usize::from(estimate.interval.is_ok_and(|[low, high]| low < truth[at] && truth[at] < high));
            means[at] += estimate.value / 100.0;
        }
    }
    assert!(covered.iter().all(|count| (90..=99).contains(count)), "{covered:?}");
    means.iter().zip(truth).for_each(|(mean, truth)| assert_near(*mean, truth, 0.06 * truth));
}

#[test]
fn it_agrees_with_scipy() {
    // The expected figures are from scipy.optimize.minimize, by Nelder-Mead, on these counts.
    let counts = [[31, 58, 6, 5], [14, 27, 55, 4], [20, 3, 7, 70]];
    let rows = (0..12).flat_map(|at| vec![json!({"object": at / 4, "word": at % 4}); counts[at / 4][at % 4]]);
    let (summary, _) = whole(SPEAKER, &Vec::from_iter(rows), false);
    for (estimate, wanted) in summary.estimates.iter().zip([1.795370, 0.424184, 0.199639]) {
        assert_near(estimate.value, wanted, 1e-5);
    }
    assert_near(summary.log_likelihood, -295.8363895, 1e-6);
    assert_near(summary.aic, 6.0 - 2.0 * summary.log_likelihood, 1e-9);
}

#[test]
fn a_proportion_has_its_logit_interval() {
    let (summary, _) = whole(&coin("param p = 0.5 in probability.", "p"), &flips(30, 70), false);
    let ends = [-1.0, 1.0].map(|side| 1.0 / (1.0 + (-(30f64 / 70.0).ln() - side * 1.959964 / 21f64.sqrt()).exp()));
    assert_near(summary.estimates[0].value, 0.3, 1e-7);
    summary.estimates[0].interval.unwrap().iter().zip(ends).for_each(|(got, wanted)| assert_near(*got, wanted, 1e-6));
}

#[test]
fn a_simplex_for_each_person() {
    let model = r#"param share[Person, Fruit] = 0.3 in simplex.
        fit all { for row(R) { observe field(R, "ate") ~ weighted(share[field(R, "who"), f] for f in 0..2). } }"#;
    let counts = [("ann", [10, 30, 60]), ("bo", [25, 20, 5])];
    let rows = counts
        .iter()
        .flat_map(|(who, all)| (0..3).flat_map(move |ate| vec![json!({"who": who, "ate": ate}); all[ate]]));
    let (summary, _) = whole(model, &Vec::from_iter(rows), false);
    assert_eq!((summary.estimates[5].name.as_str(), summary.has_converged), ("share[\"bo\",2]", true));
    summary
        .estimates
        .iter()
        .zip([0.1, 0.3, 0.6, 0.5, 0.4, 0.1])
        .for_each(|(got, wanted)| assert_near(got.value, wanted, 1e-6));
    assert_near(summary.aic, 8.0 - 2.0 * summary.log_likelihood, 1e-9);
    // The last share is not a free number, yet it has the interval of a proportion too.
    assert_near(
        summary.estimates[2].interval.unwrap()[0],
        1.0 / (1.0 + (1.959964 / 24f64.sqrt() - 1.5f64.ln()).exp()),
        1e-6,
    );
}

#[test]
fn it_says_what_the_data_cannot_tell() {
    let doubts = |params: &str, chance: &str, rows: Vec<Json>| {
        let (summary, _) = whole(&coin(params, chance), &rows, false);
        (Vec::from_iter(summary.estimates.iter().map(|estimate| estimate.interval.err())), summary.has_converged)
    };
    let lost = Some(Doubt::NotIdentified);
    assert_eq!(doubts("param a = 1. param b = 0.", "sigmoid(a + b)", flips(30, 70)), (vec![lost, lost], true));
    assert_eq!(doubts("param a = 1. param b = 2.", "sigmoid(a * b)", flips(30, 70)), (vec![lost, lost], true));
    assert_eq!(doubts("param a = 1. param b = 0.", "sigmoid(a + 0 * b)", flips(30, 70)), (vec![None, lost], true));
    assert_eq!(doubts("param a = 0.", "sigmoid(a)", flips(30, 0)), (vec![lost], true));
    assert_eq!(doubts("param p = 0.7 in 0.5..1.", "p", flips(30, 70)), (vec![Some(Doubt::AtBound)], true));
    assert!(!doubts("param p = 0.5.", "p", flips(30, 0)).1);
}

#[test]
fn the_scale_of_a_param_does_not_matter() {
    let model =
        r#"param mu = 0. param sd = 1 in positive. fit all { for row(R) { observe field(R, "x") ~ normal(mu, sd). } }"#;
    for unit in [1e-4, 1.0, 1e5] {
        let (summary, _) =
            whole(model, &Vec::from_iter((0..100).map(|row| json!({"x": unit * [4.0, 6.0][row % 2]}))), false);
        assert!(summary.has_converged, "{summary:?}");
        assert_near(summary.estimates[1].value / unit, 1.0, 1e-5);
        assert_near(summary.estimates[0].interval.unwrap()[1] / unit, 5.1959964, 1e-4);
    }
}

#[test]
fn a_hidden_choice_for_each_person_is_not_split_into_batches() {
    let model = r#"param keen = 0.4 in probability.
        fit all { for p in {P for field(_, "who", P)} {
          is_keen ~ flip(keen).
          for row(R) if field(R, "who") = p { observe field(R, "yes") ~ flip(if is_keen then 0.9 else 0.1). }
        } }"#;
    let (summary, _) =
        whole(model, &Vec::from_iter((0..400).map(|row| json!({"who": row % 4, "yes": row % 4 == 0}))), false);
    assert_near(summary.estimates[0].value, 0.25, 1e-6);
}

#[test]
fn posteriors_match_conjugate_ones() {
    let (_, posterior) = whole(&coin("param p = 0.5 in probability.", "p"), &flips(7, 0), true);
    let Posterior { marginals, log_marginal_likelihood } = posterior.unwrap();
    assert_near(log_marginal_likelihood, ln_beta(8.0, 1.0), 1e-5);
    assert_near(marginals[0].mean, 8.0 / 9.0, 1e-5);
    assert_near(marginals[0].interval[0], 0.025f64.powf(1.0 / 8.0), 1e-3);

    let two = "param p = 0.5 in 0..1. param mu ~ normal(0, 2).
        fit all { for i in 1..10 { observe i <= 3 ~ flip(p). } observe 3 ~ normal(mu, 1). }";
    let Posterior { marginals, log_marginal_likelihood } = whole(two, &flips(1, 0), true).1.unwrap();
    assert_near(log_marginal_likelihood, ln_beta(4.0, 8.0) - 0.9 - (5.0 * std::f64::consts::TAU).sqrt().ln(), 1e-5);
    assert_near(marginals[1].mean, 2.4, 1e-5);
}

#[test]
fn the_true_model_wins_on_held_out_people() {
    let rivals = r#"fit guessing { for row(R) { observe field(R, "word") ~ uniform(Word). } }"#;
    let (program, rows) = (program("", &format!("{SPEAKER}{rivals}")).unwrap(), trials(300, [2.0, 0.8, 0.15], 0));
    let options = CompareOptions { blocks: &[], by: Some("person"), folds: 5, seed: 0 };
    let comparison = compare(Data::Table(&program, &rows), &options, &|| {}).unwrap();
    let [best, worst] = &comparison.models[..] else { panic!("there are two") };
    assert_eq!((comparison.counts, &*best.name, best.difference), ([10, 300], "choices", 0.0));
    assert_near(worst.log_likelihood, -300.0 * 4f64.ln(), 1e-9);
    assert!(worst.interval[0] < worst.difference && worst.difference < worst.interval[1] && worst.interval[1] < 0.0);
    assert!(best.log_likelihood < whole(SPEAKER, &rows, false).0.log_likelihood, "held-out rows must not be fitted on");
}
