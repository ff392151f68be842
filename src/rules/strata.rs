//! Groups the relations that depend on each other, and refuses cycles that have no meaning.

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::clause::{Clause, Reading, Test};
use super::lower::Names;
use super::plan::{Plan, plan};
use super::{External, RelationId};
use crate::term::{Diagnostic, Span};

/// Relations that are derived together: one, or all those of a recursion.
#[derive(Debug, Default)]
pub struct Stratum {
    pub members: Vec<RelationId>,
    pub rules: Vec<Rule>,
    pub computed: Option<Computed>,
}

/// How to get the one member of a stratum that is an [`External`].
#[derive(Clone, Debug)]
pub struct Computed {
    pub index: usize,
    pub reads: Vec<RelationId>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Rule {
    /// The relations of earlier strata without which it derives nothing, in written order.
    pub needs: Vec<RelationId>,
    /// The other relations of earlier strata that it reads.
    pub consults: Vec<RelationId>,
    /// The position of its head among the members.
    pub target: usize,
    /// For each literal that reads a member: which member, and the plan that starts from its new rows.
    /// A rule that reads none has one plan, which runs once.
    pub plans: Vec<(Option<usize>, Plan)>,
    pub clause: Clause,
}

impl Stratum {
    /// The relations of earlier strata that it reads.
    pub fn reads(&self) -> Vec<RelationId> {
        let by_rules = self.rules.iter().flat_map(|rule| rule.needs.iter().chain(&rule.consults));
        let mut reads =
            Vec::from_iter(by_rules.chain(self.computed.iter().flat_map(|computed| &computed.reads)).copied());
        reads.sort_unstable();
        reads.dedup();
        reads
    }
}

impl Rule {
    /// Plans a clause that is known to be safe.
    pub fn new(clause: Clause, target: usize, members: &[RelationId]) -> Rule {
        let plan =
            |new| plan(&clause, members, new).expect("whether a clause is safe does not depend on where it starts");
        let recursive = clause.body.iter().enumerate().filter_map(|(at, literal)| {
            let Test::Atom(relation, _) = &literal.test else { return None };
            Some((Some(members.iter().position(|member| member == relation)?), plan(Some(at))))
        });
        let mut plans = Vec::from_iter(recursive);
        if plans.is_empty() {
            plans.push((None, plan(None)));
        }
        let (mut needs, mut consults) = (vec![], vec![]);
        for (relation, reading, _) in clause.reads().into_iter().filter(|(relation, ..)| !members.contains(relation)) {
            if reading == Reading::Positive { &mut needs } else { &mut consults }.push(relation);
        }
        Rule { needs, consults, target, plans, clause }
    }
}

/// An edge goes from a relation to one that it reads. It has no `Reading` if a query does the reading.
type Dependencies = DiGraph<(), (Option<Reading>, Span)>;

/// The strata, each after those that it reads.
pub fn stratify(
    rules: Vec<(RelationId, Clause)>,
    externals: &[External],
    names: &Names,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Stratum> {
    let node = |relation: RelationId| NodeIndex::new(relation.index());
    let mut graph = Dependencies::new();
    names.relations.iter().for_each(|_| _ = graph.add_node(()));
    for (head, clause) in &rules {
        for (read, reading, span) in clause.reads() {
            graph.add_edge(node(*head), node(read), (Some(reading), span.clone()));
        }
    }
    let mut computed = vec![];
    for (index, External { signature, span, reads }) in externals.iter().enumerate() {
        let id = names.find(signature).expect("externals have been named");
        let reads = Vec::from_iter(reads.iter().filter_map(|read| names.resolve(read, span, problems)));
        reads.iter().for_each(|read| _ = graph.add_edge(node(id), node(*read), (None, span.clone())));
        computed.push((id, Computed { index, reads, span: span.clone() }));
    }

    let (mut strata, mut places) = (vec![], vec![(0, 0); graph.node_count()]);
    for (at, component) in kosaraju_scc(&graph).into_iter().enumerate() {
        component.iter().enumerate().for_each(|(position, member)| places[member.index()] = (at, position));
        let members = component.iter().map(|member| RelationId::new(member.index())).collect();
        strata.push(Stratum { members, ..Stratum::default() });
    }
    let mut reported = vec![false; strata.len()];
    for edge in graph.edge_references().filter(|edge| edge.weight().0 != Some(Reading::Positive)) {
        let stratum = places[edge.source().index()].0;
        if stratum == places[edge.target().index()].0 && !std::mem::replace(&mut reported[stratum], true) {
            problems.push(cycle(&graph, edge.source(), edge.target(), edge.weight(), names));
        }
    }
    if problems.is_empty() {
        for (head, clause) in rules {
            let (at, target) = places[head.index()];
            let rule = Rule::new(clause, target, &strata[at].members);
            strata[at].rules.push(rule);
        }
        computed.into_iter().for_each(|(id, computed)| strata[places[id.index()].0].computed = Some(computed));
    }
    strata
}

/// Describes the shortest cycle through an edge that may not be on one.
fn cycle(
    graph: &Dependencies,
    from: NodeIndex,
    to: NodeIndex,
    (reading, span): &(Option<Reading>, Span),
    names: &Names,
) -> Diagnostic {
    let name = |node: NodeIndex| &names.relations[node.index()];
    let (through, needs) = match reading {
        Some(Reading::Aggregated) => ("an aggregate", "sums up"),
        Some(_) => ("`not`", "needs the absence of"),
        None => ("a query", "is computed from"),
    };
    let (_, path) = astar(graph, to, |node| node == from, |_| 1, |_| 0).expect("they are in one component");
    let chain = Vec::from_iter([from].iter().chain(&path).map(|node| name(*node).to_string())).join(" → ");
    let problem = Diagnostic::new("cycle", format!("`{}` depends on itself through {through}", name(from)))
        .label(span, format!("`{}` {needs} `{}`", name(from), name(to)))
        .hint(format!("{through} can only read a relation that is complete; break the cycle {chain}"));
    path.windows(2).fold(problem, |problem, step| {
        let edge = graph.find_edge(step[0], step[1]).expect("the path follows edges");
        problem.label(&graph[edge].1, format!("`{}` needs `{}`", name(step[0]), name(step[1])))
    })
}
