// Building elements, and wording numbers. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(child => child != null && child !== false && child !== ''));
  return element;
}

// maker returns a function like h('a.quiet.wide', {href}, 'text', …), whose attributes are optional.
const maker = create => (spec, ...rest) => {
  const [tag, ...classes] = spec.split('.');
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
};
const h = maker(tag => document.createElement(tag));
const svg = maker(tag => document.createElementNS('http://www.w3.org/2000/svg', tag));

function show(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const whole = n => n.toLocaleString('en-US');
const plural = (n, noun) => `${whole(n)} ${noun}${n === 1 ? '' : 's'}`;
const percent = share => `${(100 * share).toFixed(1)}%`;
const dollars = usd => (usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`);
const spaced = name => name.replaceAll('_', ' ');
const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function figure(value) {
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e6) return whole(Math.round(value));
  return size > 0 && (size < 0.001 || size >= 1e6) ? value.toExponential(1) : String(Number(value.toPrecision(3)));
}

// table sets its columns right from firstNumber on.
function table(header, rows, firstNumber = 1) {
  const cells = (tag, row) => h('tr', row.map((cell, i) => h(i >= firstNumber ? `${tag}.number` : tag, cell)));
  return h('div.scroll', h('table', h('thead', cells('th', header)), h('tbody', rows.map(row => cells('td', row)))));
}

const section = (title, lead, ...body) => h('section', h('h2', title), lead && h('p.lead', lead), body);
const card = (title, aside, ...body) => h('div.card', h('div.card-head', h('h3', title), aside && h('span.quiet', aside)), body);
const fold = (name, summary, ...body) => h('details', { 'data-name': name }, h('summary', summary), body);
const kbd = key => h('kbd', key);

// onWidth calls draw once the element is on the page, and whenever its width changes.
function onWidth(element, draw) {
  let last = 0;
  element.classList.add('sized');
  element.redraw = () => element.clientWidth !== last && (last = element.clientWidth) && draw(last);
  return element;
}

const redraw = () => document.querySelectorAll('.sized').forEach(element => element.redraw());
