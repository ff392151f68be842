//! Times every feature through every interface, on generated inputs, and prints two Markdown tables: each job at its
//! usual size and at ten times that, and a turn of each domain as a conversation grows long.
//!
//! Each figure comes from a process of its own. Only the rows whose titles hold all the arguments are run.

mod inputs;
mod jobs;

use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use whichone::Domain;

use crate::inputs::{CYCLE, DOMAINS, Talker};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const LATE_TURNS: [usize; 5] = [10, 50, 100, 200, 1000];

#[derive(Serialize, Deserialize)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

/// What some work costs, with the commands that it runs. The memory is the most that one process has held so far.
fn measure(work: impl FnOnce() -> Result) -> Result<Cost> {
    let (start, (cpu_before, _)) = (Instant::now(), usage());
    work()?;
    let (seconds, (cpu, megabytes)) = (start.elapsed().as_secs_f64(), usage());
    Ok(Cost { seconds, cpu_seconds: cpu - cpu_before, megabytes })
}

/// Processor seconds and peak megabytes, of this process and its finished children. It needs 64-bit Linux.
fn usage() -> (f64, f64) {
    unsafe extern "C" {
        safe fn getrusage(who: i32, usage: &mut [i64; 18]) -> i32;
    }
    [0, -1].into_iter().fold((0.0, 0.0), |(seconds, megabytes), who| {
        let mut usage = [0; 18];
        getrusage(who, &mut usage);
        let [user, user_micros, system, system_micros, kilobytes, ..] = usage.map(|number| number as f64);
        (seconds + user + system + (user_micros + system_micros) / 1e6, megabytes.max(kilobytes / 1024.0))
    })
}

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let jobs = jobs::all();
    if let [flag, job, size] = &arguments[..]
        && flag == "--child"
    {
        let folder = tempfile::tempdir()?;
        std::env::set_current_dir(&folder)?;
        println!("{}", serde_json::to_string(&(jobs[job.parse::<usize>()?].run)(size.parse()?)?)?);
        return Ok(());
    }
    let is_wanted = |title: &str| arguments.iter().all(|wanted| title.contains(wanted));

    println!(
        "| job | N | time | memory | time at 10 N | memory at 10 N | cores at 10 N |\n|---|---|---|---|---|---|---|"
    );
    for (number, job) in jobs.iter().enumerate().filter(|(_, job)| is_wanted(&job.title)) {
        let [usual, large] = [job.size, 10 * job.size].map(|size| in_child(number, size));
        let cores = large.as_ref().map_or(String::new(), |cost| format!("{:.1}", cost.cpu_seconds / cost.seconds));
        let show = |cost: Cost| format!("{} | {:.0} MB", time(cost.seconds), cost.megabytes);
        let costs = [usual, large].map(|cost| cost.map_or("failed |".into(), show));
        println!("| {} | {} | {} | {cores} |", job.title, job.size, costs.join(" | "));
    }

    println!("\n| long conversation | {} |", LATE_TURNS.map(|turn| format!("turn {turn}")).join(" | "));
    println!("|---|{}", "---|".repeat(LATE_TURNS.len()));
    for (domain, items) in DOMAINS.into_iter().filter(|(domain, _)| is_wanted(&format!("long conversation {domain}"))) {
        println!("| `{domain}` | {} |", late_turns(domain, items)?.map(time).join(" | "));
    }
    Ok(())
}

fn in_child(job: usize, size: usize) -> Result<Cost> {
    let mut child = Command::new(std::env::current_exe()?);
    let output = child.args(["--child", &job.to_string(), &size.to_string()]).stderr(Stdio::inherit()).output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The mean processor time of the ten turns up to each of [`LATE_TURNS`]. The last is from one conversation, and the
/// others from several.
fn late_turns(domain: &'static str, items: usize) -> Result<[f64; 5]> {
    let mut talker = Talker::new(domain, items);
    let (table, mut samples) = (Domain::builtin(domain)?.with_items(talker.items())?, LATE_TURNS.map(|_| vec![]));
    for length in [1000, 200, 200, 200] {
        let mut session = table.start()?;
        for (cycle, lines) in talker.conversation(length).chunks(CYCLE).enumerate() {
            let cost = measure(|| lines.iter().try_for_each(|line| line.tell(&mut session)))?;
            if let Some(at) = LATE_TURNS.iter().position(|turn| *turn == (cycle + 1) * CYCLE) {
                samples[at].push(cost.cpu_seconds / CYCLE as f64);
            }
        }
    }
    Ok(samples.map(|samples| samples.iter().sum::<f64>() / samples.len() as f64))
}

fn time(seconds: f64) -> String {
    let (number, unit) = if seconds < 1.0 { (seconds * 1e3, "ms") } else { (seconds, "s") };
    format!("{number:.*} {unit}", usize::from(number < 10.0) + usize::from(number < 1.0))
}
