//! What threads must not change.

use std::fs;
use std::process::Command;

use crate::commands::folder_with;

/// What a command prints, and what it writes to the file `out`, on so many threads.
fn outputs(arguments: &str, threads: &str) -> [String; 2] {
    let towns = String::from_iter((0..60).map(|row| format!("town{},county{},{row}\n", row % 23, row % 7)));
    let folder = folder_with(&[("towns.csv", &format!("name,county,rank\n{towns}"))]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_whichone"));
    command.args(arguments.split(' ')).current_dir(&folder).env("RAYON_NUM_THREADS", threads);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    [String::from_utf8(output.stdout).unwrap(), fs::read_to_string(folder.path().join("out")).unwrap()]
}

fn assert_only_the_seed_matters(arguments: &str) {
    let [first, second] = [1, 2].map(|seed| format!("{arguments} --seed {seed}"));
    let alone = outputs(&first, "1");
    assert_eq!(alone, outputs(&first, "3"));
    assert_ne!(alone[1], outputs(&second, "3")[1]);
}

#[test]
fn eval_gives_the_same_scores_and_rounds_on_any_number_of_threads() {
    assert_only_the_seed_matters("eval colors --policy careful --rounds 16 --json --log out");
    assert_only_the_seed_matters("eval dots-symbolic --policy paper --self-play --rounds 4 --json --log out");
}

/// The guide is first refitted after 100 rounds.
#[test]
fn train_gives_the_same_policy_on_any_number_of_threads() {
    assert_only_the_seed_matters("train pick --items towns.csv --rounds 120 --out out");
}
