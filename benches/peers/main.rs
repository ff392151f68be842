//! Exact-inference workloads in two sizes, each in a process of its own. Arguments filter by name.
//!
//! Query k uses the parameter `theta * (1 + k / 10000)`, so no answer can be kept. A cold time runs from starting the
//! process to the first answer, and a warm one is the median of the later ones.
//!
//! By default it prints a JSON line for each of seven workloads. If the file of expected answers that the peers use is
//! there (`PEERS_EXPECTED`), the first two answers are checked against it. With `--gallery` it runs benches/gallery here
//! and in memo, checks one against the other, and prints a table. `PYTHON` names an interpreter that has memo.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use whichone::program::{Prepared, Program, World};
use whichone::term::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MOST_QUERIES: usize = 1000;
const BUDGET_SECONDS: f64 = 1.0;
const SIZES: [&str; 2] = ["small", "large"];

struct Workload {
    name: &'static str,
    model: &'static str,
    theta: f64,
    /// The constants of each size.
    constants: [&'static str; 2],
}

macro_rules! workloads {
    ($folder:literal: $($name:literal, $theta:literal, $small:literal, $large:literal;)*) => {&[$(Workload {
        name: $name, model: include_str!(concat!($folder, $name, ".model")), theta: $theta, constants: [$small, $large],
    }),*]};
}

const PEERS: &[Workload] = workloads! { "":
    "rsa-scalar", 0.9, "depth=1", "depth=10";
    "rsa-lexicon", 1.5, "u=829 o=3 shift=37 stride=331", "u=1000 o=1000 shift=0 stride=1";
    "threshold", 4.0, "n=20", "n=200";
    "eig", 0.5, "n=7", "n=11";
    "hmm", 20.0, "steps=100", "steps=10000";
    "schelling", 0.02, "n=2", "n=100";
    "ladder", 0.9, "r=6", "r=30";
};

const GALLERY: &[Workload] = workloads! { "../gallery/":
    "hyperbole", 1.0, "prices=3", "prices=300";
    "lexical_uncertainty", 4.0, "meanings=2", "meanings=7";
    "politeness", 3.0, "grades=5 levels=20", "grades=50 levels=200";
    "scalar_implicature", 0.6, "apples=3", "apples=60";
};

/// What a child prints for each of its first two answers.
#[derive(Deserialize)]
struct Answer {
    probes: Json,
    values: Vec<f64>,
}

/// What it prints last: the wall time of each later query, and the processor time of them all.
#[derive(Deserialize)]
struct Times {
    times: Vec<f64>,
    cpu: f64,
}

struct Run {
    answer: Answer,
    queries: usize,
    cold: f64,
    warm: f64,
    /// For a warm query, on average.
    cpu: f64,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, name, size, probes] = &arguments[..]
        && flag == "--child"
    {
        let workload = PEERS.iter().chain(GALLERY).find(|workload| workload.name == name).ok_or("no such workload")?;
        return answer_queries(workload, size.parse()?, &serde_json::from_str::<Vec<Vec<usize>>>(probes)?);
    }
    let is_gallery = arguments.iter().any(|argument| argument == "--gallery");
    let cases = (if is_gallery { GALLERY } else { PEERS }).iter().flat_map(|workload| [(workload, 0), (workload, 1)]);
    let is_wanted = |(workload, size): &(&Workload, usize)| {
        arguments.iter().all(|wanted| [workload.name, SIZES[*size], "--gallery"].contains(&&wanted[..]))
    };
    if is_gallery { against_memo(cases.filter(is_wanted)) } else { against_expected(cases.filter(is_wanted)) }
}

fn against_expected<'a>(cases: impl Iterator<Item = (&'a Workload, usize)>) -> Result<()> {
    let path = std::env::var("PEERS_EXPECTED").unwrap_or("../shared/peers/expected.json".into());
    let expected: Vec<Json> = std::fs::read(path).map_or(Ok(vec![]), |bytes| serde_json::from_slice(&bytes))?;
    for (workload, size) in cases {
        let case = expected.iter().find(|case| case["workload"] == workload.name && case["size"] == SIZES[size]);
        let run = ours(workload, size, case.map_or(&json!([]), |case| &case["probes"]))?;
        let wanted: Vec<Vec<f64>> = case.map_or(Ok(vec![]), |case| serde_json::from_value(case["values"].clone()))?;
        let (is_right, error) = check(&run.answer.values, &wanted.concat());
        let row = json!({
            "workload": workload.name, "size": SIZES[size], "peer": "whichone",
            "cold_s": run.cold, "warm_s": run.warm, "cpu_s": run.cpu, "queries": run.queries, "float": 64,
            "status": if case.is_none() { "unchecked" } else if is_right { "ok" } else { "wrong" },
            "max_abs_err": error,
        });
        println!("{row}");
    }
    Ok(())
}

fn against_memo<'a>(cases: impl Iterator<Item = (&'a Workload, usize)>) -> Result<()> {
    println!("| model | ours | memo | times as fast | by processor time | cold |\n|---|---|---|---|---|---|");
    for (workload, size) in cases {
        let mut memo = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
        memo.args(["-B", "benches/gallery/driver.py", workload.name, &workload.theta.to_string()]);
        let memo = measure(memo.args(workload.constants[size].split(' ')))?;
        let (ours, title) = (ours(workload, size, &memo.answer.probes)?, workload.name.replace('_', " "));
        if let (false, Some(error)) = check(&ours.answer.values, &memo.answer.values) {
            return Err(format!("{title}: the answers differ by {error}").into());
        }
        let times = [ours.warm, memo.warm].map(|seconds| format!("{:.1} µs", seconds * 1e6)).join(" | ");
        let (warm, cpu, cold) = (memo.warm / ours.warm, memo.cpu / ours.cpu, memo.cold / ours.cold);
        println!("| {title}, {} | {times} | {warm:.2}× | {cpu:.2}× | {cold:.0}× |", SIZES[size]);
    }
    Ok(())
}

/// Whether the numbers agree, and the worst error.
fn check(got: &[f64], wanted: &[f64]) -> (bool, Option<f64>) {
    let errors = || got.iter().zip(wanted).map(|(got, wanted)| ((got - wanted).abs(), wanted.abs()));
    (errors().all(|(error, wanted)| error <= 1e-6 * wanted + 1e-12), errors().map(|(error, _)| error).reduce(f64::max))
}

fn ours(workload: &Workload, size: usize, probes: &Json) -> Result<Run> {
    let mut child = Command::new(std::env::current_exe()?);
    measure(child.args(["--child", workload.name, &size.to_string(), &probes.to_string()]))
}

fn measure(command: &mut Command) -> Result<Run> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
    let mut line = || -> Result<String> { Ok(lines.next().ok_or("the run failed")??) };
    let (mut answer, cold) = (serde_json::from_str::<Answer>(&line()?)?, start.elapsed().as_secs_f64());
    answer.values.extend(serde_json::from_str::<Answer>(&line()?)?.values);
    let Times { mut times, cpu } = serde_json::from_str(&line()?)?;
    child.wait()?;
    times.sort_by(f64::total_cmp);
    Ok(Run { answer, queries: times.len(), cold, warm: times[times.len() / 2], cpu: cpu / times.len() as f64 })
}

/// The processor time of all this process's threads.
fn cpu_seconds() -> f64 {
    unsafe extern "C" {
        safe fn clock() -> std::ffi::c_long;
    }
    clock() as f64 / 1e6
}

fn answer_queries(workload: &Workload, size: usize, probes: &[Vec<usize>]) -> Result<()> {
    let Workload { name, model, theta, constants } = workload;
    let constants: String = constants[size].split(' ').map(|constant| format!("let {constant}.\n")).collect();
    let mut query =
        World::new(&Program::from_text(&format!("{name}.model"), &(constants + model))?).prepare("answer")?;
    let (has_k, mut times, mut spent, mut cpu) = (query.set("k", 0.0).is_ok(), vec![], 0.0, 0.0);
    for k in 0..=MOST_QUERIES {
        let start = Instant::now();
        query.set("theta", theta * (1.0 + k as f64 / 10000.0))?;
        if has_k {
            query.set("k", k as f64)?;
        }
        query.run()?;
        if k < 2 {
            let values = Vec::from_iter(probes.iter().map(|probe| read(&query, probe).unwrap_or(0.0)));
            println!("{}", json!({ "probes": probes, "values": values }));
            cpu = cpu_seconds();
            continue;
        }
        times.push(start.elapsed().as_secs_f64());
        spent += times[k - 2];
        if spent > BUDGET_SECONDS {
            break;
        }
    }
    println!("{}", json!({ "cpu": cpu_seconds() - cpu, "times": times }));
    Ok(())
}

/// The answer at a probe, whose last two numbers may be one pair, and whose last may stand for a truth value.
fn read(query: &Prepared, probe: &[usize]) -> Option<f64> {
    let row: Vec<Value> = probe.iter().map(|number| Value::count(*number)).collect();
    let pair = |last| query.get(&[row[0], query.world().terms().find_compound(Value::TUPLE, &[*row.get(1)?, last])?]);
    query.get(&row).or_else(|| pair(*row.get(2)?)).or_else(|| pair(Value::truth(*probe.get(2)? == 1)))
}
