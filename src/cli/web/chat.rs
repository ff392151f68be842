//! A game as the page plays it. `Chat::view` is all that the player is sent of it.

use serde_json::{Value as Json, json};
use whichone::{Error, Result};
use whichone::{Side, Turn};

use super::listing::PAGE_ROWS;
use super::stock::{Order, Sight, Stock};
use crate::bout::{Bout, Stage, random_seed};

#[derive(Clone)]
pub struct Chat {
    /// Tells the page that this is another game. It says nothing of the deal.
    id: u64,
    pub order: Order,
    pub bout: Bout,
    pub sight: Sight,
    /// Only a game's first ending is scored and logged, though an undo or an edit may open it again.
    pub has_ended: bool,
}

impl Chat {
    pub fn start(stock: &Stock, order: Order) -> Result<Chat> {
        let (game, table, sight) = stock.deal(&order)?;
        Ok(Chat { id: random_seed(), bout: Bout::start(game, &table)?, order, sight, has_ended: false })
    }

    /// The same conversation under edited files. It starts over if they deal another game.
    pub fn reloaded(&self, stock: &Stock) -> Result<Chat> {
        let (game, table, sight) = stock.deal(&self.order)?;
        if (&game.me, &game.partner) != (&self.bout.game.me, &self.bout.game.partner) {
            return Chat::start(stock, self.order.clone());
        }
        let mut bout = Bout::resume(game, &table, self.bout.session.turns())?;
        if let Some(item) = self.bout.picked.filter(|_| bout.can_pick()) {
            bout.pick(item)?;
        }
        Ok(Chat { bout, sight, ..self.clone() })
    }

    /// Presses a button of the engine's last question. Its words are kept too, to be shown.
    pub fn press(&mut self, option: usize) -> Result<()> {
        let choice = self.bout.last.as_ref().and_then(|action| action.options.get(option));
        let choice = choice.ok_or_else(|| Error::new("bad_request", format!("there is no option {option}")))?;
        self.bout.exchange(Turn { option: Some(option), ..Turn::text(Side::Partner, &choice.text) }).map(drop)
    }

    /// Takes back the person's pick, or else their latest turn.
    pub fn undo(&mut self) -> Result<()> {
        if self.bout.picked.take().is_none() {
            let (session, game) = (&self.bout.session, self.bout.game.clone());
            let latest = session.turns().iter().rposition(|turn| turn.by == Side::Partner).unwrap_or(0);
            self.bout = Bout::resume(game, session.table(), &session.turns()[..latest])?;
        }
        Ok(())
    }

    /// A study's participants get no `help`: no buttons, and no word of what was understood or which policy plays.
    pub fn view(&self, help: bool) -> Result<Json> {
        let (bout, stage) = (&self.bout, self.bout.stage());
        let (partner, last) = (&bout.game.partner.settings, bout.last.as_ref());
        let options = last.filter(|_| help && stage == Stage::Talking).into_iter().flat_map(|action| &action.options);
        let mut view = json!({
            "id": self.id,
            "stage": stage,
            "instructions": bout.game.instructions,
            "target": partner.target,
            "picks": if bout.person_picks() { bout.game.partner.items.len() } else { 0 },
            "can_pick": bout.can_pick(),
            "messages": self.messages(help)?,
            "silent": last.is_some_and(|action| action.say.is_none() && !action.done),
            "options": Vec::from_iter(options.map(|choice| &choice.text)),
        });
        match &self.sight {
            Sight::Drawn(scene) => view["scene"] = json!(scene),
            Sight::Listed(rows) => {
                view["table"] = json!({ "size": rows.len(), "target": partner.target.map(|item| rows.row(item)) })
            }
        }
        if help {
            view["role"] = json!(bout.game.me.settings.role);
            view["policy"] = json!(self.ask("policy(Name)")?.first().map(|row| row[0].replace('_', "-")));
        }
        if stage == Stage::Over {
            view["result"] = self.result();
        }
        Ok(view)
    }

    /// The rows of a query about the conversation, as texts.
    pub fn ask(&self, query: &str) -> Result<Vec<Vec<String>>> {
        let mut session = self.bout.session.clone();
        let world = session.world();
        let rows = world.query(query)?.rows;
        Ok(rows.iter().map(|row| row.iter().map(|value| world.terms().plain(*value)).collect()).collect())
    }

    fn messages(&self, help: bool) -> Result<Vec<Json>> {
        let missed = if help { self.ask("missed(Turn, Word)")? } else { vec![] };
        let message = |(number, turn): (usize, &Turn)| {
            let (text, number) = (turn.text.as_ref()?, number.to_string());
            let mut unused = Vec::from_iter(missed.iter().filter(|row| row[0] == number).map(|row| &row[1]));
            unused.sort_by_cached_key(|word| text.to_lowercase().find(*word));
            Some(json!({ "mine": turn.by == Side::Partner, "text": text, "unused": unused }))
        };
        Ok((1..).zip(self.bout.session.turns()).filter_map(message).collect())
    }

    fn result(&self) -> Json {
        let (bout, chosen) = (&self.bout, self.bout.engines_choice());
        let rows = match &self.sight {
            Sight::Listed(rows) => Vec::from_iter(chosen.iter().take(PAGE_ROWS).map(|item| rows.row(*item))),
            Sight::Drawn(_) => vec![],
        };
        json!({
            "success": bout.success(),
            "picked": bout.picked,
            "chosen": chosen,
            "rows": rows,
            "engine_knew": bout.game.me.settings.target.is_some(),
            "engine_chose": bout.last.as_ref().is_some_and(|action| !action.selected.is_empty()),
        })
    }
}
