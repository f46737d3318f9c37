// The buttons at the top, and the forms that explain and add URLs.

import { change, on, toggle } from "./actions.js";
import { call } from "./api.js";
import { byId, el, link, pill, sentence, show } from "./dom.js";
import { clock, plural } from "./format.js";
import { hostButton } from "./host.js";

export function connectControls() {
  toggle("pause", "refusal", () => change("POST", byId("pause").value));
  byId("stop").addEventListener("click", () => byId("confirm").showModal());
  on("confirm-stop", "click", "refusal", () => change("POST", "stop"));
  byId("refusal-close").addEventListener("click", () => show(byId("refusal")));
  on("why", "submit", "why-answer", async () => explain(await call("GET", `why?url=${encodeURIComponent(byId("why-url").value.trim())}`)));
  on("add", "submit", "add-answer", addURLs);
}

// offerControls fits the controls to the crawl's state. live says that the crawl answers.
export function offerControls(state, live) {
  byId("pause").value = state === "paused" ? "resume" : "pause";
  show(byId("pause"), state === "paused" ? "Resume" : "Pause");
  for (const control of document.querySelectorAll("[data-live]")) control.disabled = !live;
  if (["stopping", "finished", "stopped"].includes(state)) byId("pause").disabled = byId("stop").disabled = true;
}

// urlsIn takes one URL from each line, or several where each starts with its scheme.
function urlsIn(text) {
  const lines = text.split("\n").map((line) => line.replace(/(^|\s)#.*/, "").trim()).filter(Boolean);
  const urls = lines.flatMap((line) => line.split(/[,;]?\s+(?=https?:\/\/)/i));
  const unclear = urls.find((url) => /\s/.test(url));
  if (unclear) throw new Error(`Nothing was added: "${unclear}" has a space. Put one URL on each line, with %20 for a space.`);
  return urls;
}

async function addURLs() {
  const typed = byId("add-urls").value;
  const { urls, known_urls: known } = await change("POST", "add", { urls: urlsIn(typed) });
  if (byId("add-urls").value === typed) byId("add-urls").value = "";
  const added = urls ? `Added ${plural(urls, "URL")}.` : "Nothing was added.";
  if (!known) return added;
  return `${added} The crawl already has ${known === 1 && !urls ? "that URL" : plural(known, urls ? "other URL" : "URL")}, and does not queue a URL twice.`;
}

function explain(why) {
  return [
    el("p", {}, pill(why.fate), " ", link(why.url)),
    el("p", {}, sentence(why.reason)),
    why.fetched_at && el("p", { class: "muted" }, `${why.status ? "Fetched" : "Failed"} at ${clock(why.fetched_at)}`, why.node && ` on ${why.node}`, "."),
    why.host && el("p", {}, "Its host is ", hostButton(why.host), " ", pill(why.host.state)),
    why.chain && el("p", { class: "muted" }, "The way from the seed:"),
    why.chain && el("ol", {}, why.chain.toReversed().map((url) => el("li", {}, link(url)))),
  ];
}
