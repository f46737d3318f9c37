// Draws the group, its nodes and their actors.

import { byId, el, muted, pill, show, table } from "./dom.js";
import { bytes, clock, count, large, plural, words } from "./format.js";

export function showNodes({ group, nodes }) {
  show(byId("group"), Object.entries(group ?? {}).filter(([, n]) => n.wanted + n.alive + n.dead > 0).map(([role, n]) =>
    el("span", { class: "pill", "data-tone": n.dead ? "bad" : n.alive < n.wanted ? "warn" : undefined },
      `${role}: ${n.alive} alive, ${n.wanted} wanted, ${n.dead} dead`)));

  const number = (heading, field, format = large) => [heading, (node) => format(node[field]), "number"];
  show(byId("nodes"), table(nodes, (node) => node.id, [
    ["Node", (node) => [el("strong", { title: node.id }, node.name), node.leader && [" ", pill("leader")]].flat(), "grow"],
    ["Role", (node) => words(node.role)],
    ["Health", (node) => pill(node.health)],
    ["Heartbeat", (node) => (node.last_heartbeat ? clock(node.last_heartbeat) : "none")],
    number("Partitions", "partitions"),
    ...(group ? [number("Follows", "follows")] : []),
    number("Successes", "successes"),
    number("Failures", "failures"),
    ...(group ? [number("Lag", "replication_lag_bytes", bytes), number("Outbox", "outbox")] : []),
  ]));

  const reporting = nodes.filter((node) => node.actors?.length);
  show(byId("actors"), reporting.length ? reporting.map(tree) : muted("No node reports its actors."));
}

function tree(node, index) {
  // A space sorts before any name, which keeps children under their parent.
  const order = (actor) => actor.path.replaceAll("/", " ");
  const actors = node.actors.toSorted((a, b) => order(a).localeCompare(order(b), "en", { numeric: true }));
  const restarts = actors.reduce((n, actor) => n + actor.restarts, 0);
  const name = ({ path }) => {
    const steps = path.split("/");
    return [...steps.slice(1).map(() => el("span", { class: "branch" })), steps.at(-1)];
  };
  return el("details", { "data-key": node.id, open: index < 3 ? "" : undefined },
    el("summary", {}, el("strong", {}, node.name), " ", el("span", { class: "muted" }, `${plural(actors.length, "actor")}, ${plural(restarts, "restart")}`)),
    table(actors, (actor) => actor.path, [
      ["Actor", name, "grow"],
      ["Mailbox", (actor) => count(actor.mailbox_depth), "number"],
      ["Restarts", (actor) => (actor.restarts ? el("span", { class: "pill", "data-tone": "warn" }, count(actor.restarts)) : "0"), "number"],
    ]));
}
