//! Values as JSON, and back.

use serde_json::Value as Json;

use super::{Terms, Value, View};

/// A number, truth value or text as itself. A symbol, term or set becomes its text.
pub fn to_json(value: Value, terms: &Terms) -> Json {
    match terms.view(value) {
        View::Number(number) if number as i64 as f64 == number && number.abs() < 1e18 => Json::from(number as i64),
        View::Number(number) => Json::from(number),
        _ if value.as_operand().is_some() => Json::Bool(value == Value::TRUE),
        _ => Json::String(terms.plain(value)),
    }
}

/// A list becomes a tuple. Null and objects have no value.
pub fn from_json(json: &Json, terms: &mut Terms) -> Option<Value> {
    match json {
        Json::Bool(truth) => Some(Value::truth(*truth)),
        Json::String(text) => Some(terms.text(text)),
        Json::Array(members) => {
            let parts = members.iter().map(|member| from_json(member, terms)).collect::<Option<Vec<_>>>()?;
            Some(terms.compound(Value::TUPLE, &parts)).filter(|tuple| terms.within_limits(*tuple))
        }
        _ => json.as_f64().and_then(Value::number),
    }
}
