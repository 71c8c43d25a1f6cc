// Pictures and sounds. Each is decoded only when it is shown or played.

const byId = (id) => document.getElementById(id);

/** A new element. Strings among its children become text, never markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const name = (text) => make("bdi", {}, text);
const stored = [...byId("media").children];
const pictureOf = (clip) => stored[clip.media].firstChild.text;
const soundOf = (clip) => stored[clip.media].lastChild.text;

/** Plays one sound at a time, and moves a line across its picture if `seconds` is its width. */
class Player {
  #audio = make("audio", { id: "player" });
  #button = null;

  constructor(seconds, onerror) {
    this.seconds = seconds;
    this.onerror = onerror;
    this.#audio.onended = () => this.stop();
    byId("review").append(this.#audio);
  }

  /** Play the clip whose picture is on this button, or stop it if it is playing. */
  toggle(clip, button) {
    const wasPlaying = this.#button === button;
    this.stop();
    if (wasPlaying) return;
    this.#button = button;
    button.ariaPressed = true;
    this.#audio.src = soundOf(clip);
    this.#audio.play().catch((error) => {
      if (error.name === "AbortError") return; // Another sound has taken its place.
      this.stop();
      this.onerror(error);
    });
    const follow = () => {
      if (this.#button !== button) return;
      button.style.setProperty("--played", this.#audio.currentTime / this.seconds);
      requestAnimationFrame(follow);
    };
    if (this.seconds) follow();
  }

  stop() {
    this.#audio.pause();
    if (this.#button) this.#button.ariaPressed = false;
    this.#button = null;
  }
}

/** The clip's picture. If it has a sound, this is a button that plays it. */
function view(clip, player) {
  if (!pictureOf(clip)) return make("p", { className: "view missing" }, "This file cannot be read.");
  const picture = make("img", { src: pictureOf(clip), alt: `The features of ${clip.id}` });
  if (!soundOf(clip)) return make("div", { className: "view", title: clip.id }, picture);
  const button = make("button", { type: "button", className: "view", title: clip.id }, picture);
  button.ariaLabel = `Play ${clip.id}`;
  button.ariaPressed = false;
  button.onclick = () => player.toggle(clip, button);
  return button;
}

const thumbnails = new Map();
const nearby = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearby.unobserve(target);
    const src = pictureOf(thumbnails.get(target));
    if (src) target.append(make("img", { src, alt: "" }));
  }
});

/** A small picture, which is filled in when it is scrolled to. */
function thumbnail(clip) {
  const holder = make("span", { className: "thumbnail" });
  thumbnails.set(holder, clip);
  nearby.observe(holder);
  return holder;
}
