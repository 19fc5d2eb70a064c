// One row: its question, and its graph beside its trace.

function questionView(item, beside = () => null) {
  const pictures = (item.images ?? []).map((src, i, all) => (src
    ? h('button.picture', { type: 'button', title: 'Enlarge', onclick: event => event.currentTarget.classList.toggle('large') }, h('img', { src, alt: `Image ${i + 1} of the question` }), all.length > 1 && h('small', i + 1))
    : h('div.picture.absent', 'This image is not in the store.')));
  const options = (item.options ?? []).map((option, i) => h(option.label === item.answer ? 'li.gold' : 'li',
    h('b', option.label), h('span', option.text),
    option.label === item.answer && h('em.badge.support', 'Right answer'),
    option.label === item.prediction && (item.model || item.answer === undefined) && h('em.badge', 'Model’s answer'),
    beside(option, i)));
  const fact = (name, text) => text && h('p.fact', h('b', name), text);
  const answers = item.kind === 'report' ? fact('Reference report', item.answer)
    : [fact('Right answer', item.answer), item.prediction !== item.answer && fact('Model’s answer', item.prediction)];
  return h('div.card.question',
    pictures.length > 0 && h('div.pictures', pictures),
    h('div.asked',
      h('p.stem', { dir: 'auto' }, item.question),
      options.length ? h('ol.options', options) : answers,
      item.description && fold('description', 'Image description', h('p.prose', item.description)),
      item.reasoning && fold('reasoning', 'Reference reasoning', h('p.prose', item.reasoning))));
}

// plainView sets the answer, or the report, apart from the text around it.
function plainView(text) {
  const pieces = text.split(/<(answer|final[ _]report)>([^<]*)<\/\1>/i);
  return pieces.map((piece, i) => [piece, null, h(piece.length > 80 ? 'span.conclusion.long' : 'span.conclusion', h('small', capital(spaced(pieces[i - 1] ?? '').toLowerCase())), piece.trim())][i % 3]);
}

function partView(part, choose) {
  if (!part.tag) return plainView(part.text);
  const look = part.verdict ? `mark.verdict.${part.verdict}` : 'mark';
  const mark = h(look, { title: spaced(part.tag), 'data-node': part.node }, part.verdict && `${VERDICTS[part.verdict][0]}\u00a0`, part.text);
  if (part.node !== undefined) {
    mark.onclick = event => {
      event.stopPropagation();
      choose(part.node);
    };
  }
  return mark;
}

function passageView(passage, choose, chooseStep) {
  const text = h('p.prose', { dir: 'auto' }, passage.parts.map((part, i, all) => {
    const start = i === 0 && !part.tag ? part.text.trimStart() : part.text;
    return partView({ ...part, text: i === all.length - 1 ? start.trimEnd() : start }, choose);
  }));
  const step = passage.step;
  if (!step) return h('div.between', text);
  const [look, sign, word] = step.passed === null ? ['unchecked', '–', 'Not checked'] : step.passed ? ['passed', '✓', 'Passed'] : ['failed', '!', 'Failed'];
  const element = h(`div.step.${look}.${passage.parts.some(part => part.verdict) ? 'concludes' : ''}`, { tabindex: 0, onfocus: () => chooseStep(step, element) },
    h('span.sign', { 'aria-hidden': true }, sign),
    h('div', text, h('p.why', h('b', `${word}. `), step.reasons.join(' '))));
  return element;
}

function scoreLine(item) {
  const scores = { accuracy: item.accuracy, step: item.scores?.step, branch: item.scores?.branch, depth: item.scores?.depth };
  return Object.entries(scores).filter(([, value]) => value != null).map(([name, value]) => `${name} ${value.toFixed(2)}`).join(' · ');
}

// itemView shows whatever the item has: a veiled one has no answer, graph or steps.
function itemView(item, beside) {
  let chosen = null, graph = null;
  const light = (nodes, step) => {
    graph?.light(nodes);
    for (const mark of trace.querySelectorAll('mark')) mark.classList.toggle('lit', !step && nodes.includes(Number(mark.dataset.node)));
    for (const element of trace.querySelectorAll('.step')) element.classList.toggle('lit', element === step);
  };
  const choose = node => light((chosen = chosen === node ? null : node) === null ? [] : [node]);
  const chooseStep = (step, element) => {
    chosen = null;
    light(step.nodes, element);
  };
  const trace = h('div.trace', (item.passages ?? []).map(passage => passageView(passage, choose, chooseStep)));
  if (item.graph) graph = graphView(item.graph, choose, item.options?.length > 0);
  const counts = item.graph && [plural(item.graph.nodes.length, 'node'), plural(item.graph.paths?.length ?? 0, 'path'), item.graph.pruned_paths?.length && `${item.graph.pruned_paths.length} pruned`];
  return h('article.item', { onkeydown: event => event.key === 'Escape' && trace.querySelector('.lit') && (event.stopPropagation(), light([])) },
    questionView(item, beside),
    h('div.panes',
      graph && h('div.pane.graph', card('Graph', counts.filter(Boolean).join(' · '), graph.element)),
      item.passages?.length > 0 && h('div.pane', card(item.model || item.answer === undefined ? 'Response' : 'Trace', scoreLine(item), item.withheld && h('p.notice', item.withheld), trace))));
}
