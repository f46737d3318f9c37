// Asks for the status every second while the page is visible.

import { call } from "./api.js";
import { chart } from "./chart.js";
import { connectControls, offerControls } from "./controls.js";
import { byId, pill, show } from "./dom.js";
import { clock, count, rate } from "./format.js";
import { showStatus } from "./status.js";

const charts = [chart("rate", "pages_per_second", rate), chart("queue", "queued", count)];
const maxLive = 300;

let past = []; // the server's coarse samples
let pastAt = 0;
let live = []; // this page's own
let seen; // the state and time of the last answer
let timer;
let round = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  try {
    const [status] = await Promise.all([call("GET", "status"), loadPast()]);
    if (mine !== round) return;
    seen = { state: status.state, at: Date.now() };
    showState(status.state, "");
    showStatus(status);
    plot(status);
  } catch (error) {
    if (mine !== round) return;
    showState("unreachable", absence(error));
  }
  if (!document.hidden) timer = setTimeout(refresh, 1000);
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
  let cause = "The crawl is gone: it has ended, or cannot be reached.";
  if (error.status) cause = `The crawl gives no status: ${error.message}.`;
  else if (seen?.state === "finished") cause = "The crawl has finished.";
  else if (seen?.state === "stopping") cause = "The crawl has stopped.";
  return `${cause} ${seen ? `These figures are from ${clock(seen.at)}. ` : ""}This page keeps trying.`;
}

function showState(state, trouble) {
  document.title = `Troupe: ${state}`;
  document.body.classList.toggle("gone", Boolean(trouble));
  show(byId("state"), pill(state));
  show(byId("gone"), trouble);
  offerControls(state);
}

connectControls(refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
