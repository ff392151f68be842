//! The open sessions, by name.

use std::collections::{HashMap, VecDeque};

use crate::dialogue::Session;
use crate::term::{Error, Result};

const MAX_SESSIONS: usize = 100_000;
/// Sessions beyond the latest to be used keep only their turns and facts.
const AWAKE_SESSIONS: usize = 64;
const MAX_NAME_BYTES: usize = 1000;

#[derive(Default)]
pub struct Sessions {
    open: HashMap<String, Session>,
    awake: VecDeque<String>,
}

impl Sessions {
    pub fn check_room(&self, name: &str) -> Result<()> {
        if name.len() > MAX_NAME_BYTES {
            return Err(Error::new("limit", format!("a session's name is at most {MAX_NAME_BYTES} bytes")));
        }
        if self.open.len() >= MAX_SESSIONS && !self.open.contains_key(name) {
            return Err(Error::new("limit", format!("{MAX_SESSIONS} sessions are open; `end` some")));
        }
        Ok(())
    }

    pub fn insert(&mut self, name: String, session: Session) {
        self.wake(&name);
        self.open.insert(name, session);
    }

    pub fn get(&mut self, name: &str) -> Result<&mut Session> {
        if self.open.contains_key(name) {
            self.wake(name);
        }
        self.open.get_mut(name).ok_or_else(|| Error::new("unknown_session", format!("no session {name:?} is open")))
    }

    pub fn remove(&mut self, name: &str) {
        self.open.remove(name);
    }

    fn wake(&mut self, name: &str) {
        if !self.awake.iter().rev().any(|awake| awake == name) {
            self.awake.push_back(name.to_string());
        }
        let idle = (self.awake.len() > AWAKE_SESSIONS).then(|| self.awake.pop_front()).flatten();
        idle.and_then(|idle| self.open.get_mut(&idle)).into_iter().for_each(Session::rest);
    }
}
