//! Charts as SVG: lines, dots and bars with intervals, and a simplex.

use std::error::Error;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::views::printable;

const WIDTH: u32 = 640;
const HEIGHT: u32 = 400;
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(50, 50, 50);
const FAINT: RGBColor = RGBColor(228, 228, 228);

/// Okabe and Ito's colours, which stay distinct under colour blindness.
const COLOURS: [(u8, u8, u8); 8] = [
    (0, 114, 178),
    (230, 159, 0),
    (0, 158, 115),
    (204, 121, 167),
    (86, 180, 233),
    (213, 94, 0),
    (200, 190, 40),
    (90, 90, 90),
];

/// The three parts of a spot on the simplex add up to this.
pub const SIMPLEX_STEPS: usize = 24;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

pub struct Chart<'a> {
    pub title: &'a str,
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub series: Vec<Series>,
    /// If there are any, they name x = 0, 1, 2 and so on.
    pub categories: &'a [String],
}

pub struct Series {
    /// For the legend, which is left out if no series has a name.
    pub name: String,
    pub mark: Mark,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// A faint line to compare with.
    Guide,
    Dot,
    /// The bars of different series stand side by side.
    Bar,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Drawn as a whisker.
    pub interval: Option<[f64; 2]>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Point {
        Point { x, y, interval: None }
    }
}

impl Chart<'_> {
    pub fn svg(&self) -> String {
        let names = Vec::from_iter(self.series.iter().map(|series| series.name.clone()));
        figure(self.title, &names, |canvas| self.draw(canvas))
    }

    fn draw(&self, canvas: &Canvas) -> Drawn {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let (bars, places) =
            (self.series.iter().filter(|series| series.mark == Mark::Bar).count(), self.categories.len());
        let xs = if places > 0 { -0.5..places as f64 - 0.5 } else { extent(points().map(|point| point.x)) };
        let heights = points().flat_map(|point| point.interval.into_iter().flatten().chain([point.y]));
        let ys = extent(heights.chain((bars > 0).then_some(0.0)));

        let mut chart = ChartBuilder::on(canvas)
            .margin_left(8)
            .margin_right(16)
            .x_label_area_size(46)
            .y_label_area_size(66)
            .build_cartesian_2d(xs, ys)?;
        let number = |value: &f64| format!("{}", (value * 1e9).round() / 1e9 + 0.0);
        let x_name = |x: &f64| match self.categories.get(x.round() as usize) {
            None if places == 0 => number(x),
            name => name.filter(|_| (x - x.round()).abs() < 1e-6).map_or(String::new(), |name| printable(name)),
        };
        (chart.configure_mesh().disable_x_mesh().light_line_style(TRANSPARENT).bold_line_style(FAINT).axis_style(INK))
            .x_labels(if places > 0 { places + 1 } else { 8 })
            .y_labels(8)
            .x_label_formatter(&x_name)
            .y_label_formatter(&number)
            .label_style((FONT, 15, &INK))
            .x_desc(printable(self.x_label))
            .y_desc(printable(self.y_label))
            .draw()?;

        let (bar_width, mut bars_drawn) = (0.8 / bars.max(1) as f64, 0.0);
        for (at, series) in self.series.iter().enumerate() {
            let shift = if series.mark == Mark::Bar { (bars_drawn + 0.5) * bar_width - 0.4 } else { 0.0 };
            let finite = series.points.iter().filter(|point| point.x.is_finite() && point.y.is_finite());
            let (spots, fill) = (finite.clone().map(|point| (point.x + shift, point.y)), colour(at).filled());
            let bar = |(x, y)| Rectangle::new([(x - 0.46 * bar_width, 0.0), (x + 0.46 * bar_width, y)], fill);
            match series.mark {
                Mark::Line => chart.draw_series(LineSeries::new(spots, colour(at).stroke_width(2)))?,
                Mark::Guide => chart.draw_series(LineSeries::new(spots, INK.mix(0.4)))?,
                Mark::Dot => chart.draw_series(spots.map(|spot| Circle::new(spot, 4, fill)))?,
                Mark::Bar => chart.draw_series(spots.map(bar))?,
            };
            bars_drawn += f64::from(series.mark == Mark::Bar);
            let whiskers = finite.filter_map(|point| Some(point.interval?.map(|end| (point.x + shift, end))));
            chart.draw_series(
                whiskers
                    .filter(|ends| ends.iter().all(|end| end.1.is_finite()))
                    .map(|ends| PathElement::new(ends, INK)),
            )?;
        }
        Ok(())
    }
}

/// A triangle whose corners are certainty of one item. Each spot is coloured by its index among the names.
pub fn simplex(title: &str, names: &[String], spots: &[([usize; 3], usize)]) -> String {
    figure(title, names, |canvas| {
        let (middle, side, base) = (f64::from(canvas.dim_in_pixel().0) / 2.0, 350.0, 326.0);
        let place = |parts: [usize; 3]| {
            let [top, left, right] = parts.map(|part| part as f64 / SIMPLEX_STEPS as f64 * side);
            ((middle + (right - left) / 2.0).round() as i32, (base - top * 0.75f64.sqrt()).round() as i32)
        };
        let corners = [[SIMPLEX_STEPS, 0, 0], [0, SIMPLEX_STEPS, 0], [0, 0, SIMPLEX_STEPS]].map(place);
        canvas.draw(&Polygon::new(corners, RGBColor(242, 242, 242)))?;
        for (spot, name) in spots {
            canvas.draw(&Circle::new(place(*spot), 6, colour(*name).filled()))?;
        }
        for ((x, y), (item, down)) in corners.into_iter().zip([("A", -16), ("B", 20), ("C", 20)]) {
            canvas.draw(&Text::new(format!("sure of {item}"), (x, y + down), lettering(15, HPos::Center)))?;
        }
        Ok(())
    })
}

/// A title above, a legend to the right, and a drawing in the rest.
fn figure(title: &str, names: &[String], draw: impl FnOnce(&Canvas) -> Drawn) -> String {
    let mut svg = String::new();
    let whole = |page: Canvas| -> Drawn {
        page.fill(&WHITE)?;
        page.draw(&Text::new(printable(title), (WIDTH as i32 / 2, 20), lettering(19, HPos::Center)))?;
        let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(30) as u32;
        let (main, legend) =
            page.margin(42, 0, 0, 0).split_horizontally(WIDTH - if longest > 0 { 30 + 7 * longest } else { 0 });
        for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let y = 12 + 22 * at as i32;
            legend.draw(&Circle::new((8, y), 6, colour(at).filled()))?;
            legend.draw(&Text::new(printable(name), (20, y), lettering(15, HPos::Left)))?;
        }
        draw(&main)?;
        Ok(page.present()?)
    };
    whole(SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT)).into_drawing_area())
        .expect("writing to a string cannot fail");
    svg
}

/// A range that holds the finite numbers, with a little room; none below zero if they start there.
fn extent(numbers: impl Iterator<Item = f64>) -> Range<f64> {
    let spans = numbers.filter(|number| number.abs() < 1e300).map(|number| (number, number));
    let (low, high) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
    let room = (0.04 * (high - low)).max(1e-6 * high.abs().max(1.0));
    (if low == 0.0 { low } else { low - room })..high + room
}

fn colour(at: usize) -> RGBColor {
    let (red, green, blue) = COLOURS[at % COLOURS.len()];
    // The second time round they are tints, so that sixteen series can be told apart.
    let shade = |level: u8| if at / COLOURS.len() % 2 == 1 { level / 3 + 160 } else { level };
    RGBColor(shade(red), shade(green), shade(blue))
}

fn lettering(size: u32, across: HPos) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK).pos(Pos::new(across, VPos::Center))
}
