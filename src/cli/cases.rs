//! The program and the cases that `fit` and `eval` are given.

use std::path::Path;
use std::sync::Arc;

use whichone::learn::Data;
use whichone::program::{Program, Sheet};
use whichone::{Domain, Episode};
use whichone::{Error, Result};

use crate::files;

pub enum Cases {
    Table(Arc<Program>, Sheet),
    Episodes(Domain, Vec<Episode>),
}

pub fn is_file(name: &str) -> bool {
    [".model", ".rules", ".json"].iter().any(|extension| name.ends_with(extension))
}

impl Cases {
    /// `names` is one domain, or some files.
    pub fn load(names: &[String], table: Option<&Path>, episodes: Option<&Path>) -> Result<Cases> {
        let domain = if let [name] = names
            && !is_file(name)
        {
            Some(files::load_domain(name)?)
        } else {
            None
        };
        match (domain, table, episodes) {
            (Some(domain), Some(path), _) => Ok(Cases::Table(domain.program().clone(), files::read_table(path)?)),
            (Some(domain), _, Some(path)) => Ok(Cases::Episodes(domain, files::read_episodes(path)?)),
            (None, Some(path), _) => Ok(Cases::Table(files::load_program(names, true)?, files::read_table(path)?)),
            _ => Err(Error::new("bad_request", "give a table with --data, or a domain with --episodes")),
        }
    }

    pub fn data(&self) -> Data<'_> {
        match self {
            Cases::Table(program, table) => Data::Table(program, table),
            Cases::Episodes(domain, episodes) => Data::Episodes(domain, episodes),
        }
    }
}
