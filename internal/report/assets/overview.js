// The run as a whole.

const statusBadge = stage => h(`span.status.${stage.status.replaceAll(' ', '-')}`, stage.status);

const rowCount = ({ rows, partial }) => plural(rows, 'row') + (partial ? ' so far' : '');

const LONG_TABLE = 16; // rows; a longer one starts folded
const STATUSES = ['failed', 'running', 'stopped', 'not run', 'out of date', 'done']; // the most pressing first

// dagView gives all the stages of a for_each one box.
function dagView(stages) {
  const groups = [...Map.groupBy(stages, stage => stage.address.split('[')[0])];
  const boxOf = stages.map(stage => groups.findIndex(([, members]) => members.includes(stage)));
  const boxes = groups.map(([address, members]) => {
    const [kind, label] = address.split('.'), status = STATUSES.find(s => members.some(stage => stage.status === s));
    return h('div.node.stage', { title: members.map(stage => stage.address).join('\n') },
      h('b', kind, members.length > 1 && h('span.quiet', ` × ${members.length}`)), h('span', label),
      status === 'done' ? h('small', plural(sum(members.map(stage => stage.rows)), 'row')) : statusBadge({ status }));
  });
  const edges = groups.flatMap(([, members], to) => [['inputs', 'shared'], ['models', 'model']].flatMap(([need, look]) =>
    [...new Set(members.flatMap(stage => stage[need].map(from => boxOf[from])))].map(from => ({ from, to, look }))));
  return h('div.card', diagram(boxes, edges, { narrowest: 96, widest: 150, gap: 32 }));
}

function pipelineSection({ stages }) {
  const count = n => (n ? whole(n) : h('span.quiet', '0'));
  const total = name => sum(stages.map(stage => stage[name]));
  const rows = stages.map(stage => [
    h('code', stage.address), [statusBadge(stage), stage.progress && h('span.quiet', ` ${stage.progress}`)],
    count(stage.rows), count(stage.filtered), count(stage.rejected), count(stage.requests),
    stage.cost_usd ? dollars(stage.cost_usd) : h('span.quiet', '$0'), duration(stage.seconds),
  ]);
  const byStage = table(['Stage', 'Status', 'Rows', 'Filtered', 'Rejected', 'Requests', 'Cost', 'Time'], rows, 2);
  return section('Pipeline', `${plural(stages.length, 'stage')}, ${plural(total('requests'), 'request')} and ${dollars(total('cost_usd'))}. Time and cost count every run that went into a result. Dashed lines carry a model.`,
    stages.filter(stage => stage.error).map(stage => h('p.notice.error', h('b', `${stage.address} failed. `), stage.error)),
    dagView(stages),
    h('div.card', rows.length > LONG_TABLE && stages.every(stage => stage.status === 'done') ? fold('stages', 'Rows, time and cost by stage', byStage) : byStage));
}

function dropsSection({ stages }) {
  const cards = stages.filter(stage => stage.reasons).map(stage => card(h('code', stage.address), `${whole(stage.filtered + stage.rejected)} of ${whole(stage.rows + stage.filtered + stage.rejected)}`,
    stage.reasons.map(reason => fold(stage.address + reason.reason,
      [h('b.tally', whole(reason.rows)), h('span.badge', reason.filtered ? 'filtered' : 'rejected'), ' ', reason.reason],
      h('ul.examples', reason.examples.map(example => h('li', example)))))));
  return cards.length > 0 && section('Rows left out', 'A filtered row is sound but of no use to its stage; a rejected one is bad. Open a reason for examples.', cards);
}

function censusSection({ featured }) {
  const groups = featured.map(({ address, rows, partial, census }) => {
    const cards = [
      bars('Commonest node types', census.node_types), bars('Commonest edge types', census.edge_types),
      histogram('Path length', 'nodes', census.path_nodes), histogram('Trace length', 'words', census.trace_words),
    ].filter(Boolean);
    return cards.length > 0 && [stageHeading(address, rowCount({ rows, partial })), h('div.cards', cards)];
  }).filter(Boolean);
  return groups.length > 0 && section('Graphs and traces', null, groups);
}

const stageHeading = (address, ...notes) => h('h3.group', h('code', address), notes.map(note => note && h('span.quiet', note)));
const doubt = stage => stage.status !== 'done' && statusBadge(stage);

function trainingSection({ stages }) {
  const groups = stages.filter(stage => stage.curves).map(stage => [
    stageHeading(stage.address, stage.progress || plural(stage.curves[0].steps.at(-1), 'step'), doubt(stage)), h('div.cards', stage.curves.map(curveView))]);
  return groups.length > 0 && section('Training', 'By step. The faint line is each step’s value, and the strong one its moving average.', groups);
}

function benchmarkCard(scores, benchmark) {
  const results = scores.results.filter(result => !result.by && result.benchmark === benchmark && result.metrics.accuracy);
  const rows = results.map(({ model, metrics: { accuracy } }) => ({ name: model, mean: accuracy.mean, ...accuracy.method !== 'none' && { low: accuracy.low, high: accuracy.high } }));
  const paper = Object.hasOwn(scores.paper, benchmark) && scores.paper[benchmark];
  if (paper.same) rows.push(...[['base', paper.base], ['+ SFT', paper.sft], ['+ GRPO', paper.grpo]].map(([name, score]) => ({ name: `Paper: ${name}`, mean: score / 100, note: 'published', paper })));
  return results.length > 0 && card(benchmark || 'All benchmarks', plural(results[0].rows, 'row'), intervals(rows),
    paper && h('p.footnote', paper.same
      ? `Hollow marks are the paper’s figures for its Qwen2.5-VL-7B models on ${paper.benchmark}, whose usual split has ${plural(paper.rows, 'row')}. They were not measured here.`
      : `The paper’s figures are left out, since the usual split of ${paper.benchmark} has ${plural(paper.rows, 'row')}.`));
}

// scoreTable sets each interval under its figure, which keeps the table narrow.
function scoreTable([header, ...rows]) {
  const cell = text => {
    const [, mean, range] = text.match(/^(\S*\d%?) ([[(].*\d.*[\])])$/) ?? [];
    return mean ? [mean, h('small.range', range)] : text;
  };
  const firstNumber = header.findIndex((_, i) => i > 0 && rows.every(row => /^([-+−<]?[\d.]|-?$)/.test(row[i])));
  return table(header.map(spaced), rows.map(row => row.map(cell)), firstNumber);
}

function scoresSection({ stages }) {
  const groups = stages.filter(stage => stage.scores).map(({ scores, ...stage }) => {
    const benchmarks = scores.benchmarks?.length === 1 && scores.results.some(result => result.benchmark) ? scores.benchmarks : new Set(['', ...scores.benchmarks ?? []]);
    return [
      stageHeading(stage.address, doubt(stage)),
      h('div.cards.wide', [...benchmarks].map(benchmark => benchmarkCard(scores, benchmark))),
      h('div.card',
        (scores.tables ?? []).map((t, i) => fill(fold(stage.address + t.Name, t.Title, scoreTable(t.Rows)), { open: i === 0 && t.Rows.length <= LONG_TABLE }, [])),
        fold(`${stage.address} metrics`, 'What the figures mean', h('dl', (scores.metrics ?? []).map(metric => [h('dt', spaced(metric.name)), h('dd', metric.meaning)]))),
        (scores.notes ?? []).map(note => h('p.footnote', note))),
    ];
  });
  return groups.length > 0 && section('Scores', 'Accuracy with its 95% interval. Whether two models differ is a matter for the paired tests, not for the overlap of intervals.', groups);
}

function tallyCards(tally) {
  const b = tally.blind, judged = sum(Object.values(b)), rho = value => (value === null ? 'not defined' : value.toFixed(3));
  return [
    tally.checked > 0 && card('Pass rates', plural(tally.checked, 'trace'),
      intervals(tally.passed.map(rate => ({ ...rate, name: capital(rate.criterion), mean: rate.traces / tally.checked, note: `${whole(rate.traces)} of ${whole(tally.checked)}` }))),
      h('p.footnote', 'A trace passes if no reviewer failed it. Lines are 95% intervals.')),
    judged > 0 && card('Blind test', plural(judged, 'judgement'),
      table(['The model was', 'Called right', 'Called wrong'], [['Right', b.right_called_right, b.right_called_wrong], ['Wrong', b.wrong_called_right, b.wrong_called_wrong]]),
      h('p.footnote', `Reviewers told right from wrong in ${percent((b.right_called_right + b.wrong_called_wrong) / judged)}. Guessing gets half.`)),
    tally.counted > 0 && card('Judge and reviewer', plural(tally.paired || tally.counted, 'response'), tally.paired
      ? table(['Count', 'Spearman’s ρ'], [['StepExploration', rho(tally.steps)], ['BranchExploration', rho(tally.branches)]])
      : h('p.footnote', 'Steps were counted, but this eval has no judge to compare them with.')),
  ];
}

function reviewsSection({ featured, orphans }) {
  const groups = featured.filter(f => f.tally).map(({ address, tally }) => [stageHeading(address, `by ${tally.reviewers.join(', ')}`), h('div.cards.wide', tallyCards(tally))]);
  return (groups.length > 0 || orphans > 0) && section('Reviews', orphans > 0 && `Left out: ${plural(orphans, 'answer')} about traces that these results do not hold.`, groups);
}

const overviewView = overview => [pipelineSection, scoresSection, trainingSection, censusSection, dropsSection, reviewsSection].map(draw => draw(overview));

async function overviewPage() {
  const holder = h('div', overviewView(await source.overview()));
  const update = overview => {
    const opened = new Map([...holder.querySelectorAll('details')].map(d => [d.dataset.name, d.open])), top = scrollY;
    show(holder, overviewView(overview));
    for (const d of holder.querySelectorAll('details')) d.open = opened.get(d.dataset.name) ?? d.open;
    redraw();
    scrollTo(0, top);
  };
  return { element: holder, update };
}
