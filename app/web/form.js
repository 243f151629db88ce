// The form for a new job. Its fields follow from the OpenAPI document.

import { get, kinds, request } from "./api.js";
import { el, prose } from "./display.js";
import { guessRoles, InputFile } from "./files.js";
import { action, copiers, size } from "./widgets.js";

const EXAMPLES = [
  { label: "Entropy of a peptide", kind: "entropy", files: ["enkephalin.xtc", "enkephalin.pdb"], options: { temperature: "330" } },
  { label: "Wild type against mutant", kind: "compare", files: ["enkephalin.csv", "enkephalin_G3A.csv"], options: { temperature: "330" } },
  { label: "Docking poses", kind: "cluster", files: ["poses.sdf"], options: { d_max: "2, 3, 4", reference: "0" } },
  { label: "A GROMACS matrix", kind: "cluster", files: ["rmsd.xpm"], options: {} },
];

/** It outlasts the view, so that a job can be run again with other options. */
export const draft = { kind: "entropy", files: [], options: {} };

function field(name, schema) {
  const variants = schema.anyOf?.flatMap((each) => each.anyOf ?? [each]).filter(({ type }) => type !== "null") ?? [schema];
  const [only] = variants.length === 1 ? variants : [{}];
  const choices = only.enum ?? (only.type === "boolean" && ["true", "false"]);
  const usual = String(schema.default ?? "automatic");
  const shared = { id: `option-${name}`, "aria-describedby": `help-${name}`, oninput: (event) => (draft.options[name] = event.target.value) };
  const option = (value) => el("option", { selected: draft.options[name] === value }, value);
  const input = choices
    ? el("select", shared, el("option", { value: "" }, usual), choices.filter((value) => value !== usual).map(option))
    : el("input", { ...shared, value: draft.options[name], placeholder: schema.default, autocomplete: "off", autocapitalize: "off" });
  return el("div", { class: "field" },
    el("label", { for: shared.id }, name), input,
    el("p", { id: `help-${name}`, class: "muted small" }, prose(schema.description)));
}

function describe(kind) {
  const entries = Object.entries(draft.options).filter(([name, value]) => name in kind.properties && value.trim());
  const options = Object.fromEntries(entries.map(([name, value]) => [name, value.trim()]));
  const tables = draft.files.filter((file) => file.isTable && ["file", "other"].includes(file.role));
  if (!options.columns && tables.some((file) => file.columns)) {
    options.columns = [...new Set(tables.flatMap((file) => file.columns ?? file.reading.columns))];
  }
  if (kind.name === "cluster" && tables.length) options.metric ??= "torsion";
  return { kind, files: draft.files, options };
}

async function submit(kind) {
  const { files, options } = describe(kind);
  const broken = files.find((file) => !file.dataset);
  if (broken || !files.length) throw new Error(broken ? `${broken.name} has not been uploaded.` : "Add a file first, or try an example.");
  const ids = Object.entries(Object.groupBy(files, ({ role }) => role))
    .map(([role, group]) => [role === "file" ? "dataset" : role, group.map(({ dataset }) => dataset.id)])
    // `weights` can be files, and the columns to take from them.
    .map(([role, group]) => [role, role.endsWith("weights") && options[role] ? [...group, options[role]] : group]);
  const job = await get(kind.path, { json: { ...options, ...Object.fromEntries(ids) } });
  location.hash = `#/jobs/${job.id}`;
}

export async function formView(view, info) {
  const all = await kinds();
  const current = () => all.find(({ name }) => name === draft.kind);
  const [tabs, list, options] = [el("div", { class: "stack" }), el("div", { class: "stack", "aria-live": "polite" }), el("div", { class: "stack" })];

  function showFiles() {
    const { roles } = current();
    const remove = (file) => () => {
      file.discard();
      draft.files = draft.files.filter((each) => each !== file);
      showFiles();
    };
    for (const file of draft.files) if (!roles.includes(file.role)) file.role = "file";
    const inputs = draft.files.filter(({ role }) => role === "file");
    if (roles.includes("other") && inputs.length === 2 && !draft.files.some(({ role }) => role === "other")) inputs[1].role = "other";
    list.replaceChildren(...draft.files.map((file) => file.card(roles, remove(file), draft.files.some(({ role }) => role === "topology"))));
    list.hidden = !draft.files.length;
  }

  function showKind(name = draft.kind) {
    const focused = tabs.contains(document.activeElement);
    draft.kind = name;
    const kind = current();
    const fields = (names) => el("div", { class: "fields" }, names.map((each) => field(each, kind.properties[each])));
    const rest = kind.options.filter((each) => !kind.primary.includes(each));
    tabs.replaceChildren(
      el("div", { class: "row", role: "group", "aria-label": "Kind of job" },
        all.map((each) => el("button", { type: "button", "aria-pressed": String(each === kind), onclick: () => showKind(each.name) }, each.label))),
      el("p", { class: "muted" }, prose(kind.description)));
    options.replaceChildren(fields(kind.primary), el("details", { open: rest.some((each) => draft.options[each]) }, el("summary", {}, "More options"), fields(rest)));
    if (focused) tabs.querySelector('[aria-pressed="true"]').focus();
    showFiles();
  }

  async function add(files) {
    const fresh = [...files].map((file) => Object.assign(new InputFile(file.name, file.size), { file }));
    draft.files.push(...fresh);
    showFiles();
    await Promise.all(fresh.map((each) => each.send(each.file, showFiles)));
    guessRoles(draft.files, fresh);
    const clusterable = draft.files.some((file) => ["matrix", "poses"].includes(file.reading?.content));
    if (clusterable && draft.kind === "entropy") showKind("cluster");
    else showFiles();
  }

  async function load(example) {
    for (const file of draft.files) file.discard();
    Object.assign(draft, { files: [], options: { ...example.options } });
    showKind(example.kind);
    await add(await Promise.all(example.files.map(async (name) => new File([await (await request(`examples/${name}`)).blob()], name))));
  }

  let adding = Promise.resolve();
  const track = (work) => (adding = Promise.allSettled([adding, work]), work);
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: () => { track(add(picker.files)); picker.value = ""; } });
  const hover = (over) => (event) => {
    event.preventDefault();
    drop.classList.toggle("over", over);
    if (event.type === "drop") track(add(event.dataTransfer.files));
  };
  const drop = el("div", { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    el("p", {}, "Drop angle tables, RMSD matrices, trajectories or docking poses here"),
    el("button", { type: "button", onclick: () => picker.click() }, "Choose files"),
    el("p", { class: "muted small" }, `As your tools write them, compressed or not, up to ${size(info.limits.max_upload_size)} each`),
    picker);
  const run = action("Run", async () => { await adding; await submit(current()); }, { class: "primary" });
  const { buttons, shown } = copiers(() => describe(current()));
  const onkeydown = (event) => event.key === "Enter" && event.target.matches(".field input") && run.click();

  view.replaceChildren(
    el("h1", {}, "New job"),
    el("section", { class: "card" }, el("h2", {}, "Files"), drop,
      el("div", { class: "row small" }, el("span", { class: "muted" }, "Or try an example:"), EXAMPLES.map((example) => action(example.label, () => track(load(example))))),
      list),
    el("section", { class: "card", onkeydown }, el("h2", {}, "What to compute"), tabs, options, el("div", { class: "row" }, run, buttons), shown));
  showKind();
}
