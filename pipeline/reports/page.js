// Opening, filtering and sorting the ranking.

const main = document.querySelector("main"), packs = document.querySelectorAll(".pack");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const entries = all(".entry").map((node, rank) => ({
  node, rank,
  name: node.querySelector(".name").textContent,
  status: node.querySelector(".status").textContent,
  tags: node.dataset.tags.split("|"),
  words: all(".name, small, .findings", node).map((part) => part.textContent).join(" ").toLowerCase(),
}));

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function addPlayer(film) {
  const frames = all("img", film);
  film.classList.toggle("single", all(".panels span", film).length < 2);
  if (frames.length < 2) return;
  const slider = html("input", {
    type: "range", max: frames.length - 1, value: film.dataset.poster, "aria-label": "Frame" });
  const button = html("button", {}, "Play"), caption = html("output");
  let timer = 0;
  const show = () => {
    frames.forEach((frame, n) => (frame.hidden = n !== slider.valueAsNumber));
    caption.textContent = frames[slider.value].alt;
  };
  const stop = () => { clearInterval(timer); timer = 0; button.textContent = "Play"; };
  const step = () => {
    if (!film.closest("details").open) return stop();
    slider.value = (slider.valueAsNumber + 1) % frames.length;
    show();
  };
  button.onclick = () => {
    if (timer) return stop();
    timer = setInterval(step, 200);
    button.textContent = "Pause";
  };
  slider.oninput = () => { stop(); show(); };
  frames.forEach((frame) => (frame.loading = "eager"));
  frames.at(-1).after(html("div", { class: "player" }, button, slider, caption));
  show();
}

function fillWhenOpened(node, pack, index) {
  node.addEventListener("toggle", async () => {
    const { remarks, blocks } = (await unpack(pack()))[index], films = all(".film", node);
    const words = html("div", { class: films.length ? "" : "whole" }, remarks.map(draw));
    node.append(html("div", { class: "inside" }, films, remarks.length ? words : [], blocks.map(draw)));
    films.forEach(addPlayer);
  }, { once: true });
}

for (const { node, rank, name } of entries) {
  const size = Number(main.dataset.packSize);
  fillWhenOpened(node, () => packs[Math.floor(rank / size)].value, rank % size);
  node.firstChild.onclick = () =>
    node.open || history.replaceState(null, "", `#${encodeURIComponent(name)}`);
}
for (const node of all("#overview")) fillWhenOpened(node, () => node.dataset.pack, 0);

const search = document.querySelector("#search");
const pressed = (key) => all(`[data-${key}][aria-pressed=true]`).map((button) => button.dataset[key]);

function filter() {
  const words = search.value.toLowerCase().split(/\s+/), statuses = pressed("status"), tags = pressed("tag");
  let count = 0;
  for (const entry of entries) {
    const matches = words.every((word) => entry.words.includes(word))
      && (!statuses.length || statuses.includes(entry.status))
      && (!tags.length || tags.some((tag) => entry.tags.includes(tag)));
    entry.node.hidden = !matches;
    count += matches;
  }
  document.querySelector("#shown").textContent =
    count < entries.length ? `${count} of ${entries.length}` : "";
}
search.oninput = filter;
for (const button of all(".filters button")) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filter();
  };
}

function ordered(column) {
  if (column === "rank") return entries;
  if (column === "name") {
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return [...entries].sort((one, other) => compare(one.name, other.name));
  }
  const values = entries.map(({ node }) => Number(all(".cell", node)[column]?.textContent || -1e30));
  return [...entries].sort((one, other) => values[other.rank] - values[one.rank]);
}
for (const button of all("[data-sort]")) {
  button.onclick = () => {
    for (const other of all("[data-sort]")) other.setAttribute("aria-pressed", other === button);
    const nodes = ordered(button.dataset.sort).map(({ node }) => node);
    main.replaceChildren();
    for (const node of nodes) main.append(node);
  };
}

function openLinked() {
  const linked = entries.find(({ name }) => `#${encodeURIComponent(name)}` === location.hash);
  if (!linked) return;
  linked.node.open = true;
  linked.node.scrollIntoView();
}
addEventListener("hashchange", openLinked);
openLinked();
