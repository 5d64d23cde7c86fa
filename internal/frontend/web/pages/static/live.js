// Refreshes the page on server events. Attributes of <main>:
//   data-seq           the newest event that the page shows
//   data-edict         refresh only on this edict's events
//   data-auto-refresh  also refresh periodically
import { patchElement, formatTimes } from "./page.js";

/** @typedef {{agent: string, step?: string, candidate?: number, text?: string}} Work */

const MIN_REFRESH_DELAY_MS = 100;
const OFFLINE_BANNER_DELAY_MS = 800; // navigation also ends the stream, and must not show the banner
const RECONNECT_DELAY_MS = 1000;
const POLL_INTERVAL_MS = 3000;
const HIDDEN_POLL_INTERVAL_MS = 60000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let seq = main.dataset.seq;
let isRefreshing = false;
/** The event ID of the pending refresh: "" if it has no event, and null if none is pending. @type {string | null} */
let pendingEvent = null;

/** Fetches the page again. Calls during a request coalesce into one more request. */
export async function refresh(event = "") {
  pendingEvent = pendingEvent === "" ? "" : event;
  if (isRefreshing) return;
  isRefreshing = true;
  while (pendingEvent !== null) {
    const startTime = performance.now();
    const headers = { Accept: "text/html", "Sansheng-Event": pendingEvent };
    pendingEvent = null;
    await fetchAndPatchPage(headers).catch(() => {}); // the event stream reports the outage, and refreshes on reconnection
    // Throttle a burst of events by the duration of the last refresh.
    await new Promise((resolve) => setTimeout(resolve, Math.max(performance.now() - startTime, MIN_REFRESH_DELAY_MS)));
  }
  isRefreshing = false;
}

/** @param {Record<string, string>} headers */
async function fetchAndPatchPage(headers) {
  const url = location.href;
  const response = await fetch(url, { headers });
  if (response.status === 401) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const newMain = page.querySelector("main");
  if (!newMain || url !== location.href) return;
  formatTimes(page);
  patchElement(main, newMain);
  main.removeAttribute("aria-busy");
  document.title = page.title;
  showWork();
}

/** @type {Work[]} */
let activeWork = [];

/** Shows the models' streaming output, as text and never as HTML. */
function showWork() {
  const panel = document.getElementById("work");
  const list = panel?.querySelector("div");
  const cardTemplate = panel?.querySelector("template")?.content.firstElementChild;
  if (!panel || !list || !cardTemplate) return;
  const names = [.../** @type {HTMLDataListElement} */ (document.getElementById("names")).options];
  panel.hidden = activeWork.length === 0;
  while (list.children.length > activeWork.length) list.lastElementChild?.remove();
  activeWork.forEach((work, i) => {
    const card = list.children[i] ?? list.appendChild(/** @type {Element} */ (cardTemplate.cloneNode(true)));
    const [heading, text] = card.querySelectorAll("b, pre");
    const atEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 8;
    heading.textContent = `${names.find((name) => name.value === work.agent)?.label ?? work.agent} ${work.step ?? ""}${work.candidate ? `#${work.candidate}` : ""}`;
    text.textContent = work.text ?? "";
    if (atEnd) text.scrollTop = text.scrollHeight;
  });
}

/** @type {EventSource | undefined} */
let stream;

/** @param {boolean} connected */
function showConnection(connected) {
  document.body.classList.toggle("connected", connected);
  document.getElementById("offline")?.toggleAttribute("hidden", connected);
}

function connect(isReconnect = false) {
  stream?.close();
  // All tabs share a limit of six connections per server, so a hidden tab closes its stream.
  if (document.hidden) return;
  const query = new URLSearchParams({ after: seq ?? "0" });
  if (main.dataset.edict) query.set("edict", main.dataset.edict);
  if (document.getElementById("work")) query.set("work", "true");
  stream = new EventSource(`/api/v1/events?${query}`);
  stream.onopen = () => {
    showConnection(true);
    if (isReconnect) refresh();
  };
  stream.onmessage = (event) => {
    seq = event.lastEventId;
    refresh(seq);
  };
  stream.addEventListener("work", (event) => {
    activeWork = JSON.parse(event.data);
    showWork();
  });
  stream.onerror = () => {
    if (stream?.readyState === EventSource.CLOSED) refresh(); // the server rejected the stream; after a 401 this shows the login page
    stream?.close();
    setTimeout(() => document.body.classList.contains("connected") || showConnection(false), OFFLINE_BANNER_DELAY_MS);
    document.body.classList.remove("connected");
    setTimeout(() => connect(true), RECONNECT_DELAY_MS);
  };
}

export function startLiveUpdates() {
  if (seq === undefined) return;
  connect();
  document.addEventListener("visibilitychange", () => connect(true));
  setInterval(() => {
    // A hidden page polls at a longer interval, to update the count in its title.
    if (document.hidden ? Date.now() % HIDDEN_POLL_INTERVAL_MS < POLL_INTERVAL_MS : "autoRefresh" in main.dataset && stream?.readyState === EventSource.OPEN) refresh();
  }, POLL_INTERVAL_MS);
}
