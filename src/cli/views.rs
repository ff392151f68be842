//! What a person is shown of a conversation or a program, as styled text.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write as _;
use unicode_width::UnicodeWidthStr;
use whichone::program::{Answer, Gaps, World};
use whichone::term::{Diagnostic, Result, Value};
use whichone::{Reply, Session};

pub const FAINT: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();
pub const ENGINE: Style = AnsiColor::Cyan.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const BAR: Style = AnsiColor::Cyan.on_default();

/// A bar's cell, by how many eighths it fills.
pub const BLOCKS: [char; 8] = ['▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];
const BAR_CELLS: usize = 20;
/// An answer shows this many rows, and counts the rest.
const MOST_ROWS: usize = 50;
/// An item is described in this many characters.
const MOST_DESCRIBED: usize = 48;

/// A text that cannot drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// A remark that is no part of the conversation.
pub fn aside(text: impl Display) -> String {
    format!("  {}\n", styled(FAINT, text))
}

/// What the engine says.
pub fn speech(text: &str) -> String {
    format!("{} {}\n", styled(ENGINE, "whichone:"), printable(text))
}

/// The words of a turn that were passed over, if any were.
pub fn unused(reply: &Reply) -> String {
    if !reply.complete && reply.unused.is_empty() { aside("not understood") } else { passed_over(&reply.unused) }
}

pub fn passed_over(words: &[String]) -> String {
    if words.is_empty() { String::new() } else { aside(format_args!("not understood: {}", words.join(" "))) }
}

/// A problem that stops nothing, in a line.
pub fn warning(problem: &Diagnostic) -> String {
    let place = problem.labels.first().map(|(span, _)| styled(FAINT, format_args!("  % {span}")));
    format!("  {} {}{}\n", styled(BAD, "check:"), printable(&problem.title), place.unwrap_or_default())
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How a move attaches.
pub fn link(relation: &str, to: usize) -> String {
    if to == 0 { relation.to_string() } else { format!("{relation} to {to}") }
}

/// The likeliest items as bars.
pub fn belief(session: &mut Session) -> Result<String> {
    let mut rows = vec![];
    for chance in session.reply()?.belief {
        let world = session.world();
        let fields = world.query(&format!("column(At, Name), field({}, Name, Value)", chance.item))?;
        let values = Vec::from_iter(fields.rows.iter().map(|field| world.terms().plain(field[2]))).join(", ");
        let described = String::from_iter(printable(&values).chars().take(MOST_DESCRIBED));
        rows.push(vec![format!("item {}", chance.item), described, format!("{:.2} {}", chance.p, bar(chance.p))]);
    }
    Ok(aligned(&rows))
}

pub fn commitments(session: &mut Session) -> Result<String> {
    Ok(aligned(&Vec::from_iter(session.commitments()?.into_iter().map(|(who, what)| vec![printable(&who), what]))))
}

pub fn action_values(session: &mut Session) -> Result<String> {
    let values = session.action_values()?.into_iter();
    Ok(aligned(&Vec::from_iter(values.map(|(action, value)| vec![action, format!("{value:+.3}")]))))
}

/// The discourse graph as an outline. A star marks the right frontier, where the next move can attach.
pub fn tree(session: &Session) -> String {
    let rows = session.tree().into_iter().map(|node| {
        let (star, indent) = (if node.on_frontier { "*" } else { " " }, "  ".repeat(node.depth));
        let link = link(&node.relation, node.to);
        vec![format!("{star} {}", node.id), format!("{indent}{}: {}", node.by, node.form), styled(FAINT, link)]
    });
    aligned(&Vec::from_iter(rows))
}

/// A table. If its last column holds probabilities, they get bars.
pub fn answer(Answer { columns, rows }: &Answer, world: &World) -> String {
    if columns.is_empty() || rows.is_empty() {
        return format!("  {}\n", if rows.is_empty() { "no" } else { "yes" });
    }
    let chance = |row: &[Value]| row[row.len() - 1].as_number().filter(|number| (0.0..=1.0).contains(number));
    let has_bars = rows.iter().all(|row| chance(row).is_some())
        && rows.iter().any(|row| chance(row).is_some_and(|p| p.fract() > 0.0));
    let cell = |value: &Value| match value.as_number() {
        Some(number) if number.fract().abs() > 0.0 && (has_bars || number.abs() >= 1e-3) => format!("{number:.4}"),
        _ => world.terms().show(*value).to_string(),
    };
    let mut table = vec![Vec::from_iter(columns.iter().map(|name| styled(STRONG, name)))];
    table.extend(
        rows.iter()
            .take(MOST_ROWS)
            .map(|row| row.iter().map(cell).chain(chance(row).filter(|_| has_bars).map(bar)).collect()),
    );
    match rows.len().saturating_sub(MOST_ROWS) {
        0 => aligned(&table),
        more => aligned(&table) + &aside(format_args!("and {more} more")),
    }
}

/// A number to six significant digits, unless it is whole.
pub fn short(number: f64) -> String {
    let rounded = if number.fract() == 0.0 { number } else { format!("{number:.5e}").parse().unwrap_or(number) };
    if rounded == 0.0 || (1e-5..1e16).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// Says on standard error which cells of a table were empty.
pub fn report_gaps(Gaps { columns, rows_left_out }: &Gaps) {
    if !columns.is_empty() {
        let counts = Vec::from_iter(columns.iter().map(|(name, count)| format!("{count} in \"{}\"", printable(name))));
        // A remark is not worth failing for.
        _ = writeln!(std::io::stderr(), "empty cells: {}; rows left out: {rows_left_out}", counts.join(", "));
    }
}

/// It draws on standard error, if that is a terminal.
pub fn progress_bar(message: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {percent:>3}% {elapsed} {msg}").expect("the template is fixed");
    ProgressBar::new(steps as u64).with_style(style).with_message(printable(message))
}

/// Does some work under a progress bar, giving it a function to call after each step.
pub fn with_progress<T>(message: &str, steps: usize, work: impl FnOnce(&(dyn Fn() + Sync)) -> T) -> T {
    let bar = progress_bar(message, steps);
    let result = work(&|| bar.inc(1));
    bar.finish_and_clear();
    result
}

fn bar(p: f64) -> String {
    let eighths = (p.clamp(0.0, 1.0) * (8 * BAR_CELLS) as f64).round() as usize;
    let blocks = String::from_iter((0..eighths).step_by(8).map(|drawn| BLOCKS[(eighths - drawn).min(8) - 1]));
    if blocks.is_empty() { blocks } else { styled(BAR, blocks) }
}

/// Rows of styled cells, in columns.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| anstream::adapter::strip_str(cell).map(str::width).sum::<usize>();
    let columns = 0..rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths =
        Vec::from_iter(columns.map(|at| rows.iter().filter_map(|row| row.get(at)).map(width).max().unwrap_or(0)));
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, widest)| format!("  {cell}{}", " ".repeat(widest - width(cell))));
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    if rows.is_empty() { aside("none") } else { rows.iter().map(line).collect() }
}
