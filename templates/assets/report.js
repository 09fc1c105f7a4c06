// Sorts tables by a click on a header, and names the parts of the theme that screen readers find unnamed.
(() => {
  const sortKey = (cell) => {
    const text = cell.textContent.trim();
    // The value as a number, so that 2.5e-05 sorts before 0.5 and 1,200 after 900.
    const value = cell.style.textAlign === "right" ? parseFloat(text.replaceAll(",", "")) : NaN;
    return { text, value };
  };

  const compare = (a, b, sign) => {
    if (isNaN(a.value) !== isNaN(b.value)) return isNaN(a.value) ? 1 : -1;
    return sign * (isNaN(a.value) ? a.text.localeCompare(b.text, undefined, { numeric: true }) : a.value - b.value);
  };

  const sortBy = (table, header) => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = table.tBodies[0];
    const keyed = [...body.rows].map((row) => [sortKey(row.cells[header.cellIndex]), row]);
    body.append(...keyed.sort(([a], [b]) => compare(a, b, sign)).map(([, row]) => row));
  };

  const prepare = () => {
    for (const table of document.querySelectorAll(".rg-page table")) {
      if (table.tBodies[0].rows.length < 2 || table.querySelector("th button")) continue;
      for (const header of table.tHead.rows[0].cells) {
        if (!header.textContent.trim()) continue;
        const button = document.createElement("button");
        button.append(...header.childNodes);
        button.addEventListener("click", () => sortBy(table, header));
        header.append(button);
      }
    }
    for (const scroller of document.querySelectorAll(".md-typeset__scrollwrap, .rg-page pre > code")) scroller.tabIndex = 0;
    document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
  };

  if (document.readyState === "complete") prepare();
  else addEventListener("load", prepare);
})();
