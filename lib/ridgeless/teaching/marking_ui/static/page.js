// The marking page. HTML from the server has been cleaned; everything else is set as text.

const $ = (id) => document.getElementById(id);
const main = document.querySelector("main");
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const PAUSE_MS = 1000; // After this long without typing, an entry is saved.
const MAX_NOTICES = 3;

let questions = []; // Each with the keys of its answers, and of those that are unmarked.
let question; // The question and the answer on show.
let answer;
const reusable = new Map(); // Each question's comments, in the order of their letters.

// Talking to the server

async function ask(route, query = {}, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`${route}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The server does not answer. Is ridgeless mark still running?");
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { conflict: response.status === 409 });
}

const fetchAnswer = (key) => ask("answer", $("named").checked ? { key, named: 1 } : { key });

// Actions run one after another, so that a save cannot land on the wrong answer.
let queue = Promise.resolve();
function run(action) {
  queue = queue.then(action).catch(showError);
  return queue;
}

// An action that may change the answer on show. Typing is ignored until it has.
async function move(action) {
  if (isBusy()) return;
  setBusy(true);
  await run(action);
  setBusy(false);
  $("mark").focus({ preventScroll: true });
  $("mark").select();
}

const isBusy = () => $("mark").readOnly;
function setBusy(busy) {
  main.ariaBusy = $("mark").readOnly = $("comment").readOnly = busy;
}

// Saving

const typed = () => ({ mark: $("mark").value.trim(), comment: $("comment").value.trim() });
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const isEdited = () => answer && !isSame(typed(), answer.typed);

async function save(confirm = false) {
  if (!isEdited() && !(confirm && answer.fault)) return;
  const { key, points, entry: seen } = answer;
  const values = typed();
  const saved = await ask("save", {}, { key, points, seen, confirm, ...values });
  Object.assign(answer, saved, { typed: values });
  $("error").hidden = true;
  showState();
  if (!isBusy()) await loadOverview();
}

let timer;
function onEdit() {
  showState();
  clearTimeout(timer);
  timer = setTimeout(() => run(save), PAUSE_MS);
}

async function overwrite() {
  answer.entry = (await fetchAnswer(answer.key)).entry;
  await save(true);
  await reload();
}

function toggleComment(text) {
  if (!text || isBusy()) return;
  const lines = $("comment").value.split("\n").filter(Boolean);
  const others = lines.filter((line) => line !== text);
  $("comment").value = (lines.includes(text) ? others : [...lines, text]).join("\n");
  showState();
  run(save);
}

// Moving about

// Save, and then show the answer whose key `choose` returns.
function go(choose, confirm = false) {
  return move(async () => {
    await save(confirm);
    await loadOverview();
    await show(choose() ?? answer.key);
  });
}

const neighbour = (list, item, step) => list[list.indexOf(item) + step];
const startOf = (q) => q && (q.unmarked[0] ?? q.answers[0]);
const stepAnswer = (step) => go(() => neighbour(question.answers, answer.key, step));
const stepQuestion = (step) => go(() => startOf(neighbour(questions, question, step)));
const advance = () => go(nextUnmarked, true);

// The rest of this question comes first, and then the other questions.
function nextUnmarked() {
  const from = (list, item) => [...list.slice(list.indexOf(item) + 1), ...list];
  const left = question.unmarked.filter((key) => key !== answer.key);
  const here = from(question.answers, answer.key).find((key) => left.includes(key));
  return here ?? from(questions, question).flatMap((q) => q.unmarked)[0];
}

// Show what the sheet now holds, dropping anything that was not saved.
async function reload() {
  await loadOverview();
  const wanted = answer?.key ?? location.hash.slice(1);
  const first = questions.find((q) => q.unmarked.length) ?? questions[0];
  await show(questions.some((q) => q.answers.includes(wanted)) ? wanted : startOf(first));
}

// The sheet may have been edited in another window. Typing is disturbed only if this row was.
function catchUp() {
  if (!answer) return;
  run(async () => {
    await loadOverview();
    const { entry } = await fetchAnswer(answer.key);
    if (!isSame(entry, answer.entry) && !isEdited()) move(reload);
  });
}

async function loadOverview() {
  const overview = await ask("overview");
  questions = overview.questions;
  question = questions.find((q) => q.name === question?.name);
  showNotices(overview.notices);
  if (question) showProgress();
}

// Showing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function show(key) {
  const owner = questions.find((q) => q.answers.includes(key));
  const [loaded, reference] = await Promise.all([
    fetchAnswer(key),
    owner !== question && ask("question", { name: owner.name }),
  ]);
  if (reference) {
    $("asked").innerHTML = reference.asked;
    $("model").innerHTML = reference.model;
  }
  if (key !== answer?.key) $("paper").scrollTop = 0;
  question = owner;
  answer = loaded;
  history.replaceState(null, "", `#${key}`);

  const place = `Answer ${question.answers.indexOf(key) + 1} of ${question.answers.length}`;
  $("title").textContent = answer.who ? `${place}: ${answer.who}` : place;
  $("absent").hidden = Boolean(answer.html);
  $("absent").textContent = answer.blank
    ? "No answer. It counts 0 unless you enter a mark."
    : "Nothing is in the answer's own cell. It may be below.";
  $("answer").innerHTML = answer.html;
  $("elsewhere").innerHTML = answer.elsewhere;
  $("files").replaceChildren(...answer.files.map(fileItem));
  $("extra").hidden = !answer.elsewhere && !answer.files.length;
  $("points").textContent = `out of ${answer.points}`;
  $("mark").value = answer.entry.mark;
  $("comment").value = answer.entry.comment;
  answer.typed = typed();
  $("error").hidden = true;
  showComments();
  showProgress();
  showState();
}

function fileItem({ label, type }, number) {
  const href = `file?${new URLSearchParams({ key: answer.key, number })}`;
  const isPicture = type.startsWith("image/");
  const link =
    isPicture || type === "application/pdf"
      ? element("a", { href, target: "_blank", rel: "noopener" }, `Open ${label}`)
      : element("a", { href, download: "" }, `Download ${label}`);
  return element("li", {}, link, isPicture ? element("img", { src: href, alt: label }) : "");
}

// A comment keeps its letter for as long as it is in use. A new one takes the first free letter.
function showComments() {
  const earlier = reusable.get(question.name) ?? [];
  const slots = earlier.map((text) => (question.comments.includes(text) ? text : null));
  for (const text of question.comments.filter((text) => !slots.includes(text))) {
    slots[slots.includes(null) ? slots.indexOf(null) : slots.length] = text;
  }
  reusable.set(question.name, slots);
  const buttons = slots.map((text, slot) => {
    const letter = LETTERS[slot] ? element("kbd", {}, LETTERS[slot]) : "";
    const properties = { value: text, title: text, onclick: () => toggleComment(text) };
    return text && element("button", properties, letter, text);
  });
  $("comments").replaceChildren(...buttons.filter(Boolean));
}

function showProgress() {
  const done = (q) => q.answers.length - q.unmarked.length;
  const label = (q) => `${q.title} (${done(q)} of ${q.answers.length})`;
  const left = questions.reduce((sum, q) => sum + q.unmarked.length, 0);
  $("questions").replaceChildren(...questions.map((q) => new Option(label(q), q.name)));
  $("questions").value = question.name;
  Object.assign($("bar"), { max: question.answers.length, value: done(question) });
  $("progress").textContent = left
    ? `${question.unmarked.length} left here, ${left} in all`
    : "All marked. Run ridgeless regrade to update the totals.";
}

function showState() {
  const { mark, comment } = answer.entry;
  $("status").textContent = isEdited() ? "Not saved yet" : mark || comment ? "Saved" : "";
  $("held").hidden = !answer.fault;
  $("held").textContent = answer.fault && `Not counted: ${answer.fault}. Check it and press Enter.`;
  const lines = $("comment").value.split("\n");
  for (const button of $("comments").children) button.ariaPressed = lines.includes(button.value);
}

function showNotices(notices) {
  if (!notices.length) return;
  const more = notices.length > MAX_NOTICES ? [`And ${notices.length - MAX_NOTICES} more.`] : [];
  $("notices").hidden = false;
  $("notice-text").textContent = [...notices.slice(0, MAX_NOTICES), ...more].join("\n");
}

function showError(error) {
  $("error").hidden = false;
  $("error-text").textContent = (isEdited() ? "Not saved. " : "") + error.message;
  $("retry").hidden = Boolean(error.conflict);
  $("overwrite").hidden = !error.conflict;
  $("discard").hidden = !isEdited();
  if (question) $("questions").value = question.name;
}

// Keys and buttons

function markBoxAction({ key, shiftKey }) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  const page = { PageUp: -0.8, PageDown: 0.8 }[key];
  const slot = key.length === 1 ? LETTERS.indexOf(key.toLowerCase()) : -1;
  if (step) return () => (shiftKey ? stepQuestion : stepAnswer)(step);
  if (page) return () => $("paper").scrollBy(0, page * $("paper").clientHeight);
  if (key === "Escape" && !$("error").hidden) return () => move(reload);
  if (slot >= 0) return () => toggleComment(reusable.get(question.name)[slot]);
}

function actionFor(event) {
  if (!answer || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const inField = event.target === $("mark") || event.target === $("comment");
  if (event.key === "Escape" && event.target !== $("mark")) return () => $("mark").select();
  if (event.key === "Enter" && inField && !event.shiftKey) return () => event.repeat || advance();
  if (event.target === $("mark")) return markBoxAction(event);
}

document.onkeydown = (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
};

const saveAndReload = () => move(() => save().then(reload));
for (const field of [$("mark"), $("comment")]) {
  field.oninput = onEdit;
  field.onchange = () => isBusy() || run(save);
}
$("advance").onclick = advance;
$("previous").onclick = () => stepAnswer(-1);
$("next").onclick = () => stepAnswer(1);
$("questions").onchange = ({ target: { value } }) =>
  go(() => startOf(questions.find((q) => q.name === value)));
$("named").onchange = $("retry").onclick = saveAndReload;
$("overwrite").onclick = () => move(overwrite);
$("discard").onclick = () => move(reload);
$("dismiss").onclick = () => ($("notices").hidden = true);
window.onfocus = catchUp;
window.onbeforeunload = (event) => {
  if (isEdited()) event.preventDefault();
};

move(reload);
