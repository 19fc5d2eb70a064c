// The frame of both pages: tabs, addresses, keys, and following a run.

const page = JSON.parse(document.getElementById('data').textContent);
const POLL_MS = 2000;
const frame = {};
let view = {}, visits = 0;

const link = (tab, parameters = {}) => `#${tab}?${new URLSearchParams(parameters)}`;
const go = href => (location.hash = href);
const complain = error => show(frame.alert, h('p.notice.error', error.message));

function tabs() {
  const all = { overview: overviewPage, items: itemsPage, review: reviewPage };
  return new Map(Object.entries(all).filter(([name]) => (name === 'review' ? page.served : !page.blind)));
}

async function route() {
  const [, name, query] = location.hash.match(/^#?(\w*)\??(.*)$/);
  const tab = tabs().has(name) ? name : [...tabs().keys()][0], visit = ++visits;
  view = {};
  try {
    const next = await tabs().get(tab)(new URLSearchParams(query));
    if (visit !== visits) return;
    view = next;
    show(frame.nav, [...tabs().keys()].map(other => h('a', { href: link(other), 'aria-current': other === tab && 'page' }, capital(other))));
    show(frame.alert);
    show(frame.main, view.element);
    redraw();
    scrollTo(0, 0);
    (view.focus ?? frame.main).focus({ preventScroll: true });
  } catch (error) {
    complain(error);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input, select')) {
    if (event.key === 'Escape') event.target.blur();
    return;
  }
  const act = view.keys?.[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || !'yn'.includes(event.key.toLowerCase())) act(); // a key held down must not answer row after row
}

async function follow() {
  for (let last = ''; ; await new Promise(wake => setTimeout(wake, POLL_MS))) {
    try {
      const overview = await source.overview(), now = JSON.stringify(overview);
      const running = overview.stages.filter(stage => stage.status === 'running');
      show(frame.live, running.length > 0 && h('span.status.running', `${running[0].address} is running`));
      if (now !== last) view.update?.(overview);
      last = now;
    } catch {
      show(frame.live, h('span.status.stopped', 'not updating'));
    }
  }
}

function start() {
  Object.assign(frame, { nav: h('nav'), live: h('span'), alert: h('div.alert', { role: 'alert' }), main: h('main', { tabindex: -1 }) });
  document.body.append(
    h('header', h('div', h('b.brand', 'PathFinder'), h('code', page.name), page.trial && h('span.badge', 'trial'), page.blind && h('span.badge', 'blind test'), frame.live, frame.nav)),
    frame.alert, frame.main,
    h('footer', 'For research, not for care. Graphs and traces are written by a teacher model or by rules, and may be wrong.'));
  addEventListener('hashchange', route);
  addEventListener('keydown', onKey);
  addEventListener('resize', redraw);
  route();
  if (page.served && !page.blind) follow();
}
