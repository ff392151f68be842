//! Follows docs/tutorial.md. A block's first line names the file that it is added to, or the domain that it talks to.

use std::fs;

use crate::commands::{folder_with, whichone};

#[test]
fn every_step_of_the_tutorial_does_what_it_says() {
    let (folder, mut steps) = (folder_with(&[]), 0);
    for block in include_str!("../../docs/tutorial.md").split("\n```").skip(1).step_by(2) {
        let (head, body) = block.split_once('\n').unwrap();
        match head.split_once(' ') {
            Some(("talk", domain)) => {
                let transcript = folder.path().join(domain).join("tests/step.talk");
                fs::write(&transcript, body).unwrap();
                let finished = whichone(folder.path(), &format!("test {domain} step"), "");
                assert_eq!(finished.status, 0, "{}{}", finished.out, finished.err);
                fs::remove_file(transcript).unwrap();
            }
            Some((_, name)) => {
                let path = folder.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + body + "\n").unwrap();
            }
            None => {
                for exchange in body.split("$ whichone ").skip(1) {
                    let (arguments, expected) = exchange.trim_end().split_once('\n').unwrap();
                    let finished = whichone(folder.path(), arguments, "");
                    let printed = finished.out + &finished.err;
                    let agrees = expected
                        .strip_suffix("...")
                        .map_or(printed.trim_end() == expected, |start| printed.starts_with(start));
                    assert!(
                        agrees && (finished.status == 0) != expected.starts_with("error"),
                        "{arguments}: {printed}"
                    );
                }
            }
        }
        steps += 1;
    }
    assert!(steps > 15);
}
