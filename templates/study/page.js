// One rater's way through a study. The page knows no answers: it only records which trial got which.
const byId = (id) => document.getElementById(id);
const { study, block, trials } = JSON.parse(byId("data").textContent);
const storageKey = `reportgen-study-${study}`;
const randomBelow = (limit) => crypto.getRandomValues(new Uint32Array(1))[0] % limit;
let state = restored();

// A block of trials, in an order and with sides of the rater's own.
function newRater() {
  const first = block * randomBelow(trials.length / block);
  const order = [];
  for (let n = 0; n < block; n++) {
    const flip = randomBelow(trials[first + n].pictures.length);
    order.splice(randomBelow(n + 1), 0, { trial: first + n, flip });
  }
  const rater = Array.from({ length: 16 }, () => randomBelow(16).toString(16)).join("");
  return { study, rater, order, votes: [], view: "welcome" };
}

// Where storage is refused, the tab's history still outlives a reload.
function restored() {
  const ofTab = history.state?.study === study ? history.state : null;
  try {
    return (!ofTab?.isUnsaved && JSON.parse(localStorage.getItem(storageKey))) || ofTab || newRater();
  } catch {
    return ofTab || newRater();
  }
}

function update(changes) {
  state = { ...state, ...changes, isUnsaved: false };
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    state.isUnsaved = true;
  }
  show();
  history.replaceState(state, "");
}

function showTrial() {
  const { trial, flip } = state.order[state.votes.length];
  for (const [side, image] of [...document.images].entries()) image.src = trials[trial].pictures[side ^ flip];
  byId("caption").textContent = trials[trial].caption;
  byId("progress").textContent = `${state.votes.length + 1} of ${block}`;
}

function showEnd() {
  const { rater, votes } = state;
  // With spaces, so that mail programs break the line between values.
  const text = JSON.stringify({ kind: "reportgen-votes", study, rater, votes }).replaceAll(",", ", ");
  byId("text").value = text;
  byId("answered").textContent = `${votes.length} of ${block} answers`;
  byId("copied").textContent = "";
  byId("resume").hidden = votes.length === block;
  byId("download").download = `votes-${rater.slice(0, 8)}.json`;
  byId("download").href = URL.createObjectURL(new Blob([`${text}\n`], { type: "application/json" }));
}

function show() {
  const isNewView = byId(state.view).hidden;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== state.view;
  for (const button of document.querySelectorAll(".undo, #stop")) button.disabled = !state.votes.length;
  byId("unsaved").hidden = !state.isUnsaved;
  if (state.view === "trial") showTrial();
  if (state.view === "end") showEnd();
  if (isNewView) byId({ welcome: "start", trial: "trial", end: "download" }[state.view]).focus();
}

function answer(side) {
  if (state.view !== "trial") return;
  const { trial, flip } = state.order[state.votes.length];
  const votes = [...state.votes, [trial, side ^ flip]];
  update({ votes, view: votes.length < block ? "trial" : "end" });
}

function undo() {
  if (state.votes.length) update({ votes: state.votes.slice(0, -1), view: "trial" });
}

async function copy() {
  byId("text").select();
  try {
    await navigator.clipboard.writeText(byId("text").value);
    byId("copied").textContent = "Copied.";
  } catch {
    byId("copied").textContent = "The text is selected: copy it from there.";
  }
}

// The second half of a double click or tap must not answer for pictures that nobody saw.
let clickedAt = 0;
for (const [side, button] of document.querySelectorAll(".answer").entries()) {
  button.onclick = (event) => {
    if (event.detail > 1 && Date.now() - clickedAt < 300) return;
    clickedAt = Date.now();
    answer(side);
  };
}
for (const button of document.querySelectorAll(".undo")) button.onclick = undo;
for (const id of ["start", "resume"]) byId(id).onclick = () => update({ view: "trial" });
byId("stop").onclick = () => update({ view: "end" });
byId("copy").onclick = copy;
byId("next").onclick = () => {
  if (confirm("Clear these answers, so that another person can start? Save them first.")) update(newRater());
};

addEventListener("keydown", (event) => {
  // A key that is held down must not answer for pictures that nobody saw.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.target === byId("text")) return;
  const action = { ArrowLeft: () => answer(0), ArrowRight: () => answer(1), Backspace: undo }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

// A second tab goes on with the same rater.
addEventListener("storage", (event) => {
  if (event.key === storageKey && event.newValue) {
    state = JSON.parse(event.newValue);
    show();
  }
});

byId("waiting").hidden = true;
update({});
