// Bars, histograms, curves and intervals.

// ticks returns about so many round values, from at or below low to at or above high.
function ticks(low, high, wanted) {
  if (low === high) [low, high] = low === 0 ? [0, 1] : [low - Math.abs(low) / 2, high + Math.abs(high) / 2];
  const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(m => m * power >= rough * 0.999), first = Math.floor(low / step + 1e-6);
  return Array.from({ length: Math.ceil(high / step - 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}

const scale = (from, to, start, end) => value => start + ((value - from) / (to - from || 1)) * (end - start);

function bars(title, { types, total }) {
  return total > 0 && card(title, whole(total), h('div.bars', types.map(({ type: name, count }) => [
    h('span', { title: name }, spaced(name)),
    h('div', h('i', { style: { width: `${(100 * count) / types[0].count}%` } })),
    h('span.number', { title: whole(count) }, percent(count / total)),
  ])));
}

// plot draws the axes, and what marks returns for the two scales.
function plot(label, [from, to], xTicks, yTicks, marks, height = 150) {
  const holder = h('div.plot', { style: { height: `${height}px` } });
  return onWidth(holder, width => {
    const left = 10 + 6.5 * Math.max(...yTicks.map(t => figure(t).length));
    const x = scale(from, to, left, width - 12), y = scale(yTicks[0], yTicks.at(-1), height - 20, 8);
    show(holder, svg('svg', { width, height, role: 'img', 'aria-label': label },
      yTicks.map(t => [svg('line.grid', { x1: left, x2: width - 12, y1: y(t), y2: y(t) }), svg('text', { x: left - 6, y: y(t) + 4, 'text-anchor': 'end' }, figure(t))]),
      xTicks.map(t => svg('text', { x: x(t), y: height - 3, 'text-anchor': 'middle' }, whole(t))),
      marks(x, y, width)));
  });
}

const wholeTicks = (from, to, wanted) => ticks(from, to, wanted).filter(t => Number.isInteger(t) && t >= from && t <= to);

// histogram takes an object of counts by whole value.
function histogram(title, unit, byValue) {
  const pairs = Object.entries(byValue).map(([value, count]) => [Number(value), count]);
  if (!pairs.length) return null;
  const total = sum(pairs.map(p => p[1])), low = pairs[0][0], high = pairs.at(-1)[0];
  const size = Math.ceil((high - low + 1) / 28), bins = Array(Math.floor((high - low) / size) + 1).fill(0);
  for (const [value, count] of pairs) bins[Math.floor((value - low) / size)] += count;
  const start = i => low + i * size - 0.5, mean = sum(pairs.map(p => p[0] * p[1])) / total;
  const thick = x => clamp(x(size) - x(0) - 2, 1, 28);
  const draw = (x, y) => bins.map((count, i) => svg('rect.bar',
    { x: x(start(i + 0.5)) - thick(x) / 2, width: thick(x), y: y(count), height: y(0) - y(count) },
    svg('title', `${low + i * size}${size > 1 ? `–${low + (i + 1) * size - 1}` : ''} ${unit}: ${whole(count)}`)));
  return card(title, `${unit}; mean ${figure(mean)}`,
    plot(title, [start(0) - size / 2, start(bins.length) + size / 2], wholeTicks(low, high, 5), ticks(0, Math.max(3, ...bins), 3), draw, 190));
}

const CURVE_NAMES = { kl: 'KL', 'completions/mean_length': 'Length in tokens', grad_norm: 'Gradient norm', mean_token_accuracy: 'Token accuracy' };

function curveView({ name, steps, raw, smooth }) {
  const title = CURVE_NAMES[name] ?? capital(spaced(name.replace(/^rewards\/(.*)\/mean$/, '$1 reward')));
  const reading = h('span'), rest = () => show(reading, figure(smooth.at(-1)));
  const draw = (x, y, width) => {
    const points = values => values.map((value, i) => `${x(steps[i]).toFixed(1)},${y(value).toFixed(1)}`).join(' ');
    const dot = svg('circle.dot', { r: 3 }), mark = i => fill(dot, { cx: x(steps[i]), cy: y(smooth[i]) }, []);
    const onpointermove = event => {
      const i = steps.reduce((best, step, j) => (Math.abs(x(step) - event.offsetX) < Math.abs(x(steps[best]) - event.offsetX) ? j : best), 0);
      show(reading, `step ${whole(steps[i])}: ${figure(raw[i])}`);
      mark(i);
    };
    const onpointerleave = () => (rest(), mark(steps.length - 1));
    return [svg('polyline.raw', { points: points(raw) }), svg('polyline.smooth', { points: points(smooth) }), mark(steps.length - 1),
      svg('rect.hover', { width, height: '100%', onpointermove, onpointerleave })];
  };
  rest();
  return card(title, reading, plot(`${title} by step`, [steps[0], steps.at(-1)], wholeTicks(steps[0], steps.at(-1), 4), ticks(Math.min(...raw), Math.max(...raw), 3), draw));
}

// interval draws a share, and its interval if it has one, on a track from 0 to 100%.
function interval(mean, low, high) {
  const at = share => `${100 * clamp(share, 0, 1)}%`;
  return h('div.track', low !== undefined && h('i', { style: { left: at(low), right: at(1 - high) } }), h('b', { style: { left: at(mean) } }));
}

// intervals lays out rows of {name, mean, low, high, note, paper}.
function intervals(rows) {
  return h('div.intervals',
    rows.map(row => h(row.paper ? 'div.paper' : 'div',
      h('span', { title: row.name }, row.name), interval(row.mean, row.low, row.high), h('b.number', percent(row.mean)),
      h('span.number.quiet', row.note ?? (row.low === undefined ? '' : `${(100 * row.low).toFixed(1)}–${(100 * row.high).toFixed(1)}`)))),
    h('div.axis', { 'aria-hidden': true }, h('span'), h('div', ['0', '50', '100%'].map(t => h('span', t)))));
}
