// Where the pages get their data: from the file itself, or from pf review.

const PAGE_ROWS = 50;

async function ask(route, parameters = {}, body) {
  const reply = await fetch(`api/${route}?${new URLSearchParams(parameters)}`, body && { method: 'POST', body: JSON.stringify(body) })
    .catch(() => Promise.reject(new Error('pf review does not answer. If it was started again, open its new address.')));
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function searchSample({ stage, q, offset }) {
  const words = q.toLowerCase().split(/[\s"]+/);
  const text = item => [item.id, item.source, item.model, item.question, item.answer, ...(item.options ?? []).map(option => option.text),
    ...(item.passages ?? []).flatMap(passage => passage.parts.map(part => part.text))].join(' ').toLowerCase();
  const found = page.items[stage].map((item, row) => ({ ...item, row })).filter(item => words.every(word => text(item).includes(word)));
  return { total: found.length, rows: found.slice(offset, offset + PAGE_ROWS) };
}

const source = page.served ? {
  overview: () => ask('overview'),
  rows: query => ask('rows', query),
  item: (stage, { shard, row }) => ask('item', { stage, shard, row }),
} : {
  overview: () => page.overview,
  rows: searchSample,
  item: (stage, row) => row,
};
