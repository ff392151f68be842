//! A study through the built binary: tables, sweeps, tidy output, plots, and the examples in the docs.

use std::fs;

use crate::commands::{folder_with, whichone};

const COIN: &str = r#"param p = 0.5 in probability.
    fit biased { for row(R) { observe field(R, "heads") = 1 ~ flip(p). } }
    fit fair { for row(R) { observe field(R, "heads") = 1 ~ flip(0.5). } }
    query tosses(n in 1..2) = binomial(n, p)."#;

#[test]
fn fit_reports_gaps_and_keeps_what_it_learned() {
    let folder = folder_with(&[("coin.model", COIN), ("a.csv", "Who,Heads\na,1\na,\nb,0\nb,1\nc,1\n")]);
    let fitted = whichone(folder.path(), "fit coin.model --data a.csv --block biased", "");
    assert_eq!(fitted.err, "empty cells: 1 in \"Heads\"; rows left out: 1\n");
    assert!(
        fitted.out.contains("0.75") && fitted.out.contains("4 cases; log-likelihood -2.2493, AIC 6.4987"),
        "{}",
        fitted.out
    );
    assert!(whichone(folder.path(), "run coin.model", "").out.starts_with("tosses(1)\n  0  0.25\n  1  0.75\n"));
    let compared =
        whichone(folder.path(), "eval coin.model --data a.csv --by who --folds 3 --block fair --csv", "").out;
    assert!(compared.starts_with("model,log_likelihood,difference,low,high\nfair,-2.7725887"), "{compared}");
}

#[test]
fn a_failed_fit_names_the_cause_and_leaves_the_old_params() {
    let old = r#"{"version": 1, "params": {"p": {"value": 0.2}}}"#;
    let tables = [("a.csv", "haeds\n1\n"), ("b.csv", "heads\n1\n0\n7\n")];
    let strict = COIN.replace("= 1 ~", "~");
    let folder = folder_with(&[("coin.model", &strict), ("coin.params.json", old), tables[0], tables[1]]);
    for (table, cause) in [("a.csv", "did you mean `haeds`?"), ("b.csv", "where R = 2")] {
        let failed = whichone(folder.path(), &format!("fit coin.model --block biased --data {table}"), "");
        assert!(failed.status == 1 && failed.err.contains(cause), "{}", failed.err);
    }
    assert_eq!(fs::read_to_string(folder.path().join("coin.params.json")).unwrap(), old);
}

#[test]
fn sweeps_give_tidy_rows_and_plots() {
    let folder = folder_with(&[("coin.model", &COIN.replace("binomial(n, p)", "n * p"))]);
    let run = |flags: &str| whichone(folder.path(), &format!("run coin.model {flags}"), "");
    assert_eq!(
        run("--set p=0..1:3 --csv --plot sweep.svg").out,
        "p,n,value\n0,1,0\n0,2,0\n0.5,1,0.5\n0.5,2,1\n1,1,1\n1,2,2\n"
    );
    assert!(fs::read_to_string(folder.path().join("sweep.svg")).unwrap().contains("n = 2"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&run("--set p=0.25 --json").out).unwrap()[1]["value"], 0.5);
    assert_eq!(["--set q=1", "--set p=2", "--set p=a", "--query toses"].map(|flags| run(flags).status), [1, 1, 2, 1]);
}

#[test]
fn text_stays_text_in_tables_and_plots() {
    let model = r#"query said = uniform({W for field(_, "word", W)})."#;
    let folder = folder_with(&[("a.model", model), ("a.csv", "word,n\n=1+1,1\n<b>@x,2\n")]);
    assert_eq!(
        whichone(folder.path(), "run a.model --data a.csv --csv --plot a.svg", "").out,
        "value,p\n<b>@x,0.5\n'=1+1,0.5\n"
    );
    assert!(fs::read_to_string(folder.path().join("a.svg")).unwrap().contains("&lt;b&gt;@x"));
}

#[test]
fn the_reference_has_working_examples() {
    let blocks = |page: &'static str, kind| page.split(kind).skip(1).map(|rest| rest.split("```").next().unwrap());
    for page in [include_str!("../../docs/models.md"), include_str!("../../docs/coming-from.md")] {
        let mut outputs = blocks(page, "```output\n");
        for model in blocks(page, "```model\n") {
            let run = whichone(folder_with(&[("a.model", model)]).path(), "run a.model", "");
            assert_eq!((run.status, &*run.out), (0, outputs.next().unwrap_or("")), "{}", run.err);
        }
    }
}

/// The tutorial's commands, on a small made-up table with the corpus's columns.
#[test]
fn the_tutorial_runs() {
    let mut table = String::from(
        "gameid,condition,role,contents,clickStatus,alt1Status,alt2Status,clickColH,alt1ColH,alt2ColH,clickColS,alt1ColS,alt2ColS\n",
    );
    for row in 0..15 {
        let (word, hue) = [("red", 0), ("Green", 120), ("blue", 220), ("dark blue", 230)][row % 4];
        let condition = ["close", "split", "far"][row % 3];
        table +=
            &format!("g{},{condition},speaker,{word},target,distr1,distr2,{hue},{},300,80,50,20\n", row / 3, row * 24);
    }
    let read = |name| fs::read_to_string(format!("examples/study/{name}")).unwrap();
    let folder = folder_with(&[
        ("speakers.model", &read("speakers.model")),
        ("trials.rules", &read("trials.rules")),
        ("cic-train.csv", &table),
    ]);
    let commands =
        Vec::from_iter(include_str!("../../docs/study.md").lines().filter_map(|line| line.strip_prefix("$ whichone ")));
    assert!(commands.len() >= 4);
    for command in commands {
        let run = whichone(folder.path(), command, "");
        assert_eq!(run.status, 0, "{command}: {}", run.err);
    }
}
