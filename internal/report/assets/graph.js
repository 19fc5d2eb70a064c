// A question's reasoning graph.

const VERDICTS = { support: ['✓', 'supported'], refute: ['✕', 'refuted'] };
const MOST_NODES = 400;

// edgesOf gives each kept edge the verdict of its paths. One that both kinds share has none.
function edgesOf(graph, position) {
  const verdicts = new Map();
  for (const path of graph.paths ?? []) {
    path.nodes?.slice(1).forEach((to, i) => {
      const key = `${path.nodes[i]} ${to}`;
      verdicts.set(key, (verdicts.get(key) ?? path.verdict) === path.verdict && VERDICTS[path.verdict] ? path.verdict : 'shared');
    });
  }
  const draw = (edge, look) => ({
    ends: [edge.from, edge.to], from: position.get(edge.from), to: position.get(edge.to),
    look, barred: look === 'refute' && graph.paths.some(path => path.nodes?.at(-1) === edge.to), title: spaced(edge.relation),
  });
  return [
    ...(graph.pruned_edges ?? []).map(edge => draw(edge, 'pruned')),
    ...(graph.edges ?? []).map(edge => draw(edge, verdicts.get(`${edge.from} ${edge.to}`) ?? 'shared')),
  ].filter(edge => edge.from !== undefined && edge.to !== undefined);
}

function legend(edges) {
  const meanings = { support: 'Supports', refute: 'Refutes', shared: 'Serves both', pruned: 'Pruned' };
  return h('div.legend', Object.entries(meanings).filter(([look]) => edges.some(edge => edge.look === look)).map(([look, meaning]) => {
    const sample = { route: [{ x: 0 }, { x: 34 }], startY: 6, endY: 6, look, barred: look === 'refute' };
    return h('span', svg('svg', { width: 34, height: 12, 'aria-hidden': true }, lineOf(sample, slot => slot.x, 0)), meaning);
  }));
}

// graphView returns the graph's element, and light, which picks some nodes out by id.
// Only a question with options has their letters shown.
function graphView(graph, choose, lettered) {
  const paths = [...graph.paths ?? [], ...graph.pruned_paths ?? []].filter(path => path.nodes);
  const ends = list => new Set((list ?? []).flatMap(edge => [edge.from, edge.to]));
  const kept = ends(graph.edges), pruned = ends(graph.pruned_edges);
  const linked = node => node.type === 'option' || kept.has(node.id) || pruned.has(node.id);
  const nodes = graph.nodes.filter(linked), loose = graph.nodes.filter(node => !linked(node));
  if (nodes.length > MOST_NODES) return { element: h('p.quiet', `This graph has ${whole(nodes.length)} linked nodes, and at most ${MOST_NODES} are drawn.`), light() {} };

  const buttons = new Map();
  const button = (node, look, caption) => {
    const element = h(`button.node.${look}`, { type: 'button', title: node.text, onclick: () => choose(node.id) }, h('small', caption), h('span', node.text));
    buttons.set(node.id, element);
    return element;
  };
  const box = node => {
    const path = paths.find(p => p.nodes.at(-1) === node.id), words = VERDICTS[path?.verdict];
    if (node.type === 'option' && words) return button(node, `option.${path.verdict}`, words.join(lettered ? ` ${path.option} · ` : ' '));
    return button(node, kept.has(node.id) || node.type === 'option' ? '' : 'pruned', spaced(node.type));
  };
  const edges = edgesOf(graph, new Map(nodes.map((node, i) => [node.id, i])));
  const inspector = h('div.inspector', { 'aria-live': 'polite' });
  const text = id => graph.nodes.find(node => node.id === id).text;

  let lit = [];
  const light = (ids = lit) => {
    lit = ids;
    // One node shows the paths through it; several, only the edges between them.
    const near = new Set(ids.length === 1 ? [...ids, ...paths.filter(path => path.nodes.includes(ids[0])).flatMap(path => path.nodes)] : ids);
    for (const [id, element] of buttons) {
      element.classList.toggle('lit', ids.includes(id));
      element.classList.toggle('dim', ids.length > 0 && !near.has(id));
    }
    for (const edge of edges) edge.element?.classList.toggle('dim', ids.length > 0 && !edge.ends.every(id => near.has(id)));
    const told = edges.filter(edge => (ids.length === 1 ? edge.ends.includes(ids[0]) : edge.ends.every(id => ids.includes(id))));
    show(inspector, told.map(edge => h('div', text(edge.ends[0]), h('span.relation', ` ${edge.title} → `), text(edge.ends[1]), edge.look === 'pruned' && h('span.quiet', ' (pruned)'))));
  };
  const element = h('div',
    legend(edges),
    nodes.length > 0 && diagram(nodes.map(box), edges, { isLast: i => nodes[i].type === 'option', narrowest: 104, widest: 190, gap: 42, drawn: light }),
    loose.length > 0 && h('div.loose', h('span.quiet', 'On no path'), loose.map(node => button(node, 'chip', spaced(node.type)))),
    inspector);
  return { element, light };
}
