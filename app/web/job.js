// One job: waiting for it, and then its result.

import { download, get, kinds, request } from "./api.js";
import { draw, el } from "./display.js";
import { action, alert, badge, copiers, moment, pause } from "./widgets.js";

let plotly;

/** It is large, so it is fetched while the first job runs. */
const loadPlotly = () =>
  (plotly ??= new Promise((onload, reject) => {
    const onerror = () => {
      plotly = null;
      reject(new Error("The figures could not be loaded."));
    };
    document.head.append(el("script", { src: "plotly.js", onload, onerror }));
  }));

async function follow(job, body, signal) {
  const [words, bar] = [el("p", { role: "status" }), el("progress", { "aria-label": "Progress" })];
  const cancel = action("Cancel", () => request(`v1/jobs/${job.id}/cancel`, { method: "POST" }));
  body.replaceChildren(el("section", { class: "card" }, words, bar, el("div", {}, cancel)));
  for (let delay = 0.05; ["queued", "running"].includes(job.status) && !signal.aborted; delay = Math.min(1.5 * delay, 0.5)) {
    const ahead = job.queue_position;
    words.textContent = ahead === null ? `Running: ${Math.floor(100 * job.progress)}%` : ahead ? `Waiting behind ${ahead} other jobs` : "Waiting for a worker";
    ahead === null ? (bar.value = job.progress) : bar.removeAttribute("value");
    await pause(delay);
    try {
      job = await get(`v1/jobs/${job.id}`);
    } catch (error) {
      if (error.status && error.status < 500) throw error;
      words.textContent = `${error.message} The job is safe.`;
      await pause(2);
    }
  }
  return job;
}

export async function jobView(view, id, partition, signal) {
  loadPlotly().catch(() => {});
  let job = await get(`v1/jobs/${id}`);
  const kind = (await kinds()).find(({ name }) => name === job.kind);
  const names = job.inputs.map(({ name }) => name);
  const [body, status] = [el("div", { class: "stack" }), el("span")];
  const remove = action("Delete", async () => {
    if (!confirm("Delete this job, with its result and files?")) return;
    await request(`v1/jobs/${id}`, { method: "DELETE" });
    location.hash = "#/jobs";
  });
  document.title = `${names[0]} · ${kind.label} · Conformetry`;
  view.replaceChildren(
    el("div", { class: "row apart" },
      el("div", {}, el("h1", {}, kind.summary), el("p", { class: "muted", style: "margin: 0" }, `${names.slice(0, 6).join(", ")}${names.length > 6 ? "…" : ""} · ${moment(job.created_at)}`)),
      el("div", { class: "row" }, status, remove)),
    body);

  job = await follow(job, body, signal);
  if (signal.aborted) return;
  if (job.status !== "succeeded") {
    status.append(badge(job.status));
    const back = el("div", {}, el("a", { class: "button", href: "#/" }, "Back to the form"));
    return body.replaceChildren(el("section", { class: "card" }, job.error ? alert(job.error.detail) : el("p", {}, "This job was cancelled."), back));
  }

  // A temperature is null unless it was stated, and a stated one matters even at its default.
  const changed = Object.entries(job.options).filter(([name, value]) => value !== null && (name === "temperature" || value !== kind.properties[name]?.default));
  const { buttons, shown } = copiers(() => ({ kind, files: job.inputs, options: Object.fromEntries(changed) }));
  const actions = el("section", { class: "card small", "aria-label": "Downloads" }, el("div", { class: "row" }), shown);
  async function show(number) {
    const [display] = await Promise.all([get(`v1/jobs/${id}/display${/^\d+$/.test(number) ? `?partition=${number}` : ""}`), loadPlotly()]);
    // A sweep has files for each partition, whose names end in its d_max.
    const limit = parseFloat(display.partitions[display.partition]);
    const files = job.files.filter((name) => Number(name.match(/_([\d.e+-]+)\.\w+$/)?.[1] ?? limit) === limit || Number.isNaN(limit));
    actions.firstChild.replaceChildren(
      el("span", { class: "muted" }, "Download"),
      ...files.map((name) => action(name, () => download(`v1/jobs/${id}/files/${name}`, name))),
      action("result.json", () => download(`v1/jobs/${id}/result`, "result.json")),
      el("span", { style: "flex: 1" }),
      ...buttons);
    if (!signal.aborted) await draw(body, display, pick, actions);
  }
  function pick(number) {
    history.replaceState(null, "", `#/jobs/${id}/${number}`);
    show(number).catch((error) => body.prepend(alert(error.message)));
  }
  await show(partition);
}
