//! A home assistant that works out which device is meant. It keeps only saved text between turns, as a server would.
//!
//!     cargo run --example assistant

use std::error::Error;
use std::io;

use serde::Serialize;
use whichone::{Domain, Settings, fact};

#[derive(Serialize)]
struct Device {
    name: &'static str,
    room: &'static str,
    address: u16,
}

const DEVICES: [Device; 5] = [
    Device { name: "Ceiling Light", room: "Kitchen", address: 4101 },
    Device { name: "Ceiling Light", room: "Bedroom", address: 4102 },
    Device { name: "Reading Lamp", room: "Bedroom", address: 4207 },
    Device { name: "Television", room: "Lounge", address: 5310 },
    Device { name: "Kettle", room: "Kitchen", address: 6044 },
];

fn main() -> Result<(), Box<dyn Error>> {
    let devices = Domain::builtin("pick")?.with_items(&DEVICES)?;
    let facts = vec![fact("hidden", "address")?, fact("synonym", ("telly", "television"))?];
    let fresh = serde_json::to_string(&devices.start_with(Settings { facts, ..Settings::default() })?.save())?;

    println!("Try \"switch on the ceiling light\", or \"turn the telly off\".");
    let mut saved = fresh.clone();
    for line in io::stdin().lines() {
        let mut session = devices.replay(&serde_json::from_str(&saved)?)?;
        session.hear(&line?)?;
        let action = session.act()?;
        for Device { name, room, address } in action.selected.iter().map(|item| &DEVICES[*item]) {
            println!("Switching {name} ({room}) at {address}.");
        }
        if action.selected.is_empty() {
            println!("{}", action.say.unwrap_or_default());
        }
        saved = if action.done { fresh.clone() } else { serde_json::to_string(&session.save())? };
    }
    Ok(())
}
