#!/usr/bin/env bash
# Rebuilds the colour game's fitted files, or its results, from a folder with xkcd-survey.csv, cic-train.csv and
# cic-dev.csv. Each step rewrites one file in models/, and builds on those before it; `results` prints the tables of
# docs/results.md and redraws its figures.
set -euo pipefail

usage="usage: $0 CORPORA [names | phrases | speakers | policies | results]..."
corpora=$(cd "${1:?$usage}" && pwd)
shift
[ $# -gt 0 ] || set -- names phrases speakers policies results
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo build --quiet --release --bins --example import_colors_in_context --example score_colors
whichone=target/release/whichone
for part in train dev; do
    target/release/examples/import_colors_in_context "$corpora/cic-$part.csv" >"$work/$part.jsonl"
done

# A folder copy of the domain sees each new file without a new build.
domain=$work/colors
$whichone new "$domain" --from colors >/dev/null

survey="Fitted on Randall Munroe's colour survey, as cleaned by McMahan and Stone (2015)."
games="Fitted on the training games of Colors in Context (Monroe, Hawkins, Goodman and Potts 2017)."

for step in "$@"; do
    SECONDS=0
    case $step in
    names)
        $whichone fit "$domain" --block names --data "$corpora/xkcd-survey.csv" \
            --rounds 5 --batch 256 --held-out 0.03 --digits 4 --credit "$survey"
        ;;
    phrases)
        $whichone fit "$domain" --block phrases --episodes "$work/train.jsonl" \
            --rounds 8 --rate 0.01 --held-out 0 --min-count 5 --digits 3 --credit "$games"
        ;;
    speakers)
        $whichone fit "$domain" --block speakers --episodes "$work/train.jsonl" \
            --rounds 4 --rate 0.05 --held-out 0 --digits 3 --credit "$games"
        ;;
    policies)
        train=("$whichone" train "$domain" --episodes "$work/train.jsonl" --rounds 5000 --plots "$work/plots")
        "${train[@]}" --policy paper-confirm --policy paper-all
        # The default policy is worth more tries in its common states.
        "${train[@]}" --policy careful --enough 200
        for figure in "$work"/plots/{careful,paper-all}*.svg; do cp "$figure" "docs/figures/colors-${figure##*/}"; done
        ;;
    results)
        target/release/examples/score_colors "$work/dev.jsonl" "$domain"
        $whichone eval "$domain" --episodes "$work/dev.jsonl" --rounds 3000 --partner paper \
            --policy always-select --policy always-clarify --policy threshold --policy mixed \
            --policy paper-confirm --policy paper-all
        $whichone eval "$domain" --episodes "$work/dev.jsonl" --rounds 3000 --partner person --plots "$work/plots" \
            --policy careful --policy always-select --policy mixed
        cp "$work/plots/calibration.svg" docs/figures/colors-calibration.svg
        ;;
    *)
        echo "$usage" >&2
        exit 2
        ;;
    esac
    cp "$domain"/models/*.json models/
    echo "$step: $SECONDS s" >&2
done
