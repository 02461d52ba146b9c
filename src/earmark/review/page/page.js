// The server keeps the answers. The page shows the first question that has none, and moves on only once one is stored.
const element = (id) => document.getElementById(id);
const CANNOT_TELL = "?";
const PRELOADED = 3;
// The time left goes by the reviewer's own pace after this many answers. A longer pause is a break.
const PACED_AFTER = 5;
const BREAK_S = 120;

let questions = [];
let answered = [];
let current = null;
let started = false;
let saving = false;
let widenings = 0;
let shownAt = 0;
const pace = { answers: 0, seconds: 0, expected: 0 };
const sounds = new Map();

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => {
    throw new Error("Earmark has stopped. Run `earmark review` again to go on; your earlier answers are kept.");
  });
  if (!response.ok) throw new Error(response.status === 500 ? await response.text() : response.statusText);
  return response;
}

function complain(text) {
  element("fault").textContent = text;
  element("fault").hidden = !text;
}

function sound(question, wider) {
  const path = `audio/${question.item}/${wider}`;
  if (!sounds.has(path)) {
    const loading = ask(path).then((response) => response.blob()).then(URL.createObjectURL);
    loading.catch(() => sounds.delete(path));
    sounds.set(path, loading);
  }
  return sounds.get(path);
}

async function play() {
  const [question, wider, audio] = [current, widenings, element("audio")];
  audio.pause();
  try {
    const source = await sound(question, wider);
    if (question !== current || wider !== widenings) return;
    audio.src = source;
    await audio.play();
  } catch (error) {
    if (error.name !== "AbortError" && element("fault").hidden) complain(`The audio did not play. ${error.message}`);
  }
}

function choiceRow(text, number) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const row = document.createElement("li");
  const button = add(row, "button", { className: "choice", onclick: () => answer(text) });
  if (number <= 9) add(button, "kbd", { textContent: number });
  const words = add(button, "span", { dir: "auto", lang: current.lang });
  // The words that not every choice has are bold, so that long choices can be told apart.
  const all = current.choices.map((choice) => new Set(choice.split(" ")));
  text.split(" ").forEach((word, at) => {
    if (at) words.append(" ");
    if (all.every((other) => other.has(word))) words.append(word);
    else add(words, "b", { textContent: word });
  });
  add(row, "button", { className: "edit", textContent: "Edit", onclick: () => type(text) });
  return row;
}

function showProgress(open) {
  const speed = pace.answers >= PACED_AFTER ? pace.seconds / pace.expected : 1;
  const minutes = Math.ceil((speed * open.reduce((sum, question) => sum + question.seconds, 0)) / 60);
  const left = open.length ? ` · about ${minutes} min left` : "";
  element("progress").textContent = `${answered.length} of ${questions.length} answered${left}`;
  Object.assign(element("bar"), { max: questions.length, value: answered.length });
  element("undo").disabled = !answered.length;
}

function show(wanted) {
  const done = new Set(answered);
  const open = questions.filter((question) => !done.has(question.item));
  showProgress(open);
  open.slice(0, PRELOADED).forEach((question) => sound(question, 0));
  const view = !open.length ? "done" : started ? "question" : "welcome";
  for (const id of ["welcome", "question", "done"]) element(id).hidden = id !== view;
  const next = view === "question" ? (open.find((question) => question.item === wanted) ?? open[0]) : null;
  if (next === current) return;
  [current, widenings, shownAt] = [next, 0, performance.now()];
  if (!current) return element("audio").pause();
  element("prompt").textContent = current.full ? "Check every word. Pick the text if it is right, or edit it." : "What was said here?";
  for (const side of ["before", "after"]) element(side).textContent = current[side];
  Object.assign(element("context"), { lang: current.lang, hidden: !current.before && !current.after });
  element("choices").replaceChildren(...current.choices.map((text, at) => choiceRow(text, at + 1)));
  type(null);
  play();
}

function type(text) {
  element("typing").hidden = text === null;
  element("choices").hidden = element("others").hidden = text !== null;
  element("words").value = text ?? "";
  if (text === null) document.activeElement.blur();
  else element("words").focus();
}

async function store(item, words) {
  if (saving) return;
  saving = true;
  try {
    answered = await (await ask("answers", { item, words })).json();
    complain("");
    show(item);
  } catch (error) {
    complain(`That was not stored. ${error.message}`);
  }
  saving = false;
}

function answer(words) {
  const seconds = (performance.now() - shownAt) / 1000;
  if (seconds < BREAK_S) {
    Object.assign(pace, { answers: pace.answers + 1, seconds: pace.seconds + seconds, expected: pace.expected + current.seconds });
  }
  store(current.item, words);
}

function undo() {
  started = true;
  if (answered.length) store(answered.at(-1), null);
}

async function finish() {
  await ask("finish", {}).catch(() => {});
  element("ending").hidden = true;
  element("farewell").textContent = "The result is in your terminal. You can close this tab.";
}

const actions = {
  start: () => { started = true; show(); },
  nothing: () => answer(""),
  unsure: () => answer(CANNOT_TELL),
  type: () => type(current.full ? (current.choices[0] ?? "") : ""),
  cancel: () => type(null),
  replay: play,
  again: play,
  wider: () => { widenings += 1; play(); },
  undo,
  back: undo,
  finish,
};
for (const [id, action] of Object.entries(actions)) element(id).onclick = action;

element("typing").onsubmit = (event) => {
  event.preventDefault();
  const words = element("words").value.trim();
  if (words) answer(words);
};

// Keys go by their place on the keyboard, so that they work in any layout. Each presses a button that is shown.
const BUTTONS = {
  Enter: ["start", "finish"], NumpadEnter: ["start", "finish"], Space: ["start", "replay"], KeyR: ["replay"], KeyW: ["wider"],
  KeyU: ["undo", "back"], Backspace: ["undo", "back"], KeyT: ["type"], KeyX: ["unsure"], Digit0: ["nothing"], Numpad0: ["nothing"],
};

function buttonFor(event) {
  if (!element("typing").hidden && current) {
    if (event.key === "Enter" && event.target === element("words") && !event.isComposing) return element("typing").querySelector(".main");
    return event.key === "Escape" ? element("cancel") : event.ctrlKey && event.key === "ArrowUp" ? element("again") : null;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && event.target.closest("button"))) return null;
  const number = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  if (number) return element("choices").children[number - 1]?.querySelector(event.shiftKey ? ".edit" : ".choice");
  // A letter counts as what it says, where the layout has it elsewhere.
  const code = /^[a-z]$/i.test(event.key) ? `Key${event.key.toUpperCase()}` : event.code;
  return (BUTTONS[code] ?? []).map(element).find((button) => button.offsetParent);
}

document.onkeydown = (event) => {
  const button = buttonFor(event);
  if (!button?.offsetParent) return;
  event.preventDefault();
  if (!event.repeat) button.click();
};

// Another tab may have answered in the meantime.
async function catchUp() {
  answered = await (await ask("answers")).json();
  show(current?.item);
}
window.onfocus = () => element("ending").hidden || catchUp().catch((error) => complain(error.message));

try {
  questions = await (await ask("questions")).json();
  await catchUp();
} catch (error) {
  complain(error.message);
}
