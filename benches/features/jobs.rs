//! The jobs. Each writes its inputs to the current folder, and then measures its work on them.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;
use whichone::program::{Program, Sheet, World};
use whichone::{Domain, Table};

use crate::inputs::{CYCLE, DOMAINS, Line, PLACE_COLUMNS, Talker, csv, place, scatter};
use crate::{Cost, Result, measure};

/// How many conversations of ten turns each interface holds.
const CONVERSATIONS: usize = 10;

pub struct Job {
    pub title: String,
    pub size: usize,
    pub run: Box<dyn Fn(usize) -> Result<Cost>>,
}

fn job(title: impl Into<String>, size: usize, run: impl Fn(usize) -> Result<Cost> + 'static) -> Job {
    Job { title: title.into(), size, run: Box::new(run) }
}

pub fn all() -> Vec<Job> {
    let mut jobs = vec![];
    type Interface = fn(&'static str, usize) -> Result<Cost>;
    for (interface, talk) in [("library", in_library as Interface), ("`serve`", served), ("REPL", typed)] {
        for (domain, items) in DOMAINS {
            let (most, note) = if domain == "dots" { (40, ", 40 at most") } else { (usize::MAX, "") };
            let title = format!("{interface}: 100 turns of `{domain}`, N items{note}");
            jobs.push(job(title, items, move |items| talk(domain, items.min(most))));
        }
    }
    jobs.extend([
        job("library: 100 turns of `colors` in a crowd of N", 50, |items| in_library("colors", items)),
        job("library: `pick` reads and indexes N rows", 42_000, |rows| measure(|| places(rows).map(drop))),
        job("library: `pick` finds \"the highest latitude\" in N rows", 42_000, |rows| {
            reply("the highest latitude", rows)
        }),
        job("library: `pick` finds \"latitude over 49\" in N rows", 42_000, |rows| reply("latitude over 49", rows)),
        job("library: `pick` adds an item to N", 4200, |rows| {
            let mut session = places(rows)?.start()?;
            measure(|| Ok(session.change_items(&[json!({ "city": "Newtown" })], &[0]).map(drop)?))
        }),
        job("library: undo after N turns of `colors`", 20, |turns| {
            let mut talker = Talker::new("colors", 3);
            let mut session = Domain::builtin("colors")?.with_items(talker.items())?.start()?;
            talker.conversation(turns).iter().try_for_each(|line| line.tell(&mut session))?;
            measure(|| Ok(session.undo().map(drop)?))
        }),
        job("library: a model's posterior over N items", 100_000, |items| {
            let model = format!("query best = top(10, softmax(sin(x) for x in 1..{items})).");
            measure(|| Ok(World::new(&Program::from_text("best.model", &model)?).prepare("best")?.run()?))
        }),
        job("`serve`: N sessions of `colors` open at once, with a log", 200, open_sessions),
        job("REPL: 10 reloads of `colors` after N turns", 10, |turns| {
            whichone("new copy --from colors", "")?;
            let lines = String::from_iter(Talker::new("colors", 3).conversation(turns).iter().map(Line::typed));
            whichone("repl copy", &(lines + &":reload\n".repeat(10)))
        }),
        job("REPL: a query and `:why`, over N edges", 20_000, |edges| {
            whichone(&format!("repl {}", graph(edges)?), "? reach(X), X < 100\n:why reach(_)\n")
        }),
        job("`pick`: one row of N", 42_000, |rows| {
            fs::write("places.csv", csv(PLACE_COLUMNS, (0..rows).map(|row| place(row, rows))))?;
            whichone(&format!("pick places.csv {}", place(7, rows)[..2].join(" ")), "")
        }),
        job("`run`: recursion, negation and counting, over N edges", 100_000, |edges| {
            whichone(&format!("run {}", graph(edges)?), "")
        }),
        job("`run`: a hidden Markov model of N steps", 1000, |steps| {
            fs::write("hmm.model", format!("let steps = {steps}.\n{}", include_str!("../peers/hmm.model")))?;
            whichone("run hmm.model", "")
        }),
        job("`run`: a sweep over N values, as CSV", 100, |values| {
            fs::write("sweep.model", include_str!("../../examples/gallery/vague_adjective.model"))?;
            whichone(&format!("run sweep.model --set alpha=1..5:{values} --csv"), "")
        }),
        job("`fit`: three params with intervals, on N trials", 10_000, |rows| on_trials("fit", rows)),
        job("`fit`: the meanings of `colors`, a round on N episodes", 100, |rounds| {
            whichone(
                &format!("eval colors --policy careful --partner person --rounds {rounds} --log games.jsonl"),
                "",
            )?;
            whichone("fit colors --block phrases --episodes games.jsonl --rounds 1 --batch 16 --out params.json", "")
        }),
        job("`eval`: five folds of N trials", 10_000, |rows| on_trials("eval --by person", rows)),
        job("`eval`: N rounds of `colors`", 200, |rounds| play("eval colors --policy careful", rounds)),
        job("`eval`: N rounds of `pick`", 200, |rounds| play("eval pick --policy learned --items places.csv", rounds)),
        job("`eval`: N games of `dots` with itself", 30, |rounds| {
            play("eval dots --policy geometric --self-play", rounds)
        }),
        job("`train`: N rounds of `colors`", 200, |rounds| play("train colors --policy careful --out q.json", rounds)),
        job("`train`: N rounds of `pick`", 200, |rounds| play("train pick --items places.csv --out q.json", rounds)),
    ]);
    jobs
}

/// Runs the command, with this on its standard input.
fn whichone(arguments: &str, input: &str) -> Result<Cost> {
    fs::write("input", input)?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_whichone"));
    command.args(arguments.split(' ')).stdin(File::open("input")?);
    command.stdout(File::create("output")?).stderr(File::create("errors")?);
    let mut succeeded = false;
    let cost = measure(|| Ok(command.status().map(|status| succeeded = status.success())?))?;
    // `serve` and the REPL go on after an error.
    let [output, errors] = [fs::read_to_string("output")?, fs::read_to_string("errors")?];
    let refusal =
        output.lines().chain(errors.lines()).find(|line| line.starts_with("error") || line.starts_with("{\"error"));
    if succeeded && refusal.is_none() { Ok(cost) } else { Err(format!("{arguments}: {refusal:?} {errors}").into()) }
}

/// Loading the domain and indexing the items are left out.
fn in_library(domain: &'static str, items: usize) -> Result<Cost> {
    let mut talker = Talker::new(domain, items);
    let table = Domain::builtin(domain)?.with_items(talker.items())?;
    let converse = |_| {
        let mut session = table.start()?;
        talker.conversation(CYCLE).iter().try_for_each(|line| line.tell(&mut session))
    };
    measure(|| (0..CONVERSATIONS).try_for_each(converse))
}

fn talker_with_file(domain: &'static str, items: usize) -> Result<Talker> {
    let mut talker = Talker::new(domain, items);
    fs::write("items.json", json!(talker.items()).to_string())?;
    Ok(talker)
}

fn served(domain: &'static str, items: usize) -> Result<Cost> {
    let (mut talker, mut requests) = (talker_with_file(domain, items)?, String::new());
    for _ in 0..CONVERSATIONS {
        requests += "{\"op\":\"start\",\"session\":\"a\"}\n";
        requests.extend(talker.conversation(CYCLE).iter().map(|line| format!("{}\n", line.request("a"))));
        requests += "{\"op\":\"end\",\"session\":\"a\"}\n";
    }
    whichone(&format!("serve {domain} --items items.json"), &requests)
}

fn typed(domain: &'static str, items: usize) -> Result<Cost> {
    let mut talker = talker_with_file(domain, items)?;
    let mut conversation = || String::from_iter(talker.conversation(CYCLE).iter().map(Line::typed));
    let lines = String::from_iter((0..CONVERSATIONS).map(|_| format!(":start\n{}:belief\n:tree\n", conversation())));
    whichone(&format!("repl {domain} --items items.json"), &lines)
}

fn open_sessions(sessions: usize) -> Result<Cost> {
    let (mut talker, mut stages) = (Talker::new("colors", 3), [const { String::new() }; 4]);
    for session in (0..sessions).map(|number| number.to_string()) {
        let (start, lines) =
            (json!({ "op": "start", "session": session, "items": talker.items() }), talker.conversation(2));
        let end = json!({ "op": "end", "session": session });
        let requests = [start, lines[0].request(&session), lines[1].request(&session), end];
        stages.iter_mut().zip(requests).for_each(|(stage, request)| *stage += &format!("{request}\n"));
    }
    whichone("serve colors --log games.jsonl", &stages.concat())
}

fn places(rows: usize) -> Result<Table> {
    let text = csv(PLACE_COLUMNS, (0..rows).map(|row| place(row, rows)));
    Ok(Domain::builtin("pick")?.with_rows(&Sheet::read("places.csv", text.as_bytes())?)?)
}

fn reply(text: &str, rows: usize) -> Result<Cost> {
    let mut session = places(rows)?.start()?;
    measure(|| [Line::Hear(text.into()), Line::Act].iter().try_for_each(|line| line.tell(&mut session)))
}

/// Writes a rule file about a random graph, and returns its name.
fn graph(edges: usize) -> Result<&'static str> {
    let facts =
        (0..edges).map(|at| format!("edge({},{}).\n", scatter(2 * at, edges / 2), scatter(2 * at + 1, edges / 2)));
    let rules = "reach(0..9). reach(Y) :- reach(X), edge(X, Y).
        lost(X, N) :- edge(X, _), not reach(X), N = #count { Y : edge(X, Y) }. #show lost/2.";
    fs::write("graph.rules", String::from_iter(facts) + rules)?;
    Ok("graph.rules")
}

fn on_trials(command: &str, rows: usize) -> Result<Cost> {
    let word = |row: usize| [0, 1, [1, 2, 3][row % 3], [1, 2, 3][row % 3], scatter(rows + row, 4)][scatter(row, 5)];
    let trials = (0..rows).map(|row| [row / 100, row % 3, word(row)].map(|number| number.to_string()));
    fs::write("trials.csv", csv(["person", "object", "word"], trials))?;
    fs::write("speaker.model", include_str!("../speaker.model"))?;
    whichone(&format!("{command} speaker.model --data trials.csv"), "")
}

fn play(command: &str, rounds: usize) -> Result<Cost> {
    fs::write("places.csv", csv(PLACE_COLUMNS, (0..4200).map(|row| place(row, 4200))))?;
    whichone(&format!("{command} --rounds {rounds}"), "")
}
