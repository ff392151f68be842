//! Scores the colour game's listener and speakers on episodes, such as those of `import_colors_in_context`.
//!
//! ```text
//! cargo run --release --example score_colors -- cic-dev.jsonl [FOLDER]
//! ```
//!
//! With a folder, it scores that copy of the domain.

use std::collections::BTreeMap;
use std::error::Error;

use whichone::{Domain, Episode, Side};

/// The chances that a model gave to what really happened, and how often that was its first guess.
#[derive(Default)]
struct Tally {
    cases: f64,
    surprise: f64,
    hits: f64,
}

impl Tally {
    fn add(&mut self, chance: f64, hit: f64) {
        (self.cases, self.surprise, self.hits) = (self.cases + 1.0, self.surprise - chance.ln(), self.hits + hit);
    }

    fn perplexity(&self) -> f64 {
        (self.surprise / self.cases).exp()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: score_colors EPISODES.jsonl [FOLDER]")?;
    let domain = arguments.next().map_or_else(|| Domain::builtin("colors"), Domain::load)?;
    let (mut listeners, mut speakers) = (BTreeMap::<_, Tally>::new(), BTreeMap::<_, Tally>::new());

    for whole in Episode::read_all(&path, &std::fs::read_to_string(&path)?)? {
        let target = whole.settings.target.ok_or("an episode has no target")?;
        let mut alone = whole.clone();
        alone.turns.retain(|turn| turn.by == Side::Partner);
        for (heard, episode) in [("both sides", &whole), ("director", &alone)] {
            let belief = domain.replay(episode)?.reply()?.belief;
            let chance = belief.iter().find(|chance| chance.item == target).map_or(0.0, |chance| chance.p);
            // A tie for the lead earns a share of the hit.
            let leaders = belief.iter().filter(|other| other.p == belief[0].p).count();
            let hit = if chance == belief[0].p { 1.0 / leaders as f64 } else { 0.0 };
            for condition in episode.condition.iter().map(String::as_str).chain(["all"]) {
                listeners.entry(format!("{heard}, {condition}")).or_default().add(chance, hit);
            }
        }
        let mut session = domain.replay(&alone)?;
        let world = session.world();
        for row in world.query("opening_name(_), opening_chance(Strategy, Chance)")?.rows {
            speakers.entry(world.terms().plain(row[0])).or_default().add(row[1].as_number().unwrap_or(0.0), 0.0);
        }
    }

    println!("{:20} {:>7} {:>10} {:>8}", "listening to", "rounds", "perplexity", "accuracy");
    for (name, tally) in &listeners {
        println!("{name:20} {:7} {:10.3} {:8.3}", tally.cases, tally.perplexity(), tally.hits / tally.cases);
    }
    println!("\n{:20} {:>7} {:>10}", "speaker", "rounds", "perplexity");
    for (name, tally) in &speakers {
        println!("{name:20} {:7} {:10.2}", tally.cases, tally.perplexity());
    }
    Ok(())
}
