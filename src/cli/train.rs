//! `whichone train`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use whichone::dialogue::StoredPolicies;
use whichone::learn::{Iteration, TrainOptions, Trained, train};
use whichone::{Diagnostic, Error, Result};

use crate::plot::{Chart, Mark, Series};
use crate::rounds::Rounds;
use crate::{Outcome, files, plot, views};

/// Learn a policy by playing against the domain's simulated partner
#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    rounds: Rounds,
    /// Which to train; may be repeated [default: every learned policy]
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// Where to write, keeping the other policies [default: the folder's models/*.policy.json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw each policy's first choices, loss and reward as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// How much a reward counts for each choice before it
    #[arg(long, default_value_t = TrainOptions::default().discount, value_parser = between(0.0, 1.0))]
    discount: f64,
    /// The chance that a round goes on by a random action, and not by the best so far
    #[arg(long, default_value_t = TrainOptions::default().exploration, value_parser = between(0.0, 1.0))]
    exploration: f64,
    /// The tries of a question in one state after which it is tried less and less often
    #[arg(long, default_value_t = TrainOptions::default().enough, value_parser = between(1.0, 1e9))]
    enough: f64,
    /// How many tries' worth of evidence pulls each knot towards a plane
    #[arg(long, default_value_t = TrainOptions::default().smoothing, value_parser = between(0.0, 1e9))]
    smoothing: f64,
    /// The most iterations
    #[arg(long, default_value_t = TrainOptions::default().iterations)]
    iterations: usize,
}

impl Train {
    pub fn run(self) -> Outcome {
        let loaded = self.rounds.load()?;
        let Train { discount, exploration, enough, smoothing, iterations, .. } = self;
        let (simulation, options) =
            (self.rounds.simulation(&loaded), TrainOptions { discount, exploration, enough, smoothing, iterations });
        let all = loaded.domain.learned_policies().map(String::from);
        let names = if self.policy.is_empty() { all.collect() } else { self.policy.clone() };
        if names.is_empty() {
            let problem = Diagnostic::new("untrained", format!("{} has no policy to learn", self.rounds.domain));
            return Err(Error::from(problem.hint("declare one with policy_action(Policy, Action)")).into());
        }
        let (out, mut stored) = self.destination(loaded.domain.stored_policies())?;
        for name in names.iter().map(|name| name.replace('_', "-")) {
            let trained =
                views::with_progress(&name, simulation.rounds, |tick| train(&simulation, &name, &options, tick))?;
            let Trained { states, tries, iterations, settled, .. } = &trained;
            let (count, expected) = (iterations.len(), iterations[iterations.len() - 1].expected_reward);
            let ending = if *settled { "settled" } else { "had not settled" };
            writeln!(
                io::stdout(),
                "{name}: {tries} tries in {states} states; {ending} after {count} iterations; expects {expected:.3} a round"
            )?;
            if let Some(folder) = &self.plots {
                draw(folder, &name, &trained)?;
            }
            stored.policies.insert(name, trained.function);
        }
        stored.policies.retain(|name, _| loaded.domain.learned_policies().any(|learned| learned == name));
        stored.policies.sort_keys();
        files::write(&out, &stored.to_string())?;
        Ok(writeln!(io::stdout(), "wrote {}", out.display())?)
    }

    /// Where the result goes, and the policies to keep. Both are settled before the work begins.
    fn destination(&self, in_domain: &StoredPolicies) -> Result<(PathBuf, StoredPolicies)> {
        let models = Path::new(&self.rounds.domain).join("models");
        let out = match &self.out {
            Some(out) => out.clone(),
            None if files::is_folder(&self.rounds.domain) => {
                // Of several files, the last in order overrides the others.
                let existing =
                    files::under(&models)?.into_iter().rfind(|path| path.to_string_lossy().ends_with(".policy.json"));
                existing.unwrap_or(models.join("learned.policy.json"))
            }
            None => {
                let problem = Diagnostic::new("bad_request", "a built-in domain's policies cannot be changed in place");
                return Err(problem
                    .hint("give --out FILE, or train a copy made by `whichone new DIR --from NAME`")
                    .into());
            }
        };
        match files::read_text(&out) {
            Ok(text) if !text.is_empty() => Ok((out.clone(), StoredPolicies::parse(&out.to_string_lossy(), &text)?)),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(files::cannot("read", &out)(cause)),
            _ => Ok((out, in_domain.clone())),
        }
    }
}

fn between(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or(format!("expected a number from {least} to {most}"))
    }
}

fn draw(folder: &Path, name: &str, trained: &Trained) -> Result<()> {
    let curve = |file: &str, y_label: &str, read: fn(&Iteration) -> f64| {
        let points = (1..).zip(&trained.iterations).map(|(at, iteration)| (f64::from(at), read(iteration)).into());
        let series = vec![Series { name: String::new(), mark: Mark::Line, points: points.collect() }];
        let chart =
            Chart { title: &format!("Training {name}"), x_label: "iteration", y_label, series, categories: &[] };
        files::write(&folder.join(format!("{name}-{file}.svg")), &chart.svg())
    };
    curve("loss", "Bellman error", |iteration| iteration.loss)?;
    curve("reward", "expected reward", |iteration| iteration.expected_reward)?;

    // Each spot of the simplex shows its commonest first choice. Items are alike, so it is mirrored six ways.
    let mut votes = BTreeMap::<[usize; 3], Vec<usize>>::new();
    for (belief, action) in &trained.first_choices {
        let [first, second] = [belief.iter().take(1), belief.iter().take(2)]
            .map(|likeliest| (likeliest.sum::<f64>().min(1.0) * plot::SIMPLEX_STEPS as f64).round() as usize);
        let mut spot = [first, second - first, plot::SIMPLEX_STEPS - second];
        spot.sort_unstable();
        votes.entry(spot).or_insert(vec![0; trained.function.weights.len()])[*action] += 1;
    }
    let spots = votes.iter().flat_map(|(&[a, b, c], votes)| {
        let winner = (0..votes.len()).max_by_key(|action| votes[*action]).unwrap_or(0);
        BTreeSet::from([[a, b, c], [a, c, b], [b, a, c], [b, c, a], [c, a, b], [c, b, a]])
            .into_iter()
            .map(move |spot| (spot, winner))
    });
    let (title, actions) =
        (format!("The first choice of {name}"), Vec::from_iter(trained.function.weights.keys().cloned()));
    files::write(&folder.join(format!("{name}-simplex.svg")), &plot::simplex(&title, &actions, &Vec::from_iter(spots)))
}
