//! A domain with its items, indexed once for any number of sessions.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value as Json};

use super::contract::{Given, Read};
use super::conversation::Conversation;
use super::lexicon::Lexicon;
use super::{Domain, Episode, Session, Settings, Turn};
use crate::program::{Limits, Records, Rows, World, to_json};
use crate::term::{Diagnostic, Error, Relation, Result, Terms, Value, View};

/// The most that a host's facts may add up to, in one session.
const MAX_FACT_BYTES: usize = 4 << 20;

/// The things to choose among. It never changes, and clones share it.
#[derive(Clone)]
pub struct Table(Arc<Indexed>);

struct Indexed {
    domain: Domain,
    /// Holds all that follows from the items alone.
    world: World,
    lexicon: Arc<Lexicon>,
    len: usize,
    fields: Arc<Relation>,
    columns: Arc<Relation>,
    written: Arc<Relation>,
    digest: OnceLock<String>,
}

/// A table's items, and then some more.
struct Extended<'a>(&'a Indexed, &'a [Json]);

impl Rows for Extended<'_> {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        let (old, new) = (self.0, self.1.records(terms)?);
        // A field holds a number, a truth value or a text, and only a text belongs to its interner.
        let mut copy = |value| match old.world.terms().view(value) {
            View::Text(text) => terms.text(text),
            _ => value,
        };
        let after = |index: Value| Value::count(old.len + index.as_count().expect("it is an index"));
        let [fields, written] = [(&old.fields, &new.fields), (&old.written, &new.written)].map(|(old, new)| {
            let old = old.rows().map(|row| [row[0], copy(row[1]), copy(row[2])]);
            Relation::from_rows(3, old.chain(new.rows().map(|row| [after(row[0]), row[1], row[2]])))
        });
        let names = old.columns.rows().map(|row| copy(row[1])).chain(new.columns.rows().map(|row| row[1]));
        Ok(Records { fields, written, ..Records::new(old.len + self.1.len()).with_columns(names) })
    }
}

impl Table {
    pub(super) fn new(domain: &Domain, rows: &(impl Rows + ?Sized)) -> Result<Table> {
        let (contract, mut world) = (&domain.0.contract, domain.0.world.clone());
        let Records { indexes, fields, columns, written } = rows.records(world.terms_mut())?;
        let (len, [fields, columns, written]) = (indexes.len(), [fields, columns, written].map(Arc::new));
        world.set(contract.item.0, indexes);
        world.set(contract.column.0, columns.clone());
        world.set(contract.written.0, written.clone());
        world.set(contract.field.0, fields.clone());

        let invalid = contract.invalid_item.get(&mut world)?;
        let plain = |value| world.terms().plain(value);
        let problem =
            |[item, why]: [Value; 2]| Diagnostic::new("bad_item", format!("item {}: {}", plain(item), plain(why)));
        Error::unless_empty(invalid.into_iter().map(problem).collect())?;

        world.freeze(&contract.beyond_items())?;
        let lexicon = Lexicon::of(&mut world, &domain.0.grammar, contract, Some(&domain.0.lexicon))?;
        let (domain, digest) = (domain.clone(), OnceLock::new());
        Ok(Table(Arc::new(Indexed { domain, world, lexicon, len, fields, columns, written, digest })))
    }

    /// A table with these items after its own, indexed anew.
    pub fn with_more(&self, items: &[Json]) -> Result<Table> {
        if items.is_empty() { Ok(self.clone()) } else { Table::new(&self.0.domain, &Extended(&self.0, items)) }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The items, as the rules see them.
    pub fn items(&self) -> Vec<Json> {
        let (terms, mut items) = (self.0.world.terms(), vec![Json::Object(Map::new()); self.0.len]);
        for row in self.0.fields.rows() {
            let field = &mut items[row[0].as_count().expect("it is an index")][terms.plain(row[1])];
            *field = match (field.take(), to_json(row[2], terms)) {
                (Json::Null, value) => value,
                (Json::Array(members), value) => members.into_iter().chain([value]).collect(),
                (first, value) => Json::Array(vec![first, value]),
            };
        }
        items
    }

    /// A new conversation, with the domain's own role and policy.
    pub fn start(&self) -> Result<Session> {
        self.start_with(Settings::default())
    }

    /// A new conversation.
    pub fn start_with(&self, settings: Settings) -> Result<Session> {
        Ok(Session::new(self.clone(), self.open(&settings)?, settings))
    }

    /// Restores what [`Session::save`] gave, or has any episode's conversation again with these items in place of
    /// its own. A saved session is refused unless these are the items that it started on, in the same order.
    pub fn replay(&self, episode: &Episode) -> Result<Session> {
        let session = self.as_in(episode)?.redo(episode.settings.clone(), &episode.turns)?;
        Ok(session.started_on(self.clone(), episode.added.clone()))
    }

    pub(super) fn redo(&self, settings: Settings, turns: &[Turn]) -> Result<Session> {
        let mut session = self.start_with(settings)?;
        for (number, turn) in (1..).zip(turns) {
            session.take(turn.clone()).map_err(|error| error.within(format_args!("turn {number}")))?;
        }
        Ok(session)
    }

    /// It changes if any field of any item does, or their order.
    pub(super) fn digest(&self) -> &str {
        self.0.digest.get_or_init(|| {
            let fields = self.0.fields.rows().map(|field| self.0.world.terms().digest(field));
            // Each is stirred again, since their plain sum may stay the same when two items swap.
            let sum = fields.fold(0u64, |sum, hash| sum.wrapping_add(hash.wrapping_mul(hash.rotate_left(32) | 1)));
            format!("{}-{sum:016x}", self.0.len)
        })
    }

    /// The table as it was at the end of an episode.
    fn as_in(&self, episode: &Episode) -> Result<Table> {
        if episode.table.as_ref().is_some_and(|digest| digest != self.digest()) {
            let problem = Diagnostic::new("other_items", "this conversation was about other items");
            return Err(problem.hint("give the table that it started on, unchanged and in the same order").into());
        }
        self.with_more(&episode.added)
    }

    pub(crate) fn check_target(&self, target: Option<usize>) -> Result<()> {
        let (len, beyond) = (self.0.len, target.filter(|target| *target >= self.0.len));
        beyond.map_or(Ok(()), |target| {
            Err(Error::new("bad_request", format!("the target is item {target}, but there are {len} items")))
        })
    }

    /// As [`Domain::world_after`], with these items in place of the episode's.
    pub fn world_after(&self, episode: &Episode) -> Result<World> {
        let mut conversation = self.as_in(episode)?.open(&episode.settings)?;
        for (number, turn) in (1..).zip(&episode.turns) {
            let understood =
                conversation.understand(turn).map_err(|error| error.within(format_args!("turn {number}")))?;
            conversation.add(turn.by, &understood);
        }
        Ok(conversation.world)
    }

    fn open(&self, settings: &Settings) -> Result<Conversation> {
        let Indexed { domain, world, lexicon, len, .. } = &*self.0;
        let (contract, mut world) = (&domain.0.contract, world.clone());
        self.check_target(settings.target)?;
        if let Some(item) = settings.removed.iter().find(|item| *item >= len) {
            return Err(Error::new("bad_request", format!("item {item} cannot be removed: there are {len} items")));
        }
        if settings.facts.iter().map(|fact| fact.len() + 1).sum::<usize>() > MAX_FACT_BYTES {
            let problem = Diagnostic::new("limit", format!("a session's facts are at most {MAX_FACT_BYTES} bytes"));
            return Err(problem.hint("put more in a rule file, or in the items").into());
        }
        if !settings.removed.is_empty() && !world.program().is_read(contract.removed.0) {
            return Err(Error::new("unsupported", "this domain's rules do not read `removed`"));
        }
        contract.removed.set(&mut world, settings.removed.iter().map(|item| [Value::count(*item)]));
        contract.target.set(&mut world, settings.target.map(|target| [Value::count(target)]));
        choose(&mut world, contract.role, contract.known_role, settings.role.as_deref())?;
        let default_policy = contract.default_policy.get(&mut world)?;
        contract.policy.set(&mut world, default_policy.first().copied());
        choose(&mut world, contract.policy, contract.known_policy, settings.policy.as_deref())?;
        world.limit(Limits::TURN);
        if !settings.facts.is_empty() {
            let stopped = |fact: &String| format!("{}.\n", fact.trim_end().trim_end_matches('.'));
            let facts = settings.facts.iter().filter(|fact| !fact.trim().is_empty());
            world.add_facts("facts", &facts.map(stopped).collect::<String>())?;
        }
        let lexicon = Lexicon::of(&mut world, &domain.0.grammar, contract, Some(lexicon))?;

        let invalid = contract.invalid_start.get(&mut world)?;
        Error::unless_empty(
            invalid.iter().map(|[why]| Diagnostic::new("bad_request", world.terms().plain(*why))).collect(),
        )?;
        Ok(Conversation::new(domain.clone(), lexicon, world, *len, settings.seed))
    }
}

/// Gives the role, policy or partner that the host named, if the domain knows it.
pub(crate) fn choose(world: &mut World, given: Given<1>, known: Read<1>, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let known = known.get(world)?;
    let names: Vec<_> = known.iter().map(|[known]| world.terms().plain(*known).replace('_', "-")).collect();
    let Some(at) = names.iter().position(|known| *known == name.replace('_', "-")) else {
        let kind = world.program().signature(given.0).name.replace("simulated", "partner");
        let hint =
            if names.is_empty() { format!("it has no known_{kind}") } else { format!("it has: {}", names.join(", ")) };
        let problem = Diagnostic::new("unknown_name", format!("this domain has no {kind} `{name}`")).hint(hint);
        return Err(problem.suggest(name, names.iter().map(String::as_str)).into());
    };
    given.set(world, [known[at]]);
    Ok(())
}
