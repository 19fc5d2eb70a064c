// A layered drawing of a directed graph, from left to right. Each edge that skips a
// column gets a slot in it, so no edge crosses a box and no two boxes overlap.

// columnsOf puts each node as near to the right as its edges allow. An edge that
// closes a cycle is turned round.
function columnsOf(count, edges, isLast) {
  const out = Array.from({ length: count }, () => []);
  for (const edge of edges) {
    edge.turned = isLast(edge.from) && !isLast(edge.to);
    if (!(isLast(edge.from) && isLast(edge.to))) out[edge.turned ? edge.to : edge.from].push(edge);
  }
  const depth = [], open = new Set();
  const visit = node => {
    if (depth[node] !== undefined) return depth[node];
    open.add(node);
    let deepest = 0;
    for (const edge of out[node]) {
      const next = edge.turned ? edge.from : edge.to;
      if (open.has(next)) edge.turned = true;
      else deepest = Math.max(deepest, visit(next) + 1);
    }
    open.delete(node);
    return (depth[node] = deepest);
  };
  out.forEach((_, node) => visit(node));
  const floor = depth.some((d, node) => d === 0 && !isLast(node)) && depth.some((_, node) => isLast(node)) ? 1 : 0;
  const lifted = depth.map((d, node) => (isLast(node) ? 0 : d + floor));
  const deepest = Math.max(...lifted);
  return lifted.map(d => deepest - d);
}

// arrange returns the columns of slots, in an order with few crossings, and gives
// each edge its route of slots. The last column keeps the order of its nodes.
function arrange(count, edges, isLast = () => false) {
  const columnOf = columnsOf(count, edges, isLast);
  const columns = Array.from({ length: Math.max(...columnOf) + 1 }, () => []);
  const add = (column, node) => columns[column][columns[column].push({ node, column, left: [], right: [], height: 0 }) - 1];
  const slots = columnOf.map((column, node) => add(column, node));
  for (const edge of edges) {
    const [start, end] = edge.turned ? [slots[edge.to], slots[edge.from]] : [slots[edge.from], slots[edge.to]];
    if (start.column >= end.column) continue;
    edge.route = [start];
    for (let column = start.column + 1; column <= end.column; column++) {
      const last = edge.route.at(-1), next = column < end.column ? add(column) : end;
      for (let pull = edge.look === 'pruned' ? 1 : 12; pull > 0; pull--) { // so that kept paths run straight
        last.right.push(next);
        next.left.push(last);
      }
      edge.route.push(next);
    }
  }
  const number = column => column.forEach((slot, i) => (slot.place = (i + 0.5) / column.length));
  const sort = (column, side) => {
    for (const slot of column) slot.key = slot[side].length ? sum(slot[side].map(s => s.place)) / slot[side].length : slot.place;
    number(column.sort((a, b) => a.key - b.key));
  };
  columns.forEach(number);
  for (let sweep = 0; sweep < 4; sweep++) {
    if (sweep) columns.slice(1, -1).forEach(column => sort(column, 'left'));
    columns.slice(0, -1).reverse().forEach(column => sort(column, 'right'));
  }
  return { columns, slots };
}

// settle moves a column's slots as near to those that pull on them as their order and
// heights allow, by pooling the neighbours that would collide.
function settle(column, pulls, gap) {
  const pools = [], middle = pool => pool.total / pool.weight;
  let offset = 0;
  column.forEach((slot, i) => {
    const before = column[i - 1], wishes = pulls(slot).length ? pulls(slot) : [slot];
    if (before) offset += (before.height + slot.height) / 2 + (before.height && slot.height ? gap : gap * 0.7);
    slot.offset = offset;
    let pool = { total: sum(wishes.map(wish => wish.y - offset)), weight: wishes.length, slots: [slot] };
    while (pools.length && middle(pools.at(-1)) > middle(pool)) {
      const last = pools.pop();
      pool = { total: last.total + pool.total, weight: last.weight + pool.weight, slots: last.slots.concat(pool.slots) };
    }
    pools.push(pool);
  });
  for (const pool of pools) for (const slot of pool.slots) slot.y = middle(pool) + slot.offset;
}

// place gives each slot the height of its middle, and returns the height of all.
function place(columns, gap) {
  const all = columns.flat(), top = slot => slot.y - slot.height / 2;
  for (const slot of all) slot.y = 0;
  for (const column of columns) settle(column, () => [], gap);
  for (let sweep = 0; sweep < 6; sweep++) {
    for (const column of columns) settle(column, slot => slot.left.concat(slot.right), gap);
    for (const column of [...columns].reverse()) settle(column, slot => slot.right, gap);
  }
  // Bands that are empty in every column are closed.
  let bottom = 4 - gap, lift = -Infinity;
  for (const slot of all.sort((a, b) => top(a) - top(b))) {
    lift = Math.max(lift, top(slot) - bottom - gap);
    slot.y -= lift;
    bottom = Math.max(bottom, top(slot) + slot.height);
  }
  return bottom + 4;
}

// assignPorts spreads the edges that meet one side of a box along it.
function assignPorts(edges) {
  for (const [port, at, beside] of [['startY', 0, 1], ['endY', -1, -2]]) {
    for (const [slot, meeting] of Map.groupBy(edges, edge => edge.route.at(at))) {
      const pitch = Math.min(12, (slot.height - 10) / meeting.length);
      meeting.sort((a, b) => a.route.at(beside).y - b.route.at(beside).y);
      meeting.forEach((edge, i) => (edge[port] = slot.y + (i - (meeting.length - 1) / 2) * pitch));
    }
  }
}

// lineOf draws an edge, which ends in an arrowhead or, if it is barred, in a bar.
function lineOf(edge, left, width) {
  const HEAD = 7, first = edge.route[0], last = edge.route.at(-1);
  let x = left(first) + width + (edge.turned ? HEAD : 0), y = edge.startY, path = `M${x},${y}`;
  for (const slot of edge.route.slice(1)) {
    const toX = left(slot) - (slot === last && !edge.turned ? HEAD : 0), toY = slot === last ? edge.endY : slot.y;
    path += `C${(x + toX) / 2},${y} ${(x + toX) / 2},${toY} ${toX},${toY}`;
    if (slot !== last) path += `h${width}`;
    [x, y] = [toX + width, toY];
  }
  const [tipX, tipY, way] = edge.turned ? [left(first) + width + HEAD, edge.startY, -1] : [left(last) - HEAD, edge.endY, 1];
  const head = edge.barred ? `M${tipX},${tipY - 0.7}h${2 * way}v-3.8h${2.4 * way}v9h${-2.4 * way}v-3.8h${-2 * way}z` : `M${tipX},${tipY - 3.5}l${6.5 * way},3.5l${-6.5 * way},3.5z`;
  return svg(`g.edge.${edge.look}`, edge.title && svg('title', edge.title), svg('path.line', { d: path }), svg('path.head', { d: head }));
}

// diagram lays boxes out, and joins them by edges of the form {from, to, look, barred,
// title}. It gives each edge that it draws an element, and scrolls if it cannot fit.
function diagram(boxes, edges, { isLast, narrowest, widest, gap, drawn }) {
  const lines = svg('svg.lines', { 'aria-hidden': true });
  const sheet = h('div.sheet', lines, boxes);
  const { columns, slots } = arrange(boxes.length, edges, isLast);
  const routed = edges.filter(edge => edge.route);
  return onWidth(h('div.diagram', sheet), room => {
    const n = columns.length, width = clamp(Math.floor((room - 4 - gap * (n - 1)) / n), narrowest, widest);
    const pitch = width + clamp(Math.floor((room - 4 - width * n) / Math.max(n - 1, 1)), gap, 110);
    const left = slot => 2 + slot.column * pitch;
    for (const box of boxes) box.style.width = `${width}px`;
    slots.forEach((slot, i) => (slot.height = boxes[i].offsetHeight));
    Object.assign(sheet.style, { width: `${4 + pitch * (n - 1) + width}px`, height: `${place(columns, 10)}px` });
    slots.forEach((slot, i) => Object.assign(boxes[i].style, { left: `${left(slot)}px`, top: `${Math.round(slot.y - slot.height / 2)}px` }));
    assignPorts(routed);
    show(lines, routed.map(edge => (edge.element = lineOf(edge, left, width))));
    drawn?.();
  });
}
