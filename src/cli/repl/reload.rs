//! Has the REPL's conversation again under files that have changed.

use whichone::{Diagnostic, Result};

use super::talk::{Reaction, Talk, act};
use crate::files;
use crate::views::{self, aside, counted};

impl Talk {
    /// Shows what came out differently. If anything fails, the old domain and conversation stay.
    pub(super) fn reload(&mut self) -> Result<String> {
        if !files::is_folder(&self.source) {
            let hint = format!("{0} is built in; `whichone new DIR --from {0}` makes a copy to edit", self.source);
            return Ok(aside(hint));
        }
        let (domain, mut episode) = (files::load_domain(&self.source)?, self.session.episode());
        // Nothing has answered the engine's last turn, so the new files may choose another.
        episode.turns.truncate(self.reaction.as_ref().map_or(usize::MAX, |last| last.after));
        let explain = |problem: Diagnostic| match problem.code {
            "unattached" | "bad_request" if problem.title.starts_with("turn ") => {
                problem.hint("the conversation so far does not fit the new files; :undo or :start, and then :reload")
            }
            _ => problem,
        };
        let mut session = domain.with_rows(&*self.items)?.replay(&episode).map_err(|error| error.map(explain))?;
        let reaction = self.reaction.as_ref().map(|_| act(&mut session)).transpose()?;

        let mut text = aside(format_args!("reloaded, and replayed {}", counted(session.turns().len(), "turn")));
        text.extend(domain.mismatches().iter().map(views::warning));
        if session.tree() != self.session.tree() {
            text += &views::tree(&session);
        }
        // The old belief may be what the edit has mended.
        let belief = views::belief(&mut session)?;
        if views::belief(&mut self.session).ok().as_ref() != Some(&belief) {
            text += &belief;
        }
        if let Some(Reaction { shown, .. }) = reaction.as_ref().filter(|_| reaction != self.reaction) {
            text += shown;
        }
        let inspection = self.inspection.as_ref().map(|old| old.again(&session)).transpose()?;
        text.extend(inspection.iter().map(|inspection| inspection.show()));
        (self.session, self.domain, self.reaction, self.inspection) = (session, domain, reaction, inspection);
        Ok(text)
    }
}
