// The list of a stage's rows, and one of them.

const rightOrWrong = ({ accuracy }) => (accuracy === 1 ? h('span.badge.support', '✓ right') : accuracy === 0 && h('span.badge.refute', '✕ wrong'));

// pager returns the links to the page or row before and after, and their keys.
function pager(before, after, position) {
  const step = (href, key, text) => h('a.button', { href, 'aria-disabled': !href }, text, kbd(key));
  return {
    element: h('div.pager', h('span.quiet', position), step(before, '←', 'Previous'), step(after, '→', 'Next')),
    keys: { ArrowLeft: () => before && go(before), ArrowRight: () => after && go(after) },
  };
}

async function itemsPage(parameters) {
  const { featured } = await source.overview();
  if (!featured.length) return { element: h('p.empty', 'No stage has rows yet.'), update: overview => overview.featured.length && route() };
  const chosen = featured.find(f => f.address === parameters.get('stage')) ?? featured[0];
  const stage = chosen.address, number = name => Math.max(0, parseInt(parameters.get(name), 10) || 0);
  let q = parameters.get('q') ?? '';
  if (parameters.has('n')) return itemPage(stage, q, number('n'));

  const list = h('div'), view = {};
  let asked = 0;
  const load = async offset => {
    const mine = ++asked, { total, rows } = await source.rows({ stage, q, offset });
    if (mine !== asked) return;
    const at = to => to >= 0 && to < total && link('items', { stage, q, offset: to });
    const turn = pager(offset > 0 && at(Math.max(0, offset - PAGE_ROWS)), at(offset + PAGE_ROWS), `${whole(offset + 1)}–${whole(offset + rows.length)} of ${whole(total)}`);
    const move = by => () => (list.querySelector('.row:focus')?.[by] ?? list.querySelector('.row'))?.focus();
    view.keys = { ...turn.keys, '/': () => search.focus(), j: move('nextSibling'), k: move('previousSibling') };
    show(list, rows.length === 0 ? h('p.empty', 'No row holds all of those words.') : [
      h('div.card.rows', rows.map((row, i) => h('a.row', { href: link('items', { stage, q, n: offset + i }) },
        h('code', { title: row.id }, row.id), h('span.gist', row.gist),
        h('span.badges', row.pictures > 0 && h('span.badge', plural(row.pictures, 'image')), row.model && h('span.badge', row.model), rightOrWrong(row))))),
      turn.element]);
  };
  const search = h('input', {
    type: 'search', value: q, maxlength: 120, 'aria-label': 'Search', placeholder: 'Search ids, questions, options and traces',
    oninput: () => {
      history.replaceState(null, '', link('items', { stage, q: (q = search.value) }));
      clearTimeout(search.timer);
      search.timer = setTimeout(() => load(0).catch(complain), 120);
    },
    onkeydown: event => {
      if (!['Enter', 'ArrowDown'].includes(event.key)) return;
      event.preventDefault();
      clearTimeout(search.timer); // a list drawn later would take the focus away
      load(0).then(() => list.querySelector('.row')?.focus(), complain);
    },
  });
  await load(number('offset'));
  const held = page.served || page.items[stage].length === chosen.rows ? rowCount(chosen) : `A sample of ${whole(page.items[stage].length)} of ${rowCount(chosen)}; pf review shows them all`;
  view.element = section('Items', [`${held}. `, kbd('/'), ' searches, ', kbd('J'), ' and ', kbd('K'), ' move, and ', kbd('Enter'), ' opens.'],
    h('div.toolbar',
      h('select', { 'aria-label': 'Stage', onchange: event => go(link('items', { stage: event.target.value, q })) },
        featured.map(f => h('option', { selected: f === chosen }, f.address))),
      search),
    list);
  const extent = stages => stages.map(f => f.address + rowCount(f)).join();
  const inUse = () => scrollY > 0 || frame.main.querySelector(':focus');
  view.update = overview => extent(overview.featured) !== extent(featured) && !inUse() && route();
  return view;
}

async function itemPage(stage, q, n) {
  const { total, rows } = await source.rows({ stage, q, offset: n });
  if (!rows.length) throw new Error('There is no such row.');
  const item = await source.item(stage, rows[0]);
  const at = to => to >= 0 && to < total && link('items', { stage, q, n: to });
  const turn = pager(at(n - 1), at(n + 1), `${whole(n + 1)} of ${whole(total)}`), back = link('items', { stage, q, offset: n - (n % PAGE_ROWS) });
  return {
    element: [
      h('div.toolbar.spread', h('div.crumbs', h('a', { href: back }, stage), h('span.quiet', '/'), h('b', item.id), item.model && h('span.badge', item.model), rightOrWrong(item), h('span.quiet', item.source)), turn.element),
      itemView(item)],
    keys: { ...turn.keys, Escape: () => go(back) },
  };
}
