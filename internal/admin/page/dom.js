// Building and updating elements. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const muted = (text) => el("p", { class: "muted" }, text);

// sentence shows what the crawl wrote between backticks, such as a command, as code.
export const sentence = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", {}, part) : part));

export function link(url) {
  if (!/^https?:\/\//i.test(url)) return el("span", { class: "url" }, url);
  return el("a", { class: "url", href: url, target: "_blank", rel: "noreferrer" }, url);
}

// show makes parent hold children, by changing only what differs, so that focus,
// selection and open <details> survive. A data-key follows an item that moves.
export function show(parent, ...children) {
  patch(parent, el("div", {}, ...children));
}

function patch(parent, fresh) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const focused = (node) => node.contains(document.activeElement);
  const spare = [...parent.childNodes];
  const wanted = [...fresh.childNodes].map((node) => {
    const i = spare.findIndex((old) => identity(old) === identity(node));
    return i < 0 ? node : update(spare.splice(i, 1)[0], node);
  });
  for (const node of spare) {
    if (node.dataset?.key && focused(node)) {
      // An item that has left its list stays, dimmed, while the keyboard is on it.
      node.classList.add("stale");
      wanted.push(node);
    } else {
      node.remove();
    }
  }
  wanted.forEach((node, i) => {
    if (parent.childNodes[i] === node) return;
    if (!focused(node)) {
      parent.insertBefore(node, parent.childNodes[i] ?? null);
      return;
    }
    // Moving a node would blur it, so those before it move instead.
    while (parent.childNodes[i] !== node) parent.append(parent.childNodes[i]);
  });
}

function update(node, fresh) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.textContent !== fresh.textContent) node.textContent = fresh.textContent;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patch(node, fresh);
  return node;
}

// table takes columns of [heading, cell(item), class].
export function table(items, key, columns) {
  return el("table", {},
    el("thead", {}, el("tr", {}, columns.map(([heading, , kind]) => el("th", { scope: "col", class: kind }, heading)))),
    el("tbody", {}, items.map((item) => el("tr", { "data-key": key(item) },
      columns.map(([heading, cell, kind]) => el("td", { class: kind, "data-label": heading }, cell(item)))))));
}

export function pill(word) {
  const tones = {
    good: ["running", "healthy", "fetching"],
    warn: ["paused", "stopping", "late", "parked", "excluded", "stopped"],
    bad: ["dead", "blocked", "unreachable", "failed"],
    info: ["forming", "newborn", "queued", "finished", "ready", "leader"],
  };
  return el("span", { class: "pill", "data-tone": Object.keys(tones).find((tone) => tones[tone].includes(word)) }, word);
}
