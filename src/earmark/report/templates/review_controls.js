// What the buttons and the keys do.

const KEYS = {
  k: "keep",
  r: "relabel",
  b: "back",
  c: "choose",
  d: "drop",
  u: "undo",
  x: "clear",
  n: "undecided",
  arrowleft: "previous",
  arrowright: "next",
};
let downloaded = writeTable(data, decisions);

function nextUndecided() {
  const at = clips.indexOf(current);
  return [...clips.slice(at + 1), ...clips.slice(0, at + 1)].find((clip) => !decisions.has(clip));
}

function goTo(clip, otherwise) {
  if (!clip) return say(otherwise);
  openClip(clip);
  say("Now ", name(clip.id), ".");
}

function decide(chosen) {
  const clip = current;
  decisions.decide([[clip, chosen]]);
  const next = nextUndecided();
  if (next) openClip(next);
  const left = `${count(clips.length - decisions.size)} left. `;
  const unflagged = clip.section === "flagged" && next?.section !== "flagged";
  const after = next
    ? [left, "Now ", name(next.id), unflagged ? ", which is not flagged." : "."]
    : ["Every clip is decided. Download your decisions."];
  say(name(clip.id), ": ", ...decisionOn(clip), ". ", ...after);
}

function acceptRest(training) {
  const rest = acceptable(training);
  decisions.decide(rest.map((clip) => [clip, clip.suggested]));
  openClip(nextUndecided() ?? current, true);
  say(`Accepted the suggestion for ${counted(rest.length, "clip")}. Undo takes that back.`);
}

function undo() {
  if (!decisions.canUndo) return say("There is no step to undo since the page was opened.");
  const changed = decisions.undo();
  openClip(changed[0]);
  say("Undone for ", changed.length > 1 ? counted(changed.length, "clip") : name(current.id), ".");
}

function clear() {
  if (decisions.has(current)) decisions.decide([[current, undefined]]);
  say(name(current.id), " is undecided.");
}

function showMatches() {
  const typed = byId("search").value.normalize().trim();
  const lower = (text) => text.toLowerCase();
  const tests = [
    (label) => label === typed,
    (label) => lower(label) === lower(typed),
    (label) => lower(label).startsWith(lower(typed)),
    (label) => lower(label).includes(lower(typed)),
  ];
  const labels = classes.map((each) => each.name);
  const buttons = [...new Set(tests.flatMap((fits) => labels.filter(fits)))].map((label) => {
    const onclick = () => {
      closeClasses();
      decide(label);
    };
    return make("button", { type: "button", onclick }, name(label));
  });
  byId("matches").replaceChildren(...(buttons.length ? buttons : ["No class has that name."]));
}

function openClasses() {
  byId("search").value = "";
  showMatches();
  byId("classes").showModal();
}

function closeClasses() {
  byId("classes").close();
  byId("clip").focus({ preventScroll: true });
}

function keyAmongClasses(event) {
  const { key, target } = event;
  const stops = [byId("search"), ...byId("matches").children];
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) stops[stops.indexOf(target) + step]?.focus();
  else if (key === "Enter" && target === stops[0] && target.value.trim()) stops[1]?.click();
  else return;
  event.preventDefault();
}

function download() {
  if (!decisions.size) return say("Nothing is decided yet, so there is nothing to download.");
  downloaded = writeTable(data, decisions);
  const href = URL.createObjectURL(new Blob([downloaded], { type: "text/tab-separated-values" }));
  make("a", { href, download: "reviewed.tsv" }).click();
  say(`Downloaded ${counted(decisions.size, "decision")}. Give that file to earmark repair.`);
}

async function load(file) {
  const table = readRows(await file.text());
  const report = [name(file.name)];
  if (table) {
    const { changes, leftOut } = decisionsIn(table, data);
    const replaced = changes.filter(([clip, to]) => decisions.has(clip) && decisions.get(clip) !== to);
    if (changes.length) decisions.decide(changes);
    openClip(undecided()[0] ?? current);
    report.push(`: loaded ${counted(changes.length, "decision")}.`);
    if (replaced.length) report.push(` That changed ${count(replaced.length)} of yours; Undo restores them.`);
    for (const [why, ids] of leftOut) {
      report.push(` Left out ${counted(ids.length, "row")}, such as `, name(ids[0]), `: ${why}.`);
    }
  } else {
    report.push(" has no id and action columns. Choose a downloaded table, saved as UTF-8 TSV or CSV.");
  }
  byId("loaded").hidden = false;
  byId("loaded").replaceChildren(...report);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (byId("classes").open) return keyAmongClasses(event);
  if (!byId("shortcuts").checked) return;
  // On a keyboard of another alphabet, a key stands for the Latin letter in its place.
  const placed = /^[^\0-\x7f]$/.test(event.key) ? event.code.replace(/^(Key|Digit)/, "") : event.key;
  const onControl = event.target.matches("button, input, summary, a, .scroll");
  if ((placed === " " && onControl) || event.target.matches(".scroll")) return;
  const key = placed === " " ? "p" : placed.toLowerCase();
  const button = byId(KEYS[key]);
  if (!playable[key]?.length && !(button && !button.hidden)) return;
  event.preventDefault();
  // A key that is held down must not decide clips that nobody has seen.
  if (event.repeat && !key.startsWith("arrow")) return;
  if (button) button.click();
  else play(key);
  if (byId("classes").open) return;
  byId("clip").focus({ preventScroll: true });
  byId("clip").scrollIntoView({ block: "nearest" });
}

function start() {
  const step = (by) => () => goTo(clips[clips.indexOf(current) + by], "The list ends here.");
  const clicks = {
    keep: () => decide(current.label),
    relabel: () => decide(current.suggested),
    back: () => decide(current.delivered),
    drop: () => decide(null),
    choose: openClasses,
    cancel: closeClasses,
    previous: step(-1),
    next: step(1),
    undecided: () => goTo(nextUndecided(), "Every clip is decided."),
    undo,
    clear,
    download,
    load: () => byId("file").click(),
    "accept-training": () => acceptRest(true),
    "accept-held-out": () => acceptRest(false),
  };
  for (const [id, act] of Object.entries(clicks)) {
    // The second click of a double click would decide the next clip, unseen.
    const decides = ["keep", "relabel", "back", "drop"].includes(id) || id.startsWith("accept");
    byId(id).onclick = (event) => (decides && event.detail > 1) || act();
  }
  byId("review").addEventListener("click", (event) => {
    // After a click with the mouse, Space must play the clip and not press that button again.
    const pressed = event.detail && event.target.closest("button, label");
    if (pressed && !byId("classes").open) setTimeout(() => byId("clip").focus({ preventScroll: true }));
  });
  byId("search").oninput = showMatches;
  byId("file").onchange = async ({ target }) => {
    if (target.files.length) await load(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => {
    if (!decisions.kept && writeTable(data, decisions) !== downloaded) event.preventDefault();
  });
  decisions.onchange = showDecisions;
  byId("review").hidden = false;
  showList();
  showDecisions();
  openClip(undecided()[0] ?? current);
}

if (clips.length) start();
