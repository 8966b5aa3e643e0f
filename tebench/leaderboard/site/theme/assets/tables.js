// Sorting, filtering and the β slider. Every table is complete without them.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function reorder(table, compare) {
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
}

function sortKey(cell) {
  const text = cell.dataset.value ?? cell.textContent.trim();
  if (text === "–") return null;
  return cell.matches(".number, [data-value]") ? parseFloat(text.replaceAll(",", "")) : text;
}

function sortBy(table, heading, descending) {
  all("th[aria-sort]", table).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  reorder(table, (...rows) => {
    const [a, b] = rows.map((row) => sortKey(row.cells[heading.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "number" ? a - b : a.localeCompare(b)) * (descending ? -1 : 1);
  });
}

for (const table of all("table.data")) {
  for (const heading of all("thead th:not(.plot)", table)) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    // The first click puts the best on top.
    const higherIsBetter = heading.matches(".number:not(.lower-is-better)");
    button.addEventListener("click", () => {
      const current = heading.getAttribute("aria-sort");
      sortBy(table, heading, current ? current === "ascending" : higherIsBetter);
    });
  }
}

function filter(form) {
  const { text, mode, reproduced } = form.elements;
  let shown = 0;
  for (const method of all("table.data .method")) {
    const matches =
      method.textContent.toLowerCase().includes(text.value.trim().toLowerCase()) &&
      ["", method.dataset.mode].includes(mode.value) &&
      (!reproduced.checked || "reproduced" in method.dataset);
    method.closest("tr").hidden = !matches;
    shown += matches;
  }
  form.querySelector(".nothing").hidden = shown > 0;
}

function rerank(form, table) {
  const at = form.elements.beta.valueAsNumber;
  const beta = JSON.parse(table.dataset.betas)[at];
  all(".beta").forEach((label) => (label.textContent = beta));
  form.elements.beta.setAttribute("aria-valuetext", beta);
  const standings = new Map(all("tbody tr", table).map((row) => [row, JSON.parse(row.dataset.standings)[at]]));
  for (const [row, standing] of standings) {
    for (const label of all("[data-shows]", row)) label.textContent = standing[label.dataset.shows];
    for (const end of ["low", "mean", "high"]) row.style.setProperty(`--${end}`, standing[end]);
  }
  table.style.setProperty("--from", Math.min(...[...standings.values()].map(({ low }) => low)));
  table.style.setProperty("--to", Math.max(...[...standings.values()].map(({ high }) => high)));
  all("th[aria-sort]", table).forEach((heading) => heading.removeAttribute("aria-sort"));
  reorder(table, (a, b) => standings.get(a).place - standings.get(b).place);
}

for (const form of all("form.controls")) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) =>
    target.name === "beta" ? rerank(form, document.querySelector("table.ranking")) : filter(form),
  );
}
