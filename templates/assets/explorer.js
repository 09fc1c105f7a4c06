// The sample explorer. The address holds the whole view: every control changes it, and the page is drawn from it.
(() => {
  const FIRST_BYTES = 900_000; // Of data and pictures, until the reader does anything.
  const PAGE = 120;
  const MOST_BESIDE = 6;
  const MOST_CHOICES = 1000;
  const WITHHELD = 0;

  const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean)); // Strings become text, never markup.
    return element;
  };
  const remembered = (compute, known = new Map()) => (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  const unique = (values) => [...new Set(values)];
  const count = (n) => n.toLocaleString("en");
  const compare = new Intl.Collator("en", { numeric: true }).compare;
  const ascending = (a, b) => (typeof a === "number" ? a - b : compare(a, b));
  const partsOf = (cell) => [cell ?? []].flat();
  const textOf = (cell) => {
    if (typeof cell !== "number") return partsOf(cell).join(", ");
    return Math.abs(cell) >= 1000 ? count(Math.round(cell)) : String(Number(cell.toPrecision(4)));
  };
  const offer = (select, choices, value) => {
    select.replaceChildren(...choices.map(([choice, text]) => new Option(text ?? choice, choice)));
    select.value = value ?? "";
    return select;
  };

  const start = async (root, folder) => {
    const loaded = (element, file) =>
      new Promise((resolve, reject) => {
        element.addEventListener("load", () => resolve(element));
        element.addEventListener("error", () => reject(new Error(`${file} could not be loaded.`)));
        element.src = new URL(file, folder);
      });
    const dataOf = remembered(async (stem) => (await loaded(document.head.appendChild(make("script")), `${stem}.js`)).data);
    const imageOf = remembered((file) => loaded(new Image(), file));
    const part = (selector) => root.querySelector(selector);
    const [form, tiles, dialog, status, more] = ["form", ".rg-tiles", "dialog", "[role=status]", ".rg-extend"].map(part);
    const heading = make("h2", { id: "rg-sample-name" }); // In the Markdown, it would enter the table of contents.
    part(".rg-dialog-head").prepend(heading);
    const complain = (error) => (status.textContent = error.message);

    const { candidates, leader, is_sweep: isSweep } = await dataOf("samples");
    const view = new URLSearchParams(location.search);
    let hasPictures; // Without any, a sample's scores take its picture's place.
    let chosen = []; // The candidates on show, each with its samples.
    let groups = []; // In order: for each candidate on show, a sample or nothing.
    let turn = 0;
    let allowance = FIRST_BYTES;

    const setOf = remembered(async (candidate) => {
      const { names, keys, columns, layers } = await dataOf(candidate.stem);
      const set = { ...candidate, columns, layers };
      set.samples = names.map((name, index) => {
        const cells = new Map(columns.map((column) => [column.name, column.cells[index]]));
        const flags = columns.filter((column) => column.kind === "flag" && column.cells[index]).map((flag) => flag.name);
        const words = [name, ...flags, ...[...cells.values()].flat().filter((cell) => typeof cell === "string")];
        return { set, name, index, cells, flags, key: keys[index], words: words.join("\n").toLowerCase() };
      });
      set.byKey = new Map(set.samples.map((sample) => [sample.key, sample]));
      return set;
    });

    // Pictures. Each is cut from its strip when it comes into view.
    const strips = new Set();
    const waiting = new Map();
    const watcher = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) waiting.get(target)?.();
    });
    const pictureOf = (sample, layer, isLarge) => {
      const place = layer.places[sample.index];
      if (!place) return make("span", { className: "rg-no-picture" }, place === WITHHELD ? "Withheld" : "No picture");
      const [strip, top, width, height] = place;
      const canvas = make("canvas", { width, height, className: Math.max(width, height) <= 64 || isLarge ? "rg-sharp" : "" });
      const file = `${layer.stem}-${strip}.webp`;
      const paint = async () => {
        if (!strips.has(file) && !isLarge) {
          if (layer.bytes[strip] > allowance) return;
          allowance -= layer.bytes[strip];
        }
        strips.add(file);
        waiting.delete(canvas);
        canvas.getContext("2d").drawImage(await imageOf(file), 0, -top);
        if (!isLarge || !layer.large.includes(sample.index)) return;
        const large = await imageOf(`${layer.stem}-${sample.index}.jpg`);
        Object.assign(canvas, { width: large.width, height: large.height, className: "" });
        canvas.getContext("2d").drawImage(large, 0, 0);
      };
      waiting.set(canvas, () => paint().catch(complain));
      watcher.observe(canvas);
      return canvas;
    };
    const liftAllowance = () => {
      if (allowance === Infinity) return;
      allowance = Infinity;
      watcher.disconnect();
      for (const canvas of waiting.keys()) watcher.observe(canvas);
    };
    for (const event of ["scroll", "pointerdown", "keydown", "input"]) addEventListener(event, liftAllowance, { passive: true });

    // The large view.
    const overlayOf = ({ shapes, size: [width, height] }) => {
      const svg = (tag, attributes, ...children) => {
        const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
        for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
        element.append(...children);
        return element;
      };
      const drawn = shapes.map(({ kind, points, label, is_fault: isFault }) => {
        const [[x, y], [right, bottom] = []] = points;
        const corners = kind === "box" ? [x, y, right, y, right, bottom, x, bottom] : points;
        const mark = kind === "point" ? svg("circle", { cx: x, cy: y, r: width / 60 }) : svg(kind === "line" ? "polyline" : "polygon", { points: corners });
        const text = svg("text", { x: x + width / 100, y: y + width / 26, "font-size": width / 28 }, label);
        return svg("g", { class: isFault ? "rg-fault" : "" }, mark, text);
      });
      return svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, ...drawn);
    };
    const chipsOf = (sample) => sample.flags.map((flag) => make("span", { className: "rg-chip" }, flag));
    const largeOf = async (sample) => {
      const { set, index } = sample;
      const details = set.has_details ? (await dataOf(`${set.stem}-details`))[index] : { lines: [], shapes: [] };
      const figures = set.layers.filter((layer) => layer.places[index] !== null).map((layer) => {
        const overlay = !layer.caption && details.shapes.length > 0 && overlayOf(details);
        const frame = make("span", { className: "rg-frame", role: "img", ariaLabel: layer.caption ?? sample.name }, pictureOf(sample, layer, true), overlay);
        const toggle = overlay && make("label", {}, make("input", { type: "checkbox", checked: true }), " Overlay");
        const withheld = layer.places[index] === WITHHELD && "It may show a private picture, and the plan does not set show_sources.";
        return make("figure", {}, frame, make("figcaption", {}, layer.caption, toggle, withheld));
      });
      const cells = [...sample.cells].filter(([, cell]) => cell !== null && typeof cell !== "boolean");
      const lines = [...cells.map(([name, cell]) => [name, textOf(cell)]), ...details.lines];
      const list = make("dl", {}, ...lines.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
      const facts = make("div", {}, make("h3", {}, chosen.length > 1 ? `${set.name}: ${sample.name}` : set.name), ...chipsOf(sample), list);
      return make("section", {}, figures.length > 0 && make("div", { className: "rg-figures" }, ...figures), facts);
    };
    const isAskedFor = (sample) => sample?.name === view.get("sample");
    const drawLarge = async () => {
      const asked = [view.get("sample"), turn].join();
      const group = groups.find((own) => isAskedFor(own.find(Boolean))) ?? [chosen[0].samples.find(isAskedFor)];
      if (!group.some(Boolean)) return dialog.close();
      const sections = await Promise.all(group.filter(Boolean).map(largeOf));
      if (asked !== [view.get("sample"), turn].join()) return;
      heading.textContent = view.get("sample");
      part(".rg-large").replaceChildren(...sections);
      dialog.dataset.at = groups.indexOf(group);
      if (!dialog.open) dialog.showModal();
    };
    const withChanges = (changes) => {
      for (const [key, values] of Object.entries(changes)) {
        view.delete(key);
        for (const value of partsOf(values).filter(Boolean)) view.append(key, value);
      }
      return view;
    };
    const change = (changes, then = draw) => {
      const address = `?${withChanges(changes)}`;
      // A large view is a step in the history, so that Back closes it.
      if (changes.sample && !dialog.open) history.pushState("large", "", address);
      else history.replaceState(history.state, "", address);
      then().catch(complain);
    };
    const enlarge = (group) => group && change({ sample: group.find(Boolean).name }, drawLarge);

    // The grid.
    const promptOf = (group) => {
      const [prompt, ...others] = unique(group.filter(Boolean).map(({ cells }) => cells.get("prompt")));
      return hasPictures && group.length > 1 && others.length === 0 && prompt;
    };
    const tileOf = (sample, group) => {
      if (!sample) return make("span", { className: "rg-tile" });
      const { set, cells } = sample;
      const sort = view.get("sort");
      const shown = hasPictures ? [cells.has(sort) ? sort : set.columns.find(({ kind }) => kind === "text")?.name] : unique([sort, ...cells.keys()]);
      const values = shown.filter((name) => typeof (cells.get(name) ?? false) !== "boolean" && cells.get(name) !== promptOf(group)).slice(0, 4);
      const lines = values.map((name) => make("b", {}, `${hasPictures ? "" : `${name}: `}${textOf(cells.get(name))}`));
      const frame = hasPictures && make("span", { className: "rg-frame" }, pictureOf(sample, set.layers[0]));
      const caption = make("span", { className: "rg-name" }, make("span", {}, sample.name), ...lines);
      const title = [sample.name, ...lines.map((line) => line.textContent), ...sample.flags].join("\n");
      const tile = make("button", { type: "button", className: "rg-tile", tabIndex: -1, title }, frame, caption, ...chipsOf(sample));
      tile.addEventListener("click", () => enlarge(group));
      return tile;
    };
    const extend = () => {
      const next = groups.slice(tiles.children.length, tiles.children.length + PAGE);
      const captionOf = (group) => promptOf(group) && make("span", { className: "rg-prompt" }, promptOf(group));
      tiles.append(...next.map((group) => make("div", {}, ...group.map((sample) => tileOf(sample, group)), captionOf(group))));
      more.hidden = tiles.children.length === groups.length;
    };
    const filters = () => [...view].filter(([key]) => ["find", "flag"].includes(key) || key.startsWith("is."));
    const matches = (sample, [key, value]) => {
      if (key === "find") return value.toLowerCase().split(/\s+/).every((word) => sample.words.includes(word));
      if (key === "flag") return value === "*" ? sample.flags.length > 0 : sample.flags.includes(value);
      return partsOf(sample.cells.get(key.slice(3))).includes(value);
    };
    const arrange = () => {
      const [sort, sign, asked] = [view.get("sort"), view.get("order") === "ascending" ? 1 : -1, filters()];
      const valueOf = (sample) => (sort === "name" ? sample.name : sample.cells.get(sort)) ?? null;
      const byValue = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * ascending(a, b));
      const lists = chosen.map(({ samples }) => samples.filter((sample) => asked.every((filter) => matches(sample, filter))));
      if (sort) for (const list of lists) list.sort((a, b) => byValue(valueOf(a), valueOf(b)));
      const [first, ...others] = chosen;
      const shares = (set) => 2 * first.samples.filter(({ key }) => set.byKey.has(key)).length >= Math.min(first.held, set.held);
      const isAligned = others.every(shares);
      groups = isAligned
        ? unique(lists.flat().map(({ key }) => key)).map((key) => chosen.map((set) => set.byKey.get(key)))
        : Array.from({ length: Math.max(...lists.map((list) => list.length)) }, (_, at) => lists.map((list) => list[at]));
      const sum = (key) => chosen.reduce((total, set) => total + set[key], 0);
      const unheld = chosen.reduce((total, set) => total + (set.flagged[view.get("flag")] - set.flagged_held[view.get("flag")] || 0), 0);
      const pictureless = sum("held") - sum("shown") - sum("withheld");
      status.textContent = [
        asked.length > 0 ? `${count(lists.flat().length)} of ${count(sum("held"))} samples match.` : `${count(sum("held"))} samples.`,
        sum("total") > sum("held") && `${count(sum("total") - sum("held"))} more are left out${unheld ? `, ${count(unheld)} of them with this flag` : ""}.`,
        sum("withheld") && `Pictures withheld: ${count(sum("withheld"))}, since they may show private ones and the plan does not set show_sources.`,
        hasPictures && pictureless > 0 && `Without a picture: ${count(pictureless)}.`,
        others.length > 0 && (isAligned ? "Neighbours share a name, prompt or position." : "Neighbours are unrelated."),
      ].filter(Boolean).join(" ");
    };

    // The controls.
    const labelled = (text, name, choices, value) => make("label", {}, `${text} `, offer(make("select", { name }), choices, value));
    // A slider for each parameter that varies. Moving one keeps the others, as far as the sweep has such a candidate.
    const swept = candidates.filter(({ params }) => Object.keys(params).length > 0);
    const axisOf = (title, valueOf) => ({ title, valueOf, values: unique(swept.map(valueOf)).filter((value) => value !== undefined) });
    const varied = [
      ...unique(swept.flatMap(({ params }) => Object.keys(params))).map((key) => axisOf(key, ({ params }) => params[key])),
      axisOf("series", ({ series }) => series ?? undefined),
    ].filter(({ values }) => values.length > 1);
    for (const { values } of varied) values.sort((a, b) => (typeof a === typeof b ? ascending(a, b) : compare(typeof a, typeof b)));
    const byName = { title: "candidate", valueOf: ({ name }) => name, values: candidates.map(({ name }) => name) };
    const axes = varied.length > 0 ? varied : isSweep && candidates.length > 1 ? [byName] : [];
    const sliders = axes.map(({ title, values }) => {
      const slider = make("input", { type: "range", name: "sweep", min: 0, max: values.length - 1, ariaLabel: `Sweep: ${title}` });
      form.append(make("div", { className: "rg-sweep" }, make("span", { className: "rg-step" }), slider));
      return slider;
    });
    let aim = {}; // Where the reader put each slider, and the candidate that this led to.
    const slidTo = (slider) => {
      const moved = sliders.indexOf(slider);
      const placesOf = (candidate) => axes.map(({ valueOf, values }) => values.indexOf(valueOf(candidate)));
      const places = (aim.name === chosen[0].name ? aim.places : placesOf(chosen[0])).with(moved, Number(slider.value));
      const gap = (candidate) => placesOf(candidate).reduce((total, place, at) => total + Math.abs(place - places[at]), 0);
      const [{ name }] = candidates.filter((candidate) => placesOf(candidate)[moved] === places[moved]).toSorted((a, b) => gap(a) - gap(b));
      aim = { places, name };
      return name;
    };
    const drawControls = () => {
      const focused = [...form.elements].indexOf(document.activeElement);
      const names = candidates.map(({ name, short }) => [name, short]);
      const slots = [...chosen.map(({ name }) => name), ""].slice(0, Math.min(MOST_BESIDE, candidates.length));
      const pickers = slots.map((name, at) => labelled(at ? "Beside" : "Candidate", "candidate", at ? [["", name ? "Remove" : "Add…"], ...names] : names, name));
      part(".rg-pickers").replaceChildren(...pickers);
      const headings = (kind) => unique(chosen.flatMap((set) => set.columns.filter((column) => column.kind === kind).map(({ name }) => name)));
      const samples = chosen.flatMap((set) => set.samples);
      const tally = (valuesOf, kept) => {
        const counts = new Map(kept ? [[kept, 0]] : []);
        for (const value of samples.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
        return [...counts].sort(([a], [b]) => compare(a, b)).map(([value, n]) => [value, `${value} (${count(n)})`]);
      };
      const { find, sort, order, flag } = form.elements;
      offer(sort, [["", "Seeded draw"], ["name", "Name"], ...headings("number").map((name) => [name])], view.get("sort"));
      order.value = view.get("order") ?? "descending";
      order.parentElement.hidden = !view.get("sort");
      const flags = tally((sample) => sample.flags, view.get("flag") === "*" ? null : view.get("flag"));
      offer(flag, [["", "All samples"], ["*", "Any flag"], ...flags], view.get("flag"));
      flag.parentElement.hidden = flags.length === 0 && !view.has("flag");
      const selects = headings("text").map((name) => {
        const choices = tally((sample) => partsOf(sample.cells.get(name)), view.get(`is.${name}`));
        return choices.length <= MOST_CHOICES && labelled(name, `is.${name}`, [["", "All"], ...choices], view.get(`is.${name}`));
      });
      part(".rg-filters").replaceChildren(...selects.filter(Boolean));
      if (document.activeElement !== find) find.value = view.get("find") ?? "";
      for (const [at, { title, valueOf, values }] of axes.entries()) {
        const text = `${title} = ${valueOf(chosen[0]) ?? "none"}`;
        Object.assign(sliders[at], { value: values.indexOf(valueOf(chosen[0])), ariaValueText: text }).previousSibling.textContent = text;
      }
      part(".rg-clear").hidden = filters().length === 0;
      form.elements[focused]?.focus({ preventScroll: true });
    };
    const draw = async () => {
      const own = ++turn;
      const asked = view.getAll("candidate").flatMap((name) => candidates.filter((candidate) => candidate.name === name));
      const wanted = asked.length > 0 ? asked.slice(0, MOST_BESIDE) : [candidates.find(({ name }) => name === leader)];
      const sets = await Promise.all(wanted.map(setOf));
      if (own !== turn) return;
      chosen = sets;
      hasPictures = chosen.some(({ shown }) => shown);
      root.classList.toggle("rg-listed", !hasPictures);
      allowance -= wanted.reduce((total, { bytes }) => total + bytes, 0);
      drawControls();
      arrange();
      watcher.disconnect();
      waiting.clear();
      root.style.setProperty("--sets", chosen.length);
      root.classList.toggle("rg-beside", chosen.length > 1);
      part(".rg-heads").replaceChildren(...chosen.map(({ name, short }) => make("span", { title: name }, short)));
      tiles.replaceChildren();
      extend();
      tiles.querySelector("button")?.setAttribute("tabindex", 0);
      await drawLarge();
    };

    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target, target: { name, value } }) => {
      const names = new FormData(form).getAll("candidate");
      if (name === "sweep") change({ candidate: names.with(0, slidTo(target)) });
      else if (name === "sort") change({ sort: value, order: value === "name" ? "ascending" : null });
      else change({ [name]: name === "candidate" ? names : value });
    });
    part(".rg-clear").addEventListener("click", () => {
      change(Object.fromEntries(filters().map(([key]) => [key, null])));
      form.elements[0].focus();
    });
    more.addEventListener("click", extend);
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && extend(), { rootMargin: "400px" }).observe(more);

    // The grid is one stop of the tab key, and arrow keys move within it.
    const focusTile = (tile) => {
      if (!tile) return;
      tiles.querySelector("[tabindex='0']").tabIndex = -1;
      Object.assign(tile, { tabIndex: 0 }).focus();
    };
    tiles.addEventListener("keydown", (event) => {
      const all = [...tiles.querySelectorAll("button")];
      const line = event.key === "ArrowUp" || event.key === "ArrowDown" ? all.filter((tile) => tile.offsetLeft === event.target.offsetLeft) : all;
      const at = line.indexOf(event.target);
      const to = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: line.length - 1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      focusTile(line[to]);
    });
    const step = (by) => enlarge(groups[Number(dialog.dataset.at) + by]);
    dialog.addEventListener("click", ({ target }) => {
      if (target === dialog || target.value === "0") dialog.close();
      else if (target.matches("button")) step(Number(target.value));
    });
    dialog.addEventListener("keydown", ({ key }) => key in { ArrowLeft: 0, ArrowRight: 0 } && step(key === "ArrowLeft" ? -1 : 1));
    dialog.addEventListener("close", () => {
      const refocus = async () => focusTile(tiles.children[dialog.dataset.at]?.querySelector("button"));
      if (history.state !== "large") return change({ sample: null }, refocus);
      view.delete("sample");
      history.back();
      refocus();
    });
    history.scrollRestoration = "manual"; // Closing keeps the grid at the sample last seen.
    addEventListener("popstate", () => {
      const sample = history.state === "large" && new URLSearchParams(location.search).get("sample");
      history.replaceState(history.state, "", `?${withChanges({ sample })}`);
      drawLarge().catch(complain);
    });

    await draw().catch(complain);
    root.hidden = false;
  };

  const root = document.getElementById("rg-explorer");
  document.querySelector(".rg-without-script")?.remove();
  if (root) start(root, document.getElementById("rg-samples").href);
})();
