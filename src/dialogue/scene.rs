//! The picture that a domain's rules draw.

use serde::Serialize;

use super::contract::Contract;
use crate::program::World;
use crate::term::{Result, Terms, Value, View};

/// Shapes on a canvas whose y grows downward.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scene {
    /// Above zero.
    pub width: f64,
    /// Above zero.
    pub height: f64,
    /// In the order to paint them.
    pub shapes: Vec<Shape>,
    /// For each shape, the item that it depicts, if the rules say.
    pub depicted: Vec<Option<usize>>,
}

/// Something to paint. A fill is red, green and blue.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "shape", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Shape {
    /// From its top left corner.
    Rect { x: f64, y: f64, width: f64, height: f64, fill: [u8; 3] },
    /// Around its centre.
    Circle { x: f64, y: f64, radius: f64, fill: [u8; 3] },
    /// Around its centre.
    Label { x: f64, y: f64, text: String, fill: [u8; 3] },
}

const SHAPES: &str = "a shape is rect(X, Y, Width, Height, Fill), circle(X, Y, Radius, Fill) or \
                      label(X, Y, Text, Fill), and a fill is rgb(R, G, B)";

impl Scene {
    pub(super) fn draw(contract: &Contract, world: &mut World) -> Result<Option<Scene>> {
        let Some(&canvas) = contract.canvas.get(world)?.first() else { return Ok(None) };
        let [Some(width), Some(height)] = canvas.map(|side| finite(side).filter(|side| *side > 0.0)) else {
            return Err(contract.canvas.refuse(world, &canvas, "its width and height are numbers above zero"));
        };
        let item_shape = contract.item_shape;
        let (plain, of_items) = (contract.shape.get(world)?, item_shape.get(world)?);
        let (terms, mut layered) = (world.terms(), vec![]);
        for row @ [layer, drawn] in &plain {
            let drawn = shape(*drawn, terms).ok_or_else(|| contract.shape.refuse(world, row, SHAPES))?;
            layered.push((*layer, drawn, None));
        }
        for row @ [item, layer, drawn] in &of_items {
            let item = item.as_count().ok_or_else(|| item_shape.refuse(world, row, "it starts with an item"))?;
            let drawn = shape(*drawn, terms).ok_or_else(|| item_shape.refuse(world, row, SHAPES))?;
            layered.push((*layer, drawn, Some(item)));
        }
        layered.sort_by(|a, b| terms.compare_rows(&[a.0], &[b.0]));
        let (shapes, depicted) = layered.into_iter().map(|(_, shape, item)| (shape, item)).unzip();
        Ok(Some(Scene { width, height, shapes, depicted }))
    }

    /// The text of the first label that depicts an item.
    pub fn label_of(&self, item: usize) -> Option<&str> {
        self.shapes.iter().zip(&self.depicted).find_map(|(shape, depicted)| match shape {
            Shape::Label { text, .. } if *depicted == Some(item) => Some(text.as_str()),
            _ => None,
        })
    }
}

fn shape(value: Value, terms: &Terms) -> Option<Shape> {
    let (name, &[x, y, ref rest @ .., fill]) = named(value, terms)? else { return None };
    let ("rgb", &[red, green, blue]) = named(fill, terms)? else { return None };
    let fill = [finite(red)?, finite(green)?, finite(blue)?].map(|level| level.round() as u8);
    let (x, y) = (finite(x)?, finite(y)?);
    match (name, rest) {
        ("rect", &[width, height]) => Some(Shape::Rect { x, y, width: finite(width)?, height: finite(height)?, fill }),
        ("circle", &[radius]) => Some(Shape::Circle { x, y, radius: finite(radius)?, fill }),
        ("label", &[text]) => Some(Shape::Label { x, y, text: terms.plain(text), fill }),
        _ => None,
    }
}

fn named(value: Value, terms: &Terms) -> Option<(&str, &[Value])> {
    let View::Compound(name, arguments) = terms.view(value) else { return None };
    Some((terms.as_str(name)?, arguments))
}

fn finite(value: Value) -> Option<f64> {
    value.as_number().filter(|number| number.is_finite())
}
