// The table of decisions that `earmark repair` reads. A clip's or a class's `cell` is its name as
// tsv.py spells it, so that no spreadsheet runs it.

const COLUMNS = ["id", "action", "suggested", "delivered_label", "audio_sha256"];

function writeTable({ clips, classes }, decisions) {
  const cells = new Map(classes.map((each) => [each.name, each.cell]));
  const rows = clips.filter((clip) => decisions.has(clip)).map((clip) => {
    const action = decisions.action(clip);
    const to = action === "relabel" || action === "undo" ? decisions.get(clip) : clip.suggested;
    return [clip.cell, action, cells.get(to) ?? "", cells.get(clip.delivered), clip.audio];
  });
  const quoted = (cell) => (/["\t\r\n,;]|^\s/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = [COLUMNS, ...rows].map((row) => `${row.map(quoted).join("\t")}\n`).join("");
  // Without a byte order mark, Excel garbles all but ASCII.
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text;
}

function splitRows(text, separator) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator) rows.push([]);
  }
  return rows;
}

/** Each row's cells by column, or null if no separator gives a header with id and action. */
function readRows(text) {
  for (const separator of "\t,;") {
    const rows = splitRows(text.normalize(), separator);
    const titles = rows.map((row) => row.map((cell) => cell.trim().toLowerCase()));
    const at = titles.findIndex((row) => row.includes("id") && row.includes("action"));
    if (at < 0) continue;
    const named = (row) => Object.fromEntries(row.map((cell, column) => [titles[at][column], cell]));
    return rows.slice(at + 1).map(named);
  }
  return null;
}

/** Finds an item by its name, with or without the apostrophe that keeps it from being a formula. */
function finder(items, key) {
  const found = new Map([key, "cell"].flatMap((form) => items.map((each) => [each[form], each])));
  return (cell = "") => found.get(cell) ?? found.get(cell.trim());
}

/** The [clip, decision] changes that the rows ask for, and the ids that were left out, by reason. */
function decisionsIn(rows, { clips, classes }) {
  const findClip = finder(clips, "id");
  const findClass = finder(classes, "name");
  const chosen = new Map();
  const leftOut = new Map();
  const leaveOut = (row, why) => leftOut.set(why, [...(leftOut.get(why) ?? []), row.id]);
  for (const row of rows) {
    const action = row.action?.trim().toLowerCase();
    if (!action) continue;
    const clip = findClip(row.id);
    if (!clip) {
      leaveOut(row, "not on this page");
      continue;
    }
    const decision = new Map([
      ["keep", clip.label],
      ["drop", null],
      ["undo", clip.delivered],
      ["relabel", findClass(row.suggested)?.name],
    ]).get(action);
    const audio = row.audio_sha256?.trim().toLowerCase() || clip.audio;
    const delivered = findClass(row.delivered_label)?.name ?? clip.delivered;
    if (audio !== clip.audio || delivered !== clip.delivered) {
      leaveOut(row, "the audio or the delivered label has changed since");
    } else if (decision === undefined) {
      leaveOut(row, "the action or the class is not known");
    } else if (chosen.has(clip) && chosen.get(clip) !== decision) {
      leaveOut(row, "an earlier row decides otherwise");
    } else {
      chosen.set(clip, decision);
    }
  }
  return { changes: [...chosen], leftOut };
}
