//! `whichone web`, over plain HTTP. tests/browser drives the page itself.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Child;

use serde_json::{Value as Json, json};
use whichone::{Domain, Episode};

use crate::commands::{folder_with, spawn, whichone};

struct Site {
    server: Child,
    address: String,
}

impl Site {
    fn start(folder: &Path, arguments: &str) -> Site {
        let (mut server, mut line) = (spawn(folder, &format!("web {arguments}")), String::new());
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim_start_matches("http://").trim_end_matches("/\n").to_string();
        assert!(address.starts_with("127.0.0.1:"), "{line}");
        Site { server, address }
    }

    /// The status and the whole response.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut response, length) =
            (TcpStream::connect(&self.address).unwrap(), String::new(), body.len());
        let message =
            format!("{request} HTTP/1.1\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}");
        stream.write_all(message.as_bytes()).unwrap();
        // A body that is refused unread resets the connection after the response.
        _ = stream.read_to_string(&mut response);
        (response[9..12].parse().unwrap(), response)
    }

    fn post(&self, path: &str, body: Json) -> Json {
        let headers = format!("Host: {}\r\nContent-Type: application/json\r\n", self.address);
        let (_, response) = self.send(&format!("POST {path}"), &headers, &body.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn tab(&self) -> impl Fn(Json) -> Json {
        let path = format!("/tabs/{}", self.post("/tabs", json!({}))["tab"].as_str().unwrap());
        move |request| self.post(&path, request)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
fn only_its_own_page_is_answered() {
    let site = Site::start(Path::new("."), "starter");
    let here = format!("Host: {}\r\n", site.address);
    let (status, page) = site.send("GET /", &here, "");
    assert!(status == 200 && page.contains("frame-ancestors 'none'") && !page.contains("access-control-allow"));
    assert!(!page.contains("src=\"http") && !page.contains("\nimport "));
    for (request, headers, expected) in [
        ("POST /tabs", format!("{here}Origin: http://{}\r\n", site.address), 200),
        ("POST /tabs", format!("{here}Origin: http://localhost:1\r\n"), 403),
        ("POST /tabs", format!("{here}Origin: null\r\n"), 403),
        ("GET /edition", format!("{here}Sec-Fetch-Site: same-site\r\n"), 403),
        ("GET /", format!("{here}Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: iframe\r\n"), 403),
        ("GET /", format!("{here}Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n"), 200),
        ("GET /", "Host: localhost.example:80\r\n".into(), 403),
    ] {
        assert_eq!(site.send(request, &headers, "").0, expected, "{request} {headers}");
    }
    let tab = site.tab();
    assert_eq!(tab(json!({"op": "say", "text": "a".repeat(70_000)}))["error"]["code"], "bad_request");
    assert_eq!(tab(json!({"op": "press", "option": 0}))["error"]["code"], "bad_request");
    assert_eq!(site.post("/tabs/guess", json!({"op": "view"}))["error"]["code"], "unknown_session");
    assert_eq!(tab(json!({"op": "view"}))["game"]["messages"], json!([]));
}

#[test]
fn the_player_is_sent_their_own_view_alone() {
    let site = Site::start(Path::new("."), "colors --role director --seed 3");
    let (tab, domain) = (site.tab(), Domain::builtin("colors").unwrap());
    let (view, dealt) = (tab(json!({"op": "view"})), domain.deal_as(3, Some("director"), None).unwrap());
    let blind = domain.with_items(&dealt.partner.items).unwrap().start().unwrap().scene().unwrap();
    assert_eq!((&view["game"]["scene"], &view["game"]["target"]), (&json!(blind), &Json::Null));
    assert!(!["seed", "belief", "result", "moves"].iter().any(|secret| view.to_string().contains(secret)), "{view}");
    assert_eq!(tab(json!({"op": "rows", "search": "", "from": 0}))["error"]["code"], "bad_request");
    assert_eq!(tab(json!({"op": "pick", "item": dealt.me.settings.target}))["game"]["result"]["success"], true);
}

#[test]
fn a_study_balances_its_policies_hides_them_and_goes_on_after_a_restart() {
    let folder = folder_with(&[]);
    let start = || Site::start(folder.path(), "colors --study --log log");
    let logged = || Episode::read_all("log", fs::read(folder.path().join("log")).unwrap()).unwrap();
    let site = start();
    for _ in 0..3 {
        let tab = site.tab();
        tab(json!({"op": "begin", "resume": false}));
        let view = tab(json!({"op": "give_up"})).to_string();
        assert!(!["policy", "condition", "belief"].iter().any(|secret| view.contains(secret)), "{view}");
        for refused in
            [json!({"op": "inspect"}), json!({"op": "undo"}), json!({"op": "rate", "rating": 6, "comment": ""})]
        {
            assert_eq!(tab(refused)["error"]["code"], "bad_request");
        }
        assert_eq!(tab(json!({"op": "rate", "rating": 0, "comment": "hm"}))["study"]["round"], 2);
    }
    let mut policies = Vec::from_iter(logged().into_iter().filter_map(|episode| episode.settings.policy));
    policies.sort();
    assert_eq!(policies, ["paper-all", "paper-confirm", "threshold"]);

    drop(site);
    let site = start();
    let tab = site.tab();
    assert_eq!(tab(json!({"op": "begin", "resume": true}))["study"]["round"], 2);
    tab(json!({"op": "give_up"}));
    let [.., third, last] = &logged()[..] else { panic!() };
    assert_eq!((&third.participant, &third.settings.policy), (&last.participant, &last.settings.policy));
    assert_eq!((third.rating, last.rating, last.success), (Some(0.0), None, Some(false)));
}

#[test]
fn a_studys_patches_are_as_far_apart_as_its_conditions_say() {
    let domain = Domain::builtin("colors").unwrap();
    let gaps = |condition| {
        let mut sums = [0.0; 2];
        for seed in 0..20 {
            let hand = domain.deal_as(seed, None, Some(condition)).unwrap().partner;
            let channel = |item: &Json, name| item[name].as_f64().unwrap();
            let target = &hand.items[hand.settings.target.unwrap()];
            let gap =
                |item| ["r", "g", "b"].iter().map(|name| (channel(item, *name) - channel(target, *name)).abs()).sum();
            let mut gaps: Vec<f64> = hand.items.iter().map(gap).collect();
            gaps.sort_by(f64::total_cmp);
            assert!(gaps.len() == 3 && gaps[1] > 0.0);
            sums = [sums[0] + gaps[1], sums[1] + gaps[2]];
        }
        sums
    };
    let [close, split, far] = ["close", "split", "far"].map(gaps);
    assert!(1.5 * close[1] < split[1] && 1.5 * split[0] < far[0], "{close:?} {split:?} {far:?}");
}

#[test]
fn mistakes_stop_the_command_before_it_serves() {
    let (folder, site) = (folder_with(&[]), Site::start(Path::new("."), "starter"));
    let taken = format!("starter --port {}", site.address.rsplit(':').next().unwrap());
    for (arguments, status, words) in [
        ("colors --study", 2, "--log"),
        ("colors --policy carefull", 1, "did you mean `careful`?"),
        ("colors --study --log nowhere/log", 1, "cannot write nowhere/log"),
        ("pick --study --log log", 1, "--items"),
        ("colors --items none.csv", 1, "cannot read none.csv"),
        (&taken, 1, "cannot listen on port"),
    ] {
        let finished = whichone(folder.path(), &format!("web {arguments}"), "");
        assert!(finished.status == status && finished.err.contains(words), "{arguments}: {}", finished.err);
    }
}
