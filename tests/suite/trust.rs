//! What holds of every built-in domain, whatever is said to it.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value as Json;
use whichone::program::Sheet;
use whichone::{Action, Domain, Episode, Session, Settings};

/// A domain, with every word that its grammar spells.
struct Subject {
    name: &'static str,
    domain: Domain,
    words: Vec<String>,
}

static SUBJECTS: LazyLock<Vec<Subject>> = LazyLock::new(|| {
    let subject = |name| {
        let grammars = Domain::builtin_files(name).unwrap().into_iter().filter(|(path, _)| path.ends_with(".pest"));
        let code = grammars.flat_map(|(_, text)| text.lines().filter(|line| !line.starts_with("//")));
        let words = code.flat_map(|line| line.split('"').skip(1).step_by(2)).map(String::from).collect();
        Subject { name, domain: Domain::builtin(name).unwrap(), words }
    };
    Domain::builtin_names().into_iter().map(subject).collect()
});

/// One side's items and settings, and the other side if the domain deals games.
struct Game {
    items: Vec<Json>,
    settings: Settings,
    partner: Option<Session>,
}

impl Subject {
    fn deal(&self, seed: u64) -> Game {
        let Ok(game) = self.domain.deal(seed) else {
            let sheet = Sheet::read("devices.csv", include_bytes!("../../examples/devices.csv")).unwrap();
            let items = self.domain.with_rows(&sheet).unwrap().items();
            return Game { items, settings: Settings::default(), partner: None };
        };
        let partner = self.start(&game.partner.items, &game.partner.settings);
        Game { items: game.me.items, settings: game.me.settings, partner: Some(partner) }
    }

    fn start(&self, items: &[Json], settings: &Settings) -> Session {
        self.domain.with_items(items).unwrap().start_with(settings.clone()).unwrap()
    }
}

#[derive(Clone, Debug)]
enum Word {
    OfGrammar(Index),
    OfLexicon(Index),
    Other(String),
}

#[derive(Clone, Debug)]
enum Step {
    Act,
    /// What the engine would say in the partner's place.
    Sense,
    Hear(Vec<Word>),
    Said(Vec<Word>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let word = prop_oneof![
        3 => any::<Index>().prop_map(Word::OfGrammar),
        3 => any::<Index>().prop_map(Word::OfLexicon),
        2 => "yes|no|not|or|the|one|first|2|both|I meant|[,?]".prop_map(Word::Other),
        1 => "(?s).{0,5}|-?[0-9]{1,20}".prop_map(Word::Other),
    ];
    let words = prop::collection::vec(word, 0..6);
    let step = prop_oneof![
        3 => Just(Step::Act),
        2 => Just(Step::Sense),
        3 => words.clone().prop_map(Step::Hear),
        1 => words.prop_map(Step::Said),
    ];
    prop::collection::vec(step, 1..7)
}

/// Has a conversation. `watch` sees the session before each step and after it.
fn converse(subject: &Subject, game: &Game, steps: &[Step], mut watch: impl FnMut(Session, &mut Session)) -> Session {
    let (mut session, mut partner) = (subject.start(&game.items, &game.settings), game.partner.clone());
    let lexicon = session.world().rows::<[String; 1]>("lexicon(Word)").unwrap_or_default().concat();
    let spell = |word: &Word| match word {
        Word::OfLexicon(at) if !lexicon.is_empty() => at.get(&lexicon).clone(),
        Word::OfGrammar(at) | Word::OfLexicon(at) => at.get(&subject.words).clone(),
        Word::Other(text) => text.clone(),
    };
    for step in steps {
        let before = session.clone();
        match step {
            Step::Act => {
                let said = session.act().unwrap().say;
                partner.iter_mut().zip(said).for_each(|(partner, text)| drop(partner.hear(&text).unwrap()));
            }
            Step::Sense => {
                let said = partner.as_mut().and_then(|partner| partner.act().unwrap().say);
                session.hear(said.as_deref().unwrap_or("the lamp")).unwrap();
            }
            Step::Hear(words) => drop(session.hear(&Vec::from_iter(words.iter().map(spell)).join(" ")).unwrap()),
            Step::Said(words) => drop(session.said(&Vec::from_iter(words.iter().map(spell)).join(" ")).unwrap()),
        }
        watch(before, &mut session);
    }
    session
}

/// All that a host can see of a session.
pub fn seen(session: &mut Session) -> String {
    format!("{:?}", (session.reply(), session.commitments(), session.tree(), session.episode(), session.clone().act()))
}

/// Each item's chance, but 0 for any that might have been left out of a list of the likeliest.
fn chances(session: &mut Session) -> Vec<f64> {
    let (belief, mut chances) = (session.reply().unwrap().belief, vec![0.0; session.table().len()]);
    let floor = belief.get(9).map_or(0.0, |last| last.p + 1e-7);
    belief.iter().filter(|chance| chance.p > floor).for_each(|chance| chances[chance.item] = chance.p);
    chances
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24 * crate::effort(), rng_seed: RngSeed::Fixed(1), failure_persistence: None,
        max_shrink_iters: 200, ..Default::default()
    })]

    #[test]
    fn any_utterance_leaves_a_valid_belief(seed in 0..1000u64, steps in steps()) {
        for subject in SUBJECTS.iter() {
            let game = subject.deal(seed);
            let has_one_answer = game.partner.as_ref().is_none_or(|other| other.episode().settings.target.is_some());
            converse(subject, &game, &steps, |_, session| {
                let belief = session.reply().unwrap().belief;
                assert!(belief.is_sorted_by(|a, b| a.p >= b.p && a.item != b.item), "{}: {belief:?}", subject.name);
                assert!(belief.iter().all(|chance| chance.item < game.items.len() && (0.0..=1.0).contains(&chance.p)));
                let total: f64 = belief.iter().map(|chance| chance.p).sum();
                assert!(!has_one_answer || total < 1.0 + 1e-9, "{}: {belief:?}", subject.name);
            });
        }
    }

    #[test]
    fn reordering_the_items_only_reorders_the_belief(
        seed in 0..1000u64, steps in steps(), order in Just(Vec::from_iter(0..12usize)).prop_shuffle(),
    ) {
        for subject in SUBJECTS.iter() {
            let game = subject.deal(seed);
            let order = Vec::from_iter(order.iter().copied().filter(|at| *at < game.items.len()));
            let shuffled = Vec::from_iter(order.iter().map(|at| game.items[*at].clone()));
            let mut sessions = [&game.items, &shuffled].map(|items| subject.start(items, &game.settings));
            // Our own moves name items by index, so only their words are repeated.
            for turn in converse(subject, &game, &steps, |_, _| {}).turns() {
                let words = whichone::Turn::text(turn.by, turn.text.as_deref().unwrap_or_default());
                let [plain, reordered] = sessions.each_mut().map(|session| {
                    session.take(words.clone()).unwrap();
                    chances(session)
                });
                let is_same = order.iter().zip(&reordered).all(|(at, p)| (plain[*at] - p).abs() < 1e-6);
                prop_assert!(is_same, "{}: {:?} {plain:?} {reordered:?}", subject.name, sessions[0].turns());
            }
        }
    }

    /// A closing line gets no reply, so it need not.
    #[test]
    fn what_the_engine_says_parses_back(seed in 0..1000u64, steps in steps()) {
        for subject in SUBJECTS.iter() {
            converse(subject, &subject.deal(seed), &steps, |_, session| {
                let (mut acted, mut told) = (session.clone(), session.clone());
                let Action { say: Some(text), done: false, reply, options, .. } = acted.act().unwrap() else { return };
                let heard = told.said(&text).unwrap();
                let readings = told.world().rows::<[String; 1]>("reading(_, _, Move, _)").unwrap().concat();
                if reply.moves.iter().all(|made| readings.contains(made)) {
                    return;
                }
                // Words may stand for a table's cells. Then each answer must lead to the same place.
                let kind = |moves: &[String]| moves.last().and_then(|made| made.split('(').next().map(String::from));
                let context = format!("{}: {text:?} in {:?} was read as {:?}", subject.name, acted.turns(), heard.moves);
                assert!(subject.name == "pick" && kind(&heard.moves) == kind(&reply.moves), "{context}");
                for option in 0..options.len() {
                    let [meant, read] = [&acted, &told].map(|asked| asked.clone().hear_option(option).unwrap().belief);
                    let mut leaders = meant.iter().filter(|chance| chance.p > meant[0].p / 2.0);
                    assert!(leaders.any(|chance| chance.item == read[0].item), "{context}: {meant:?} {read:?}");
                }
            });
        }
    }

    #[test]
    fn a_restored_or_replayed_session_equals_the_original(seed in 0..1000u64, steps in steps()) {
        for subject in SUBJECTS.iter() {
            let game = subject.deal(seed);
            let mut session = converse(subject, &game, &steps, |_, _| {});
            let [saved, logged] = [session.save(), session.episode()].map(|episode| episode.to_line());
            let [saved, logged] = [saved, logged].map(|line| serde_json::from_str::<Episode>(&line).unwrap());
            let original = seen(&mut session);
            prop_assert_eq!(&seen(&mut subject.domain.with_items(&game.items)?.replay(&saved)?), &original);
            prop_assert_eq!(&seen(&mut subject.domain.replay(&logged)?), &original);
            session.rest();
            prop_assert_eq!(&seen(&mut session), &original);
        }
    }
}

#[test]
fn files_load_the_same_with_any_line_ending_mark_or_indentation() {
    for Subject { name, domain, .. } in SUBJECTS.iter() {
        let files = Domain::builtin_files(name).unwrap();
        let read = |wanted: &str| {
            let (_, text) = files.iter().find(|(path, _)| path == wanted).ok_or(std::io::ErrorKind::NotFound)?;
            let line =
                |line: &str| format!("\t{}\t\r\n", line.trim_start().replace(" :- ", "\t:-\t").replace(" = ", "\t=\t"));
            Ok(format!("\u{feff}{}", String::from_iter(text.lines().map(line))))
        };
        let paths = Vec::from_iter(files.iter().map(|(path, _)| path));
        let saved = whichone::Loader::reading(read).domain(&paths).unwrap_or_else(|error| panic!("{error}"));
        let [clean, resaved] = [domain.clone(), saved].map(|domain| {
            let subject = Subject { name, domain, words: vec![] };
            seen(&mut converse(&subject, &subject.deal(1), &[Step::Sense, Step::Act, Step::Sense], |_, _| {}))
        });
        assert_eq!(clean, resaved, "{name}");
    }
}
