// Keeps the page up to date with the view that its address names after "#".

const PERIOD_MS = 1000;
const PATIENCE_MS = 15000;
const main = document.querySelector("main");
const [find, state, pause] = ["find", "state", "pause"].map((id) => document.getElementById(id));

let isPaused = false;
// The view that is on the page, and the number of the last request, whose answer alone counts.
let shown;
let latest = 0;
let timer;

// Moves the key out of the address, so that a link that is passed on does not hold it.
function wanted() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has("key")) {
    sessionStorage.setItem("key", encodeURIComponent(address.get("key")));
    address.delete("key");
    history.replaceState(null, "", `#${address}`);
  }
  return address.toString();
}

// Makes a node like another by the least changes, so that focus, selection and a click that is
// under way all survive. A chart's own elements are Plotly's.
function morph(node, model) {
  if (node.nodeName !== model.nodeName) return node.replaceWith(model);
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  if (node.matches("figure > div") || node.isEqualNode(model)) return;
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  const [children, models] = [[...node.childNodes], [...model.childNodes]];
  models.forEach((each, at) => (children[at] ? morph(children[at], each) : node.append(each)));
  children.slice(models.length).forEach((child) => child.remove());
}

// A click on a mark or a row of a chart does what a click on the tile of that name does.
function drillDown({ points: [{ text, y }] }) {
  const label = text ?? y;
  [...main.querySelectorAll("a[data-label]")].find((tile) => tile.dataset.label === label)?.click();
}

async function show(view, html) {
  const charts = [...main.querySelectorAll(".js-plotly-plot")];
  const model = document.createElement("main");
  model.innerHTML = html;
  if (view !== shown) {
    main.replaceChildren();
    scrollTo(0, 0);
  }
  shown = view;
  morph(main, model);
  charts.filter((chart) => !chart.isConnected).forEach((chart) => Plotly.purge(chart));
  document.title = `${main.querySelector("h1").textContent} · Heddle`;
  for (const figure of main.querySelectorAll("figure")) {
    const chart = await draw(figure);
    chart.removeAllListeners("plotly_click");
    chart.on("plotly_click", drillDown);
  }
}

function tell(text) {
  state.textContent = text;
  document.body.dataset.state = text;
}

async function refresh() {
  clearTimeout(timer);
  const [view, request, began] = [wanted(), ++latest, performance.now()];
  const html = await fetch(`view?${view}`, {
    headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  })
    .then((answer) => (answer.ok ? answer.text() : null))
    .catch(() => null);
  if (request !== latest) return;
  try {
    if (html !== null) await show(view, html);
    tell(html === null ? "no answer" : isPaused ? "paused" : "live");
  } finally {
    // A large view on a slow machine leaves the browser idle for half of the time.
    const spent = performance.now() - began;
    if (request === latest) timer = setTimeout(tick, Math.max(PERIOD_MS - spent, spent));
  }
}

function tick() {
  if (!isPaused && !document.hidden) refresh();
}

pause.addEventListener("click", () => {
  isPaused = !isPaused;
  pause.textContent = isPaused ? "Resume" : "Pause";
  refresh();
});
find.addEventListener("keydown", ({ key }) => {
  const node = find.value.trim();
  if (key === "Enter" && node) location.hash = new URLSearchParams({ node });
});
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", tick);
refresh();
