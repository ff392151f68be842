//! The `whichone` command: a thin user of the library.

mod files;
mod run;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Works out what a person means, and asks the right question when unsure.
#[derive(Parser)]
#[command(version)]
enum Command {
    Run(run::Run),
}

/// Why a command stopped early.
enum Failure {
    /// Something for the user to mend.
    Problem(whichone::term::Error),
    /// The terminal or a pipe failed.
    Stream(io::Error),
}

type Outcome<T = ()> = Result<T, Failure>;

impl From<whichone::term::Error> for Failure {
    fn from(error: whichone::term::Error) -> Failure {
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
        Command::Run(command) => command.run(),
    };
    match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        // Whoever was reading has seen enough.
        Err(Failure::Stream(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Stream(error)) => eprintln!("error: {error}"),
        Err(Failure::Problem(error)) => eprintln!("{error}"),
    }
    ExitCode::FAILURE
}
