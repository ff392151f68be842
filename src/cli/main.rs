//! The `whichone` command: a thin user of the library.

mod bout;
mod cases;
mod check;
mod compare;
mod eval;
mod files;
mod fit;
mod fit_report;
mod graph;
mod lines;
mod log;
mod new;
mod pick;
mod picture;
mod play;
mod plot;
mod repl;
mod results;
mod rounds;
mod run;
mod serve;
mod test;
mod tidy;
mod train;
mod transcript;
mod views;
mod watch;
mod web;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// A turn makes thousands of small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Works out what a person means, and asks the right question when unsure.
#[derive(Parser)]
#[command(version)]
enum Command {
    Pick(pick::Pick),
    Play(play::Play),
    Repl(repl::Repl),
    Run(run::Run),
    New(new::New),
    Check(check::Check),
    Test(test::Test),
    Fit(fit::Fit),
    Train(train::Train),
    Eval(eval::Eval),
    Serve(serve::Serve),
    Web(web::Web),
}

/// Why a command stopped early.
enum Failure {
    /// Something for the user to mend.
    Problem(whichone::Error),
    /// The terminal or a pipe failed.
    Stream(io::Error),
}

type Outcome<T = ()> = Result<T, Failure>;

impl From<whichone::Error> for Failure {
    fn from(error: whichone::Error) -> Failure {
        Failure::Problem(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Stream(error)
    }
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Pick(command) => command.run(),
        Command::Play(command) => command.run(),
        Command::Repl(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Fit(command) => command.run(),
        Command::Train(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Web(command) => command.run(),
    };
    let message = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        // Whoever was reading has seen enough.
        Err(Failure::Stream(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Stream(error)) => format!("error: {error}"),
        Err(Failure::Problem(error)) => error.to_string(),
    };
    // There is nowhere left to report a failure to report.
    let _ = writeln!(io::stderr(), "{message}");
    ExitCode::FAILURE
}
