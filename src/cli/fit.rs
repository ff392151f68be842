//! `whichone fit`.

use std::io::{self, Write};
use std::path::PathBuf;

use whichone::learn::{Data, FitOptions, Fitted, Method, Progress, fit};
use whichone::program::{Program, StoredParams};
use whichone::{Diagnostic, Result};

use crate::cases::{Cases, is_file};
use crate::fit_report::{chart, describe, estimates, marginals, sizes, tidy};
use crate::tidy::Format;
use crate::{Outcome, files, views};

/// Learn a model's params from a table or from episodes
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("cases").required(true).args(["data", "episodes"]))]
pub struct Fit {
    /// A domain; or, with --data, files that end in .rules or .model
    #[arg(required = true, value_name = "DOMAIN or FILE")]
    program: Vec<String>,
    /// A table (CSV, TSV, JSON or JSON Lines), given as row/1, field/3 and column/2
    #[arg(long, value_name = "TABLE")]
    data: Option<PathBuf>,
    /// Conversations, as `serve --log` writes them
    #[arg(long, value_name = "FILE")]
    episodes: Option<PathBuf>,
    /// The `fit` block to use, if there are several
    #[arg(long, value_name = "NAME")]
    block: Option<String>,
    /// Where to write, keeping the file's other params [default: beside the model file with the block]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// For one or two params, also give the whole posterior and the marginal likelihood
    #[arg(long, conflicts_with = "rounds")]
    posterior: bool,
    /// Draw each posterior as an SVG file in this folder
    #[arg(long, value_name = "DIR", requires = "posterior")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    /// Fit by at most this many passes over batches [default: to convergence if the params are few, else 20]
    #[arg(long)]
    rounds: Option<usize>,
    /// The rows or episodes in one step
    #[arg(long, default_value_t = FitOptions::default().batch)]
    batch: usize,
    /// The learning rate at the start; it falls to zero over the passes
    #[arg(long, default_value_t = FitOptions::default().rate)]
    rate: f64,
    /// The share kept aside to say when to stop; 0 learns from everything, for all the rounds
    #[arg(long, value_name = "SHARE", default_value_t = FitOptions::default().held_out)]
    held_out: f64,
    /// Give no value to a key that fewer episodes, or batches of rows, than this read
    #[arg(long, value_name = "N", default_value_t = FitOptions::default().min_count)]
    min_count: usize,
    /// Start from the present params and keep their keys, instead of starting afresh
    #[arg(long)]
    resume: bool,
    /// The significant digits to write
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u8).range(1..=17))]
    digits: u8,
    /// Whose data this is, to be kept in the file
    #[arg(long, value_name = "TEXT")]
    credit: Option<String>,
    /// For the order of the cases and for random starting values
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Fit {
    pub fn run(self) -> Outcome {
        let cases = Cases::load(&self.program, self.data.as_deref(), self.episodes.as_deref())?;
        let is_on_disk = is_file(&self.program[0]) || files::is_folder(&self.program[0]);
        let (out, mut stored) = self.destination(cases.data().program(), is_on_disk)?;
        let Fitted { mut params, method, cases: [learned_from, held_out], gaps } = self.fit(cases.data())?;
        views::report_gaps(&gaps);
        params.round(self.digits.into());
        stored.params.extend(params.params.clone());
        stored.credit = self.credit.clone().or(stored.credit);
        files::write(&out, &stored.to_string())?;

        let (report, rows) = match &method {
            Method::Passes(best) => {
                let (report, rows) = sizes(&params);
                (format!("{report}{learned_from} cases, and {held_out} held out; kept {}\n", describe(*best)), rows)
            }
            Method::Whole(summary, posterior) => {
                if !summary.has_converged {
                    writeln!(
                        io::stderr(),
                        "warning: the fit did not converge; try bounds, a prior or other starting values"
                    )?;
                }
                for (folder, marginal) in self
                    .plots
                    .iter()
                    .zip(posterior)
                    .flat_map(|(to, all)| all.marginals.iter().map(move |one| (to, one)))
                {
                    files::write(&folder.join(format!("{}.svg", marginal.name)), &chart(marginal))?;
                }
                (
                    estimates(summary, learned_from) + &posterior.as_ref().map_or(String::new(), marginals),
                    tidy(summary, posterior.as_ref()),
                )
            }
        };
        let report = self.format.write(&rows).unwrap_or_else(|| format!("{report}wrote {}\n", out.display()));
        Ok(write!(anstream::stdout(), "{report}")?)
    }

    /// Where the result goes, and what is there already. Both are settled before the work begins.
    fn destination(&self, program: &Program, is_on_disk: bool) -> Result<(PathBuf, StoredParams)> {
        let beside = program.params_file(self.block.as_deref())?;
        let Some(out) = self.out.clone().or(is_on_disk.then(|| beside.into())) else {
            let problem = Diagnostic::new("bad_request", "a built-in domain's params cannot be changed in place");
            return Err(problem.hint("give --out FILE, or fit a copy made by `whichone new DIR --from NAME`").into());
        };
        match files::read_text(&out) {
            Ok(text) if !text.is_empty() => Ok((out.clone(), StoredParams::parse(&out.to_string_lossy(), &text)?)),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(files::cannot("read", &out)(cause)),
            _ => Ok((out, StoredParams::default())),
        }
    }

    fn fit(&self, data: Data) -> Result<Fitted> {
        let Fit { rounds, batch, rate, held_out, min_count, resume, posterior, seed, .. } = *self;
        let options =
            FitOptions { block: self.block.clone(), rounds, batch, rate, held_out, min_count, resume, posterior, seed };
        let bar = views::progress_bar("reading the data", 1);
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
        let fitted = fit(data, &options, &mut |progress| match progress {
            Progress::Stepped(steps, most) => {
                if steps == 1 {
                    bar.set_length(most as u64);
                    bar.set_message("");
                }
                bar.inc(1);
            }
            // The report of progress is not worth failing for.
            Progress::Finished(round) => bar.suspend(|| _ = writeln!(io::stderr(), "{}", describe(round))),
        });
        bar.finish_and_clear();
        fitted
    }
}
