// Iterator-heavy Rust: deep inlining and mangled generic names.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::time::{Duration, Instant};

fn build(seed: u64, nodes: u64) -> HashMap<u64, Vec<(u64, u64)>> {
    let mix = |x: u64| (x ^ seed).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20;
    (0..nodes)
        .map(|n| {
            (
                n,
                (0..6)
                    .map(|k| (mix(n * 7 + k) % nodes, mix(n + k) % 100))
                    .collect(),
            )
        })
        .collect()
}

fn distances(graph: &HashMap<u64, Vec<(u64, u64)>>) -> BTreeMap<u64, u64> {
    let mut done = BTreeMap::new();
    let mut queue = BinaryHeap::from([(std::cmp::Reverse(0), 0)]);
    while let Some((std::cmp::Reverse(cost), node)) = queue.pop() {
        if !done.contains_key(&node) {
            done.insert(node, cost);
            queue.extend(
                graph[&node]
                    .iter()
                    .map(|&(next, w)| (std::cmp::Reverse(cost + w), next)),
            );
        }
    }
    done
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(5, |s| s.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut total = 0;
    for seed in (1..).take_while(|_| Instant::now() < deadline) {
        let mut rows: Vec<[String; 1]> = distances(&build(seed, 20_000))
            .iter()
            .map(|(n, d)| [format!("{d}:{n}")])
            .collect();
        rows.sort();
        total += rows.len();
    }
    println!("{total}");
}
