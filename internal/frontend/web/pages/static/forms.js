// Submits forms to the JSON API. Attributes of a form, or of one of its buttons:
//   data-api       "METHOD /path". A field named a.b is sent as {a: {b}}, and an empty field is omitted
//   data-confirm   a confirmation prompt
//   data-slow      refresh the page while the request is pending, to show partial results
//   data-then      the URL to open on success; {id} is replaced by that field of the response
//   data-press     the id of a button to click on that page
//   data-done      a toast to show on success
//   data-reset     reset the form on success
//   data-list      the response's array to render. A form with a <template> renders the response in its <ul>
// Attributes of a field, or of its container:
//   data-for       the id of the only button that submits it
//   data-key       the id of the field whose value is its key
//   data-many      its value is an element of an array
//   data-lines     its non-blank lines are the elements of an array
//   data-param     the template parameter that the file is for
// A form with data-filter copies its fields to the URL's query as they change.
import { showToast } from "./page.js";

const PENDING_REFRESH_INTERVAL_MS = 600;

/** @param {string} method @param {string} path @param {BodyInit | undefined} body */
async function callAPI(method, path, body) {
  const response = await fetch(path, { method, body }).catch(() => {
    throw new Error(document.body.dataset.unreachable);
  });
  const result = await response.json().catch(() => ({}));
  if (response.ok) return result;
  /** @type {{location: string, message: string}[]} */
  const errors = result.errors ?? [];
  throw new Error(errors.map((e) => `${e.location}: ${e.message}`).join("; ") || result.detail || response.statusText);
}

/** @param {HTMLInputElement} field */
async function readFieldValue(field) {
  switch (field.type) {
    case "checkbox":
      return "many" in field.dataset ? [field.value] : field.checked;
    case "number":
      return field.valueAsNumber;
    case "file": {
      const uploads = [];
      for (const file of field.files ?? []) {
        uploads.push({ name: file.name, hash: (await callAPI("POST", "/api/v1/uploads", file)).hash, param: field.dataset.param });
      }
      return uploads;
    }
    default:
      return "lines" in field.dataset ? field.value.split("\n").filter((line) => line.trim()) : field.value;
  }
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function buildRequestBody(form, button) {
  /** @type {Record<string, any>} */
  const body = {};
  for (const field of /** @type {Iterable<HTMLInputElement>} */ (form.querySelectorAll("[name]"))) {
    const buttonID = field.closest("[data-for]")?.getAttribute("data-for");
    if (field.value === "" || (field.matches("button") && field !== button) || (buttonID && buttonID !== button?.id)) continue;
    if (field.matches("[type=checkbox]:not(:checked)")) continue;
    const key = /** @type {HTMLInputElement | null} */ (document.getElementById(field.dataset.key ?? "-"));
    const [outer, inner = key?.value] = field.name.split(".");
    const value = await readFieldValue(field);
    if (Array.isArray(value)) body[outer] = [...(body[outer] ?? []), ...value];
    else body[outer] = inner === undefined ? value : { ...body[outer], [inner]: value };
  }
  return Object.keys(body).length ? JSON.stringify(body) : undefined;
}

/**
 * Renders items as text. In the template, data-text names the field to show, and data-if or data-unless a condition field.
 * @param {HTMLFormElement} form @param {Record<string, any>[]} items
 */
function showList(form, items) {
  form.querySelector("ul")?.replaceChildren(...items.map((item) => {
    const row = /** @type {DocumentFragment} */ (form.querySelector("template")?.content.cloneNode(true));
    for (const part of /** @type {Iterable<HTMLElement>} */ (row.querySelectorAll("*"))) {
      const { text, if: required, unless } = part.dataset;
      if (text) part.textContent = item[text] ?? "";
      if ((required && !item[required]) || (unless && item[unless])) part.remove();
    }
    return row;
  }));
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button @param {() => void} refresh */
async function submitForm(form, button, refresh) {
  const { api = "", confirm: question, slow, then, press, done, reset, list } = { ...form.dataset, ...button?.dataset };
  if (form.ariaBusy || (question && !confirm(question))) return;
  const errorElement = form.querySelector(".problem");
  const [method, path] = api.split(" ");
  // Text entered while the request is pending would be lost at the reset.
  const lockedFields = reset === undefined ? [] : [...form.querySelectorAll("textarea")];
  const refreshTimer = slow === undefined ? 0 : setInterval(refresh, PENDING_REFRESH_INTERVAL_MS);
  form.ariaBusy = "true";
  lockedFields.forEach((field) => (field.readOnly = true));
  errorElement?.replaceChildren();
  try {
    const result = await callAPI(method, path, await buildRequestBody(form, button));
    if (then || reset !== undefined) form.reset();
    if (press) sessionStorage.press = press;
    if (then) return location.assign(then.replace(/\{(\w+)\}/g, (_, field) => encodeURIComponent(result[field])));
    if (form.querySelector("template")) showList(form, list ? result[list] : [result]);
    showToast(done);
    refresh();
  } catch (error) {
    errorElement?.replaceChildren(/** @type {Error} */ (error).message);
  } finally {
    clearInterval(refreshTimer);
    lockedFields.forEach((field) => (field.readOnly = false));
    form.ariaBusy = null;
  }
}

/** @param {HTMLFormElement} form @param {() => void} refresh */
function applyFilter(form, refresh) {
  const query = new URLSearchParams();
  new FormData(form).forEach((value, name) => value && query.set(name, String(value)));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  document.querySelector("main")?.setAttribute("aria-busy", "true");
  refresh();
}

/** @param {() => void} refresh */
export function registerFormHandlers(refresh) {
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (!form.matches("[data-api], [data-filter]")) return;
    event.preventDefault();
    if (form.matches("[data-api]")) submitForm(form, event.submitter, refresh);
  });
  for (const kind of ["input", "compositionend"]) {
    document.addEventListener(kind, (event) => {
      const { form, files } = /** @type {HTMLInputElement} */ (event.target);
      if (files) form?.querySelector(".chosen")?.replaceChildren([...files].map((file) => file.name).join(", "));
      // An unfinished IME composition is not a search term.
      if (form?.matches("[data-filter]") && !(event instanceof InputEvent && event.isComposing)) applyFilter(form, refresh);
    });
  }
  const press = sessionStorage.press;
  delete sessionStorage.press;
  if (press) document.getElementById(press)?.click();
}
