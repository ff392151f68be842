//! Draws a scene in true colour. Each character cell is two square pixels, one above the other.

use std::fmt::Write;
use std::io::{self, IsTerminal};

use anstyle::{Color, RgbColor, Style};
use unicode_width::UnicodeWidthChar;
use whichone::dialogue::{Scene, Shape};

use crate::views::printable;

type Fill = [u8; 3];

/// A pixel at the edge of a circle is sampled this many times each way.
const SAMPLES: usize = 4;

/// Columns and rows.
pub type Screen = (u16, u16);

/// For output that must not depend on where it is shown.
pub const PLAIN_SCREEN: Screen = (80, 24);

pub fn screen() -> Screen {
    let size = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    size.filter(|(columns, _)| *columns > 0).unwrap_or(PLAIN_SCREEN)
}

/// The scene, as large as leaves room to talk under it.
pub fn draw(scene: &Scene, (columns, rows): Screen) -> String {
    let (columns, rows) = (columns.clamp(12, 80) - 4, rows.clamp(14, 48) - 8);
    let fit = (f64::from(columns) / scene.width).min(2.0 * f64::from(rows) / scene.height);
    // A scene of few units is a grid, whose rows should all be equally many lines high.
    let scale = if fit >= 2.0 { (fit / 2.0).floor() * 2.0 } else { fit };
    let count = |length: f64, most: u16| ((length * scale).round() as usize).clamp(1, most.into());
    let (width, lines) = (count(scene.width, columns), count(scene.height, 2 * rows).div_ceil(2));
    let mut canvas = Canvas { scale, width, pixels: vec![None; 2 * lines * width], letters: vec![None; lines * width] };
    scene.shapes.iter().for_each(|shape| canvas.paint(shape));
    (0..lines).map(|line| canvas.line(line)).collect()
}

struct Canvas {
    /// Pixels to a unit of the scene.
    scale: f64,
    width: usize,
    /// `None` lets the terminal's own background show.
    pixels: Vec<Option<Fill>>,
    letters: Vec<Option<(char, Fill)>>,
}

impl Canvas {
    fn paint(&mut self, shape: &Shape) {
        let scale = self.scale;
        match *shape {
            Shape::Rect { x, y, width, height, fill } => {
                // Snapped to whole pixels, so that the colour is exact up to its edge.
                let snap = |from: f64, length: f64| (from * scale).round()..((from + length) * scale).round();
                let (across, down) = (snap(x, width), snap(y, height));
                self.cover(fill, |x, y| across.contains(&x) && down.contains(&y));
            }
            Shape::Circle { x, y, radius, fill } => {
                self.cover(fill, |across, down| (across - x * scale).hypot(down - y * scale) <= radius * scale);
            }
            Shape::Label { x, y, ref text, fill } => self.write(x * scale, y * scale, &printable(text), fill),
        }
    }

    /// Blends a fill into each pixel, by how much of the pixel is inside.
    fn cover(&mut self, fill: Fill, is_inside: impl Fn(f64, f64) -> bool) {
        for (at, pixel) in self.pixels.iter_mut().enumerate() {
            let sample = |pixel: usize, step: usize| pixel as f64 + (step as f64 + 0.5) / SAMPLES as f64;
            let hits = (0..SAMPLES * SAMPLES)
                .filter(|n| is_inside(sample(at % self.width, n % SAMPLES), sample(at / self.width, n / SAMPLES)));
            let share = hits.count() as f64 / (SAMPLES * SAMPLES) as f64;
            let blend = |under: Fill, at: usize| {
                (f64::from(under[at]) * (1.0 - share) + f64::from(fill[at]) * share).round() as u8
            };
            *pixel = pixel.map(|under| [0, 1, 2].map(|at| blend(under, at))).or((share >= 0.5).then_some(fill));
        }
    }

    fn write(&mut self, x: f64, y: f64, text: &str, fill: Fill) {
        let widths = text.chars().filter_map(|letter| Some((letter, letter.width().filter(|width| *width > 0)?)));
        let length: usize = widths.clone().map(|(_, width)| width).sum();
        let mut column = (x - length as f64 / 2.0).round() as usize;
        let Some(line) = self.letters.chunks_mut(self.width).nth((y / 2.0) as usize) else { return };
        for (letter, width) in widths {
            let Some(cell) = line.get_mut(column..column.saturating_add(width)) else { return };
            cell[0] = Some((letter, fill));
            column += width;
        }
    }

    fn line(&self, line: usize) -> String {
        let color = |fill: Option<Fill>| fill.map(|[red, green, blue]| Color::Rgb(RgbColor(red, green, blue)));
        let (mut text, mut current, mut column) = (String::from("  "), Style::new(), 0);
        while column < self.width {
            let [upper, lower] = [0, 1].map(|half| self.pixels[(2 * line + half) * self.width + column]);
            let (letter, ink, ground) = match self.letters[line * self.width + column] {
                // On the terminal's own background, only its own ink is sure to be legible.
                Some((letter, fill)) => (letter, upper.or(lower).and(Some(fill)), upper.or(lower)),
                None if upper == lower => (' ', None, upper),
                None if upper.is_none() => ('▄', lower, None),
                None => ('▀', upper, lower),
            };
            let style = Style::new().fg_color(color(ink)).bg_color(color(ground));
            if style != current {
                let _ = write!(text, "{current:#}{style}");
                current = style;
            }
            text.push(letter);
            column += letter.width().unwrap_or(1);
        }
        format!("{}{current:#}\n", if current.is_plain() { text.trim_end() } else { &text })
    }
}
