// Sorts tables, opens long ones, switches tabs, and names the parts of the theme that lack a name.
(() => {
  const STATUSES = ["pass", "review", "inconclusive", "fail", "unmeasured"];
  const NUMBER = /((?:(?<![\p{L}\p{N}])[-+])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?%?)/u;
  const toNumber = (text) => parseFloat(text.replaceAll(",", "")) / (text.endsWith("%") ? 100 : 1);

  // A cell as a list of words and numbers, such as its status and then its value. Null where it has no value.
  const sortKey = (cell) => {
    const status = cell.cellIndex && cell.querySelector(".rg-status");
    const text = cell.textContent.replace(status ? status.textContent : "", "").replaceAll("−", "-").trim();
    let parts = text.replace(/^[<>≤≥≈]\s*/, "").split(NUMBER);
    parts = parts.map((part, place) => (place % 2 ? toNumber(part) : part.trim()));
    if (!parts[0] && ["of", "/"].includes(parts[2]) && parts[3]) parts.splice(1, 2, parts[1] / parts[3], "");
    if (status) return [STATUSES.findIndex((name) => status.classList.contains(`rg-${name}`)), ...parts];
    const isNumeric = cell.style.textAlign === "right" && cell.cellIndex;
    if (!text || (cell.cellIndex && /^(undefined|not measured|[-–—]$)/.test(text))) return null;
    return isNumeric && parts.length > 1 && !parts[0] ? parts.slice(1) : parts;
  };

  const compare = (a, b, sign) => {
    if (!a || !b) return !a - !b;
    if (typeof a[0] !== typeof b[0]) return typeof a[0] === "number" ? -1 : 1;
    for (let place = 0; place < Math.min(a.length, b.length); place++) {
      const order = typeof a[place] === "number" ? a[place] - b[place] : a[place].localeCompare(b[place]);
      if (order) return sign * order;
    }
    return sign * (a.length - b.length);
  };

  const sortBy = (table, header) => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = table.tBodies[0];
    const keyed = [...body.rows].map((row) => [sortKey(row.cells[header.cellIndex]), row]);
    body.append(...keyed.sort(([a], [b]) => compare(a, b, sign)).map(([, row]) => row));
  };

  const newButton = (action) => {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.addEventListener("click", action);
    return button;
  };

  const prepareTable = (table) => {
    const count = table.tBodies[0]?.rows.length;
    if (!(count > 1) || !table.tHead || table.querySelector("th button")) return;
    for (const header of table.tHead.rows[0].cells) {
      if (!header.textContent.trim()) continue;
      const button = newButton(() => sortBy(table, header));
      button.append(...header.childNodes);
      header.append(button);
    }
    const pane = table.closest(".md-typeset__scrollwrap");
    if (!pane || getComputedStyle(pane).maxHeight === "none") return;
    const toggle = newButton(() => describe(pane.classList.toggle("rg-whole")));
    const describe = (isWhole) => (toggle.textContent = isWhole ? "Show fewer rows" : `Show all ${count} rows`);
    toggle.className = "rg-more";
    describe(false);
    pane.after(toggle);
  };

  // The theme's styles reach only the first 20 tabs of a set.
  const prepareTabs = (set) => {
    const [labels, blocks] = [".tabbed-labels > label", ".tabbed-content > *"].map((part) =>
      set.querySelectorAll(`:scope > ${part}`),
    );
    const show = () =>
      set.querySelectorAll(":scope > input").forEach((input, place) => {
        for (const part of [labels[place], blocks[place]]) part.classList.toggle("rg-chosen", input.checked);
        blocks[place].dataset.label = labels[place].textContent;
      });
    set.classList.add("rg-tabs");
    for (const event of ["change", "click"]) set.addEventListener(event, show);
    show();
  };

  const prepare = () => {
    document.querySelectorAll(".rg-page table").forEach(prepareTable);
    document.querySelectorAll(".rg-page .tabbed-set").forEach(prepareTabs);
    for (const scroller of document.querySelectorAll(".md-typeset__scrollwrap, .rg-page pre > code")) scroller.tabIndex = 0;
    document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
  };

  if (document.readyState === "complete") prepare();
  else addEventListener("load", prepare);
})();
