// Updates the DOM in place.
//   data-keep   a refresh does not modify the element, which holds user input or script output
//   data-as     on <time>: "ago", "clock" or "date", in the page's language and the browser's time zone
//   data-in     on <time>: the time zone of a date

/**
 * Updates current to equal target. It reuses matching nodes, which preserves focus, scroll positions, open
 * details and unsubmitted input. Children are matched by id, or else in order.
 * @param {Element} current @param {Element} target
 */
export function patchElement(current, target) {
  if (current.hasAttribute("data-keep") || current.isEqualNode(target)) return;
  for (const name of new Set([...current.getAttributeNames(), ...target.getAttributeNames()])) {
    const value = target.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  const unmatched = new Set(current.childNodes);
  const children = [...target.childNodes].map((child) => {
    for (const match of unmatched) {
      if (getNodeKey(match) !== getNodeKey(child)) continue;
      unmatched.delete(match);
      if (match instanceof Element && child instanceof Element) patchElement(match, child);
      else if (match.nodeValue !== child.nodeValue) match.nodeValue = child.nodeValue;
      return match;
    }
    return child;
  });
  unmatched.forEach((node) => node.remove());
  // A moved element loses focus, so text nodes are moved instead.
  let cursor = current.firstChild;
  for (const child of children) {
    while (cursor && cursor !== child && !(cursor instanceof Element) && child instanceof Element) cursor = cursor.nextSibling;
    if (cursor === child) cursor = cursor.nextSibling;
    else current.insertBefore(child, cursor);
  }
}

/** @param {Node} node */
function getNodeKey(node) {
  return node instanceof Element ? `${node.nodeName}#${node.getAttribute("id")}` : node.nodeName;
}

const lang = document.documentElement.lang;
const relativeFormat = new Intl.RelativeTimeFormat(lang, { numeric: "auto", style: "short" });
const clockFormat = new Intl.DateTimeFormat(lang, { timeStyle: "medium", hourCycle: "h23" });
/** @type {Intl.DateTimeFormatOptions} */
const dateOptions = { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const fullFormat = new Intl.DateTimeFormat(lang, { dateStyle: "medium", timeStyle: "medium" });

/** @param {Date} date */
function formatRelativeTime(date) {
  const seconds = Math.max((Date.now() - date.getTime()) / 1000, 0);
  /** @type {[Intl.RelativeTimeFormatUnit, number][]} */
  const units = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? ["second", 1];
  return relativeFormat.format(-Math.floor(seconds / length), unit);
}

/** @param {Date} date @param {string | undefined} timeZone */
function formatDateInZone(date, timeZone) {
  try {
    return date.toLocaleString(lang, { ...dateOptions, timeZone });
  } catch {
    return date.toLocaleString(lang, { ...dateOptions, timeZoneName: "short" }); // a zone that this browser does not know
  }
}

/** @param {Document} page */
export function formatTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const { as, in: timeZone } = time.dataset;
    time.textContent = as === "ago" ? formatRelativeTime(date) : as === "clock" ? clockFormat.format(date) : formatDateInZone(date, timeZone);
    time.title = fullFormat.format(date);
  }
}

const TOAST_DURATION_MS = 3000;
let toastTimer = 0;

/** @param {string | undefined} text */
export function showToast(text) {
  const box = document.getElementById("toast");
  if (!box || !text) return;
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), TOAST_DURATION_MS);
}
