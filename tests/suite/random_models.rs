//! Random models, each written as text and also as closures that walk one execution at a time.

use std::rc::Rc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The value of each variable, by its number.
pub type Env = Vec<f64>;
/// The executions so far, with their weights.
pub type Runs = Vec<(Env, f64)>;
/// Each value with its weight, before normalising.
pub type Weights = Vec<(f64, f64)>;

pub const PARAMS: [f64; 2] = [0.37, -0.81];
pub const KEYED: [f64; 3] = [0.53, -0.29, 1.17];
const KEYED_MEAN: f64 = 0.25;
pub const RULES: &str = "tag(0, a). tag(1, b). tag(2, f(a)). tag(3, f(b)). cost(a, 2). cost(f(a), 0.5).";
const PREAMBLE: &str = "param p0 = 0.37. param p1 = -0.81. param w[Key] = 0.25. default tag = c. default cost = -1.
    let depth(t) = match t { f(X) => 1 + depth(X), a => 0.5, _ => 0 }.
    let halvings(n) = if n < 1 then 0 else 1 + halvings(floor(n / 2)).\n";

type Run<T> = Rc<dyn Fn(&Env) -> T>;

pub struct Code<T> {
    pub text: String,
    pub run: Run<T>,
}

fn code<T>(text: String, run: impl Fn(&Env) -> T + 'static) -> Code<T> {
    Code { text, run: Rc::new(run) }
}

fn with(env: &Env, variable: usize, value: f64) -> Env {
    let mut env = env.clone();
    env.resize(env.len().max(variable + 1), f64::NAN);
    env[variable] = value;
    env
}

fn total(weights: &Weights) -> f64 {
    weights.iter().map(|(_, weight)| weight).sum()
}

pub fn probability(weights: &Weights, value: f64) -> f64 {
    let mass: f64 = weights.iter().filter(|(own, _)| *own == value).map(|(_, weight)| weight).sum();
    if mass == 0.0 { 0.0 } else { mass / total(weights) }
}

pub struct Writer {
    random: ChaCha8Rng,
    /// The lengths that domains may have.
    pub lengths: Vec<usize>,
    /// Variables in scope. Each holds a small whole number.
    pub scope: Vec<usize>,
    variables: usize,
    /// The models so far, each with the variable that is its one parameter.
    models: Vec<(usize, Run<Weights>)>,
    pub text: String,
}

impl Writer {
    pub fn new(seed: u64) -> Writer {
        let random = ChaCha8Rng::seed_from_u64(seed);
        Writer {
            random,
            lengths: vec![1, 2, 2, 3, 3, 4],
            scope: vec![],
            variables: 0,
            models: vec![],
            text: PREAMBLE.into(),
        }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn length(&mut self) -> usize {
        let at = self.below(self.lengths.len());
        self.lengths[at]
    }

    pub fn variable(&mut self) -> usize {
        self.scope.push(self.variables);
        self.variables += 1;
        self.variables - 1
    }

    fn whole(&mut self, depth: usize) -> Code<f64> {
        match self.below(if depth == 0 { 5 } else { 8 }) {
            1..5 if !self.scope.is_empty() => {
                let at = self.below(self.scope.len());
                let variable = self.scope[at];
                code(format!("v{variable}"), move |env| env[variable])
            }
            0..5 => {
                let number = self.below(3) as f64;
                code(number.to_string(), move |_| number)
            }
            5 | 6 => {
                let (a, b) = (self.whole(depth - 1), self.whole(depth - 1));
                code(format!("(({} + {}) \\ 3)", a.text, b.text), move |env| ((a.run)(env) + (b.run)(env)) % 3.0)
            }
            _ => self.conditional(depth, Writer::whole),
        }
    }

    fn conditional<T: 'static>(&mut self, depth: usize, arm: fn(&mut Writer, usize) -> Code<T>) -> Code<T> {
        let (test, a, b) = (self.test(depth - 1), arm(self, depth - 1), arm(self, depth - 1));
        let text = format!("(if {} then {} else {})", test.text, a.text, b.text);
        code(text, move |env| if (test.run)(env) { (a.run)(env) } else { (b.run)(env) })
    }

    fn test(&mut self, depth: usize) -> Code<bool> {
        let (a, b) = (self.whole(depth), self.whole(depth));
        let (form, holds): (_, fn(f64, f64) -> bool) = match self.below(6) {
            0 => ("A <= B", |a, b| a <= b),
            1 => ("A != B", |a, b| a != b),
            2 => ("(A = 1 or not B > 0)", |a, b| a == 1.0 || b == 0.0),
            3 => ("(A < 2 and B in {0, 1, 3})", |a, b| a < 2.0 && [0.0, 1.0, 3.0].contains(&b)),
            4 => ("tag(A) != tag(B)", |a, b| a.min(4.0) != b.min(4.0)),
            _ => ("(A, 1) != (2, B)", |a, b| (a, b) != (2.0, 1.0)),
        };
        let text = form.replace('A', &a.text).replace('B', &b.text);
        code(text, move |env| holds((a.run)(env), (b.run)(env)))
    }

    /// A finite number of moderate size.
    pub fn real(&mut self, depth: usize) -> Code<f64> {
        match self.below(if depth == 0 { 3 } else { 12 }) {
            0 => {
                let which = self.below(2);
                code(format!("p{which}"), move |_| PARAMS[which])
            }
            1 | 2 => {
                let key = self.whole(depth.min(1));
                let (form, value): (_, fn(f64) -> f64) = match self.below(6) {
                    0 | 1 => ("w[A]", |key| KEYED.get(key as usize).copied().unwrap_or(KEYED_MEAN)),
                    2 => ("cost(tag(A))", |key| [2.0, -1.0, 0.5].get(key as usize).copied().unwrap_or(-1.0)),
                    3 => ("depth(tag(A))", |key| [0.5, 0.0, 1.5, 1.0].get(key as usize).copied().unwrap_or(0.0)),
                    4 => ("halvings(A \\ 8)", |key| [0.0, 1.0, 2.0, 2.0, 3.0][(key as usize % 8).min(4)]),
                    _ => ("sin(A + 0.3)", |key| (key + 0.3).sin()),
                };
                code(form.replace('A', &key.text), move |env| value((key.run)(env)))
            }
            3..8 => self.arithmetic(depth),
            8 => self.conditional(depth, Writer::real),
            9 if !self.models.is_empty() => self.about_model(depth),
            _ => self.aggregate(depth),
        }
    }

    fn arithmetic(&mut self, depth: usize) -> Code<f64> {
        let (a, b) = (self.real(depth - 1), self.real(depth - 1));
        let (form, apply): (_, fn(f64, f64) -> f64) = match self.below(11) {
            0 => ("(A + B)", |a, b| a + b),
            1 => ("(A - B)", |a, b| a - b),
            2 | 3 => ("(A * B)", |a, b| a * b),
            4 => ("(A / (1 + B ** 2))", |a, b| a / (1.0 + b * b)),
            5 => ("max(tanh(A), -abs(B + 0.11))", |a, b| a.tanh().max(-(b + 0.11).abs())),
            6 => ("(log(sigmoid(A)) + softplus(B))", |a, b| -(-a).exp().ln_1p() + b.exp().ln_1p()),
            7 => ("((1.5 + cos(A)) ** tanh(B))", |a, b| (1.5 + a.cos()).powf(b.tanh())),
            8 => ("log(exp(tanh(A)) * sqrt(1 + B * B))", |a, b| a.tanh() + (1.0 + b * b).sqrt().ln()),
            9 => ("atan2(A, 2 + sin(B))", |a, b| a.atan2(2.0 + b.sin())),
            // The offset avoids ties, where there is no gradient to check.
            _ => ("min(A, B + 0.1371)", |a, b| a.min(b + 0.1371)),
        };
        let text = form.replace('A', "\u{1}").replace('B', &b.text).replace('\u{1}', &a.text);
        code(text, move |env| apply((a.run)(env), (b.run)(env)))
    }

    /// A long length is not used again inside, which keeps tables small enough to check.
    pub fn aggregate(&mut self, depth: usize) -> Code<f64> {
        let (len, variable) = (self.length(), self.variable());
        let all = self.lengths.clone();
        self.lengths.retain(|other| *other <= 4 || *other != len);
        self.lengths.push(2);
        let (body, filter) = (self.real(depth - 1), (self.below(3) == 0).then(|| self.test(0)));
        (_, self.lengths) = (self.scope.pop(), all);
        let (form, combine): (_, fn(&[f64]) -> f64) = match self.below(6) {
            0 | 1 => ("sin(sum(A))", |all| all.iter().sum::<f64>().sin()),
            2 => ("mean(A)", |all| all.iter().sum::<f64>() / all.len().max(1) as f64),
            3 => ("max(-9, max(A))", |all| all.iter().copied().fold(-9.0, f64::max)),
            4 => ("sigmoid(logsumexp(A))", |all| 1.0 / (1.0 + 1.0 / all.iter().map(|x| x.exp()).sum::<f64>())),
            _ if len <= 4 => ("tanh(product(A))", |all| all.iter().product::<f64>().tanh()),
            _ => ("min(9, min(A))", |all| all.iter().copied().fold(9.0, f64::min)),
        };
        let condition = filter.as_ref().map_or(String::new(), |filter| format!(" if {}", filter.text));
        let text = form.replace('A', &format!("{} for v{variable} in 0..{}{condition}", body.text, len - 1));
        code(text, move |env| {
            let passes = (0..len).map(|value| with(env, variable, value as f64));
            let passes = passes.filter(|env| filter.as_ref().is_none_or(|filter| (filter.run)(env)));
            combine(&Vec::from_iter(passes.map(|env| (body.run)(&env))))
        })
    }

    fn about_model(&mut self, depth: usize) -> Code<f64> {
        let (model, value) = (self.call(), self.whole(depth - 1));
        let (form, ask): (_, fn(&Weights, f64) -> f64) = match self.below(5) {
            0 | 1 => ("P(M = V)", probability),
            2 => ("E(x * x for x ~ M)", |all, _| (0..9).map(|x| probability(all, x as f64) * (x * x) as f64).sum()),
            3 => ("sigmoid(evidence(M))", |all, _| total(all) / (1.0 + total(all))),
            _ => ("entropy(M)", |all, _| {
                (0..9).map(|x| probability(all, x as f64)).map(|p| -p * p.max(1e-300).ln()).sum()
            }),
        };
        code(form.replace('V', &value.text).replace('M', &model.text), move |env| {
            ask(&(model.run)(env), (value.run)(env))
        })
    }

    /// A call of one of the models so far.
    pub fn call(&mut self) -> Code<Weights> {
        let (which, argument) =
            (self.models.len() - 1 - self.below(self.models.len()).min(self.below(2)), self.whole(1));
        let (parameter, model) = self.models[which].clone();
        code(format!("m{which}({})", argument.text), move |env| model(&with(&vec![], parameter, (argument.run)(env))))
    }

    fn distribution(&mut self, depth: usize) -> Code<Weights> {
        match self.below(6) {
            0 | 1 if !self.models.is_empty() => self.call(),
            2 if depth > 0 => self.conditional(depth, Writer::distribution),
            3 => {
                let len = self.length();
                code(format!("uniform(0..{})", len - 1), move |_| (0..len).map(|value| (value as f64, 1.0)).collect())
            }
            _ => {
                let (len, variable) = (self.length(), self.variable());
                let score = self.real(1);
                self.scope.pop();
                let text = format!("softmax({} for v{variable} in 0..{})", score.text, len - 1);
                let weigh = move |env: &Env, value: f64| (value, (score.run)(&with(env, variable, value)).exp());
                code(text, move |env| (0..len).map(|value| weigh(env, value as f64)).collect())
            }
        }
    }

    /// What becomes of one execution.
    fn statement(&mut self, depth: usize) -> Code<Runs> {
        let weigh = |text, weight: Box<dyn Fn(&Env) -> f64>| code(text, move |env| vec![(env.clone(), weight(env))]);
        match self.below(if depth == 0 { 7 } else { 9 }) {
            0..3 => {
                let (from, variable) = (self.distribution(1), self.variable());
                code(format!("v{variable} ~ {}.", from.text), move |env| {
                    let all = (from.run)(env);
                    (0..9).map(|value| (with(env, variable, value as f64), probability(&all, value as f64))).collect()
                })
            }
            3 | 4 => {
                let score = self.real(2);
                weigh(format!("factor {}.", score.text), Box::new(move |env| (score.run)(env).exp()))
            }
            5 => {
                let (value, from) = (self.whole(1), self.distribution(1));
                let text = format!("observe {} ~ {}.", value.text, from.text);
                weigh(text, Box::new(move |env| probability(&(from.run)(env), (value.run)(env))))
            }
            6 => {
                let test = self.test(0);
                weigh(format!("condition {}.", test.text), Box::new(move |env| f64::from((test.run)(env))))
            }
            7 => {
                let (test, a, b) = (self.test(0), self.block(depth - 1, 2), self.block(depth - 1, 1));
                let text = format!("if {} {{ {} }} else {{ {} }}", test.text, a.text, b.text);
                code(text, move |env| if (test.run)(env) { (a.run)(env) } else { (b.run)(env) })
            }
            _ => {
                let (len, variable) = (self.length(), self.variable());
                let body = self.block(depth - 1, 2);
                self.scope.pop();
                let text = format!("for v{variable} in 0..{} {{ {} }}", len - 1, body.text);
                let pass = move |env: Env| (body.run)(&env).iter().map(|(_, weight)| weight).sum::<f64>();
                weigh(
                    text,
                    Box::new(move |env| (0..len).map(|value| pass(with(env, variable, value as f64))).product()),
                )
            }
        }
    }

    fn statements(&mut self, depth: usize, count: usize) -> Code<Runs> {
        let all = Vec::from_iter((0..count).map(|_| self.statement(depth)));
        code(Vec::from_iter(all.iter().map(|statement| &*statement.text)).join("\n  "), move |env| {
            all.iter().fold(vec![(env.clone(), 1.0)], |runs, statement| {
                let next = |(env, weight): (Env, f64)| {
                    (statement.run)(&env).into_iter().map(move |(env, more)| (env, weight * more))
                };
                runs.into_iter().flat_map(next).filter(|(_, weight)| *weight > 0.0).collect()
            })
        })
    }

    pub fn block(&mut self, depth: usize, count: usize) -> Code<Runs> {
        let outer = self.scope.len();
        let block = self.statements(depth, count);
        self.scope.truncate(outer);
        block
    }

    /// Adds a model of one argument, which may call the earlier ones.
    pub fn model(&mut self, statements: usize) {
        let parameter = self.variable();
        let (body, result) = (self.statements(1, statements), self.whole(1));
        self.text +=
            &format!("model m{}(v{parameter}) {{\n  {}\n  return {}.\n}}\n", self.models.len(), body.text, result.text);
        self.scope.clear();
        let known = std::cell::RefCell::new(std::collections::HashMap::new());
        let weights = move |env: &Env| {
            let all = || (body.run)(env).iter().map(|(env, weight)| ((result.run)(env), *weight)).collect::<Weights>();
            known.borrow_mut().entry(env[parameter] as usize).or_insert_with(all).clone()
        };
        self.models.push((parameter, Rc::new(weights)));
    }
}
