// The files of the job that is being put together: uploading them, and how they were read.

import { get, request, upload } from "./api.js";
import { el, prose } from "./display.js";
import { alert, size } from "./widgets.js";

const ROLES = { file: "Input", other: "Second state", other_topology: "Second topology", topology: "Topology", reference: "Reference", scores: "Scores", labels: "State labels", weights: "Weights", other_weights: "Second state's weights" };
const MOST_TICKS = 200;

export class InputFile {
  role = "file";
  dataset = null;
  error = null;
  ticked = null;
  bar = el("progress", { "aria-label": "Upload", value: 0 });
  stop = new AbortController();

  constructor(name, bytes) {
    Object.assign(this, { name, bytes });
  }

  get reading() { return this.dataset?.reading; }
  get isTable() { return ["torsions", "table"].includes(this.reading?.content); }
  get hasWeights() { return Object.values(this.reading?.roles ?? {}).some((role) => ["weight", "bias"].includes(role)); }
  get isTrajectory() { return this.reading?.notes.some((note) => note.startsWith("A job needs a `topology`")) ?? false; }

  /** Upload a file, then wait until a worker has read it. */
  async send(file, changed) {
    try {
      this.dataset = await upload(file, (share) => (this.bar.value = share), this.stop.signal);
      this.bar.removeAttribute("value");
      while (this.dataset.status === "reading" && !this.stop.signal.aborted) {
        changed();
        this.dataset = await get(`v1/datasets/${this.dataset.id}`, { headers: { Prefer: "wait=20" } });
      }
    } catch (error) {
      this.error = error.message;
    }
  }

  /** Stop its upload and free the disk. Jobs that used it keep their copy. */
  discard() {
    this.stop.abort();
    if (this.dataset && !this.kept) request(`v1/datasets/${this.dataset.id}`, { method: "DELETE" }).catch(() => {});
  }

  /** The ticked columns, if they are not the ones that would be used anyway. */
  get columns() {
    const usual = this.reading?.columns ?? [];
    const same = !this.ticked || (this.ticked.size === usual.length && usual.every((name) => this.ticked.has(name)));
    return same ? null : [...usual, ...this.reading.ignored_columns].filter((name) => this.ticked.has(name));
  }

  #ticks() {
    const names = [...this.reading.columns, ...this.reading.ignored_columns];
    this.ticked ??= new Set(this.reading.columns);
    const tick = (name) => {
      const onchange = (event) => this.ticked[event.target.checked ? "add" : "delete"](name);
      return el("label", {}, el("input", { type: "checkbox", checked: this.ticked.has(name), onchange }), " ", name);
    };
    return names.length <= MOST_TICKS && el("div", { class: "row ticks small", role: "group", "aria-label": "Columns to use" }, names.map(tick));
  }

  card(roles, remove, hasTopology) {
    const { reading } = this;
    const busy = !this.error && (!this.dataset || this.dataset.status === "reading");
    const summary = reading
      ? [reading.format, reading.content, reading.shape.map((n) => n.toLocaleString("en")).join(" × "), reading.unit, ...reading.scores]
      : [busy && (this.dataset ? "reading…" : "uploading…")];
    const onchange = (event) => (this.role = event.target.value);
    return el("div", { class: "file" },
      el("div", { class: "row apart" },
        el("div", {}, el("strong", {}, this.name), el("p", { class: "muted small" }, [size(this.bytes), ...summary].filter(Boolean).join(" · "))),
        el("div", { class: "row" },
          el("select", { "aria-label": `Use ${this.name} as`, onchange },
            roles.map((role) => el("option", { value: role, selected: role === this.role }, ROLES[role] ?? role))),
          el("button", { type: "button", "aria-label": `Remove ${this.name}`, onclick: remove }, "Remove"))),
      busy && this.bar,
      (this.error ?? this.dataset?.error) && alert(this.error ?? this.dataset.error.detail),
      (reading?.notes ?? []).filter((note) => !(hasTopology && note.includes("`topology`"))).map((note) => el("p", { class: "muted small" }, prose(note))),
      this.isTable && this.#ticks());
  }
}

/** Give new files the roles that their contents suggest. */
export function guessRoles(files, fresh) {
  const has = (test) => files.some(test);
  for (const file of files.filter(({ role }) => role === "file")) {
    const structure = file.reading?.content === "structures" && !file.isTrajectory;
    if (structure && has((each) => each.isTrajectory) && !has(({ role }) => role === "topology")) file.role = "topology";
    const weighsOthers = file.reading?.content === "weights" || (file.hasWeights && has((each) => each.isTrajectory));
    if (weighsOthers) file.role = "weights";
    if (!fresh.includes(file) && file.reading?.shape[0] !== 1) continue;
    const poses = (each) => each.reading?.content === "poses";
    if (poses(file) && file.reading.shape[0] === 1 && has((each) => poses(each) && each.reading.shape[0] > 1)) file.role = "reference";
    if (file.reading?.content !== "matrix" && !poses(file) && !structure && has((each) => poses(each) || each.reading?.content === "matrix")) file.role = "scores";
  }
}
