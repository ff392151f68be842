//! Each model of examples/gallery, against an answer worked out by hand or by plain arrays.

use statrs::distribution::{ContinuousCDF, Normal};
use whichone::program::{Loader, World};

/// Checks the one number that a query over a gallery model finds.
#[track_caller]
fn check(model: &str, query: &str, wanted: f64) {
    let program = Loader::default().program(&[format!("examples/gallery/{model}.model")]);
    let got = World::new(&program.unwrap()).query(query).unwrap().rows[0][0].as_number().unwrap();
    assert!((got - wanted).abs() < 1e-9, "{model}: {query} gives {got}, not {wanted}");
}

fn normalised<const N: usize>(weights: [f64; N]) -> [f64; N] {
    let total: f64 = weights.iter().sum();
    weights.map(|weight| if weight == 0.0 { 0.0 } else { weight / total })
}

fn table<const N: usize>(weight: impl FnMut(usize) -> f64) -> [f64; N] {
    normalised(std::array::from_fn(weight))
}

#[test]
fn reference_game() {
    // The square is called blue half the time, and the circle a third.
    check("reference_game", "heard(blue, blue_square, P)", 0.5 / (0.5 + 1.0 / 3.0));
}

#[test]
fn monty_hall() {
    check("monty_hall", "prize(2, P)", 2.0 / 3.0);
}

#[test]
fn scalar_implicature() {
    let prior = [0.064, 0.288, 0.432, 0.216];
    // Having seen all three: "some" against silence, and for three also against "all".
    let some = 1.0 / (1.0 - prior[0]) / (1.0 - prior[0]);
    let says_some = [0.0, some / (some + 1.0), some / (some + 1.0), some / (some + 1.0 + 1.0 / prior[3] / prior[3])];
    check("scalar_implicature", "heard_some(3, 3, P)", table::<4>(|red| prior[red] * says_some[red])[3]);
    // Having seen one, "some" tells only that it was red.
    check("scalar_implicature", "heard_some(1, 3, P)", 0.36);
}

#[test]
fn hyperbole() {
    let (price, annoyed) = ([0.9, 0.09, 0.01], [0.3, 0.8, 0.99]);
    let by_feeling = [normalised(annoyed.map(|p| 1.0 - p))[2], normalised(annoyed)[2]];
    let weight = |at: usize| {
        let (own, is_annoyed) = (at / 2, at % 2);
        price[own] * [1.0 - annoyed[own], annoyed[own]][is_annoyed] * (f64::from(own == 2) + by_feeling[is_annoyed])
    };
    check("hyperbole", "heard((50, true), P)", table::<6>(weight)[1]);
}

#[test]
fn politeness() {
    let literal: [[f64; 5]; 5] =
        std::array::from_fn(|word| table(|hearts| (-(hearts.abs_diff(word).pow(2) as f64)).exp()));
    let kindness = literal.map(|row| (1..).zip(row).map(|(hearts, p)| f64::from(hearts) * p).sum::<f64>());
    let honesty = |step: usize| (step as f64 + 0.5) / 20.0;
    let amazing = |h: f64| table::<5>(|word| (3.0 * (h * literal[word][0].ln() + (1.0 - h) * kindness[word])).exp())[4];
    let posterior = table::<20>(|step| amazing(honesty(step)));
    check("politeness", "flatterer_honesty(X)", (0..20).map(|step| posterior[step] * honesty(step)).sum());
}

#[test]
fn lexical_uncertainty() {
    let (prior, costs, senses) = ([2.0 / 3.0, 1.0 / 3.0], [1.0f64, 2.0, 5.0], [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
    let speak =
        |heard: [[f64; 2]; 3], meaning: usize| table::<3>(|word| (heard[word][meaning] / costs[word].exp()).powi(4));
    let literal = |sense: usize| table::<2>(|meaning| prior[meaning] * senses[sense][meaning]);
    let lexicons = || (0..9).map(|both| [literal(both / 3), literal(both % 3), prior]);
    let mut heard: [[f64; 2]; 3] = std::array::from_fn(|word| {
        table(|meaning| prior[meaning] * lexicons().map(|all| speak(all, meaning)[word]).sum::<f64>())
    });
    for _ in 1..6 {
        heard = std::array::from_fn(|word| table(|meaning| prior[meaning] * speak(heard, meaning)[word]));
    }
    assert!(heard[0][1] < 0.1 && heard[1][1] > 0.9, "{heard:?}");
    check("lexical_uncertainty", "rare_meaning(costly, 6, P)", heard[1][1]);
}

#[test]
fn vague_adjective() {
    let heights: [f64; 100] = std::array::from_fn(|at| Normal::standard().inverse_cdf((at as f64 + 0.5) / 100.0));
    let (mut total, mut sum) = (0.0, 0.0);
    for threshold in (0..60).map(|at| -3.0 + (f64::from(at) + 0.5) / 10.0) {
        let taller = Vec::from_iter(heights.into_iter().filter(|height| *height > threshold));
        let odds = (100.0 / taller.len() as f64 / 1f64.exp()).powi(4);
        for height in taller {
            (total, sum) = (total + odds / (1.0 + odds), sum + height * odds / (1.0 + odds));
        }
    }
    check("vague_adjective", "mean_height(X)", sum / total);
}

#[test]
fn asia() {
    let weight = |bits: usize| {
        let [smoker, tuberculosis, cancer, bronchitis] = [0, 1, 2, 3].map(|at| bits >> at & 1);
        let chance = |is: usize, p: f64| [1.0 - p, p][is];
        chance(tuberculosis, 0.05)
            * chance(cancer, [0.01, 0.1][smoker])
            * chance(bronchitis, [0.3, 0.6][smoker])
            * [[0.1, 0.8], [0.7, 0.9]][tuberculosis | cancer][bronchitis]
    };
    for (query, bit) in [("has_tuberculosis(P)", 2), ("has_cancer(P)", 4), ("has_bronchitis(P)", 8)] {
        check(
            "asia",
            query,
            table::<16>(weight).iter().enumerate().filter(|(bits, _)| bits & bit > 0).map(|(_, p)| p).sum(),
        );
    }
}
