#![no_main]

use std::sync::LazyLock;

use serde_json::{Value as Json, json};
use whichone::program::Sheet;
use whichone::protocol::Server;
use whichone::{Domain, Table};

static DOMAINS: LazyLock<Vec<(Domain, Table)>> = LazyLock::new(|| {
    let devices = Sheet::read("devices.csv", include_bytes!("../../../examples/devices.csv")).unwrap();
    let load = |name| {
        let domain = Domain::builtin(name).unwrap();
        let table = domain.deal(0).map_or_else(|_| domain.with_rows(&devices), |game| domain.with_items(game.me.items));
        (domain, table.unwrap())
    };
    Domain::builtin_names().into_iter().map(load).collect()
});

// The first byte chooses the domain. A line that is no object is something that the partner says.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((first, lines)) = bytes.split_first() else { return };
    let (domain, table) = DOMAINS[usize::from(*first) % DOMAINS.len()].clone();
    let mut server = Server::new(domain, Some(table), Default::default()).unwrap();
    let mut send = |line: &[u8]| {
        let reply: Json = serde_json::from_str(&server.respond(line)).unwrap();
        let chances = reply["belief"].as_array().into_iter().flatten().map(|chance| chance["p"].as_f64());
        assert!(chances.into_iter().all(|p| p.is_some_and(|p| (0.0..=1.0).contains(&p))), "{reply}");
        assert_ne!(reply["error"]["code"], "internal");
    };
    send(br#"{"op":"start","session":"a"}"#);
    for line in lines.split(|byte| *byte == b'\n').take(8) {
        if line.starts_with(b"{") {
            send(line);
        } else {
            send(json!({"op": "hear", "session": "a", "text": String::from_utf8_lossy(line)}).to_string().as_bytes());
            send(br#"{"op":"act","session":"a"}"#);
        }
    }
});
