// The dialog that shows one host, and delays or blocks it.

import { change, on, toggle } from "./actions.js";
import { call } from "./api.js";
import { byId, el, pill, show } from "./dom.js";
import { clock, count, duration } from "./format.js";

// overruled says why a host's delay is longer than the one that was set for it.
const overruled = {
  crawl_delay: "its robots.txt asks for that Crawl-delay",
  latency: "politeness.latency_factor follows its slow answers",
};

let host; // the one in the dialog
let version = 0; // rises with each call, so that a late answer does not replace a newer one

const path = (name) => `hosts/${encodeURIComponent(name)}`;

export const hostButton = ({ name }) =>
  el("button", { type: "button", class: "name", "data-host": name, "aria-haspopup": "dialog", title: `Delay or block ${name}` }, name);

export function connectHost() {
  on("find", "submit", "find-answer", () => open(byId("find-name").value.trim()));
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset?.host) return;
    show(byId("refusal"));
    open(target.dataset.host).catch((error) => show(byId("refusal"), error.message));
  });
  on("host-form", "submit", "host-answer", () => setDelay(Math.round(byId("host-delay").valueAsNumber * 1000), "The delay is set"));
  on("host-reset", "click", "host-answer", () => setDelay(-1, "The delay is back to the configured one"));
  toggle("host-block", "host-answer", async () => {
    const blocked = host.state !== "blocked";
    take(await change("PATCH", path(host.name), { blocked }));
    return blocked ? "It is blocked." : "It is unblocked.";
  });
  byId("host-close").addEventListener("click", () => byId("host").close());
}

// refreshHost renews the figures of an open dialog. It leaves the delay's field to the user.
export async function refreshHost() {
  if (!byId("host").open) return;
  const mine = ++version;
  const latest = await call("GET", path(host.name)).catch(() => null); // the status reports a crawl that does not answer
  if (latest && mine === version) take(latest);
}

async function open(typed) {
  take(await call("GET", path(URL.parse(typed.includes("://") ? typed : `http://${typed}`)?.hostname || typed)));
  byId("host-delay").value = host.delay_ms / 1000;
  show(byId("host-answer"));
  byId("host").showModal();
}

async function setDelay(ms, done) {
  take(await change("PATCH", path(host.name), { delay_ms: ms }));
  if (host.delay_raised_by) return `The delay stays at ${duration(host.delay_ms)}, because ${overruled[host.delay_raised_by]}.`;
  byId("host-delay").value = host.delay_ms / 1000;
  return `${done}.`;
}

function take(latest) {
  host = latest;
  version++;
  show(byId("host-name"), host.name, " ", pill(host.state));
  show(byId("host-facts"), el("dl", { class: "facts" }, [
    ["Queued", count(host.queued)],
    ["Pages", count(host.pages)],
    ["Failed URLs", count(host.errors)],
    ["Failed tries in a row", host.failures_in_a_row && count(host.failures_in_a_row)],
    ["Answers in", duration(host.latency_ms)],
    ["Delay", [duration(host.delay_ms), host.delay_raised_by && el("small", {}, overruled[host.delay_raised_by])]],
    ["Next request", host.next_at && clock(host.next_at)],
    ["Node", host.node],
    ["Last error", host.last_error],
  ].filter(([, value]) => value).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)))));
  show(byId("host-block"), host.state === "blocked" ? "Unblock" : "Block");
}
