//! How the belief came to be what it is: the conversation is had again, a move at a time.

use serde::Serialize;

use super::conversation::Conversation;
use super::hearing::Understood;
use super::{Attached, Session};
use crate::term::Result;

/// What one move did to the commitments and the belief.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shift {
    /// None for the start. Several if they leave no possible belief until the last of them, or a recogniser heard them.
    pub moves: Vec<Attached>,
    /// The commitments that began: who, and what.
    pub gained: Vec<(String, String)>,
    /// Those that ended.
    pub lost: Vec<(String, String)>,
    /// Each item's chance afterwards, in the order asked for. `None` where the belief has no row for it.
    pub chances: Vec<Option<f64>>,
}

/// Where things stand after a move.
struct Stage {
    moves: usize,
    commitments: Vec<(String, String)>,
    chances: Vec<Option<f64>>,
}

impl Session {
    /// The chances of these items at the start, and then after each move, with the commitments that it changed.
    pub fn shifts(&self, items: &[usize]) -> Result<Vec<Shift>> {
        let mut replay = self.table().start_with(self.episode().settings)?;
        let mut stages = vec![stage(&mut replay.conversation, items)?];
        for turn in self.turns() {
            let mut before = replay.conversation.clone();
            let count = replay.take(turn.clone())?.moves.len();
            if count > 1 && turn.alternatives.is_empty() {
                let understood = before.understand(turn)?;
                for taken in 1..count {
                    let mut partway = before.clone();
                    partway
                        .add(turn.by, &Understood { moves: understood.moves[..taken].to_vec(), ..understood.clone() });
                    stages.extend(stage(&mut partway, items).ok());
                }
            }
            stages.push(stage(&mut replay.conversation, items)?);
        }
        let (tree, nothing) = (replay.tree(), Stage { moves: 0, commitments: vec![], chances: vec![] });
        let only_in =
            |a: &Stage, b: &Stage| a.commitments.iter().filter(|one| !b.commitments.contains(one)).cloned().collect();
        let shift = |(before, after): (&Stage, &Stage)| Shift {
            moves: tree[before.moves..after.moves].to_vec(),
            gained: only_in(after, before),
            lost: only_in(before, after),
            chances: after.chances.clone(),
        };
        stages.dedup_by(|a, b| (a.moves, &a.commitments, &a.chances) == (b.moves, &b.commitments, &b.chances));
        Ok([&nothing].into_iter().chain(&stages).zip(&stages).map(shift).collect())
    }
}

fn stage(conversation: &mut Conversation, items: &[usize]) -> Result<Stage> {
    let belief = conversation.belief()?;
    let chance = |item: &usize| belief.iter().find(|chance| chance.item == *item).map(|chance| chance.p);
    Ok(Stage {
        moves: conversation.moves(),
        commitments: conversation.commitments()?,
        chances: items.iter().map(chance).collect(),
    })
}
