//! The discourse graph, as DOT and as SVG.
//!
//! A move attaches only to the right frontier, so the graph is an outline: the SVG gives each move a row, in order of
//! speaking, and needs no search for a layout.

use unicode_width::UnicodeWidthStr;
use whichone::Side;
use whichone::dialogue::Attached;

/// A move is shown in this many characters.
const MOST_SHOWN: usize = 80;

const INK: &str = "#1f2933";
const FAINT_INK: &str = "#66727f";
const FRONTIER: &str = "#d9480f";
const LEGEND: &str = "solid: subordinating · dashed: coordinating · orange: right frontier";

// In pixels. The font is monospaced, so a text's width is known without measuring it.
const LETTER: usize = 8;
const MARGIN: usize = 16;
const INDENT: usize = 36;
const ROW: usize = 40;
const BOX: usize = 26;

/// For Graphviz. As in SDRT, subordinating relations run down and coordinating ones across.
pub fn dot(moves: &[Attached]) -> String {
    let mut lines = vec![
        "digraph discourse {".to_string(),
        format!("  graph [fontname=monospace, fontsize=10, label=\"{LEGEND}\"];"),
        "  node [shape=box, style=\"rounded,filled\", fontname=monospace, fontsize=11];".to_string(),
        "  edge [fontname=monospace, fontsize=10];".to_string(),
        format!("  0 [label=\"start\", fillcolor=white, color=\"{FRONTIER}\", penwidth=2];"),
    ];
    for made @ Attached { id, to, .. } in moves {
        let (label, relation, fill) = (quoted(&label(made)), quoted(&shown(&made.relation)), fill(made.by));
        let frontier = if made.on_frontier { format!(", color=\"{FRONTIER}\", penwidth=2") } else { String::new() };
        lines.push(format!("  {id} [label={label}, fillcolor=\"{fill}\"{frontier}];"));
        lines.push(match (made.subordinating, to) {
            (true, _) => format!("  {to} -> {id} [label={relation}];"),
            (false, 0) => format!("  0 -> {id} [label={relation}, style=dashed];"),
            (false, _) => format!("  {{ rank=same; {to} -> {id} [label={relation}, style=dashed]; }}"),
        });
    }
    lines.join("\n") + "\n}\n"
}

/// A whole picture, which can also stand inside a page. A subordinate move is indented under its target.
pub fn svg(moves: &[Attached]) -> String {
    let column = |id: usize| moves.get(id.wrapping_sub(1)).map_or(0, |made| made.depth + 1);
    let corner = |id: usize| (MARGIN + INDENT * column(id), MARGIN + ROW * id);
    let (mut edges, (mut nodes, mut right)) = (String::new(), node(corner(0), "start", "", "#ffffff", true));
    for made in moves {
        edges += &edge(corner(made.to), corner(made.id), made.subordinating);
        let (drawn, end) = node(corner(made.id), &label(made), &shown(&made.relation), fill(made.by), made.on_frontier);
        nodes += &drawn;
        right = right.max(end);
    }
    let (width, height) =
        (right.max(MARGIN + LETTER * LEGEND.width()) + MARGIN, corner(moves.len() + 1).1 + 2 * MARGIN);
    let legend = text((MARGIN, height - MARGIN), FAINT_INK, LEGEND);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\" aria-label=\"The discourse graph\" font-family=\"monospace\" font-size=\"13\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#ffffff\"/>\n{edges}{nodes}{legend}</svg>\n"
    )
}

/// A box with a note beside it, and how far to the right they reach.
fn node((x, y): (usize, usize), label: &str, note: &str, fill: &str, on_frontier: bool) -> (String, usize) {
    let (width, baseline) = (LETTER * (label.width() + 2), y + BOX / 2 + 4);
    let (stroke, thickness) = if on_frontier { (FRONTIER, 2) } else { (FAINT_INK, 1) };
    let outline = format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{BOX}\" rx=\"6\" fill=\"{fill}\" stroke=\"{stroke}\" \
         stroke-width=\"{thickness}\"/>\n"
    );
    let texts = text((x + LETTER, baseline), INK, label) + &text((x + width + LETTER, baseline), FAINT_INK, note);
    (outline + &texts, x + width + LETTER * (note.width() + 1))
}

/// From one box's corner to a later one's, in the gutter to the left of whatever lies between.
fn edge((from_x, from_y): (usize, usize), (x, y): (usize, usize), subordinating: bool) -> String {
    let middle = y + BOX / 2;
    let start = if from_x < x {
        format!("M{} {}", from_x + INDENT / 3, from_y + BOX)
    } else {
        format!("M{from_x} {}H{}", from_y + BOX - 5, x - INDENT / 3)
    };
    let dashes = if subordinating { "" } else { " stroke-dasharray=\"4 3\"" };
    format!(
        "<path d=\"{start}V{middle}H{x}\" fill=\"none\" stroke=\"{INK}\"{dashes}/>\
         <path d=\"M{x} {middle}l-6 -3v6z\" fill=\"{INK}\"/>\n"
    )
}

fn text((x, y): (usize, usize), fill: &str, words: &str) -> String {
    let escaped = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{y}\" fill=\"{fill}\">{escaped}</text>\n")
}

/// Graphviz reads backslashes and entities inside quotes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

fn label(made: &Attached) -> String {
    format!("{} {}: {}", made.id, made.by, shown(&made.form))
}

/// The start of a text, without the characters that XML forbids.
fn shown(text: &str) -> String {
    let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    let mut letters = text.chars().map(|letter| if is_forbidden(letter) { ' ' } else { letter });
    let start = String::from_iter(letters.by_ref().take(MOST_SHOWN));
    if letters.next().is_some() { start + "…" } else { start }
}

fn fill(by: Side) -> &'static str {
    if by == Side::Me { "#d8ecfb" } else { "#fdf3d0" }
}
