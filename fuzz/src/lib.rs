//! What the targets share. Any input may be refused, but none may panic, hang or exhaust memory.

use whichone::program::Limits;
use whichone::{Program, Result, World};

/// Wording an error must not fail either.
pub fn survive<T>(result: Result<T>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}

/// Loads a file and derives what it shows. Its last line is also tried as a query and as the host's facts.
pub fn run(name: &str, text: &str) {
    let Some(program) = survive(Program::from_text(name, text)) else { return };
    let mut world = World::new(&program);
    // Small limits keep runaway programs from using up the time.
    world.limit(Limits { facts: 2000, steps: 20_000, rounds: 200, ..Limits::TURN });
    for relation in program.shown().into_iter().chain(program.queries().map(|query| query.relation)) {
        survive(world.facts(relation));
    }
    let last = text.lines().last().unwrap_or_default().trim_start_matches('%');
    survive(world.query(last));
    survive(world.why(last));
    survive(world.add_facts("facts", last));
}
