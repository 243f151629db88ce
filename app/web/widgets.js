// Small pieces that several views use.

import { el, prose } from "./display.js";

export const alert = (message) => el("p", { class: "alert", role: "alert" }, prose(message));
export const badge = (status) => el("span", { class: `badge ${status}` }, status);
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  return `${+(bytes / 1000 ** power).toPrecision(3)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

/** A button for something slow that can fail. */
export function action(label, work, attributes = {}) {
  const onclick = async () => {
    const home = button.closest(".card") ?? button.closest(".stack");
    home.querySelector(":scope > .alert.passing")?.remove();
    button.disabled = true;
    try {
      await work();
    } catch (error) {
      home.append(Object.assign(alert(error.message), { className: "alert passing" }));
    }
    button.disabled = false;
  };
  const button = el("button", { type: "button", onclick, ...attributes }, label);
  return button;
}

const shellQuoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const inPython = (value) => (typeof value === "boolean" ? (value ? "True" : "False") : JSON.stringify(value));

function asCurl({ kind, files, options }) {
  // curl reads ; and , in a file's name as syntax, and @ or < at the start of a value.
  const named = (name) => (/^[\w.+-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`);
  const parts = [
    ...files.map(({ role, name }) => `-F ${shellQuoted(`${role}=@${named(name)}`)}`),
    ...Object.entries(options).map(([name, value]) =>
      `--form-string ${shellQuoted(`${name}=${typeof value === "string" ? value : JSON.stringify(value)}`)}`),
  ];
  const start = 'curl -H "Authorization: Bearer $CONFORMETRY_TOKEN" -H "Prefer: wait=600"';
  return [start, ...parts, shellQuoted(new URL(kind.path, location).href)].join(" \\\n  ");
}

function asPython({ kind, files, options }) {
  const { file, other, ...roles } = Object.groupBy(files, ({ role }) => role);
  const names = (group = []) => inPython(group.length === 1 ? group[0].name : group.map(({ name }) => name));
  const first = kind.name === "compare" && !other ? (file ?? []).map((each) => names([each])) : [names(file), ...(other ? [names(other)] : [])];
  const rest = [
    ...Object.entries(roles).map(([role, group]) => `${role}=${names([...group, ...[options[role] ?? []].flat().map((name) => ({ name }))])}`),
    ...Object.entries(options).filter(([name]) => !(name in roles)).map(([name, value]) => `${name}=${inPython(value)}`),
  ];
  const client = `Client(${inPython(new URL(".", location).href)})`;
  return `from conformetry import Client\n\nresult = ${client}.${kind.name}(${[...first, ...rest].join(", ")})`;
}

/** Buttons that copy a request, and the place where its text is shown. */
export function copiers(describe) {
  const shown = el("pre", { hidden: true, tabindex: 0 });
  const buttons = Object.entries({ curl: asCurl, Python: asPython }).map(([name, write]) =>
    action(`Copy as ${name}`, async () => {
      shown.textContent = write(describe());
      shown.hidden = false;
      getSelection().selectAllChildren(shown);
      // Without https there is no clipboard, and the selected text must do.
      await navigator.clipboard?.writeText(shown.textContent).catch(() => {});
    }));
  return { buttons, shown };
}
