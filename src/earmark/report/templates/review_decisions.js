// The curator's decisions. A decision is the class that a clip should have, or null to drop it.
// An undecided clip has none, which reads as undefined.

class Decisions {
  #chosen = new Map();
  #history = []; // for each step, the decisions that it replaced
  #prefix;
  #classes;
  #clips;
  kept = true; // whether the browser holds every decision
  onchange = () => {};

  constructor({ dataset, root, clips, classes }) {
    // Pages on disk may all share one storage. Each clip has a key of its own, so that two tabs,
    // or two pages about one root, never overwrite each other's work.
    this.#prefix = `earmark-review-1 ${JSON.stringify(dataset)} ${root} `;
    this.#classes = new Set(classes.map((each) => each.name));
    this.#clips = new Map(clips.map((clip) => [this.#prefix + clip.id, clip]));
    this.#withStorage((storage) => {
      for (const key of this.#clips.keys()) this.#recall(key, storage.getItem(key));
      storage.setItem(this.#prefix, "");
      storage.removeItem(this.#prefix);
    });
    addEventListener("storage", ({ key, newValue }) => {
      if (key === null) this.kept = false; // The storage was cleared.
      else if (this.#clips.has(key)) this.#recall(key, newValue);
      this.onchange();
    });
  }

  get size() {
    return this.#chosen.size;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  has(clip) {
    return this.#chosen.has(clip);
  }

  get(clip) {
    return this.#chosen.get(clip);
  }

  /** What `earmark repair` must do to the clip: keep, drop, undo or relabel. */
  action(clip) {
    const chosen = this.get(clip);
    if (chosen === undefined) return "";
    if (chosen === clip.label) return "keep";
    if (chosen === null) return "drop";
    return chosen === clip.delivered ? "undo" : "relabel";
  }

  /** Make these [clip, decision] changes, as one step. */
  decide(changes) {
    this.#history.push(changes.map(([clip]) => [clip, this.get(clip)]));
    this.#write(changes);
  }

  /** Take back the last step, and return its clips. */
  undo() {
    const before = this.#history.pop();
    this.#write(before);
    return before.map(([clip]) => clip);
  }

  #write(changes) {
    for (const [clip, chosen] of changes) {
      const key = this.#prefix + clip.id;
      if (chosen === undefined) {
        this.#chosen.delete(clip);
        this.#withStorage((storage) => storage.removeItem(key));
      } else {
        this.#chosen.set(clip, chosen);
        this.#withStorage((storage) => storage.setItem(key, chosen === null ? "drop" : `=${chosen}`));
      }
    }
    this.onchange();
  }

  #recall(key, stored) {
    const clip = this.#clips.get(key);
    const name = stored?.slice(1);
    if (stored === "drop") this.#chosen.set(clip, null);
    else if (this.#classes.has(name)) this.#chosen.set(clip, name);
    else this.#chosen.delete(clip);
  }

  #withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.kept = false; // It is blocked or full.
    }
  }
}
