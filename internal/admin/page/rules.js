// The operator's exclude rules, and where the links lead that the rules turned away.

import { change, on, onButton } from "./actions.js";
import { byId, el, link, muted, show, table } from "./dom.js";
import { count, plural } from "./format.js";

export function connectRules() {
  on("exclude", "submit", "exclude-answer", async () => {
    const pattern = byId("exclude-pattern").value.trim();
    const { urls } = await change("POST", "excludes", { pattern });
    byId("exclude-pattern").value = "";
    return `The pattern is added. It matched ${plural(urls, "queued URL")}.`;
  });
  onButton("excludes", "exclude-answer", async ({ pattern }) => {
    const { urls } = await change("DELETE", `excludes?${new URLSearchParams({ pattern })}`);
    return `The pattern is removed, and ${plural(urls, "URL")} came back.`;
  });
}

export function showRules({ excludes = [], turned_away: destinations = [] }) {
  show(byId("excludes"), table(excludes, (pattern) => pattern, [
    ["Pattern", (pattern) => el("code", {}, pattern), "grow"],
    ["", (pattern) => el("button", { type: "button", class: "name", "data-pattern": pattern }, "Undo"), "action"],
  ]));
  show(byId("turned-away"), table(destinations, (d) => d.prefix, [
    ["Host or folder", (d) => link(d.prefix), "grow"],
    ["Links", (d) => count(d.links), "number"],
  ]), destinations.length
    ? el("p", { class: "muted hint" }, "To crawl one that is out of scope, add it to ", el("code", {}, "crawl.extra_scope"), " and run again.")
    : muted("No link was skipped."));
}
