//! Plans, kept by the shape of their graphs.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::model::tensor::{Graph, Layout, Node, NodeId, Op};

/// The cache starts afresh when its plans have this many nodes in all, which is some tens of megabytes.
const MAX_CACHED_NODES: usize = 200_000;

#[derive(Default)]
struct Cache {
    plans: FxHashMap<Shape, Arc<Plan>>,
    nodes: usize,
}

/// Everything that a plan depends on.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    ops: Vec<Op>,
    /// Dimensions, layouts and links, each list after its length.
    numbers: Vec<u32>,
}

/// The plan for these nodes, which are all that the roots need.
pub fn plan(graph: &Graph, order: &[NodeId], roots: &[NodeId]) -> Arc<Plan> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);

    let mut place = vec![0; order.last().map_or(0, |last| *last as usize + 1)];
    order.iter().enumerate().for_each(|(at, id)| place[*id as usize] = at as NodeId);
    let roots: Vec<NodeId> = roots.iter().map(|root| place[*root as usize]).collect();
    let shape = shape(graph, order, &place, &roots);
    if let Some(plan) = cache().plans.get(&shape) {
        return plan.clone();
    }

    let renumbered = |id: &NodeId| {
        let mut node: Node = graph.node(*id).clone();
        node.arguments.iter_mut().for_each(|(argument, _)| *argument = place[*argument as usize]);
        node
    };
    let varies: Vec<bool> = order.iter().map(|id| graph.varies(*id)).collect();
    let plan = Arc::new(Plan::new(&Vec::from_iter(order.iter().map(renumbered)), &varies, &roots));
    if order.len() > MAX_CACHED_NODES {
        return plan;
    }
    let mut cache = cache();
    if cache.nodes > MAX_CACHED_NODES {
        *cache = Cache::default();
    }
    cache.nodes += order.len();
    cache.plans.insert(shape, plan.clone());
    plan
}

fn shape(graph: &Graph, order: &[NodeId], place: &[NodeId], roots: &[NodeId]) -> Shape {
    fn add_layout(numbers: &mut Vec<u32>, layout: &Layout) {
        numbers.push(layout.len() as u32);
        numbers.extend(layout.iter().map(|dim| u32::from(*dim)));
    }
    let (mut ops, mut numbers) = (Vec::with_capacity(order.len()), Vec::with_capacity(16 * order.len()));
    for id in order {
        let node = graph.node(*id);
        ops.push(if let Op::Input(_) = node.op { Op::Input(graph.varies(*id).into()) } else { node.op });
        numbers.extend([node.extent, node.arguments.len(), node.dims.len()].map(|number| number as u32));
        numbers.extend(node.dims.iter().map(|len| *len as u32));
        add_layout(&mut numbers, &node.out);
        for (argument, layout) in &node.arguments {
            numbers.push(place[*argument as usize]);
            add_layout(&mut numbers, layout);
        }
    }
    numbers.extend(roots);
    Shape { ops, numbers }
}
