// The paper's three ways to review, from the keyboard.

const PROTOCOLS = {
  quality: {
    title: 'Quality check', form: yesNoForm,
    about: 'Say yes or no to a trace’s factuality, consistency and justification. Of a model’s responses, only right ones are checked.',
    questions: {
      factuality: ['Factuality', 'Is each entity medically accurate?'],
      consistency: ['Consistency', 'Does each link follow logically?'],
      justification: ['Justification', 'Is the conclusion earned?'],
    },
  },
  blind: {
    title: 'Blind test', form: yesNoForm,
    about: 'From the model’s reasoning alone, say whether its final answer is right. Half of them are.',
    questions: { correct: ['Is the model’s answer right?', 'Judge by its reasoning.'] },
  },
  steps: {
    title: 'Step counts', form: countsForm,
    about: 'Count the meaningful reasoning steps that a response spends on each option, tagged or not. Filler counts 0.',
  },
};

let reviewer = page.reviewer || sessionStorage.getItem('reviewer') || '';

// A form has a part for the bar, perhaps one beside each option, keys, and marks,
// which are null until it is filled in. It calls save once it is.
function yesNoForm({ questions }, item, earlier, save) {
  const names = Object.keys(questions), given = { ...earlier };
  let current = 0;
  const element = h('div.asks');
  const marks = () => (names.every(name => name in given) ? Object.fromEntries(names.map(name => [name, given[name]])) : null);
  const draw = () => show(element, names.map((name, i) => h(i === current ? 'div.ask.current' : 'div.ask', { role: 'group', 'aria-label': questions[name][0] },
    h('div', h('b', questions[name][0]), h('small', questions[name][1])),
    [true, false].map(yes => h('button.button', { type: 'button', 'aria-pressed': String(given[name] === yes), onclick: () => answer(i, yes) }, yes ? 'Yes' : 'No', i === current && kbd(yes ? 'Y' : 'N'))))));
  const answer = (i, yes) => {
    given[names[i]] = yes;
    current = Math.min(i + 1, names.length - 1);
    draw();
    if (marks()) save(!earlier || i === names.length - 1);
  };
  const move = by => () => draw((current = clamp(current + by, 0, names.length - 1)));
  draw();
  return { element, marks, keys: { y: () => answer(current, true), n: () => answer(current, false), Backspace: move(-1) } };
}

function countsForm(protocol, item, earlier, save) {
  const inputs = item.options.map((option, i) => h('input.count', {
    inputmode: 'numeric', maxlength: 3, value: earlier?.steps[i], 'aria-label': `Steps on option ${option.label}`,
    onfocus: event => event.target.select(),
    oninput: event => (event.target.value = event.target.value.replace(/\D/g, '')),
    onkeydown: event => {
      if (event.key !== 'Enter' && event.key !== ' ') return;
      event.preventDefault();
      if (inputs[i + 1]) inputs[i + 1].focus();
      else finish();
    },
  }));
  const marks = () => (inputs.every(input => input.value) ? { steps: inputs.map(input => Number(input.value)) } : null);
  const finish = () => (marks() ? save(true) : inputs.find(input => !input.value).focus());
  return {
    element: h('div.asks', h('div.ask.current', h('div', h('b', 'How many meaningful steps are spent on each option?'), h('small', 'Type a count beside each. Filler counts 0. Enter moves on, and saves after the last.')),
      h('button.button', { type: 'button', onclick: finish }, 'Save', kbd('Enter')))),
    beside: (option, i) => inputs[i], marks, focus: inputs[0],
  };
}

const progressBar = answered => h('progress', { max: answered.length, value: answered.filter(Boolean).length, 'aria-label': 'Answered' });

function setView({ protocol, stage, answered }) {
  const done = answered.filter(Boolean).length, next = answered.indexOf(false);
  return h('div.set', { 'data-protocol': protocol }, h('code', stage), progressBar(answered), h('span.quiet.number', `${whole(done)} of ${whole(answered.length)}`),
    h('a.button', { href: link('review', { protocol, stage, n: Math.max(next, 0) }) }, next < 0 ? 'Look again' : done ? 'Go on' : 'Begin'));
}

function protocolCard([protocol, { title, about }], sets) {
  const own = sets.filter(set => set.protocol === protocol);
  const lacking = protocol === 'blind' && !page.blind
    ? ['This page shows the answers, so the blind test has its own: start pf review with ', h('code', '--blind'), '.']
    : 'No stage has rows for this yet.';
  return (own.length > 0 || !page.blind) && card(title, null, h('p.about', about), own.length ? own.map(setView) : h('div.set.quiet', h('p', lacking)));
}

function nameView() {
  const input = h('input', { required: true, maxlength: 60, value: reviewer, 'aria-label': 'Your name', placeholder: 'Your name' });
  const onsubmit = event => {
    event.preventDefault();
    sessionStorage.setItem('reviewer', (reviewer = input.value.trim()));
    route();
  };
  return { element: section('Review', 'Each answer is saved at once, under your name.', h('form.toolbar.narrow', { onsubmit }, input, h('button.button.primary', 'Continue'))), focus: input };
}

async function reviewPage(parameters) {
  if (!reviewer) return nameView();
  if (parameters.has('protocol')) return taskPage(parameters.get('protocol'), parameters.get('stage'), parseInt(parameters.get('n'), 10) || 0);
  const sets = await ask('sets', { reviewer });
  const rename = h('button.link', { type: 'button', onclick: () => route((reviewer = '')) }, 'Change');
  const element = section('Review', ['Each answer is saved at once, under the name ', h('b', reviewer), '. ', rename],
    Object.entries(PROTOCOLS).map(entry => protocolCard(entry, sets)));
  return { element: h('div.column', element), focus: element.querySelector('a.button') };
}

async function taskPage(protocol, stage, n) {
  const task = await ask('task', { protocol, stage, n, reviewer }), total = task.answered.length;
  const at = to => to >= 0 && to < total && link('review', { protocol, stage, n: to });
  const state = h('span.saved', { role: 'status' }, task.marks && '✓ Saved');
  const note = h('input', { value: task.marks?.note, maxlength: 2000, 'aria-label': 'Note', placeholder: 'Note, if any  (T)', onchange: () => form.marks() && save(false), onkeydown: event => event.key === 'Enter' && note.blur() });
  let saving = Promise.resolve(); // one after another, so that the last word stands
  const save = onward => {
    const answer = { protocol, reviewer, subject: task.subject, ...form.marks(), note: note.value };
    if (onward) view.keys = {}; // a key meant for the next row must not change this one
    saving = saving.then(() => ask('answer', {}, answer)).then(() => {
      task.answered[n] = true;
      show(state, '✓ Saved');
      const later = task.answered.indexOf(false, n);
      if (onward) go(at(later < 0 ? task.answered.indexOf(false) : later) || link('review'));
    }, error => {
      view.keys = keys;
      complain(new Error(`The answer was not saved. ${error.message}`));
    });
  };
  const form = PROTOCOLS[protocol].form(PROTOCOLS[protocol], task.item, task.marks, save);
  const turn = pager(at(n - 1), at(n + 1), `${whole(n + 1)} of ${whole(total)}`);
  const keys = { ...turn.keys, ...form.keys, t: () => note.focus(), Escape: () => go(link('review')) };
  const view = {
    element: [
      h('div.toolbar.spread', h('div.crumbs', h('a', { href: link('review') }, 'Review'), h('span.quiet', '/'), h('b', PROTOCOLS[protocol].title), progressBar(task.answered), state), turn.element),
      itemView(task.item, form.beside),
      h('div.answer-bar', form.element, note)],
    keys, focus: form.focus,
  };
  return view;
}
