"use strict";
// Data reaches the page as text nodes only, never as markup.
const PAGE = 20;
const byId = (id) => document.getElementById(id);
const { recordings, sounds } = JSON.parse(byId("clips").textContent);

const rows = recordings.flatMap((recording) =>
  recording.answers.map((answer) => ({
    recording,
    answer,
    corpus: [recording.corpus],
    condition: [recording.condition],
    engine: [answer.engine],
    flag: [...answer.flags, ...(answer.errors ? ["with errors"] : []), ...(audible(recording) ? ["with audio"] : [])],
    text: [recording.clip_id, recording.speaker, recording.reference, answer.hypothesis].join("\n").toLowerCase(),
  })),
);
const FILTERS = ["corpus", "engine", "condition", "flag"];
const last = Number.MAX_SAFE_INTEGER;
const ORDERS = {
  errors: (a, b) => (b.answer.errors ?? -1) - (a.answer.errors ?? -1),
  fewest: (a, b) => (a.answer.errors ?? last) - (b.answer.errors ?? last),
  wer: (a, b) => (wer(b.answer) ?? -1) - (wer(a.answer) ?? -1),
  duration: (a, b) => b.recording.duration_s - a.recording.duration_s,
  clip: (a, b) => collator.compare(a.recording.clip_id, b.recording.clip_id),
};
const collator = new Intl.Collator("en", { numeric: true });
let matching = [];

function audible(recording) {
  return recording.tracks.some(([condition]) => condition === recording.condition);
}

function wer(answer) {
  return answer.errors === null || !answer.ref_words ? null : answer.errors / answer.ref_words;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}

function score(answer) {
  if (answer.errors === null) return answer.hypothesis === null ? "no answer" : "no words compared";
  const rate = wer(answer) === null ? "" : ` (${(100 * wer(answer)).toFixed(1)}%)`;
  return `${counted(answer.errors, "error")} in ${counted(answer.ref_words, "word")}${rate}`;
}

function tags(names) {
  return names.map((name) => element("span", "tag", name));
}

function words(answer) {
  if (!answer.pieces) return [answer.hypothesis ?? answer.error];
  return answer.pieces.flatMap((piece) => {
    if (typeof piece === "string") return [piece, " "];
    const [said, written] = piece;
    return [said && element("del", "", said), written && element("ins", "", written), " "];
  });
}

function longerReading(answer) {
  if (!answer.pieces) return null;
  const said = answer.pieces.map((piece) => (typeof piece === "string" ? piece : piece[0]));
  const shown = said.join(" ").split(" ").filter(Boolean).length;
  if (shown === answer.ref_words) return null;
  const reason = `The reference counts as ${counted(answer.ref_words, "word")} for every engine.`;
  return element("p", "legend reading", `${reason} Its reading that is closest to this answer has ${shown}.`);
}

function card(answer) {
  const paragraph = element("p", "words");
  paragraph.dir = "auto";
  for (const word of words(answer).filter(Boolean)) paragraph.append(word);
  return element(
    "div",
    "card",
    element("h4", "", answer.engine),
    element("p", "legend", score(answer), ...tags(answer.flags)),
    paragraph,
    longerReading(answer),
    answer.pieces && answer.hypothesis && element("p", "written", element("b", "", "As written: "), answer.hypothesis),
  );
}

function player([condition, recipe]) {
  const audio = element("audio", "");
  audio.controls = true;
  audio.src = sounds[recipe];
  return element("label", "", condition, audio);
}

function opened({ recording, answer }) {
  const facts = [
    recording.speaker && `Speaker ${recording.speaker}.`,
    recording.duration_s && `${recording.duration_s.toFixed(1)} s.`,
    recording.joined && "The engines heard this clip joined to others.",
    !audible(recording) && "This recording is not in the file.",
    recording.omitted && `Left out for size: ${counted(recording.omitted, "other answer")} to this clip.`,
  ];
  const others = recording.answers.filter((other) => other !== answer);
  others.sort((a, b) => (a.errors ?? last) - (b.errors ?? last));
  return element(
    "div",
    "clip",
    element("p", "legend", facts.filter(Boolean).join(" ")),
    element("div", "players", ...recording.tracks.map(player)),
    element("p", "", element("b", "", "Reference: "), recording.reference || "(no speech)"),
    recording.second_voice && element("p", "", element("b", "", "Second voice: "), recording.second_voice),
    element("div", "cards", ...[answer, ...others].map(card)),
  );
}

function listed(row) {
  const { recording, answer } = row;
  const place = [answer.engine, recording.condition, !byId("corpus").parentElement.hidden && recording.corpus];
  const summary = element(
    "summary",
    "",
    element("span", "name", element("b", "", recording.clip_id), ` ${place.filter(Boolean).join(" · ")}`),
    element("span", "score", ...tags([...answer.flags, ...(audible(recording) ? ["audio"] : [])]), " ", score(answer)),
    element("span", "excerpt", (answer.hypothesis ?? answer.error ?? "").slice(0, 200)),
  );
  const details = element("details", "answer", summary);
  details.addEventListener("toggle", () => details.append(opened(row)), { once: true });
  details.addEventListener("toggle", () => {
    if (!details.open) details.querySelectorAll("audio").forEach((audio) => audio.pause());
  });
  return details;
}

function showMore() {
  const list = byId("answers");
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(listed));
  byId("count").textContent = `Showing ${list.children.length} of ${counted(matching.length, "answer")}.`;
  byId("more").hidden = list.children.length === matching.length;
}

function update() {
  const search = byId("search").value.trim().toLowerCase();
  const wanted = FILTERS.map((name) => [name, byId(name).value]).filter(([, value]) => value);
  matching = rows.filter((row) => row.text.includes(search) && wanted.every(([name, value]) => row[name].includes(value)));
  matching.sort(ORDERS[byId("order").value]);
  byId("answers").replaceChildren();
  showMore();
}

for (const name of FILTERS) {
  const values = [...new Set(rows.flatMap((row) => row[name]))].sort(collator.compare);
  byId(name).append(...values.map((value) => new Option(value, value)));
}
// A browser would restore the controls after the list is made. So they have autocomplete off, and are restored here.
const CONTROLS = [...FILTERS, "search", "order"];
for (const name of CONTROLS) {
  const control = byId(name);
  control.value = history.state?.[name] ?? control.value;
  if (control.selectedIndex === -1) control.selectedIndex = 0; // the report was written again without that choice
  control.addEventListener("input", () => {
    update();
    history.replaceState(Object.fromEntries(CONTROLS.map((each) => [each, byId(each).value])), "");
  });
}
byId("more").addEventListener("click", showMore);
document.addEventListener(
  "play",
  (event) => document.querySelectorAll("audio").forEach((audio) => audio !== event.target && audio.pause()),
  true,
);
update();
