//! What the inspection panel shows: the engine's side of a game.

use serde_json::{Value as Json, json};
use whichone::Result;
use whichone::Session;

use super::chat::Chat;
use super::listing::Listing;
use super::stock::{Sight, Stock};
use crate::graph;

const MOST_VALUES: usize = 10;

pub fn inspect(stock: &Stock, chat: &Chat) -> Result<Json> {
    let (bout, mut session) = (&chat.bout, chat.bout.session.clone());
    let dealt = Listing::of_items(bout.game.me.items.clone());
    let (listing, tree) = (stock.listing().unwrap_or(&dealt), session.tree());
    let belief =
        session.reply()?.belief.into_iter().map(|chance| json!({ "p": chance.p, "row": listing.row(chance.item) }));
    let values = bout.before_last.clone().map(values).transpose()?;
    Ok(json!({
        "seed": chat.order.seed.to_string(),
        "scene": if matches!(chat.sight, Sight::Drawn(_)) { session.scene()? } else { None },
        "has_own_view": bout.game.me.keys != bout.game.partner.keys || bout.game.me.settings.target.is_some(),
        "belief": Vec::from_iter(belief),
        "commitments": session.commitments()?,
        "values": values,
        "graph": graph::svg(&tree),
        "moves": tree,
    }))
}

/// What a learned policy expected of each action; or else the score that the rules gave each move.
fn values(mut session: Session) -> Result<Json> {
    let mut rows = session.action_values()?;
    let (learned, world) = (!rows.is_empty(), session.world());
    if !learned && world.program().relation("next", 2).is_some() {
        let proposed = world.query("next(Move, Score)")?.rows;
        rows.extend(
            proposed.iter().filter_map(|row| Some((world.terms().show(row[0]).to_string(), row[1].as_number()?))),
        );
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    rows.truncate(MOST_VALUES);
    Ok(json!({ "learned": learned, "rows": rows }))
}
