//! `whichone fit`.

use std::io::{self, Write};
use std::path::PathBuf;

use whichone::learn::{Data, FitOptions, Fitted, Progress, Round, fit};
use whichone::program::{Program, StoredParams};
use whichone::term::{Diagnostic, Error, Result};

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
    /// The most passes over the data; the learning rate falls to zero over them
    #[arg(long, default_value_t = FitOptions::default().rounds)]
    rounds: usize,
    /// The rows or episodes in one step
    #[arg(long, default_value_t = FitOptions::default().batch)]
    batch: usize,
    /// The learning rate at the start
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
        let is_file = |name: &String| name.ends_with(".model") || name.ends_with(".rules");
        let (out, mut stored, fitted);
        match (&self.program[..], &self.data, &self.episodes) {
            ([name], data, episodes) if !is_file(name) => {
                let domain = files::load_domain(name)?;
                (out, stored) = self.destination(domain.program(), files::is_folder(name))?;
                fitted = match (data, episodes) {
                    (Some(path), _) => self.fit(Data::Table(domain.program(), &files::read_table(path)?)),
                    (_, path) => self.fit(Data::Episodes(
                        &domain,
                        &files::read_episodes(path.as_ref().expect("clap requires one"))?,
                    )),
                }?;
            }
            (paths, Some(path), _) => {
                let program = Program::load(paths, &Program::table_inputs(), &|path| files::read_text(path.as_ref()))?;
                (out, stored) = self.destination(&program, true)?;
                fitted = self.fit(Data::Table(&program, &files::read_table(path)?))?;
            }
            _ => {
                return Err(
                    Error::new("bad_request", "episodes need a domain to read them: name one, or its folder").into()
                );
            }
        }
        let Fitted { mut params, best, cases: [learned_from, held_out] } = fitted;
        params.round(self.digits.into());
        stored.params.extend(params.params.clone());
        stored.credit = self.credit.or(stored.credit);
        files::write(&out, &stored.to_string())?;

        let mut report = io::stdout().lock();
        for (name, param) in &params.params {
            match param.value {
                Some(value) => writeln!(report, "{name} = {value}")?,
                None => writeln!(report, "{name}: {} × {} numbers", param.rows.len(), param.columns.len())?,
            }
        }
        writeln!(report, "learned from {learned_from} cases, with {held_out} held out; kept {}", describe(best))?;
        Ok(writeln!(report, "wrote {}", out.display())?)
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
        let Fit { rounds, batch, rate, held_out, min_count, resume, seed, .. } = *self;
        let options = FitOptions { block: self.block.clone(), rounds, batch, rate, held_out, min_count, resume, seed };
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

fn describe(Round { number, training, held_out }: Round) -> String {
    let held_out = held_out.map_or(String::new(), |score| format!(", {score:.4} held out"));
    format!("round {number}: log-likelihood {training:.4} a case{held_out}")
}
