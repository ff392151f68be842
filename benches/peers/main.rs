//! Seven exact-inference workloads in two sizes, each in a process of its own. It prints one JSON line for each.
//!
//! Query k uses the parameter `theta * (1 + k / 10000)`, so no answer can be kept. `cold_s` runs from starting the
//! process to the first answer, and `warm_s` is the median of the later ones. If the file of expected answers that the
//! peers use is there (`PEERS_EXPECTED`), the first two answers are checked against it. Arguments filter by name.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value as Json, json};
use whichone::program::{Prepared, Program, World};
use whichone::term::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MOST_QUERIES: usize = 1000;
const BUDGET_SECONDS: f64 = 1.0;
const SIZES: [&str; 2] = ["small", "large"];

macro_rules! workloads {
    ($($name:literal, $theta:literal, $small:literal, $large:literal;)*) => {
        &[$(($name, include_str!(concat!($name, ".model")), $theta, [$small, $large])),*]
    };
}

/// Each workload's name, model, parameter, and the constants of its two sizes.
const WORKLOADS: &[(&str, &str, f64, [&str; 2])] = workloads! {
    "rsa-scalar", 0.9, "depth=1", "depth=10";
    "rsa-lexicon", 1.5, "u=829 o=3 shift=37 stride=331", "u=1000 o=1000 shift=0 stride=1";
    "threshold", 4.0, "n=20", "n=200";
    "eig", 0.5, "n=7", "n=11";
    "hmm", 20.0, "steps=100", "steps=10000";
    "schelling", 0.02, "n=2", "n=100";
    "ladder", 0.9, "r=6", "r=30";
};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, workload, size, probes] = &arguments[..]
        && flag == "--child"
    {
        return answer_queries(workload.parse()?, size.parse()?, &serde_json::from_str::<Vec<Vec<usize>>>(probes)?);
    }
    let path = std::env::var("PEERS_EXPECTED").unwrap_or("../shared/peers/expected.json".into());
    let expected: Vec<Json> = std::fs::read(path).map_or(Ok(vec![]), |bytes| serde_json::from_slice(&bytes))?;
    for (workload, (name, ..)) in WORKLOADS.iter().enumerate() {
        for (size, size_name) in SIZES.iter().enumerate() {
            if arguments.iter().all(|wanted| name == wanted || size_name == wanted) {
                let case = expected.iter().find(|case| case["workload"] == *name && case["size"] == *size_name);
                println!("{}", measure(workload, size, case)?);
            }
        }
    }
    Ok(())
}

fn measure(workload: usize, size: usize, case: Option<&Json>) -> Result<Json> {
    let probes = case.map_or(json!([]), |case| case["probes"].clone());
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--child".into(), workload.to_string(), size.to_string(), probes.to_string()]).stdout(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let mut lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
    let mut numbers = || -> Result<Vec<f64>> { Ok(serde_json::from_str(&lines.next().ok_or("the run failed")??)?) };
    let (first, cold) = (numbers()?, start.elapsed().as_secs_f64());
    let (got, mut times) = ([first, numbers()?].concat(), numbers()?);
    child.wait()?;
    times.sort_by(f64::total_cmp);

    let wanted: Vec<Vec<f64>> = case.map_or(Ok(vec![]), |case| serde_json::from_value(case["values"].clone()))?;
    let errors = || got.iter().zip(wanted.concat()).map(|(got, wanted)| ((got - wanted).abs(), wanted.abs()));
    let is_right = errors().all(|(error, wanted)| error <= 1e-6 * wanted + 1e-12);
    Ok(json!({
        "workload": WORKLOADS[workload].0, "size": SIZES[size], "peer": "whichone",
        "cold_s": cold, "warm_s": times[times.len() / 2], "queries": times.len(), "float": 64,
        "status": if case.is_none() { "unchecked" } else if is_right { "ok" } else { "wrong" },
        "max_abs_err": errors().map(|(error, _)| error).reduce(f64::max),
    }))
}

/// Prints the probes of the first two answers, and then the times of all but the first.
fn answer_queries(workload: usize, size: usize, probes: &[Vec<usize>]) -> Result<()> {
    let (name, model, theta, constants) = WORKLOADS[workload];
    let constants: String = constants[size].split(' ').map(|constant| format!("let {constant}.\n")).collect();
    let mut query =
        World::new(&Program::from_text(&format!("{name}.model"), &(constants + model))?).prepare("answer")?;
    let (has_k, mut times, mut spent) = (query.set("k", 0.0).is_ok(), vec![], 0.0);
    for k in 0..=MOST_QUERIES {
        let start = Instant::now();
        query.set("theta", theta * (1.0 + k as f64 / 10000.0))?;
        if has_k {
            query.set("k", k as f64)?;
        }
        query.run()?;
        if k > 0 {
            times.push(start.elapsed().as_secs_f64());
            spent += times[k - 1];
        }
        if k < 2 {
            println!("{}", json!(Vec::from_iter(probes.iter().map(|probe| read(&query, probe)))));
        }
        if spent > BUDGET_SECONDS {
            break;
        }
    }
    println!("{}", json!(times));
    Ok(())
}

/// The answer at a probe, whose last two numbers may be one pair.
fn read(query: &Prepared, probe: &[usize]) -> Option<f64> {
    let row: Vec<Value> = probe.iter().map(|number| Value::count(*number)).collect();
    let pair = || query.world().terms().find_compound(Value::TUPLE, &row[1..]);
    query.get(&row).or_else(|| query.get(&[row[0], pair()?]))
}
