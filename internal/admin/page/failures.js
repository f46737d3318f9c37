// The failed URLs: the latest from the status, or all of them a page at a time.

import { change, on, onButton } from "./actions.js";
import { call } from "./api.js";
import { byId, el, link, muted, show, table } from "./dom.js";
import { clock, count, plural, words } from "./format.js";

const pageSize = 25;

let latest = []; // from the status
let total = 0;
let live = false;
// list is null while the latest are shown. Otherwise it has the filter, the cursor of
// each page so far, and the last of those pages with the cursor that follows it.
let list = null;
let version = 0;

export function connectFailures() {
  const act = (id, type, action) => on(id, type, "failures-answer", action);
  act("failures-filter", "submit", () => load(typedFilter(), [""]));
  act("failures-next", "click", () => load(list.filter, [...list.cursors, list.next]));
  act("failures-back", "click", () => load(list.filter, list.cursors.slice(0, -1)));
  act("failures-latest", "click", () => {
    list = null;
    version++;
    byId("failures-filter").reset();
    draw();
  });
  act("failures-retry", "click", () => retry(list?.filter ?? {}));
  onButton("errors", "failures-answer", ({ url, task }) => retry({ url, task }));
  call("GET", "openapi.json").then(({ components }) => {
    const kinds = components.schemas.ErrorKind.enum.filter((kind) => !["robots", "skipped"].includes(kind));
    show(byId("failure-kinds"), ["4xx", "404", "5xx", "503", ...kinds].map((value) => el("option", { value })));
  }, () => {}); // the field works without suggestions
}

export function showFailures(status) {
  [latest, total] = [status.recent_errors, status.failed_urls];
  draw();
}

// offerFailures says whether the crawl answers, so that URLs can be listed and retried.
export function offerFailures(answers) {
  live = answers;
  draw();
}

const typedFilter = () => ({ host: byId("failures-host").value.trim(), kind: byId("failures-kind").value.trim() });

async function load(filter, cursors) {
  const mine = ++version;
  const failures = [];
  let next = cursors.at(-1);
  do { // a search of a large crawl answers before the page is full
    const page = await call("GET", `failures?${new URLSearchParams({ ...filter, after: next, limit: pageSize - failures.length })}`);
    if (mine !== version) return;
    failures.push(...page.failures);
    next = page.next;
  } while (next && failures.length < pageSize);
  list = { filter, cursors, failures, next };
  draw();
}

async function retry(filter) {
  const { queued } = await change("POST", "failures/retry", filter);
  if (list) await load(list.filter, filter.url ? list.cursors : [""]);
  if (queued) return `Queued ${plural(queued, "URL")} again.`;
  return filter.task ? "Nothing was queued: that task may not be repeated." : "Nothing was queued.";
}

function draw() {
  const failures = list?.failures ?? latest;
  const filtered = Boolean(list?.filter.host || list?.filter.kind);
  const verdict = (o) => el("span", { class: "pill", "data-tone": o.status >= 400 && o.status < 500 ? "warn" : "bad" },
    [o.status, o.error_kind && words(o.error_kind)].filter(Boolean).join(", "));
  const page = (o) => [link(o.url), o.title && el("small", { class: "title" }, o.title), o.error && el("small", {}, o.error)];
  const again = (o) => live && el("button", { type: "button", class: "name", "data-url": o.url, "data-task": o.task }, "Retry");
  let none = "No URL has failed.";
  if (filtered) none = "No failure matches.";
  else if (total && !list) none = "No failure is recent.";
  show(byId("errors"), table(failures, (o) => `${o.fetched_at} ${o.url} ${o.task}`, [
    ["Time", (o) => clock(o.fetched_at), "muted"],
    ["Result", verdict],
    ["Page", page, "grow"],
    ["Linked from", (o) => o.parent && link(o.parent), "long"],
    ["", again, "action"],
  ]), !failures.length && muted(none));

  const first = list ? (list.cursors.length - 1) * pageSize : 0;
  let range = total > latest.length ? `the latest ${count(latest.length)} of ${count(total)}` : "";
  if (list) range = failures.length ? `${count(first + 1)} to ${count(first + failures.length)}${list.next ? ", and more" : ""}` : "";
  show(byId("failures-range"), range);
  show(byId("failures-retry"), filtered ? "Retry all that match" : "Retry all");
  byId("failures-retry").disabled = !live || !(failures.length || (total && !filtered));
  byId("failures-pages").hidden = !list;
  byId("failures-back").disabled = !live || !(list?.cursors.length > 1);
  byId("failures-next").disabled = !live || !list?.next;
}
