/** The sets of two or more nodes in which each can reach every other. Kosaraju's method, without recursion. */
export function cyclesIn<Node>(
  nodes: Iterable<Node>,
  next: (node: Node) => Iterable<Node>,
  previous: (node: Node) => Iterable<Node>,
): Set<Node>[] {
  const unplaced = new Set<Node>();
  const finished: Node[] = [];
  for (const start of nodes) {
    if (unplaced.has(start)) continue;
    unplaced.add(start);
    const path = [{ node: start, rest: next(start)[Symbol.iterator]() }];
    for (let top = path.at(-1); top !== undefined; top = path.at(-1)) {
      const step = top.rest.next();
      if (step.done) {
        finished.push(top.node);
        path.pop();
      } else if (!unplaced.has(step.value)) {
        unplaced.add(step.value);
        path.push({ node: step.value, rest: next(step.value)[Symbol.iterator]() });
      }
    }
  }
  const cycles: Set<Node>[] = [];
  for (const start of finished.reverse()) {
    if (!unplaced.delete(start)) continue;
    const cycle = new Set([start]);
    for (const node of cycle) for (const other of previous(node)) if (unplaced.delete(other)) cycle.add(other);
    if (cycle.size > 1) cycles.push(cycle);
  }
  return cycles;
}
