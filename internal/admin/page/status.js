// Draws a status: the totals, the breakdowns, the hosts and the long requests.

import { byId, el, link, muted, sentence, show, svg, table } from "./dom.js";
import { showFailures } from "./failures.js";
import { bytes, count, duration, large, plural, rate, words } from "./format.js";
import { hostButton } from "./host.js";
import { showNodes } from "./nodes.js";
import { showRules } from "./rules.js";

const limiters = {
  idle: "Nothing is due",
  politeness: "Limited by politeness: hosts are waiting out their delays",
  slots: "Limited by slots: raise workers.slots",
  rendering: "Limited by rendering: pages wait for a tab (render.tabs)",
  processor: "Limited by the processor",
  disk: "Limited by the disk",
  peer: "Limited by a slow peer",
  outage: "Requests fail on our side; their URLs stay queued",
};

const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);

export function showStatus(status) {
  show(byId("limiter"), status.state === "running" && !status.trouble && (limiters[status.limited_by] ?? status.limited_by));
  // The first note explains the trouble, if there is any.
  show(byId("notes"), (status.notes ?? []).map((note, i) => el("p", { class: status.trouble && i === 0 ? "notice bad" : "notice" }, sentence(note))));
  showTotals(status);
  showBreakdowns(status);
  showHosts(status);
  showDownloads(status.downloads);
  showRules(status);
  showFailures(status);
  showNodes(status);
}

function showTotals(s) {
  const errors = s.outcomes.client_error + s.outcomes.server_error + s.outcomes.no_answer;
  const toRevisit = s.last_revisit.left;
  const waiting = toRevisit ? `${count(toRevisit)} to revisit` : s.revisits && s.state !== "finished" && plural(s.revisits, "revisit");
  const left = s.seconds_left && `about ${duration(Math.ceil(s.seconds_left) * 1000)} left`;
  show(byId("totals"), [
    ["Rate", rate(["finished", "stopped"].includes(s.state) ? 0 : s.pages_per_second), "pages a second"],
    ["Done", large(s.done), s.repeat_visits ? `visits to ${plural(s.done - s.repeat_visits, "URL")}` : plural(sum(s.hosts), "host")],
    ["Queued", large(s.queued), [left, waiting].filter(Boolean).join(", ") || "URLs"],
    ["In flight", large(s.in_flight), `${large(s.retries)} retried so far`],
    ...(s.rendering ? [["Rendered", large(s.rendering.pages), `${large(s.rendering.waiting + s.rendering.open)} to go, ${large(s.rendering.incomplete)} incomplete`]] : []),
    ["Failed", large(errors), `${rate((100 * errors) / (s.done || 1))}% of done`],
    ["Downloaded", bytes(s.bytes), `${bytes(Math.round(s.bytes / (s.done || 1)))} a page`],
  ].map(([name, value, note]) => el("div", { class: "card" }, el("dt", {}, name), el("dd", { class: "figure" }, value), el("dd", {}, note))));
}

// breakdown draws the counts that are not zero. Its parts are {field: [label, tone]}.
function breakdown(id, counts, none, parts) {
  const total = sum(counts);
  const rows = Object.keys({ ...parts, ...counts }).filter((field) => counts[field])
    .map((field) => ({ n: counts[field], label: parts[field]?.[0] ?? words(field), tone: parts[field]?.[1] }));
  let before = 0;
  const slice = ({ n, tone }) => {
    const x = before;
    before += (100 * n) / total;
    return svg("rect", { x: `${x}%`, width: `${before - x}%`, height: "100%", "data-tone": tone });
  };
  show(byId(id), total === 0 ? muted(none) : [
    svg("svg", { class: "shares", "aria-hidden": true }, rows.map(slice)),
    el("dl", { class: "facts legend" }, rows.map(({ n, label, tone }) =>
      el("div", { "data-tone": tone }, el("dt", {}, label), el("dd", {}, count(n))))),
  ]);
}

function showBreakdowns(s) {
  breakdown("outcomes", s.outcomes, "No outcome yet.", {
    success: ["Success (2xx)", "good"],
    redirect: ["Redirect (3xx)", "info"],
    client_error: ["Client error (4xx)", "warn"],
    server_error: ["Server error (5xx)", "bad"],
    no_answer: ["No answer"],
  });
  breakdown("skipped", s.skipped, "Nothing was skipped.", {
    robots: ["Forbidden by robots.txt", "info"],
    scope: ["Out of scope"],
    pattern: ["Kept out by a pattern", "teal"],
    dequeued: ["Queued, then kept out by a rule", "teal"],
    depth: ["Too deep", "good"],
    nofollow: ["Pages marked nofollow", "bad"],
    url_length: ["URL too long", "warn"],
    segment_repeats: ["Path repeats itself", "warn"],
    query_variants: ["Too many queries", "warn"],
    subdomains: ["Too many subdomains", "warn"],
    actions: ["Would log out or add to a cart", "warn"],
    pipeline: ["Skipped by the program", "teal"],
  });
  breakdown("hosts", s.hosts, "No host yet.", {
    fetching: ["Fetching", "good"],
    ready: ["Ready for a request", "teal"],
    waiting: ["Waiting out a delay", "info"],
    parked: ["Parked: no answer", "warn"],
    blocked: ["Blocked", "bad"],
    spent: ["Budget spent"],
    idle: ["Idle"],
  });
  byId("revisit-card").hidden = sum(s.last_revisit) === 0;
  breakdown("revisit", s.last_revisit, "", {
    new: ["New", "good"],
    changed: ["Changed", "info"],
    unchanged: ["Unchanged", "teal"],
    gone: ["Gone", "warn"],
    not_compared: ["Not compared"],
    failed: ["Failed", "bad"],
    left: ["Not visited yet"],
  });
  byId("tasks-card").hidden = sum(s.tasks) === 0;
  breakdown("tasks", s.tasks, "", {
    done: ["Done", "good"],
    processing: ["Processing", "info"],
    queued: ["Queued"],
    error: ["Failed", "bad"],
  });
}

function showHosts(s) {
  const lastError = (host) => host.last_error && (host.failures_in_a_row ? host.last_error : `last error was ${host.last_error}`);
  const stopped = (host) => ["blocked", "parked", "spent"].includes(host.state) && host.state;
  const list = (id, hosts, none, note, ...columns) => {
    const name = (host) => [hostButton(host), el("small", {}, [stopped(host), note(host)].filter(Boolean).join(": "))];
    show(byId(id), table(hosts, (host) => host.name, [["Host", name, "grow"], ...columns]), !hosts.length && muted(none));
  };
  const counted = (heading, field) => [heading, (host) => large(host[field] ?? 0), "number"];
  const timed = (heading, field) => [heading, (host) => duration(host[field]), "number"];
  list("busiest", s.busiest_hosts, "No host has work.", () => "", counted("Queued", "queued"), counted("Pages", "pages"));
  list("slowest", s.slowest_hosts, "No host is timed.", () => "", timed("Answer", "latency_ms"), timed("Delay", "delay_ms"));
  list("failing", s.failing_hosts, "No host has errors.", lastError, counted("In a row", "failures_in_a_row"), counted("URLs", "errors"));
}

function showDownloads(downloads = []) {
  byId("downloads-card").hidden = !downloads.length;
  show(byId("downloads"), table(downloads, (d) => d.url, [
    ["URL", (d) => link(d.url), "grow"],
    ["Received", (d) => (d.bytes ? bytes(d.bytes) : "no answer yet"), "number"],
    ["Open for", (d) => duration(Math.round(d.seconds) * 1000), "number"],
  ]));
}
