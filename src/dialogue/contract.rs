//! The relations that pass between the engine and a domain's files, as listed in docs/domains.md.

use crate::program::{Program, RelationId, World};
use crate::term::{Diagnostic, Error, Relation, Result, Signature, Value};

/// A relation of `N` columns that the engine gives.
#[derive(Clone, Copy)]
pub struct Given<const N: usize>(pub RelationId);

/// A relation of `N` columns that the engine reads. If the domain does not define it, it is empty.
#[derive(Clone, Copy)]
pub struct Read<const N: usize>(pub Option<RelationId>);

macro_rules! contract {
    (given { $($given:ident / $width:literal),* } read { $($read:ident / $arity:literal),* }) => {
        /// The relations, looked up once.
        pub struct Contract {
            $(pub $given: Given<$width>,)*
            $(pub $read: Read<$arity>,)*
        }

        impl Contract {
            /// What a program must be loaded with.
            pub fn inputs() -> Vec<Signature> {
                vec![$(Signature::new(stringify!($given).trim_start_matches("r#"), $width)),*]
            }

            /// What the engine looks for in a program.
            pub fn outputs() -> Vec<Signature> {
                vec![$(Signature::new(stringify!($read), $arity)),*]
            }

            pub fn new(program: &Program) -> Contract {
                let find = |name: &str, arity| program.relation(name.trim_start_matches("r#"), arity);
                Contract {
                    $($given: Given(find(stringify!($given), $width).expect("it is an input")),)*
                    $($read: Read(find(stringify!($read), $arity)),)*
                }
            }

            /// All that the engine gives.
            pub fn all_given(&self) -> Vec<RelationId> {
                vec![$(self.$given.0),*]
            }
        }
    };
}

contract! {
    given {
        item/1, field/3, column/2, written/3, removed/1, role/1, policy/1, target/1, seed/1,
        turn/2, r#move/2, by/2, during/2, attached/3, frontier/2, intended/2, missed/2, alternative/4,
        speaker/1, word/2, sign/2, near/3, neighbour/2, spelt/2, node/2, span/3, child/3, phrase/2, pressed/1, given/1,
        chosen_action/1, simulated/1, round_seed/1, script/2, script_understood/0, deal_condition/1
    }
    read {
        invalid_item/2, invalid_start/1, known_role/1, known_policy/1, lexicon/1, ordinary/1,
        belief/2, committed/2, subordinating/1, coordinating/1,
        parse_as/1, reading/4, attach/4, idle/2, unused/1,
        next/2, say/2, option/3, option_field/4, about/2, intends/2, selects/2, ends/2,
        canvas/2, shape/2, item_shape/3, deal/4, deal_role/2, deal_target/2, instructions/1,
        study_round/2, study_policy/1,
        default_policy/1, policy_action/2, policy_axis/5, policy_partner/2, state_feature/2, possible_action/1,
        known_partner/1, partner_move/2, partner_says/1, reward/2, round_over/0,
        question_type/2, answered_well/1, measure/2, turn_measure/2, published/5
    }
}

impl Contract {
    /// All that the engine gives a session, as opposed to its table.
    pub fn beyond_items(&self) -> Vec<RelationId> {
        let of_items = [self.item.0, self.field.0, self.column.0, self.written.0];
        self.all_given().into_iter().filter(|id| !of_items.contains(id)).collect()
    }
}

impl<const N: usize> Given<N> {
    /// Replaces its rows.
    pub fn set(self, world: &mut World, rows: impl IntoIterator<Item = [Value; N]>) {
        world.set(self.0, Relation::from_rows(N, rows));
    }
}

impl<const N: usize> Read<N> {
    /// Its rows, in no order that should show.
    pub fn unsorted(self, world: &mut World) -> Result<Vec<[Value; N]>> {
        let Some(id) = self.0 else { return Ok(vec![]) };
        Ok(world.get(id)?.rows().map(|row| std::array::from_fn(|column| row[column])).collect())
    }

    /// Its rows, in order of content.
    pub fn get(self, world: &mut World) -> Result<Vec<[Value; N]>> {
        let mut rows = self.unsorted(world)?;
        rows.sort_unstable_by(|a, b| world.terms().compare_rows(a, b));
        Ok(rows)
    }

    /// Its rows that start with one of the keys, in the keys' order.
    pub fn of(self, world: &mut World, keys: &[Value]) -> Result<Vec<[Value; N]>> {
        let rows = self.get(world)?;
        Ok(keys.iter().flat_map(|key| rows.iter().filter(move |row| row[0] == *key)).copied().collect())
    }

    /// The error for a row that the engine cannot use.
    pub fn refuse(self, world: &World, row: &[Value; N], hint: &str) -> Error {
        let name = &world.program().signature(self.0.expect("it has a row")).name;
        let fact = world.terms().show_fact(name, row);
        Diagnostic::new("wrong_type", format!("the engine cannot use `{fact}`")).hint(hint).into()
    }
}
