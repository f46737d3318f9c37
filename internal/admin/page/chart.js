import { byId, el, show, svg } from "./dom.js";
import { clock, short } from "./format.js";

const width = 1000;
const height = 100;

// ceiling is a round number that halves well, and is no less than n.
function ceiling(n) {
  if (n <= 2) return 2;
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= n);
}

// chart returns a function that draws one field of the samples in the element id.
export function chart(id, field, format) {
  const root = byId(id);
  let samples = [];
  let pointer = null; // from 0 to 1 across the plot

  function draw() {
    if (!samples.length) return;
    const last = samples.at(-1);
    const start = Math.min(samples[0].at, last.at - 20e3);
    const peak = Math.max(...samples.map((s) => s[field]));
    const top = ceiling(peak);
    const x = (s) => (width * (s.at - start)) / (last.at - start);
    const y = (s) => height * (1 - s[field] / top);
    const line = samples.map((s) => `${x(s).toFixed(1)} ${y(s).toFixed(1)}`).join("L");
    const distance = (s) => Math.abs(x(s) - pointer * width);
    const marked = pointer === null ? last : samples.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    const label = `Now ${format(last[field])}, at most ${format(peak)} since ${clock(samples[0].at)}`;

    show(root,
      el("div", { class: "values", "aria-hidden": true }, [top, top / 2, 0].map((n) => el("span", {}, short(n)))),
      svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
        svg("path", { class: "grid", d: [0, height / 2, height].map((at) => `M0 ${at}H${width}`).join("") }),
        svg("path", { class: "area", d: `M${x(samples[0])} ${height}L${line}V${height}Z` }),
        svg("path", { class: "line", d: `M${line}` }),
        svg("path", { class: "dot", d: `M${x(marked)} ${y(marked)}h0` })),
      el("div", { class: "times", "aria-hidden": true },
        [start, (start + last.at) / 2, last.at].map((at) => el("span", {}, clock(at)))));
    show(byId(`${id}-reading`), pointer === null ? `peak ${format(peak)}` : `${format(marked[field])} at ${clock(marked.at)}`);
  }

  root.addEventListener("pointermove", (event) => {
    const plot = root.querySelector("svg")?.getBoundingClientRect();
    pointer = plot ? (event.clientX - plot.left) / plot.width : null;
    draw();
  });
  root.addEventListener("pointerleave", () => {
    pointer = null;
    draw();
  });
  return (latest) => {
    samples = latest;
    draw();
  };
}
