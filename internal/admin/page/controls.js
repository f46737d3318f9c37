// The buttons, forms and dialogs.

import { call } from "./api.js";
import { byId, el, link, pill, show } from "./dom.js";
import { clock, count, duration, plural } from "./format.js";
import { hostButton } from "./status.js";

// connectControls calls refresh after each change, which shows its effect at once.
export function connectControls(refresh) {
  // on runs action for an event, and shows its answer or its error in the element answerId.
  const on = (id, type, answerId, action) => byId(id).addEventListener(type, async (event) => {
    if (type === "submit") event.preventDefault();
    try {
      show(byId(answerId), await action(event));
    } catch (error) {
      show(byId(answerId), el("span", { class: "failure" }, error.message));
    }
  });
  const change = async (method, path, body) => {
    const answer = await call(method, path, body);
    refresh();
    return answer;
  };

  on("pause", "click", "refusal", () => change("POST", byId("pause").value));
  byId("stop").addEventListener("click", () => byId("confirm").showModal());
  on("confirm-stop", "click", "refusal", () => change("POST", "stop"));
  on("why", "submit", "why-answer", async () => explain(await call("GET", `why?url=${encodeURIComponent(byId("why-url").value.trim())}`)));
  on("add", "submit", "add-answer", async () => {
    const typed = byId("add-urls").value;
    const urls = typed.split("\n").map((line) => line.trim()).filter((line) => line && !line.startsWith("#"));
    const added = await change("POST", "add", { urls });
    if (byId("add-urls").value === typed) byId("add-urls").value = "";
    return `Added ${plural(added.urls, "URL")}.`;
  });

  let host; // the one in the dialog
  const hostPath = (name) => `hosts/${encodeURIComponent(name)}`;
  const openHost = async (name) => {
    showHost((host = await call("GET", hostPath(name))));
    show(byId("host-answer"));
    byId("host").showModal();
  };
  const changeHost = async (body, done) => {
    showHost((host = await change("PATCH", hostPath(host.name), body)));
    return done;
  };
  on("find", "submit", "find-answer", () => {
    const typed = byId("find-name").value.trim();
    return openHost(URL.parse(typed.includes("://") ? typed : `http://${typed}`)?.hostname || typed);
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset?.host) return;
    show(byId("refusal"));
    openHost(target.dataset.host).catch((error) => show(byId("refusal"), error.message));
  });
  on("host-form", "submit", "host-answer", () => changeHost({ delay_ms: Math.round(byId("host-delay").valueAsNumber * 1000) }, "The delay is set."));
  on("host-reset", "click", "host-answer", () => changeHost({ delay_ms: -1 }, "The delay is back to the configured one."));
  on("host-block", "click", "host-answer", () => {
    const blocked = host.state !== "blocked";
    return changeHost({ blocked }, blocked ? "It is blocked." : "It is unblocked.");
  });
  byId("host-close").addEventListener("click", () => byId("host").close());
}

// offerControls fits the controls to the crawl's state.
export function offerControls(state) {
  byId("pause").value = state === "paused" ? "resume" : "pause";
  show(byId("pause"), state === "paused" ? "Resume" : "Pause");
  for (const button of document.querySelectorAll("[data-live]")) button.disabled = state === "unreachable";
  if (["stopping", "finished"].includes(state)) byId("pause").disabled = byId("stop").disabled = true;
}

function explain(why) {
  return [
    el("p", {}, pill(why.fate), " ", link(why.url)),
    el("p", {}, why.reason),
    why.fetched_at && el("p", { class: "muted" }, `Fetched at ${clock(why.fetched_at)}`, why.node && ` by ${why.node}`, "."),
    why.host && el("p", {}, "Its host is ", hostButton(why.host), " ", pill(why.host.state)),
    why.chain && el("p", { class: "muted" }, "The way from the seed:"),
    why.chain && el("ol", {}, why.chain.toReversed().map((url) => el("li", {}, link(url)))),
  ];
}

function showHost(host) {
  show(byId("host-name"), host.name, " ", pill(host.state));
  show(byId("host-facts"), el("dl", { class: "facts" }, [
    ["Queued", count(host.queued)],
    ["Pages", count(host.pages)],
    ["Errors", count(host.errors)],
    ["Answers in", duration(host.latency_ms)],
    ["Next request", host.next_at && clock(host.next_at)],
    ["Node", host.node],
    ["Last error", host.last_error],
  ].filter(([, value]) => value).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)))));
  byId("host-delay").value = host.delay_ms / 1000;
  show(byId("host-block"), host.state === "blocked" ? "Unblock" : "Block");
}
