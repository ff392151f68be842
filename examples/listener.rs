//! Queries a model with no dialogue. The host gives the facts, and a function for what each word costs to say.
//!
//!     cargo run --example listener

use whichone::{Loader, Result, World};

const MODEL: &str = r#"
    domain Word = {W for describes(W, _)}.
    domain Person = {X for describes(_, X)}.
    param alpha = 1 in positive.

    model literal(word) { x ~ uniform(Person). condition describes(word, x). return x. }
    let speaker(x) = softmax(alpha * (log(P(literal(word) = x)) - @effort(word)) for word in Word).
    model listener(word) { x ~ uniform(Person). observe word ~ speaker(x). return x. }
"#;

fn main() -> Result<()> {
    let read =
        |path: &str| if path == "faces.model" { Ok(MODEL.into()) } else { Err(std::io::ErrorKind::NotFound.into()) };
    let program = Loader::reading(read)
        .input("describes", 2)
        .function("effort", |[word]| Some(word.as_str()?.len() as f64 / 10.0))
        .program(&["faces.model"])?;

    let mut world = World::new(&program);
    world
        .add("describes", [("glasses", "one with glasses"), ("glasses", "one with both"), ("hat", "one with both")])?;
    for alpha in [1.0, 4.0] {
        world.set_param("alpha", alpha)?;
        for (person, p) in world.rows::<(String, f64)>(r#"listener("glasses")"#)? {
            println!("alpha {alpha}: \"glasses\" means the {person} with chance {p:.3}");
        }
    }
    Ok(())
}
