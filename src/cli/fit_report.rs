//! What `whichone fit` prints and draws.

use serde_json::json;
use whichone::learn::{Doubt, Estimated, Marginal, Posterior, Round, Summary};
use whichone::program::{StoredParam, StoredParams};

use crate::plot::{Chart, Mark, Series};
use crate::tidy::{Row, row};
use crate::views::{self, short};

pub fn describe(Round { number, training, held_out }: Round) -> String {
    let held_out = held_out.map_or(String::new(), |score| format!(", {score:.4} held out"));
    format!("round {number}: log-likelihood {training:.4} a case{held_out}")
}

/// What was learned by passes: each param's value, or its size.
pub fn sizes(params: &StoredParams) -> (String, Vec<Row>) {
    let one = |(name, param): (&String, &StoredParam)| {
        let size = format!("{} × {} numbers", param.rows.len(), param.columns.len());
        (vec![name.clone(), param.value.map_or(size, short)], row(json!({"param": name, "estimate": param.value})))
    };
    let (lines, rows): (Vec<_>, _) = params.params.iter().map(one).unzip();
    (views::aligned(&lines), rows)
}

fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::AtBound => "at its bound",
        Doubt::NotIdentified => "not identified",
    }
}

fn span([low, high]: [f64; 2]) -> String {
    format!("{} to {}", short(low), short(high))
}

pub fn estimates(Summary { estimates, log_likelihood, aic, .. }: &Summary, cases: usize) -> String {
    let line = |Estimated { name, value, interval }: &Estimated| {
        vec![name.clone(), short(*value), interval.map_or_else(|why| doubt(why).into(), span)]
    };
    let header = ["param", "estimate", "95% interval"].map(String::from).to_vec();
    let table = views::aligned(&Vec::from_iter([header].into_iter().chain(estimates.iter().map(line))));
    format!("{table}{cases} cases; log-likelihood {log_likelihood:.4}, AIC {aic:.4}\n")
}

pub fn marginals(Posterior { marginals, log_marginal_likelihood }: &Posterior) -> String {
    let line = |Marginal { name, mean, interval, .. }: &Marginal| vec![name.clone(), short(*mean), span(*interval)];
    let header = ["param", "posterior mean", "95% credible interval"].map(String::from).to_vec();
    let table = views::aligned(&Vec::from_iter([header].into_iter().chain(marginals.iter().map(line))));
    format!("{table}log marginal likelihood {log_marginal_likelihood:.4}\n")
}

pub fn tidy(summary: &Summary, posterior: Option<&Posterior>) -> Vec<Row> {
    let one = |(nth, Estimated { name, value, interval }): (usize, &Estimated)| {
        let mut cells = row(json!({
            "param": name, "estimate": value, "low": interval.ok().map(|ends| ends[0]), "high": interval.ok().map(|ends| ends[1]),
            "doubt": interval.err().map(doubt),
            "log_likelihood": summary.log_likelihood, "aic": summary.aic, "converged": summary.has_converged,
        }));
        if let Some(Posterior { marginals, log_marginal_likelihood }) = posterior {
            let Marginal { mean, interval: [low, high], .. } = marginals[nth];
            cells.extend(row(json!({
                "posterior_mean": mean, "posterior_low": low, "posterior_high": high,
                "log_marginal_likelihood": log_marginal_likelihood,
            })));
        }
        cells
    };
    summary.estimates.iter().enumerate().map(one).collect()
}

pub fn chart(Marginal { name, density, .. }: &Marginal) -> String {
    let series = vec![Series {
        name: String::new(),
        mark: Mark::Line,
        points: density.iter().map(|point| (*point).into()).collect(),
    }];
    Chart { title: &format!("Posterior of {name}"), x_label: name, y_label: "density", series, categories: &[] }.svg()
}
