// What the page shows: the open clip, the list of all clips, and the count of what is left.

const data = JSON.parse(byId("data").text);
const { clips, classes } = data;
const decisions = new Decisions(data);
const say = (...parts) => byId("said").replaceChildren(...parts);
const notPlayed = (error) => say(`It did not play: ${error.message}`);
const player = new Player(data.excerpt ? null : data.seconds, notPlayed);
const SECTIONS = {
  flagged: "Flagged",
  noted: "Other findings",
  next: "Not flagged, but next most suspect",
  repaired: "Repaired earlier",
};
const SPLITS = { train: "training clip", val: "validation clip", test: "test clip" };
const rows = new Map();
let current = clips[0];
let playable = {}; // by key: the pictures that it plays in turn

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (score) => (score > 0.999 ? "over 99.9%" : `${(100 * score).toFixed(1)}%`);
const bold = (text) => make("b", {}, name(text));
const undecided = () => clips.filter((clip) => !decisions.has(clip));

function decisionOn(clip) {
  const chosen = decisions.get(clip);
  return {
    "": ["Undecided"],
    keep: chosen === null ? ["Leave dropped"] : ["Keep as ", name(chosen)],
    drop: ["Drop"],
    undo: ["Put back as ", name(chosen)],
    relabel: ["Relabel as ", name(chosen)],
  }[decisions.action(clip)];
}

/** The undecided flagged clips that can be accepted unheard. An earlier repair was a decision. */
function acceptable(training) {
  return undecided().filter((clip) => {
    const open = clip.section === "flagged" && clip.suggested && clip.label === clip.delivered;
    return open && (clip.split === "train") === training;
  });
}

function showList() {
  for (const [section, title] of Object.entries(SECTIONS)) {
    const members = clips.filter((clip) => clip.section === section);
    if (!members.length) continue;
    const list = make("ol", {});
    for (const clip of members) {
      const labels = [name(clip.label ?? clip.delivered)];
      if (clip.suggested) labels.push(" → ", name(clip.suggested));
      if (clip.score !== null) labels.push(`, ${percent(clip.score)}`);
      const lines = [[name(clip.id)], labels, []].map((parts) => make("span", {}, ...parts));
      const row = make("button", { type: "button", tabIndex: -1 }, thumbnail(clip), ...lines);
      row.onclick = () => openClip(clip, true);
      rows.set(clip, row);
      list.append(make("li", {}, row));
    }
    byId("list").append(make("h3", {}, `${title} (${count(members.length)})`), list);
  }
}

function describe(clip) {
  const parts = [];
  if (clip.label === clip.delivered) parts.push("Labelled ", bold(clip.label), ". ");
  else parts.push("Delivered as ", bold(clip.delivered), ", and ");
  if (clip.label === null) parts.push(bold("dropped"), " by an earlier repair. ");
  else if (clip.label !== clip.delivered) parts.push("repaired to ", bold(clip.label), ". ");
  if (clip.suggested) parts.push("Suggested: ", bold(clip.suggested), ". ");
  if (clip.score !== null) parts.push(`Score: ${percent(clip.score)}.`);
  return parts;
}

function showViews(clip) {
  const figures = [];
  playable = {};
  const add = (key, caption, shown) => {
    const views = shown.map((each) => view(each, player));
    playable[key] = views.filter((each) => each.onclick);
    const hint = playable[key].length ? [make("kbd", {}, key === "p" ? "Space" : key), " "] : [];
    const none = views.length ? [] : [make("p", { className: "missing" }, "There is none.")];
    const title = make("figcaption", {}, ...hint, ...caption);
    figures.push(make("figure", {}, title, make("div", {}, ...views, ...none)));
  };
  add("p", [data.excerpt ? `This clip. You hear its loudest ${data.excerpt} s` : "This clip"], [clip]);
  for (const label of new Set([clip.label, clip.suggested, clip.delivered].filter(Boolean))) {
    const { typical } = classes.find((each) => each.name === label);
    add(`${figures.length}`, ["Typical ", bold(label)], typical.filter(({ id }) => id !== clip.id));
  }
  if (clip.original) {
    const { id, label } = clip.original;
    add(`${figures.length}`, ["The same sound: ", name(id), ", ", bold(label)], [clip.original]);
  }
  byId("views").replaceChildren(...figures);
}

/** Play the first of the key's clips, and on each further press the next. */
function play(key) {
  const views = playable[key];
  if (!views?.length) return;
  views[0].onclick();
  views.push(views.shift());
}

/** Show this clip. `reveal` also scrolls to it, for when the list is below it. */
function openClip(clip, reveal = false) {
  player.stop();
  const focusWasInside = byId("views").contains(document.activeElement);
  Object.assign(rows.get(current), { ariaCurrent: null, tabIndex: -1 });
  current = clip;
  const row = Object.assign(rows.get(clip), { ariaCurrent: true, tabIndex: 0 });
  byId("list").scrollTop = row.offsetTop - byId("list").clientHeight / 3;

  const place = `${count(clips.indexOf(clip) + 1)} of ${count(clips.length)}`;
  const section = clip.section === "flagged" ? "Flagged" : "Not flagged";
  const facts = [place, section, SPLITS[clip.split]].filter(Boolean).join(" · ");
  byId("place").replaceChildren(facts, ...(clip.group ? [" · group ", name(clip.group)] : []));
  byId("name").replaceChildren(name(clip.id));
  byId("labels").replaceChildren(...describe(clip));
  byId("notes").replaceChildren(...clip.notes.map((note) => make("li", {}, note)));
  showViews(clip);
  showChoices();
  if (reveal || focusWasInside) byId("clip").focus({ preventScroll: true });
  if (reveal) byId("clip").scrollIntoView({ block: "nearest" });
  if (byId("autoplay")?.checked) play("p");
}

function showChoices() {
  const { label, delivered, suggested } = current;
  const chosen = decisions.get(current);
  const other = decisions.action(current) === "relabel" && chosen !== suggested;
  const offer = (id, shown, pressed, ...words) => {
    Object.assign(byId(id), { hidden: !shown, ariaPressed: pressed });
    byId(id).lastChild.replaceChildren(...words);
  };
  const keeping = label === null ? ["Leave dropped"] : ["Keep as ", bold(label)];
  offer("keep", true, chosen === label, ...keeping);
  const relabelling = suggested && suggested !== delivered;
  offer("relabel", relabelling, chosen === suggested, "Relabel as ", bold(suggested));
  offer("back", label !== delivered, chosen === delivered, "Put back as ", bold(delivered));
  offer("choose", true, other, "Other class", ...(other ? [": ", bold(chosen)] : ["…"]));
  offer("drop", label !== null, chosen === null, "Drop");
  byId("clear").ariaDisabled = !decisions.has(current);
  byId("state").replaceChildren(...decisionOn(current));
  byId("state").dataset.action = decisions.action(current);
}

function showDecisions() {
  for (const [clip, row] of rows) {
    const state = JSON.stringify([decisions.has(clip), decisions.get(clip)]);
    if (row.state === state) continue;
    row.state = state;
    row.lastChild.dataset.action = decisions.action(clip);
    row.lastChild.replaceChildren(...decisionOn(clip));
  }
  const left = undecided();
  const flagged = left.filter((clip) => clip.section === "flagged").length;
  const others = left.length > flagged ? ` and ${counted(left.length - flagged, "other")}` : "";
  const still = make("b", {}, `${counted(flagged, "flagged clip")}${others} left`);
  byId("left").replaceChildren(still, ` · ${count(decisions.size)} decided`);
  Object.assign(byId("progress"), { max: clips.length, value: decisions.size });
  byId("undo").ariaDisabled = !decisions.canUndo;
  byId("download").ariaDisabled = !decisions.size;
  byId("unsaved").hidden = decisions.kept;
  for (const training of [true, false]) {
    const button = byId(training ? "accept-training" : "accept-held-out");
    const { length } = acceptable(training);
    const what = counted(length, `flagged ${training ? "training" : "validation or test"} clip`);
    button.textContent = `Accept the rest: relabel ${what} as suggested`;
    button.hidden = !length;
  }
  showChoices();
}
