// Asks for the status every second while the page is visible, and waits for the run's end.

import { changed } from "./actions.js";
import { call } from "./api.js";
import { chart } from "./chart.js";
import { connectControls, offerControls } from "./controls.js";
import { byId, el, pill, sentence, show } from "./dom.js";
import { connectFailures, offerFailures } from "./failures.js";
import { clock, count, rate } from "./format.js";
import { connectHost, refreshHost } from "./host.js";
import { connectRules } from "./rules.js";
import { showStatus } from "./status.js";

const charts = [chart("rate", "pages_per_second", rate), chart("queue", "queued", count)];
const maxLive = 300;
const troubles = {
  link_broken: "a link is broken",
  no_majority: "no majority",
  partitions_lost: "partitions lost",
  outage: "cannot fetch",
  uploads_failing: "uploads are held up",
  output_missing: "output is missing",
  node_down: "a node is down",
  hosts_failing: "failing",
  login_failed: "login failed",
  hosts_blocked: "blocked",
  slots_full: "slots are full",
};

let past = []; // the server's coarse samples
let pastAt = 0;
let live = []; // this page's own
let seen; // the state and time of the last answer
let ended; // how the run ended, until a new one answers
let waiting; // the call that the end of the run answers, while it is open
let timer;
let round = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  try {
    const [status] = await Promise.all([call("GET", "status"), loadPast(), refreshHost()]);
    if (mine !== round) return;
    ended = null;
    waiting ??= awaitEnd().finally(() => (waiting = null));
    seen = { state: status.state, at: Date.now() };
    showState(status.state, { trouble: status.trouble, live: true });
    showStatus(status);
    plot(status);
  } catch (error) {
    if (!error.status) await Promise.race([waiting, new Promise((resolve) => setTimeout(resolve, 500))]); // the end may be on its way
    if (mine !== round) return;
    if (!ended) showState("unreachable", { banner: absence(error), bad: true });
  }
  if (!document.hidden) timer = setTimeout(refresh, 1000);
}

// awaitEnd keeps a call open, since a process that has ended cannot be asked why.
async function awaitEnd() {
  let end;
  try {
    do end = await call("GET", "end", undefined, 600e3);
    while (!end.ended);
  } catch {
    return; // the next status starts another
  }
  ended = end;
  round++; // a status that is still on its way is older than this one
  clearTimeout(timer);
  timer = setTimeout(refresh, 3000); // the crawl may be run again
  if (end.status) {
    seen = { state: end.status.state, at: Date.now() };
    showStatus(end.status);
    plot(end.status);
  }
  showState(end.result, { banner: `The run ended at ${clock(Date.now())}: ${end.reason}`, bad: end.result === "failed", final: Boolean(end.status) });
}

async function loadPast() {
  if (Date.now() - pastAt < 60e3) return;
  past = (await call("GET", "history")).map((sample) => ({ ...sample, at: Date.parse(sample.at) }));
  pastAt = Date.now();
}

function plot({ pages_per_second, queued }) {
  // After a gap, as in a hidden tab, the server's samples tell more than a straight line.
  if (seen.at - live.at(-1)?.at > 60e3) live = [];
  live = [...live.slice(-maxLive), { at: seen.at, pages_per_second, queued }];
  const samples = [...past.filter((sample) => sample.at < live[0].at), ...live];
  for (const draw of charts) draw(samples);
}

function absence(error) {
  if (error.status === 401) return "The token is not accepted. Reload the page to enter it again.";
  let cause = "The crawl does not answer, and did not say that it ended.";
  if (error.status) cause = `The crawl gives no status: ${error.message}.`;
  return `${cause} ${seen ? `These figures are from ${clock(seen.at)}. ` : ""}This page keeps trying.`;
}

// showState dims the figures unless they are live or final.
function showState(state, { trouble, live = false, final = false, banner = "", bad = false }) {
  const label = troubles[trouble] ?? trouble;
  document.title = `Troupe: ${label ?? state}`;
  document.body.classList.toggle("gone", !live && !final);
  show(byId("state"), trouble ? el("span", { class: "pill", "data-tone": "bad" }, `${state}: ${label}`) : pill(state));
  byId("gone").dataset.tone = bad ? "bad" : "info";
  show(byId("gone"), banner && sentence(banner));
  offerControls(state, live);
  offerFailures(live);
}

connectControls();
connectHost();
connectFailures();
connectRules();
document.addEventListener("visibilitychange", refresh);
document.addEventListener(changed, refresh);
refresh();
