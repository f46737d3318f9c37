"use strict";
// Sorting and filtering. The report is whole without them.

const collator = new Intl.Collator(undefined, { numeric: true });

function compareCells(a, b) {
  return Number(a.dataset.number ?? 0) - Number(b.dataset.number ?? 0) || collator.compare(a.textContent, b.textContent);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const column = header.cellIndex;
  const isNumber = "number" in body.rows[0].cells[column].dataset;
  const descending = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const rows = [...body.rows].sort((a, b) => (descending ? -1 : 1) * compareCells(a.cells[column], b.cells[column]));
  body.replaceChildren();
  for (const row of rows) body.append(row);
}

for (const header of document.querySelectorAll("th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}

const controls = document.querySelector("search");
const [words, onlyFaults] = controls.querySelectorAll("input");

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (element) => {
    const text = wanted.length ? element.textContent.toLowerCase() : "";
    return wanted.every((word) => text.includes(word));
  };
  let shown = 0;
  for (const section of document.querySelectorAll("section")) {
    const rows = [...section.querySelector("tbody").rows];
    for (const row of rows) {
      row.hidden = (onlyFaults.checked && !("fault" in row.dataset)) || !matches(row);
      // If the words name some of a row's pages, it lists only those.
      const places = [...row.querySelectorAll("li")];
      const narrowed = places.some(matches);
      for (const place of places) place.hidden = narrowed && !matches(place);
    }
    const left = rows.filter((row) => !row.hidden).length;
    section.hidden = left === 0;
    shown += left;
  }
  controls.querySelector("output").value = wanted.length || onlyFaults.checked ? `${shown} ${shown === 1 ? "row" : "rows"}` : "";
}

controls.addEventListener("input", filter);
controls.hidden = false;
