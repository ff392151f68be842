#!/usr/bin/env bash
# Fuzzes each target named, or all, for ten minutes or $SECONDS_EACH. It needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")"

mkdir -p corpus/{rules,model,grammar,table,protocol}
cp ../tests/rules/*.rules ../tests/rules/failing/*.rules corpus/rules
cp ../tests/models/*.model ../tests/models/failing/*.model ../examples/gallery/*.model corpus/model
cp ../grammars/*.pest corpus/grammar
cp ../examples/devices.csv seeds/table* corpus/table
for domain in 0 1 2 3 4; do
    split --lines 4 --filter "(printf $domain; cat) > \$FILE" seeds/protocol.txt corpus/protocol/$domain
done

[ $# -gt 0 ] || set -- rules model grammar table protocol
for target; do
    cargo fuzz run --sanitizer none "$target" -- \
        -max_total_time="${SECONDS_EACH:-600}" -max_len=1500 -timeout=20 -rss_limit_mb=2500
done
