//! A study: who gets which policy, and the rounds that they have left. The log is its only lasting record.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use whichone::Episode;
use whichone::{Error, Result};

use super::chat::Chat;
use super::stock::{Order, Stock};
use crate::files;
use crate::log::Log;

const TOP_RATING: u8 = 5;
pub const MOST_COMMENT_CHARS: usize = 2000;

pub struct Study {
    pub rounds: Vec<Option<String>>,
    /// A domain with no named policy has the one `None`.
    policies: Vec<Option<String>>,
    path: PathBuf,
    log: Log,
    /// The latest participant, while they have rounds left.
    pub unfinished: Option<String>,
}

#[derive(Clone)]
pub struct Participant {
    pub name: String,
    pub policy: Option<String>,
    /// The conditions of the rounds that are not yet dealt.
    pub left: Vec<Option<String>>,
    /// The round just played, as it stands in the log.
    unrated: Option<Episode>,
}

impl Study {
    /// Deals every kind of round once, so that a mistake stops the command and not a participant.
    pub fn new(stock: &Stock, usual: &Order, policies: Vec<String>, log: &Path) -> Result<Study> {
        let named = if policies.is_empty() { stock.domain.study_policies()? } else { policies };
        named.iter().try_for_each(|name| stock.domain.check_policy(name))?;
        let named = Vec::from_iter(named.iter().map(|name| Some(name.replace('_', "-"))));
        let (policies, rounds) = (if named.is_empty() { vec![None] } else { named }, stock.domain.study_rounds()?);
        for (policy, condition) in policies.iter().flat_map(|policy| rounds.iter().map(move |round| (policy, round))) {
            Chat::start(stock, Order { policy: policy.clone(), condition: condition.clone(), ..usual.clone() })?;
        }
        let mut study = Study { rounds, policies, path: log.to_path_buf(), log: Log::open(log)?, unfinished: None };
        if let Some(name) = files::read_episodes(log)?.pop().and_then(|latest| latest.participant) {
            study.unfinished = (!study.recall(&name, 0)?.left.is_empty()).then_some(name);
        }
        Ok(study)
    }

    /// A new participant, with one of the policies that the fewest have had, in the log or among those `present`.
    pub fn enrol<'a>(&self, present: impl Iterator<Item = &'a Participant>, seed: u64) -> Result<Participant> {
        let logged = files::read_episodes(&self.path)?.into_iter();
        let mut assigned: HashMap<_, _> = logged.filter_map(|it| Some((it.participant?, it.settings.policy))).collect();
        assigned.extend(present.map(|participant| (participant.name.clone(), participant.policy.clone())));
        let highest = assigned.keys().filter_map(|name| name.strip_prefix('p')?.parse::<u32>().ok()).max();

        let (mut random, mut policies, mut left) =
            (ChaCha8Rng::seed_from_u64(seed), self.policies.clone(), self.rounds.clone());
        policies.shuffle(&mut random);
        left.shuffle(&mut random);
        let policy = policies.into_iter().min_by_key(|policy| assigned.values().filter(|had| *had == policy).count());
        let name = format!("p{}", highest.map_or(0, u64::from) + 1);
        Ok(Participant { name, policy: policy.flatten(), left, unrated: None })
    }

    /// A participant as the log left them.
    pub fn recall(&self, name: &str, seed: u64) -> Result<Participant> {
        let (mut left, mut policy) = (self.rounds.clone(), None);
        left.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        for episode in files::read_episodes(&self.path)? {
            if episode.participant.as_deref() == Some(name) {
                left.iter().position(|condition| *condition == episode.condition).map(|at| left.remove(at));
                policy = episode.settings.policy;
            }
        }
        Ok(Participant { name: name.to_string(), policy, left, unrated: None })
    }

    /// Logs a round as soon as it ends, in case no rating ever comes.
    pub fn record(&mut self, participant: &mut Participant, chat: &Chat) -> Result<()> {
        let (name, condition) = (Some(participant.name.clone()), chat.order.condition.clone());
        let episode = Episode { participant: name.clone(), condition, ..chat.bout.episode() };
        self.log.add(&episode)?;
        participant.unrated = Some(episode);
        self.unfinished.take_if(|unfinished| participant.left.is_empty() && *unfinished == participant.name);
        Ok(())
    }

    pub fn rate(&self, participant: &mut Participant, rating: u8, comment: &str) -> Result<()> {
        if rating > TOP_RATING || comment.chars().count() > MOST_COMMENT_CHARS {
            let title = format!("a rating is 0 to {TOP_RATING}, and a comment at most {MOST_COMMENT_CHARS} characters");
            return Err(Error::new("bad_request", title));
        }
        let old = participant.unrated.take().ok_or_else(|| Error::new("bad_request", "there is no round to rate"))?;
        let comment = Some(comment.trim().to_string()).filter(|comment| !comment.is_empty());
        self.log.amend(&old, &Episode { rating: Some(rating.into()), comment, ..old.clone() })
    }
}
